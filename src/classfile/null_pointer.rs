//! The messages of `NullPointerException`s that the VM throws (JEP 358), worked out from the bytecode alone.
//!
//! The text is HotSpot's to the letter, since tests and logs depend on it. That also fixes the order of the analysis:
//! it sweeps the code from the start, and stops on first reaching the failed instruction, without a fixed point.

use super::{Bci, Bytecode, ConstantPool, CpIndex, FieldType, Instruction, Invocation, Kind, MethodDescriptor, Type};
use smallvec::{SmallVec, smallvec};

/// How many field and array accesses of a chain are shown.
const MAX_DETAIL: u8 = 5;
/// Limits on the analysis and on the expression shown. Past them, the message says less.
const MAX_STEPS: usize = 1 << 22;
const MAX_TERMS: u8 = 200;

/// Says what the instruction at `bci` could not do, and what was null. `None` if it cannot throw the exception itself.
pub fn null_pointer_message(
    pool: &ConstantPool,
    code: &Bytecode,
    descriptor: MethodDescriptor,
    is_static: bool,
    bci: Bci,
) -> Option<String> {
    let instruction = code.instruction(bci)?.0;
    let mut message = failed_action(pool, instruction)?;
    let states = trace(pool, code, bci);
    let mut source = Decompiler { pool, code, descriptor, is_static, states, terms: MAX_TERMS };
    // The null reference is always the deepest operand.
    let depth = instruction.stack_effect(pool).0.checked_sub(1)?;
    if let Some((_, producer)) = source.producer(bci, depth) {
        let call = matches!(producer, Instruction::Invoke(invocation, _) if invocation != Invocation::Dynamic);
        message += if call { " because the return value of \"" } else { " because \"" };
        if let Some(expression) = source.expression(bci, depth, MAX_DETAIL) {
            message += &format!("{expression}\" is null");
        }
    }
    Some(message)
}

fn failed_action(pool: &ConstantPool, instruction: Instruction) -> Option<String> {
    use Instruction::*;
    let array = |element: Type| if element == Type::Byte { "byte/boolean" } else { element.keyword() };
    Some(match instruction {
        ArrayLoad(element) => format!("Cannot load from {} array", array(element)),
        ArrayStore(element) => format!("Cannot store to {} array", array(element)),
        ArrayLength => "Cannot read the array length".into(),
        Throw => "Cannot throw exception".into(),
        MonitorEnter => "Cannot enter synchronized block".into(),
        MonitorExit => "Cannot exit synchronized block".into(),
        GetField(field) => format!("Cannot read field \"{}\"", pool.member(field).name),
        PutField(field) => format!("Cannot assign field \"{}\"", pool.member(field).name),
        // A call of `<init>` means that the program is constructing the exception itself.
        Invoke(invocation, method) if invocation.has_receiver() && pool.member(method).name != "<init>" => {
            format!("Cannot invoke \"{}\"", method_name(pool, method))
        }
        _ => return None,
    })
}

fn member_name(pool: &ConstantPool, index: CpIndex) -> String {
    let member = pool.member(index);
    match pool.class_name(member.class).dotted().as_str() {
        "java.lang.Object" => format!("Object.{}", member.name),
        "java.lang.String" => format!("String.{}", member.name),
        class => format!("{class}.{}", member.name),
    }
}

fn method_name(pool: &ConstantPool, index: CpIndex) -> String {
    let shorten = |parameter: FieldType| {
        let name = parameter.to_string();
        let short =
            name.strip_prefix("java.lang.").filter(|rest| rest.starts_with("Object") || rest.starts_with("String"));
        short.unwrap_or(&name).to_owned()
    };
    let parameters: Vec<_> = MethodDescriptor(pool.member(index).descriptor).parameters().map(shorten).collect();
    format!("{}({})", member_name(pool, index), parameters.join(", "))
}

/// What is known before an instruction.
#[derive(Clone, Default)]
struct State {
    /// For each slot of the operand stack, the instruction that pushed it, if it is the same on every path.
    producers: SmallVec<[Option<Bci>; 4]>,
    /// Which of the first 64 local variables may no longer hold their arguments.
    written: u64,
}

