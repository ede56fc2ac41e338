//! New objects and arrays.

use super::{Builder, Step};
use crate::classfile::Operator;
use crate::classfile::{self, CpIndex, Kind, Type};
use crate::compiler::ir::ReferenceType;
use crate::compiler::ir::{Access, Alias, Op, Place, Test, Value, Values};
use crate::compiler::runtime;
use crate::metadata::compiled::DeoptReason;
use crate::metadata::{Class, ClassId, ClassRef};
use crate::mirror::throwable::THROWABLE;

impl Builder<'_> {
    pub(super) fn new_instance(&mut self, index: CpIndex) -> Step<Value> {
        let class = self.class(index)?;
        // Without a profile, speculate that code which creates an exception is never reached.
        let is_throwable = THROWABLE.if_loaded().is_some_and(|throwable| class.is_subtype_of(throwable));
        if is_throwable && self.frame().profile.is_none() && self.may_speculate() {
            let never = self.constant_condition(false);
            self.speculate(never)?;
        }
        self.instantiate(class)
    }

    pub(super) fn instantiate(&mut self, class: ClassRef) -> Step<Value> {
        // The interpreter handles a class that cannot be instantiated, or whose instances vary in size.
        if class.access.intersects(classfile::Access::ABSTRACT | classfile::Access::INTERFACE)
            || class.layout.instance_bytes == 0
        {
            return Err(self.deoptimize());
        }
        self.require_initialized(class)?;
        Ok(self.allocate(class, &[]))
    }

    fn allocate(&mut self, class: ClassRef, length: &[Value]) -> Value {
        self.depend_on(class);
        let scope = self.scope();
        let state = self.new_state(DeoptReason::Expected);
        let object = self.safepoint(Op::New(class, scope), Some(Kind::Reference), length, Some(state));
        self.declare(object, ReferenceType::exactly(class));
        object
    }

    fn check_length(&mut self, length: Value) -> Step {
        let zero = self.graph.int(0);
        let is_negative = self.test(Test::Less, length, zero);
        self.check(!is_negative)
    }

    pub(super) fn new_array_of(&mut self, component: ClassRef, length: Value) -> Step<Value> {
        let class = self.or_deoptimize(component.array_class.get().copied())?;
        self.check_length(length)?;
        Ok(self.allocate(class, &[length]))
    }

    pub(super) fn new_nested_arrays(&mut self, index: CpIndex, lengths: &[Value]) -> Step<Value> {
        let class = self.class(index)?;
        self.depend_on(class);
        for &length in lengths {
            self.check_length(length)?;
        }
        let inputs: Values = [self.address(class, class)].into_iter().chain(lengths.iter().copied()).collect();
        let state = Some(self.new_state(DeoptReason::Expected));
        let array =
            self.call_runtime(runtime::new_nested_arrays, lengths.len(), &inputs, Some(Kind::Reference), state)?;
        self.declare(array, ReferenceType::exactly(class));
        Ok(array)
    }

    /// `Object.<init>`, which registers the object for finalization if its class has a finalizer.
    pub(super) fn initialize_object(&mut self, object: Value) -> Step {
        let id = self.class_id(object);
        let bit = self.with_number(Operator::And, id, ClassId::FINALIZED.into());
        let is_plain = self.is_zero(bit);
        if self.holds(is_plain).is_none() && self.may_speculate() {
            return self.speculate(is_plain);
        }
        self.if_else((is_plain, 0.999), |this, is_plain| match is_plain {
            true => Ok(None),
            false => {
                let state = this.call_state(Type::Void, false);
                this.call_runtime(runtime::register_finalizer, 0, &[object], None, state).map(|_| None)
            }
        })
        .map(drop)
    }

    /// What `getClass` gives for an object that is not null.
    pub(super) fn class_of(&mut self, object: Value) -> Value {
        if let Some(class) = self.type_of(object).exact_class() {
            return self.mirror(class);
        }
        let id = self.class_id(object);
        let class = self.pure(Op::ClassAddress, Kind::Long, &[id]);
        let root =
            Access::plain(Place::Address, std::mem::offset_of!(Class, mirror) as i32, Type::Long, Alias::Immutable);
        let checks = self.type_dependencies(object);
        let root = self.load_after(root, &[class], &checks);
        let mirror = self.load_at(root, 0, Type::Reference, Alias::Immutable);
        self.declare(mirror, ReferenceType::non_null(crate::mirror::class::CLASS.if_loaded()));
        self.classified.insert(mirror, object);
        mirror
    }
}
