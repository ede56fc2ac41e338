use jni::errors::Error;
use jni::objects::{JClass, JString};
use jni::{EnvUnowned, InitArgsBuilder, JavaVM, NativeMethod, jni_sig, jni_str};
use std::{env, fs, thread};

extern "system" fn tariff(_: EnvUnowned, _: JClass, kilos: i64) -> i64 {
    kilos * 3
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let libjvm = fs::canonicalize(env::var("LIBJVM")?)?;
    let options = InitArgsBuilder::new()
        .option(format!("-Djava.class.path={}", env::var("CP")?))
        .option("-Dport=Merak")
        .option("-Xmx64m")
        .build()?;
    let vm = JavaVM::with_libjvm(options, || Ok(&libjvm))?;
    let maps = fs::read_to_string("/proc/self/maps")?;
    let mut loaded = maps.lines().filter(|line| line.ends_with("/libjvm.so"));
    println!("only the chosen libjvm: {}", loaded.all(|line| line.ends_with(libjvm.to_str().unwrap())));

    let rules = vm.attach_current_thread(|env| {
        let class = env.find_class(jni_str!("Rules"))?;
        // SAFETY: `tariff` has the signature of a static method `(J)J`.
        unsafe {
            let method = NativeMethod::from_raw_parts(jni_str!("tariff"), jni_str!("(J)J"), tariff as *mut _);
            env.register_native_methods(&class, &[method])?;
        }
        let rules = env.new_object(&class, jni_sig!("()V"), &[])?;
        env.new_global_ref(rules)
    })?;
    let quote = |kilos: i64| {
        vm.attach_current_thread_for_scope(|env| {
            env.call_method(&rules, jni_str!("quote"), jni_sig!("(J)J"), &[kilos.into()])?.j()
        })
    };

    // Each of these 300 calls attaches its thread and detaches it again.
    let totals: Vec<i64> = thread::scope(|scope| {
        let workers: Vec<_> =
            (1..=3).map(|n| scope.spawn(move || (1..=100).map(|k| quote(k * n).unwrap()).sum())).collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).collect()
    });
    println!("{totals:?}");

    match quote(0) {
        Err(Error::CaughtJavaException { name, msg, .. }) => println!("{name}: {msg}"),
        other => println!("unexpected {other:?}"),
    }
    vm.attach_current_thread(|env| -> Result<(), Error> {
        let text = env.call_method(&rules, jni_str!("toString"), jni_sig!("()Ljava/lang/String;"), &[])?.l()?;
        println!("{}", env.cast_local::<JString>(text)?);
        Ok(())
    })?;

    drop(rules);
    // SAFETY: no reference into the VM is left, and the other threads have ended.
    unsafe { vm.destroy()? };
    println!("destroyed");
    Ok(())
}
