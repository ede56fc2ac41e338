//! Critical sections. C gets a copy, which behaves as the object's own memory does on HotSpot:
//!
//! - Nested sections on one array share their copy.
//! - Changes are kept whatever the release mode. Only the changed bytes are written back, since other threads may be
//!   working on other parts of the array.
//! - A large array is lent in place unless the loan is sampled.
//!   Otherwise work on a small slice would cost a copy of the whole array.

use super::call::{Arguments, Call, handle};
use super::copy::next_is_sampled;
use super::loans::{Loan, bytes_of, report_copy};
use super::site::Site;
use crate::classfile::Type;
use crate::mirror::{Text, string};
use crate::native::jni::declaration::{Declaration, Lent};
use crate::options::Rule;
use jni_sys::{JNI_ABORT, JNI_COMMIT};
use rustc_hash::FxHashSet;

const LARGE: usize = 64 << 10;
/// The most committed sections that are kept. A program that is written for HotSpot may never release what it commits.
const MAX_COMMITTED: usize = 256;
const MAX_COMMITTED_BYTES: usize = 16 << 20;
/// This many committed sections are kept whatever their size.
const FEWEST_COMMITTED: usize = 4;

/// One thread's critical sections.
#[derive(Default)]
pub struct Sections {
    open: Vec<Section>,
    /// The sections released with `JNI_COMMIT`. That ends a section on HotSpot, but by the specification the loan goes
    /// on, so a release may still come. Oldest first, each with the number of the activation that committed it.
    committed: Vec<(u64, Section)>,
    /// The addresses of committed sections that were evicted from `committed`.
    forgotten: FxHashSet<usize>,
    /// The last release, by address, to explain a second one.
    pub released: Option<(usize, &'static Site)>,
}

struct Section {
    address: usize,
    site: &'static Site,
    memory: Memory,
    /// A nested section on the same array has been released without `JNI_ABORT`, so the changes were meant to be kept.
    has_kept: bool,
}

enum Memory {
    Copied(Loan),
    /// It uses the copy of an outer section.
    Shared,
    InPlace,
}

impl Sections {
    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.open.len() as u32
    }

    pub fn innermost(&self) -> Option<&'static Site> {
        self.open.last().map(|section| section.site)
    }

    pub fn loans(&self) -> impl Iterator<Item = &Loan> {
        self.open.iter().filter_map(Section::loan)
    }

    /// The section that a release of `address` is for: an open one, or else a committed one.
    fn take(&mut self, address: usize) -> Option<Section> {
        if let Some(index) = self.open.iter().rposition(|section| section.address == address) {
            return Some(self.open.remove(index));
        }
        let index = self.committed.iter().rposition(|(_, section)| section.address == address)?;
        Some(self.committed.remove(index).1)
    }

    /// The oldest committed section, if there are too many.
    fn take_excess(&mut self) -> Option<Section> {
        let count = self.committed.len();
        let bytes = || self.committed.iter().filter_map(|(_, it)| Some(it.loan()?.copy.len())).sum::<usize>();
        let is_full = count > MAX_COMMITTED || count > FEWEST_COMMITTED && bytes() > MAX_COMMITTED_BYTES;
        is_full.then(|| self.committed.remove(0).1)
    }
}

impl Section {
    fn loan(&self) -> Option<&Loan> {
        if let Memory::Copied(loan) = &self.memory { Some(loan) } else { None }
    }
}

/// Copies the bytes of `contents` that differ from `original` to both `original` and `elements`. False if none differ.
fn write_changes(contents: &[u8], original: &mut [u8], elements: &mut [u8]) -> bool {
    const PARTS: usize = 16;
    if contents == original {
        return false;
    }
    if contents.len() > PARTS {
        let size = contents.len().div_ceil(PARTS).next_multiple_of(PARTS);
        for ((contents, original), elements) in
            contents.chunks(size).zip(original.chunks_mut(size)).zip(elements.chunks_mut(size))
        {
            write_changes(contents, original, elements);
        }
    } else {
        let bytes = contents.iter().zip(original).zip(elements);
        for ((&new, old), element) in bytes {
            if new != *old {
                *old = new;
                *element = new;
            }
        }
    }
    true
}

