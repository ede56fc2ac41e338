//! Decoded instructions (JVMS 6). Short, wide and implicit forms decode alike.

use super::{Constant, ConstantPool, CpIndex, FieldType, Kind, MethodDescriptor, Type};

/// A bytecode index: an instruction's offset in its method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bci(pub u16);

impl Bci {
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction<'a> {
    Nop,
    Null,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    /// `ldc` and `ldc_w`.
    Constant(CpIndex),
    /// `ldc2_w`.
    WideConstant(CpIndex),
    Load(Kind, u16),
    Store(Kind, u16),
    /// `Byte` also stands for `boolean` arrays.
    ArrayLoad(Type),
    ArrayStore(Type),
    Shuffle(Shuffle),
    Arithmetic(Kind, Operator),
    Negate(Kind),
    Increment(u16, i16),
    Convert(Kind, Type),
    /// Pushes -1, 0 or 1. The `i8` is the result if either value is NaN.
    Compare(Kind, i8),
    /// Compares an `int` with zero, or a reference with null.
    If(Kind, Condition, Bci),
    IfCompare(Kind, Condition, Bci),
    Goto(Bci),
    Jsr(Bci),
    Ret(u16),
    Switch(Switch<'a>),
    Return(Option<Kind>),
    GetStatic(CpIndex),
    PutStatic(CpIndex),
    GetField(CpIndex),
    PutField(CpIndex),
    Invoke(Invocation, CpIndex),
    New(CpIndex),
    NewArray(Type),
    NewReferenceArray(CpIndex),
    NewMultiArray(CpIndex, u8),
    ArrayLength,
    Throw,
    CheckCast(CpIndex),
    InstanceOf(CpIndex),
    MonitorEnter,
    MonitorExit,
}

/// Takes `pops` slots off the operand stack and pushes those that `pushes` lists, 0 being the deepest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shuffle {
    pub pops: u8,
    pub pushes: &'static [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invocation {
    Virtual,
    Special,
    Static,
    Interface,
    Dynamic,
}

/// A `tableswitch` or a `lookupswitch`. Decoding has checked that every target fits a [`Bci`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Switch<'a> {
    pub default: Bci,
    /// The first key of a `tableswitch`.
    pub low: Option<i32>,
    pub(super) origin: Bci,
    pub(super) words: &'a [[u8; 4]],
}

impl Operator {
    pub fn is_shift(self) -> bool {
        matches!(self, Operator::Shl | Operator::Shr | Operator::Ushr)
    }
}

impl Condition {
    pub fn negated(self) -> Condition {
        use Condition::*;
        [Ne, Eq, Ge, Lt, Le, Gt][self as usize]
    }
}

impl Invocation {
    pub fn has_receiver(self) -> bool {
        !matches!(self, Invocation::Static | Invocation::Dynamic)
    }
}

impl<'a> Switch<'a> {
    /// Each key with its target, in the order of the class file.
    pub fn cases(self) -> impl ExactSizeIterator<Item = (i32, Bci)> + 'a {
        // Decoding has checked that each sum fits.
        self.offsets().map(move |(key, offset)| (key, Bci(self.origin.0.wrapping_add(offset as u16))))
    }

    pub(super) fn offsets(self) -> impl ExactSizeIterator<Item = (i32, i32)> + 'a {
        let width = if self.low.is_some() { 1 } else { 2 };
        self.words.chunks_exact(width).enumerate().map(move |(row, words)| {
            let key = self.low.map_or(i32::from_be_bytes(words[0]), |low| low.wrapping_add(row as i32));
            (key, i32::from_be_bytes(words[width - 1]))
        })
    }
}

