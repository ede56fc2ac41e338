//! The records of a thread's local references, in frames: one for each native call and each `PushLocalFrame`.

use super::references::{INDEX_BITS, STAMP_BITS, Ticket};
use super::site::Site;
use crate::native::boundary::Handle;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// The number of local references that JNI guarantees to every native method.
const GUARANTEED: u32 = 16;
/// How many references beyond its capacity a frame may hold before that is reported.
const TOLERATED: u32 = 512;
const SERIAL_BITS: u32 = STAMP_BITS - 8;
const NONE: u32 = u32::MAX;

pub struct Locals {
    records: Vec<Record>,
    /// Never empty.
    frames: Vec<Frame>,
    /// This thread's number, shifted to its position in a ticket's stamp.
    thread: u32,
    serial: u32,
    /// The last `PopLocalFrame`: the serial number at the push, how many serial numbers were used since, and its site.
    last_popped: Option<(u32, u32, &'static Site)>,
}

/// In a deleted record, `ticket` is the index of the next one in its frame's free list.
#[derive(Clone, Copy)]
struct Record {
    ticket: Ticket,
    plain: Handle,
}

#[derive(Clone, Copy)]
struct Frame {
    start: u32,
    free: u32,
    live: u32,
    asked: u32,
    /// For `PushLocalFrame`: its site, and the serial number at that time.
    pushed: Option<(&'static Site, u32)>,
}

impl Frame {
    #[inline(always)]
    fn new(start: usize) -> Frame {
        Frame { start: start as u32, free: NONE, live: 0, asked: GUARANTEED, pushed: None }
    }
}

fn next_thread() -> u32 {
    static THREADS: AtomicU32 = AtomicU32::new(0);
    (THREADS.fetch_add(1, Relaxed) << SERIAL_BITS) % (1 << STAMP_BITS)
}

impl Locals {
    pub fn new() -> Locals {
        let records = Vec::new();
        let frames = vec![Frame::new(0)];
        Locals { records, frames, thread: next_thread(), serial: 0, last_popped: None }
    }

    /// For the next thread that uses the block.
    pub fn reset(&mut self) {
        self.records.clear();
        self.records.shrink_to(1024);
        self.frames.clear();
        self.frames.push(Frame::new(0));
        self.thread = next_thread();
        self.last_popped = None;
    }

    #[inline(always)]
    fn top(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the first frame stays")
    }

    #[inline(always)]
    pub fn find(&self, ticket: Ticket) -> Option<Handle> {
        self.records.get(ticket.index()).filter(|record| record.ticket == ticket).map(|record| record.plain)
    }

    pub fn is_own(&self, ticket: Ticket) -> bool {
        ticket.stamp() >> SERIAL_BITS == self.thread >> SERIAL_BITS
    }

    /// Returns the ticket to give to C (or the plain handle if the table is full), and whether the frame is over its
    /// capacity by more than [`TOLERATED`].
    #[inline(always)]
    pub fn add(&mut self, plain: Handle, site: &Site) -> (u64, bool) {
        let top = self.frames.last_mut().expect("the first frame stays");
        top.live += 1;
        let is_crowded = top.live > top.asked + TOLERATED;
        let Some(free) = self.records.get(top.free as usize) else {
            return (self.add_uncounted(plain, site), is_crowded);
        };
        let index = std::mem::replace(&mut top.free, free.ticket.0 as u32) as usize;
        let ticket = self.ticket(index, site);
        self.records[index] = Record { ticket, plain };
        (ticket.0, is_crowded)
    }

    /// For an argument, which takes none of the frame's capacity.
    #[inline(always)]
    pub fn add_uncounted(&mut self, plain: Handle, site: &Site) -> u64 {
        if self.records.len() >> INDEX_BITS != 0 {
            return plain.bits();
        }
        let ticket = self.ticket(self.records.len(), site);
        self.records.push(Record { ticket, plain });
        ticket.0
    }

    #[inline(always)]
    fn ticket(&mut self, index: usize, site: &Site) -> Ticket {
        self.serial = self.serial.wrapping_add(1);
        Ticket::new(None, index, site, self.thread | (self.serial % (1 << SERIAL_BITS)))
    }

    /// `ticket` is valid.
    #[inline(always)]
    pub fn remove(&mut self, ticket: Ticket) {
        let index = ticket.index() as u32;
        let frame = self.frames.iter_mut().rfind(|frame| index >= frame.start).expect("the first frame starts at 0");
        frame.live = frame.live.saturating_sub(1);
        self.records[index as usize].ticket = Ticket(std::mem::replace(&mut frame.free, index).into());
    }

    /// How many references the top frame holds, and how many it has asked for.
    pub fn usage(&mut self) -> (u32, u32) {
        (self.top().live, self.top().asked)
    }

    pub fn reserve(&mut self, count: u32) {
        self.top().asked = self.top().asked.max(self.top().live + count);
    }

    #[inline(always)]
    pub fn begin_call(&mut self) {
        self.frames.push(Frame::new(self.records.len()));
    }

    /// Gives the site of a `PushLocalFrame` that was never undone.
    #[inline(always)]
    pub fn end_call(&mut self) -> Option<&'static Site> {
        let pushed = self.top().pushed;
        while self.top().pushed.is_some() {
            self.drop_top();
        }
        self.drop_top();
        pushed.map(|pushed| pushed.0)
    }

    #[inline(always)]
    fn drop_top(&mut self) {
        self.records.truncate(self.frames.pop().map_or(0, |top| top.start as usize));
    }

    #[inline(always)]
    pub fn push(&mut self, capacity: u32, site: &'static Site) {
        self.frames.push(Frame {
            asked: capacity,
            pushed: Some((site, self.serial)),
            ..Frame::new(self.records.len())
        });
    }

    /// False if the native method has pushed no frame.
    #[inline(always)]
    pub fn pop(&mut self, site: &'static Site) -> bool {
        let Some((_, first)) = self.top().pushed else { return false };
        self.last_popped = Some((first, self.serial.wrapping_sub(first), site));
        self.drop_top();
        true
    }

    /// The `PopLocalFrame` that ended a stale reference, if that is recent enough to tell.
    pub fn popped_by(&self, ticket: Ticket) -> Option<&'static Site> {
        let (first, count, site) = self.last_popped?;
        let is_recent = self.serial.wrapping_sub(first) >> SERIAL_BITS == 0;
        (is_recent && ticket.stamp().wrapping_sub(first).wrapping_sub(1) % (1 << SERIAL_BITS) < count).then_some(site)
    }
}
