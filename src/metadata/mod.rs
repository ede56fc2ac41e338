//! Passive records of what is loaded: classes, members, code, loaders and modules.
//!
//! - Records refer to one another as `&'static`, which here means "until its arena is unloaded". An arena is
//!   unloaded only by a full collection that found nothing of it reachable, so whoever holds a record across
//!   a safepoint must also keep an instance, a mirror, a loader or a frame that leads to it.
//! - Locks in this layer are leaves: nothing allocates on the Java heap, or polls, while it holds one.
//! - Nothing here runs Java or touches the heap.

mod annotation_pool;
mod arena;
mod assumptions;
mod class;
mod class_table;
mod code;
pub mod compiled;
mod constants;
pub mod debugging;
mod dictionary;
mod draft;
mod field;
mod layout;
mod loader;
pub mod lookups;
mod method;
mod module;
mod moves;
mod order;
mod poison;
mod profile;
mod reference_maps;
mod slot;
mod stale_ids;
mod version;
mod vtable;

pub use arena::{Arena, Statistics};
pub use assumptions::has_broken_assumptions;
pub use class::{Class, ClassRef, ClassState, Definition, Transformation};
pub use class_table::ClassId;
pub use code::{Code, CodeParts, FrameLayout, Site};
pub use compiled::Compiled;
pub use constants::{Failure, KeptThrowable, LinkKey, LinkedSite, Resolved};
pub use draft::Draft;
pub use field::{Field, FieldId, FieldOffset, FieldRef};
pub use layout::{ARRAY_ELEMENTS, ARRAY_LENGTH, INJECTED_REFERENCES, Layout, MIRROR_BYTES, Shape, Strength, VM_WORD};
pub use loader::{Conflict, Constraints, Loader, LoaderRef};
pub use method::{Method, MethodId, MethodRef, Traits, UNCOMPILED_ENTRY};
pub use module::{Module, ModuleRef, Package};
pub use moves::{Move, Moves};
pub use order::Order;
pub use profile::{EntryKind, EntryPoint, Profile, ProfileFlags, Translation, TypeProfile, tally};
pub use slot::{NoSafepoint, Ref, Slot};
pub use stale_ids::keep_all_stale_ids;
pub use version::ClassVersion;
pub use vtable::DefineError;
