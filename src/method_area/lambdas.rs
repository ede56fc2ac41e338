//! Linking a lambda or a method reference as `LambdaMetafactory` would, without running it.
//!
//! The generated class has the same name, members and nest as the JDK's would. Only the call sites that compilers
//! commonly write are linked here. Any other, and any that is invalid, is left to the JDK,
//! which reports errors in its own way.

use super::constants::accessible_class;
use super::initialize::is_due;
use super::{Hidden, Origin, access, define, initialize, resolve};
use crate::classfile::{Access, Body, ClassWriter, Constant, CpIndex, MethodDescriptor, Name, Type};
use crate::heap::ObjRef;
use crate::metadata::{ClassRef, ClassVersion, LinkedSite, MethodRef, Traits};
use crate::mirror::class::{self, mirror};
use crate::mirror::{boxes, known_classes, known_methods};
use crate::settings::jdk;
use crate::thread::{Thread, Throws};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

known_classes! { SERIALIZABLE = "java/io/Serializable"; }
known_methods! { "java/util/Objects" { IDENTITY = "requireNonNull" "(Ljava/lang/Object;)Ljava/lang/Object;"; } }

pub const BOOTSTRAP: [&str; 3] = [
    "java/lang/invoke/LambdaMetafactory",
    "metafactory",
    "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/invoke/MethodType;\
     Ljava/lang/invoke/MethodType;Ljava/lang/invoke/MethodHandle;Ljava/lang/invoke/MethodType;)\
     Ljava/lang/invoke/CallSite;",
];

/// No class file can have a method of this name, and reflection does not show it.
const FACTORY: &str = "<new>";

/// Sites that come near the limit of 255 parameter slots are left to the JDK.
const MAX_SLOTS: usize = 200;

/// A method's type, with its classes loaded.
struct Signature {
    descriptor: Name<'static>,
    parameters: Vec<ClassRef>,
    result: ClassRef,
}

impl Signature {
    fn load(thread: &mut Thread, from: ClassVersion, descriptor: Name<'static>) -> Throws<Signature> {
        let types = MethodDescriptor(descriptor);
        let parameters = types.parameters().map(|ty| accessible_class(thread, from, ty)).collect::<Throws<_>>()?;
        Ok(Signature { descriptor, parameters, result: accessible_class(thread, from, types.result())? })
    }
}

/// The method that a lambda calls.
struct Target {
    named: ClassRef,
    method: MethodRef,
    /// With the receiver among the parameters, and a constructor's class as the result.
    signature: Signature,
}

/// A class being generated, and the class constants to record as resolved once it is defined. They are resolved ahead
/// because a hidden class cannot be found by name.
struct Draft {
    writer: ClassWriter,
    classes: Vec<(CpIndex, ClassRef)>,
}

/// `site` is the `invokedynamic`'s constant.
pub fn link(thread: &mut Thread, from: ClassVersion, site: CpIndex, statics: &[CpIndex]) -> Throws<Option<LinkedSite>> {
    let pool = from.pool();
    let site = pool.member(site);
    let &[erased, handle, exact] = statics else { return Ok(None) };
    let [
        Some(Constant::MethodType(erased)),
        Some(Constant::MethodHandle { kind, member }),
        Some(Constant::MethodType(exact)),
    ] = [erased, handle, exact].map(|index| pool.get(index))
    else {
        return Ok(None);
    };
    let factory = Signature::load(thread, from, site.descriptor)?;
    let erased = Signature::load(thread, from, pool.utf8(erased))?;
    let Some(target) = target(thread, from, kind, member)? else { return Ok(None) };
    let exact = Signature::load(thread, from, pool.utf8(exact))?;
    let interface = factory.result;
    let is_serializable = interface.is_subtype_of(SERIALIZABLE.get(thread)?);
    if !interface.is_interface() || is_serializable || site.name.starts_with("<") || from.name.0.len() > 60_000 {
        return Ok(None);
    }
    let is_too_wide = |signature: &Signature| MethodDescriptor(signature.descriptor).parameter_slots() >= MAX_SLOTS;
    if [&factory, &erased, &target.signature].into_iter().any(is_too_wide) {
        return Ok(None);
    }
    // Leave a sealed interface to the JDK: the generated class is trusted,
    // so it would skip the check of permitted subclasses.
    if interface.attribute("PermittedSubclasses").is_some() {
        return Ok(None);
    }
    // Leave to the JDK an interface whose initializer is due.
    // That runs only once, so the JDK could not report its failure afterwards.
    let has_initializer = |it: ClassRef| it.method("<clinit>".into(), "()V".into()).is_some();
    if interface.all_interfaces().chain([interface]).any(|it| is_due(it) && !it.loader.is_boot() && has_initializer(it))
    {
        return Ok(None);
    }

    let name = class_name(from);
    let mut draft = Draft { writer: ClassWriter::new(Name(&name), Some(interface.name)), classes: Vec::new() };
    let fields = draft.add_state(&factory);
    let Some(call) = draft.add_method(site.name, [&factory, &erased, &exact], &fields, &target) else {
        return Ok(None);
    };
    let nest_host = Some(access::nest_host(thread, from.class())?);
    let origin = Origin {
        protection_domain: thread.local_or_null(class::protection_domain(mirror(from.class()).get(thread))),
        hidden: Some(Hidden { is_strong: from.is_first(), is_privileged: false, nest_host, class_data: None }),
        is_generated: true,
        ..Origin::new(from.loader, Some(Name(&name)))
    };
    let class = define(thread, draft.writer.finish().into(), origin)?;
    for (index, resolved) in draft.classes {
        class.arena.depend_on(class.first_version().settle(index, resolved));
    }
    class.first_version().settle(call, target.method);
    from.arena.depend_on(class);
    initialize(thread, class)?;
    Ok(Some(match class.methods.iter().find(|method| method.name() == FACTORY) {
        Some(method) => LinkedSite { method, appendix: None },
        None => {
            let method = IDENTITY.get(thread)?;
            let instance = thread.new_instance(class)?;
            LinkedSite { method, appendix: Some(from.arena.add_root(ObjRef::compressed(instance.get(thread)))) }
        }
    }))
}

