//! `invokeBasic` and `linkTo*`. With a constant handle, a chain of lambda forms inlines down to its target.

use super::{Builder, Step};
use crate::classfile::Type;
use crate::compiler::ir::{Access, Alias, Place, Value};
use crate::metadata::{FieldOffset, MethodRef, VM_WORD};
use crate::method_area::member_names::{self, FORM, METHOD, VM_ENTRY};

impl Builder<'_> {
    pub(super) fn call_handle(&mut self, form: MethodRef, arguments: &[Value]) -> Step<Option<Value>> {
        let name = form.name();
        if name == "invokeBasic" {
            if let Some(target) = self.known_object(arguments[0]).and_then(member_names::entry) {
                return self.call(target, arguments);
            }
            let lambda_form = self.link_of(arguments[0], FORM.offset(), Type::Reference)?;
            let member = self.link_of(lambda_form, VM_ENTRY.offset(), Type::Reference)?;
            return self.call_member(member, form, arguments);
        }
        if name == "linkToNative" {
            return self.call_foreign(form, arguments);
        }
        let Some((&member, passed)) = arguments.split_last() else { return self.call_out_of_line(form, arguments) };
        if name != "linkToStatic" {
            self.check_not_null(passed[0])?;
        }
        let is_exact = name == "linkToStatic" || name == "linkToSpecial";
        match self.known_object(member).and_then(member_names::target) {
            Some(target) if !self.accepts(target, passed) => self.call_out_of_line(form, arguments),
            Some(target) if is_exact => self.call(target, passed),
            Some(target) => {
                self.call_virtual(target, Some(target.holder()).filter(|class| class.is_interface()), passed)
            }
            None if is_exact => self.call_member(member, form, passed),
            None => self.call_out_of_line(form, arguments),
        }
    }

    /// Whether the arguments match `target`. In dead code,
    /// a constant `MemberName` may be paired with arguments of another shape.
    fn accepts(&self, target: MethodRef, arguments: &[Value]) -> bool {
        target.argument_slots().filter_map(Type::kind).eq(arguments.iter().map(|&argument| self.graph.kind(argument)))
    }

    /// Null-checks `object` and loads one field of the chain from a method handle to its target method.
    fn link_of(&mut self, object: Value, offset: FieldOffset, ty: Type) -> Step<Value> {
        self.check_not_null(object)?;
        Ok(self.load(Access::plain(Place::Object, offset.0 as i32, ty, Alias::Untracked), &[object]))
    }

    /// An indirect call of the method that a `MemberName`, which is not a constant, has been resolved to.
    fn call_member(&mut self, member: Value, form: MethodRef, arguments: &[Value]) -> Step<Option<Value>> {
        let resolved = self.link_of(member, METHOD.offset(), Type::Reference)?;
        let target = self.link_of(resolved, VM_WORD, Type::Long)?;
        self.call_at(target, form, arguments)
    }
}
