//! Closures as instances of interfaces.
//!
//! Each interface and set of methods has one generated class. A `long` field of each instance points at its closures,
//! which a cleaner drops.

use super::{Body, Closure, erase};
use crate::classfile::Name;
use crate::embed::entry::enter;
use crate::embed::error::{Attempt, invalid};
use crate::embed::lookup::{self, Methods, Role, Signature};
use crate::embed::{AsClass, Class, Object, Result, Vm, cleanup, synthetic};
use crate::metadata::{ClassRef, MethodRef};
use crate::method_area::select;
use crate::native::binding::{self, bind_closure};
use crate::native::intrinsic::Parameter;
use crate::thread::{FramePointer, Local, Register, Thread, Throws, throw};
use std::fmt;
use std::sync::Arc;

/// In the order of the generated class's methods.
type ClosureTable = Vec<(Arc<dyn Body>, Signature)>;

/// An instance of an interface in the making, from [`Vm::implementation`].
#[must_use = "`finish` makes the object"]
pub struct Implementation {
    interface: Result<Class>,
    /// Each closure with its method's name. `None` means the single abstract method of a functional interface.
    closures: Vec<(Option<String>, Arc<dyn Body>)>,
}

impl Vm {
    /// An instance of a functional interface, such as `Runnable` or `Comparator`, that runs `closure`.
    ///
    /// The closure takes the method's parameters, without a receiver. Where generics have erased a type to `Object`,
    /// it can ask for a `&str` or an `i32`, and a value of another class is a `ClassCastException`. It is dropped, on
    /// a thread of the VM, after the object has been collected.
    pub fn implement<Types: 'static>(self, interface: impl AsClass, closure: impl Closure<Types>) -> Result<Object> {
        Implementation { interface: self.class(interface), closures: vec![(None, erase(closure))] }.finish()
    }

    /// As [`Vm::implement`], for any interface, with a closure for each method.
    ///
    /// ```no_run
    /// # fn f(vm: sunda::Vm) -> sunda::Result<()> {
    /// let ones = vm.implementation("java.util.Iterator").method("hasNext", || true).method("next", || 1).finish()?;
    /// # Ok(()) }
    /// ```
    pub fn implementation(self, interface: impl AsClass) -> Implementation {
        Implementation { interface: self.class(interface), closures: Vec::new() }
    }
}

impl Implementation {
    /// Gives a method its closure. It may be a default method, or `toString`, `equals` or `hashCode`. A later closure
    /// for the same method wins, and an abstract method that gets none throws `AbstractMethodError`.
    pub fn method<Types: 'static>(mut self, name: &str, closure: impl Closure<Types>) -> Self {
        self.closures.push((Some(name.into()), erase(closure)));
        self
    }

    /// Checks the closures against the interface, and makes the object.
    pub fn finish(self) -> Result<Object> {
        let interface = self.interface?;
        let closures = self.closures;
        let (object, table) = enter(|thread| {
            let table = Arc::new(table(thread, interface.record(), &closures)?);
            let class = class_for(thread, interface.record(), &table)?;
            let object = thread.new_instance(class)?.get(thread);
            object.set(synthetic::data(class), Arc::as_ptr(&table).expose_provenance() as i64);
            object.set_ref(synthetic::owner(class), Some(object));
            Ok((Object::new(thread, object), table))
        })?;
        cleanup::drop_after(&object, table).map(|()| object)
    }
}

impl fmt::Debug for Implementation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Implementation").field("interface", &self.interface).finish_non_exhaustive()
    }
}

