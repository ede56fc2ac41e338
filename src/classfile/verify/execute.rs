//! Each instruction's requirements on a frame, and its effect (JVMS 4.10.1.9). The caller handles control flow.

use super::{Fault, Mode, Result, Value, Verifier};
use crate::classfile::{Bci, Constant, CpIndex, Instruction, Invocation, Kind, Shuffle, Type};

const BAD_OPERAND: &str = "Bad type on operand stack";
const BAD_LOCAL: &str = "Bad local variable type";

impl Verifier<'_, '_> {
    /// Turns the frame before `instruction`, which meets the static constraints, into the frame after it.
    #[inline]
    pub(super) fn execute(&mut self, instruction: Instruction) -> Result {
        use Instruction::*;
        let pushed = match instruction {
            Nop | Goto(_) | Ret(_) => return Ok(()),
            Null => Value::Null,
            Int(_) => Value::Int,
            Long(_) => Value::Long,
            Float(_) => Value::Float,
            Double(_) => Value::Double,
            Constant(index) | WideConstant(index) => self.constant_type(index)?,
            Load(kind, local) => self.load(kind, local.into())?,
            Store(kind, local) => return self.store(kind, local.into()),
            Increment(local, _) => return self.load(Kind::Int, local.into()).map(drop),
            ArrayLoad(element) => self.pop_element(element)?,
            ArrayStore(element) => {
                self.pop(Value::of_type(element))?;
                return self.pop_element(element).map(drop);
            }
            Shuffle(shuffle) => return self.shuffle(shuffle),
            Arithmetic(kind, operator) => {
                self.pop(if operator.is_shift() { Value::Int } else { Value::of(kind) })?;
                self.pop(Value::of(kind))?
            }
            Negate(kind) => self.pop(Value::of(kind))?,
            Convert(from, to) => self.pop(Value::of(from)).and(Ok(Value::of_type(to)))?,
            Compare(kind, _) => {
                self.pop(Value::of(kind))?;
                self.pop(Value::of(kind)).and(Ok(Value::Int))?
            }
            If(Kind::Reference, ..) => return self.pop_where(Value::is_reference, "reference type").map(drop),
            If(..) | Switch(_) => return self.pop(Value::Int).map(drop),
            IfCompare(Kind::Reference, ..) => return (0..2).try_for_each(|_| self.pop_identity()),
            IfCompare(..) => return self.pop_ints(2),
            Jsr(entry) => Value::ReturnAddress(entry),
            Return(kind) => return self.check_return(kind),
            GetStatic(field) => self.field_type(field)?,
            PutStatic(field) => return self.field_type(field).and_then(|value| self.pop(value)).map(drop),
            GetField(field) => self.get_field(field)?,
            PutField(field) => return self.put_field(field),
            Invoke(invocation, method) => return self.invoke(invocation, method),
            New(_) => Value::Uninitialized(self.bci),
            NewArray(element) => self.pop_ints(1).and(Ok(Value::Primitives(1, element)))?,
            NewReferenceArray(class) => {
                self.pop_ints(1)?;
                self.types.class(class)?.array().unwrap_or(Value::Top)
            }
            NewMultiArray(class, dimensions) => {
                self.pop_ints(dimensions)?;
                self.types.class(class)?
            }
            ArrayLength => {
                let array = self.pop_slot()?;
                if array != Value::Null && array.dimensions() == 0 {
                    return Err(self.mismatch(&self.in_instruction(BAD_OPERAND), array, "an array"));
                }
                Value::Int
            }
            Throw => return self.pop(Value::THROWABLE).map(drop),
            CheckCast(class) => {
                self.pop(Value::OBJECT)?;
                self.types.class(class)?
            }
            InstanceOf(_) => self.pop(Value::OBJECT).and(Ok(Value::Int))?,
            MonitorEnter | MonitorExit => return self.pop_identity(),
        };
        self.push(pushed)
    }

    #[cold]
    pub(super) fn mismatch(&self, phrase: &str, found: Value, expected: &str) -> Fault {
        let reason = format!("Type {} is not assignable to {expected}", self.types.show(found));
        Fault::invalid(format_args!("{phrase}")).because(reason)
    }

    #[cold]
    fn in_instruction(&self, phrase: &str) -> String {
        format!("{phrase} in {}", self.code.mnemonic(self.bci).unwrap_or_default())
    }

    #[inline]
    fn expect(&mut self, phrase: &str, found: Value, expected: Value) -> Result<Value> {
        if self.types.is_assignable(found, expected)? {
            Ok(found)
        } else {
            Err(self.mismatch(phrase, found, &self.types.show(expected)))
        }
    }

