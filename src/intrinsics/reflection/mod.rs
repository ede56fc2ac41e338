//! PLACEHOLDER
use super::Export;
use crate::native::intrinsic::Group;

pub const INTRINSICS: &[&[Group]] =
    &[crate::native::intrinsic::intrinsics! { "x" { leaf "a" "" => |_: &crate::thread::Thread, a: i64| Some(a); } }];
pub const EXPORTS: &[&[Export]] = &[&[(
    "JVM_X",
    crate::native::boundary::scoped(&|_: &mut crate::thread::Thread,
                                      a: crate::thread::Local,
                                      _: crate::classfile::Name<'static>| Ok(a)),
)]];
