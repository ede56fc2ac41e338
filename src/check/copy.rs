//! The memory that C borrows in place of an array's or a string's own.
//!
//! ```text
//! canary | contents | canary | the contents as they were lent
//! ```
//!
//! A *guarded* copy has pages of its own and wide canaries, and goes into quarantine when it is released. That costs
//! some microseconds, so only a site's first loans and a sample of its others are guarded.
//!
//! Where ASan or valgrind checks the code, the contents are a block of their own with no canaries, so that the tool
//! sees reads as well as writes outside them.

use super::quarantine;
use super::site::Site;
use crate::arch::Region;
use crate::options::Rule;
use std::sync::atomic::Ordering::Relaxed;

const NARROW: usize = 64;
const WIDE: usize = 2048;
/// Adjacent bytes differ, so that shifting the contents by an element is detected. No byte is 0, -1 or ASCII.
static CANARY: [u8; WIDE] = {
    let mut bytes = [0; WIDE];
    let mut index = 0;
    while index < WIDE {
        bytes[index] = 0x81 + (index * 37 % 113) as u8;
        index += 1;
    }
    bytes
};

const FIRST_GUARDED: u32 = 16;
const THEN_ONE_IN: u32 = 2048;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Narrow,
    Guarded,
    /// No canaries, for ASan and valgrind.
    Exact,
}

pub struct Copy {
    /// The address of the first canary.
    start: usize,
    /// The size of each canary.
    canary: usize,
    length: usize,
    /// The address of the contents as they were lent. Without canaries, it is a block of its own.
    original: usize,
    /// `None` for memory from `malloc`.
    pages: Option<Region>,
}

/// Counts a loan from `site`, and says whether it is one of the sample.
#[inline(always)]
pub fn next_is_sampled(site: &Site) -> bool {
    // A lost count does no harm.
    let earlier = site.loans.load(Relaxed);
    site.loans.store(earlier.wrapping_add(1), Relaxed);
    earlier < FIRST_GUARDED || earlier.is_multiple_of(THEN_ONE_IN)
}

impl Layout {
    #[inline(always)]
    pub fn of(site: &Site, is_sampled: bool) -> Layout {
        match (site.has_bounds_checker, is_sampled) {
            (true, _) => Layout::Exact,
            (false, true) => Layout::Guarded,
            (false, false) => Layout::Narrow,
        }
    }
}

#[inline(always)]
fn is_narrow_canary(bytes: &[u8]) -> bool {
    bytes[..NARROW].iter().zip(&CANARY).fold(0, |changes, (byte, expected)| changes | byte ^ expected) == 0
}

impl Copy {
    /// `fill` writes all `length` bytes. `None` if there is no memory.
    #[inline(always)]
    pub fn new(length: usize, layout: Layout, fill: impl FnOnce(&mut [u8])) -> Option<Copy> {
        // SAFETY: `malloc` has no preconditions.
        let allocate = |bytes| unsafe { libc::malloc(bytes) }.expose_provenance();
        let in_one =
            |start, canary, pages| Copy { start, canary, length, original: start + 2 * canary + length, pages };
        let pages = if layout == Layout::Guarded { Region::reserve(2 * (WIDE + length)).ok() } else { None };
        let mut copy = match pages {
            Some(pages) => in_one(pages.start(), WIDE, Some(pages)),
            None if layout == Layout::Exact => {
                Copy { start: allocate(length), canary: 0, length, original: allocate(length), pages: None }
            }
            None => in_one(allocate(2 * (NARROW + length)), NARROW, None),
        };
        if copy.start == 0 || copy.original == 0 {
            return None;
        }
        let [before, contents, after, original] = copy.parts();
        for canary in [before, after] {
            // A length that the compiler knows saves a call.
            if canary.len() == NARROW {
                canary.copy_from_slice(&CANARY[..NARROW])
            } else {
                canary.copy_from_slice(&CANARY[..canary.len()])
            }
        }
        fill(contents);
        original.copy_from_slice(contents);
        Some(copy)
    }

    #[inline(always)]
    fn parts(&mut self) -> [&mut [u8]; 4] {
        let (canary, contents, length) = (self.canary, self.address(), self.length);
        let parts = [(self.start, canary), (contents, length), (contents + length, canary), (self.original, length)];
        // SAFETY: the four ranges are allocated and disjoint, and C does not touch them during a get or a release.
        parts.map(|(start, bytes)| unsafe { std::slice::from_raw_parts_mut(start as *mut u8, bytes) })
    }

    /// The address of the contents, which is what C gets.
    #[inline(always)]
    pub fn address(&self) -> usize {
        self.start + self.canary
    }

    pub fn len(&self) -> usize {
        self.length
    }

    /// The contents as they are now, and as they were lent.
    #[inline(always)]
    pub fn contents(&mut self) -> (&[u8], &mut [u8]) {
        let [_, contents, _, original] = self.parts();
        (contents, original)
    }

    /// The offset from the contents of the nearest byte outside them that has been written.
    #[inline(always)]
    pub fn overrun(&mut self) -> Option<isize> {
        let [before, contents, after, _] = self.parts();
        let canary = &CANARY[..before.len()];
        let is_intact = |bytes: &[u8]| if bytes.len() == NARROW { is_narrow_canary(bytes) } else { bytes == canary };
        if is_intact(before) && is_intact(after) {
            return None;
        }
        let is_changed = |(byte, expected): (&u8, &u8)| byte != expected;
        let past = after.iter().zip(canary).position(is_changed).map(|index| (contents.len() + index) as isize);
        past.or_else(|| {
            before.iter().zip(canary).rposition(is_changed).map(|index| index as isize - canary.len() as isize)
        })
    }

    #[inline(always)]
    pub fn retire(mut self, obtained: &'static Site, released: &'static Site) {
        if let Some(pages) = self.pages.take() {
            self.start = 0;
            quarantine::admit(pages, Rule::UseAfterRelease, vec![obtained], Some(released));
        }
    }
}

impl Drop for Copy {
    #[inline(always)]
    fn drop(&mut self) {
        if self.pages.is_none() {
            // SAFETY: it is null, or from `malloc`.
            unsafe { libc::free(self.start as *mut _) };
        }
        if self.canary == 0 {
            // SAFETY: as above.
            unsafe { libc::free(self.original as *mut _) };
        }
    }
}
