//! The table of `java.lang.foreign`'s upcall stubs. A stub is a numbered thunk, which C calls as a function, and the
//! [`Stub`] record with the same number, which says what method handle to invoke.
//!
//! Records are never freed, and a closed one is reused as late as possible,
//! so that a call through a closed stub can be detected.

use super::upcall::Upcalls;
use crate::arch::thunks::{self, BLOCK, MAX_THUNKS, STRIDE};
use crate::heap::{Global, ObjRef, Reach};
use crate::interpreter::Call;
use crate::metadata::Moves;
use crate::method_area::member_names;
use crate::thread::call_in::{UpcallFastPath, WithFastPath};
use crate::thread::{Local, Thread};
use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};

const MAX_BLOCKS: usize = MAX_THUNKS / BLOCK;
/// The table grows when fewer stubs than this are free, which delays the reuse of one that has just been closed.
const SPARE: usize = BLOCK / 4;

#[derive(Default)]
pub struct Stub {
    /// The address of a global reference to the method handle, or 0 once the stub is closed.
    handle: AtomicUsize,
    moves: AtomicPtr<Moves>,
    /// Whether warm-up is over, so that calls skip `upcall::call_slowly`. That counts them in `calls`, and customizes
    /// the handle once it is hot. It is never set while the checker or an observer is on.
    pub is_warmed_up: AtomicBool,
    pub calls: AtomicU64,
    fast_path: UpcallFastPath,
    pub history: Mutex<History>,
}

/// Where in Java the stub was created and closed. Recorded only for the checker or an observer.
#[derive(Clone, Default)]
pub struct History {
    pub created: Option<String>,
    pub closed: Option<String>,
}

struct Table {
    /// The number of each block's first stub, by its address.
    blocks: BTreeMap<usize, usize>,
    /// The number and address of each free stub, in the order in which they will be used.
    closed: VecDeque<(usize, usize)>,
}

static BLOCKS: [OnceLock<Box<[Stub; BLOCK]>>; MAX_BLOCKS] = [const { OnceLock::new() }; _];
static TABLE: Mutex<Table> = Mutex::new(Table { blocks: BTreeMap::new(), closed: VecDeque::new() });

impl Stub {
    #[inline(always)]
    pub fn numbered(number: usize) -> &'static Stub {
        &BLOCKS[number / BLOCK].get().expect("a thunk has its record")[number % BLOCK]
    }

    /// `None` if it is closed.
    #[inline(always)]
    pub fn target<'t>(&self, thread: &'t Thread) -> Option<(ObjRef<'t>, &'static Moves)> {
        let handle = Some(self.handle.load(Acquire)).filter(|&address| address != 0)?;
        // SAFETY: `open` stored both, and neither a global's cell nor a record of moves is ever freed.
        unsafe { Global::at(handle).get(thread).zip(self.moves.load(Relaxed).as_ref()) }
    }

    /// Lets calls skip the general path. The handle has been customized, so its `LambdaForm` no longer changes.
    pub fn open_fast_path(&'static self, thread: &Thread, number: usize) {
        // Holding the lock keeps `close` from running meanwhile.
        let _not_closing = TABLE.lock();
        let Some((handle, moves)) = self.target(thread) else { return };
        let Some(method) = member_names::entry(handle) else { return };
        // SAFETY: until `close` closes the fast path, the global reference keeps the handle alive, and the handle's
        // `LambdaForm` keeps the method loaded.
        unsafe {
            self.fast_path.open(number, (method, Global::at(self.handle.load(Relaxed))), moves, Call::return_address())
        };
    }
}

impl Table {
    fn grow(&mut self) -> io::Result<()> {
        let index = self.blocks.len();
        let block = BLOCKS.get(index).ok_or_else(|| io::Error::other(format!("{} are open", MAX_THUNKS)))?;
        let start = thunks::make_block::<WithFastPath<Upcalls>>(index)?;
        block.get_or_init(|| {
            let stubs: Box<[Stub]> = (0..BLOCK).map(|_| Stub::default()).collect();
            stubs.try_into().unwrap_or_else(|_| unreachable!("it has that many"))
        });
        self.blocks.insert(start, index * BLOCK);
        for place in (0..BLOCK).rev() {
            self.closed.push_front((index * BLOCK + place, start + place * STRIDE));
        }
        Ok(())
    }
}

/// Gives the address of a C function that calls `handle`.
pub fn open(thread: &Thread, handle: Local, moves: &'static Moves) -> io::Result<usize> {
    let mut table = TABLE.lock();
    if table.closed.len() < SPARE
        && let Err(error) = table.grow()
        && table.closed.is_empty()
    {
        return Err(error);
    }
    let (number, address) = table.closed.pop_front().expect("there is a closed stub");
    let stub = Stub::numbered(number);
    *stub.history.lock() = History { created: super::watched_place(thread), closed: None };
    stub.calls.store(0, Relaxed);
    stub.is_warmed_up.store(false, Relaxed);
    stub.moves.store(std::ptr::from_ref(moves).cast_mut(), Relaxed);
    stub.handle.store(thread.globals.create(Reach::Strong, handle.get(thread)).address(), Release);
    Ok(address)
}

/// False if no open stub has that address.
pub fn close(thread: &Thread, address: usize) -> bool {
    let mut table = TABLE.lock();
    let block = table.blocks.range(..=address).next_back().filter(|&(start, _)| address - start < BLOCK * STRIDE);
    let block = block.filter(|&(start, _)| (address - start).is_multiple_of(STRIDE));
    let Some(number) = block.map(|(start, first)| first + (address - start) / STRIDE) else { return false };
    let stub = Stub::numbered(number);
    UpcallFastPath::close(number);
    let handle @ 1.. = stub.handle.swap(0, Relaxed) else { return false };
    // SAFETY: `open` stored it.
    thread.globals.delete(Reach::Strong, unsafe { Global::at(handle) });
    stub.history.lock().closed = super::watched_place(thread);
    table.closed.push_back((number, address));
    true
}
