//! Array elements and string characters on loan to C. Those of critical sections are kept in `critical`.
//!
//! A loan is in the ledger of the thread that took it, but any thread may release it.

use super::call::{Arguments, Call, handle};
use super::copy::{Copy, Layout, next_is_sampled};
use super::finding::Finding;
use super::site::Site;
use crate::classfile::Type;
use crate::heap::{Global, ObjRef, Reach};
use crate::mirror::{Text, string};
use crate::native::jni::declaration::{CType, Declaration, Lent};
use crate::options::Rule;
use crate::thread::{Thread, throw};
use jni_sys::{JNI_ABORT, JNI_COMMIT};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub struct Loan {
    pub lent: Lent,
    /// A weak reference, so that a loan keeps its object alive no longer than it would without the checker.
    pub object: Global,
    pub site: &'static Site,
    /// The size of an element or a character.
    unit: usize,
    pub copy: Copy,
}

#[derive(Default)]
pub struct Ledger(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// By address.
    loans: FxHashMap<usize, (Loan, Borrower)>,
    /// The numbers of the activations that have taken loans and not yet returned, oldest first.
    running: Vec<u64>,
    /// The last release, by address, to explain a second one.
    released: Option<(usize, &'static Site)>,
}

/// The number of the activation that took a loan, and the start of its function.
type Borrower = (u64, Option<&'static Site>);

static LEDGERS: Mutex<Vec<&Ledger>> = Mutex::new(Vec::new());

impl Ledger {
    pub fn new() -> &'static Ledger {
        let ledger = Box::leak(Box::default());
        LEDGERS.lock().push(ledger);
        ledger
    }

    pub fn end_activation(&self, number: u64) {
        self.0.lock().running.pop_if(|running| *running == number);
    }

    #[inline(always)]
    fn add(&self, loan: Loan, borrower: Borrower, is_running: bool) {
        let entries = &mut *self.0.lock();
        if is_running && entries.running.last() != Some(&borrower.0) {
            entries.running.push(borrower.0);
        }
        entries.loans.insert(loan.copy.address(), (loan, borrower));
    }

    #[inline(always)]
    fn take(&self, address: usize, site: &'static Site) -> Option<(Loan, Borrower)> {
        let entries = &mut *self.0.lock();
        let entry = entries.loans.remove(&address)?;
        entries.released = Some((address, site));
        Some(entry)
    }
}

/// An array's elements.
///
/// # Safety
/// The result is dropped before the next safepoint.
#[inline(always)]
pub unsafe fn bytes_of<'a>(array: ObjRef) -> &'a mut [u8] {
    let unit = array.class().element_type().filter(|&ty| ty != Type::Reference).map_or(0, Type::bytes);
    // SAFETY: the caller's promise. Java may race with this, as it does with the plain functions.
    unsafe {
        std::slice::from_raw_parts_mut(array.array_unchecked::<u8>().elements(), unit * array.length().unwrap_or(0))
    }
}

impl Loan {
    /// `object` is of the type that is lent. `None` if there is no memory.
    #[inline(always)]
    pub fn new(thread: &Thread, lent: Lent, object: ObjRef, site: &'static Site, is_sampled: bool) -> Option<Loan> {
        let layout = Layout::of(site, is_sampled);
        let (unit, copy) = match lent {
            Lent::Elements | Lent::CriticalElements => {
                // SAFETY: the thread is borrowed.
                let elements = unsafe { bytes_of(object) };
                let copy = Copy::new(elements.len(), layout, |out| out.copy_from_slice(elements));
                (object.class().element_type()?.bytes(), copy)
            }
            Lent::UtfChars => (1, copy_utf(string::constructed_text(object)?, layout)),
            Lent::Chars | Lent::CriticalChars => (2, copy_units(string::constructed_text(object)?, layout)),
        };
        Some(Loan { lent, copy: copy?, object: thread.globals.create(Reach::Weak, object), site, unit })
    }

    /// The message for memory outside the loan that has been written.
    #[inline(always)]
    fn overrun(&mut self) -> Option<String> {
        self.copy.overrun().map(|offset| self.describe_overrun(offset))
    }

    #[cold]
    fn describe_overrun(&self, offset: isize) -> String {
        let index = offset.div_euclid(self.unit as isize);
        let length = self.copy.len() / self.unit;
        format!("index {index} was written, but {} lent only {length} elements", self.site.function)
    }

    #[inline(always)]
    pub fn end(self, thread: &Thread, site: &'static Site) {
        thread.globals.delete(Reach::Weak, self.object);
        self.copy.retire(self.site, site);
    }
}

#[inline(always)]
fn copy_utf(text: Text, layout: Layout) -> Option<Copy> {
    let plain = text.as_plain();
    let length = plain.map_or_else(|| text.encoded_len(), <[u8]>::len);
    Copy::new(length + 1, layout, |out| {
        match plain {
            Some(bytes) => out[..length].copy_from_slice(bytes),
            None => _ = text.encode_to(&mut out[..length]),
        }
        out[length] = 0;
    })
}

/// A copy of the UTF-16 units. As in the plain function, a 0 follows them.
fn copy_units(text: Text, layout: Layout) -> Option<Copy> {
    Copy::new(2 * text.len() + 2, layout, |out| {
        // SAFETY: any two bytes are a `u16`, and a copy is aligned.
        let units = unsafe { out.align_to_mut::<u16>().1 };
        text.copy_to(&mut units[..text.len()]);
        units[text.len()] = 0;
    })
}

/// Sets `*isCopy` to `value`, which is what the plain function would say, so that the program behaves the same.
pub fn report_copy(is_copy: u64, value: bool) {
    // SAFETY: JNI has C pass null or a `jboolean` to write.
    if let Some(is_copy) = unsafe { (is_copy as *mut u8).as_mut() } {
        *is_copy = value.into();
    }
}

impl Call<'_> {
    /// Throws `NullPointerException`, for a null argument whose rule has been allowed.
    #[cold]
    pub fn refuse_null(&mut self) -> Option<u64> {
        self.thread.scope(|thread| throw!(thread, NullPointer)).ok()
    }

    #[inline(never)]
    pub fn lend(&mut self, lent: Lent, [object, is_copy, ..]: Arguments) -> Option<u64> {
        let Some(object) = self.object(object) else { return self.refuse_null() };
        let loan = Loan::new(self.thread, lent, object, self.site, next_is_sampled(self.site))?;
        report_copy(is_copy, loan.copy.len() > 0);
        let address = loan.copy.address();
        let state = self.state();
        state.native().may_hold_resources = true;
        state.ledger.add(loan, (state.native().number, state.native().start), true);
        Some(address as u64)
    }

    #[inline(always)]
    pub fn release(&mut self, function: &Declaration, lent: Lent, [object, address, mode, _]: Arguments) -> Option<()> {
        if !lent.is_of_array() {
            // Ignore null: clean-up code often releases a string that it failed to get.
            if address == 0 {
                return None;
            }
            if !self.object(object).is_some_and(|object| string::STRING.is_instance(object)) {
                self.check_object(CType::String, object)?;
            }
        }
        let mode = if lent.is_of_array() { mode as i32 } else { 0 };
        if !matches!(mode, 0 | JNI_COMMIT | JNI_ABORT) {
            let given = self.given();
            self.report(Rule::BadRelease, |it| {
                it.saying(format!("{given} mode {mode}, not 0, JNI_COMMIT or JNI_ABORT"))
            });
        }
        match lent.is_critical() {
            true => self.close_section(function, lent, [object, address, mode as u64, 0]),
            false => self.settle(lent, object, address as usize, mode),
        }
    }

    #[inline(never)]
    fn settle(&mut self, lent: Lent, object: u64, address: usize, mode: i32) -> Option<()> {
        let site = self.site;
        let own = self.state().ledger;
        let take = |ledger: &'static Ledger| ledger.take(address, site).map(|taken| (ledger, taken));
        let Some((ledger, (mut loan, borrower))) = take(own).or_else(|| LEDGERS.lock().iter().copied().find_map(take))
        else {
            return self.report_unknown(address);
        };
        let matches = self.check_release(&mut loan, lent, object).is_some();
        if matches && lent == Lent::Elements {
            self.write_back(&mut loan, object, mode);
        }
        if matches && matches!(mode, 0 | JNI_ABORT) {
            loan.end(self.thread, site);
        } else {
            ledger.add(loan, borrower, false);
        }
        Some(())
    }

    /// Reports the release of an address that is not on loan. Always returns `None`.
    #[cold]
    pub fn report_unknown(&mut self, address: usize) -> Option<()> {
        let given = self.given();
        let state = self.state();
        let entries = state.ledger.0.lock();
        let released = entries.released.or(state.sections.released).filter(|released| released.0 == address);
        let loans = entries.loans.values().map(|entry| &entry.0).chain(state.sections.loans());
        let around =
            loans.map(|it| (it.site, address.wrapping_sub(it.copy.address()), it.copy.len())).find(|it| it.1 <= it.2);
        drop(entries);
        self.report(Rule::BadRelease, |it| match (around, released) {
            (Some((site, 0, _)), _) => {
                it.saying(format!("{given} memory from {}", site.function)).after("obtained", site)
            }
            (Some((site, offset, _)), _) => it
                .saying(format!("{given} a pointer {offset} bytes past the one that was lent"))
                .after("obtained", site),
            (_, Some((_, site))) => {
                it.saying(format!("{given} memory that is released already")).after("released", site)
            }
            _ => it.saying(format!("{given} {address:#x}, which is not on loan")),
        });
        None
    }

    /// The checks that are common to every kind of release.
    /// `None` if the release function or the array is not the loan's.
    #[inline(always)]
    pub fn check_release(&self, loan: &mut Loan, lent: Lent, object: u64) -> Option<()> {
        let obtained = loan.site;
        let is_same = loan.object.get(self.thread) == self.object(object);
        let report = |rule, message: &dyn Fn() -> String| {
            self.report(rule, |it| it.saying(message()).labelled("released").after("obtained", obtained));
        };
        if loan.lent != lent {
            report(Rule::BadRelease, &|| format!("{} memory from {}", self.given(), obtained.function));
            return None;
        } else if !is_same && lent.is_of_array() {
            report(Rule::BadRelease, &|| format!("{} the elements of another array", self.given()));
            return None;
        } else if !is_same {
            report(Rule::ReleaseOtherString, &|| format!("{} the characters of another string", self.given()));
        }
        if let Some(message) = loan.overrun() {
            report(Rule::ElementsOverrun, &|| message.clone());
        }
        let (contents, original) = loan.copy.contents();
        if !lent.is_of_array() && contents != original {
            let rule = if lent == Lent::UtfChars { Rule::ChangesDiscarded } else { Rule::StringModified };
            report(rule, &|| format!("the characters from {} were written to", obtained.function));
        }
        Some(())
    }

    #[inline(always)]
    fn write_back(&self, loan: &mut Loan, array: u64, mode: i32) {
        let obtained = loan.site;
        let Some(array) = handle(array).get(self.thread) else { return };
        let (contents, original) = loan.copy.contents();
        // SAFETY: the thread is borrowed.
        let elements = unsafe { bytes_of(array) };
        if mode == JNI_ABORT {
            if self.site.reports(Rule::ChangesDiscarded) && contents != original {
                self.report_discarded(
                    obtained,
                    "elements that were changed are released with JNI_ABORT, which drops the changes",
                );
            }
            return;
        }
        let is_overwritten = |((now, before), new): ((&u8, &u8), &u8)| now != before && now != new;
        if self.site.reports(Rule::CopyOrPin)
            && elements != original
            && elements.iter().zip(&*original).zip(contents).any(is_overwritten)
        {
            self.report(Rule::CopyOrPin, |it| {
                let message = "the release writes a copy back over changes that were made to the array meanwhile";
                it.saying(message).labelled("released").after("obtained", obtained)
            });
        }
        if array.class().element_type() == Some(Type::Boolean) {
            self.check_booleans(contents);
        }
        elements.copy_from_slice(contents);
        if mode == JNI_COMMIT {
            original.copy_from_slice(contents);
        }
    }

    pub fn report_discarded(&self, obtained: &'static Site, message: &str) {
        self.report(Rule::ChangesDiscarded, |it| it.saying(message).labelled("released").after("obtained", obtained));
    }
}

