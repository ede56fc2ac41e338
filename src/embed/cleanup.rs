//! Dropping a Rust value once a Java object has been collected. The JDK's common cleaner thread does it.

use super::closure::in_native;
use super::entry::enter;
use super::{Object, Result, synthetic};
use crate::metadata::Loader;
use crate::mirror::known_methods;
use crate::native::binding::{self, bind_closure};
use crate::native::intrinsic::Parameter;
use crate::thread::{FramePointer, Local, Register, Thread, args};

known_methods! {
    "jdk/internal/ref/CleanerFactory" { CLEANER = "cleaner" ""; }
    "java/lang/ref/Cleaner" { REGISTER = "register" ""; }
    "java/lang/Runnable" { RUN = "run" "()V"; }
}

type Owned = Box<dyn Send>;

/// Drops `value` when `object` is phantom reachable. If that cannot be arranged, it drops it now.
pub fn drop_after(object: &Object, value: impl Send + 'static) -> Result<()> {
    let mut value: Option<Box<Owned>> = Some(Box::new(Box::new(value)));
    enter(|thread| {
        let run = RUN.get(thread)?;
        let bind = |_, method| bind_closure(method, binding::Closure { body: clean, data: std::ptr::null() }, None);
        let class = synthetic::class(thread, Loader::boot(), "sunda/Cleanup".into(), Some(run.holder()), &[run], bind)?;
        let action = thread.new_instance(class)?;
        let cleaner = CLEANER.call(thread, &[])?;
        REGISTER.call(thread, args![cleaner, object.local(), action])?;
        // The action cannot run yet, since `object` is borrowed.
        let address = value.take().map_or(0, |value| Box::into_raw(value).expose_provenance());
        action.get(thread).set(synthetic::data(class), address as i64);
        Ok(())
    })
}

/// `sunda.Cleanup.run`, which the cleaner calls at most once for each instance.
unsafe extern "C" fn clean(thread: &mut Thread, frame: FramePointer, _: *const ()) -> binding::Answer {
    // SAFETY: the first register of an instance method holds the receiver.
    let action = unsafe { Local::read(thread, frame, Register::new(0)) }.expect("a receiver").get(thread);
    let address = action.get::<i64>(synthetic::data(action.class()));
    action.set(synthetic::data(action.class()), 0i64);
    // SAFETY: the word is 0 or from `Box::into_raw` above, and has just been cleared.
    let value = (address != 0).then(|| unsafe { Box::from_raw(address as *mut Owned) });
    let dropped = in_native(thread, || {
        drop(value);
        Ok(0)
    });
    dropped.map_err(|failure| failure.throw(thread)).ok().into()
}
