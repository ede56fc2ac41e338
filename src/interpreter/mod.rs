//! PLACEHOLDER: being written.
use crate::metadata::MethodRef;
use crate::thread::{FramePointer, Thread, Throws, Value, throw};
pub type Leaf = unsafe fn(&Thread, FramePointer) -> Option<u64>;
/// The `invoke` door: runs exactly this method. The receiver is the first argument.
pub fn invoke(thread: &mut Thread, _method: MethodRef, _arguments: &[Value]) -> Throws<Value> {
    throw!(thread, Internal)
}
/// A call of Java from outside it, with its arguments being put in place. No safepoint may come before [`Call::run`].
pub struct Call(());
impl Call {
    /// Starts a call of exactly this method, whose class is linked. Reaches no safepoint unless it throws.
    pub fn new(thread: &mut Thread, _method: MethodRef) -> Throws<Call> {
        throw!(thread, Internal)
    }
    /// Adds the next argument, as a register holds it.
    ///
    /// # Safety
    /// It has the type of the method's next parameter, which takes `slots` local variables.
    pub unsafe fn push(&mut self, _bits: u64, _slots: usize) {}
    /// Gives the result as a register holds it.
    ///
    /// # Safety
    /// All the arguments have been pushed.
    pub unsafe fn run(self, thread: &mut Thread) -> Throws<u64> {
        throw!(thread, Internal)
    }
}
