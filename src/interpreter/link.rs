//! Linking: on its first run, an operation that names a constant-pool entry resolves it,
//! and patches itself to use the result directly.
//!
//! An operation is not patched while the class that it needs is still being initialized, since other threads have to
//! wait for that. The initializing thread takes this path each time.

use super::machine::{Handler, Machine, Resume, Step, handler};
use super::ops::calls::{self, Dispatch, EXTRA, Form, TARGET};
use super::ops::{fields, frames, moves, objects};
use super::run::code_of;
use crate::classfile::{Access, Bci, CpIndex, Instruction, Invocation};
use crate::metadata::{ClassRef, ClassVersion, Code, LinkedSite, MethodRef};
use crate::method_area::{self, call_sites, constants, member_names, resolve, select};
use crate::mirror::{class, known_methods};
use crate::settings::options;
use crate::thread::listener::Probes;
use crate::thread::{Exception, Local, Thread, Throws, Value, args, throw};
use std::sync::atomic::Ordering::Relaxed;

known_methods! { "java/lang/ref/Finalizer" { REGISTER_FINALIZER = "register" "(Ljava/lang/Object;)V"; } }

pub const OPERAND: Handler = handler(unlinked::<false>);
pub const CALL: Handler = handler(unlinked::<true>);

#[inline(always)]
fn unlinked<const IS_CALL: bool>(m: Machine) -> Step {
    m.slow(if IS_CALL { call } else { operand })
}

/// Runs `work`, which may load and initialize classes, out of a stepping debugger's sight.
fn resolving<T>(m: &mut Machine, work: impl FnOnce(&mut Machine) -> T) -> T {
    // A debugger that stops inside, at a breakpoint, can step from there.
    let is_stepping = u32::from(m.thread.probes().contains(Probes::INSTRUCTION));
    m.thread.resolutions.update(|count| count + is_stepping);
    let result = work(m);
    m.thread.resolutions.update(|count| count - is_stepping);
    result
}

/// The operation's operands may have been patched by another thread, so its constant is read from the bytecode.
fn instruction(m: &Machine) -> (MethodRef, Bci, Instruction<'static>) {
    let (code, method) = (m.code(), m.code().method);
    let found = code.bci(m.pc.address()).and_then(|bci| Some((method, bci, method.bytecode()?.instruction(bci)?.0)));
    found.expect("an operation that links was translated from an instruction")
}

fn operand(m: &mut Machine) -> Throws<Resume> {
    let (method, _, instruction) = instruction(m);
    let from = method.version();
    // Racing threads all write the same operands.
    let (handler, needed) = match instruction {
        Instruction::Constant(index) | Instruction::WideConstant(index) => (constant(m, from, index)?, None),
        Instruction::GetField(index) => resolving(m, |m| field(m, method, index, false, false))?,
        Instruction::PutField(index) => resolving(m, |m| field(m, method, index, false, true))?,
        Instruction::GetStatic(index) => resolving(m, |m| field(m, method, index, true, false))?,
        Instruction::PutStatic(index) => resolving(m, |m| field(m, method, index, true, true))?,
        // The class is not resolved for null.
        Instruction::CheckCast(_) if m.object(m.pc.b()).is_none() => return Ok(Resume::At(m.pc.after(3))),
        Instruction::InstanceOf(_) if m.object(m.pc.b()).is_none() => {
            m.set(m.pc.a(), 0);
            return Ok(Resume::At(m.pc.after(3)));
        }
        _ => {
            let (handler, class) = typed(m, from, instruction)?;
            m.pc.set_pointer(2, class);
            (handler, matches!(instruction, Instruction::New(_)).then_some(class))
        }
    };
    if needed.is_none_or(|class| class.is_initialized()) {
        m.patch(|_| Some(handler));
    }
    Ok(Resume::With(handler))
}

fn constant(m: &mut Machine, from: ClassVersion, index: CpIndex) -> Throws<Handler> {
    match constants::value(m.thread, from, index)? {
        Value::Object(_) => {
            m.pc.set_pointer(2, constants::root(m.thread, from, index)?);
            Ok(moves::ROOT)
        }
        primitive => {
            m.pc.word(2).store(primitive.to_register(m.thread) as usize, Relaxed);
            Ok(moves::WIDE_CONSTANT)
        }
    }
}

