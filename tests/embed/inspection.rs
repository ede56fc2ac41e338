//! Looking into the VM.

use crate::{assert_fails, with_vm};
use std::sync::mpsc;
use sunda::{Binding, Object, Result, Stack, Vm};

#[test]
fn the_pc_is_undefined_in_a_native_method_and_defined_in_java() -> Result<()> {
    with_vm(|vm| {
        assert_eq!(vm.stack()?, Stack::default());
        let (sender, receiver) = mpsc::channel();
        vm.intrinsic("Sample.act", move |vm: Vm| sender.send(vm.stack().unwrap()))?;
        vm.call_static::<()>("Sample", "attempt", ())?;
        let stack = receiver.recv().unwrap();
        let frames: Vec<_> = stack.frames.iter().map(|frame| (&*frame.method, frame.pc)).collect();
        assert_eq!((stack.pc, frames), (None, vec![("act", None), ("attempt", Some(0))]));

        let spinner: Object = vm.call_static("Sample", "spinner", ())?;
        let stack = vm.stack_of(&spinner)?;
        assert!(stack.pc.is_some() && stack.pc == stack.frames[0].pc && stack.frames[0].method == "run", "{stack:?}");
        vm.set_static("Sample", "spinning", false)?;
        spinner.call::<()>("join", ())?;
        assert_eq!(vm.stack_of(&spinner)?, Stack::default());
        assert_fails(vm.stack_of(&vm.object(1)?), &["expected java.lang.Thread"]);
        Ok(())
    })
}

#[test]
fn the_heap_is_shown_by_space() -> Result<()> {
    with_vm(|vm| {
        vm.collect_garbage()?;
        let before = vm.heap()?;
        let _array = vm.new_array("byte", 100_000)?;
        assert!(vm.heap()?.eden.used >= before.eden.used + 100_000);
        vm.collect_garbage()?;
        let after = vm.heap()?;
        assert!(after.old.used >= before.old.used + 50_000 && after.eden.used < 100_000, "{before:?}\n{after:?}");
        assert_eq!(after.full_collections, before.full_collections + 1);
        Ok(())
    })
}

#[test]
fn a_method_says_what_it_is_bound_to() -> Result<()> {
    with_vm(|vm| {
        let Binding::Library { path: Some(path), symbol } = vm.binding("Sample.inC")? else { panic!("no library") };
        assert!(path.ends_with("libsample.so") && symbol.as_deref() == Some("Java_Sample_inC"));
        assert_eq!(vm.binding("Sample.calc")?, Binding::Bytecode);
        assert_eq!(vm.binding("java.lang.System.nanoTime")?, Binding::Builtin);
        vm.intrinsic("Sample.mix", |a: i64, _: i64| a)?;
        assert_eq!(vm.binding("Sample.mix(long, long)")?, Binding::Closure);
        assert_eq!(vm.binding("Sample.mix(String, String)")?, Binding::Unbound);
        assert_fails(vm.binding("Sample.mix"), &["several methods match"]);
        Ok(())
    })
}
