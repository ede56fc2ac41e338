//! The heap (JVMS 2.5.3): objects, the spaces that hold them, and the collectors that move them.
//!
//! ```text
//! | card table | null page | old generation | survivor 0 | Eden | survivor 1 |
//!              ^ base
//! ```
//!
//! - This layer knows nothing of threads. Its caller stops them, and shows their roots through [`Roots`].
//! - A minor collection copies the young objects; a full one compacts everything into the old generation.
//! - The old generation has address space for the whole heap, and committed memory for all that is in use, so promotion
//!   cannot fail. When it holds more than its share, Eden shrinks by as much, which keeps the total within `-Xmx`.

mod array;
pub mod cards;
mod commit;
pub mod continuations;
mod full;
mod global;
pub mod loans;
mod minor;
mod object;
pub mod references;
mod sizing;
pub mod snapshot;
mod spaces;
mod tlab;
mod verify;

pub use array::{Array, Element};
pub use cards::mark_card;
pub use global::{Global, GlobalCache, Reach};
pub use object::{Base, Mark, ObjRef, Root};
pub use spaces::{Collection, Fill, Heap, Placement, Report, SpaceUsage, Usage, heap};
pub use tlab::Tlab;

use crate::metadata::{ClassRef, Slot};

/// The roots that threads hold. The heap finds the global references and the method area's roots itself.
pub trait Roots {
    /// Visits each slot exactly once.
    fn for_each_slot(&self, visit: &mut dyn FnMut(&Slot));
    /// Visits the classes that have a method on some stack.
    fn for_each_running_class(&self, visit: &mut dyn FnMut(ClassRef));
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
