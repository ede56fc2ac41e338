//! The operations of nodes, and their effects.

use super::ScopeId;
use crate::classfile::{Operator, Type};
use crate::metadata::{ClassRef, FieldRef, MethodRef, Moves, Order};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Op {
    /// A primitive constant, in the bits that a register holds. Also null.
    Number(u64),
    /// A constant object: an index into the graph's objects.
    Object(u32),
    /// An argument, or a local variable at an OSR entry, by slot.
    Parameter(u16),
    /// Has an input for each predecessor.
    Phi,
    /// What scalar replacement makes of a `New`. It is in no block, and only frame states name it.
    Virtual,

    /// For an integer division or remainder, a guard has already excluded a divisor of zero.
    Binary(Operator),
    Convert(Type),
    /// Gives 0 or 1.
    Compare(Test),
    /// The second input if the first is not zero, and otherwise the third.
    Select,
    Math(Math),

    /// The address of the thread block.
    Thread,
    /// The ID of an object's class, or 0 for null.
    ClassId,
    /// The address of the class that has an ID.
    ClassAddress,
    /// The length of an array, or 0 for null.
    Length,
    /// Whether a class ID is that of this class.
    IsExactly(ClassRef),
    /// Whether a class ID is that of this class or of a subtype.
    IsSubtype(ClassRef),
    /// Whether an array with the first class ID can hold an object with the second.
    CanStore,
    /// The address of the method that a class ID selects for this interface method, or 0 if it has not been selected
    /// yet.
    Selected(MethodRef),

    Load(Access),
    /// The value is the last input.
    Store(Access),
    /// Gives the old value.
    Atomic(Atomic, Access),
    Fence(Order),
    /// Keeps its inputs reachable up to here.
    KeepAlive,

    /// Deoptimizes unless `(input != 0) == expected`.
    Guard(bool),
    /// Stands for control having reached its block. A node that is safe only on one side of a branch depends on that
    /// side's anchor, and so is never hoisted above the branch.
    Anchor,
    /// Marks a loop's preheader. Its frame state is for the guards that are hoisted there.
    Preheader,
    /// A safepoint poll.
    Poll(ScopeId),
    /// The poll at the start of a method, which also checks for stack overflow.
    Enter(ScopeId),
    /// Follows an inline native call. Deoptimizes if that has thrown, or if the code was invalidated meanwhile.
    AfterNative(ScopeId),
    /// Allocates an instance, or an array whose length is the input.
    New(ClassRef, ScopeId),
    Lock(ScopeId),
    /// If it has a frame state, it deoptimizes when the thread is not the owner.
    Unlock,
    Call(Callee, ScopeId),
    /// The second result register of its input, which is a call. For a leaf, 0 means that the leaf has declined.
    SecondResult,
}

/// A comparison. Each is false if an operand is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Equal,
    Less,
    /// Only for floats.
    LessOrEqual,
    /// Unsigned.
    Below,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    CompareExchange,
    Swap,
    Add,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Access {
    pub place: Place,
    /// In bytes, added to the address that the inputs give.
    pub offset: i32,
    pub ty: Type,
    pub alias: Alias,
    pub order: Order,
}

/// The addressing mode: what the first inputs of an access are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Object,
    /// An array and an index.
    Element,
    /// An object and a `long` offset.
    ObjectOffset,
    /// As `ObjectOffset`, or null and an address.
    ObjectOrAddress,
    Address,
    /// The thread block, which takes no input.
    Thread,
}

/// The alias class. Two accesses can touch the same memory only if their classes are equal, or one is `Any`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Alias {
    Field(FieldRef),
    /// A field that only its constructor changes.
    Final(FieldRef),
    /// A field read in a `@Scoped` method, such as whether a memory session is open. As `Field`, but the loaded value
    /// holds only until the next safepoint.
    Scoped(FieldRef),
    Element(Type),
    /// `Thread.currentThread()`, which no call changes.
    CurrentThread,
    /// Never changes.
    Immutable,
    /// Loads are never merged or moved, and stores change nothing that the compiler tracks.
    Untracked,
    /// May touch any memory, as `Unsafe` can. A store is a barrier.
    Any,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Callee {
    /// The first input is the address of the method's record.
    Java,
    /// A Rust function that reaches no safepoint, and whether it leaves memory unchanged.
    Leaf(usize, bool),
    /// A Rust function and its data.
    Closure(usize, usize),
    /// A JNI function. Its address is the first input, and the class or the receiver is the second.
    C,
    /// An inline native call, whose inputs are the parameters that its moves are for.
    Foreign(&'static Moves),
}

impl Access {
    pub fn plain(place: Place, offset: i32, ty: Type, alias: Alias) -> Access {
        Access { place, offset, ty, alias, order: Order::Plain }
    }

    /// Whether load elimination may reuse what this access has read or written.
    pub fn is_tracked(self) -> bool {
        self.order == Order::Plain
            && matches!(self.alias, Alias::Field(_) | Alias::Final(_) | Alias::Element(_) | Alias::CurrentThread)
    }
}

impl Op {
    /// Whether equal inputs always give an equal result, and nothing else happens.
    pub fn is_pure(self) -> bool {
        use Op::*;
        match self {
            Binary(_) | Convert(_) | Compare(_) | Select | Math(_) => true,
            ClassId | ClassAddress | Length | IsExactly(_) | IsSubtype(_) | CanStore => true,
            Load(access) => access.alias == Alias::Immutable,
            _ => false,
        }
    }

    /// Whether the node can go when nothing uses it.
    pub fn is_removable(self) -> bool {
        match self {
            Op::Phi | Op::Parameter(_) | Op::SecondResult | Op::Selected(_) | Op::Anchor => true,
            Op::Load(access) => access.order == Order::Plain,
            _ => self.is_pure(),
        }
    }

    /// Whether it is safe only for objects of the right class, or forwards an object or its class to such a node. It
    /// must then keep the dependencies of its inputs when those are replaced.
    pub fn relies_on_types(self) -> bool {
        use Op::*;
        matches!(self, Load(_) | Store(_) | Phi | Select | ClassId | ClassAddress | CanStore)
    }

    /// Whether it may change any memory that is not final, or make other threads' changes visible.
    pub fn is_barrier(self) -> bool {
        match self {
            Op::Load(access) => access.order != Order::Plain,
            Op::Store(access) => access.order != Order::Plain || access.alias == Alias::Any,
            Op::Call(Callee::Leaf(_, is_pure), _) => !is_pure,
            _ => matches!(self, Op::Atomic(..) | Op::Fence(_) | Op::Lock(_) | Op::Unlock | Op::Call(..)),
        }
    }

    /// Whether the thread can stop here, so that objects move or the code is invalidated.
    pub fn is_safepoint(self) -> bool {
        matches!(self, Op::Poll(_) | Op::Enter(_) | Op::AfterNative(_) | Op::New(..) | Op::Lock(_))
            || self.is_full_call()
    }

    /// Whether it is a call that is a safepoint each time, not only on a slow path.
    pub fn is_full_call(self) -> bool {
        match self {
            Op::Call(Callee::Leaf(..), _) => false,
            Op::Call(Callee::Foreign(moves), _) => !moves.is_critical,
            _ => matches!(self, Op::Call(..)),
        }
    }
}
