//! A method in the form that runs: a header, and then operations that only the execution engine understands.

use super::MethodRef;
use super::reference_maps::ReferenceMaps;
use crate::classfile::Bci;
use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::OnceLock;

/// The operations follow this header in memory. Code never moves, and lasts as long as its version of its class.
#[repr(C)]
pub struct Code {
    sites: Box<[Site]>,
    /// For each row of the method's exception table, the offset of its handler's first operation.
    handlers: Box<[u32]>,
    maps: OnceLock<Box<ReferenceMaps>>,
    words: usize,
    pub frame: FrameLayout,
    pub method: MethodRef,
}

/// What the registers of a method's frames are for. Its arguments arrive in the first ones.
#[derive(Clone, Copy, Debug, Default)]
pub struct FrameLayout {
    /// The frame's size: the distance from its pointer down to its callee's.
    pub bytes: u32,
    /// How many registers the arguments take.
    pub arguments: u16,
    /// In a method with subroutines, the first of a second set of local variables. That set holds all the
    /// references and nothing else, since a subroutine's variables can have different types at each call.
    pub reference_locals: Option<u16>,
    /// Holds what a `synchronized` method has locked.
    pub lock: Option<u16>,
    /// Holds the class of a static native method.
    pub class: Option<u16>,
    /// Counts the `monitorenter`s that have had no `monitorexit`.
    pub monitors: Option<u16>,
    /// The operand stack's registers.
    pub stack: u16,
    pub end: u16,
    /// The method runs outside the interpreter, with the PC undefined.
    pub is_native: bool,
    /// What it runs is a closure of the embedder's.
    pub is_embedders: bool,
    /// It only calls a C function, so compiled code may make that call itself.
    pub calls_c: bool,
    /// Its first operation tries an intrinsic.
    pub has_leaf: bool,
    /// That intrinsic writes nothing that Java can read.
    pub is_leaf_pure: bool,
}

/// Ties an operation to the bytecode that it is about to perform.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// In bytes from the first operation.
    pub offset: u32,
    pub bci: Bci,
    /// A bit for each operand-stack slot whose value is still in a local variable or a constant, not in its register.
    pub deferred: u16,
}

#[derive(Default)]
pub struct CodeParts {
    pub operations: Vec<u64>,
    pub frame: FrameLayout,
    pub sites: Vec<Site>,
    pub handlers: Vec<u32>,
}

/// Frees a [`Code`] when dropped.
pub(super) struct OwnedCode(NonNull<Code>);

// SAFETY: `Code` is `Sync`, and this is its only owner.
unsafe impl Send for OwnedCode {}

impl FrameLayout {
    /// The caller's frame pointer, the return address and the code: a word each.
    pub const HEADER_BYTES: u32 = 24;

    /// Completes a layout whose registers end at `end`.
    pub fn sized(self, end: u16) -> FrameLayout {
        FrameLayout { end, bytes: (Self::HEADER_BYTES + 8 * u32::from(end)).next_multiple_of(16), ..self }
    }
}

impl Code {
    fn layout(words: usize) -> Layout {
        Layout::array::<u64>(size_of::<Code>() / 8 + words).expect("a method is at most 64 KiB of bytecode")
    }

    /// Allocates code without making it the method's current code. [`super::Method::install`] does both.
    pub fn allocate(method: MethodRef, parts: CodeParts) -> &'static Code {
        let CodeParts { operations, frame, sites, handlers } = parts;
        let arguments = (method.descriptor().parameter_slots() + usize::from(!method.is_static())) as u16;
        let frame = FrameLayout { arguments, ..frame };
        let words = operations.len();
        let layout = Self::layout(words);
        method.version().arena.charge(layout.size() + size_of_val(&sites[..]));
        // SAFETY: the allocation has room for the header and `words` more, and the arena frees it with the class.
        unsafe {
            let Some(code) = NonNull::new(alloc::alloc(layout).cast::<Code>()) else {
                alloc::handle_alloc_error(layout)
            };
            code.expose_provenance();
            let (sites, handlers) = (sites.into(), handlers.into());
            code.write(Code { sites, handlers, maps: OnceLock::new(), words, frame, method });
            code.add(1).cast::<u64>().as_ptr().copy_from_nonoverlapping(operations.as_ptr(), words);
            method.version().arena.own_code(OwnedCode(code));
            code.as_ref()
        }
    }

    /// The address of the first operation.
    #[inline(always)]
    pub fn entry(&self) -> usize {
        std::ptr::from_ref(self).addr() + size_of::<Code>()
    }

    fn site_index(&self, pc: usize) -> Option<usize> {
        let offset = pc.checked_sub(self.entry())?;
        self.sites.partition_point(|site| site.offset as usize <= offset).checked_sub(1)
    }

    /// The instruction that the operation around `pc` belongs to. `None` in a method without bytecode.
    pub fn bci(&self, pc: usize) -> Option<Bci> {
        let compiled = pc.checked_sub(1).and_then(|bci| u16::try_from(bci).ok()).map(Bci);
        compiled.or_else(|| self.site_index(pc).map(|index| self.sites[index].bci))
    }

    /// Encodes a bytecode index as a PC, for a compiled frame. No operation has so low an address.
    pub fn compiled_pc(bci: Option<Bci>) -> usize {
        bci.map_or(0, |bci| bci.index() + 1)
    }

    /// The address of the last operation that has a site for the instruction. Sites must be in the bytecode's order.
    pub fn operation(&self, bci: Bci) -> usize {
        self.entry() + self.sites[self.sites.partition_point(|site| site.bci <= bci) - 1].offset as usize
    }

    /// The addresses of all the operations that have a site for the instruction.
    pub fn operations(&self, bci: Bci) -> impl DoubleEndedIterator<Item = usize> {
        self.sites.iter().filter(move |site| site.bci == bci).map(|site| self.entry() + site.offset as usize)
    }

    pub fn has_handlers(&self) -> bool {
        !self.handlers.is_empty()
    }

    /// The address of the handler in a row of the exception table.
    pub fn handler(&self, row: usize) -> usize {
        self.entry() + self.handlers[row] as usize
    }

    /// Calls `visit` with each register that holds a reference at `pc`, which is 0 inside a native method. If the frame
    /// is `calling`, the call's arguments are skipped, since they now belong to the callee.
    pub fn for_each_reference(&self, pc: usize, calling: bool, visit: impl FnMut(u16)) {
        let maps = self.maps.get_or_init(|| Box::new(ReferenceMaps::of(self.method, &self.frame, &self.sites)));
        match self.site_index(pc) {
            _ if pc == self.entry() => maps.on_entry(visit),
            Some(site) => maps.at_site(site, calling, visit),
            None => maps.in_native(&self.frame, visit),
        }
    }
}

impl Drop for OwnedCode {
    fn drop(&mut self) {
        // SAFETY: `Code::allocate` made it with this layout, and its class is unloading.
        unsafe {
            let layout = Code::layout(self.0.as_ref().words);
            self.0.drop_in_place();
            alloc::dealloc(self.0.as_ptr().cast(), layout);
        }
    }
}

impl Eq for Code {}

impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl std::hash::Hash for Code {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}
