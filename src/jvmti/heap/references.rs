//! Following references from the roots or from one object, with each reference named as the specification names it.

use crate::classfile::{Constant, CpIndex, Type};
use crate::heap::{Global, ObjRef, Reach, Root};
use crate::intrinsics::management::view::View;
use crate::jvmti::frames::{self, FrameInfo};
use crate::jvmti::{classes, threads};
use crate::metadata::{Class, ClassRef, ClassState, FieldRef, Ref, Slot};
use crate::mirror::class::{self, mirror};
use crate::mirror::virtual_thread::VIRTUAL_THREAD;
use crate::thread::{Thread, World};
use rustc_hash::FxHashSet;
use std::ops::ControlFlow;

#[derive(Clone, Copy)]
pub enum Edge<'w> {
    Class,
    Field(i32),
    Element(i32),
    Loader,
    Signers,
    ProtectionDomain,
    Interface,
    StaticField(i32),
    Constant(i32),
    Superclass,
    // The rest are roots.
    JniGlobal,
    SystemClass,
    Monitor,
    StackLocal(Place<'w>, i32),
    JniLocal(Place<'w>),
    Thread,
}

/// The frame that holds a root.
#[derive(Clone, Copy)]
pub struct Place<'w> {
    pub thread: ObjRef<'w>,
    pub depth: i32,
    pub frame: Option<FrameInfo>,
}

/// `Break` ends the walk.
pub trait Visitor {
    /// `from` is `None` for a root. Returns whether to go on into `to`.
    fn reference(&mut self, edge: Edge, from: Option<ObjRef>, to: ObjRef) -> ControlFlow<(), bool>;

    /// Called once for each object that the walk goes into, after its references.
    fn contents(&mut self, _: ObjRef) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// The fields that an object's memory holds, each with its index: a mirror's are its class's static ones.
///
/// Indices count the fields of all the class's interfaces, and then those of each class from `Object` down.
pub fn numbered_fields(object: ObjRef) -> impl Iterator<Item = (i32, FieldRef)> + use<> {
    let mirrored = object.mirrored();
    let class = mirrored.unwrap_or(object.class());
    let first = class.all_interfaces().map(|interface| interface.fields.len()).sum::<usize>() as i32;
    let mut holders: Vec<ClassRef> = if class.is_interface() { vec![class] } else { class.ancestors().collect() };
    holders.reverse();
    (first..).zip(holders.into_iter().flat_map(|holder| &holder.fields)).filter(move |(_, field)| match mirrored {
        Some(class) => field.is_static() && field.holder() == class && class.state() != ClassState::Loaded,
        None => !field.is_static(),
    })
}

struct Walk<'w, 'v> {
    current: &'w Thread,
    world: &'w World,
    visitor: &'v mut dyn Visitor,
    seen: FxHashSet<Ref>,
    pending: Vec<ObjRef<'w>>,
}

/// Starts at `initial`, or at the roots.
pub fn follow<'w>(current: &'w Thread, world: &'w World, initial: Option<ObjRef<'w>>, visitor: &mut dyn Visitor) {
    let mut walk = Walk { current, world, visitor, seen: FxHashSet::default(), pending: Vec::new() };
    let _ = walk.run(initial);
}

