//! HotSpot's side, with the `jni` crate's fastest calls: registered natives that catch no panic, cached IDs,
//! unchecked calls and critical arrays.

use crate::{Work, measure, text};
use jni::errors::{Error, ThrowRuntimeExAndDefault as Throw};
use jni::objects::{JByteArray, JClass, JObject, JStaticMethodID, JString, ReleaseMode};
use jni::signature::{Primitive, ReturnType};
use jni::strings::JNIString;
use jni::sys::jvalue;
use jni::{Env, EnvUnowned, InitArgsBuilder, JavaVM, NativeMethod, jni_sig, jni_str};
use std::hint::black_box;

extern "system" fn add(_: EnvUnowned, _: JClass, a: i32, b: i32) -> i32 {
    a + b
}

extern "system" fn read_string(mut env: EnvUnowned, _: JClass, text: JString) -> i32 {
    env.with_env_no_catch(|env| Ok::<_, Error>(black_box(&*text.mutf8_chars(env)?.to_str()).len() as i32))
        .resolve::<Throw>()
}

extern "system" fn read_bytes(mut env: EnvUnowned, _: JClass, bytes: JByteArray) -> i32 {
    env.with_env_no_catch(|env| {
        // SAFETY: nothing else uses the array, and no JNI call is made while it is borrowed.
        let elements = unsafe { bytes.get_elements_critical(env, ReleaseMode::NoCopyBack) }?;
        Ok::<_, Error>(black_box(&*elements).len() as i32)
    })
    .resolve::<Throw>()
}

extern "system" fn make_string<'a>(mut env: EnvUnowned<'a>, _: JClass, size: i32) -> JString<'a> {
    env.with_env_no_catch(|env| env.new_string(text(size))).resolve::<Throw>()
}

extern "system" fn make_bytes<'a>(mut env: EnvUnowned<'a>, _: JClass, size: i32) -> JByteArray<'a> {
    env.with_env_no_catch(|env| env.byte_array_from_slice(text(size).as_bytes())).resolve::<Throw>()
}

/// # Safety
/// `method` is of `class`, takes `arguments` and gives an `int`.
unsafe fn call(env: &mut Env, class: &JClass, method: JStaticMethodID, arguments: &[jvalue]) -> i64 {
    // SAFETY: the caller's promise.
    let result =
        unsafe { env.call_static_method_unchecked(class, method, ReturnType::Primitive(Primitive::Int), arguments) };
    result.unwrap().i().unwrap().into()
}

pub fn run(options: impl Iterator<Item = String>) -> Result<(), Box<dyn std::error::Error>> {
    let vm = JavaVM::new(options.fold(InitArgsBuilder::new(), |builder, option| builder.option(option)).build()?)?;
    Ok(vm.attach_current_thread(|env| -> Result<(), Error> {
        let class = env.find_class(jni_str!("Crossings"))?;
        let natives = [
            (jni_str!("leafAdd"), jni_str!("(II)I"), add as *mut _),
            (jni_str!("add"), jni_str!("(II)I"), add as *mut _),
            (jni_str!("readString"), jni_str!("(Ljava/lang/String;)I"), read_string as *mut _),
            (jni_str!("readBytes"), jni_str!("([B)I"), read_bytes as *mut _),
            (jni_str!("makeString"), jni_str!("(I)Ljava/lang/String;"), make_string as *mut _),
            (jni_str!("makeBytes"), jni_str!("(I)[B"), make_bytes as *mut _),
        ];
        // SAFETY: each function has the signature that is given for it.
        unsafe {
            env.register_native_methods(
                &class,
                &natives.map(|(name, sig, f)| NativeMethod::from_raw_parts(name, sig, f)),
            )
        }?;
        let sum = env.get_static_method_id(&class, jni_str!("sum"), jni_sig!("(II)I"))?;
        let take_string =
            env.get_static_method_id(&class, jni_str!("takeString"), jni_sig!("(Ljava/lang/String;)I"))?;
        let take_bytes = env.get_static_method_id(&class, jni_str!("takeBytes"), jni_sig!("([B)I"))?;
        let call_with = |env: &mut Env, method, object: JObject| {
            // SAFETY: both methods take the object that is made for them below.
            let result = unsafe { call(env, &class, method, &[jvalue { l: object.as_raw() }]) };
            env.delete_local_ref(object);
            result
        };
        measure(|work, times, size| match work {
            Work::Loop(name) => {
                let result = env.call_static_method(
                    &class,
                    JNIString::new(name),
                    jni_sig!("(II)J"),
                    &[times.into(), size.into()],
                );
                result.unwrap().j().unwrap()
            }
            // SAFETY: `sum` takes two `int`s.
            Work::CallSum => {
                (0..times).map(|_| unsafe { call(env, &class, sum, &[jvalue { i: size }, jvalue { i: 0 }]) }).sum()
            }
            Work::CallWithString => (0..times).fold(0, |total, _| {
                let string = env.new_string(text(size)).unwrap();
                total + call_with(env, take_string, string.into())
            }),
            Work::CallWithBytes => (0..times).fold(0, |total, _| {
                let bytes = env.byte_array_from_slice(text(size).as_bytes()).unwrap();
                total + call_with(env, take_bytes, bytes.into())
            }),
        });
        Ok(())
    })?)
}
