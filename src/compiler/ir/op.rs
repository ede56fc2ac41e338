//! What a node does.

use super::{ExitId, ScopeId};
use crate::classfile::{Operator, Type};
use crate::metadata::{ClassRef, MethodRef, Moves};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Op {
    /// As a register holds it. Also null.
    Number(u64),
    /// An index into the graph's objects.
    Object(u32),
    /// An argument, or a local variable at the head of a loop, by slot.
    Parameter(u16),
    /// Has an input for each predecessor.
    Phi,
    /// What a `New` becomes when it is removed. It is in no block, and only exits name it.
    Virtual,

    /// An integer divisor is not zero.
    Binary(Operator),
    Convert(Type),
    /// Gives 0 or 1.
    Compare(Test),
    /// The second input if the first is not zero, and otherwise the third.
    Select,
    Math(Math),

    /// The address of the thread block.
    Thread,
    /// Of an object, or 0 for null.
    ClassId,
    /// The address of the class that has an ID.
    ClassAddress,
    Length,
    /// Tests of a class ID.
    IsExactly(ClassRef),
    IsSubtype(ClassRef),
    /// Whether an array with the first class ID can hold an object with the second.
    CanStore,
    /// Asked after its input, a receiver, has been read. So the answer holds for that object.
    IsOverridden(MethodRef),
    /// The address of the method that a class ID has for this one of an interface, or 0 if none has been selected yet.
    Selected(MethodRef),

    Load(Access),
    /// The value is the last input.
    Store(Access),
    /// Gives what was there.
    Atomic(Atomic, Access),
    Fence,
    /// Keeps accesses in order, which on x86-64 takes no instruction.
    Order,
    KeepAlive,

    /// Leaves unless whether its input is nonzero is as given.
    Guard(bool, ExitId),
    /// Ends the block before a loop. Its exit is for the guards that move there.
    BeforeLoop(ExitId),
    /// A safepoint, which leaves if there is an exception or the code has gone stale.
    Poll(ScopeId, ExitId),
    /// As `Poll`, at the start of a method, where it checks the stack too.
    Enter(ScopeId),
    /// An array has its length as an input. Leaves if there is no memory.
    New(ClassRef, ScopeId, ExitId),
    Lock(ScopeId),
    /// Leaves, if it has an exit, when the thread is not the owner.
    Unlock(Option<ExitId>),
    Call(Callee, ScopeId),
    /// The second word that the call which is its input returns. That of a leaf is 0 if it has declined.
    SecondResult,
}

/// Each is false for NaN.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Test {
    Equal,
    Less,
    /// Only of floats.
    LessOrEqual,
    /// Unsigned.
    Below,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Math {
    Negate,
    Absolute,
    Minimum,
    Maximum,
    SquareRoot,
    Floor,
    Ceiling,
    Nearest,
    MultiplyAdd,
    MultiplyHigh,
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    SwapBytes,
    RotateLeft,
    RotateRight,
    /// The same bits as another kind.
    Reinterpret,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Atomic {
    CompareExchange,
    Swap,
    Add,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Access {
    pub place: Place,
    pub offset: i32,
    pub ty: Type,
    pub alias: Alias,
}

/// What the first inputs of an access are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Object,
    /// An array and an index.
    Element,
    /// An object and a `long` offset.
    Within,
    /// As `Within`, or null and an address.
    Anywhere,
    Address,
    /// None.
    Thread,
}

/// Accesses can meet only if their aliases are equal, or one is `Unknown`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Alias {
    /// By the address of its record.
    Field(usize),
    /// A field that nothing but its constructor changes.
    Final(usize),
    /// As `Field`, for whether a scope of memory is alive. What is read holds only until the next safepoint.
    Scoped(usize),
    Element(Type),
    /// Never changes.
    Fixed,
    /// Read afresh each time, and of no concern to other accesses.
    Apart,
    /// Stays in order with every other access.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Callee {
    /// The first input is the address of the method's record.
    Java,
    /// A function, and whether it leaves memory alone.
    Leaf(usize, bool),
    /// A function and its data.
    Closure(usize, usize),
    /// The function is the first input, and the class or the receiver the second.
    C,
    /// A downcall, whose inputs are the parameters that its moves are for.
    Foreign(&'static Moves),
}

impl Op {
    /// Whether equal inputs always give an equal result, and nothing else happens.
    pub fn is_pure(self) -> bool {
        use Op::*;
        matches!(self, Binary(_) | Convert(_) | Compare(_) | Select | Math(_) | ClassId | ClassAddress | Length)
            || matches!(
                self,
                IsExactly(_) | IsSubtype(_) | CanStore | IsOverridden(_) | Load(Access { alias: Alias::Fixed, .. })
            )
    }

    /// Whether it can go when nothing uses its result.
    pub fn is_removable(self) -> bool {
        self.is_pure()
            || matches!(self, Op::Phi | Op::Parameter(_) | Op::SecondResult | Op::Selected(_))
            || matches!(self, Op::Load(access) if access.alias != Alias::Unknown)
    }

    /// Whether it may change any memory that is not final, or let other threads' changes be seen.
    pub fn is_barrier(self) -> bool {
        match self {
            Op::Load(access) | Op::Store(access) => access.alias == Alias::Unknown,
            Op::Call(Callee::Leaf(_, is_pure), _) => !is_pure,
            _ => matches!(self, Op::Atomic(..) | Op::Fence | Op::Order | Op::Lock(_) | Op::Unlock(_) | Op::Call(..)),
        }
    }

    pub fn is_safepoint(self) -> bool {
        matches!(self, Op::Poll(..) | Op::Enter(_) | Op::New(..) | Op::Lock(_)) || self.is_full_call()
    }

    pub fn is_full_call(self) -> bool {
        matches!(self, Op::Call(callee, _) if !matches!(callee, Callee::Leaf(..) | Callee::Foreign(Moves { is_critical: true, .. })))
    }

    pub fn exit(self) -> Option<ExitId> {
        match self {
            Op::Guard(_, exit) | Op::BeforeLoop(exit) | Op::Poll(_, exit) | Op::New(.., exit) => Some(exit),
            Op::Unlock(exit) => exit,
            _ => None,
        }
    }
}
