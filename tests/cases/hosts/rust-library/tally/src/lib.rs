use jni::errors::Result;
use jni::objects::{JByteBuffer, JClass, JIntArray, JObject, JString, ReleaseMode};
use jni::JNIEnv;
use std::collections::BTreeMap;
use std::panic::{catch_unwind, AssertUnwindSafe};

type Counts = BTreeMap<String, i32>;
const HANDLE: &str = "handle";

/// Runs a native method's body. Errors and panics become Java exceptions.
fn guard<'a, T: Default>(env: &mut JNIEnv<'a>, body: impl FnOnce(&mut JNIEnv<'a>) -> Result<T>) -> T {
    let message = match catch_unwind(AssertUnwindSafe(|| body(env))) {
        Ok(Ok(value)) => return value,
        Ok(Err(error)) => error.to_string(),
        Err(_) => "Rust panicked".to_owned(),
    };
    if !env.exception_check().unwrap() {
        env.throw_new("java/lang/IllegalStateException", message).unwrap();
    }
    T::default()
}

#[no_mangle]
extern "system" fn Java_Main_open(mut env: JNIEnv, this: JObject) {
    guard(&mut env, |env| unsafe { env.set_rust_field(&this, HANDLE, Counts::new()) })
}

#[no_mangle]
extern "system" fn Java_Main_close(mut env: JNIEnv, this: JObject) {
    guard(&mut env, |env| unsafe { env.take_rust_field::<_, _, Counts>(&this, HANDLE).map(drop) })
}

#[no_mangle]
extern "system" fn Java_Main_add(mut env: JNIEnv, this: JObject, text: JString) {
    guard(&mut env, |env| {
        let text: String = env.get_string(&text)?.into();
        let mut counts = unsafe { env.get_rust_field::<_, _, Counts>(&this, HANDLE)? };
        text.split_whitespace().for_each(|word| *counts.entry(word.to_lowercase()).or_default() += 1);
        Ok(())
    })
}

/// Reports every word from a Rust thread, which the crate detaches as the thread ends.
#[no_mangle]
extern "system" fn Java_Main_report(mut env: JNIEnv, this: JObject, listener: JObject) {
    guard(&mut env, |env| {
        let counts = unsafe { env.get_rust_field::<_, _, Counts>(&this, HANDLE)?.clone() };
        let (vm, listener) = (env.get_java_vm()?, env.new_global_ref(listener)?);
        let reporter = std::thread::spawn(move || {
            let mut env = vm.attach_current_thread_permanently()?;
            counts.into_iter().try_for_each(|(word, count)| {
                env.with_local_frame(4, |env| {
                    let word = env.new_string(word)?;
                    env.call_method(&listener, "accept", "(Ljava/lang/Object;I)V", &[(&word).into(), count.into()])?.v()
                })
            })
        });
        reporter.join().unwrap()
    })
}

#[no_mangle]
extern "system" fn Java_Main_histogram(mut env: JNIEnv, _: JClass, data: JByteBuffer, bins: JIntArray) {
    guard(&mut env, |env| {
        let data = unsafe {
            std::slice::from_raw_parts(env.get_direct_buffer_address(&data)?, env.get_direct_buffer_capacity(&data)?)
        };
        let mut bins = unsafe { env.get_array_elements(&bins, ReleaseMode::CopyBack)? };
        data.iter().for_each(|&byte| bins[usize::from(byte)] += 1);
        Ok(())
    })
}
