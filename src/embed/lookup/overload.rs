//! Choosing the overload that Rust's types stand for.

use crate::embed::Error;
use crate::embed::convert::{Cost, Shape};
use crate::embed::error::Attempt;
use crate::metadata::{ClassRef, MethodRef};
use crate::method_area::class_for;
use crate::thread::{Exception, Thread, Throws};
use smallvec::SmallVec;

/// The Rust side of a call or of a closure.
pub struct RustSignature<'a> {
    pub role: Role,
    pub parameters: &'a [Shape],
    /// The run-time classes of the arguments that are already Java objects. It may be shorter than `parameters`.
    pub classes: &'a [Option<ClassRef>],
    pub result: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A call whose arguments start with the receiver, if the method has one.
    Call,
    /// A call on an object that is not among the arguments.
    CallOn,
    CallStatic,
    /// A closure whose parameters start with the receiver, if the method has one.
    Intrinsic,
    /// A closure that implements an interface's method. The receiver is not among its parameters.
    Interface,
}

/// A method with its types loaded, as the Rust side sees it. The method's class keeps them loaded.
#[derive(Clone)]
pub struct Signature {
    pub method: MethodRef,
    pub parameters: SmallVec<[ClassRef; 4]>,
    /// For a constructor, the class that it constructs.
    pub result: ClassRef,
}

pub fn describe(method: MethodRef) -> String {
    match method {
        _ if method.is_static() => format!("static {method}"),
        _ if method.is_constructor() => format!("new {}({})", method.holder(), method.descriptor().parameter_list()),
        _ => method.to_string(),
    }
}

impl RustSignature<'_> {
    /// The best of `methods`, which are members of `class` with one name.
    pub fn choose(&self, thread: &mut Thread, class: ClassRef, methods: &[MethodRef]) -> Attempt<Signature> {
        let mut fitting = SmallVec::<[_; 2]>::new();
        for &method in methods {
            match self.fit(thread, class, method) {
                Ok(fit) => fitting.extend(fit),
                // Skip an overload whose types cannot be loaded, such as those of an optional library. The others may
                // still fit.
                Err(thrown) if methods.len() > 1 => _ = thread.catch_only(thrown, Exception::NoClassDefFound)?,
                Err(thrown) => return Err(thrown.into()),
            }
        }
        let Some(least) = fitting.iter().map(|&(cost, _)| cost).min() else {
            let java = methods.iter().map(|method| describe(method) + self.receiver_note(method)).collect();
            return Err(Error::Mismatch { rust: self.describe(class, methods[0]), java }.into());
        };
        fitting.retain(|(cost, _)| *cost == least);
        match fitting.iter().position(|(_, best)| fitting.iter().all(|(_, other)| self.is_as_specific(best, other))) {
            Some(best) => Ok(fitting.swap_remove(best).1),
            None => {
                let java = fitting.iter().map(|(_, signature)| describe(signature.method)).collect();
                Err(Error::Ambiguous { rust: self.describe(class, methods[0]), java }.into())
            }
        }
    }

    fn has_receiver(&self, method: MethodRef) -> bool {
        matches!(self.role, Role::Call | Role::Intrinsic) && !method.is_static() && !method.is_constructor()
    }

    fn receiver_note(&self, method: MethodRef) -> &'static str {
        if self.has_receiver(method) { ", whose receiver comes first" } else { "" }
    }

    /// If `method` fits, its signature and its costs, in order of priority: the parameters, being a bridge, the result.
    fn fit(&self, thread: &mut Thread, class: ClassRef, method: MethodRef) -> Throws<Option<([u32; 3], Signature)>> {
        let is_allowed = match self.role {
            Role::CallOn => !method.is_static() && !method.is_constructor(),
            Role::CallStatic => method.is_static() || method.is_constructor(),
            _ => true,
        };
        let descriptor = method.descriptor();
        let loader = method.holder().loader;
        let mut parameters: SmallVec<_> = self.has_receiver(method).then_some(class).into_iter().collect();
        if !is_allowed || parameters.len() + descriptor.parameters().count() != self.parameters.len() {
            return Ok(None);
        }
        for ty in descriptor.parameters() {
            parameters.push(class_for(thread, loader, ty)?);
        }
        let mut total = 0;
        for (index, &java) in parameters.iter().enumerate() {
            let Some(cost) = self.parameter_cost(thread, index, java)? else { return Ok(None) };
            total += cost;
        }
        let result = if method.is_constructor() { class } else { class_for(thread, loader, descriptor.result())? };
        let is_bridge = method.access.contains(crate::classfile::Access::BRIDGE);
        let result_cost = self.result.cost(thread, result)?;
        // A bridge method only forwards to the real one, so a better-fitting result type must never make it win.
        let costs = result_cost.map(|cost| [total, is_bridge.into(), cost]);
        Ok(costs.map(|costs| (costs, Signature { method, parameters, result })))
    }

    fn class_now(&self, index: usize) -> Option<ClassRef> {
        self.classes.get(index).copied().flatten()
    }

    fn parameter_cost(&self, thread: &mut Thread, index: usize, java: ClassRef) -> Throws<Option<u32>> {
        let is_call = !matches!(self.role, Role::Intrinsic | Role::Interface);
        match (self.parameters[index], self.class_now(index)) {
            (_, Some(class)) => Ok(Cost::of_subtype(class, java)),
            (Shape::Primitive(ty), _) if is_call && Cost::widens(ty, java.ty()) => Ok(Some(Cost::WIDER)),
            (shape, _) => shape.cost(thread, java),
        }
    }

    /// JLS 15.12.2.5. For an argument whose class is unknown, no Java type is more specific than another.
    fn is_as_specific(&self, this: &Signature, other: &Signature) -> bool {
        this.parameters.iter().zip(&other.parameters).enumerate().all(|(index, (&this, &other))| {
            let is_known = self.class_now(index).is_some() || !self.parameters[index].is_open();
            this == other || is_known && (this.is_subtype_of(other) || Cost::widens(this.ty(), other.ty()))
        })
    }

    fn describe(&self, class: ClassRef, method: MethodRef) -> String {
        let show =
            |(index, shape): (usize, &Shape)| self.class_now(index).map_or(shape.to_string(), |c| c.source_name());
        let parameters = self.parameters.iter().enumerate().map(show).collect::<Vec<_>>().join(", ");
        if method.is_constructor() {
            return format!("new {class}({parameters})");
        }
        let modifier = if self.role == Role::CallStatic { "static " } else { "" };
        format!("{modifier}{} {class}.{}({parameters})", self.result, method.name())
    }
}
