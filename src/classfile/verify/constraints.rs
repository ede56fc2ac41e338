//! The static constraints (JVMS 4.9.1): what must hold of each instruction, whether or not it can be reached.

use super::{Fault, Mode, Result, Value, Verifier};
use crate::classfile::{Bci, Constant, CpIndex, Instruction, Invocation, Switch};

bitflags::bitflags! {
    /// What is at a bytecode index.
    #[derive(Clone, Copy, Default)]
    pub struct Marks: u8 {
        /// An instruction starts here, or the code ends.
        const BOUNDARY = 1;
        const NEW = 2;
        /// A merge point, for which inference keeps a frame: a branch target, a handler, or a subroutine's entry or
        /// exit.
        const JOIN = 4;
        /// An exception handler's range starts here.
        const TRY = 8;
    }
}

impl<'a> Verifier<'_, 'a> {
    /// Checks the constraints, and fills in the marks.
    pub(super) fn constraints(&mut self) -> Result {
        let length = self.code.bytes.len();
        self.marks.clear();
        self.marks.resize(length + 1, Marks::empty());
        while self.bci.index() < length {
            let (instruction, next) = self.decode()?;
            self.mark(self.bci, Marks::BOUNDARY);
            self.operands(instruction, next)?;
            self.bci = next;
        }
        self.mark(self.bci, Marks::BOUNDARY);
        self.exception_table()?;
        if self.mode == Mode::Checking { self.local_variable_table() } else { Ok(()) }
    }

    #[inline]
    pub(super) fn decode(&self) -> Result<(Instruction<'a>, Bci)> {
        self.code.instruction(self.bci).ok_or_else(|| self.undecodable())
    }

    #[cold]
    fn undecodable(&self) -> Fault {
        match self.code.bytes.get(self.bci.index()) {
            Some(opcode) => Fault::invalid(format_args!("Bad instruction: {opcode:02x}")),
            None => Fault::invalid(format_args!("Control flow falls through code end")),
        }
    }

    fn mark(&mut self, bci: Bci, marks: Marks) {
        if let Some(known) = self.marks.get_mut(bci.index()) {
            *known |= marks;
        }
    }

    #[inline]
    pub(super) fn marked(&self, index: usize, marks: Marks) -> bool {
        self.marks.get(index).is_some_and(|known| known.contains(marks))
    }

    pub(super) fn is_instruction(&self, index: usize) -> bool {
        index < self.code.bytes.len() && self.marked(index, Marks::BOUNDARY)
    }

    fn operands(&mut self, instruction: Instruction, next: Bci) -> Result {
        use Instruction::*;
        if self.mode == Mode::Inference {
            instruction.for_each_target(|target| self.mark(target, Marks::JOIN));
        }
        match instruction {
            Load(kind, local) | Store(kind, local) => self.local_index(local, kind.slots())?,
            Increment(local, _) => self.local_index(local, 1)?,
            Jsr(_) | Ret(_) => {
                require!(self.mode == Mode::Inference, "Bad instruction: {:02x}", self.code.bytes[self.bci.index()]);
                self.mark(self.bci, Marks::JOIN);
                match instruction {
                    Ret(local) => self.local_index(local, 1)?,
                    _ => self.mark(next, Marks::JOIN),
                }
            }
            Switch(switch) => self.switch(switch)?,
            Constant(index) | WideConstant(index) => {
                let wide = self.constant_type(index)?.is_wide();
                self.constant_is(index, wide == matches!(instruction, WideConstant(_)))?;
            }
            GetStatic(index) | PutStatic(index) => _ = self.field_class(index)?,
            GetField(index) | PutField(index) => {
                let valid = self.field_class(index)?.dimensions() == 0;
                require!(
                    valid,
                    "Expecting reference to class in class {} at constant pool index {}",
                    self.name(),
                    index.0
                );
            }
            Invoke(invocation, index) => self.call(invocation, index)?,
            New(index) => {
                require!(self.class_operand(index)?.dimensions() == 0, "Illegal new instruction");
                self.mark(self.bci, Marks::NEW);
            }
            NewReferenceArray(index) => {
                let fits = self.class_operand(index)?.array().is_some();
                require!(fits || self.mode == Mode::Checking, "Array with too many dimensions");
                require!(fits, "Illegal anewarray instruction, array has more than 255 dimensions");
            }
            NewMultiArray(index, dimensions) => {
                let most = self.class_operand(index)?.dimensions();
                require!(most > 0, "Illegal constant pool index in multianewarray instruction");
                require!(
                    (1..=most).contains(&dimensions),
                    "Illegal dimension in multianewarray instruction: {dimensions}"
                );
            }
            CheckCast(index) | InstanceOf(index) => _ = self.class_operand(index)?,
            _ => {}
        }
        Ok(())
    }

    fn name(&self) -> String {
        self.class.name().dotted()
    }

    fn local_index(&self, local: u16, slots: usize) -> Result {
        require!(usize::from(local) + slots <= self.code.max_locals.into(), "Local variable table overflow");
        Ok(())
    }

    fn switch(&self, switch: Switch) -> Result {
        let at = self.bci.index();
        let padded = self.class.version.major >= 51 || self.code.bytes[at + 1..=at | 3].iter().all(|&byte| byte == 0);
        require!(padded, "Nonzero padding byte in lookupswitch or tableswitch");
        require!(switch.cases().is_sorted_by(|(a, _), (b, _)| a < b), "Bad lookupswitch instruction");
        Ok(())
    }

    #[inline]
    fn constant_is(&self, index: CpIndex, expected: bool) -> Result {
        let exists = || (1..self.pool.count()).contains(&index.0.into());
        require!(expected || exists(), "Illegal constant pool index {} in class {}", index.0, self.name());
        require!(expected, "Illegal type at constant pool entry {} in class {}", index.0, self.name());
        Ok(())
    }

    /// The type that `ldc`, `ldc_w` or `ldc2_w` pushes.
    pub(super) fn constant_type(&mut self, index: CpIndex) -> Result<Value> {
        Ok(match self.pool.get(index) {
            Some(Constant::Integer(_)) => Value::Int,
            Some(Constant::Float(_)) => Value::Float,
            Some(Constant::Long(_)) => Value::Long,
            Some(Constant::Double(_)) => Value::Double,
            Some(Constant::String(_)) => self.types.named("java/lang/String"),
            Some(Constant::Class(_)) if self.class.version.major >= 49 => self.types.named("java/lang/Class"),
            Some(Constant::MethodHandle { .. }) => self.types.named("java/lang/invoke/MethodHandle"),
            Some(Constant::MethodType(_)) => self.types.named("java/lang/invoke/MethodType"),
            Some(Constant::Dynamic { .. }) => self.types.member_signature(index)?.result.unwrap_or(Value::Top),
            _ => return self.constant_is(index, false).map(|()| Value::Top),
        })
    }

    fn class_operand(&mut self, index: CpIndex) -> Result<Value> {
        self.constant_is(index, matches!(self.pool.get(index), Some(Constant::Class(_))))?;
        self.types.class(index)
    }

    /// The class through which a field is named.
    pub(super) fn field_class(&mut self, index: CpIndex) -> Result<Value> {
        match self.pool.get(index) {
            Some(Constant::Field { class, .. }) => self.types.class(class),
            _ => self.constant_is(index, false).map(|()| Value::Top),
        }
    }

    fn call(&mut self, invocation: Invocation, index: CpIndex) -> Result {
        let (expected, name_and_type) = match (self.pool.get(index), invocation) {
            (Some(Constant::InvokeDynamic { name_and_type, .. }), _) => {
                (invocation == Invocation::Dynamic, name_and_type)
            }
            (Some(Constant::Method { interface, name_and_type, .. }), _) => {
                let expected = match invocation {
                    Invocation::Virtual => !interface,
                    Invocation::Special | Invocation::Static => !interface || self.class.version.major >= 52,
                    Invocation::Interface => interface,
                    Invocation::Dynamic => false,
                };
                (expected, name_and_type)
            }
            _ => (false, CpIndex(0)),
        };
        self.constant_is(index, expected)?;
        match (invocation, self.code.bytes.get(self.bci.index() + 3..)) {
            (Invocation::Interface, Some(&[count, zero, ..])) => {
                let slots = self.types.member_signature(index)?.slots + 1;
                require!(slots == u32::from(count), "Inconsistent args count operand in invokeinterface");
                require!(zero == 0, "Fourth operand byte of invokeinterface must be zero");
            }
            (Invocation::Dynamic, Some(&[third, fourth, ..])) => {
                require!(third == 0 && fourth == 0, "Third and fourth operand bytes of invokedynamic must be zero");
            }
            _ => {}
        }
        let name = self.pool.name_and_type(name_and_type).0;
        let callable = !name.starts_with("<") || invocation == Invocation::Special && name == "<init>";
        require!(callable, "Illegal call to internal method");
        Ok(())
    }

    fn exception_table(&mut self) -> Result {
        for handler in self.code.handlers() {
            let start = handler.start;
            let end = handler.end;
            let target = handler.target;
            for (valid, field, bci) in [
                (self.is_instruction(start.index()), "start_pc", start),
                (self.marked(end.index(), Marks::BOUNDARY), "end_pc", end),
                (self.is_instruction(target.index()), "handler_pc", target),
            ] {
                if !valid {
                    return Err(Fault::format(format_args!("Illegal exception table {field} {}", bci.0)));
                }
            }
            self.bci = target;
            let caught = self.catch_type(handler.class)?;
            let throwable = self.types.is_assignable(caught, Value::THROWABLE)?;
            require!(throwable, "Catch type is not a subclass of Throwable in exception handler {}", target.0);
            require!(self.code.max_stack > 0, "Operand stack overflow");
            self.mark(start, Marks::TRY);
            self.mark(target, Marks::JOIN);
        }
        Ok(())
    }

    /// The type of the exception that a handler for `class` starts with.
    pub(super) fn catch_type(&mut self, class: CpIndex) -> Result<Value> {
        class.nonzero().map_or(Ok(Value::THROWABLE), |class| self.types.class(class))
    }

    fn local_variable_table(&self) -> Result {
        for row in self.code.local_variables(self.pool) {
            if !self.is_instruction(row.start.index()) {
                return Err(Fault::format(format_args!("Illegal local variable table start_pc {}", row.start.0)));
            }
            if !self.marked(row.end(), Marks::BOUNDARY) {
                return Err(Fault::format(format_args!("Illegal local variable table length {}", row.length)));
            }
        }
        Ok(())
    }
}
