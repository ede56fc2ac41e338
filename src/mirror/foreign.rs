//! The linker's own objects: `VMStorage`, which names a register or a stack slot, and `NativeEntryPoint`.

use super::known_fields;
use crate::arch::image::Word;
use crate::classfile::{MethodDescriptor, Type};
use crate::heap::ObjRef;
use crate::metadata::{Move, Moves};

known_fields! {
    "jdk/internal/foreign/abi/NativeEntryPoint" { RECORD: i64 = "downcallStubAddress"; }
    "jdk/internal/foreign/abi/VMStorage" { KIND: i8 = "type"; INDEX: i32 = "indexOrOffset"; }
}

// The kinds of storage.
const INTEGER: i8 = 0;
const VECTOR: i8 = 1;
const STACK: i8 = 3;
const PLACEHOLDER: i8 = 4;

// x86's numbers for `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`, and for `rax`.
const ARGUMENT_REGISTERS: [usize; Word::INTEGERS] = [7, 6, 2, 1, 8, 9];
const RAX: usize = 0;
const RDX: usize = ARGUMENT_REGISTERS[2];

/// `None` if the object is no `NativeEntryPoint`.
#[inline]
pub fn moves_of(entry_point: ObjRef) -> Option<&'static Moves> {
    if entry_point.class().name != "jdk/internal/foreign/abi/NativeEntryPoint" {
        return None;
    }
    // SAFETY: the field is final, and holds what `makeDowncallStub` gave.
    unsafe { (RECORD.get(entry_point) as *const Moves).as_ref() }
}

/// Reads two arrays of `VMStorage`, for a method of that type. `None` if they name a place that Sunda does not know.
pub fn read_moves(ty: MethodDescriptor, arguments: ObjRef, results: ObjRef, is_critical: bool) -> Option<Moves> {
    let mut moves = Vec::new();
    for (parameter, storage) in ty.parameters().zip(arguments.ref_array()?.iter()) {
        // The offset parameter that follows an array has no storage of its own.
        if let Some(storage) = storage {
            moves.push(Move { ty: parameter.erased(), word: argument(storage)? });
        }
    }
    let is_whole = moves.iter().map(|it| it.slots()).sum::<usize>() == ty.parameter_slots();
    let results = results.ref_array()?;
    let mut offset = 0;
    let results = results.iter().map(|storage| {
        let word = result(storage?)?;
        let at = offset;
        offset += if word.is_float() { 16 } else { 8 };
        Some((word, at))
    });
    let results = results.collect::<Option<Box<_>>>().filter(|results| is_whole && results.len() <= 2)?;
    let result = Some(ty.result().erased()).filter(|&result| (result == Type::Void) == (results.len() != 1))?;
    // A call that is lent arrays pins them and makes the transition, so that collections go on while C has them.
    let is_critical = is_critical && moves.iter().all(|it| it.ty != Type::Reference);
    Some(Moves { arguments: moves.into(), result, results, is_critical, is_brief: is_critical, extends_ints: true })
}

fn argument(storage: ObjRef) -> Option<Word> {
    match (KIND.get(storage), usize::try_from(INDEX.get(storage)).ok()?) {
        (INTEGER, RAX) => Some(Word::FLOAT_COUNT),
        (INTEGER, number) => Word::integer(ARGUMENT_REGISTERS.iter().position(|&it| it == number)?),
        (VECTOR, number) => Word::float(number),
        (STACK, offset) if offset % 8 == 0 => Word::stack(offset / 8),
        (PLACEHOLDER, index) => [Word::FUNCTION, Word::RESULT_BUFFER, Word::STATE_BUFFER].get(index).copied(),
        _ => None,
    }
}

fn result(storage: ObjRef) -> Option<Word> {
    let place = (KIND.get(storage), usize::try_from(INDEX.get(storage)).ok()?);
    let index = [(INTEGER, RAX), (INTEGER, RDX), (VECTOR, 0), (VECTOR, 1)].iter().position(|&it| it == place)?;
    Some(Word::RESULTS[index])
}