fn class_name(from: ClassVersion) -> Vec<u8> {
    static COUNT: AtomicU32 = AtomicU32::new(1);
    let mut name = [from.name.0, b"$$Lambda"].concat();
    if let Some(plus) = name.iter().rposition(|&byte| byte == b'+').filter(|_| from.is_hidden) {
        name[plus] = b'_';
    }
    if jdk().release.numbers_lambdas() {
        name.extend(format!("${}", COUNT.fetch_add(1, Relaxed)).as_bytes());
    }
    name
}

/// Resolves the implementation method (JVMS 5.4.3.5).
/// `None` unless a nestmate can call it with an ordinary instruction.
fn target(thread: &mut Thread, from: ClassVersion, kind: u8, member: CpIndex) -> Throws<Option<Target>> {
    let [virtual_, static_, special, constructor, interface] = [5, 6, 7, 8, 9].map(|known| kind == known);
    if !(virtual_ || static_ || special || constructor || interface) {
        return Ok(None);
    }
    let reference = from.pool().member(member);
    if resolve::class(thread, from, reference.class)?.is_interface() != reference.interface {
        return Ok(None);
    }
    let (named, method) = resolve::method(thread, from, member)?;
    let mut signature = Signature::load(thread, from, reference.descriptor)?;
    let is_plain = method.is_static() == static_
        && method.is_constructor() == constructor
        && (!special || method.is_private() && method.holder() == from.class() && named == from.class())
        && (!method.access.contains(Access::PROTECTED) || method.holder().is_in_package_of(&from))
        && !(named.is_array() || resolve::is_polymorphic(method) || method.traits().contains(Traits::CALLER_SENSITIVE));
    if constructor {
        signature.result = named;
    } else if !static_ {
        signature.parameters.insert(0, named);
    }
    Ok(is_plain.then_some(Target { named, method, signature }))
}

/// Whether `class` is the box of the primitive type.
fn is_box(class: ClassRef, of: ClassRef) -> bool {
    boxes::class_of(of.ty()).is_some_and(|known| known.if_loaded() == Some(class))
}

impl Draft {
    fn class(&mut self, class: ClassRef) -> CpIndex {
        let index = self.writer.class(class.name);
        self.classes.push((index, class));
        index
    }

    /// The fields for what is captured, the constructor and, if there are fields, the factory.
    fn add_state(&mut self, factory: &Signature) -> Vec<CpIndex> {
        let descriptor = MethodDescriptor(factory.descriptor);
        let this = self.writer.this();
        let field = |(ty, number): (crate::classfile::FieldType, u32)| {
            self.writer.field(Access::PRIVATE | Access::FINAL, Name::new(&format!("arg${number}")), ty.0)
        };
        let fields: Vec<_> = descriptor.parameters().zip(1..).map(field).collect();
        // The object is on the operand stack, and stays there.
        let fill = |body: &mut Body, mut slot: usize| {
            for (class, &field) in factory.parameters.iter().zip(&fields) {
                body.plain("dup").load(class.ty(), &mut slot).with("putfield", field);
            }
        };
        let mut constructor = Body::default();
        let parent = self.writer.method_named("java/lang/Object", "<init>", "()V");
        fill(constructor.plain("aload_0").plain("dup").with("invokespecial", parent), 1);
        let parameters = &factory.descriptor.0[..factory.descriptor.0.len() - descriptor.result().0.0.len()];
        let ty = [parameters, b"V"].concat();
        let body = Some((constructor.emit_return(Type::Void), 4));
        self.writer.method(Access::PRIVATE, "<init>".into(), Name(&ty), body);
        if !fields.is_empty() {
            let mut body = Body::default();
            fill(body.with("new", this), 0);
            let body = Some((body.emit_return(Type::Reference), 4));
            self.writer.method(Access::PRIVATE | Access::STATIC, FACTORY.into(), factory.descriptor, body);
        }
        fields
    }

