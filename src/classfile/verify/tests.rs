use super::*;
use crate::classfile::assembler::{Builder, OBJECT};
use crate::classfile::flow::{BranchTargets, References};
use crate::classfile::{FormatRules, MethodDescriptor, Name, null_pointer_message};

/// Each class with its superclass. `Face` is an interface, and `p/Base` has a protected constructor and members `secret`.
const CLASSES: [(&str, &str); 8] = [
    ("T", "p/Base"),
    ("p/Base", OBJECT),
    ("Shape", OBJECT),
    ("Circle", "Shape"),
    ("Square", "Shape"),
    ("Face", OBJECT),
    ("java/lang/String", OBJECT),
    ("java/lang/Throwable", OBJECT),
];

#[derive(Default)]
struct World {
    hidden: bool,
}

impl World {
    fn parent(class: Name) -> std::result::Result<Option<Name<'static>>, String> {
        let parent = CLASSES.iter().find(|(name, _)| class == *name).map(|(_, parent)| Name::new(parent));
        if parent.is_some() || class == OBJECT { Ok(parent) } else { Err(format!("no class {class}")) }
    }
}

impl Hierarchy for World {
    type Error = String;

    fn is_hidden(&self) -> bool {
        self.hidden
    }

    fn is_interface(&mut self, class: Name) -> std::result::Result<bool, String> {
        World::parent(class).map(|_| class == "Face")
    }

    fn is_subclass(&mut self, class: ClassName, superclass: ClassName) -> std::result::Result<bool, String> {
        let mut ancestor = World::parent(if let ClassName::Named(name) = class { name } else { Name::new("T") })?;
        while let Some(name) = ancestor.filter(|&name| ClassName::Named(name) != superclass) {
            ancestor = World::parent(name)?;
        }
        Ok(ancestor.is_some())
    }

    fn is_protected_elsewhere(
        &mut self,
        class: Name,
        member: Name,
        _: Name,
        _: bool,
    ) -> std::result::Result<bool, String> {
        Ok(class == "p/Base" && (member == "secret" || member == "<init>") || class == OBJECT && member == "clone")
    }
}

/// `method` is a name and a descriptor. It is static if it has no name.
fn build(major: u16, method: &str, code: &str) -> Vec<u8> {
    let (name, descriptor) = method.split_at(method.find('(').unwrap());
    let mut builder = Builder::new(major);
    builder.parent = "p/Base";
    builder.field(Access::empty(), "own", "I", &[]);
    match name {
        "" => builder.method(Access::STATIC, "m", descriptor, code),
        _ => builder.method(Access::empty(), name, descriptor, code),
    }
    builder.finish()
}

fn outcome(bytes: &[u8], mut world: World) -> String {
    let class = ClassFile::parse(bytes, 61).unwrap();
    class.check_format(FormatRules::default()).unwrap();
    match verify(&class, &mut world) {
        Ok(()) => "ok".into(),
        Err(VerifyFailure::Invalid(error)) => error.to_string(),
        Err(VerifyFailure::Format(error)) => format!("format: {error}"),
        Err(VerifyFailure::Lookup(error)) => error,
    }
}

/// The versions that a case is for.
const BOTH: &[u16] = &[49, 61];
const OLD: &[u16] = &[49];
const NEW: &[u16] = &[61];

/// Versions, method, code, and the start of the outcome.
type Case = (&'static [u16], &'static str, &'static str, &'static str);

fn check(cases: &[Case]) {
    for &(majors, method, code, expected) in cases {
        for &major in majors {
            let found = outcome(&build(major, method, code), World::default());
            assert!(found.starts_with(expected), "version {major}: {code}\nexpected {expected}\nfound {found}");
        }
    }
}

