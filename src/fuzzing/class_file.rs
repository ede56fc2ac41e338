//! Class files: the outline, the format check, the verifier, and the passes that trust a verified class.

use crate::classfile::flow::{BranchTargets, References};
use crate::classfile::{
    Bci, Bytecode, ClassFile, ClassName, ConstantPool, CpIndex, FormatRules, Hierarchy, MethodDescriptor, Name,
    Version, null_pointer_message, verify,
};
use crate::jdk::Jdk;
use std::convert::Infallible;
use std::hint::black_box;

/// Small classes of the JDK, each also as version 49, which is verified by inference.
pub fn seeds() -> Vec<Vec<u8>> {
    let image = Jdk::find(None).expect("the seeds come from a JDK").image;
    let mut names: Vec<_> = image.class_names().map(|(package, name)| [package, name].join(&b'/')).collect();
    names.sort();
    let classes = names.iter().filter_map(|name| image.class(b"java.base", name));
    let small = classes.filter(|class| (600..3000).contains(&class.len())).step_by(20);
    small.flat_map(|class| [class.to_vec(), [&class[..7], &[49], &class[8..]].concat()]).collect()
}

pub fn check(bytes: &[u8]) -> bool {
    let Ok(class) = ClassFile::parse(bytes, Version::NEWEST_MAJOR) else { return false };
    read_attributes(&class);
    if class.check_format(FormatRules::default()).is_err() || verify(&class, &mut Lenient).is_err() {
        return false;
    }
    for code in class.methods.iter().filter_map(|method| method.attributes.code(&class.pool)) {
        check_flow(&code, &class.pool);
    }
    true
}

/// Accessors may not panic, even on a class that has not been checked.
fn read_attributes(class: &ClassFile) {
    let pool = &class.pool;
    let own = class.attributes;
    for index in (0..=u16::MAX).take(pool.count() + 1).map(CpIndex) {
        black_box((pool.member(index), pool.class_name(index), pool.utf8(index)));
    }
    black_box((own.inner_classes(pool).count(), own.bootstrap_methods(pool).count(), own.enclosing_method(pool)));
    black_box((own.record_components(pool).count(), own.indices(pool, "NestMembers").count()));
    for member in class.fields.iter().chain(&class.methods) {
        black_box((member.attributes.annotations(pool).count(), member.attributes.method_parameters(pool)));
        let Some(code) = member.attributes.code(pool) else { continue };
        let descriptor = MethodDescriptor(pool.utf8(member.descriptor));
        for bci in (0..=u16::MAX).take(code.bytes.len()).step_by(1 + code.bytes.len() / 4).map(Bci) {
            black_box((code.line(pool, bci), null_pointer_message(pool, &code, descriptor, false, bci)));
        }
    }
}

/// The translator and the reference maps need each instruction to have one stack depth, within the frame.
fn check_flow(code: &Bytecode, pool: &ConstantPool) {
    let (outline, without_depths) = (BranchTargets::of(code, pool), BranchTargets::without_depths(code, pool));
    References::trace(code, pool, vec![false; code.max_locals.into()], |bci, state| {
        let pops = code.instruction(bci).expect("verified code decodes").0.stack_effect(pool).0;
        assert!((pops..=code.max_stack.into()).contains(&state.stack.len()), "{:x?}", code.bytes);
        assert!(outline.target_depth(bci).is_none() || without_depths.target_depth(bci).is_some(), "{:x?}", code.bytes);
        assert!(outline.target_depth(bci).is_none_or(|depth| depth == state.stack.len()), "{:x?}", code.bytes);
    });
}

/// Any class extends any other, so that most code gets to the end of the verifier.
struct Lenient;

impl Hierarchy for Lenient {
    type Error = Infallible;

    fn is_hidden(&self) -> bool {
        false
    }

    fn is_interface(&mut self, class: Name) -> Result<bool, Infallible> {
        Ok(class.0.ends_with(b"able"))
    }

    fn is_subclass(&mut self, _: ClassName, _: ClassName) -> Result<bool, Infallible> {
        Ok(true)
    }

    fn is_protected_elsewhere(&mut self, _: Name, member: Name, _: Name, _: bool) -> Result<bool, Infallible> {
        Ok(member == "clone")
    }
}
