//! Catching a use of a class after it has unloaded, which `&'static` cannot prevent.
//!
//! In debug builds and under GC stress, a dead class's records are overwritten, and their memory is kept from reuse for a
//! while. Every pointer in them is then non-canonical, so the first use of a stale record faults.

use super::Class;
use crate::settings::options;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::mem::MaybeUninit;

const POISON: u8 = 0xdb;
/// How many allocations are kept: three for each class.
const KEPT: usize = 3 * 1024;

static QUARANTINE: Mutex<VecDeque<Box<dyn Send>>> = Mutex::new(VecDeque::new());

/// Frees a class whose arena has died.
pub(super) fn free(mut class: Box<Class>) {
    if !cfg!(debug_assertions) && options().heap.stress.is_none() {
        return;
    }
    quarantine(std::mem::take(&mut class.methods));
    quarantine(std::mem::take(&mut class.fields));
    // SAFETY: an array of one has its element's layout.
    quarantine::<Class>(unsafe { Box::from_raw(Box::into_raw(class).cast::<[Class; 1]>()) });
}

fn quarantine<T: Send + 'static>(records: Box<[T]>) {
    let mut quarantine = QUARANTINE.lock();
    if quarantine.len() == KEPT {
        quarantine.pop_front();
    }
    quarantine.push_back(Box::new(poison(records)));
}

/// Drops the records, and returns their memory, filled with [`POISON`].
fn poison<T>(records: Box<[T]>) -> Box<[MaybeUninit<T>]> {
    let records = Box::into_raw(records);
    // SAFETY: the records are dropped once, and the new box owns only their memory.
    unsafe {
        records.drop_in_place();
        records.cast::<T>().write_bytes(POISON, records.len());
        Box::from_raw(records as *mut [MaybeUninit<T>])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::rc::Rc;

    #[test]
    fn records_are_dropped_and_overwritten() {
        let shared = Rc::new(());
        let memory = poison(Box::new([shared.clone(), shared.clone()]));
        assert_eq!(Rc::strong_count(&shared), 1);
        // SAFETY: `poison` has written every byte.
        let bytes = unsafe { std::slice::from_raw_parts(memory.as_ptr().cast::<u8>(), size_of_val(&*memory)) };
        assert_eq!(bytes, [POISON; 16]);
    }
}
