//! `System.arraycopy` between arrays of one known primitive type. The bounds checks are inlined, and the copy is a
//! critical call (no safepoint, no stub): see the benchmark `compute/strings`.

use super::intrinsics::Replacement;
use super::{Builder, Step};
use crate::arch::move_bytes;
use crate::classfile::{Operator, Type};
use crate::compiler::ir::{Callee, Op, Test, Value};
use crate::metadata::{ARRAY_ELEMENTS, Moves};
use std::sync::LazyLock;

/// A call whose frequency is below this is not worth the larger graph.
const COMMON: f32 = 0.01;

unsafe extern "C" fn move_elements(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: compiled code has tested both ranges, and no object moves during a critical call.
    unsafe { move_bytes(from, to, bytes) }
}

static MOVES: LazyLock<&Moves> = LazyLock::new(|| {
    Moves::to_rust([Type::Reference, Type::Reference, Type::Long], true).expect("they fit in registers").intern()
});

impl Builder<'_> {
    pub(super) fn array_copy(&mut self, arguments: &[Value]) -> Replacement {
        let &[from, from_start, to, to_start, count] = arguments else { return None };
        let [class, other] = [from, to].map(|array| self.type_of(array).class);
        let element = class.filter(|_| class == other)?.element_type().filter(|&ty| ty != Type::Reference)?;
        (!self.frames.is_empty() && self.frequency() > COMMON)
            .then(|| self.copy_elements(element, [(from, from_start), (to, to_start)], count).map(|()| None))
    }

    fn copy_elements(&mut self, element: Type, sides: [(Value, Value); 2], count: Value) -> Step {
        // OR together values that are all non-negative if the copy is in bounds.
        // None can overflow unless an earlier one is negative.
        let mut margins = count;
        for (array, start) in sides {
            let length = self.length(array)?;
            let latest = self.binary(Operator::Sub, length, count);
            let spare = self.binary(Operator::Sub, latest, start);
            margins = [start, latest, spare].into_iter().fold(margins, |all, it| self.binary(Operator::Or, all, it));
        }
        let zero = self.graph.int(0);
        let is_outside = self.test(Test::Less, margins, zero);
        self.check(!is_outside)?;

        let mut inputs = vec![self.address(move_elements as *const (), "move_elements")];
        let bytes = |this: &mut Self, elements| {
            let elements = this.convert(elements, Type::Long);
            this.with_number(Operator::Mul, elements, element.bytes() as i64)
        };
        for (array, start) in sides {
            let skipped = bytes(self, start);
            inputs.extend([array, self.add(skipped, ARRAY_ELEMENTS as i64)]);
        }
        inputs.push(bytes(self, count));
        let scope = self.scope();
        self.effect(Op::Call(Callee::Foreign(&MOVES), scope), None, &inputs);
        Ok(())
    }
}