#[rustfmt::skip]
const OPERANDS: &[Case] = &[
    (BOTH, "()V", "iconst_0, lconst_0, return", "ok"),
    (BOTH, "()V", "pop, return", "Operand stack underflow"),
    (BOTH, "()V", "lconst_0, lconst_0, dup2, return", "Operand stack overflow"),
    (BOTH, "()V", "nop", "Control flow falls through code end"),
    (BOTH, "()V", "return, 0xe6", "Bad instruction: e6"),
    (BOTH, "()V", "lconst_0, pop, return", "Bad type on operand stack"),
    (BOTH, "()V", "lconst_0, iconst_0, swap, return", "Bad type on operand stack"),
    (BOTH, "()V", "lconst_0, iconst_0, pop2, return", "Bad type on operand stack"),
    (BOTH, "()V", ".limits 5 0, iconst_0, lconst_0, dup_x2, return", "Bad type on operand stack"),
    (BOTH, "()J", ".limits 5 0, iconst_0, lconst_0, dup2_x1, pop2, lshl, lreturn", "ok"),
    (BOTH, "()V", "iconst_0, monitorenter, return", "Bad type on operand stack"),
    (BOTH, "()I", "return", "Method expects a return value"),
    (BOTH, "()V", "iconst_0, ireturn", "Method does not expect a return value"),
    (BOTH, "()V", "iload_0, return", "Bad local variable type"),
    (BOTH, "(F)V", "iinc 0 1, return", "Bad local variable type"),
    (BOTH, "(J)J", "iconst_0, istore_1, lload_0, lreturn", "Bad local variable type"),
    (BOTH, "(J)J", "lconst_0, lstore_1, lload_0, lreturn", "Bad local variable type"),
    (BOTH, "()V", "return, lstore_3", "Local variable table overflow"),
    (BOTH, "([Z)I", "aload_0, iconst_0, baload, ireturn", "ok"),
    (BOTH, "([J)I", "aload_0, iconst_0, iaload, ireturn", "Bad type on operand stack in iaload"),
    (BOTH, "([I)V", "aload_0, iconst_0, aaload, return", "Bad type on operand stack in aaload"),
    (BOTH, "()I", "ldc x, arraylength, ireturn", "Bad type on operand stack in arraylength"),
    (BOTH, "()V", "new [I, return", "Illegal new instruction"),
    (BOTH, "()V", "iconst_1, dup, multianewarray [I 2, return", "Illegal dimension"),
    (BOTH, "()V", "ldc2_w T, return", "Illegal type at constant pool entry"),
    (&[48], "()V", "ldc_w T, return", "Illegal type at constant pool entry"),
    (BOTH, "()V", "0xb2, 0x10, 0x00, return", "Illegal constant pool index 4096"),
    (BOTH, "()V", "iconst_0, lookupswitch a 2 a 1 a, a: .frame, return", "Bad lookupswitch"),
];

#[rustfmt::skip]
const REFERENCES: &[Case] = &[
    (BOTH, "(LCircle;)LShape;", "aload_0, areturn", "ok"),
    (BOTH, "(LShape;)LCircle;", "aload_0, areturn", "Bad return type"),
    (BOTH, "(LMissing;)LFace;", "aload_0, areturn", "ok"),
    (BOTH, "(LMissing;)LShape;", "aload_0, areturn", "no class Missing"),
    (BOTH, "([[LCircle;)[[LShape;", "aload_0, areturn", "ok"),
    (NEW, "([[I)[Ljava/lang/Cloneable;", "aload_0, areturn", "ok"),
    (BOTH, "([I)[Ljava/lang/Object;", "aload_0, areturn", "Bad return type"),
    (BOTH, "([B)[I", "aload_0, areturn", "Bad return type"),
    (NEW, "([I)LFace;", "aload_0, areturn", "Bad return type"),
    (BOTH, "()V", "ldc x, athrow", "Bad type on operand stack"),
    (BOTH, "(LT;)I", "aload_0, getfield p/Base.secret I, ireturn", "ok"),
    (BOTH, "(Lp/Base;)I", "aload_0, getfield p/Base.secret I, ireturn", "Bad access to protected data in getfield"),
    (BOTH, "([I)V", "aload_0, invokevirtual java/lang/Object.clone ()Ljava/lang/Object;, return", "ok"),
    (BOTH, "()V", "ldc x, invokevirtual java/lang/Object.clone ()Ljava/lang/Object;, return", "Bad access"),
    (BOTH, "m()V", "aload_0, invokespecial Shape.m ()V, return", "Bad invokespecial instruction"),
    (BOTH, "(Lp/Base;)V", "aload_0, invokespecial p/Base.m ()V, return", "Bad type on operand stack"),
    (BOTH, "()V", "ldc x, lconst_0, invokeinterface Face.m (J)V, return", "ok"),
];

