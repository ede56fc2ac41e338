//! Fields and elements. A load of what this path has just loaded or stored is no load at all.

use super::constants::is_call_site_target;
use super::types::Fact;
use super::{Builder, Step};
use crate::classfile::{self, CpIndex, Kind, Type};
use crate::compiler::ir::{Access, Alias, Atomic, Op, Place, Test, Value, Values};
use crate::metadata::Class;
use crate::metadata::{ARRAY_ELEMENTS, ClassRef, ClassState, Field, FieldRef, Traits};

#[derive(Clone, PartialEq)]
pub struct Remembered {
    access: Access,
    inputs: Values,
    value: Value,
}

/// How many a path keeps.
const MEMORY: usize = 48;

impl Builder<'_> {
    pub(super) fn forget_memory(&mut self) {
        self.path.memory.retain(|known| matches!(known.access.alias, Alias::Final(_)));
    }

    fn remember(&mut self, access: Access, inputs: &[Value], value: Value) {
        if self.path.memory.len() == MEMORY {
            self.path.memory.remove(0);
        }
        self.path.memory.push(Remembered { access, inputs: inputs.into(), value });
    }

    pub(super) fn load(&mut self, access: Access, inputs: &[Value]) -> Value {
        let (op, kind) = (Op::Load(access), access.ty.kind());
        match access.alias {
            Alias::Unknown => self.effect(op, kind, inputs),
            Alias::Apart | Alias::Scoped(_) => self.graph.append(self.path.block, op, kind, inputs),
            Alias::Fixed => self.pure(op, kind.unwrap_or(Kind::Int), inputs),
            _ => {
                let known = self.path.memory.iter().find(|known| known.access == access && *known.inputs == *inputs);
                known.map(|known| known.value).unwrap_or_else(|| {
                    let value = self.graph.append(self.path.block, op, kind, inputs);
                    self.remember(access, inputs, value);
                    value
                })
            }
        }
    }

    /// The value has been narrowed to the access's type.
    pub(super) fn store(&mut self, access: Access, inputs: &[Value], value: Value) {
        let all: Values = inputs.iter().copied().chain([value]).collect();
        self.effect(Op::Store(access), None, &all);
        if !matches!(access.alias, Alias::Unknown | Alias::Apart) {
            let graph = &self.graph;
            let is_apart = |known: &Remembered| {
                let (mine, theirs) = (inputs[0], known.inputs[0]);
                // An object is none that was known before it was made.
                let is_later = |new: Value, old: Value| matches!(graph.op(new), Op::New(..)) && new > old;
                known.access.place == Place::Object
                    && access.place == Place::Object
                    && known.access.offset != access.offset
                    || is_later(mine, theirs) && graph.op(theirs) != Op::Phi
                    || is_later(theirs, mine) && graph.op(mine) != Op::Phi
            };
            self.path.memory.retain(|known| known.access.alias != access.alias || is_apart(known));
            self.remember(access, inputs, value);
        }
    }

    pub(super) fn thread_field(offset: usize, ty: Type, alias: Alias) -> Access {
        Access { place: Place::Thread, offset: offset as i32, ty, alias }
    }

    /// Of one of the VM's records.
    pub(super) fn load_at(&mut self, address: Value, offset: usize, ty: Type, alias: Alias) -> Value {
        self.load(Access { place: Place::Address, offset: offset as i32, ty, alias }, &[address])
    }

    /// Goes on only once the class is initialized, or if this thread is initializing it.
    pub(super) fn require_initialized(&mut self, class: ClassRef) -> Step {
        self.depend_on(class);
        match class.state() {
            ClassState::Initialized => Ok(()),
            ClassState::Initializing => {
                let (address, done) = (self.address(class), self.graph.int(ClassState::Initialized as i32));
                let initializer =
                    self.load_at(address, std::mem::offset_of!(Class, initializer), Type::Long, Alias::Apart);
                let state = self.load_at(address, Class::STATE, Type::Byte, Alias::Unknown);
                // Read afresh, since a virtual thread may have moved to another carrier.
                let me = self.graph.append(self.path.block, Op::Thread, Some(Kind::Long), &[]);
                let (is_mine, is_done) = (self.test(Test::Equal, initializer, me), self.test(Test::Equal, state, done));
                let may_go_on = self.either_holds(is_mine, is_done);
                self.check(may_go_on)
            }
            _ => Err(self.leave()),
        }
    }

    pub(super) fn access_to(&self, field: &Field) -> Access {
        let identity = std::ptr::from_ref(field).addr();
        let alias = if field.access.contains(classfile::Access::VOLATILE) {
            Alias::Unknown
        } else if field.name == "referent" && field.holder().name == "java/lang/ref/Reference"
            || is_call_site_target(field)
        {
            Alias::Apart
        } else if self.is_final(field) {
            Alias::Final(identity)
        } else {
            Alias::Field(identity)
        };
        Access { place: Place::Object, offset: field.offset.0 as i32, ty: field.ty, alias }
    }

    /// The field, and the object that has it.
    fn field(&mut self, index: CpIndex, object: Option<Value>) -> Step<(FieldRef, Value)> {
        let field =
            self.method().holder().resolved::<Field>(index).filter(|field| field.is_static() == object.is_none());
        let field = self.or_leave(field)?;
        match object {
            Some(object) => self.check_not_null(object).map(|()| (field, object)),
            None => self.require_initialized(field.holder()).map(|()| (field, self.mirror(field.holder()))),
        }
    }

    pub(super) fn get(&mut self, index: CpIndex, object: Option<Value>) -> Step<Value> {
        let (field, holder) = self.field(index, object)?;
        let value = self.load_field(field, holder);
        self.predict_use_count(field, holder, value)
    }

    pub(super) fn load_field(&mut self, field: &Field, holder: Value) -> Value {
        if let Some(constant) = self.constant_field(field, holder) {
            return constant;
        }
        let mut access = self.access_to(field);
        let is_in =
            |test: fn(crate::metadata::MethodRef) -> bool| self.frames.iter().any(|frame| test(frame.code.method));
        // Whether a scope of memory is alive has to be read after the last safepoint.
        if let Alias::Field(identity) = access.alias
            && is_in(|method| method.traits().contains(Traits::SCOPED))
        {
            access.alias = Alias::Scoped(identity);
        }
        // A constructor may see the field before it is set.
        if matches!(access.alias, Alias::Final(_)) && self.is_being_constructed(holder, field) {
            let known = self.path.memory.iter().find(|known| known.access == access && known.inputs[0] == holder);
            return known
                .map(|known| known.value)
                .unwrap_or_else(|| self.load(Access { alias: Alias::Apart, ..access }, &[holder]));
        }
        let value = self.load(access, &[holder]);
        if self.graph.op(value) == Op::Load(access) {
            self.declare_as(value, field.descriptor, field.holder());
        }
        value
    }

    fn is_being_constructed(&self, object: Value, field: &Field) -> bool {
        let constructs = |method: crate::metadata::MethodRef| {
            method.is_constructor() && field.holder().is_subtype_of(method.holder())
        };
        self.frames
            .iter()
            .any(|frame| constructs(frame.code.method) && frame.variables.locals[0].is_none_or(|this| this == object))
    }

    pub(super) fn put(&mut self, index: CpIndex, object: Option<Value>, value: Value) -> Step {
        let ((field, holder), method) = (self.field(index, object)?, self.method());
        let is_initializer = method.name() == if field.is_static() { "<clinit>" } else { "<init>" };
        let may_be_final = method.holder().is_trusted
            || field.holder() == method.holder() && (is_initializer || method.holder().file.version.major < 53);
        if field.access.contains(classfile::Access::FINAL) && !may_be_final {
            return Err(self.leave());
        }
        let (access, value) = (self.access_to(field), self.narrow(value, field.ty));
        self.note_use_count(field, holder, value);
        match access.alias {
            Alias::Unknown => self.store_volatile(access, &[holder], value),
            _ => self.store(access, &[holder], value),
        }
        Ok(())
    }

    pub(super) fn store_volatile(&mut self, access: Access, inputs: &[Value], value: Value) {
        if matches!(access.ty, Type::Int | Type::Long | Type::Reference) {
            let all: Values = inputs.iter().copied().chain([value]).collect();
            self.effect(Op::Atomic(Atomic::Swap, access), access.ty.kind(), &all);
        } else {
            self.store(access, inputs, value);
            self.effect(Op::Fence, None, &[]);
        }
    }

    pub(super) fn length(&mut self, array: Value) -> Step<Value> {
        self.check_not_null(array)?;
        Ok(self.length_unchecked(array))
    }

    /// Null seems to have the length 0.
    pub(super) fn length_unchecked(&mut self, array: Value) -> Value {
        match self.known_object(array).and_then(|array| array.length()) {
            Some(length) => self.graph.int(length as i32),
            None => self.pure(Op::Length, Kind::Int, &[array]),
        }
    }

    pub(super) fn check_index(&mut self, index: Value, length: Value) -> Step {
        let is_in_bounds = self.test(Test::Below, index, length);
        self.check(is_in_bounds)
    }

    /// `ty` may be wider than the array's own elements, of type `of`.
    pub(super) fn element(&mut self, (ty, of): (Type, Type), array: Value, index: Value) -> (Access, Values) {
        let access = Access { place: Place::Element, offset: ARRAY_ELEMENTS as i32, ty, alias: Alias::Element(of) };
        match self.graph.integer(index).filter(|index| (0..1 << 20).contains(index) && ty == of) {
            Some(index) => {
                let offset = access.offset + index as i32 * ty.bytes() as i32;
                (Access { place: Place::Object, offset, ..access }, [array][..].into())
            }
            None => (access, [array, index][..].into()),
        }
    }

    fn checked_element(&mut self, ty: Type, array: Value, index: Value) -> Step<(Access, Values)> {
        let length = self.length_unchecked(array);
        // This excludes null too, but nothing else may count on that: the check may stay in a loop that others leave.
        self.check_index(index, length)?;
        Ok(self.element((ty, ty), array, index))
    }

    pub(super) fn load_element(&mut self, ty: Type, array: Value, index: Value) -> Step<Value> {
        let (access, inputs) = self.checked_element(ty, array, index)?;
        if let Some(constant) =
            (access.place == Place::Object).then(|| self.constant_element(array, access.offset as usize)).flatten()
        {
            return Ok(constant);
        }
        let value = self.load(access, &inputs);
        if ty == Type::Reference && self.graph.op(value) == Op::Load(access) && self.graph.input(value, 0) == array {
            let component = self.declared.get(&array).and_then(|fact| fact.class?.component);
            self.declare(value, Fact::of(component));
            self.element_of.insert(value, array);
        }
        Ok(value)
    }

    pub(super) fn store_element(&mut self, ty: Type, array: Value, index: Value, value: Value) -> Step {
        let (access, inputs) = self.checked_element(ty, array, index)?;
        let value = match ty {
            Type::Reference => self.check_can_store(array, value).map(|()| value)?,
            Type::Byte => self.byte_or_boolean(array, value),
            _ => self.narrow(value, ty),
        };
        self.store(access, &inputs, value);
        // Only the test against this array shows the value's class, and it could stay in a loop that the value's loads leave.
        if ty == Type::Reference && !self.fact(array).is_exact {
            self.path.memory.retain(|known| known.access != access || *known.inputs != *inputs);
        }
        Ok(())
    }
}
