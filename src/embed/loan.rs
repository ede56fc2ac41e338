//! Lending the elements of an array or of a direct buffer to Rust, without a copy.
//!
//! - A loan is a JNI critical section, so nothing moves until it ends.
//! - The borrowing thread cannot run Java meanwhile, and its own loans never overlap if one is mutable.
//! - Other threads are not stopped. As with a mapped file, it is for the program not to write to what is lent.

use super::convert::Raw;
use super::entry::peek;
use super::error::{Attempt, Failure, invalid};
use super::{Object, Primitive, Result, buffer};
use crate::classfile::Type;
use crate::thread::{Local, Thread};
use std::cell::Cell;

const MOST_LOANS: usize = 16;

struct Loans {
    count: Cell<usize>,
    /// The start, the end, and whether it is mutable.
    ranges: [Cell<(usize, usize, bool)>; MOST_LOANS],
}

thread_local! {
    static LOANS: Loans = const { Loans { count: Cell::new(0), ranges: [const { Cell::new((0, 0, false)) }; MOST_LOANS] } };
}

/// Loans end in the opposite order to their beginning, or all together.
pub struct Loan<T>(*mut [T]);

impl<T: Primitive> Loan<T> {
    /// `None` if this thread has lent the same memory, and one of the two loans is mutable.
    /// `object` stays rooted for as long as the loan lasts.
    #[inline]
    pub fn begin(thread: &mut Thread, object: Local, is_mutable: bool) -> Attempt<Option<Loan<T>>> {
        thread.enter_critical_section();
        let loan = Loan::record(thread, object, is_mutable);
        if !matches!(loan, Ok(Some(_))) {
            thread.leave_critical_section();
        }
        loan
    }

    #[inline]
    fn record(thread: &Thread, object: Local, is_mutable: bool) -> Attempt<Option<Loan<T>>> {
        let object = object.get(thread);
        let elements = if T::TYPE == Type::Byte && !object.class().is_array() && buffer::is_buffer(object) {
            buffer::contents(object, is_mutable)?
        } else {
            Raw::Object(Some(object)).elements::<T>()?
        };
        let (start, end) = (elements.addr(), elements.addr() + elements.len() * size_of::<T>());
        LOANS.with(|loans| {
            let Some((free, open)) = loans.ranges.get(..=loans.count.get()).and_then(<[_]>::split_last) else {
                return invalid!("a thread can borrow at most {MOST_LOANS} arrays at a time");
            };
            if open.iter().map(Cell::get).any(|other| other.0 < end && start < other.1 && (is_mutable || other.2)) {
                return Ok(None);
            }
            free.set((start, end, is_mutable));
            loans.count.set(open.len() + 1);
            Ok(Some(Loan(elements)))
        })
    }

    /// Whether this thread has a mutable loan of `array`.
    #[cold]
    pub fn is_lent_mutably(thread: &mut Thread, array: Local) -> bool {
        !matches!(Loan::<T>::begin(thread, array, false), Ok(Some(_)))
    }

    /// Valid while the loan lasts.
    #[inline(always)]
    pub fn elements(&self) -> *mut [T] {
        self.0
    }
}

impl<T> Drop for Loan<T> {
    #[inline]
    fn drop(&mut self) {
        LOANS.with(|loans| loans.count.set(loans.count.get() - 1));
        // It fails only after a fork, when no collection can be waiting.
        let _ = peek(Thread::leave_critical_section);
    }
}

impl Object {
    /// Lends `body` the elements of a primitive array, or all the bytes of a direct `ByteBuffer`, without a copy.
    ///
    /// Garbage collection waits meanwhile, so `body` should not block. It can borrow other arrays, but a call of Java
    /// gives [`Error::Borrowed`](crate::Error::Borrowed). No other thread may write to the elements while they are lent.
    ///
    /// The slice cannot outlive the loan, after which the array may move:
    ///
    /// ```compile_fail
    /// fn escape(array: &sunda::Object) -> &[i32] {
    ///     array.with_slice(|elements: &[i32]| elements).unwrap()
    /// }
    /// ```
    pub fn with_slice<T: Primitive, R>(&self, body: impl FnOnce(&[T]) -> R) -> Result<R> {
        let loan = self.lend(false)?;
        // SAFETY: the loan outlives the slice, and no mutable one of this thread overlaps it.
        Ok(body(unsafe { &*loan.elements() }))
    }

    /// As [`Object::with_slice`], for writing. No other thread may use the elements while they are lent.
    ///
    /// ```compile_fail,E0521
    /// fn escape(array: &sunda::Object) {
    ///     let mut kept = None;
    ///     array.with_slice_mut(|elements: &mut [i32]| kept = Some(elements)).unwrap();
    /// }
    /// ```
    pub fn with_slice_mut<T: Primitive, R>(&self, body: impl FnOnce(&mut [T]) -> R) -> Result<R> {
        let loan = self.lend(true)?;
        // SAFETY: the loan outlives the slice, and no other one of this thread overlaps it.
        Ok(body(unsafe { &mut *loan.elements() }))
    }

    fn lend<T: Primitive>(&self, is_mutable: bool) -> Result<Loan<T>> {
        peek(|thread| {
            let loan = Loan::begin(thread, self.local(), is_mutable).and_then(|loan| loan.ok_or_else(overlap));
            loan.map_err(|failure| failure.into_error(thread))
        })?
    }
}

#[cold]
pub fn overlap() -> Failure {
    super::Error::Invalid("the array is borrowed twice, and one of the borrows is mutable".into()).into()
}