fn typed(m: &mut Machine, from: ClassVersion, instruction: Instruction) -> Throws<(Handler, ClassRef)> {
    let thread = &mut *m.thread;
    let component = match instruction {
        Instruction::New(index) => {
            let class = resolve::class(thread, from, index)?;
            method_area::instantiable(thread, class, Exception::Instantiation)?;
            m.pc.set_k(class.layout.instance_bytes);
            return Ok((objects::NEW, class));
        }
        Instruction::NewMultiArray(index, _) => {
            return Ok((objects::NEW_MULTI_ARRAY, resolve::class(thread, from, index)?));
        }
        Instruction::CheckCast(index) => return Ok((objects::CHECK_CAST, resolve::class(thread, from, index)?)),
        Instruction::InstanceOf(index) => return Ok((objects::INSTANCE_OF, resolve::class(thread, from, index)?)),
        Instruction::NewArray(element) => class::primitive(element),
        Instruction::NewReferenceArray(index) => resolve::class(thread, from, index)?,
        _ => unreachable!("{instruction:?} names nothing"),
    };
    Ok((objects::array_allocator(component.ty()), class::array_class(thread, component)?))
}

/// Resolves a field access. Returns the handler,
/// and the class that must be initialized before the operation may be patched.
fn field(
    m: &mut Machine,
    method: MethodRef,
    index: CpIndex,
    is_static: bool,
    is_put: bool,
) -> Throws<(Handler, Option<ClassRef>)> {
    let from = method.version();
    let field = resolve::field(m.thread, from, index)?;
    let (holder, name) = (field.holder(), field.name);
    let kind = if is_static { "static" } else { "non-static" };
    let named = || from.pool().class_name(from.pool().member(index).class).dotted();
    if field.is_static() != is_static {
        return throw!(m.thread, IncompatibleClassChange, "Expected {kind} field {}.{name}", named());
    }
    if is_put && field.access.contains(Access::FINAL) && !from.is_trusted {
        let initializer = if is_static { "<clinit>" } else { "<init>" };
        let attempt = format!("Update to {kind} final field {}.{name} attempted", named());
        if holder != from.class() {
            return throw!(
                m.thread,
                IllegalAccess,
                "{attempt} from a different class ({from}) than the field's declaring class"
            );
        }
        if from.file.version.major >= 53 && method.name() != initializer {
            return throw!(
                m.thread,
                IllegalAccess,
                "{attempt} from a different method ({}) than the initializer method {initializer} ",
                method.name()
            );
        }
    }
    if is_static {
        method_area::initialize(m.thread, holder)?;
        m.pc.set_pointer(2, holder.mirror);
    }
    m.pc.set_k(field.offset.0);
    Ok((if is_put { fields::setter(field) } else { fields::getter(field) }, is_static.then_some(holder)))
}

/// Links a call and makes it. This is also the slow path of a linked call whose inline cache,
/// vtable or itable does not have the target.
pub fn call(m: &mut Machine) -> Throws<Resume> {
    resolving(m, link_and_push)
}

fn link_and_push(m: &mut Machine) -> Throws<Resume> {
    let (caller, bci, instruction @ Instruction::Invoke(invocation, index)) = instruction(m) else {
        unreachable!("not a call")
    };
    let from = caller.version();
    let form = Form::of(instruction.stack_effect(from.pool()).0);
    let site = if invocation == Invocation::Dynamic {
        call_sites::dynamic(m.thread, caller, bci, index)?
    } else {
        if matches!(invocation, Invocation::Static | Invocation::Special) {
            resolve::check_constant_kind(m.thread, from, index)?;
        }
        let (named, resolved) = resolve::method(m.thread, from, index)?;
        member_names::check_static(m.thread, resolved, invocation == Invocation::Static)?;
        if !resolve::is_polymorphic(resolved) {
            let code = link_method(m, form, invocation, (from.class(), named), resolved)?;
            return code.map_or(Ok(Resume::With(form.handler(Dispatch::Nothing))), |code| enter(m, form, code, None));
        }
        call_sites::polymorphic(m.thread, from, index, resolved)?
    };
    let LinkedSite { appendix, .. } = site;
    let code = code_of(m.thread, site.method)?;
    m.patch(|pc| {
        pc.set_pointer(TARGET, code);
        if let Some(appendix) = appendix {
            pc.set_pointer(EXTRA, appendix);
        }
        // The `Direct` kinds check the receiver: a null method handle must throw at this call,
        // where the message can name it.
        Some(form.handler(match (appendix, invocation) {
            (Some(_), Invocation::Dynamic) => Dispatch::Appendix,
            (Some(_), _) => Dispatch::DirectAppendix,
            (None, Invocation::Dynamic) => Dispatch::Static,
            (None, _) => Dispatch::Direct,
        }))
    });
    if invocation.has_receiver() {
        receiver_class(m)?;
    }
    enter(m, form, code, appendix)
}