impl Call<'_> {
    #[inline(never)]
    pub fn open_section(&mut self, function: &Declaration, lent: Lent, plain: Arguments) -> Option<u64> {
        let site = self.site;
        let (thread, state) = self.parts();
        let Some(object) = handle(plain[0]).get(thread) else { return self.refuse_null() };
        let is_sampled = next_is_sampled(site);
        // SAFETY: the thread is borrowed.
        let elements = lent.is_of_array().then(|| unsafe { bytes_of(object) });
        let is_in_place = elements.is_some_and(|elements| {
            let own = elements.as_ptr().addr();
            elements.len() > LARGE && (!is_sampled || state.sections.open.iter().any(|it| it.address == own))
        });
        report_copy(plain[1], !lent.is_of_array() && matches!(string::text(object), Text::Latin1(_)));
        let outer = state.sections.loans().find(|loan| loan.object.get(thread) == Some(object));
        let (address, memory) = match outer {
            Some(loan) => (loan.copy.address(), Memory::Shared),
            None if is_in_place => (self.forward(function.slot, plain, 0.0).integer as usize, Memory::InPlace),
            None => {
                Loan::new(thread, lent, object, site, is_sampled).map(|it| (it.copy.address(), Memory::Copied(it)))?
            }
        };
        self.state().sections.open.push(Section { address, site, memory, has_kept: false });
        Some(address as u64)
    }

    #[inline(never)]
    pub fn close_section(&mut self, function: &Declaration, lent: Lent, plain: Arguments) -> Option<()> {
        let [object, address, mode, _] = plain;
        let address = address as usize;
        let mode = mode as i32;
        let site = self.site;
        let sections = &mut self.state().sections;
        let Some(mut section) = sections.take(address) else {
            return if sections.forgotten.contains(&address) { Some(()) } else { self.report_unknown(address) };
        };
        sections.released = Some((address, site));
        match &mut section.memory {
            Memory::Shared if mode == JNI_ABORT => {}
            Memory::Shared => {
                for outer in sections.open.iter_mut().filter(|outer| outer.address == address) {
                    outer.has_kept = true;
                }
            }
            Memory::InPlace => {
                self.forward(function.slot, plain, 0.0);
                section.memory = Memory::Shared;
            }
            Memory::Copied(loan) => {
                if self.check_release(loan, lent, object).is_some() && lent.is_of_array() {
                    self.keep_changes(loan, if section.has_kept { 0 } else { mode });
                }
            }
        }
        if mode == JNI_COMMIT {
            self.keep_committed(section);
        } else if let Memory::Copied(loan) = section.memory {
            // A nested section that shared the copy may have been committed, and be released later.
            match self.state().sections.committed.iter_mut().rfind(|(_, other)| other.address == address) {
                Some((_, nested)) => nested.memory = Memory::Copied(loan),
                None => loan.end(self.thread, site),
            }
        }
        Some(())
    }

    fn keep_committed(&mut self, section: Section) {
        let state = self.state();
        state.native().may_hold_resources = true;
        let activation = state.native().number;
        state.sections.committed.push((activation, section));
        while let Some(mut oldest) = self.state().sections.take_excess() {
            self.check_late_changes(&mut oldest);
            self.state().sections.forgotten.insert(oldest.address);
            if let Memory::Copied(loan) = oldest.memory {
                loan.end(self.thread, self.site);
            }
        }
    }

    /// Looks for writes to what the current activation, which is ending, has committed and not released.
    pub fn check_committed(&mut self) {
        let activation = self.state().native().number;
        let mut committed = std::mem::take(&mut self.state().sections.committed);
        for (_, section) in committed.iter_mut().rev().take_while(|(number, _)| *number >= activation) {
            self.check_late_changes(section);
        }
        self.state().sections.committed = committed;
    }

    fn check_late_changes(&self, committed: &mut Section) {
        if let Memory::Copied(loan) = &mut committed.memory
            && loan.lent.is_of_array()
            && self.keep_changes(loan, 0)
        {
            committed.site.report(self.thread, Rule::ChangesDiscarded, |it| {
                it.saying("elements are changed after JNI_COMMIT, and not released again").labelled("obtained")
            });
        }
    }

    /// Writes the loan's changes back to the array, and checks them. False if there are none.
    fn keep_changes(&self, loan: &mut Loan, mode: i32) -> bool {
        let obtained = loan.site;
        let Some(array) = loan.object.get(self.thread) else { return false };
        let (contents, original) = loan.copy.contents();
        // SAFETY: the thread is borrowed.
        let has_changed = write_changes(contents, original, unsafe { bytes_of(array) });
        if has_changed {
            if array.class().element_type() == Some(Type::Boolean) {
                self.check_booleans(contents);
            }
            if mode == JNI_ABORT {
                let message =
                    "elements that were changed are released with JNI_ABORT, so a VM that copies drops the changes";
                self.report_discarded(obtained, message);
            }
        }
        has_changed
    }

    /// Reports and closes the sections of the current activation, which is ending because of `event`.
    #[cold]
    pub fn abandon_sections(&mut self, event: &str) {
        while self.state().is_in_critical_section() {
            let Some(Section { address, site, memory, .. }) = self.state().sections.open.pop() else { return };
            site.report(self.thread, Rule::CriticalNotReleased, |it| {
                it.saying(format!("{event} in the critical section that {} opened", site.function)).labelled("opened")
            });
            match memory {
                Memory::Copied(mut loan) => {
                    if loan.lent.is_of_array() {
                        self.keep_changes(&mut loan, 0);
                    }
                    loan.end(self.thread, site);
                }
                Memory::InPlace => _ = self.thread.unpin(address),
                Memory::Shared => {}
            }
        }
    }
}
