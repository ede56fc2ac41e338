//! The rules for the class itself, its fields and its methods (JVMS 4.1, 4.5, 4.6).

use super::attributes::{Attribute, Owner};
use super::{Checker, Result};
use crate::classfile::{Access, ClassFormatError, Member, MethodDescriptor, Name};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::Hash;

const OBJECT: &str = "java/lang/Object";
const VISIBILITY: Access = Access::PUBLIC.union(Access::PRIVATE).union(Access::PROTECTED);
/// The flags that are not reserved. Nested classes also have a visibility and `STATIC`.
const CLASS_FLAGS: u16 = 0x7631;
const FIELD_FLAGS: u16 = 0x50df;

impl Checker<'_> {
    pub(super) fn class(&mut self) -> Result {
        let class = self.class;
        // First, because a module declaration has constants that a class may not have.
        self.class_flags(class.access, false)?;
        self.constants()?;
        self.supertypes()?;
        class.fields.iter().try_for_each(|field| self.field(field))?;
        self.distinct("field", &class.fields)?;
        class.methods.iter().try_for_each(|method| self.method(method))?;
        self.distinct("method", &class.methods)?;
        let found = self.attributes(Owner::Class, class.attributes)?;
        require!(self.bootstraps == 0 || found.has(Attribute::BootstrapMethods), "Missing BootstrapMethods attribute");
        Ok(())
    }

    fn in_interface(&self) -> bool {
        self.class.access.contains(Access::INTERFACE)
    }

    /// `flags` if the class's version is at least `major`, and otherwise none.
    fn since(&self, major: u16, flags: Access) -> Access {
        if self.major >= major { flags } else { Access::empty() }
    }

    pub(super) fn class_flags(&self, mut flags: Access, nested: bool) -> Result {
        if flags.intersects(self.since(53, Access::MODULE)) {
            return Err(ClassFormatError::Module);
        }
        let illegal = if flags.contains(Access::INTERFACE) {
            if self.major < 50 {
                flags |= Access::ABSTRACT;
            }
            !flags.contains(Access::ABSTRACT)
                || flags.intersects(Access::FINAL | self.since(49, Access::SUPER | Access::ENUM))
        } else {
            flags.contains(Access::ABSTRACT | Access::FINAL) || flags.intersects(self.since(49, Access::ANNOTATION))
        };
        if illegal {
            let defined = if nested { CLASS_FLAGS | (VISIBILITY | Access::STATIC).bits() } else { CLASS_FLAGS };
            return Err(ClassFormatError::IllegalFlags { of: "class", flags: flags.bits() & defined });
        }
        Ok(())
    }

    fn supertypes(&self) -> Result {
        let this = self.class.this_class;
        let parent = self.class.super_class;
        let interfaces = &self.class.interfaces;
        require!(self.is_class(this), "Invalid this class index {} in constant pool", this.0);
        require!(!self.is_array(this), "Bad class name");
        let is_root = self.class.name() == OBJECT;
        require!(self.is_class(parent) || is_root && parent.0 == 0, "Invalid superclass index {}", parent.0);
        require!(!self.is_array(parent), "Bad superclass name");
        let fits = !self.in_interface() || self.pool.class_name(parent) == OBJECT;
        require!(fits, "Interfaces must have java.lang.Object as superclass");
        for &interface in interfaces {
            require!(self.is_class(interface), "Interface name has bad constant pool index {}", interface.0);
            require!(!self.is_array(interface), "Bad interface name");
        }
        require!(!is_root || interfaces.is_empty(), "java.lang.Object cannot implement an interface");
        let twice = repeated(interfaces.iter().map(|&interface| self.pool.class_name(interface)));
        require!(twice.is_none(), "Duplicate interface name \"{}\"", twice.unwrap_or_default());
        Ok(())
    }

    fn field(&mut self, field: &Member) -> Result {
        let flags = field.access;
        let legal = if self.in_interface() {
            let forbidden = Access::PRIVATE | Access::PROTECTED | Access::VOLATILE | Access::TRANSIENT;
            flags.contains(Access::PUBLIC | Access::STATIC | Access::FINAL)
                && !flags.intersects(forbidden | self.since(49, Access::ENUM))
        } else {
            has_one_visibility(flags) && !flags.contains(Access::FINAL | Access::VOLATILE)
        };
        if !legal {
            return Err(ClassFormatError::IllegalFlags { of: "field", flags: flags.bits() & FIELD_FLAGS });
        }
        require!(self.is_utf8(field.name), "Invalid constant pool index {} for field name", field.name.0);
        self.field_name(field.name)?;
        require!(
            self.is_utf8(field.descriptor),
            "Invalid constant pool index {} for field signature",
            field.descriptor.0
        );
        self.field_descriptor(field.name, field.descriptor)?;
        self.attributes(Owner::Field(field), field.attributes).map(drop)
    }

    fn method(&mut self, method: &Member) -> Result {
        require!(self.is_utf8(method.name), "Illegal constant pool index {} for method name", method.name.0);
        self.method_name(method.name)?;
        let name = self.pool.utf8(method.name);
        let descriptor = method.descriptor;
        require!(self.is_utf8(descriptor), "Illegal constant pool index {} for method signature", descriptor.0);
        if name == "<clinit>" {
            require!(self.major < 51 || method.access.contains(Access::STATIC), "Method <clinit> is not static");
        } else if !self.legal_method_flags(method.access, name) {
            return Err(ClassFormatError::IllegalMethodFlags { name: name.text().into(), flags: method.access.bits() });
        }
        require!(!(self.in_interface() && name == "<init>"), "Interface cannot have a method named <init>");
        self.method_descriptor(name, descriptor)?;

        let flags = self.class.method_access(method);
        let receiver = usize::from(!flags.contains(Access::STATIC));
        let arguments = receiver + MethodDescriptor(self.pool.utf8(descriptor)).parameter_slots();
        require!(arguments <= 255, "Too many arguments in method signature");
        let has_body = !flags.intersects(Access::NATIVE | Access::ABSTRACT);
        let found = self.attributes(Owner::Method { arguments, has_body }, method.attributes)?;
        require!(
            !has_body || found.has(Attribute::Code),
            "Absent Code attribute in method that is not native or abstract"
        );
        Ok(())
    }

    fn legal_method_flags(&self, flags: Access, name: Name) -> bool {
        use Access as A;
        let strict = if self.major < 61 { A::STRICT } else { A::empty() };
        let mut forbidden = A::empty();
        if flags.contains(A::ABSTRACT) {
            forbidden |= A::FINAL | A::NATIVE | A::STATIC | self.since(49, A::SYNCHRONIZED | strict);
            forbidden.set(A::PRIVATE, !self.in_interface() || self.major >= 49);
        }
        let visible = if !self.in_interface() {
            if name == "<init>" {
                forbidden |=
                    A::STATIC | A::FINAL | A::SYNCHRONIZED | A::NATIVE | A::ABSTRACT | self.since(49, A::BRIDGE);
            }
            has_one_visibility(flags)
        } else if self.major >= 52 {
            forbidden |= A::PROTECTED | A::FINAL | A::SYNCHRONIZED | A::NATIVE;
            flags.contains(A::PUBLIC) != flags.contains(A::PRIVATE)
        } else {
            forbidden |= self.since(49, A::PROTECTED);
            flags.contains(A::PUBLIC | A::ABSTRACT)
        };
        visible && !flags.intersects(forbidden)
    }

    fn distinct(&self, kind: &str, members: &[Member]) -> Result {
        let twice =
            repeated(members.iter().map(|member| (self.pool.utf8(member.name), self.pool.utf8(member.descriptor))));
        let (name, descriptor) = twice.unwrap_or_default();
        require!(twice.is_none(), "Duplicate {kind} name \"{name}\" with signature \"{}\"", descriptor.dotted());
        Ok(())
    }
}

/// At most one of `public`, `private` and `protected` is set. With none, the member has package access.
fn has_one_visibility(flags: Access) -> bool {
    (flags & VISIBILITY).bits().count_ones() <= 1
}

/// The first item that equals an earlier one.
fn repeated<T: Copy + Eq + Hash>(mut items: impl ExactSizeIterator<Item = T>) -> Option<T> {
    if items.len() < 2 {
        return None;
    }
    let mut seen = FxHashSet::with_capacity_and_hasher(items.len(), FxBuildHasher);
    items.find(|&item| !seen.insert(item))
}
