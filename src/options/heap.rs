//! From the heap flags to the sizes of the generations, by the rules of HotSpot's Serial collector.

use super::{OptionError, container};
use crate::arch::limits;
use std::time::Duration;

const MIB: usize = 1 << 20;
const ALIGNMENT: usize = 64 << 10;
const MIN_YOUNG: usize = 4 * ALIGNMENT;
const MIN_OLD: usize = MIB / 2;
const DEFAULT_INITIAL: usize = 24 * MIB;
/// What 32-bit references reach. The heap needs `max + young_max` of it.
const ADDRESSABLE: usize = (32 << 30) - 16 * MIB;
/// Below twice this much memory, `MinRAMPercentage` counts instead of `MaxRAMPercentage`.
const SMALL_HEAP: usize = 126 * MIB;
/// About the address space that a small program needs besides its heap.
const NON_HEAP_ADDRESS_SPACE: usize = 384 * MIB;

/// The shape of the heap. The four sizes are multiples of 64 KiB.
///
/// `max` and `initial` include the young generation. Each generation starts at 256 KiB or more and at most at its
/// maximum, and `max + young_max` is at most 32 GiB less 16 MiB.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeapOptions {
    pub max: usize,
    pub initial: usize,
    pub young_max: usize,
    pub young_initial: usize,
    /// Eden's size in survivor spaces; at least 1.
    pub survivor_ratio: usize,
    /// From 0 to 16. Ages stop at 15, so 16 means that only overflow promotes.
    pub tenuring_threshold: u8,
    pub use_tlab: bool,
    pub tlab_size: Option<usize>,
    /// Collect and verify the heap at every Nth safepoint.
    pub stress: Option<u32>,
    /// `-XX:ParallelGCThreads`
    pub workers: Option<usize>,
    pub is_serial: bool,
    /// The young generation is kept small enough for a minor collection to take no longer.
    pub pause_goal: Duration,
    /// Whether a collection has only as many workers as its size pays for.
    pub dynamic_workers: bool,
    given_ram: Option<usize>,
    pub ignore_container: bool,
}

impl Default for HeapOptions {
    fn default() -> HeapOptions {
        HeapOptions {
            max: 256 * MIB,
            initial: DEFAULT_INITIAL,
            young_max: 85 * MIB,
            young_initial: DEFAULT_INITIAL / 3,
            survivor_ratio: 8,
            tenuring_threshold: 15,
            use_tlab: true,
            tlab_size: None,
            stress: None,
            workers: None,
            is_serial: false,
            pause_goal: Duration::from_millis(100),
            dynamic_workers: true,
            given_ram: None,
            ignore_container: false,
        }
    }
}

/// The sizes that flags gave.
#[derive(Default)]
pub struct HeapFlags {
    pub max: Option<usize>,
    pub initial: Option<usize>,
    pub young_max: Option<usize>,
    pub young_initial: Option<usize>,
    pub new_ratio: Option<usize>,
    pub ram: Option<usize>,
    pub max_percentage: Option<f64>,
    pub min_percentage: Option<f64>,
    pub initial_percentage: Option<f64>,
    /// The most that a percentage may give.
    pub default_limit: Option<usize>,
    pub ignore_container: bool,
}

