//! What is known of references, and the tests that find out more.
//!
//! Null seems to have the class ID 0, which no test accepts. So a test of the class needs no test for null before it.

use super::values::Condition;
use super::{Builder, RECENT, Step};
use crate::classfile::{Access, CpIndex, FieldType, Kind, Operator, Type};
use crate::compiler::ir::{Block, Op, Test, Value};
use crate::metadata::{Class, ClassRef, Notes};
use crate::mirror::class;
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, Default)]
pub struct Fact {
    /// Unless it is null, the object is an instance of this.
    pub class: Option<ClassRef>,
    pub is_exact: bool,
    pub is_non_null: bool,
}

/// The classes that an instruction has met.
#[derive(Default)]
pub struct Met {
    /// The commonest first, each with its count.
    pub classes: SmallVec<[(ClassRef, u64); 3]>,
    pub others: u64,
    pub nulls: u64,
}

impl Fact {
    pub fn of(class: Option<ClassRef>) -> Fact {
        let is_exact = class.is_some_and(|class| class.element().access.contains(Access::FINAL));
        Fact { class, is_exact, is_non_null: false }
    }

    pub fn exactly(class: ClassRef) -> Fact {
        Fact { class: Some(class), is_exact: true, is_non_null: true }
    }

    pub fn exact_class(self) -> Option<ClassRef> {
        self.class.filter(|_| self.is_exact)
    }

    fn and(self, other: Fact) -> Fact {
        let says_more =
            |class: ClassRef| self.class.is_none_or(|known| class.is_subtype_of(known) || known.is_interface());
        let best = if !self.is_exact && (other.is_exact || other.class.is_some_and(says_more)) { other } else { self };
        Fact { is_non_null: self.is_non_null || other.is_non_null, ..best }
    }

    pub fn or(self, other: Fact) -> Fact {
        let class = self.class.zip(other.class).and_then(|(a, b)| a.ancestors().find(|class| b.is_subtype_of(class)));
        let is_exact = self.is_exact && other.is_exact && self.class == other.class;
        Fact { class, is_exact, is_non_null: self.is_non_null && other.is_non_null }
    }
}

impl Met {
    pub fn total(&self) -> u64 {
        self.classes.iter().map(|class| class.1).sum::<u64>() + self.others + self.nulls
    }
}

