//! Modules. Changes go through the JDK, which then tells the VM.

use super::boundary::{Context, Out, reference_parameters};
use super::error::{Error, Outcome, require};
use super::memory;
use crate::classfile::Name;
use crate::metadata::{Arena, ClassRef, ModuleRef, Shape};
use crate::mirror::class::{self, MODULE_NAME, mirror};
use crate::mirror::{KnownMethod, known_classes, known_methods, string};
use crate::native::boundary::Handle;
use crate::thread::{Local, Thread, Value, args};
use std::sync::atomic::Ordering::Relaxed;

known_classes! { MODULE = "java/lang/Module"; }
known_methods! {
    "jdk/internal/module/Modules" {
        ADD_READS = "addReads" "";
        ADD_EXPORTS = "addExports" "(Ljava/lang/Module;Ljava/lang/String;Ljava/lang/Module;)V";
        ADD_OPENS = "addOpens" "";
        ADD_USES = "addUses" "";
        ADD_PROVIDES = "addProvides" "";
        TRANSFORMED = "transformedByAgent" "";
    }
}

/// A `java.lang.Module`.
pub struct ModuleObject(Local);

reference_parameters! {
    ModuleObject: |thread, handle| {
        let module = handle.rooted(thread).ok_or(Error::NullPointer)?;
        require(MODULE.is_instance(module.get(thread)), Error::InvalidModule).map(|()| ModuleObject(module))
    };
}

pub fn all(cx: &mut Context, count: Out<i32>, list: Out<*mut Handle>) -> Outcome {
    let modules =
        Arena::all().into_iter().flat_map(Arena::modules).filter_map(|module| Local::of_root(module.object()?));
    memory::put_list(count, list, &cx.handles(modules))
}

pub fn named(cx: &mut Context, loader: Option<Local>, package: Name, out: Out<Handle>) -> Outcome {
    require(loader.is_none_or(|loader| loader.class(cx.thread).layout.shape == Shape::Loader), Error::IllegalArgument)?;
    let module = class::loader_of(loader.map(|loader| loader.get(cx.thread))).module_of(package);
    out.set(cx.handle(module.and_then(|module| Local::of_root(module.object()?))))
}

pub fn is_modifiable(_: &mut Context, _: ModuleObject, out: Out<bool>) -> Outcome {
    out.set(true)
}

/// An unnamed module already reads, exports and uses everything.
fn change(cx: &mut Context, method: &KnownMethod, ModuleObject(module): ModuleObject, rest: &[Value]) -> Outcome {
    if MODULE_NAME.get(module.get(cx.thread)).is_none() {
        return Ok(());
    }
    cx.run(|thread| method.call(thread, &[args![module], rest].concat())).map(drop)
}

pub fn add_reads(cx: &mut Context, module: ModuleObject, other: ModuleObject) -> Outcome {
    change(cx, &ADD_READS, module, args![other.0])
}

pub fn add_exports(cx: &mut Context, module: ModuleObject, package: Name, other: ModuleObject) -> Outcome {
    let package = cx.run(|thread| string::from_name(thread, package))?;
    change(cx, &ADD_EXPORTS, module, args![package, other.0])
}

pub fn add_opens(cx: &mut Context, module: ModuleObject, package: Name, other: ModuleObject) -> Outcome {
    let package = cx.run(|thread| string::from_name(thread, package))?;
    change(cx, &ADD_OPENS, module, args![package, other.0])
}

pub fn add_uses(cx: &mut Context, module: ModuleObject, service: ClassRef) -> Outcome {
    change(cx, &ADD_USES, module, args![mirror(service)])
}

pub fn add_provides(cx: &mut Context, module: ModuleObject, service: ClassRef, provider: ClassRef) -> Outcome {
    change(cx, &ADD_PROVIDES, module, args![mirror(service), mirror(provider)])
}

/// Lets a named module whose code an agent has changed read the unnamed modules, where the agent's own classes are.
pub fn admit_agents(thread: &mut Thread, module: ModuleRef) {
    let object = module.object().and_then(Local::of_root).filter(|_| module.name.is_some());
    if let Some(object) = object.filter(|_| !module.admits_agents.swap(true, Relaxed))
        && TRANSFORMED.call(thread, args![object]).is_err()
    {
        thread.clear_exception();
        module.admits_agents.store(false, Relaxed);
    }
}
