//! Lending the elements of an array or of a direct buffer to Rust, without a copy.
//!
//! - A loan pins its array. The borrowing thread cannot run Java, which might use the elements.
//! - Loans never overlap if one of them is mutable, whichever threads have them.
//! - Java and C on other threads are not stopped. As with a mapped file, the program must make sure that they do not
//!   write to the lent memory.

use super::convert::Raw;
use super::entry::peek;
use super::error::{Attempt, Failure};
use super::{Error, Object, Primitive, Result, buffer};
use crate::classfile::Type;
use crate::thread::{Local, Thread, ThreadHandle};
use parking_lot::Mutex;

#[derive(Clone, Copy, PartialEq)]
struct LoanRecord {
    start: usize,
    end: usize,
    is_mutable: bool,
    borrower: ThreadHandle,
}

/// One stripe of the table of open loans. No thread reaches a safepoint while it holds the lock.
#[repr(align(64))]
struct Stripe(Mutex<Vec<LoanRecord>>);

/// Striped by the array's address, to reduce contention. Direct buffers can partly overlap, so all use the first
/// stripe.
static STRIPES: [Stripe; 61] = [const { Stripe(Mutex::new(Vec::new())) }; 61];

pub struct Loan<T> {
    elements: *mut [T],
    entry: LoanRecord,
    stripe: &'static Stripe,
}

/// Why memory cannot be lent.
pub struct Conflict {
    /// Whether all the conflicting loans are shared ones of this thread.
    pub is_only_own_shared: bool,
}

impl<T: Primitive> Loan<T> {
    /// `object` stays rooted for as long as the loan lasts.
    #[inline]
    pub fn begin(thread: &Thread, object: Local, is_mutable: bool) -> Attempt<Result<Loan<T>, Conflict>> {
        let object = object.get(thread);
        let (elements, stripe) = if T::TYPE == Type::Byte && !object.class().is_array() && buffer::is_buffer(object) {
            (buffer::contents(object, is_mutable)?, &STRIPES[0])
        } else {
            (Raw::Object(Some(object)).elements::<T>()?, &STRIPES[object.address() % STRIPES.len()])
        };
        let start = elements.addr();
        let end = elements.addr() + elements.len() * size_of::<T>();
        let entry = LoanRecord { start, end, is_mutable, borrower: thread.handle() };
        let mut open = stripe.0.lock();
        let conflicts =
            |other: &&LoanRecord| other.start < end && start < other.end && (is_mutable || other.is_mutable);
        if open.iter().any(|other| conflicts(&other)) {
            let is_only_own_shared =
                open.iter().filter(conflicts).all(|it| !it.is_mutable && it.borrower == entry.borrower);
            return Ok(Err(Conflict { is_only_own_shared }));
        }
        open.push(entry);
        thread.pin(object);
        thread.lent_slices.update(|count| count + 1);
        Ok(Ok(Loan { elements, entry, stripe }))
    }

    /// Valid while the loan lasts.
    #[inline(always)]
    pub fn elements(&self) -> *mut [T] {
        self.elements
    }
}

impl<T> Drop for Loan<T> {
    #[inline]
    fn drop(&mut self) {
        // It fails only after a fork, when the VM cannot be used anyway.
        let _ = peek(|thread| {
            let mut open = self.stripe.0.lock();
            if let Some(index) = open.iter().position(|entry| *entry == self.entry) {
                open.swap_remove(index);
            }
            drop(open);
            thread.unpin(self.entry.start);
            thread.lent_slices.update(|count| count.saturating_sub(1));
        });
    }
}

impl From<Conflict> for Failure {
    #[cold]
    fn from(_: Conflict) -> Failure {
        Error::Invalid("the array is borrowed twice, and one of the borrows is mutable".into()).into()
    }
}

impl Object {
    /// Lends `body` the elements of a primitive array, or all the bytes of a direct `ByteBuffer`, without a copy.
    ///
    /// The array stays where it is, while collections go on. `body` can block or borrow other arrays, but a call of Java
    /// gives [`Error::Borrowed`]. Borrows are checked against one another, on all threads, as by a `RefCell`.
    /// Nothing else that another thread does is checked: neither Java, C nor [`Object::set_element`] may write to the
    /// elements while they are lent.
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
        // SAFETY: the loan outlives the slice, and no mutable one overlaps it. The program excludes other writers.
        Ok(body(unsafe { &*loan.elements() }))
    }

    /// As [`Object::with_slice`], for writing. Nothing else may use the elements while they are lent.
    ///
    /// ```compile_fail,E0521
    /// fn escape(array: &sunda::Object) {
    ///     let mut kept = None;
    ///     array.with_slice_mut(|elements: &mut [i32]| kept = Some(elements)).unwrap();
    /// }
    /// ```
    pub fn with_slice_mut<T: Primitive, R>(&self, body: impl FnOnce(&mut [T]) -> R) -> Result<R> {
        let loan = self.lend(true)?;
        // SAFETY: the loan outlives the slice, and no other one overlaps it. The program excludes other users.
        Ok(body(unsafe { &mut *loan.elements() }))
    }

    fn lend<T: Primitive>(&self, is_mutable: bool) -> Result<Loan<T>> {
        peek(|thread| {
            let loan = Loan::begin(thread, self.local(), is_mutable).and_then(|loan| Ok(loan?));
            loan.map_err(|failure| failure.into_error(thread))
        })?
    }
}
