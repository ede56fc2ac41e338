//! PLACEHOLDER: being written.
use super::intrinsic::Group;
use crate::metadata::{Code, MethodRef};
use crate::thread::{Thread, Throws, throw};
/// Installs the built-in intrinsics. Called once, before any Java runs.
pub fn install_intrinsics(_groups: impl Iterator<Item = &'static Group>) {}
/// The `prepare` door.
pub fn prepare(thread: &mut Thread, _method: MethodRef) -> Throws<&'static Code> {
    throw!(thread, Internal)
}
/// An embedder's function, with the data that it captured. Both last for ever.
#[derive(Clone, Copy)]
pub struct Closure {
    /// Runs as a native intrinsic does, and gives the result as a register holds it.
    pub body: unsafe fn(&mut Thread, crate::thread::FramePointer, data: *const ()) -> Throws<u64>,
    pub data: *const (),
}
/// Makes every later call of `method`, native or not, run `closure`.
pub fn bind_closure(_method: MethodRef, _closure: Closure) {}
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Bytecode,
    Closure,
    Intrinsic,
    /// The address of a C function.
    Function(usize),
    Unbound,
}
/// What a call of `method` would run. Looks for a native method's symbol if that has not been done.
pub fn binding(_thread: &mut Thread, _method: MethodRef) -> Throws<Binding> {
    Ok(Binding::Unbound)
}
