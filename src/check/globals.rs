//! The records of global and weak references, in one table that all threads read without a lock.

use super::finding::Finding;
use super::references::{INDEX_BITS, Ticket};
use super::site::Site;
use crate::heap::Reach;
use crate::native::boundary::Handle;
use crate::options::Rule;
use crate::settings::options;
use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

#[derive(Default)]
struct Record {
    /// The reference's ticket. Deleting the reference flips its [`DELETED`] bit.
    ticket: AtomicU64,
    /// While the reference lives: the plain handle in the low [`HANDLE_BITS`], and above it the site number of the
    /// native method's start. After deletion: the number of the site that deleted it.
    value: AtomicU64,
}

const DELETED: u64 = 1;
const HANDLE_BITS: u32 = 48;
const PAGE: usize = 4096;
/// A thread keeps this many deleted records out of use, so that a recent deletion can be explained.
const RESTING: usize = 64;

static PAGES: [OnceLock<Box<[Record; PAGE]>>; (1 << INDEX_BITS) / PAGE] = [const { OnceLock::new() }; _];
static UNUSED: AtomicUsize = AtomicUsize::new(0);
/// The indices of deleted records that threads had a surplus of.
static SPARE: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// One thread's deleted records, oldest first.
#[derive(Default)]
pub struct FreeGlobals(VecDeque<u32>);

#[inline(always)]
fn record(index: usize) -> Option<&'static Record> {
    Some(&PAGES.get(index / PAGE)?.get()?[index % PAGE])
}

#[inline(always)]
pub fn find(ticket: Ticket) -> Option<Handle> {
    let record = record(ticket.index())?;
    // Read the value before the ticket. A concurrent deletion overwrites the value only after it has changed the
    // ticket.
    let value = record.value.load(Acquire);
    // SAFETY: while the ticket is the record's, the value is its plain handle.
    (record.ticket.load(Acquire) == ticket.0).then(|| unsafe { Handle::from_bits(value % (1 << HANDLE_BITS)) })
}

pub fn deleted_by(ticket: Ticket) -> Option<&'static Site> {
    let record = record(ticket.index()).filter(|record| record.ticket.load(Acquire) == ticket.0 ^ DELETED)?;
    Site::numbered(record.value.load(Relaxed) as u16)
}

impl FreeGlobals {
    /// Returns the ticket to give to C, or the plain handle if the table is full.
    #[inline]
    pub fn add(&mut self, plain: Handle, reach: Reach, site: &Site, start: Option<&Site>) -> u64 {
        let index = if self.0.len() > RESTING { self.0.pop_front() } else { fresh() };
        let Some((index, record)) = index.and_then(|index| Some((index, record(index as usize)?))) else {
            return plain.bits();
        };
        let ticket = Ticket::new(Some(reach), index as usize, site, Ticket(record.ticket.load(Relaxed)).stamp() + 1);
        record.value.store(plain.bits() | start.map_or(0, |start| u64::from(start.number) << HANDLE_BITS), Release);
        record.ticket.store(ticket.0, Release);
        ticket.0
    }

    /// `ticket` is valid.
    #[inline]
    pub fn remove(&mut self, ticket: Ticket, site: &Site) {
        let Some(record) = record(ticket.index()) else { return };
        record.ticket.store(ticket.0 ^ DELETED, Release);
        record.value.store(site.number.into(), Release);
        self.0.push_back(ticket.index() as u32);
        if self.0.len() > 4 * RESTING {
            SPARE.lock().extend(self.0.drain(..2 * RESTING));
        }
    }
}

#[inline(never)]
fn fresh() -> Option<u32> {
    SPARE.lock().pop().or_else(|| {
        let index = UNUSED.fetch_add(1, Relaxed);
        PAGES.get(index / PAGE)?.get_or_init(|| {
            let page: Box<[Record]> = std::iter::repeat_with(Record::default).take(PAGE).collect();
            page.try_into().unwrap_or_else(|_| unreachable!("it has a page of records"))
        });
        Some(index as u32)
    })
}

pub fn leaks() -> Vec<Finding> {
    // By site, and then by native method.
    let mut alive = BTreeMap::<u16, BTreeMap<u16, u64>>::new();
    for record in PAGES.iter().filter_map(OnceLock::get).flat_map(|page| page.iter()) {
        if let Some(ticket) = Ticket::of(record.ticket.load(Relaxed)) {
            let start = (record.value.load(Relaxed) >> HANDLE_BITS) as u16;
            *alive.entry(ticket.site_number()).or_default().entry(start).or_default() += 1;
        }
    }
    let leaks = alive.into_iter().filter_map(|(number, methods)| {
        let count = Some(methods.values().sum::<u64>()).filter(|&count| count >= options().check.leak_limit())?;
        let site = Site::numbered(number).filter(|site| site.claim(Rule::GlobalLeak))?;
        let start = Site::numbered(methods.into_iter().max_by_key(|&(_, count)| count)?.0);
        let what = if count == 1 { "1 reference is".into() } else { format!("{count} references are") };
        let message = format!("{what} alive at exit from this call of {}", site.function);
        Some(Finding::new(Rule::GlobalLeak, site).saying(message).labelled("created").within(start))
    });
    leaks.collect()
}