impl HeapFlags {
    /// Fills in the four sizes of `heap`.
    pub fn resolve(&self, heap: &mut HeapOptions, notices: &mut Vec<String>) -> Result<(), OptionError> {
        let (max, initial) = self.whole_heap()?;
        let shares = match self.new_ratio.unwrap_or(2) {
            0 => return Err(OptionError::Initialization("Invalid young gen ratio specified")),
            ratio => ratio.saturating_add(1),
        };
        let wanted = self.young_max.unwrap_or(max / shares).max(self.young_initial.unwrap_or(0));
        if wanted >= max {
            notices.push("the young generation must be smaller than the heap, and was cut to fit".to_owned());
        }
        let wanted = round_down(wanted).clamp(MIN_YOUNG, max - MIN_OLD);
        let young_max = wanted.min(ADDRESSABLE - max);
        if young_max < wanted && self.young_max.or(self.young_initial).is_some() {
            return Err(OptionError::Initialization(
                "Too large young generation: its size and the heap's may add up to at most 32752m",
            ));
        }
        let young_initial = round_down(self.young_initial.unwrap_or(0)).min(young_max);
        let initial = initial.unwrap_or(DEFAULT_INITIAL.max(young_initial + DEFAULT_INITIAL / 2).min(max));
        let young_initial = if young_initial == 0 { round_down(initial / shares) } else { young_initial };
        let beyond_old = initial.saturating_sub(max - young_max);
        heap.young_initial = young_initial.max(beyond_old).clamp(MIN_YOUNG, young_max.min(initial - MIN_OLD));
        (heap.max, heap.initial, heap.young_max) = (max, initial, young_max);
        (heap.given_ram, heap.ignore_container) = (self.ram, self.ignore_container);
        Ok(())
    }

    /// The maximum size, and the initial size if a flag gives one.
    fn whole_heap(&self) -> Result<(usize, Option<usize>), OptionError> {
        let refuse = |reason| Err(OptionError::Initialization(reason));
        let initial = self.initial.filter(|&size| size != 0);
        let max = self.max.unwrap_or_else(|| self.default_max().max(initial.unwrap_or(0)));
        match initial {
            _ if max < 2 * MIB => refuse("Too small maximum heap"),
            _ if max > ADDRESSABLE - 16 * MIB => refuse("Too large maximum heap: Sunda's limit is 32736m"),
            Some(initial) if initial < MIB => refuse("Too small initial heap"),
            Some(initial) if initial > max => {
                refuse("Initial heap size set to a larger value than the maximum heap size")
            }
            _ => {
                let by_percentage = |share| percent(self.ram(), share).clamp(MIB, max);
                let initial = initial.or_else(|| self.initial_percentage.map(by_percentage));
                Ok((max.next_multiple_of(ALIGNMENT), initial.map(|size| size.next_multiple_of(ALIGNMENT))))
            }
        }
    }

    fn default_max(&self) -> usize {
        let ram = self.ram();
        let small = percent(ram, self.min_percentage.unwrap_or(50.0));
        let large = percent(ram, self.max_percentage.unwrap_or(25.0)).max(SMALL_HEAP);
        // The heap reserves a third more than its size, and stacks, code and the JDK's image need addresses too.
        let fitting =
            limits::address_space().map_or(usize::MAX, |limit| limit.saturating_sub(NON_HEAP_ADDRESS_SPACE) / 2);
        let fitting = fitting.min(self.default_limit.unwrap_or(usize::MAX));
        // The upper bound leaves addresses for a young generation of a third.
        (if small < SMALL_HEAP { small } else { large }).min(fitting).clamp(8 * MIB, ADDRESSABLE / 4 * 3)
    }

    fn ram(&self) -> usize {
        ram(self.ram, self.ignore_container)
    }
}

impl HeapOptions {
    /// The bytes of address space for the old generation, which can hold the whole heap. Unless addresses are scarce it
    /// gets several times that, so that a large object has room beyond the gaps between pinned arrays.
    pub fn old_addresses(&self) -> usize {
        let spare = if limits::address_space().is_some() { 0 } else { ADDRESSABLE - self.max - self.young_max };
        self.max + spare.min((3 * self.max).max(2048 * MIB))
    }

    /// The memory that the process may use. This may read the control groups' files.
    pub fn ram(&self) -> usize {
        ram(self.given_ram, self.ignore_container)
    }
}

fn ram(given: Option<usize>, ignore_container: bool) -> usize {
    given.unwrap_or_else(|| {
        let limit = if ignore_container { None } else { container::memory_limit() };
        limits::physical_memory().min(limit.unwrap_or(usize::MAX))
    })
}

fn percent(size: usize, percentage: f64) -> usize {
    (size as f64 * percentage / 100.0) as usize
}

fn round_down(size: usize) -> usize {
    size / ALIGNMENT * ALIGNMENT
}
