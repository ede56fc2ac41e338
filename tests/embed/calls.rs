//! Rust calling Java.

use crate::{assert_fails, with_stressed_vm, with_vm};
use sunda::{Class, NULL, Object, Result};

#[test]
fn every_type_goes_to_java_and_back() -> Result<()> {
    with_stressed_vm(|vm| {
        let all = (true, 200_u8, 0xe9_u16, -3_i16, -4, 1_i64 << 40, 1.5_f32, -2.25, "selat 🌊\0");
        let text: String = vm.call_static("Sample", "all", all)?;
        assert_eq!(text, "[true, -56, é, -3, -4, 1099511627776, 1.5, -2.25, selat 🌊\0]");
        macro_rules! round_trip {
            ($($value:expr),*) => {$({
                let value = $value;
                let back = [value.clone(), vm.call_static("Sample", "same", &value)?];
                assert_eq!(back[0], back[1]);
            })*};
        }
        round_trip!(false, -1_i8, u16::MAX, i16::MIN, i32::MIN, i64::MAX, 0.1_f32, 0.1_f64, None::<i32>, Some(4));
        round_trip!(vec![true, false], vec![255_u8], Vec::<f64>::new(), vec![vec![1_i64], vec![]], vec![Some(1), None]);
        round_trip!(vec![Some("é".to_owned()), None], vm.class("int[]")?, vec![vm.new_object("Sample", ())?]);
        Ok(())
    })
}

#[test]
fn any_text_survives_a_round_trip_through_a_closure() -> Result<()> {
    with_vm(|vm| {
        vm.intrinsic("Sample.mix", |a: &str, b: String| b + a)?;
        let mix = vm.method::<(&str, &str), String>("Sample", "mix")?;
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let mut text = || {
                let last = ['\x7f', '\u{ff}', '\u{ffff}', char::MAX][random.usize(..4)];
                (0..random.usize(..200)).map(|_| random.char(..=last)).collect::<String>()
            };
            let (a, b) = (text(), text());
            assert_eq!(mix.call((&a, &b))?, b.clone() + &a);
        }
        Ok(())
    })
}

#[test]
fn overloads_are_chosen_as_in_java() -> Result<()> {
    with_vm(|vm| {
        let (list, set) = (vm.new_object("java.util.ArrayList", ())?, vm.new_object("java.util.HashSet", ())?);
        let picks: [String; 11] = [
            vm.call_static("Sample", "pick", 1)?,
            vm.call_static("Sample", "pick", 1_i16)?,
            vm.call_static("Sample", "pick", 1_i64)?,
            vm.call_static("Sample", "pick", 1.0)?,
            vm.call_static("Sample", "pick", "a")?,
            vm.call_static("Sample", "pick", [1])?,
            vm.call_static("Sample", "pick", &list)?,
            vm.call_static("Sample", "pick", &set)?,
            vm.call_static("Sample", "pick", NULL)?,
            vm.call_static("Sample", "pick(Collection)", &list)?,
            vm.call_static("Sample", "pick(J)Ljava/lang/String;", 1)?,
        ];
        assert_eq!(picks.join(" "), "int int long Object String int[] List Collection Object Collection long");

        let builder = vm.new_object("java.lang.StringBuilder", "a")?;
        builder.call::<Object>("append", 1)?.call::<Object>("append", &list)?.call::<()>("append", &builder)?;
        assert_eq!(builder.call::<String>("toString", ())?, "a1[]a1[]");
        assert_eq!(vm.call_static::<f64>("java.lang.Math", "pow", (2, 10))?, 1024.0);
        Ok(())
    })
}

#[test]
fn handles_construct_dispatch_and_check_their_receiver() -> Result<()> {
    with_stressed_vm(|vm| {
        let sample = vm.method::<i32, Object>("Sample", "new")?.call(5)?;
        let kind = vm.method::<&Object, String>("Sample", "kind")?;
        assert_eq!(sample.get::<i32>("count")?, 5);
        assert_eq!(kind.call(&sample)?, "sample");
        assert_eq!(kind.call(&vm.new_object("Sample$Child", ())?)?, "child");
        assert_fails(kind.call(&vm.object("text")?), &["expected Sample, found java.lang.String"]);
        assert_fails(vm.method::<Option<&Object>, String>("Sample", "kind")?.call(None), &["found null"]);
        assert_fails(
            vm.method::<&Object, i32>("Sample", "size")?.call(&sample),
            &["expected java.util.List, found Sample"],
        );
        assert_eq!(vm.method::<&str, i32>("java.lang.CharSequence", "length")?.call("abc")?, 3);
        assert_fails(vm.new_object("java.io.InputStream", ()), &["InstantiationException"]);
        Ok(())
    })
}

