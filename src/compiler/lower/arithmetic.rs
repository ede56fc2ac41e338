//! Arithmetic, conversions and comparisons.

use super::{Lowering, type_of};
use crate::classfile::{Kind, Operator, Type};
use crate::compiler::ir::{Math, Test, Value};
use crate::compiler::runtime;
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData};

impl Lowering<'_, '_> {
    pub(super) fn binary(&mut self, operator: Operator, left: Value, right: Value) -> clif::Value {
        use Operator::*;
        let kind = self.graph.kind(left);
        let is_float = matches!(kind, Kind::Float | Kind::Double);
        if is_float && operator == Rem {
            let (a, b) = (self.register_bits(left), self.register_bits(right));
            let bits = self.compute_in_slow_path(
                if kind == Kind::Float { runtime::float_remainder } else { runtime::double_remainder },
                a,
                Some(b),
            );
            return self.value_of_bits(bits, kind);
        }
        let (a, b) = (self.get(left), self.get(right));
        if let (false, Div | Rem) = (is_float, operator) {
            return self.divide(operator, a, b, self.graph.integer(right));
        }
        let at = self.at.ins();
        match (operator, is_float) {
            (Add, true) => at.fadd(a, b),
            (Sub, true) => at.fsub(a, b),
            (Mul, true) => at.fmul(a, b),
            (Div | Rem, _) => at.fdiv(a, b),
            (Add, false) => at.iadd(a, b),
            (Sub, false) => at.isub(a, b),
            (Mul, false) => at.imul(a, b),
            (Shl, _) => at.ishl(a, b),
            (Shr, _) => at.sshr(a, b),
            (Ushr, _) => at.ushr(a, b),
            (And, _) => at.band(a, b),
            (Or, _) => at.bor(a, b),
            (Xor, _) => at.bxor(a, b),
        }
    }

    /// Integer division or remainder. `divisor` is the value of `b`, if that is a constant. A guard has excluded 0.
    fn divide(&mut self, operator: Operator, a: clif::Value, b: clif::Value, divisor: Option<i64>) -> clif::Value {
        if let Some(divisor) = divisor.filter(|divisor| divisor.unsigned_abs() > 1) {
            let quotient = self.divide_by(a, divisor);
            let product = self.at.ins().imul(quotient, b);
            return if operator == Operator::Div { quotient } else { self.at.ins().isub(a, product) };
        }
        if operator == Operator::Rem {
            return self.at.ins().srem(a, b);
        }
        // `MIN_VALUE / -1` wraps in Java, but `sdiv` traps on it. So division by -1 is a negation. Cranelift's `srem`
        // needs no such case.
        let (join, negated) = (self.new_block(self.is_cold), self.at.ins().ineg(a));
        let is_plain = self.at.ins().icmp_imm_s(IntCC::NotEqual, b, -1);
        self.continue_if(is_plain, join, &[negated]);
        let quotient = self.at.ins().sdiv(a, b);
        self.jump(join, &[quotient]);
        self.at.goto_bottom(join);
        let ty = self.type_at(a);
        self.at.func.dfg.append_block_param(join, ty)
    }

    /// Signed division by a constant other than 0, 1 and -1, as a multiplication by a magic number (Granlund and
    /// Montgomery). The shifted product rounds down, so a negative dividend needs 1 added to round towards zero.
    fn divide_by(&mut self, a: clif::Value, divisor: i64) -> clif::Value {
        let (ty, size) = (self.type_at(a), u128::from(divisor.unsigned_abs()));
        let (bits, log) = (ty.bits(), size.next_power_of_two().ilog2());
        let reciprocal = self.long(((1 << (bits + log - 1)) / size + 1) as usize);
        let floor = if ty == I32 {
            let wide = self.at.ins().sextend(I64, a);
            let product = self.at.ins().imul(wide, reciprocal);
            let floor = self.at.ins().sshr_imm_u(product, i64::from(bits + log - 1));
            self.at.ins().ireduce(I32, floor)
        } else {
            // The magic number has its top bit set, so `smulhi` reads it as 2^64 too small. Adding `a` corrects that.
            let high = self.at.ins().smulhi(a, reciprocal);
            let high = self.at.ins().iadd(high, a);
            self.at.ins().sshr_imm_u(high, i64::from(log - 1))
        };
        let sign = self.at.ins().sshr_imm_u(a, i64::from(bits - 1));
        if divisor > 0 { self.at.ins().isub(floor, sign) } else { self.at.ins().isub(sign, floor) }
    }

    pub(super) fn convert(&mut self, input: Value, to: Type) -> clif::Value {
        let (value, wanted) = (self.get(input), to.kind().map_or(I32, type_of));
        let from = self.type_at(value);
        if let Type::Byte | Type::Char | Type::Short = to {
            let narrow = self.at.ins().ireduce(if to == Type::Byte { I8 } else { I16 }, value);
            return if to == Type::Char {
                self.at.ins().uextend(I32, narrow)
            } else {
                self.at.ins().sextend(I32, narrow)
            };
        }
        let at = self.at.ins();
        match (from.is_float(), wanted.is_float(), wanted.bits() > from.bits()) {
            (false, false, true) => at.sextend(wanted, value),
            (false, false, false) => at.ireduce(wanted, value),
            (false, true, _) => at.fcvt_from_sint(wanted, value),
            (true, false, _) => at.fcvt_to_sint_sat(wanted, value),
            (true, true, true) => at.fpromote(wanted, value),
            (true, true, false) => at.fdemote(wanted, value),
        }
    }

    pub(super) fn compare(&mut self, test: Test, left: Value, right: Value) -> clif::Value {
        let (a, b) = (self.get(left), self.get(right));
        let (integers, floats) = match test {
            Test::Equal => (IntCC::Equal, FloatCC::Equal),
            Test::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
            Test::LessOrEqual => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            Test::Below => (IntCC::UnsignedLessThan, FloatCC::LessThan),
        };
        match self.type_at(a).is_float() {
            true => self.at.ins().fcmp(floats, a, b),
            false if self.graph.integer(left).is_some() => self.at.ins().icmp(integers.swap_args(), b, a),
            false => self.at.ins().icmp(integers, a, b),
        }
    }

    pub(super) fn math(&mut self, math: Math, inputs: &[Value], kind: Kind) -> clif::Value {
        let inputs: Vec<_> = inputs.iter().map(|&input| self.get(input)).collect();
        let (a, ty, at) = (inputs[0], type_of(kind), self.at.ins());
        match math {
            Math::Negate if ty.is_float() => at.fneg(a),
            Math::Negate => at.ineg(a),
            Math::Absolute if ty.is_float() => at.fabs(a),
            Math::Absolute => at.iabs(a),
            Math::Minimum => at.smin(a, inputs[1]),
            Math::Maximum => at.smax(a, inputs[1]),
            Math::SquareRoot => at.sqrt(a),
            Math::Floor => at.floor(a),
            Math::Ceiling => at.ceil(a),
            Math::Nearest => at.nearest(a),
            Math::MultiplyAdd => at.fma(a, inputs[1], inputs[2]),
            Math::MultiplyHigh => at.smulhi(a, inputs[1]),
            Math::LeadingZeros => at.clz(a),
            Math::TrailingZeros => at.ctz(a),
            Math::CountOnes => at.popcnt(a),
            Math::SwapBytes => at.bswap(a),
            Math::RotateLeft => at.rotl(a, inputs[1]),
            Math::RotateRight => at.rotr(a, inputs[1]),
            Math::Reinterpret => at.bitcast(ty, MemFlagsData::new(), a),
        }
    }
}
