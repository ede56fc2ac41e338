//! Calls: devirtualization and inlining.

use super::{Builder, Step};
use crate::classfile::{Bci, CpIndex, Invocation, Kind, Type};
use crate::compiler::flow::BytecodeFlow;
use crate::compiler::ir::{Access, Alias, Callee, Op, Place, Value, Values};
use crate::compiler::limits;
use crate::interpreter::tiers;
use crate::metadata::compiled::Assumption;
use crate::metadata::{Class, ClassRef, Code, Compiled, LinkKey, Method, MethodRef, ProfileFlags, Traits};
use crate::method_area::{resolve, select};
use crate::mirror::throwable::THROWABLE;
use crate::thread::JvmStack;
use std::rc::Rc;

/// The most bytes of bytecode that are inlined at any call (`TINY`), at one that is not rare (`SMALL`),
/// and at a common one (`LARGE`).
const TINY: usize = 12;
const SMALL: usize = 40;
const LARGE: usize = 330;
/// Sizes of the graph, in nodes. The call frequency that inlining requires grows with the square of the size over
/// `ROOMY`. Past `CROWDED` only tiny callees are inlined, past twice that only `@ForceInline` methods and lambda forms,
/// and past `FULL` nothing.
const ROOMY: usize = 1800;
const CROWDED: usize = 3500;
const FULL: usize = 20_000;
/// A method that is already compiled to more bytes than this is called, not inlined.
const LARGE_CODE: usize = 5000;
/// The deepest inlining, not counting `@ForceInline` methods and lambda forms.
const DEEPEST: usize = 14;

