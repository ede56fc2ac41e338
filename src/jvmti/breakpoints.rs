//! Breakpoints and field watches. A method that has a breakpoint, or that may use a watched field, is *probed*: it runs in
//! the interpreter, and reports each instruction.

use super::boundary::{Context, id_of};
use super::environment::Environment;
use super::error::{Error, Outcome, require};
use super::{classes, jni_table, members};
use crate::classfile::{Bci, Constant, CpIndex, Instruction};
use crate::heap::{Global, Reach};
use crate::metadata::{ClassRef, ClassVersion, FieldRef, MethodId, MethodRef};
use crate::mirror::class::mirror;
use crate::thread::Thread;
use parking_lot::RwLock;

#[derive(Clone, Copy)]
enum Target {
    Instruction(&'static MethodId, Bci),
    Field { field: FieldRef, is_store: bool },
}

struct Request {
    env: &'static Environment,
    target: Target,
    /// Keeps the target loaded.
    mirror: Global,
}

/// Locked only in the Java state.
static REQUESTS: RwLock<Vec<Request>> = RwLock::new(Vec::new());

impl PartialEq for Target {
    fn eq(&self, other: &Target) -> bool {
        match (*self, *other) {
            (Target::Instruction(id, bci), Target::Instruction(other, other_bci)) => {
                std::ptr::eq(id, other) && bci == other_bci
            }
            (Target::Field { field, is_store }, Target::Field { field: other, is_store: stores }) => {
                field == other && is_store == stores
            }
            _ => false,
        }
    }
}

impl Target {
    /// The method that a breakpoint is in.
    fn method(self) -> Option<MethodRef> {
        if let Target::Instruction(id, _) = self { id.method().map(|body| body.original()) } else { None }
    }

