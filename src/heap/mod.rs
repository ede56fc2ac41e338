//! The heap (JVMS 2.5.3): objects, the spaces that hold them, and the collectors that move them.
//!
//! ```text
//! | card table | null page | old generation | survivor 0 | Eden | survivor 1 |
//!              ^ base
//! ```
//!
//! - This layer knows nothing of threads. Its caller stops them, and shows their roots through [`Roots`].
//! - A minor collection copies the young objects; a full one compacts all objects into the old generation.
//! - Neither moves a *pinned* array, which C is using. Objects are placed around it, in whichever space it is.
//! - The old generation has address space for the whole heap, and committed memory for all that is in use, so promotion
//!   cannot fail. When it holds more than its share, Eden shrinks by as much, which keeps the total within `-Xmx`.

mod allocation;
mod array;
pub mod cards;
mod collection;
mod commit;
pub mod continuations;
mod full;
mod global;
pub mod loans;
mod minor;
mod object;
mod parallel;
pub mod references;
mod side_table;
mod sizing;
mod slices;
pub mod snapshot;
mod space;
mod spaces;
mod tlab;
mod usage;
mod verify;

pub use allocation::{Fill, Placement};
pub use array::{Array, Element};
pub use cards::mark_card;
pub use collection::{Collection, Demand};
pub use global::{Global, GlobalCache, Reach};
pub use object::{Base, Mark, ObjRef, Root};
pub use spaces::{Heap, SpaceName, heap};
pub use tlab::Tlab;
pub use usage::{Report, SpaceUsage, Usage};

use crate::metadata::{ClassRef, Slot};

/// The roots that threads hold. The heap finds the global references and the method area's roots itself.
/// Several workers use this at once, but no two for the same thread or continuation.
pub trait Roots: Sync {
    fn thread_count(&self) -> usize;
    /// Visits each slot of one thread exactly once.
    fn for_each_slot_of(&self, thread: usize, visit: &mut dyn FnMut(&Slot));
    /// Visits the classes that have a method on one thread's stack.
    fn for_each_running_class(&self, thread: usize, visit: &mut dyn FnMut(ClassRef));
    /// Visits the arrays of primitives that must not move, some perhaps twice.
    fn for_each_pinned(&self, visit: &mut dyn FnMut(ObjRef));
    /// Visits the slots of a `Continuation`'s stack, unless that is mounted and so among the roots.
    fn for_each_parked_slot(&self, continuation: ObjRef, visit: &mut dyn FnMut(&Slot));
    /// As `for_each_parked_slot`, but skips a stack that holds no young reference. `update` returns whether its slot is
    /// still young, and this returns whether any is.
    fn update_young_parked(&self, continuation: ObjRef, update: &mut dyn FnMut(&Slot) -> bool) -> bool;
    /// Visits the classes that have a method on such a stack.
    fn for_each_parked_class(&self, continuation: ObjRef, visit: &mut dyn FnMut(ClassRef));
    /// Frees what a dead `Continuation` owns.
    fn discard(&self, continuation: ObjRef);
}