impl Builder<'_> {
    pub(super) fn invoke(
        &mut self,
        invocation: Invocation,
        index: CpIndex,
        mut arguments: Values,
    ) -> Step<Option<Value>> {
        let from = self.method().version();
        let bci = self.frame().bci;
        let key = if invocation == Invocation::Dynamic {
            LinkKey::Instruction { method: self.method().index, bci }
        } else {
            let resolved = from
                .resolved::<Method>(index)
                .filter(|method| method.is_static() == (invocation == Invocation::Static));
            let (resolved, named) =
                self.or_deoptimize(resolved.zip(from.resolved::<Class>(from.pool().member(index).class)))?;
            if !resolve::is_polymorphic(resolved) {
                return self.invoke_resolved(invocation, named, resolved, &arguments);
            }
            self.check_not_null(arguments[0])?;
            LinkKey::Constant(index)
        };
        let site = self.or_deoptimize(from.linked(key).and_then(Result::ok))?;
        if let Some(appendix) = site.appendix {
            arguments.push(self.rooted(appendix, from.record()));
        }
        self.call(site.method, &arguments)
    }

    fn invoke_resolved(
        &mut self,
        invocation: Invocation,
        named: ClassRef,
        resolved: MethodRef,
        arguments: &[Value],
    ) -> Step<Option<Value>> {
        let from = self.method().holder();
        match invocation {
            Invocation::Static => {
                self.require_initialized(resolved.holder()).and_then(|()| self.call(resolved, arguments))
            }
            Invocation::Special => {
                let target = self.or_deoptimize(select::known_special(from, named, resolved))?;
                self.check_not_null(arguments[0])?;
                if from.is_interface() && !resolved.is_constructor() {
                    self.check_fits(arguments[0], from)?;
                }
                self.call(target, arguments)
            }
            _ => self.call_virtual(resolved, (invocation == Invocation::Interface).then_some(named), arguments),
        }
    }

    /// A virtual or interface call, devirtualized where possible. The verifier treats any object as assignable to an
    /// interface, so the receiver is checked against `interface`.
    pub(super) fn call_virtual(
        &mut self,
        resolved: MethodRef,
        interface: Option<ClassRef>,
        arguments: &[Value],
    ) -> Step<Option<Value>> {
        let receiver = arguments[0];
        let select = |class: ClassRef| {
            let fits = class.is_subtype_of(interface.unwrap_or(resolved.holder()));
            fits.then(|| select::known(class, resolved)).flatten().filter(|method| !method.is_abstract())
        };
        let known_type = self.type_of(receiver);
        if let Some(target) = known_type.exact_class().and_then(select) {
            self.check_not_null(receiver)?;
            return self.call(target, arguments);
        }
        if resolved.is_final() {
            self.check_not_null(receiver)?;
            if let Some(interface) = interface {
                self.check_fits(receiver, interface)?;
            }
            return self.call(resolved, arguments);
        }

        // A type profile is shared by all of a method's callers,
        // so it may have classes that are impossible in this inlined copy.
        let observed = self.observed();
        let can_come =
            |class: ClassRef| !known_type.is_exact && known_type.class.is_none_or(|known| class.is_subtype_of(known));
        let possible = observed.classes.iter().filter(|class| can_come(class.0));
        let mut likely: Vec<_> =
            possible.clone().filter_map(|&(class, count)| Some((class, count, select(class)?))).collect();
        let others = observed.others + u64::from(likely.len() != possible.count());
        let is_complete = others == 0 && !likely.is_empty() && self.is_mature(observed.total());

        let declared = known_type.class.filter(|class| !class.is_interface()).and_then(select).unwrap_or(resolved);
        let is_only = declared.vtable_index().is_some() && !declared.is_abstract() && !declared.is_overridden();
        if is_only && interface.is_none() && !(is_complete && likely.len() == 1) {
            self.check_not_null(receiver)?;
            // Class-hierarchy analysis: loading a class that overrides the method invalidates this code.
            self.graph.assumptions.insert(Assumption::NotOverridden(declared));
            return self.call(declared, arguments);
        }
        let total = likely.iter().map(|class| class.1).sum::<u64>() + others;
        if !is_complete {
            likely.retain(|class| class.1 * 4 >= total && class.1 > 0);
        }
        let rest = (!is_complete).then_some((resolved, interface));
        self.call_likely(&likely, total, rest, arguments)
    }

    /// A polymorphic inline cache: tests for each class in turn.
    /// Any other class deoptimizes, unless `rest` gives a method to dispatch on.
    fn call_likely(
        &mut self,
        likely: &[(ClassRef, u64, MethodRef)],
        total: u64,
        rest: Option<(MethodRef, Option<ClassRef>)>,
        arguments: &[Value],
    ) -> Step<Option<Value>> {
        let Some((&(class, count, target), later)) = likely.split_first() else {
            let (resolved, interface) = self.or_deoptimize(rest)?;
            return self.dispatch(resolved, interface, arguments);
        };
        // The class test also rejects null, but as a failed speculation. At a call that has thrown, null gets a check
        // of its own, whose failure is expected.
        if self.flags().contains(ProfileFlags::THREW) {
            self.check_not_null(arguments[0])?;
        }
        let is_class = self.is_exactly(arguments[0], class);
        if later.is_empty() && rest.is_none() {
            return self.expect(is_class).and_then(|()| self.call(target, arguments));
        }
        self.if_else((is_class, (count as f32 + 0.5) / (total as f32 + 1.0)), |this, is_class| match is_class {
            true => this.call(target, arguments),
            false => this.call_likely(later, total - count, rest, arguments),
        })
    }

    /// An indirect call: through the vtable or, for an interface's method, through an inline cache.
    fn dispatch(
        &mut self,
        resolved: MethodRef,
        interface: Option<ClassRef>,
        arguments: &[Value],
    ) -> Step<Option<Value>> {
        self.check_not_null(arguments[0])?;
        self.depend_on(resolved.holder());
        if let Some(interface) = interface.filter(|&interface| interface != resolved.holder()) {
            self.check_fits(arguments[0], interface)?;
        }
        let id = self.class_id(arguments[0]);
        let target = match resolved.vtable_index() {
            Some(index) => {
                let class = self.pure(Op::ClassAddress, Kind::Long, &[id]);
                let checks = self.type_dependencies(arguments[0]);
                let word = |offset: usize| Access::plain(Place::Address, offset as i32, Type::Long, Alias::Immutable);
                let vtable = self.load_after(word(Class::VTABLE), &[class], &checks);
                self.load_after(word(index * size_of::<MethodRef>()), &[vtable], &checks)
            }
            None => {
                let target = self.graph.append(self.path.block, Op::Selected(resolved), Some(Kind::Long), &[id]);
                let is_unknown = self.is_zero(target);
                self.guard(!is_unknown, |this| this.shared_state(true))?;
                target
            }
        };
        self.call_at(target, resolved, arguments)
    }

    /// Calls or inlines exactly this method. The receiver, if there is one, has been checked for null.
    pub(super) fn call(&mut self, method: MethodRef, arguments: &[Value]) -> Step<Option<Value>> {
        self.depend_on(method.holder());
        if method.is_constructor() && method.holder().super_class.is_none() {
            return self.initialize_object(arguments[0]).map(|()| None);
        }
        if method.is_polymorphic_form() {
            return self.call_handle(method, arguments);
        }
        let Some(code) = method.running_code().filter(|_| !method.is_probed()) else {
            return self.call_out_of_line(method, arguments);
        };
        // Analysis may reach a safepoint, at which the class may be redefined.
        self.depend_on(code.method.version().record());
        if let Some(result) = self.intrinsic(code, arguments) {
            self.assume_body(code);
            return result;
        }
        if code.frame.is_native || code.frame.has_leaf {
            self.assume_body(code);
            return self.call_without_bytecode(code, arguments);
        }
        match self.should_inline(code).then(|| self.flow(code.method)).flatten() {
            Some(flow) => {
                self.assume_body(code);
                self.push_frame(code, flow);
                self.begin(arguments);
                self.run(Bci(0))
            }
            None => self.call_out_of_line(method, arguments),
        }
    }

    pub(super) fn call_out_of_line(&mut self, method: MethodRef, arguments: &[Value]) -> Step<Option<Value>> {
        // A wrapper is its method's entry point, so an ordinary call from it would recurse for ever.
        if self.frames.is_empty() {
            return Err(self.deoptimize());
        }
        let method = method.original();
        let address = self.address(method, method);
        self.call_at(address, method, arguments)
    }

    /// Calls the method whose record is at `address`, and which has the result type of `like`.
    pub(super) fn call_at(&mut self, address: Value, like: MethodRef, arguments: &[Value]) -> Step<Option<Value>> {
        let inputs: Values = [address].into_iter().chain(arguments.iter().copied()).collect();
        let scope = self.scope();
        let ty = like.descriptor().result();
        let state = self.call_state(ty.erased(), false);
        let result = self.safepoint(Op::Call(Callee::Java, scope), ty.erased().kind(), &inputs, state);
        self.check_exception()?;
        Ok(ty.erased().kind().map(|_| {
            self.declare_as(result, ty, like.holder());
            result
        }))
    }

    fn flow(&mut self, method: MethodRef) -> Option<Rc<BytecodeFlow>> {
        if !self.flows.contains_key(&method) {
            let flow = self.analyze(method, Bci(0)).ok();
            self.flows.insert(method, flow);
        }
        self.flows[&method].clone()
    }

    fn should_inline(&self, code: &Code) -> bool {
        let method = code.method;
        let traits = method.traits();
        let nodes = self.graph.nodes.len();
        let frame_bytes: u32 = self.frames.iter().map(|frame| frame.code.frame.bytes).sum();
        let can = self.inlines
            && !self.frames.is_empty()
            && tiers::can_compile(method, &code.frame)
            && !traits.contains(Traits::DONT_INLINE)
            && nodes < FULL
            && self.instructions < limits::INSTRUCTIONS_WITH_INLINING
            && (frame_bytes + code.frame.bytes) as usize <= JvmStack::COMPILED_FRAME / 2;
        let Some(size) = method.bytecode().filter(|_| can).map(|bytecode| bytecode.bytes.len()) else { return false };
        let is_force_inline =
            |method: MethodRef| method.traits().intersects(Traits::FORCE_INLINE | Traits::LAMBDA_FORM);
        let recursions = self.frames.iter().filter(|frame| frame.code.method == method).count();
        if is_force_inline(method) {
            return recursions < 8 && (self.frequency() > 0.001 || size <= SMALL);
        }
        let depth = self.frames.iter().filter(|frame| !is_force_inline(frame.code.method)).count();
        let makes_exception =
            method.is_constructor() && THROWABLE.if_loaded().is_some_and(|class| method.holder().is_subtype_of(class));
        if recursions > 1 || depth > DEEPEST || makes_exception {
            return false;
        }
        let own_code = method
            .original()
            .compiled_entry()
            .and_then(Compiled::around)
            .map_or(0, |compiled| compiled.code.addresses().len());
        // The larger the graph, the more often a call has to run to be worth inlining.
        let worth = self.frequency() / (0.04 + (nodes as f32 / ROOMY as f32).powi(2));
        match size {
            ..=TINY if own_code <= LARGE_CODE || worth > 1.0 => nodes < 2 * CROWDED,
            _ if own_code > LARGE_CODE || nodes > CROWDED => false,
            ..=SMALL => worth > 0.1,
            _ => size <= LARGE && worth > 1.0 && method.existing_profile().is_some(),
        }
    }
}
