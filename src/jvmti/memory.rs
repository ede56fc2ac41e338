//! Memory that passes between the VM and an agent. It comes from `malloc`, and the agent frees it with `Deallocate`.

use super::boundary::{Input, Out};
use super::environment::Environment;
use super::error::{Error, Outcome, require};

/// Null for no bytes.
pub fn allocate_bytes(size: usize) -> Outcome<*mut u8> {
    // SAFETY: it takes any size.
    let memory = if size == 0 { std::ptr::null_mut() } else { unsafe { libc::malloc(size) } };
    require(size == 0 || !memory.is_null(), Error::OutOfMemory).map(|()| memory.cast())
}

pub fn array<T: Copy>(items: &[T]) -> Outcome<*mut T> {
    let memory = allocate_bytes(size_of_val(items))?.cast::<T>();
    if !items.is_empty() {
        // SAFETY: the new block has room for the items, and `malloc` aligns it for any type.
        unsafe { memory.copy_from_nonoverlapping(items.as_ptr(), items.len()) };
    }
    Ok(memory)
}

/// A C string.
pub fn text(bytes: &[u8]) -> Outcome<*mut u8> {
    array(&[bytes, &[0]].concat())
}

/// A C string, or null for `None`.
pub fn optional_text(bytes: Option<&[u8]>) -> Outcome<*mut u8> {
    bytes.map_or(Ok(std::ptr::null_mut()), text)
}

/// Returns a list in the usual pair of parameters.
pub fn put_list<T: Copy>(count: Out<i32>, list: Out<*mut T>, items: &[T]) -> Outcome {
    list.set(array(items)?)?;
    count.set(items.len().try_into().or(Err(Error::OutOfMemory))?)
}

/// Returns a text through a parameter that may be null.
pub fn put_text(out: Option<Out<*mut u8>>, bytes: Option<&[u8]>) -> Outcome {
    out.map_or(Ok(()), |out| out.set(optional_text(bytes)?))
}

pub fn allocate(_: &'static Environment, size: i64, out: Out<*mut u8>) -> Outcome {
    out.set(allocate_bytes(size.try_into().or(Err(Error::IllegalArgument))?)?)
}

pub fn deallocate(_: &'static Environment, memory: Option<Input<u8>>) -> Outcome {
    if let Some(memory) = memory {
        // SAFETY: the agent passes only what this file has allocated.
        unsafe { libc::free(memory.pointer().cast_mut().cast()) };
    }
    Ok(())
}
