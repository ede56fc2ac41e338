//! The method area (JVMS 2.5.4) at work: loading, linking and initializing classes, and resolving what they name.
//!
//! The records themselves are in `metadata`. Everything here may run Java, and throws what JVMS 5 says.

pub mod access;
pub mod boot_source;
pub mod call_sites;
pub mod concatenations;
pub mod constants;
mod constraints;
mod define;
mod failures;
mod in_progress;
mod initialize;
mod lambdas;
mod link;
mod load;
pub mod member_names;
pub mod near_miss;
pub mod redefine;
pub mod reflect;
pub mod resolve;
pub mod select;

pub use define::{Hidden, Origin, define};
pub use initialize::{initialize, instantiable};
pub use link::{LINK_HOOK, link};
pub use load::{check_length, class_for, describe_loader, find, find_loaded, load, load_boot};