    /// Whether this watches a field of that constant's name and type. The constant may still resolve to another field.
    fn may_watch(self, version: ClassVersion, index: CpIndex) -> bool {
        let Target::Field { field, .. } = self else { return false };
        let named = version.pool().member(index);
        (named.name, named.descriptor) == (field.name, field.descriptor.0)
    }
}

fn has(env: &Environment, target: Target) -> bool {
    REQUESTS.read().iter().any(|request| request.env == env && request.target == target)
}

pub fn is_set(env: &Environment, body: MethodRef, bci: Bci) -> bool {
    has(env, Target::Instruction(id_of(body), bci))
}

pub fn is_watched(env: &Environment, field: FieldRef, is_store: bool) -> bool {
    has(env, Target::Field { field, is_store })
}

pub fn has_watches() -> bool {
    REQUESTS.read().iter().any(|request| matches!(request.target, Target::Field { .. }))
}

/// The constant that a field instruction names, and whether it stores.
fn field_access(instruction: Instruction) -> Option<(CpIndex, bool)> {
    match instruction {
        Instruction::GetField(index) | Instruction::GetStatic(index) => Some((index, false)),
        Instruction::PutField(index) | Instruction::PutStatic(index) => Some((index, true)),
        _ => None,
    }
}

/// As [`field_access`], for an instruction that may use a watched field.
pub fn watched_access(body: MethodRef, bci: Bci) -> Option<(CpIndex, bool)> {
    let access = body.is_probed().then(|| field_access(body.bytecode()?.instruction(bci)?.0))??;
    REQUESTS.read().iter().any(|request| request.target.may_watch(body.version(), access.0)).then_some(access)
}

fn field_constants(version: ClassVersion) -> impl Iterator<Item = CpIndex> {
    let indices = (1..version.pool().count()).map(|index| CpIndex(index as u16));
    indices.filter(move |&index| matches!(version.pool().get(index), Some(Constant::Field { .. })))
}

/// Makes exactly those of the class's methods probed that have to be.
fn update(class: ClassRef, requests: &[Request]) {
    let version = class.newest_version();
    let is_watched = |index| requests.iter().any(|request| request.target.may_watch(version, index));
    let names_watched_field = field_constants(version).any(is_watched);
    for method in &class.methods {
        let uses_watched_field = || {
            let instructions = method.newest().bytecode().into_iter().flat_map(|code| code.instructions());
            instructions.filter_map(|(_, instruction)| field_access(instruction)).any(|(index, _)| is_watched(index))
        };
        let has_breakpoint = requests.iter().any(|request| request.target.method() == Some(method));
        method.set_probed(has_breakpoint || names_watched_field && uses_watched_field());
    }
}

/// Called for a class that has been loaded or redefined, before its code can run.
pub fn watch_new_code(class: ClassRef) {
    if has_watches() {
        update(class, &REQUESTS.read());
    }
}

/// Follows the addition or removal of requests.
fn apply(thread: &mut Thread, changed: &[Target]) {
    let is_watch = |target: &Target| target.method().is_none();
    let mut affected: Vec<_> = changed.iter().filter_map(|target| Some(target.method()?.holder())).collect();
    if changed.iter().any(is_watch) {
        affected.extend(classes::loaded().into_iter().filter(|class| {
            let version = class.newest_version();
            field_constants(version).any(|index| changed.iter().any(|target| target.may_watch(version, index)))
        }));
    }
    // The lock is exclusive so that two updates of one class cannot interleave.
    let requests = REQUESTS.write();
    affected.into_iter().for_each(|class| update(class, &requests));
    drop(requests);
    thread.invalidate_broken_code();
    if changed.iter().any(is_watch) {
        jni_table::install(thread);
    }
}

fn add(cx: &mut Context, target: Target, keeper: ClassRef) -> Outcome {
    require(!has(cx.env, target), Error::Duplicate)?;
    let mirror = cx.thread.globals.create(Reach::Strong, mirror(keeper).get(cx.thread));
    REQUESTS.write().push(Request { env: cx.env, target, mirror });
    apply(cx.thread, &[target]);
    Ok(())
}

/// Returns whether there were any.
fn remove(thread: &mut Thread, is_chosen: impl Fn(&Request) -> bool) -> bool {
    let removed: Vec<_> = REQUESTS.write().extract_if(.., |request| is_chosen(request)).collect();
    if !removed.is_empty() {
        apply(thread, &removed.iter().map(|request| request.target).collect::<Vec<_>>());
    }
    removed.iter().for_each(|request| thread.globals.delete(Reach::Strong, request.mirror));
    !removed.is_empty()
}

fn remove_one(cx: &mut Context, target: Target) -> Outcome {
    let env = cx.env;
    require(remove(cx.thread, |request| request.env == env && request.target == target), Error::NotFound)
}

fn instruction_at(body: MethodRef, location: i64) -> Outcome<Target> {
    let mut instructions = body.bytecode().into_iter().flat_map(|code| code.instructions());
    let (bci, _) = instructions.find(|(bci, _)| i64::from(bci.0) == location).ok_or(Error::InvalidLocation)?;
    Ok(Target::Instruction(id_of(body), bci))
}

pub fn set(cx: &mut Context, body: MethodRef, location: i64) -> Outcome {
    add(cx, instruction_at(body, location)?, body.version().record())
}

pub fn clear(cx: &mut Context, body: MethodRef, location: i64) -> Outcome {
    remove_one(cx, instruction_at(body, location)?)
}

pub fn watch<const IS_STORE: bool>(cx: &mut Context, class: ClassRef, field: FieldRef) -> Outcome {
    add(cx, Target::Field { field: members::field_of(class, field)?, is_store: IS_STORE }, field.holder())
}

pub fn unwatch<const IS_STORE: bool>(cx: &mut Context, class: ClassRef, field: FieldRef) -> Outcome {
    remove_one(cx, Target::Field { field: members::field_of(class, field)?, is_store: IS_STORE })
}

pub fn clear_all_of(thread: &mut Thread, env: &Environment) {
    remove(thread, |request| request.env == env);
}

/// Redefinition clears a class's breakpoints.
pub fn clear_all_in(thread: &mut Thread, class: ClassRef) {
    remove(thread, |request| request.target.method().is_some_and(|method| method.holder() == class));
}
