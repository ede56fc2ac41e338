//! Loads and stores of fields and array elements.

use super::jdk_classes::is_changed_by_vm;
use super::{Builder, Step};
use crate::classfile::{self, CpIndex, Kind, Type};
use crate::compiler::ir::{Access, Alias, Op, Order, Place, ReferenceType, Test, Value, Values};
use crate::metadata::{ARRAY_ELEMENTS, Class, ClassRef, ClassState, Field, FieldRef, MethodRef, Traits};

impl Builder<'_> {
    pub(super) fn load(&mut self, access: Access, inputs: &[Value]) -> Value {
        self.load_after(access, inputs, &[])
    }

    /// A load that is safe only after `checks`, and after the checks of its object's type.
    pub(super) fn load_after(&mut self, access: Access, inputs: &[Value], checks: &[Value]) -> Value {
        let (op, kind) = (Op::Load(access), access.ty.kind());
        if op.is_barrier() {
            return self.effect(op, kind, inputs);
        }
        if op.is_pure() {
            return self.pure_after(op, kind.unwrap_or(Kind::Int), inputs, checks);
        }
        // A cast of an array also narrows the type of its elements. Reusing an earlier value here would lose the
        // dependency on that cast, so such a load is left to the load-elimination pass, which carries dependencies
        // over.
        let is_typed_by_test = access.alias == Alias::Element(Type::Reference) && self.has_class_test(inputs[0]);
        if let Some(known) = self.path.memory.find(access, inputs).filter(|_| !is_typed_by_test) {
            return known;
        }
        let load = self.graph.append(self.path.block, op, kind, inputs);
        if access.is_tracked() {
            self.path.memory.record_load(access, inputs, load);
        }
        if let Some(&object) = inputs.first().filter(|_| !matches!(access.alias, Alias::Untracked | Alias::Any)) {
            let type_checks = self.type_dependencies(object);
            self.graph.add_dependencies(load, &type_checks);
            self.graph.add_dependencies(load, checks);
        }
        load
    }

    /// `value` must already be narrowed to the access's type.
    pub(super) fn store(&mut self, access: Access, inputs: &[Value], value: Value) {
        let all: Values = inputs.iter().copied().chain([value]).collect();
        let store = self.effect(Op::Store(access), None, &all);
        if access.is_tracked() {
            self.path.memory.record_store(&self.graph, access, inputs, (store, value));
        }
        // A pass that forwards the stored value to a load gives that load these dependencies.
        let type_checks = self.type_dependencies(value);
        self.graph.add_dependencies(store, &type_checks);
    }

    pub(super) fn thread_field(offset: usize, ty: Type, alias: Alias) -> Access {
        Access::plain(Place::Thread, offset as i32, ty, alias)
    }

    /// Loads from one of the VM's records.
    pub(super) fn load_at(&mut self, address: Value, offset: usize, ty: Type, alias: Alias) -> Value {
        self.load(Access::plain(Place::Address, offset as i32, ty, alias), &[address])
    }

    /// Guards that the class is initialized, or that this thread is initializing it.
    pub(super) fn require_initialized(&mut self, class: ClassRef) -> Step {
        self.depend_on(class);
        match class.state() {
            ClassState::Initialized => Ok(()),
            ClassState::Initializing => {
                let address = self.address(class, class);
                let done = self.graph.int(ClassState::Initialized as i32);
                let initializer =
                    self.load_at(address, std::mem::offset_of!(Class, initializer), Type::Long, Alias::Untracked);
                let state = Access::plain(Place::Address, Class::STATE as i32, Type::Byte, Alias::Untracked);
                let state = self.load(Access { order: Order::Acquire, ..state }, &[address]);
                // `Op::Thread` is not value-numbered, since a virtual thread may have moved to another carrier.
                let me = self.graph.append(self.path.block, Op::Thread, Some(Kind::Long), &[]);
                let is_mine = self.test(Test::Equal, initializer, me);
                let is_done = self.test(Test::Equal, state, done);
                let may_proceed = self.or_conditions(is_mine, is_done);
                self.check(may_proceed)
            }
            _ => Err(self.deoptimize()),
        }
    }

    pub(super) fn access_to(&self, field: FieldRef) -> Access {
        let alias = if is_changed_by_vm(field) {
            Alias::Untracked
        } else if self.is_final(field) {
            Alias::Final(field)
        } else {
            Alias::Field(field)
        };
        let order = if field.access.contains(classfile::Access::VOLATILE) { Order::Volatile } else { Order::Plain };
        Access { place: Place::Object, offset: field.offset.0 as i32, ty: field.ty, alias, order }
    }

    /// Returns the resolved field and the object that holds it, after the null check or the class-initialization check.
    /// `object` is `None` for a static field, which is stored in its class's mirror.
    fn field(&mut self, index: CpIndex, object: Option<Value>) -> Step<(FieldRef, Value)> {
        let field =
            self.method().version().resolved::<Field>(index).filter(|field| field.is_static() == object.is_none());
        let field = self.or_deoptimize(field)?;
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

    pub(super) fn load_field(&mut self, field: FieldRef, holder: Value) -> Value {
        if let Some(constant) = self.constant_field(field, holder) {
            return constant;
        }
        let mut access = self.access_to(field);
        let is_scoped = self.frames.iter().any(|frame| frame.code.method.traits().contains(Traits::SCOPED));
        match access.alias {
            // A `@Scoped` method checks that a memory session is still open. Another thread may close the session while
            // this one is at a safepoint, so the value must not be reused across one.
            Alias::Field(_) if is_scoped => access.alias = Alias::Scoped(field),
            // A constructor may see the field before it is set.
            Alias::Final(_) if self.is_being_constructed(holder, field) => {
                let known = self.path.memory.find(access, &[holder]);
                return known.unwrap_or_else(|| self.load(Access { alias: Alias::Untracked, ..access }, &[holder]));
            }
            _ => {}
        }
        let value = self.load(access, &[holder]);
        if self.graph.op(value) == Op::Load(access) {
            self.declare_as(value, field.descriptor, field.holder());
        }
        value
    }

    fn is_being_constructed(&self, object: Value, field: &Field) -> bool {
        let constructs = |method: MethodRef| method.is_constructor() && field.holder().is_subtype_of(method.holder());
        self.frames
            .iter()
            .any(|frame| constructs(frame.code.method) && frame.variables.locals[0].is_none_or(|this| this == object))
    }

    pub(super) fn put(&mut self, index: CpIndex, object: Option<Value>, value: Value) -> Step {
        let (field, holder) = self.field(index, object)?;
        let method = self.method();
        let is_initializer = method.name() == if field.is_static() { "<clinit>" } else { "<init>" };
        // A final field may be set only by its own class and, from class-file version 53, only in an initializer.
        // Otherwise the interpreter throws `IllegalAccessError`.
        let may_be_final = method.holder().is_trusted
            || field.holder() == method.holder()
                && (is_initializer || method.version().record().file.version.major < 53);
        if field.access.contains(classfile::Access::FINAL) && !may_be_final {
            return Err(self.deoptimize());
        }
        let access = self.access_to(field);
        let value = self.narrow(value, field.ty);
        self.note_use_count(field, holder, value);
        self.store(access, &[holder], value);
        Ok(())
    }

    pub(super) fn length(&mut self, array: Value) -> Step<Value> {
        self.check_not_null(array)?;
        Ok(self.length_unchecked(array))
    }

    /// Gives 0 for null.
    pub(super) fn length_unchecked(&mut self, array: Value) -> Value {
        match self.known_object(array).and_then(|array| array.length()) {
            Some(length) => self.graph.int(length as i32),
            None => self.pure(Op::Length, Kind::Int, &[array]),
        }
    }

    /// A range check. Returns the dependencies of an access at that index.
    pub(super) fn check_index(&mut self, index: Value, length: Value) -> Step<Values> {
        let is_in_bounds = self.test(Test::Below, index, length);
        self.check_for(is_in_bounds)
    }

    /// The access to an array element, and the inputs that give its address. `of` is the array's element type, and `ty`
    /// the type accessed, which may be wider, as for a `char` in a string's `byte[]`. A small constant index is folded
    /// into the offset.
    pub(super) fn element(&mut self, (ty, of): (Type, Type), array: Value, index: Value) -> (Access, Values) {
        let access = Access::plain(Place::Element, ARRAY_ELEMENTS as i32, ty, Alias::Element(of));
        match self.graph.integer(index).filter(|index| (0..1 << 20).contains(index) && ty == of) {
            Some(index) => {
                let offset = access.offset + index as i32 * ty.bytes() as i32;
                (Access { place: Place::Object, offset, ..access }, [array][..].into())
            }
            None => (access, [array, index][..].into()),
        }
    }

    /// The range check. It is the null check too, since `Op::Length` gives 0 for null.
    fn check_element(&mut self, array: Value, index: Value) -> Step<Values> {
        let length = self.length_unchecked(array);
        self.check_index(index, length)
    }

    pub(super) fn load_element(&mut self, ty: Type, array: Value, index: Value) -> Step<Value> {
        let range_check = self.check_element(array, index)?;
        let (access, inputs) = self.element((ty, ty), array, index);
        if access.place == Place::Object
            && let Some(constant) = self.constant_element(array, access.offset as usize)
        {
            return Ok(constant);
        }
        let value = self.load_after(access, &inputs, &range_check);
        if ty == Type::Reference && self.graph.op(value) == Op::Load(access) && self.graph.input(value, 0) == array {
            let component = self.graph.nodes[array].ty.class.and_then(|class| class.component);
            self.declare(value, ReferenceType::of(component));
            self.element_of.insert(value, array);
        }
        Ok(value)
    }

    pub(super) fn store_element(&mut self, ty: Type, array: Value, index: Value, value: Value) -> Step {
        self.check_element(array, index)?;
        let (access, inputs) = self.element((ty, ty), array, index);
        let value = match ty {
            Type::Reference => self.check_can_store(array, value).map(|()| value)?,
            Type::Byte => self.byte_or_boolean(array, value),
            _ => self.narrow(value, ty),
        };
        self.store(access, &inputs, value);
        Ok(())
    }
}