fn receiver_class(m: &mut Machine) -> Throws<ClassRef> {
    m.thread.non_null(m.object(calls::receiver(m.pc)).map(|receiver| receiver.class()))
}

/// Gives the code to call this time. `None` for `Object.<init>`.
fn link_method(
    m: &mut Machine,
    form: Form,
    invocation: Invocation,
    (from, named): (ClassRef, ClassRef),
    resolved: MethodRef,
) -> Throws<Option<&'static Code>> {
    if invocation == Invocation::Static {
        method_area::initialize(m.thread, resolved.holder())?;
        let code = code_of(m.thread, resolved)?;
        if resolved.holder().is_initialized() {
            link_to(m, form, code, Dispatch::Static, None);
        }
        return Ok(Some(code));
    }
    if resolved.is_constructor() && resolved.holder().super_class.is_none() {
        m.patch(|_| Some(form.handler(Dispatch::Nothing)));
        return Ok(None);
    }

    let special = (invocation == Invocation::Special)
        .then(|| select::special(m.thread, Some(from), named, resolved))
        .transpose()?;
    let receiver = receiver_class(m)?;
    // The verifier treats any object as assignable to an interface, so the receiver is checked here.
    let interface = match invocation {
        Invocation::Interface => Some(named),
        Invocation::Special if from.is_interface() && !resolved.is_constructor() => Some(from),
        _ => None,
    };
    match interface.filter(|interface| !receiver.is_subtype_of(interface)) {
        Some(_) if special.is_some() => {
            return throw!(
                m.thread,
                IllegalAccess,
                "Receiver class {receiver} must be the current class or a subtype of interface {from}"
            );
        }
        Some(interface) => select::check_receiver(m.thread, receiver, interface)?,
        None => {}
    }
    if let Some(target) = special.or(resolved.is_final().then_some(resolved)) {
        let code = code_of(m.thread, target)?;
        link_to(m, form, code, if interface.is_some() { Dispatch::Checked } else { Dispatch::Direct }, interface);
        return Ok(Some(code));
    }

    let target = match invocation {
        Invocation::Virtual => select::through_class(m.thread, receiver, resolved)?,
        _ => select::select(m.thread, receiver, resolved)?,
    };
    let code = code_of(m.thread, target)?;
    m.patch(|pc| {
        // The cache is filled once and never changed, so a racing thread cannot pair one class with another's code.
        if pc.word(EXTRA).load(Relaxed) == 0 {
            pc.set_pointer(TARGET, code);
            pc.set_pointer(EXTRA, resolved);
            form.set_cache(pc, receiver.id);
            return Some(form.handler(Dispatch::Cached));
        }
        Some(form.handler(if resolved.vtable_index().is_some() { Dispatch::Vtable } else { Dispatch::Itable }))
    });
    Ok(Some(code))
}

fn link_to(m: &Machine, form: Form, code: &'static Code, dispatch: Dispatch, interface: Option<ClassRef>) {
    m.patch(|pc| {
        pc.set_pointer(TARGET, code);
        if let Some(interface) = interface {
            pc.set_pointer(EXTRA, interface);
        }
        Some(form.handler_for(pc, dispatch, code))
    });
}

fn enter(m: &mut Machine, form: Form, code: &'static Code, appendix: Option<&crate::metadata::Slot>) -> Throws<Resume> {
    form.push_frame::<false>(m, code, appendix);
    m.thread.jvm_stack.set_top(m.frame);
    m.thread.pc.set(m.pc.address());
    frames::check_entry(m)
}

pub fn register_finalizer(m: &mut Machine) -> Throws<Resume> {
    let object = m.thread.local_or_null(m.object(calls::receiver(m.pc)));
    finalize_later(m.thread, object).map(|()| Resume::At(m.pc.after(Form::of(1).words())))
}

/// What `Object.<init>` does for an instance of a class with a finalizer.
pub fn finalize_later(thread: &mut Thread, object: Option<Local>) -> Throws<()> {
    if options().finalization { REGISTER_FINALIZER.call(thread, args![object]).map(drop) } else { Ok(()) }
}
