//! The method and field IDs that C has been given, so that any other value can be reported as invalid.

use super::expected::Expected;
use super::finding::method_name;
use crate::metadata::{FieldId, MethodId};
use crate::native::jni::declaration::CType;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// What the checker knows of a method or field ID. Like the ID, it outlives the class.
pub struct Member {
    pub id: Id,
    pub name: String,
    pub is_static: bool,
    pub is_constructor: bool,
    /// For each parameter, or for the field.
    pub types: Box<[Expected]>,
}

#[derive(Clone, Copy)]
pub enum Id {
    Method(&'static MethodId),
    Field(&'static FieldId),
}

static MEMBERS: LazyLock<RwLock<FxHashMap<u64, &Member>>> = LazyLock::new(RwLock::default);

/// One thread's recent IDs.
pub struct IdCache([(u64, Option<&'static Member>); 128]);

impl IdCache {
    pub fn new() -> IdCache {
        IdCache([(0, None); _])
    }

    #[inline(always)]
    pub fn find(&mut self, bits: u64) -> Option<&'static Member> {
        let cached = &mut self.0[(bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 57) as usize];
        if cached.0 != bits || cached.1.is_none() {
            *cached = (bits, look_up(bits));
        }
        cached.1
    }

    #[inline(always)]
    pub fn remember(&mut self, ty: CType, bits: u64) {
        if self.find(bits).is_none() {
            remember(ty, bits);
        }
    }
}

#[inline(never)]
fn look_up(bits: u64) -> Option<&'static Member> {
    MEMBERS.read().get(&bits).copied()
}

/// Records `bits` if it is an ID. The plain table has just returned it as a `ty`, so its class is still loaded.
#[inline(always)]
pub fn remember(ty: CType, bits: u64) {
    if matches!(ty, CType::MethodId | CType::FieldId) && bits != 0 {
        add(ty, bits);
    }
}

#[inline(never)]
fn add(ty: CType, bits: u64) {
    let member = match ty {
        _ if look_up(bits).is_some() => None,
        // SAFETY: it is an ID of this kind, and IDs are never freed while the checker is on.
        CType::MethodId => of_method(unsafe { &*(bits as *const MethodId) }),
        // SAFETY: as above.
        _ => of_field(unsafe { &*(bits as *const FieldId) }),
    };
    if let Some(member) = member {
        MEMBERS.write().entry(bits).or_insert_with(|| Box::leak(Box::new(member)));
    }
}

fn of_method(id: &'static MethodId) -> Option<Member> {
    let method = id.method()?;
    Some(Member {
        id: Id::Method(id),
        name: method_name(method),
        is_static: method.is_static(),
        is_constructor: method.is_constructor(),
        types: id.parameters.iter().map(|_| Expected::default()).collect(),
    })
}

fn of_field(id: &'static FieldId) -> Option<Member> {
    let field = id.field()?;
    Some(Member {
        id: Id::Field(id),
        name: format!("{}.{}", field.holder(), field.name),
        is_static: field.is_static(),
        is_constructor: false,
        types: [Expected::default()].into(),
    })
}