    #[inline]
    fn push(&mut self, value: Value) -> Result {
        self.frame.stack.push(value);
        if value.is_wide() {
            self.frame.stack.push(Value::High);
        }
        require!(self.frame.stack.len() <= self.code.max_stack.into(), "Operand stack overflow");
        Ok(())
    }

    #[inline]
    fn pop_slot(&mut self) -> Result<Value> {
        self.frame.stack.pop().ok_or_else(|| Fault::invalid(format_args!("Operand stack underflow")))
    }

    /// Pops a whole value: both slots of a `long` or `double`.
    #[inline]
    fn pop_value(&mut self) -> Result<Value> {
        let top = self.pop_slot()?;
        if top == Value::High { self.pop_slot() } else { Ok(top) }
    }

    #[inline]
    fn pop(&mut self, expected: Value) -> Result<Value> {
        let found = self.pop_value()?;
        self.expect(BAD_OPERAND, found, expected)
    }

    #[inline]
    fn pop_where(&mut self, fits: impl Fn(Value) -> bool, expected: &str) -> Result<Value> {
        let found = self.pop_value()?;
        if fits(found) { Ok(found) } else { Err(self.mismatch(BAD_OPERAND, found, expected)) }
    }

    fn pop_ints(&mut self, count: u8) -> Result {
        (0..count).try_for_each(|_| self.pop(Value::Int).map(drop))
    }

    /// Pops a reference to compare or lock. Only type checking lets it be uninitialized.
    fn pop_identity(&mut self) -> Result {
        let fits = if self.mode == Mode::Checking { Value::is_reference } else { Value::is_initialized };
        self.pop_where(fits, "reference type").map(drop)
    }

    /// Pops an index and an array of `element`, and gives the type of the array's components.
    fn pop_element(&mut self, element: Type) -> Result<Value> {
        self.pop(Value::Int)?;
        let array = self.pop_value()?;
        let component = match array {
            _ if element == Type::Reference => array.component(),
            Value::Null => Some(Value::of_type(element)),
            Value::Primitives(1, Type::Boolean) if element == Type::Byte => Some(Value::Int),
            _ => (array == Value::Primitives(1, element)).then(|| Value::of_type(element)),
        };
        component
            .ok_or_else(|| self.mismatch(&self.in_instruction(BAD_OPERAND), array, &format!("{}[]", element.keyword())))
    }

    #[inline]
    fn load(&mut self, kind: Kind, local: usize) -> Result<Value> {
        let mut found = self.frame.local(local);
        if found.is_wide() && self.frame.local(local + 1) != Value::High {
            found = Value::Top;
        }
        match kind {
            Kind::Reference if found.is_reference() => Ok(found),
            Kind::Reference => Err(self.mismatch(BAD_LOCAL, found, "reference type")),
            _ => self.expect(BAD_LOCAL, found, Value::of(kind)),
        }
    }

    fn store(&mut self, kind: Kind, local: usize) -> Result {
        let value = match kind {
            Kind::Reference => self.pop_where(Value::is_address, "reference type")?,
            _ => self.pop(Value::of(kind))?,
        };
        self.types
            .budget
            .spend(local.saturating_sub(self.frame.locals.len()) + local * self.frame.subroutines.len())?;
        for (local, slot) in (local..).zip(value.slots()) {
            self.frame.set_local(local, slot);
        }
        Ok(())
    }

    fn shuffle(&mut self, Shuffle { pops, pushes }: Shuffle) -> Result {
        let mut popped = [Value::Top; 4];
        for slot in (0..pops.into()).rev() {
            popped[slot] = self.pop_slot()?;
            // A `long` or `double` must not be split. The stack is cut below the deepest popped slot, and below the
            // slots that are moved or duplicated, which come first in `pushes`.
            let splits = popped[slot] == Value::High && (slot == 0 || pushes.first() == Some(&(slot as u8)));
            if splits || popped[slot] == Value::Top {
                return Err(self.mismatch(BAD_OPERAND, popped[slot], "category1 type"));
            }
        }
        self.frame.stack.extend(pushes.iter().map(|&slot| popped[usize::from(slot)]));
        require!(self.frame.stack.len() <= self.code.max_stack.into(), "Operand stack overflow");
        Ok(())
    }

    fn check_return(&mut self, kind: Option<Kind>) -> Result {
        require!(!self.frame.this_uninitialized, "Constructor must call super() or this() before return");
        let Some(kind) = kind else {
            require!(self.result.is_none(), "Method expects a return value");
            return Ok(());
        };
        let value = self.pop(Value::of(kind))?;
        let result =
            self.result.ok_or_else(|| Fault::invalid(format_args!("Method does not expect a return value")))?;
        self.expect("Bad return type", value, result).map(drop)
    }

    fn field_type(&mut self, field: CpIndex) -> Result<Value> {
        Ok(self.types.member_signature(field)?.result.unwrap_or(Value::Top))
    }