    /// Adds the interface's method. Returns the constant that names the target,
    /// or `None` if the types need more than simple conversions.
    fn add_method(
        &mut self,
        name: Name,
        [factory, erased, exact]: [&Signature; 3],
        fields: &[CpIndex],
        Target { named, method, signature }: &Target,
    ) -> Option<CpIndex> {
        let (captured, passed) = signature.parameters.split_at_checked(fields.len())?;
        let has_receiver = !method.is_static() && !method.is_constructor();
        let fits = |(index, (given, wanted)): (usize, (&ClassRef, &ClassRef))| {
            given == wanted || index == 0 && has_receiver && given.is_subtype_of(wanted)
        };
        let is_sound = factory.parameters.iter().zip(captured).enumerate().all(fits)
            && passed.len() == erased.parameters.len()
            && passed.len() == exact.parameters.len()
            && exact.parameters.iter().zip(&erased.parameters).all(|(exact, erased)| exact.is_subtype_of(erased))
            && exact.result.is_subtype_of(erased.result);
        if !is_sound {
            return None;
        }
        let mut body = Body::default();
        let owner = self.class(named);
        let mut slot = 1;
        if method.is_constructor() {
            body.with("new", owner).plain("dup");
        }
        for &field in fields {
            body.plain("aload_0").with("getfield", field);
        }
        for (index, ((&erased, &exact), &wanted)) in
            erased.parameters.iter().zip(&exact.parameters).zip(passed).enumerate()
        {
            let is_receiver = has_receiver && fields.len() + index == 0;
            let needs_boxing = !is_receiver && exact.is_primitive() != wanted.is_primitive();
            if !exact.is_subtype_of(wanted) && !needs_boxing {
                return None;
            }
            body.load(erased.ty(), &mut slot);
            self.convert(&mut body, erased, exact)?;
            self.convert(&mut body, exact, wanted)?;
        }
        let call = self.writer.method_of(owner, named.is_interface(), method.name(), signature.descriptor);
        let slots = MethodDescriptor(signature.descriptor).parameter_slots() + 1;
        match () {
            () if method.is_static() => body.with("invokestatic", call),
            () if method.is_constructor() => body.with("invokespecial", call),
            () if named.is_interface() => body.invoke_interface(call, slots),
            () => body.with("invokevirtual", call),
        };
        if erased.result.ty() != Type::Void {
            let result = signature.result;
            // As in the JDK, check that the boxed result would suit the exact type, but convert only to the erased one.
            if result.is_primitive() {
                self.convert(&mut Body::default(), result, exact.result)?;
            }
            self.convert(&mut body, result, erased.result)?;
        }
        self.writer.method(
            Access::PUBLIC,
            name,
            erased.descriptor,
            Some((body.emit_return(erased.result.ty()), slots + 3)),
        );
        Some(call)
    }

    /// Casts, boxes or unboxes the value on the operand stack. `None` if it needs any other conversion.
    fn convert(&mut self, body: &mut Body, from: ClassRef, to: ClassRef) -> Option<()> {
        match (from.is_primitive(), to.is_primitive()) {
            _ if from.is_subtype_of(to) => {}
            (false, false) => _ = body.with("checkcast", self.class(to)),
            (true, false) => {
                let name = boxes::class_of(from.ty())?.name();
                if to.super_class.is_some() && !is_box(to, from) {
                    return None;
                }
                let descriptor = format!("({})L{name};", from.ty() as u8 as char);
                body.with("invokestatic", self.writer.method_named(name, "valueOf", &descriptor));
            }
            (false, true) if is_box(from, to) => {
                let (name, descriptor) = (format!("{to}Value"), format!("(){}", to.ty() as u8 as char));
                body.with("invokevirtual", self.writer.method_named(&from.name.text(), &name, &descriptor));
            }
            _ => return None,
        }
        Some(())
    }
}
