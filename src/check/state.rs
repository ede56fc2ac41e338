//! What the checker knows of one thread. It lasts as long as the thread's block, and only that thread uses it.

use super::critical::Sections;
use super::globals::FreeGlobals;
use super::ids::IdCache;
use super::loans::Ledger;
use super::locals::Locals;
use super::monitors::Hold;
use super::references::Deletions;
use super::site::{Site, SiteCache};
use crate::settings::options;
use crate::thread::{FramePointer, Thread};

pub struct State {
    /// The current activation: `first`, or one in the checked downcall's frame on the native stack. Using a pointer in
    /// place of a copy shows in `checked/static-void`.
    native: *mut Activation,
    first: Activation,
    /// Whether an option asks for the stress or fault injection in `provoke`.
    pub provokes: bool,
    /// The last number that an activation got.
    pub activations: u64,
    pub locals: Locals,
    pub globals: FreeGlobals,
    pub sections: Sections,
    pub holds: Vec<Hold>,
    pub ledger: &'static Ledger,
    /// The call that raised the pending exception, if there is one.
    pub raised_by: Option<&'static Site>,
    pub attached_by: Option<&'static Site>,
    /// The last `GetDirectBufferAddress`: its result, its site's address, and how many buffers had been freed by then.
    pub last_buffer: (usize, usize, u64),
    pub deletions: Deletions,
    pub ids: IdCache,
    pub sites: SiteCache,
    /// Scratch space for a native method's arguments, used only until it starts.
    pub values: [u64; 256],
}

/// One call of a native method. A thread that C has attached starts with a base activation that has no method.
#[derive(Clone, Copy, Default)]
pub struct Activation {
    pub frame: FramePointer,
    /// The start of the C function.
    pub start: Option<&'static Site>,
    /// It increases with each call on this thread.
    pub number: u64,
    /// A call into Java that no check for an exception has followed yet.
    pub unchecked: Option<&'static Site>,
    /// How many critical sections were open at its start.
    pub outer_sections: u32,
    /// Whether it has entered a monitor or taken a loan, and so needs checking when it returns.
    pub may_hold_resources: bool,
}

impl State {
    /// The result must not be in use across anything that can run C.
    #[inline(always)]
    pub fn of<'a>(thread: &Thread) -> &'a mut State {
        if thread.checker.get().is_null() {
            State::create(thread);
        }
        // SAFETY: `create` made it, nothing frees it, and a block is used by one thread at a time.
        unsafe { &mut *thread.checker.get().cast() }
    }

    #[cold]
    #[inline(never)]
    fn create(thread: &Thread) {
        let check = &options().check;
        let state = State {
            native: std::ptr::null_mut(),
            first: Activation::default(),
            provokes: check.moves_objects || check.fail.is_some() || check.fail_at.is_some() || check.sites.is_some(),
            activations: 0,
            locals: Locals::new(),
            globals: FreeGlobals::default(),
            sections: Sections::default(),
            holds: Vec::new(),
            ledger: Ledger::new(),
            raised_by: None,
            attached_by: None,
            last_buffer: (0, 0, 0),
            deletions: Deletions::new(),
            ids: IdCache::new(),
            sites: SiteCache::new(),
            values: [0; _],
        };
        let state = Box::into_raw(Box::new(state));
        // SAFETY: it has just been made, and never moves.
        unsafe { (*state).native = &raw mut (*state).first };
        thread.checker.set(state.cast());
    }

    #[inline(always)]
    pub fn native(&mut self) -> &mut Activation {
        // SAFETY: whoever made it current keeps it alive, and uses it only through here.
        unsafe { &mut *self.native }
    }

    /// Makes `activation` the current one, and returns the previous one.
    ///
    /// # Safety
    /// `activation` lives, and is not used otherwise, until another takes its place.
    #[inline(always)]
    pub unsafe fn switch_to(&mut self, activation: *mut Activation) -> *mut Activation {
        std::mem::replace(&mut self.native, activation)
    }

    #[inline(always)]
    pub fn is_in_critical_section(&mut self) -> bool {
        self.sections.count() != 0 && self.sections.count() > self.native().outer_sections
    }
}
