//! Whether two versions of a method have *equivalent* code, as JVMTI defines it: the same instructions, except that each
//! names an equal constant in its own pool.

use super::{Bytecode, ClassFile, Constant, CpIndex, Instruction};

/// Dynamic constants can name each other in a cycle. Those nested deeper than this count as different.
const MAX_DEPTH: u8 = 8;

#[derive(Clone, Copy)]
struct Files<'f, 'a>(&'f ClassFile<'a>, &'f ClassFile<'a>);

pub fn is_equivalent<'a>(old: (&ClassFile<'a>, Bytecode<'a>), new: (&ClassFile<'a>, Bytecode<'a>)) -> bool {
    let files = Files(old.0, new.0);
    let (old, new) = (old.1, new.1);
    let is_same_instruction = |(bci, instruction): (super::Bci, Instruction)| {
        let (Some((_, end)), Some((other, _))) = (old.instruction(bci), new.instruction(bci)) else { return false };
        match constant_of(instruction).zip(constant_of(other)) {
            // Whatever follows the index is a count, which is compared as it is.
            Some((ours, theirs)) => {
                let counts = (bci.index() + 3).min(end.index())..end.index();
                old.bytes[bci.index()] == new.bytes[bci.index()]
                    && old.bytes.get(counts.clone()) == new.bytes.get(counts)
                    && files.are_equal(ours, theirs, 0)
            }
            None => old.bytes.get(bci.index()..end.index()) == new.bytes.get(bci.index()..end.index()),
        }
    };
    (old.bytes.len(), old.max_locals) == (new.bytes.len(), new.max_locals)
        && old.handlers().len() == new.handlers().len()
        && old.handlers().zip(new.handlers()).all(|(ours, theirs)| {
            (ours.start, ours.end, ours.target) == (theirs.start, theirs.end, theirs.target)
                && files.are_equal(ours.class, theirs.class, 0)
        })
        && old.instructions().all(is_same_instruction)
}

fn constant_of(instruction: Instruction) -> Option<CpIndex> {
    use Instruction::*;
    match instruction {
        Constant(index) | WideConstant(index) | Invoke(_, index) | NewMultiArray(index, _) => Some(index),
        GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => Some(index),
        New(index) | NewReferenceArray(index) | CheckCast(index) | InstanceOf(index) => Some(index),
        _ => None,
    }
}

impl Files<'_, '_> {
    fn are_equal(self, ours: CpIndex, theirs: CpIndex, depth: u8) -> bool {
        use Constant::*;
        let (old, new) = (&self.0.pool, &self.1.pool);
        let equal = |ours, theirs| self.are_equal(ours, theirs, depth + 1);
        let is_same_member = || {
            let (ours, theirs) = (old.member(ours), new.member(theirs));
            (ours.name, ours.descriptor) == (theirs.name, theirs.descriptor) && equal(ours.class, theirs.class)
        };
        if depth > MAX_DEPTH || old.tag(ours) != new.tag(theirs) {
            return false;
        }
        match (old.get(ours), new.get(theirs)) {
            (Some(Float(a)), Some(Float(b))) => a.to_bits() == b.to_bits(),
            (Some(Double(a)), Some(Double(b))) => a.to_bits() == b.to_bits(),
            (Some(Class(a) | String(a) | MethodType(a)), Some(Class(b) | String(b) | MethodType(b))) => equal(a, b),
            (Some(Field { .. } | Method { .. }), _) => is_same_member(),
            (Some(MethodHandle { kind, member }), Some(MethodHandle { kind: other_kind, member: other })) => {
                kind == other_kind && equal(member, other)
            }
            (
                Some(Dynamic { bootstrap: a, .. } | InvokeDynamic { bootstrap: a, .. }),
                Some(Dynamic { bootstrap: b, .. } | InvokeDynamic { bootstrap: b, .. }),
            ) => {
                let row = |file: &ClassFile, row: u16| {
                    let found = file.attributes.bootstrap_methods(&file.pool).nth(row.into());
                    found.map(|(handle, arguments)| [vec![handle], arguments].concat()).unwrap_or_default()
                };
                let (a, b) = (row(self.0, a), row(self.1, b));
                is_same_member() && a.len() == b.len() && a.into_iter().zip(b).all(|(a, b)| equal(a, b))
            }
            (a, b) => a == b,
        }
    }
}
