//! Adding nodes, with folding and value numbering; and conditions.

use super::Builder;
use crate::classfile::{self, Kind, Operator, Type};
use crate::compiler::ir::{Math, Op, ReferenceType, StateId, Test, Value, Values};
use crate::compiler::passes::Proof;
use std::fmt::Display;

/// The condition that `value` is nonzero (if `is_set`), or that it is zero.
#[derive(Clone, Copy)]
pub struct Condition {
    pub value: Value,
    pub is_set: bool,
}

impl std::ops::Not for Condition {
    type Output = Condition;

    fn not(self) -> Condition {
        Condition { is_set: !self.is_set, ..self }
    }
}

impl Builder<'_> {
    pub(super) fn is_reference(&self, value: Value) -> bool {
        self.graph.kind(value) == Kind::Reference
    }

    pub(super) fn null(&mut self) -> Value {
        self.graph.number(Kind::Reference, 0)
    }

    /// The address of one of the VM's records. `label` is for the printer.
    pub(super) fn address<T>(&mut self, record: *const T, label: impl Display) -> Value {
        let address = self.graph.number(Kind::Long, record.expose_provenance() as i64);
        if let Some(labels) = &mut self.graph.labels {
            labels.insert(address, format!("<{label}>"));
        }
        address
    }

    pub(super) fn pure(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Value {
        self.pure_after(op, kind, inputs, &[])
    }

    /// A pure node that is safe only after `dependencies`.
    pub(super) fn pure_after(&mut self, op: Op, kind: Kind, inputs: &[Value], dependencies: &[Value]) -> Value {
        if let Some(folded) = self.graph.fold(op, kind, inputs) {
            return folded;
        }
        let block = self.path.block;
        self.values.find_or_insert(&mut self.graph, block, (op, kind, inputs.into()), |graph| {
            let node = graph.append(block, op, Some(kind), inputs);
            graph.add_dependencies(node, dependencies);
            node
        })
    }

    /// Adds a node with a side effect. No later guard may deoptimize to a state before it, which would repeat it.
    pub(super) fn effect(&mut self, op: Op, kind: Option<Kind>, inputs: &[Value]) -> Value {
        self.path.states = [None; 2];
        if op.is_barrier() {
            self.path.memory.forget_mutable();
        }
        self.graph.append(self.path.block, op, kind, inputs)
    }

    /// As [`Self::effect`], for a node that can deoptimize to `state`.
    pub(super) fn safepoint(&mut self, op: Op, kind: Option<Kind>, inputs: &[Value], state: Option<StateId>) -> Value {
        let node = self.effect(op, kind, inputs);
        self.graph.nodes[node].state = state;
        node
    }

    pub(super) fn binary(&mut self, operator: Operator, mut left: Value, mut right: Value) -> Value {
        use Operator::*;
        let kind = self.graph.kind(left);
        if self.graph.integer(left).is_some() && matches!(operator, Add | Mul | And | Or | Xor) {
            (left, right) = (right, left);
        }
        match (operator, self.graph.integer(right)) {
            (Sub, Some(amount)) => self.add(left, amount.wrapping_neg()),
            (Add, Some(amount)) if self.graph.op(left) == Op::Binary(Add) => {
                match self.graph.integer(self.graph.input(left, 1)) {
                    Some(earlier) => self.add(self.graph.input(left, 0), earlier.wrapping_add(amount)),
                    None => self.pure(Op::Binary(Add), kind, &[left, right]),
                }
            }
            (Mul, Some(factor)) if factor > 1 && factor.count_ones() == 1 => {
                let distance = self.graph.int(factor.trailing_zeros() as i32);
                self.pure(Op::Binary(Shl), kind, &[left, distance])
            }
            (And, Some(mask @ 0..64)) if kind == Kind::Long => {
                let left = self.with_low_bits_of(left, mask, 0);
                self.pure(Op::Binary(And), kind, &[left, right])
            }
            _ => self.pure(Op::Binary(operator), kind, &[left, right]),
        }
    }

    /// A simpler value that agrees with `value` in every bit up to the highest of `mask`. This drops a scaled index
    /// from an alignment check such as `(base + 8 * i) & 7`, which makes the check loop-invariant.
    fn with_low_bits_of(&mut self, value: Value, mask: i64, depth: usize) -> Value {
        const DEEPEST: usize = 8;
        let (Op::Binary(operator), ..DEEPEST) = (self.graph.op(value), depth) else { return value };
        let (left, right) = (self.graph.input(value, 0), self.graph.input(value, 1));
        let is_beyond = |factor: i64| factor != 0 && mask >> factor.trailing_zeros() == 0;
        match (operator, self.graph.integer(right)) {
            (Operator::Shl, Some(distance @ 0..63)) if is_beyond(1 << distance) => self.graph.number(Kind::Long, 0),
            (Operator::Mul, Some(factor)) if is_beyond(factor) => self.graph.number(Kind::Long, 0),
            (Operator::Or, Some(_)) => {
                let left = self.with_low_bits_of(left, mask, depth + 1);
                self.binary(operator, left, right)
            }
            (Operator::Add, None) if self.graph.op(right) != Op::Binary(Operator::Add) => {
                let right = self.with_low_bits_of(right, mask, depth + 1);
                self.binary(operator, left, right)
            }
            _ => value,
        }
    }

    pub(super) fn add(&mut self, value: Value, amount: i64) -> Value {
        self.with_number(Operator::Add, value, amount)
    }

    pub(super) fn with_number(&mut self, operator: Operator, value: Value, number: i64) -> Value {
        let number = self.graph.number(if operator.is_shift() { Kind::Int } else { self.graph.kind(value) }, number);
        self.binary(operator, value, number)
    }

    pub(super) fn math(&mut self, math: Math, inputs: &[Value]) -> Value {
        self.pure(Op::Math(math), self.graph.kind(inputs[0]), inputs)
    }

    pub(super) fn convert(&mut self, value: Value, to: Type) -> Value {
        self.pure(Op::Convert(to), to.kind().expect("it is a number's type"), &[value])
    }

    /// Narrows the value as storing it in a variable of type `ty` would.
    pub(super) fn narrow(&mut self, value: Value, ty: Type) -> Value {
        match ty {
            Type::Boolean => self.with_number(Operator::And, value, 1),
            Type::Byte | Type::Char | Type::Short => self.convert(value, ty),
            _ => value,
        }
    }

    pub(super) fn select(&mut self, condition: Condition, yes: Value, no: Value) -> Value {
        let [first, second] = if condition.is_set { [yes, no] } else { [no, yes] };
        match self.holds(condition) {
            Some(holds) => [no, yes][usize::from(holds)],
            None => self.pure(Op::Select, self.graph.kind(yes), &[condition.value, first, second]),
        }
    }

    /// 1 if the condition holds, and otherwise 0.
    pub(super) fn boolean(&mut self, condition: Condition) -> Value {
        match self.holds(condition) {
            Some(holds) => self.graph.int(holds.into()),
            None => self.with_number(Operator::Xor, condition.value, (!condition.is_set).into()),
        }
    }

    pub(super) fn constant_condition(&mut self, holds: bool) -> Condition {
        Condition { value: self.graph.int(1), is_set: holds }
    }

    pub(super) fn predicate(&mut self, op: Op, inputs: &[Value]) -> Condition {
        Condition { value: self.pure(op, Kind::Int, inputs), is_set: true }
    }

    pub(super) fn test(&mut self, test: Test, left: Value, right: Value) -> Condition {
        let is_swapped = test == Test::Equal && self.graph.is_constant(left) && self.graph.integer(right).is_none();
        let (left, right) = if is_swapped { (right, left) } else { (left, right) };
        match (test, self.graph.integer(right)) {
            (Test::Equal, Some(number @ (0 | 1))) if self.graph.is_boolean(left) => {
                let is_negated = self.graph.op(left) == Op::Binary(Operator::Xor)
                    && self.graph.integer(self.graph.input(left, 1)) == Some(1);
                let value = if is_negated { self.graph.input(left, 0) } else { left };
                Condition { value, is_set: (number == 1) != is_negated }
            }
            (Test::Equal, Some(0)) if self.is_reference(left) && self.type_of(left).is_non_null => {
                self.constant_condition(false)
            }
            (Test::Equal, _) if self.is_reference(left) => self.same_object(left, right),
            _ => self.predicate(Op::Compare(test), &[left, right]),
        }
    }

    pub(super) fn is_zero(&mut self, value: Value) -> Condition {
        let zero = self.graph.number(self.graph.kind(value), 0);
        self.test(Test::Equal, value, zero)
    }

    /// `unordered` is the three-way result if an operand is NaN: -1 for `fcmpl` and `dcmpl`, 1 for `fcmpg` and `dcmpg`,
    /// and 0 for integers. A condition that holds for NaN is built as the negation of one that does not.
    pub(super) fn compare(
        &mut self,
        condition: classfile::Condition,
        unordered: i8,
        left: Value,
        right: Value,
    ) -> Condition {
        use classfile::Condition::*;
        match (condition, unordered) {
            (Eq, _) => self.test(Test::Equal, left, right),
            (Lt, 0 | 1) => self.test(Test::Less, left, right),
            (Gt, 0 | -1) => self.test(Test::Less, right, left),
            (Le, 1) => self.test(Test::LessOrEqual, left, right),
            (Ge, -1) => self.test(Test::LessOrEqual, right, left),
            _ => !self.compare(condition.negated(), unordered, left, right),
        }
    }

    /// Whether the condition holds on this path, if that is known.
    pub(super) fn holds(&self, condition: Condition) -> Option<bool> {
        let (is_set, _) = self.conditions.find(&self.graph, condition.value, self.path.block)?;
        Some(is_set == condition.is_set)
    }

    /// Why a condition that has just been checked holds. A constant needs no proof.
    pub(super) fn proof_of(&self, condition: Condition) -> Option<Proof> {
        self.conditions.find(&self.graph, condition.value, self.path.block)?.1
    }

    /// Checks the condition, and gives the dependencies of a node that relies on it.
    pub(super) fn check_for(&mut self, condition: Condition) -> super::Step<Values> {
        self.check(condition)?;
        Ok(self.proof_of(condition).map(|proof| proof.dependency(&mut self.graph)).into_iter().collect())
    }

    /// Records that a condition holds, and what that shows about a reference's type.
    pub(super) fn learn(&mut self, Condition { value, is_set }: Condition, proof: Proof) {
        self.conditions.insert(value, is_set, proof);
        let Some(&subject) = self.graph.nodes[value].inputs.first() else { return };
        let object = (self.graph.op(subject) == Op::ClassId).then(|| self.graph.input(subject, 0));
        let (object, ty) = match (self.graph.op(value), is_set, object) {
            (Op::IsExactly(class), true, Some(object)) => (object, ReferenceType::exactly(class)),
            (Op::IsSubtype(class), true, Some(object)) => (object, ReferenceType::non_null(Some(class))),
            (Op::Compare(Test::Equal), false, _) if self.graph.input(value, 1) == self.null() => {
                (subject, ReferenceType::non_null(None))
            }
            _ => return,
        };
        self.learn_type(object, ty, Some(proof));
    }
}