impl Instruction<'_> {
    /// Whether the next instruction can follow this one. It does follow a `jsr`, once that returns.
    #[inline]
    pub fn falls_through(&self) -> bool {
        use Instruction::*;
        !matches!(self, Goto(_) | Ret(_) | Switch(_) | Return(_) | Throw)
    }

    /// Calls `visit` with each place that this instruction can jump to.
    #[inline]
    pub fn for_each_target(&self, mut visit: impl FnMut(Bci)) {
        use Instruction::*;
        match *self {
            If(_, _, target) | IfCompare(_, _, target) | Goto(target) | Jsr(target) => visit(target),
            Switch(switch) => {
                visit(switch.default);
                for (_, target) in switch.cases() {
                    visit(target);
                }
            }
            _ => {}
        }
    }

    /// Like [`Self::for_each_target`], but `visit` is not called again once it has failed.
    #[inline]
    pub fn try_for_each_target<E>(&self, mut visit: impl FnMut(Bci) -> Result<(), E>) -> Result<(), E> {
        let mut outcome = Ok(());
        self.for_each_target(|target| {
            if outcome.is_ok() {
                outcome = visit(target);
            }
        });
        outcome
    }

    /// How many slots this instruction pops, and what it pushes. A [`Shuffle`] pushes what it lists
    /// instead, and only the target of a `jsr` sees its return address.
    #[inline(always)]
    pub fn stack_effect(&self, pool: &ConstantPool) -> (usize, Option<Kind>) {
        use Instruction::*;
        let field = |index| FieldType(pool.descriptor_of(index)).erased();
        match *self {
            Nop | Increment(..) | Goto(_) | Jsr(_) | Ret(_) => (0, None),
            Null | New(_) => (0, Some(Kind::Reference)),
            Int(_) => (0, Some(Kind::Int)),
            Long(_) => (0, Some(Kind::Long)),
            Float(_) => (0, Some(Kind::Float)),
            Double(_) => (0, Some(Kind::Double)),
            Constant(index) | WideConstant(index) => (0, constant_kind(pool, index)),
            Load(kind, _) => (0, Some(kind)),
            Store(kind, _) => (kind.slots(), None),
            ArrayLoad(element) => (2, element.kind()),
            ArrayStore(element) => (2 + element.slots(), None),
            Shuffle(shuffle) => (shuffle.pops.into(), None),
            Arithmetic(kind, operator) if operator.is_shift() => (kind.slots() + 1, Some(kind)),
            Arithmetic(kind, _) => (2 * kind.slots(), Some(kind)),
            Negate(kind) => (kind.slots(), Some(kind)),
            Convert(from, to) => (from.slots(), to.kind()),
            Compare(kind, _) => (2 * kind.slots(), Some(Kind::Int)),
            If(..) | Switch(_) | Throw | MonitorEnter | MonitorExit => (1, None),
            IfCompare(..) => (2, None),
            Return(kind) => (kind.map_or(0, Kind::slots), None),
            GetStatic(index) => (0, field(index).kind()),
            PutStatic(index) => (field(index).slots(), None),
            GetField(index) => (1, field(index).kind()),
            PutField(index) => (1 + field(index).slots(), None),
            Invoke(invocation, index) => {
                let (slots, result) = MethodDescriptor(pool.descriptor_of(index)).shape();
                (slots + usize::from(invocation.has_receiver()), result.kind())
            }
            NewArray(_) | NewReferenceArray(_) | CheckCast(_) => (1, Some(Kind::Reference)),
            NewMultiArray(_, dimensions) => (dimensions.into(), Some(Kind::Reference)),
            ArrayLength | InstanceOf(_) => (1, Some(Kind::Int)),
        }
    }
}

fn constant_kind(pool: &ConstantPool, index: CpIndex) -> Option<Kind> {
    match pool.get(index)? {
        Constant::Integer(_) => Some(Kind::Int),
        Constant::Float(_) => Some(Kind::Float),
        Constant::Long(_) => Some(Kind::Long),
        Constant::Double(_) => Some(Kind::Double),
        Constant::Dynamic { .. } => FieldType(pool.member(index).descriptor).erased().kind(),
        _ => Some(Kind::Reference),
    }
}