impl<'w> Walk<'w, '_> {
    fn run(&mut self, initial: Option<ObjRef<'w>>) -> ControlFlow<()> {
        match initial {
            Some(object) => self.enqueue(object),
            None => self.roots()?,
        }
        while let Some(object) = self.pending.pop() {
            match object.mirrored() {
                Some(class) => self.class(object, class)?,
                None => self.object(object)?,
            }
            self.visitor.contents(object)?;
        }
        ControlFlow::Continue(())
    }

    fn enqueue(&mut self, object: ObjRef<'w>) {
        if self.seen.insert(object.compressed()) {
            self.pending.push(object);
        }
    }

    fn report(&mut self, edge: Edge, from: Option<ObjRef>, to: Option<ObjRef<'w>>) -> ControlFlow<()> {
        if let Some(to) = to.filter(|&to| !super::is_version(to))
            && self.visitor.reference(edge, from, to)?
        {
            self.enqueue(to);
        }
        ControlFlow::Continue(())
    }

    fn mirror(&self, class: ClassRef) -> Option<ObjRef<'w>> {
        Some(mirror(class).get(self.current))
    }

    fn roots(&mut self) -> ControlFlow<()> {
        let current = self.current;
        let mut globals = Vec::new();
        Global::for_each(Reach::Strong, |slot| globals.extend(slot.get(current)));
        globals.into_iter().try_for_each(|object| self.report(Edge::JniGlobal, None, Some(object)))?;
        for class in classes::loaded().into_iter().filter(|class| class.is_permanent()) {
            self.report(Edge::SystemClass, None, self.mirror(class))?;
        }
        for object in threads::visible(current, self.world) {
            self.report(Edge::Thread, None, Some(object))?;
            self.stack(object)?;
        }
        for view in self.world.threads().filter_map(|block| View::carried(current, block)) {
            self.report(Edge::Thread, None, Some(view.object))?;
        }
        ControlFlow::Continue(())
    }

    fn stack(&mut self, thread: ObjRef<'w>) -> ControlFlow<()> {
        let current = self.current;
        let Some(view) = View::of(current, self.world, thread) else { return ControlFlow::Continue(()) };
        let mut roots = Vec::new();
        // The VM does not record which native frame each local reference belongs to, so all go with the top one.
        let top = Place { thread, depth: 0, frame: frames::visible(&view).next().map(|frame| FrameInfo::of(&frame)) };
        if let Some(block) = view.running_on {
            block.for_each_local(|slot| roots.push((Edge::JniLocal(top), slot.get(current))));
        }
        for (depth, frame) in (0..).zip(frames::visible(&view)) {
            let place = Place { thread, depth, frame: Some(FrameInfo::of(&frame)) };
            let edge =
                |slot| if frame.method().is_native() { Edge::JniLocal(place) } else { Edge::StackLocal(place, slot) };
            roots.extend((0..).zip(frame.registers(current)).map(|(slot, (_, object))| (edge(slot), object)));
        }
        roots.extend(view.owned_monitors().map(|monitor| (Edge::Monitor, Some(monitor))));
        roots.into_iter().try_for_each(|(edge, object)| self.report(edge, None, object))
    }

    fn fields(&mut self, object: ObjRef<'w>, edge: fn(i32) -> Edge<'w>) -> ControlFlow<()> {
        let mut fields = numbered_fields(object).filter(|(_, field)| field.ty == Type::Reference);
        fields.try_for_each(|(index, field)| self.report(edge(index), Some(object), object.get_ref(field.offset)))
    }

    fn object(&mut self, object: ObjRef<'w>) -> ControlFlow<()> {
        self.report(Edge::Class, Some(object), self.mirror(object.class()))?;
        for (index, element) in (0..).zip(object.ref_array().into_iter().flat_map(|array| array.iter())) {
            self.report(Edge::Element(index), Some(object), element)?;
        }
        // A virtual thread's stack is reachable only if the thread is.
        if VIRTUAL_THREAD.is_instance(object) {
            self.stack(object)?;
        }
        self.fields(object, Edge::Field)
    }

    fn class(&mut self, object: ObjRef<'w>, class: ClassRef) -> ControlFlow<()> {
        if class.is_array() || class.is_primitive() || class.state() == ClassState::Loaded {
            return ControlFlow::Continue(());
        }
        let (current, from) = (self.current, Some(object));
        // As on HotSpot, `Object` is not reported as a superclass.
        let parent = class.super_class.filter(|parent| parent.super_class.is_some());
        self.report(Edge::Superclass, from, parent.and_then(|parent| self.mirror(parent)))?;
        self.report(Edge::Loader, from, class.loader.object.and_then(|root| root.get(current)))?;
        self.report(Edge::ProtectionDomain, from, class::protection_domain(object))?;
        self.report(Edge::Signers, from, class::signers(object))?;
        let version = class.newest_version();
        for index in (1..version.pool().count()).map(|index| CpIndex(index as u16)) {
            let resolved = match version.pool().get(index) {
                Some(Constant::Class(_)) => version.resolved::<Class>(index).and_then(|class| self.mirror(class)),
                Some(Constant::String(_)) => version.resolved::<Slot>(index).and_then(|root| root.get(current)),
                _ => None,
            };
            self.report(Edge::Constant(index.0.into()), from, resolved)?;
        }
        for &interface in &class.interfaces {
            self.report(Edge::Interface, from, self.mirror(interface))?;
        }
        self.fields(object, Edge::StaticField)
    }
}