impl Builder<'_> {
    /// The fact holds wherever the value exists.
    pub(super) fn declare(&mut self, value: Value, fact: Fact) {
        let known = self.declared.entry(value).or_default();
        *known = known.and(fact);
    }

    /// The value has a type that `from` names. The verifier lets any object pass for an interface.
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
        self.declare(value, Fact::of(class));
    }

    pub(super) fn fact(&self, value: Value) -> Fact {
        self.fact_in(self.path.block, value)
    }

    pub(super) fn fact_in(&self, block: Block, value: Value) -> Fact {
        let all = self.learned.get(&value).map_or(&[][..], |all| &all[..]);
        let learned =
            all[all.len().saturating_sub(RECENT)..].iter().filter(|known| self.graph.dominates(known.0, block));
        learned.fold(self.declared.get(&value).copied().unwrap_or_default(), |fact, known| fact.and(known.1))
    }

    /// Of the current instruction, which is one that records them.
    pub(super) fn met(&self) -> Met {
        let Some(frame) = self.frames.last() else { return Met::default() };
        let is_recorded =
            crate::metadata::Classes::are_recorded(&frame.flow.instructions[frame.flow.index(frame.bci)].1);
        let Some(record) = frame.profile.filter(|_| is_recorded).map(|profile| profile.classes(frame.bci)) else {
            return Met::default();
        };
        let mut met = Met {
            others: record.others.load(Relaxed).into(),
            nulls: record.nulls.load(Relaxed).into(),
            ..Met::default()
        };
        for (id, count) in record.rows() {
            match id.is_loaded() {
                true => {
                    // SAFETY: it is loaded, and is rooted here before the next safepoint, which inlining may reach.
                    let class = unsafe { id.class() };
                    if !class.is_permanent() {
                        self.thread.local(class::mirror(class).get(self.thread));
                    }
                    met.classes.push((class, count.into()));
                }
                false => met.others += u64::from(count.max(1)),
            }
        }
        met.classes.sort_by_key(|class| std::cmp::Reverse(class.1));
        met
    }

    /// The one class that the current instruction has met, if it has never met another, or null.
    fn only_class_met(&self) -> Option<ClassRef> {
        let met = self.met();
        (met.classes.len() == 1 && met.others + met.nulls == 0 && self.is_settled(met.total()))
            .then(|| met.classes[0].0)
    }

    pub(super) fn class_id(&mut self, object: Value) -> Value {
        let fact = self.fact(object);
        match fact.exact_class().filter(|_| fact.is_non_null) {
            Some(class) => self.graph.int(class.id.0 as i32),
            None => self.pure(Op::ClassId, Kind::Int, &[object]),
        }
    }

    pub(super) fn is_exactly(&mut self, object: Value, class: ClassRef) -> Condition {
        let fact = self.fact(object);
        if fact.class.is_some_and(|known| !class.is_subtype_of(known) || fact.is_exact && known != class) {
            return self.certainly(false);
        }
        self.depend_on(class);
        let id = self.class_id(object);
        self.ask(Op::IsExactly(class), &[id])
    }

    /// False for null.
    pub(super) fn is_instance(&mut self, object: Value, class: ClassRef) -> Condition {
        let fact = self.fact(object);
        let is_object = class.super_class.is_none() && !class.is_interface() && !class.is_primitive();
        if is_object || fact.class.is_some_and(|known| known.is_subtype_of(class)) {
            return !self.is_zero(object);
        }
        let is_class = |class: ClassRef| !class.element().is_interface();
        let is_unrelated = |known: ClassRef| is_class(known) && is_class(class) && !class.is_subtype_of(known);
        if fact.is_exact || fact.class.is_some_and(is_unrelated) || self.graph.integer(object).is_some() {
            return self.certainly(false);
        }
        if Fact::of(Some(class)).is_exact {
            return self.is_exactly(object, class);
        }
        self.depend_on(class);
        let id = self.class_id(object);
        self.ask(Op::IsSubtype(class), &[id])
    }

    /// Comparing what `getClass` gives needs only the class IDs.
    pub(super) fn same_object(&mut self, left: Value, right: Value) -> Condition {
        match (self.classified.get(&left).copied(), self.classified.get(&right).copied(), self.known_class(right)) {
            (Some(object), _, Some(class)) => self.is_exactly(object, class),
            (Some(left), Some(right), _) => {
                let ids = [left, right].map(|object| self.class_id(object));
                self.test(Test::Equal, ids[0], ids[1])
            }
            _ => self.ask(Op::Compare(Test::Equal), &[left, right]),
        }
    }

    /// Pins the object to the one class that the instruction has met, unless the test is settled without that.
    fn expect_class_met(&mut self, object: Value, wanted: ClassRef) -> Step {
        let fact = self.fact(object);
        let is_open = !fact.is_exact && !fact.class.is_some_and(|known| known.is_subtype_of(wanted));
        let met =
            self.only_class_met().filter(|met| is_open && fact.class.is_none_or(|known| met.is_subtype_of(known)));
        let Some(met) = met.filter(|met| met.is_subtype_of(wanted) || !wanted.is_shallow()) else { return Ok(()) };
        let is_met = self.is_exactly(object, met);
        if self.holds(is_met).is_none() { self.expect(is_met) } else { Ok(()) }
    }

    /// The class is not resolved for null.
    fn tested_class(&mut self, index: CpIndex, object: Value) -> Step<Option<ClassRef>> {
        let class = self.method().holder().resolved::<Class>(index);
        match class {
            Some(class) => self.expect_class_met(object, class)?,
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
        let met = self.met();
        // Once the cast has thrown, its guard is expected to fail, and so must not also speculate that there is no null.
        let may_exclude_null = met.nulls == 0 && self.is_settled(met.total()) && !self.notes().contains(Notes::THREW);
        if may_exclude_null && !self.is_known_to_fit(object, class) {
            let is_instance = self.is_instance(object, class);
            return self.check(is_instance);
        }
        self.check_fits(object, class)
    }

    fn is_known_to_fit(&self, object: Value, class: ClassRef) -> bool {
        self.graph.integer(object).is_some()
            || class.super_class.is_none() && !class.is_interface()
            || self.fact(object).class.is_some_and(|known| known.is_subtype_of(class))
    }

    /// That the object is null or an instance.
    pub(super) fn check_fits(&mut self, object: Value, class: ClassRef) -> Step {
        if self.is_known_to_fit(object, class) {
            return Ok(());
        }
        let (is_instance, is_null) = (self.is_instance(object, class), self.is_zero(object));
        let fits = self.either_holds(is_instance, is_null);
        self.check(fits)?;
        self.learned.entry(object).or_default().push((self.path.block, Fact::of(Some(class))));
        Ok(())
    }

    pub(super) fn either_holds(&mut self, first: Condition, second: Condition) -> Condition {
        if self.holds(second) == Some(false) {
            return first;
        }
        let [first, second] = [first, second].map(|condition| self.boolean(condition));
        Condition { value: self.binary(Operator::Or, first, second), is_set: true }
    }

    /// What `aastore` requires of its value.
    pub(super) fn check_can_store(&mut self, array: Value, value: Value) -> Step {
        if self.graph.integer(value).is_some() || self.element_of.get(&value) == Some(&array) {
            return Ok(());
        }
        if let Some(met) = self.only_class_met().filter(|_| !self.fact(array).is_exact) {
            let is_met = self.is_exactly(array, met);
            if self.holds(is_met).is_none() {
                self.expect(is_met)?;
            }
        }
        if let Some(component) = self.fact(array).exact_class().and_then(|class| class.component) {
            return self.check_fits(value, component);
        }
        self.check_not_null(array)?;
        let ids = [array, value].map(|object| self.class_id(object));
        let fits = self.ask(Op::CanStore, &ids);
        self.check(fits)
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