#[test]
fn fields_and_elements_keep_their_types() -> Result<()> {
    with_stressed_vm(|vm| {
        let (sample, label) = (vm.new_object("Sample$Child", ())?, vm.field::<Option<String>>("Sample", "label")?);
        assert_eq!(label.get(&sample)?.as_deref(), Some("first"));
        label.set(&sample, None)?;
        assert_fails(sample.get::<String>("label"), &["expected java.lang.String, found null"]);
        vm.set_static("Sample", "total", 9)?;
        assert_eq!(vm.field::<i64>("Sample", "total")?.get_static()?, 9);
        assert_eq!(vm.get_static::<i32>("Sample", "LIMIT")?, 7);
        assert_fails(vm.set_static("Sample", "LIMIT", 8), &["is final"]);
        assert_fails(label.get_static(), &["is not static"]);
        assert_fails(label.get(&vm.object(1)?), &["expected Sample, found java.lang.Integer"]);
        assert_fails(sample.set("items", &sample), &["expected java.util.List"]);
        assert_fails(sample.get::<f32>("count"), &["float Sample$Child.count", "int Sample.count"]);
        assert_fails(vm.object("a")?.get::<Object>("value"), &["no field java.lang.String.value"]);

        let (names, numbers) = (vm.new_array("java.lang.String", 2)?, vm.new_array("long", 3)?);
        names.set_element(1, "b")?;
        numbers.set_element(2, -5)?;
        assert_eq!(names.to::<Vec<Option<String>>>()?, [None, Some("b".into())]);
        assert_eq!((numbers.element::<i64>(2)?, numbers.length()?), (-5, 3));
        assert_fails(names.set_element(0, &numbers), &["expected java.lang.String, found long[]"]);
        assert_fails(numbers.element::<i64>(3), &["Index 3 out of bounds for length 3"]);
        assert_fails(numbers.element::<Object>(0), &["found long[]"]);
        assert_fails(numbers.to::<Vec<i32>>(), &["expected int[], found long[]"]);
        assert!(names.is_instance_of("java.lang.Object[]")?);
        assert_eq!(names.call::<Class>("getClass", ())?, names.class()?);
        Ok(())
    })
}

#[test]
fn an_exception_has_its_class_message_cause_and_stack() -> Result<()> {
    with_vm(|vm| {
        let error = vm.call_static::<()>("Sample", "fail", ()).unwrap_err();
        let exception = error.exception().unwrap();
        assert_eq!((exception.class(), exception.message()), ("java.lang.IllegalStateException", Some("outer")));
        assert_eq!(std::error::Error::source(&error).unwrap().to_string(), "java.io.IOException: inner");
        assert_eq!((&*exception.stack()[0].class, &*exception.stack()[0].method), ("Sample", "fail"));
        assert!(format!("{error:?}").contains("\n\tat Sample.fail(Sample.java:"), "{error:?}");
        assert!(exception.object().unwrap().is_instance_of("java.lang.RuntimeException")?);

        let (a, b) = (vm.new_object("java.lang.Error", "a")?, vm.new_object("java.lang.Error", "b")?);
        a.call::<()>("initCause", &b)?;
        b.call::<()>("initCause", &a)?;
        assert!(sunda::Exception::from_object(&a)?.cause().unwrap().cause().is_none());
        Ok(())
    })
}

#[test]
fn the_raw_pointers_work_with_jni() -> Result<()> {
    with_vm(|vm| {
        let (env, java_vm) = (vm.raw_env()?.cast::<jni_sys::JNIEnv>(), vm.raw_vm().cast::<jni_sys::JavaVM>());
        let (text, mut found) = (vm.object("four")?, std::ptr::null_mut());
        // SAFETY: these are JNI's own calls, on this thread's `JNIEnv` and with valid references.
        let made = unsafe {
            ((**java_vm).v1_2.GetEnv)(java_vm, &raw mut found, jni_sys::JNI_VERSION_1_8);
            assert_eq!(((**env).v1_1.GetStringLength)(env, text.as_raw().cast()), 4);
            Object::from_raw(vm, ((**env).v1_1.NewStringUTF)(env, c"made".as_ptr()).cast())?
        };
        assert_eq!(found, env.cast());
        assert_eq!(made.unwrap().to::<String>()?, "made");
        Ok(())
    })
}