#[rustfmt::skip]
const CONSTRUCTORS: &[Case] = &[
    (BOTH, "()LShape;", "new Shape, dup, astore_0, invokespecial Shape.<init> ()V, aload_0, areturn", "ok"),
    (BOTH, "()LShape;", "new Shape, areturn", "Bad type on operand stack"),
    (BOTH, "()V", "new Circle, invokespecial Shape.<init> ()V, return", "Call to wrong <init> method"),
    (BOTH, "(LShape;)V", "aload_0, invokespecial Shape.<init> ()V, return", "Bad operand type when invoking <init>"),
    (BOTH, "()V", "new p/Base, invokespecial p/Base.<init> ()V, return", "Bad access to protected <init>"),
    (BOTH, "()V", "invokestatic Shape.<init> ()V, return", "Illegal call to internal method"),
    (BOTH, "<init>()V", "return", "Constructor must call super() or this()"),
    (BOTH, "<init>()V", "aload_0, invokespecial Shape.<init> ()V, return", "Bad <init> method call"),
    (BOTH, "<init>()V", "aload_0, dup, iconst_0, putfield T.own I, invokespecial p/Base.<init> ()V, return", "ok"),
    (BOTH, "<init>()V", "aload_0, iconst_0, putfield T.other I, return", "Bad type on operand stack in putfield"),
    (NEW, "<init>()V", "goto a, a: .frame top, return", "Inconsistent stackmap frames"),
    (OLD, "<init>()V", "aload_0, invokespecial T.<init> ()V, a: return, h: return, .catch 0 a h", "Constructor must"),
    (OLD, "()V", "new T, dup, astore_0, a: invokespecial T.<init> ()V, b: return, h: aload_0, return, .catch a b h", "Bad local"),
];

