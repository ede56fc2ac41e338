//! The references that the checker hands to C, and finding the plain handle behind one.
//!
//! A reference is a [`Ticket`], which is valid while the record at its index holds the same bits. It encodes the site
//! that made it, so a stale one can be explained even after its record has been reused.

use super::call::Call;
use super::globals;
use super::site::{NUMBER_BITS, Owner, Site};
use super::state::State;
use crate::heap::{Global, Reach};
use crate::native::boundary::Handle;
use crate::options::Rule;
use crate::thread::Thread;

/// The fields, from the lowest bit up:
///
/// - `11`, which no plain handle ends in;
/// - the kind: local, global or weak;
/// - the index of the record;
/// - the number of the site that made it;
/// - the *stamp*, which tells the uses of one record apart.
///   A local's is a serial number, and above it its thread's number;
/// - `10`, which neither an address nor a small number starts with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ticket(pub u64);

pub const INDEX_BITS: u32 = 24;
const INDEX: u32 = 4;
const SITE: u32 = INDEX + INDEX_BITS;
const STAMP: u32 = SITE + NUMBER_BITS;
pub const STAMP_BITS: u32 = 62 - STAMP;
const MARKS: u64 = 2 << 62 | 3;

impl Ticket {
    #[inline(always)]
    pub fn new(reach: Option<Reach>, index: usize, site: &Site, stamp: u32) -> Ticket {
        let kind = reach.map_or(0, |reach| reach as u64 + 1);
        let stamp = u64::from(stamp) % (1 << STAMP_BITS);
        Ticket(MARKS | kind << 2 | (index as u64) << INDEX | u64::from(site.number) << SITE | stamp << STAMP)
    }

    #[inline(always)]
    pub fn of(bits: u64) -> Option<Ticket> {
        (bits & (3 << 62 | 3) == MARKS).then_some(Ticket(bits))
    }

    /// `None` for a local reference.
    #[inline(always)]
    pub fn reach(self) -> Option<Reach> {
        [None, Some(Reach::Strong), Some(Reach::Weak), None][(self.0 >> 2 & 3) as usize]
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        (self.0 >> INDEX) as usize % (1 << INDEX_BITS)
    }

    #[inline(always)]
    pub fn site_number(self) -> u16 {
        (self.0 >> SITE) as u16 % (1 << NUMBER_BITS)
    }

    pub fn site(self) -> Option<&'static Site> {
        Site::numbered(self.site_number())
    }

    pub fn stamp(self) -> u32 {
        (self.0 >> STAMP) as u32 % (1 << STAMP_BITS)
    }

    #[inline(always)]
    fn plain(self, state: &State) -> Option<Handle> {
        if self.0 & 0b1100 == 0 { state.locals.find(self) } else { globals::find(self) }
    }
}

