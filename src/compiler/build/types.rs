//! The types of references: what is declared, what tests have shown, and what the type profile has seen.
//!
//! Null has the class ID 0, which no test accepts. So a test of the class needs no null check before it.

use super::values::Condition;
use super::{Builder, Step};
use crate::classfile::{CpIndex, FieldType, Kind, Operator, Type};
use crate::compiler::ir::{Block, Op, ReferenceType, Test, Value, Values};
use crate::compiler::passes::{Proof, RECENT};
use crate::metadata::{Class, ClassRef, ProfileFlags, TypeProfile};
use crate::mirror::class;
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Relaxed;

/// A copy of an instruction's type profile.
#[derive(Default)]
pub struct ObservedTypes {
    /// The commonest first, each with its count.
    pub classes: SmallVec<[(ClassRef, u64); 3]>,
    pub others: u64,
    pub nulls: u64,
}

impl ObservedTypes {
    pub fn total(&self) -> u64 {
        self.classes.iter().map(|class| class.1).sum::<u64>() + self.others + self.nulls
    }
}

impl Builder<'_> {
    /// Gives a value a type that holds wherever the value exists.
    pub(super) fn declare(&mut self, value: Value, ty: ReferenceType) {
        let node = &mut self.graph.nodes[value];
        node.ty = node.ty.intersect(ty);
    }

    /// Records a type that holds only after a test. Without a proof, the test was a constant, and nothing is needed.
    pub(super) fn learn_type(&mut self, value: Value, ty: ReferenceType, proof: Option<Proof>) {
        if let Some(proof) = proof {
            self.learned.entry(value).or_default().push((ty, proof));
        }
    }

    /// Declares that the value has the type `ty`, as `from` resolves it. An interface is ignored, since the verifier
    /// does not enforce those.
    pub(super) fn declare_as(&mut self, value: Value, ty: FieldType, from: ClassRef) {
        if !self.is_reference(value) || self.graph.is_constant(value) {
            return;
        }
        let element = match ty.element().class_name() {
            Some(name) => from.loader.find(name).filter(|class| !class.is_interface()),
            None => Some(class::primitive(ty.element().erased())),
        };
        let class = element
            .and_then(|element| (0..ty.dimensions()).try_fold(element, |class, _| class.array_class.get().copied()));
        self.declare(value, ReferenceType::of(class));
    }

    /// The value's type on the current path.
    pub(super) fn type_of(&self, value: Value) -> ReferenceType {
        self.type_in(self.path.block, value)
    }

    pub(super) fn type_in(&self, block: Block, value: Value) -> ReferenceType {
        let all = self.learned.get(&value).map_or(&[][..], |all| &all[..]);
        let mut ty = self.graph.nodes[value].ty;
        for (learned, proof) in &all[all.len().saturating_sub(RECENT)..] {
            if self.graph.dominates(proof.block, block) {
                ty = ty.intersect(*learned);
            }
        }
        ty
    }

    /// Whether the object's class has been tested anywhere so far, even off the current path.
    pub(super) fn has_class_test(&self, object: Value) -> bool {
        self.learned.get(&object).is_some_and(|tests| tests.iter().any(|(ty, _)| ty.class.is_some()))
    }

    /// The dependencies of a node that relies on an object's type: the tests that the object has been through.
    ///
    /// A test of its class counts even if it does not dominate this block, because each path to a merge may have a cast
    /// of its own. A null check counts only if it dominates, since the builder repeats it after a merge.
    pub(super) fn type_dependencies(&mut self, object: Value) -> Values {
        let Some(tests) = self.learned.get(&object) else { return Values::new() };
        if tests.len() > RECENT {
            return [self.graph.anchor(self.path.block)][..].into();
        }
        let mut dependencies = Values::new();
        for (ty, proof) in tests {
            let is_null_check = ty.class.is_none() && ty.is_non_null;
            if !is_null_check || self.graph.dominates(proof.block, self.path.block) {
                dependencies.push(proof.dependency(&mut self.graph));
            }
        }
        dependencies
    }

    /// The current instruction's type profile. Empty if it has none.
    pub(super) fn observed(&self) -> ObservedTypes {
        let Some(frame) = self.frames.last() else { return ObservedTypes::default() };
        let is_recorded = TypeProfile::are_recorded(&frame.flow.instructions[frame.flow.index(frame.bci)].1);
        let Some(record) = frame.profile.filter(|_| is_recorded).map(|profile| profile.types(frame.bci)) else {
            return ObservedTypes::default();
        };
        let mut observed = ObservedTypes {
            others: record.others.load(Relaxed).into(),
            nulls: record.nulls.load(Relaxed).into(),
            ..ObservedTypes::default()
        };
        for (id, count) in record.rows() {
            match id.is_loaded() {
                true => {
                    // SAFETY: it is loaded, and is rooted here before the next safepoint, which inlining may reach.
                    let class = unsafe { id.class() };
                    if !class.is_permanent() {
                        self.thread.local(class::mirror(class).get(self.thread));
                    }
                    observed.classes.push((class, count.into()));
                }
                false => observed.others += u64::from(count.max(1)),
            }
        }
        observed.classes.sort_by_key(|class| std::cmp::Reverse(class.1));
        observed
    }

    /// The only class that the current instruction has seen, if it has never seen null either.
    fn monomorphic_class(&self) -> Option<ClassRef> {
        let observed = self.observed();
        (observed.classes.len() == 1 && observed.others + observed.nulls == 0 && self.is_mature(observed.total()))
            .then(|| observed.classes[0].0)
    }

    pub(super) fn class_id(&mut self, object: Value) -> Value {
        let known_type = self.type_of(object);
        match known_type.exact_class().filter(|_| known_type.is_non_null) {
            Some(class) => self.graph.int(class.id.0 as i32),
            None => self.pure(Op::ClassId, Kind::Int, &[object]),
        }
    }

    pub(super) fn is_exactly(&mut self, object: Value, class: ClassRef) -> Condition {
        let known_type = self.type_of(object);
        if known_type.class.is_some_and(|known| !class.is_subtype_of(known) || known_type.is_exact && known != class) {
            return self.constant_condition(false);
        }
        self.depend_on(class);
        let id = self.class_id(object);
        self.predicate(Op::IsExactly(class), &[id])
    }

    /// False for null.
    pub(super) fn is_instance(&mut self, object: Value, class: ClassRef) -> Condition {
        let known_type = self.type_of(object);
        let is_object = class.super_class.is_none() && !class.is_interface() && !class.is_primitive();
        if is_object || known_type.class.is_some_and(|known| known.is_subtype_of(class)) {
            return !self.is_zero(object);
        }
        let is_class = |class: ClassRef| !class.element().is_interface();
        let is_unrelated = |known: ClassRef| is_class(known) && is_class(class) && !class.is_subtype_of(known);
        if known_type.is_exact || known_type.class.is_some_and(is_unrelated) || self.graph.integer(object).is_some() {
            return self.constant_condition(false);
        }
        if ReferenceType::of(Some(class)).is_exact {
            return self.is_exactly(object, class);
        }
        self.depend_on(class);
        let id = self.class_id(object);
        self.predicate(Op::IsSubtype(class), &[id])
    }

    /// Reference equality. Comparing results of `getClass` needs only the class IDs.
    pub(super) fn same_object(&mut self, left: Value, right: Value) -> Condition {
        match (self.classified.get(&left).copied(), self.classified.get(&right).copied(), self.known_class(right)) {
            (Some(object), _, Some(class)) => self.is_exactly(object, class),
            (Some(left), Some(right), _) => {
                let ids = [left, right].map(|object| self.class_id(object));
                self.test(Test::Equal, ids[0], ids[1])
            }
            _ => self.predicate(Op::Compare(Test::Equal), &[left, right]),
        }
    }

    /// Speculates on a monomorphic profile, unless the object's type already decides the test against `wanted`.
    fn expect_observed_class(&mut self, object: Value, wanted: ClassRef) -> Step {
        let known_type = self.type_of(object);
        let is_open = !known_type.is_exact && !known_type.class.is_some_and(|known| known.is_subtype_of(wanted));
        let observed = self
            .monomorphic_class()
            .filter(|observed| is_open && known_type.class.is_none_or(|known| observed.is_subtype_of(known)));
        let Some(observed) = observed.filter(|observed| observed.is_subtype_of(wanted) || !wanted.is_shallow()) else {
            return Ok(());
        };
        let is_observed = self.is_exactly(object, observed);
        if self.holds(is_observed).is_none() { self.expect(is_observed) } else { Ok(()) }
    }

    /// The class of a `checkcast` or an `instanceof`. It is unresolved if the instruction has seen only null.
    fn tested_class(&mut self, index: CpIndex, object: Value) -> Step<Option<ClassRef>> {
        let class = self.method().version().resolved::<Class>(index);
        match class {
            Some(class) => self.expect_observed_class(object, class)?,
            None => {
                let is_null = self.is_zero(object);
                self.check(is_null)?;
            }
        }
        Ok(class)
    }

    pub(super) fn instance_of(&mut self, index: CpIndex, object: Value) -> Step<Value> {
        let Some(class) = self.tested_class(index, object)? else { return Ok(self.graph.int(0)) };
        let is_instance = self.is_instance(object, class);
        Ok(self.boolean(is_instance))
    }

    pub(super) fn cast(&mut self, index: CpIndex, object: Value) -> Step {
        let Some(class) = self.tested_class(index, object)? else { return Ok(()) };
        let observed = self.observed();
        // If the profile has never seen null, one class test checks the cast and also proves the object non-null. Not
        // once the cast has thrown: its guard's failures then count as expected, and would hide a wrong guess about
        // null.
        let may_exclude_null =
            observed.nulls == 0 && self.is_mature(observed.total()) && !self.flags().contains(ProfileFlags::THREW);
        if may_exclude_null && !self.is_known_to_fit(object, class) {
            let is_instance = self.is_instance(object, class);
            return self.check(is_instance);
        }
        self.check_fits(object, class)
    }

    fn is_known_to_fit(&self, object: Value, class: ClassRef) -> bool {
        self.graph.integer(object).is_some()
            || class.super_class.is_none() && !class.is_interface()
            || self.type_of(object).class.is_some_and(|known| known.is_subtype_of(class))
    }

    /// The check of `checkcast`: deoptimizes unless the object is null or an instance of the class.
    pub(super) fn check_fits(&mut self, object: Value, class: ClassRef) -> Step {
        if self.is_known_to_fit(object, class) {
            return Ok(());
        }
        let is_instance = self.is_instance(object, class);
        let is_null = self.is_zero(object);
        let fits = self.or_conditions(is_instance, is_null);
        self.check(fits)?;
        self.learn_type(object, ReferenceType::of(Some(class)), self.proof_of(fits));
        Ok(())
    }

    pub(super) fn or_conditions(&mut self, first: Condition, second: Condition) -> Condition {
        if self.holds(second) == Some(false) {
            return first;
        }
        let [first, second] = [first, second].map(|condition| self.boolean(condition));
        Condition { value: self.binary(Operator::Or, first, second), is_set: true }
    }

    /// The array store check of `aastore`.
    pub(super) fn check_can_store(&mut self, array: Value, value: Value) -> Step {
        if self.graph.integer(value).is_some() || self.element_of.get(&value) == Some(&array) {
            return Ok(());
        }
        if let Some(observed) = self.monomorphic_class().filter(|_| !self.type_of(array).is_exact) {
            let is_observed = self.is_exactly(array, observed);
            if self.holds(is_observed).is_none() {
                self.expect(is_observed)?;
            }
        }
        if let Some(component) = self.type_of(array).exact_class().and_then(|class| class.component) {
            return self.check_fits(value, component);
        }
        self.check_not_null(array)?;
        let ids = [array, value].map(|object| self.class_id(object));
        let dependencies = self.type_dependencies(array);
        let fits = Condition { value: self.pure_after(Op::CanStore, Kind::Int, &ids, &dependencies), is_set: true };
        self.check(fits)?;
        // Record the check, although the array's component type is unknown, so that uses of the value depend on it.
        self.learn_type(value, ReferenceType::default(), self.proof_of(fits));
        Ok(())
    }

    /// What `bastore` stores, in an array of either `byte` or `boolean`.
    pub(super) fn byte_or_boolean(&mut self, array: Value, value: Value) -> Value {
        if self.graph.is_boolean(value) {
            return value;
        }
        let is_boolean =
            !self.is_exactly(array, class::primitive(Type::Byte).array_class.get().expect("strings have bytes"));
        let [boolean, byte] = [Type::Boolean, Type::Byte].map(|ty| self.narrow(value, ty));
        self.select(is_boolean, boolean, byte)
    }
}