#[rustfmt::skip]
const BRANCHES: &[Case] = &[
    (OLD, "()V", "goto a, a: return", "ok"),
    (&[50], "()V", "goto a, a: return", "ok"),
    (NEW, "()V", "goto a, a: return", "Expecting a stackmap frame at branch target 3"),
    (NEW, "()V", "return, return", "Expecting a stack map frame"),
    (NEW, "(I)V", "goto a, a: .frame F, return", "Inconsistent stackmap frames at branch target 3"),
    (NEW, "()V", "iconst_0, .frame, return", "Instruction type does not match stack map"),
    (NEW, "()V", "iconst_0, .frame / top, pop, return", "Bad type on operand stack"),
    (NEW, "()V", "n: new T, .frame / @n, invokespecial T.<init> ()V, return", "ok"),
    (NEW, "()V", "n: aconst_null, .frame / @n, return", "format: StackMapTable format error: bad offset"),
    (NEW, "()V", ".frame J J I, return", "format: StackMapTable format error: bad type array size"),
    (OLD, "()V", "goto 1", "Illegal target of jump or branch"),
    (OLD, "()V", "goto 3", "Illegal target of jump or branch"),
    (OLD, "()V", "a: iconst_0, goto a", "Inconsistent stack height"),
    (OLD, "(I)V", "fconst_0, iload_0, ifeq a, pop, iconst_0, a: return", "Mismatched stack types"),
    (OLD, "(LCircle;LSquare;)LShape;", "aload_0, dup, ifnull a, pop, aload_1, a: areturn", "ok"),
    (OLD, "(LCircle;LSquare;)LCircle;", "aload_0, dup, ifnull a, pop, aload_1, a: areturn", "Bad return type"),
    (OLD, "([LCircle;[LSquare;)LShape;", "aload_0, dup, ifnull a, pop, aload_1, a: iconst_0, aaload, areturn", "ok"),
    (OLD, "([I[J)I", "aload_0, dup, ifnull a, pop, aload_1, a: arraylength, ireturn", "Bad type"),
    (OLD, "(I)V", "a: iload_0, pop, fconst_0, fstore_0, goto a", "Bad local variable type"),
    (BOTH, "()V", "return, h: .frame / LShape;, return, .catch 0 h h Shape", "Catch type is not a subclass"),
    (BOTH, "()V", "bipush 1, return, .catch 1 2 2", "format: Illegal exception table start_pc 1 in method 'void T.m()'"),
    (BOTH, "(I)I", "fconst_0, fstore_0, b: iconst_0, ireturn, h: .frame I / Ljava/lang/Throwable;, iload_0, ireturn, .catch 0 b h", "ok"),
    (NEW, "(I)I", "fconst_0, fstore_0, iconst_0, ireturn, h: .frame I / Ljava/lang/Throwable;, iload_0, ireturn, .catch 0 h h", "Stack map does not match"),
    (OLD, "(I)I", "fconst_0, fstore_0, iconst_0, ireturn, h: iload_0, ireturn, .catch 0 h h", "Bad local variable type"),
];

#[rustfmt::skip]
const SUBROUTINES: &[Case] = &[
    (&[49, 50], "()V", "jsr s, return, s: astore_0, ret 0", "ok"),
    (NEW, "()V", "jsr s, return, s: astore_0, ret 0", "Bad instruction: a8"),
    (OLD, "(I)F", "jsr s, iload_0, i2f, fstore_0, jsr s, fload_0, freturn, s: astore_1, ret 1", "ok"),
    (OLD, "(I)I", "jsr s, iload_0, ireturn, s: astore_1, fconst_0, fstore_0, ret 1", "Bad local variable type"),
    (OLD, "(I)I", "jsr s, iload_0, ireturn, s: astore_1, jsr t, ret 1, t: astore_2, fconst_0, fstore_0, ret 2", "Bad local"),
    (OLD, "(J)J", "jsr s, lload_0, lreturn, s: astore_1, ret 1", "Bad local variable type"),
    (OLD, "()V", "jsr s, return, s: astore_0, jsr t, return, t: pop, ret 0", "ok"),
    (OLD, "()V", "jsr s, return, s: astore_0, aload_0, return", "Bad local variable type"),
    (OLD, "()V", "jsr s, return, s: astore_0, jsr s, ret 0", "Recursive call to jsr entry"),
    (OLD, "()V", "jsr s, ret 0, s: astore_0, ret 0", "Illegal return from subroutine"),
    (OLD, "()I", "iconst_0, jsr s, ireturn, s: astore_0, ineg, ret 0", "ok"),
    (OLD, "()V", "jsr s, return, s: astore_0, iconst_0, ret 0", "Subroutine changes the shape"),
    (OLD, "()V", "iconst_0, jsr s, return, s: astore_0, pop, aconst_null, ret 0", "Subroutine changes the shape"),
    (OLD, "()V", "jsr s, aload_3, athrow, s: pop, return", "ok"),
    (OLD, "()V", "jsr s, pop, return, s: pop, return", "Operand stack underflow"),
    (OLD, "()V", "jsr s, iconst_0, s: pop, return", "Unreachable code leads here"),
    (OLD, "()V", "a: return, b: nop, h: goto a, .catch b h h", "Unreachable code leads here"),
];

