//! References, borrowed arrays and direct buffers.

use crate::{assert_fails, with_stressed_vm, with_vm};
use std::sync::mpsc;
use sunda::{Error, Object, Result, Vm};

#[test]
fn a_reference_follows_its_object_and_frees_itself() -> Result<()> {
    with_vm(|vm| {
        let (sender, receiver) = mpsc::channel();
        vm.intrinsic("Sample.scaled", move |vm: Vm, this: &Object, _: i32| {
            vm.collect_garbage()?;
            sender.send(this.clone()).unwrap();
            this.get::<i32>("count")
        })?;
        assert_eq!(vm.new_object("Sample", 9)?.call::<i32>("scaled", 0)?, 9);
        let kept = receiver.recv().unwrap();
        let weak = vm.new_object("java.lang.ref.WeakReference", &kept)?;
        vm.collect_garbage()?;
        assert_eq!((kept.get::<i32>("count")?, &weak.call::<Object>("get", ())?), (9, &kept));
        std::thread::spawn(move || drop(kept)).join().unwrap();
        vm.collect_garbage()?;
        assert_eq!(weak.call::<Option<Object>>("get", ())?, None);
        Ok(())
    })
}

#[test]
fn an_array_is_borrowed_in_place() -> Result<()> {
    with_stressed_vm(|vm| {
        let (from, to) = (vm.object([1, 2, 3])?, vm.new_array("int", 3)?);
        from.with_slice(|from: &[i32]| to.with_slice_mut(|to| to.copy_from_slice(from)))??;
        assert_eq!(to.to::<Vec<i32>>()?, [1, 2, 3]);
        assert!(to.with_slice(|a: &[i32]| to.with_slice(|b| a.as_ptr() == b.as_ptr()))??);
        assert_fails(to.with_slice(|_: &[i32]| to.with_slice_mut(|_: &mut [i32]| ()))?, &["borrowed twice"]);
        let elsewhere = || std::thread::scope(|scope| scope.spawn(|| to.with_slice(|_: &[i32]| ())).join().unwrap());
        assert_fails(to.with_slice_mut(|_: &mut [i32]| elsewhere())?, &["borrowed twice"]);
        assert!(matches!(to.with_slice(|_: &[i32]| vm.collect_garbage())?, Err(Error::Borrowed)));
        assert_fails(to.with_slice(|_: &[f32]| ()), &["expected float[], found int[]"]);
        assert!(std::panic::catch_unwind(|| to.with_slice(|_: &[i32]| panic!("while borrowed"))).is_err());
        vm.collect_garbage()
    })
}

#[test]
fn a_closures_slices_never_alias() -> Result<()> {
    with_stressed_vm(|vm| {
        let reverse =
            |from: &[i32], to: &mut [i32]| to.iter_mut().zip(from.iter().rev()).for_each(|(to, from)| *to = *from);
        let array = vm.object([1, 2, 3])?;
        vm.intrinsic("Sample.combine", reverse)?;
        vm.call_static::<()>("Sample", "combine", ([4, 5, 6], &array))?;
        assert_eq!(array.to::<Vec<i32>>()?, [6, 5, 4]);
        vm.call_static::<()>("Sample", "combine", (&array, &array))?;
        assert_eq!(array.to::<Vec<i32>>()?, [4, 5, 6]);
        vm.intrinsic("Sample.combine", move |to: &mut [i32], from: &[i32]| reverse(from, to))?;
        vm.call_static::<()>("Sample", "combine", (&array, &array))?;
        assert_eq!(array.to::<Vec<i32>>()?, [6, 5, 4]);
        vm.intrinsic("Sample.combine", |a: &mut [i32], b: &mut [i32]| a.swap_with_slice(b))?;
        assert_fails(vm.call_static::<()>("Sample", "combine", (&array, &array)), &["borrowed twice"]);

        // With a `Vm` it gets copies, which a collection leaves alone.
        vm.intrinsic("Sample.combine", move |from: &[i32], to: &mut [i32], vm: Vm| {
            vm.collect_garbage().map(|()| reverse(from, to))
        })?;
        vm.call_static::<()>("Sample", "combine", ([7, 8, 9], &array))?;
        assert_eq!(array.to::<Vec<i32>>()?, [9, 8, 7]);
        Ok(())
    })
}

#[test]
fn a_direct_buffer_is_shared_with_java() -> Result<()> {
    with_vm(|vm| {
        let bytes = vec![0, 0, 1, 2];
        let address = bytes.as_ptr();
        let view: Object = vm.direct_buffer(bytes)?.call("asReadOnlyBuffer", ())?;
        vm.collect_garbage()?;
        assert_eq!(view.call::<i32>("getInt", 0)?, 258);
        assert_eq!(view.with_slice(|bytes: &[u8]| bytes.as_ptr())?, address);
        assert_fails(view.with_slice_mut(|_: &mut [u8]| ()), &["read-only"]);

        let javas: Object = vm.call_static("java.nio.ByteBuffer", "allocateDirect", 2)?;
        javas.with_slice_mut(|bytes: &mut [u8]| bytes.fill(1))?;
        assert_eq!(javas.call::<i16>("getShort", ())?, 257);
        let on_heap: Object = vm.call_static("java.nio.ByteBuffer", "allocate", 2)?;
        assert_fails(on_heap.with_slice(|_: &[u8]| ()), &["not direct"]);
        assert!(vm.direct_buffer(Vec::new())?.with_slice(<[u8]>::is_empty)?);
        Ok(())
    })
}

#[test]
fn direct_buffers_are_freed_before_they_pile_up() -> Result<()> {
    sunda::testing::isolated(|| {
        let vm = Vm::builder().option("-XX:MaxDirectMemorySize=8m").start()?;
        (0..40).try_for_each(|_| vm.direct_buffer(vec![0; 1 << 20]).map(drop))?;
        assert!(vm.heap()?.full_collections >= 4);
        assert_fails(vm.direct_buffer(vec![0; 9 << 20]), &["OutOfMemoryError", "direct buffer memory"]);
        Ok(())
    })
}

#[test]
fn a_full_heap_is_an_error() -> Result<()> {
    sunda::testing::isolated(|| {
        let vm = Vm::builder().option("-Xmx16m").start()?;
        let mut kept = Vec::new();
        let error = loop {
            match vm.object([0_u8; 4096]) {
                Ok(array) => kept.push(array),
                Err(error) => break error,
            }
        };
        assert_eq!(error.to_string(), "java.lang.OutOfMemoryError: Java heap space");
        kept.clear();
        assert_eq!(vm.new_array("byte", 4 << 20)?.length()?, 4 << 20);
        Ok(())
    })
}