impl State {
    fn apply(&mut self, pool: &ConstantPool, bci: Bci, instruction: Instruction) {
        let (pops, push) = instruction.stack_effect(pool);
        let popped: SmallVec<[_; 4]> = self.producers.drain(self.producers.len().saturating_sub(pops)..).collect();
        match instruction {
            Instruction::Shuffle(shuffle) => {
                self.producers.extend(shuffle.pushes.iter().map(|&from| *popped.get(usize::from(from))?));
            }
            Instruction::CheckCast(_) => self.producers.extend(popped),
            Instruction::Jsr(_) => self.producers.push(None),
            Instruction::Store(_, local) => self.written |= 1u64.checked_shl(local.into()).unwrap_or(0),
            _ => self.producers.extend(std::iter::repeat_n(Some(bci), push.map_or(0, Kind::slots))),
        }
    }

    fn merge(&mut self, other: &State) {
        self.written |= other.written;
        for (producer, other) in self.producers.iter_mut().zip(&other.producers) {
            if producer != other {
                *producer = None;
            }
        }
    }
}

/// The states by bytecode index, as far as they are needed to reach `goal`.
fn trace(pool: &ConstantPool, code: &Bytecode, goal: Bci) -> Vec<Option<State>> {
    let mut states = vec![None; code.bytes.len() + 1];
    states[0] = Some(State::default());
    for handler in code.handlers() {
        if let Some(state @ None) = states.get_mut(handler.target.index()) {
            *state = Some(State { producers: smallvec![None], written: 0 });
        }
    }
    let mut steps = 0;
    let mut grown = true;
    while std::mem::take(&mut grown) {
        let mut bci = Bci(0);
        while let Some((instruction, next)) = code.instruction(bci) {
            steps += next.index() - bci.index();
            if let Some(mut state) = states[bci.index()].clone() {
                state.apply(pool, bci, instruction);
                let mut reach = |target: Bci| {
                    let Some(known) = states.get_mut(target.index()).filter(|_| steps < MAX_STEPS) else { return };
                    match known {
                        Some(known) => state.merge(known),
                        None => grown = true,
                    }
                    steps += state.producers.len();
                    *known = Some(state.clone());
                };
                if instruction.falls_through() && !matches!(instruction, Instruction::Jsr(_)) {
                    reach(next);
                }
                instruction.for_each_target(reach);
            }
            if steps >= MAX_STEPS || next == goal && states[goal.index()].is_some() {
                return states;
            }
            bci = next;
        }
    }
    states
}

/// Turns operands back into Java expressions.
struct Decompiler<'a> {
    pool: &'a ConstantPool<'a>,
    code: &'a Bytecode<'a>,
    descriptor: MethodDescriptor<'a>,
    is_static: bool,
    states: Vec<Option<State>>,
    /// How many more terms may be shown.
    terms: u8,
}

impl<'a> Decompiler<'a> {
    fn state(&self, bci: Bci) -> Option<&State> {
        self.states.get(bci.index())?.as_ref()
    }

    /// The instruction that pushed what is `depth` slots below the top of the stack at `user`.
    fn producer(&self, user: Bci, depth: usize) -> Option<(Bci, Instruction<'a>)> {
        let bci = (*self.state(user)?.producers.iter().nth_back(depth)?)?;
        Some((bci, self.code.instruction(bci)?.0))
    }