/// The loans of activations that have ended, by site.
pub fn leaks() -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut counts = FxHashMap::<usize, (&Site, Option<&Site>, usize)>::default();
    for ledger in LEDGERS.lock().iter() {
        let Entries { loans, running, .. } = &mut *ledger.0.lock();
        for (loan, (_, start)) in loans.values_mut().filter(|(_, borrower)| !running.contains(&borrower.0)) {
            counts.entry(std::ptr::from_ref(loan.site).addr()).or_insert((loan.site, *start, 0)).2 += 1;
            if let Some(message) =
                loan.overrun().filter(|_| findings.is_empty() && loan.site.claim(Rule::ElementsOverrun))
            {
                let finding = Finding::new(Rule::ElementsOverrun, loan.site).saying(message);
                findings.push(finding.labelled("obtained").within(*start));
            }
        }
    }
    let mut counts: Vec<_> = counts.into_values().filter(|(site, ..)| site.claim(Rule::NeverReleased)).collect();
    counts.sort_by_key(|(site, ..)| site.number);
    findings.extend(counts.into_iter().map(|(site, start, count)| {
        let times = if count == 1 { "once".into() } else { format!("{count} times") };
        let message = format!("memory from {} was never released ({times})", site.function);
        Finding::new(Rule::NeverReleased, site).saying(message).labelled("obtained").within(start)
    }));
    findings
}