#[test]
fn operands() {
    check(OPERANDS);
}

#[test]
fn references() {
    check(REFERENCES);
}

#[test]
fn constructors() {
    check(CONSTRUCTORS);
}

#[test]
fn branches_and_handlers() {
    check(BRANCHES);
}

#[test]
fn subroutines() {
    check(SUBROUTINES);
}

#[test]
fn a_message_has_the_place_and_the_cause() {
    assert_eq!(
        outcome(&build(61, "()I", "iconst_1, fconst_1, iadd, ireturn"), World::default()),
        "Bad type on operand stack\nException Details:\n  Location:\n    T.m()I @2: iadd\n  \
         Reason:\n    Type float is not assignable to integer\n  Bytecode:\n    0000000: 040c 60ac                              \n"
    );
}

#[test]
fn a_descriptor_never_names_a_hidden_class() {
    let hidden = |method, code| outcome(&build(61, method, code), World { hidden: true });
    assert_eq!(hidden("m()I", "aload_0, getfield T.own I, ireturn"), "ok");
    assert!(hidden("(LT;)I", "aload_0, getfield T.own I, ireturn").starts_with("Bad type on operand stack"));
}

#[test]
fn a_method_that_needs_billions_of_slots_is_refused() {
    let jumps = "0xa7, 0x00, 0x03, ".repeat(20_000);
    let code = format!(".limits 1 65535, iconst_0, wide 54 255 254, {jumps} return");
    assert!(outcome(&build(49, "()V", &code), World::default()).starts_with("Method is too complex to verify"));
}

/// Nothing panics on a damaged class, and in one that passes, the passes that trust it find a stack within bounds.
#[test]
fn mutants() {
    let cases = [OPERANDS, REFERENCES, CONSTRUCTORS, BRANCHES, SUBROUTINES].concat();
    let seeds: Vec<_> = cases.iter().map(|&(majors, method, code, _)| build(majors[0], method, code)).collect();
    let mut random = fastrand::Rng::with_seed(4);
    let mut passed = 0;
    for _ in 0..100_000 {
        let mut bytes = seeds[random.usize(..seeds.len())].clone();
        for _ in 0..random.usize(1..4) {
            // The code is near the end.
            let start = if random.bool() { 6 } else { bytes.len() - 40 };
            let at = random.usize(start..bytes.len());
            bytes[at] = if random.bool() { random.u8(..) } else { bytes[at] ^ (1 << random.u8(..3)) };
        }
        let Ok(class) = ClassFile::parse(&bytes, 61) else { continue };
        let valid = class.check_format(FormatRules::default()).is_ok() & verify(&class, &mut World::default()).is_ok();
        passed += usize::from(valid);
        for (method, code) in
            class.methods.iter().filter_map(|method| Some((method, method.attributes.code(&class.pool)?)))
        {
            let descriptor = MethodDescriptor(class.pool.utf8(method.descriptor));
            null_pointer_message(&class.pool, &code, descriptor, false, Bci(random.u16(..12)));
            if valid {
                let (outline, without_depths) =
                    (BranchTargets::of(&code, &class.pool), BranchTargets::without_depths(&code, &class.pool));
                References::trace(&code, &class.pool, vec![false; code.max_locals.into()], |bci, state| {
                    let pops = code.instruction(bci).unwrap().0.stack_effect(&class.pool).0;
                    assert!((pops..=code.max_stack.into()).contains(&state.stack.len()), "{bytes:x?}");
                    assert!(
                        outline.target_depth(bci).is_none() || without_depths.target_depth(bci).is_some(),
                        "{bytes:x?}"
                    );
                    assert!(outline.target_depth(bci).is_none_or(|depth| depth == state.stack.len()), "{bytes:x?}");
                });
            }
        }
    }
    assert!(passed > 1000, "{passed}");
}