    fn check_protected(&mut self, object: Value, member: CpIndex) -> Result {
        if self.types.may_access(object, member)? {
            return Ok(());
        }
        Err(self.mismatch(
            &self.in_instruction("Bad access to protected data"),
            object,
            &self.types.show(self.types.this),
        ))
    }

    fn get_field(&mut self, field: CpIndex) -> Result<Value> {
        let class = self.field_class(field)?;
        let object = self.pop(class)?;
        self.check_protected(object, field)?;
        self.field_type(field)
    }

    fn put_field(&mut self, field: CpIndex) -> Result {
        let (class, value) = (self.field_class(field)?, self.field_type(field)?);
        self.pop(value)?;
        let mut object = self.pop_value()?;
        // A constructor may set its class's own fields before it calls another.
        if object == Value::UninitializedThis && class == self.types.this && self.declares(field)? {
            object = class;
        }
        self.expect("Bad type on operand stack in putfield", object, class)?;
        self.check_protected(object, field)
    }

    fn declares(&mut self, field: CpIndex) -> Result<bool> {
        let pool = self.pool;
        let field = self.pool.member(field);
        self.types
            .budget
            .spend(self.class.fields.len() * (1 + (field.name.0.len() + field.descriptor.0.len()) / 32))?;
        Ok(self
            .class
            .fields
            .iter()
            .any(|own| pool.utf8(own.name) == field.name && pool.utf8(own.descriptor) == field.descriptor))
    }

    fn invoke(&mut self, invocation: Invocation, method: CpIndex) -> Result {
        let signature = self.types.member_signature(method)?;
        // With type checking, such a call fails later, when it is linked.
        let arguments = signature.parameters().len() + usize::from(invocation.has_receiver());
        require!(self.mode == Mode::Checking || arguments <= 255, "Signature has too many arguments");
        for parameter in signature.parameters().rev() {
            self.pop(self.types.parameter(parameter))?;
        }
        if invocation.has_receiver()
            && let Some(Constant::Method { class, interface, name_and_type }) = self.pool.get(method)
        {
            let class = self.types.class(class)?;
            let name = || self.pool.name_and_type(name_and_type).0;
            match invocation {
                Invocation::Special if name() == "<init>" => self.invoke_constructor(class, method)?,
                Invocation::Special => self.invoke_special(class, interface)?,
                Invocation::Virtual => {
                    let object = self.pop(class)?;
                    // An array's `clone` is public, though `Object`'s is not.
                    if object.dimensions() == 0 || self.pool.member(method).name != "clone" {
                        self.check_protected(object, method)?;
                    }
                }
                _ => _ = self.pop(class)?,
            }
        }
        signature.result.map_or(Ok(()), |result| self.push(result))
    }

    fn is_this_or_super(&mut self, class: Value) -> Result<bool> {
        Ok(class == self.types.this || class == self.types.class(self.class.super_class)?)
    }

    /// An `invokespecial` of anything but a constructor (JVMS 4.9.2).
    fn invoke_special(&mut self, class: Value, interface: bool) -> Result {
        let mut direct = self.is_this_or_super(class)?;
        self.types.budget.spend(self.class.interfaces.len())?;
        for &superinterface in &self.class.interfaces {
            direct = direct || class == self.types.class(superinterface)?;
        }
        if !direct {
            let ancestor = self.types.is_assignable(self.types.this, class)?;
            require!(ancestor, "Bad invokespecial instruction: current class isn't assignable to reference class.");
            require!(
                !interface,
                "Bad invokespecial instruction: interface method reference is in an indirect superinterface."
            );
        }
        self.pop(self.types.this).map(drop)
    }

    fn invoke_constructor(&mut self, class: Value, constructor: CpIndex) -> Result {
        let object = self.pop_value()?;
        let initialized = match object {
            Value::UninitializedThis => {
                require!(self.is_this_or_super(class)?, "Bad <init> method call");
                (self.frame.this_uninitialized, self.frame.changed) = (false, true);
                self.types.this
            }
            Value::Uninitialized(new) => {
                let made = self.class_of_new(new)?;
                if made != class {
                    return Err(self.mismatch("Call to wrong <init> method", made, &self.types.show(class)));
                }
                require!(self.types.may_access(class, constructor)?, "Bad access to protected <init> method");
                class
            }
            _ => return Err(self.mismatch("Bad operand type when invoking <init>", object, "an uninitialized object")),
        };
        self.types.budget.spend(self.frame.size())?;
        self.frame.replace(object, initialized);
        Ok(())
    }

    fn class_of_new(&mut self, new: Bci) -> Result<Value> {
        match self.code.instruction(new) {
            Some((Instruction::New(class), _)) => self.types.class(class),
            _ => Err(Fault::invalid(format_args!("Expecting new instruction"))),
        }
    }
}
