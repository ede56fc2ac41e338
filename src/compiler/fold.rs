//! Constant folding and algebraic identities: what a pure node equals, where its inputs and their types decide that.

use super::ir::{Graph, Math, Op, ReferenceType, Test, Value};
use crate::classfile::{Kind, Operator, Type};
use crate::heap::Element;
use crate::interpreter::{Number, with_number};

impl Graph {
    /// An existing value or a constant that equals `op` applied to `inputs`, if one is known. `kind` is the result's.
    pub fn fold(&mut self, op: Op, kind: Kind, inputs: &[Value]) -> Option<Value> {
        let bits = |index: usize| if let Op::Number(bits) = self.op(inputs[index]) { Some(bits) } else { None };
        let folded = match op {
            Op::Binary(operator) => match bits(0).zip(bits(1)) {
                Some((a, b)) => with_number!(kind, T => {
                    Number::apply(T::from_register(a), operator as u8, T::from_register(b))?.to_register()
                }),
                None => return self.identity(operator, kind, inputs[0], inputs[1]),
            },
            Op::Convert(to) => match bits(0) {
                Some(bits) => with_number!(self.kind(inputs[0]), T => T::from_register(bits).convert(to)),
                None => return self.needless_conversion(to, inputs[0]),
            },
            Op::Math(Math::Negate) if matches!(kind, Kind::Int | Kind::Long) => bits(0)?.wrapping_neg(),
            Op::Math(Math::Reinterpret) if self.op(inputs[0]) == op => return Some(self.input(inputs[0], 0)),
            Op::Compare(test) => self.comparison(test, inputs[0], inputs[1])?.into(),
            Op::Select if inputs[1] == inputs[2] => return Some(inputs[1]),
            Op::Select => return bits(0).map(|chosen| inputs[if chosen != 0 { 1 } else { 2 }]),
            Op::ClassId => match self.nodes[inputs[0]].ty {
                ReferenceType { class: Some(class), is_exact: true, is_non_null: true } => class.id.0.into(),
                // The only numeric constant that is a reference is null, whose class ID is 0.
                _ => bits(0)?,
            },
            // The length is the allocation's input. In dead code it may allocate an instance, which has no input.
            Op::Length if matches!(self.op(inputs[0]), Op::New(..)) => {
                return self.nodes[inputs[0]].inputs.first().copied();
            }
            Op::IsExactly(class) => (bits(0)? == u64::from(class.id.0)).into(),
            _ => return None,
        };
        Some(self.number(kind, folded as i64))
    }

    fn identity(&mut self, operator: Operator, kind: Kind, left: Value, right: Value) -> Option<Value> {
        use Operator::*;
        if operator == Sub && matches!(kind, Kind::Int | Kind::Long) {
            match self.nodes[left].inputs[..] {
                _ if left == right => return Some(self.number(kind, 0)),
                [first, second] if self.op(left) == Op::Binary(Add) && first == right => return Some(second),
                _ => {}
            }
        }
        match (operator, self.integer(right)?) {
            (Add | Sub | Or | Xor | Shl | Shr | Ushr, 0) | (Mul | Div, 1) | (And, -1) => Some(left),
            (Mul | And, 0) => Some(right),
            (And, 1) if kind == Kind::Int && self.is_boolean(left) => Some(left),
            _ => None,
        }
    }

    fn needless_conversion(&self, to: Type, value: Value) -> Option<Value> {
        match self.op(value) {
            Op::Convert(Type::Long) if to == Type::Int => {
                Some(self.input(value, 0)).filter(|&v| self.kind(v) == Kind::Int)
            }
            Op::Convert(earlier) if earlier == to => Some(value),
            Op::Load(access) if access.ty == to => Some(value),
            _ => None,
        }
    }

    fn comparison(&self, test: Test, left: Value, right: Value) -> Option<bool> {
        let kind = self.kind(left);
        match (self.op(left), self.op(right)) {
            (Op::Number(a), Op::Number(b)) if test == Test::Below => Some(a < b),
            (Op::Number(a), Op::Number(b)) => with_number!(kind, T => {
                let (a, b) = (T::from_register(a), T::from_register(b));
                Some(test != Test::Equal && a < b || test != Test::Less && a == b)
            }),
            _ if matches!(kind, Kind::Float | Kind::Double) => None,
            _ if left == right => Some(test == Test::Equal),
            (_, Op::Number(0)) if self.nodes[left].ty.is_non_null => Some(false),
            // Different constants are different objects, and a new object differs from all others.
            (Op::New(..) | Op::Object(_), Op::New(..) | Op::Object(_) | Op::Number(_)) => Some(false),
            (Op::Length, Op::Number(0)) if test == Test::Less => Some(false),
            (Op::Binary(Operator::And), Op::Number(limit)) if test == Test::Below => {
                matches!(self.op(self.input(left, 1)), Op::Number(mask) if mask < limit).then_some(true)
            }
            _ => None,
        }
    }

    /// Whether the value is 0 or 1.
    pub fn is_boolean(&self, value: Value) -> bool {
        match self.op(value) {
            Op::Compare(_) | Op::IsExactly(_) | Op::IsSubtype(_) | Op::CanStore => true,
            Op::Number(bits) => bits <= 1 && self.kind(value) == Kind::Int,
            Op::Binary(Operator::Xor | Operator::Or) => {
                self.nodes[value].inputs.iter().all(|&input| self.is_plain_boolean(input))
            }
            _ => false,
        }
    }

    /// As `is_boolean`, but does not look through `Xor` and `Or`, which bounds the recursion.
    fn is_plain_boolean(&self, value: Value) -> bool {
        !matches!(self.op(value), Op::Binary(_)) && self.is_boolean(value)
    }
}