    fn expression(&mut self, user: Bci, depth: usize, detail: u8) -> Option<String> {
        use Instruction::*;
        let less = detail.checked_sub(1)?;
        self.terms = self.terms.checked_sub(1)?;
        let (bci, producer) = self.producer(user, depth)?;
        Some(match producer {
            Null => "null".into(),
            Int(value) if self.code.mnemonic(bci) == Some("sipush") => (value as u16).to_string(),
            Int(value) => value.to_string(),
            Load(Kind::Int | Kind::Reference, slot) => self.variable(slot, bci, self.state(user)?.written),
            ArrayLoad(Type::Int | Type::Reference) => {
                let (array, index) = (self.expression(bci, 1, less), self.expression(bci, 0, detail));
                format!("{}[{}]", array.as_deref().unwrap_or("<array>"), index.as_deref().unwrap_or("..."))
            }
            GetStatic(field) => member_name(self.pool, field),
            GetField(field) => match self.expression(bci, 0, less) {
                Some(object) => format!("{object}.{}", self.pool.member(field).name),
                None => self.pool.member(field).name.to_string(),
            },
            Invoke(invocation, method) if invocation != Invocation::Dynamic => method_name(self.pool, method),
            _ => return None,
        })
    }

    fn variable(&self, slot: u16, bci: Bci, written: u64) -> String {
        if let Some((name, _)) = self.code.local_variable(self.pool, slot, bci) {
            return name.to_string();
        }
        if slot < 64 && written & (1 << slot) == 0 {
            let mut end = usize::from(!self.is_static);
            if usize::from(slot) < end {
                return "this".into();
            }
            for (number, parameter) in (1..).zip(self.descriptor.parameters()) {
                end += parameter.erased().slots();
                if usize::from(slot) < end {
                    return format!("<parameter{number}>");
                }
            }
        }
        format!("<local{slot}>")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classfile::assembler::Builder;
    use crate::classfile::{Access, ClassFile, Name};

    /// The message for the last instruction of an instance method that takes a `long` and an object.
    #[track_caller]
    fn check(source: &str, expected: Option<&str>) {
        let mut builder = Builder::new(49);
        builder.method(Access::empty(), "m", "(JLT;)V", source);
        let bytes = builder.finish();
        let class = ClassFile::parse(&bytes, 49).unwrap();
        let code = class.methods[0].attributes.code(&class.pool).unwrap();
        let starts = std::iter::successors(Some(Bci(0)), |&bci| Some(code.instruction(bci)?.1));
        let last = starts.filter(|bci| bci.index() < code.bytes.len()).last().unwrap();
        let message = null_pointer_message(&class.pool, &code, MethodDescriptor(Name::new("(JLT;)V")), false, last);
        assert_eq!(message.as_deref(), expected);
    }

    #[test]
    fn the_null_is_shown_as_an_expression() {
        for (source, expression) in [
            ("aconst_null", "null"),
            ("aload_3, checkcast T", "<parameter2>"),
            ("aload_3, astore_3, aload_3", "<local3>"),
            (".var 3 name LT;, aload_3", "name"),
            ("aload_0, getfield T.a LT;", "this.a"),
            ("getstatic p/Q.table [LT;, invokestatic T.f ()I, aaload", "p.Q.table[T.f()]"),
            ("aload_3, iconst_1, iconst_1, iadd, aaload", "<parameter2>[...]"),
            (&format!("aload_0{}", ", getfield T.a LT;".repeat(6)), "a.a.a.a.a"),
        ] {
            let expected = format!("Cannot throw exception because \"{expression}\" is null");
            check(&format!("{source}, athrow"), Some(&expected));
        }
    }

    #[test]
    fn the_action_is_named() {
        check("aload_3, lconst_0, putfield T.f J", Some("Cannot assign field \"f\" because \"<parameter2>\" is null"));
        check("aconst_null, iconst_0, baload", Some("Cannot load from byte/boolean array because \"null\" is null"));
        check(
            "invokestatic T.f ()LT;, iconst_0, ldc x, invokevirtual java/lang/String.g (ILjava/lang/String;)V",
            Some("Cannot invoke \"String.g(int, String)\" because the return value of \"T.f()\" is null"),
        );
    }

    #[test]
    fn paths_that_differ_give_no_cause() {
        check("aload_3, dup, ifnull a, pop, aload_0, a: arraylength", Some("Cannot read the array length"));
    }

    #[test]
    fn an_exception_that_the_program_makes_has_no_message() {
        check("new T, invokespecial T.<init> ()V", None);
        check("invokestatic T.f ()V", None);
    }
}