/// For each site that makes references: the last of them that this thread deleted, and where.
pub struct Deletions([Option<(Ticket, &'static Site)>; 128]);

impl Deletions {
    pub fn new() -> Deletions {
        Deletions([None; _])
    }

    #[inline(always)]
    fn note(&mut self, ticket: Ticket, site: &'static Site) {
        self.0[usize::from(ticket.site_number()) % self.0.len()] = Some((ticket, site));
    }

    /// The site that deleted `ticket` or, failing that, another reference that was made at the same call site.
    fn find(&self, ticket: Ticket) -> Option<&'static Site> {
        let (deleted, site) = self.0[usize::from(ticket.site_number()) % self.0.len()]?;
        let is_argument = ticket.site().is_none_or(|site| site.function.is_empty());
        (deleted == ticket || deleted.site_number() == ticket.site_number() && !is_argument).then_some(site)
    }
}

/// For the parts of the VM that take references from C outside JNI. Null if it is not valid.
pub fn plain_handle(thread: &Thread, bits: u64) -> Handle {
    Ticket::of(bits).and_then(|ticket| ticket.plain(State::of(thread))).unwrap_or_default()
}

pub fn kind_name(reach: Option<Reach>) -> &'static str {
    match reach {
        None => "local",
        Some(Reach::Strong) => "global",
        Some(Reach::Weak) => "weak global",
    }
}

/// Whether the VM has given out this handle unchecked: to the JDK's libraries, or through the crate.
fn is_plain(thread: &Thread, bits: u64) -> bool {
    let address = bits as usize & !3;
    let is_argument = || {
        let outermost = thread.frames().last().map_or(0, |frame| frame.pointer.address());
        (thread.jvm_stack.limit()..outermost).contains(&address)
    };
    match bits & 3 {
        0 => thread.has_local_slot(address) || is_argument(),
        1 => Global::exists(Reach::Strong, address),
        2 => Global::exists(Reach::Weak, address),
        _ => false,
    }
}

impl Call<'_> {
    /// The plain handle for a reference from C, or `None` after a finding.
    #[inline(always)]
    pub fn resolve(&mut self, bits: u64) -> Option<Handle> {
        match Ticket::of(bits).and_then(|ticket| ticket.plain(self.state())) {
            Some(plain) => Some(plain),
            None if bits == 0 => Some(Handle::NULL),
            None => self.resolve_other(bits),
        }
    }

    #[cold]
    #[inline(never)]
    fn resolve_other(&mut self, bits: u64) -> Option<Handle> {
        let plain = self.try_resolve(bits);
        if plain.is_none() {
            self.explain(bits);
        }
        plain
    }

    /// As [`Call::resolve`], with no finding.
    pub fn try_resolve(&mut self, bits: u64) -> Option<Handle> {
        if let Some(ticket) = Ticket::of(bits) {
            return ticket.plain(self.state());
        }
        let is_valid = bits == 0 || self.site.owner == Owner::Jdk && bits & 3 != 3 || is_plain(self.thread, bits);
        // SAFETY: it is null or leads to a slot, or the JDK vouches for it.
        is_valid.then(|| unsafe { Handle::from_bits(bits) })
    }

    fn explain(&mut self, bits: u64) {
        let given = self.given();
        let made = Ticket::of(bits).filter(|ticket| ticket.site_number() == 0 || ticket.site().is_some());
        let Some(ticket) = made else {
            return self
                .report(Rule::InvalidHandle, |it| it.saying(format!("{given} {bits:#x}, which is no reference")));
        };
        let state = self.state();
        let kind = kind_name(ticket.reach());
        let deleted = ticket.reach().and_then(|_| globals::deleted_by(ticket)).or(state.deletions.find(ticket));
        let (rule, what, deleted) = match ticket.reach() {
            None if !state.locals.is_own(ticket) && super::attachment::former_name().is_some() => {
                (Rule::ForeignLocal, "of another thread, or from before this one detached", None)
            }
            None if !state.locals.is_own(ticket) => (Rule::ForeignLocal, "of another thread", None),
            None if deleted.is_none() && state.locals.popped_by(ticket).is_some() => {
                (Rule::StaleLocal, "from a frame that has been popped", None)
            }
            None if deleted.is_none() => (Rule::StaleLocal, "from a native call that has returned", None),
            _ => (Rule::DeletedRef, "that has been deleted", deleted),
        };
        let popped = state.locals.popped_by(ticket).filter(|_| rule == Rule::StaleLocal);
        let is_argument = ticket.site().is_some_and(|site| site.function.is_empty());
        let label = if self.site.function.is_empty() { "defined" } else { "used" };
        self.report(rule, |it| {
            let it = it.saying(format!("{given} a {kind} reference {what}")).labelled(label);
            let it = it.after("deleted", deleted).after("popped", popped);
            it.after(if is_argument { "argument" } else { "created" }, ticket.site())
        });
    }

    /// What C gets for a new local reference.
    #[inline(always)]
    pub fn new_local(&mut self, plain: Handle) -> u64 {
        if plain == Handle::NULL || !self.tracks_locals {
            return plain.bits();
        }
        let site = self.site;
        let (bits, is_crowded) = self.state().locals.add(plain, site);
        if is_crowded && site.reports(Rule::LocalCapacity) {
            self.report_crowding();
        }
        bits
    }

    #[cold]
    fn report_crowding(&mut self) {
        let function = self.site.function;
        let (live, asked) = self.state().locals.usage();
        let message = format!("{function} brings the frame to {live} local references, where it has asked for {asked}");
        self.report(Rule::LocalCapacity, |it| it.saying(message));
    }

    /// What C gets for a new global reference. The JDK gets the plain handle, since it may use that in unchecked calls.
    #[inline(always)]
    pub fn new_global(&mut self, plain: Handle, reach: Reach) -> u64 {
        let site = self.site;
        if plain == Handle::NULL || site.owner == Owner::Jdk {
            return plain.bits();
        }
        let start = self.state().native().start;
        self.state().globals.add(plain, reach, site, start)
    }

    /// Ends a reference that has been resolved to `plain`, if it is of the kind that the function deletes.
    #[inline(always)]
    pub fn delete(&mut self, bits: u64, plain: Handle, reach: Option<Reach>) -> Option<()> {
        let site = self.site;
        let actual = plain.global().map(|global| global.0);
        if actual != reach && bits != 0 {
            let given = self.given();
            self.report(Rule::WrongRefKind, |it| {
                let created = Ticket::of(bits).and_then(Ticket::site);
                it.saying(format!("{given} a {} reference", kind_name(actual))).after("created", created)
            });
            return None;
        }
        if let Some(ticket) = Ticket::of(bits) {
            let state = self.state();
            state.deletions.note(ticket, site);
            if reach.is_some() { state.globals.remove(ticket, site) } else { state.locals.remove(ticket) }
        }
        Some(())
    }
}