fn table(
    thread: &mut Thread,
    interface: ClassRef,
    closures: &[(Option<String>, Arc<dyn Body>)],
) -> Attempt<ClosureTable> {
    if !interface.is_interface() {
        return invalid!("{interface} is not an interface");
    }
    let mut table = ClosureTable::new();
    for (name, body) in closures.iter().rev() {
        let overridable = lookup::members(interface).filter(|method| !method.is_final());
        let chosen = match name {
            Some(name) => lookup::named(interface, overridable, name)?,
            None => abstract_methods(interface)?,
        };
        let mut signatures = vec![body.choose(thread, Role::Interface, interface, &chosen)?];
        // Superinterfaces can declare the same method with different erasures, and with no bridge method between them.
        for &declaration in chosen.iter().filter(|_| name.is_none()) {
            signatures.push(body.choose(thread, Role::Interface, interface, &[declaration])?);
        }
        for signature in signatures {
            if table.iter().all(|(_, other)| key(other.method) != key(signature.method)) {
                table.push((body.clone(), signature));
            }
        }
    }
    table.sort_by_key(|(_, signature)| key(signature.method));
    Ok(table)
}

fn key(method: MethodRef) -> (Name<'static>, Name<'static>) {
    (method.name(), method.descriptor().0)
}

/// The abstract methods of a functional interface (JLS 9.8), or an error if `interface` is not one.
fn abstract_methods(interface: ClassRef) -> Attempt<Methods> {
    let is_missing = |&method: &MethodRef| {
        let of_object = interface.super_class.and_then(|object| object.method(key(method).0, key(method).1));
        of_object.is_none_or(|method| !method.access.contains(crate::classfile::Access::PUBLIC))
            && !select::has_default(interface, method)
    };
    let methods: Methods =
        lookup::members(interface).filter(|method| method.is_abstract()).filter(is_missing).collect();
    let outline = |method: MethodRef| (method.name(), method.descriptor().parameters().count());
    if methods.is_empty() || methods.iter().any(|method| outline(method) != outline(methods[0])) {
        let names: Vec<_> = methods.iter().map(|method| method.name().text()).collect();
        return invalid!(
            "{interface} is not a functional interface, since its abstract methods are [{}]: \
             give each a closure with `Vm::implementation`",
            names.join(", ")
        );
    }
    Ok(methods)
}

fn class_for(thread: &mut Thread, interface: ClassRef, table: &ClosureTable) -> Attempt<ClassRef> {
    // The name encodes which methods the class has, so the loader's table serves as the cache. The class is in the
    // interface's package, so that it can implement an interface that is not public.
    let methods: Methods = table.iter().map(|(_, signature)| signature.method).collect();
    let place = |method| lookup::members(interface).position(|member| key(member) == key(method)).unwrap_or_default();
    let suffix: String = methods.iter().map(|&method| format!("${}", place(method))).collect();
    let name = [interface.name.0, b"$$Rust", suffix.as_bytes()].concat();
    let bind = |index, method| {
        bind_closure(method, binding::Closure { body: dispatch, data: std::ptr::without_provenance(index) }, None)
    };
    synthetic::class(thread, interface.loader, Name(&name), Some(interface), &methods, bind)
}

/// The body of every method of a generated class. `index` is the method's place in the table.
unsafe extern "C" fn dispatch(thread: &mut Thread, frame: FramePointer, index: *const ()) -> binding::Answer {
    // SAFETY: the first register of an instance method holds the receiver.
    let receiver = unsafe { Local::read(thread, frame, Register::new(0)) }.expect("a receiver").get(thread);
    // SAFETY: the field is final, and holds 0 or the pointer that `finish` stored. The table is dropped only after its
    // owner object is collected, and the receiver keeps the owner alive.
    let Some(table) =
        (unsafe { (receiver.get::<i64>(synthetic::data(receiver.class())) as *const ClosureTable).as_ref() })
    else {
        let thrown: Throws<u64> = throw!(thread, IllegalState, "a copy of a Rust closure cannot be called");
        return thrown.ok().into();
    };
    let (body, signature) = &table[index.addr()];
    // SAFETY: the signature has this method's descriptor, and leaves out the receiver.
    unsafe { body.run(thread, frame, 1, signature) }.ok().into()
}
