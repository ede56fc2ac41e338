//! The tables behind virtual and interface calls (JVMS 5.4.5, 5.4.6).

use super::method::NOT_IN_VTABLE;
use super::{Class, ClassRef, Method, MethodRef};
use crate::classfile::Access;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

/// In older class files, a method overrides a superclass's only if it can override the one that was selected so far.
const TRANSITIVE_OVERRIDING: u16 = 51;

/// Why a parsed class cannot be made.
#[derive(thiserror::Error)]
pub enum DefineError {
    #[error("overrides final method {}.{}{}", .0.holder(), .0.name(), .0.descriptor().0)]
    OverridesFinal(MethodRef),
    #[error("too many classes are loaded")]
    TooManyClasses,
}

impl std::fmt::Debug for DefineError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// One of a class's superinterfaces, and a lazily filled table of the methods selected for that interface's methods.
pub(super) struct ItableRow {
    pub interface: ClassRef,
    selected: OnceLock<Box<[AtomicPtr<Method>]>>,
}

pub(super) struct Vtable {
    pub methods: Vec<MethodRef>,
    /// The vtable index of each of the class's own methods.
    pub indices: Vec<u32>,
}

/// Only methods that classes declare get entries. A method of an interface is always found through the itable.
pub(super) fn build(class: ClassRef) -> Result<Vtable, DefineError> {
    let inherited = class.super_class.filter(|_| !class.is_interface()).map_or(&[][..], |parent| &parent.vtable);
    let mut table = Vtable { methods: inherited.to_vec(), indices: vec![NOT_IN_VTABLE; class.methods.len()] };
    for method in class.methods.iter().filter(|method| is_virtual(method) && !method.is_constructor()) {
        let (name, descriptor) = (method.name(), method.descriptor().0);
        let key = class.method_keys[usize::from(method.index)];
        let can_override = |other: MethodRef| is_open(other) || other.holder().is_in_package_of(class);
        let mut own = None;
        // Every entry began with a declaration in some superclass.
        for ancestor in class.ancestors().skip(1) {
            let Some(found) = ancestor.method_by_key(key, name, descriptor).filter(|found| is_virtual(found)) else {
                continue;
            };
            if found.access.contains(Access::FINAL) && can_override(found) {
                return Err(DefineError::OverridesFinal(found));
            }
            // An interface cannot redeclare a final method of `Object` either, but it overrides nothing.
            let Some(index) = found.vtable_index().filter(|_| !class.is_interface()) else { continue };
            // The methods that the entry has held, latest first. Each of them overrides those that follow.
            let history = || class.ancestors().skip(1).map_while(|ancestor| ancestor.vtable.get(index).copied());
            let overrides = if class.file.version.major >= TRANSITIVE_OVERRIDING {
                history().any(can_override)
            } else {
                can_override(inherited[index])
            };
            if overrides {
                table.methods[index] = method;
                inherited[index].mark_overridden();
                // A package-private method cannot be called through an entry that other packages can override.
                if is_open(method) || !history().any(is_open) {
                    own.get_or_insert(index);
                }
            }
        }
        let can_be_overridden = !(method.access | class.access).contains(Access::FINAL);
        if own.is_none() && can_be_overridden && !class.is_interface() {
            own = Some(table.methods.len());
            table.methods.push(method);
        }
        table.indices[usize::from(method.index)] = own.map_or(NOT_IN_VTABLE, |index| index as u32);
    }
    Ok(table)
}

/// Whether a class in any package can override it.
fn is_open(method: &Method) -> bool {
    method.access.intersects(Access::PUBLIC | Access::PROTECTED)
}

fn is_virtual(method: &Method) -> bool {
    !method.access.intersects(Access::STATIC | Access::PRIVATE)
}

/// A row for each superinterface, direct or not.
pub(super) fn itable(super_class: Option<ClassRef>, direct: &[ClassRef]) -> Box<[ItableRow]> {
    let mut all: Vec<ClassRef> = Vec::new();
    let own = direct.iter().flat_map(|&interface| [interface].into_iter().chain(interface.all_interfaces()));
    for interface in own.chain(super_class.into_iter().flat_map(Class::all_interfaces)) {
        if !all.contains(&interface) {
            all.push(interface);
        }
    }
    all.into_iter().map(|interface| ItableRow { interface, selected: OnceLock::new() }).collect()
}

impl Class {
    #[inline(always)]
    #[expect(clippy::manual_find, reason = "the interpreter needs this inlined, and `find` may not be")]
    fn itable_row(&self, method: &Method) -> Option<&ItableRow> {
        let interface = method.holder();
        for row in &self.itable {
            if row.interface == interface {
                return Some(row);
            }
        }
        None
    }

    /// What [`Class::remember_selection`] has stored for a method of an interface.
    #[inline(always)]
    pub fn selected_for(&self, interface_method: &Method) -> Option<MethodRef> {
        let entry = self.itable_row(interface_method)?.selected.get()?.get(usize::from(interface_method.index))?;
        // SAFETY: a selected method belongs to this class or to one of its supertypes.
        unsafe { entry.load(Acquire).as_ref() }
    }

    pub fn remember_selection(&self, interface_method: &Method, selected: MethodRef) {
        if let Some(row) = self.itable_row(interface_method) {
            let entries =
                row.selected.get_or_init(|| row.interface.methods.iter().map(|_| AtomicPtr::default()).collect());
            entries[usize::from(interface_method.index)].store(std::ptr::from_ref(selected).cast_mut(), Release);
        }
    }
}
