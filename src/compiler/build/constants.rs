//! Constant objects, and constant folding of loads from their final and `@Stable` fields and elements.

use super::jdk_classes::{self, JdkClass};
use super::{Builder, Step};
use crate::classfile::{Access, Constant, CpIndex, Kind, Type};
use crate::compiler::ir::ReferenceType;
use crate::compiler::ir::{ObjectConstant, Op, Value};
use crate::heap::{Element, ObjRef, Root};
use crate::metadata::{Class, ClassRef, Field, FieldOffset, Slot};
use crate::mirror::boxes::{self, with_element};
use crate::thread::Local;

impl Builder<'_> {
    /// The constant node for an object, or for null. The same object always gives the same node. `owner` is the class
    /// that it was reached from, which the code keeps loaded.
    fn object(
        &mut self,
        object: Option<Local>,
        root: Option<&'static Slot>,
        owner: ClassRef,
        stable_dimensions: u8,
    ) -> Value {
        let Some(local) = object else { return self.null() };
        self.depend_on(owner);
        let objects = &mut self.graph.objects;
        let object = local.get(self.thread);
        if self.object_indices.is_empty() {
            let addresses = objects.iter().map(|known| known.local.get(self.thread).address());
            self.object_indices.extend(addresses.zip(0..));
        }
        let index = *self.object_indices.entry(object.address()).or_insert(objects.len() as u32);
        match objects.get_mut(index as usize) {
            Some(known) => known.stable_dimensions = known.stable_dimensions.max(stable_dimensions),
            None => objects.push(ObjectConstant { local, root, owner, stable_dimensions }),
        }
        let class = object.class();
        let value = self.graph.constant(Op::Object(index), Kind::Reference);
        self.declare(value, ReferenceType::exactly(class));
        value
    }

    pub(super) fn rooted(&mut self, root: &'static Slot, owner: ClassRef) -> Value {
        self.object(Local::of_root(root), Some(root), owner, 0)
    }

    pub(super) fn mirror(&mut self, class: ClassRef) -> Value {
        self.rooted(class.mirror, class)
    }

    fn constant(&self, value: Value) -> Option<&ObjectConstant> {
        if let Op::Object(index) = self.graph.op(value) { self.graph.objects.get(index as usize) } else { None }
    }

    pub(super) fn known_object(&self, value: Value) -> Option<ObjRef<'_>> {
        self.constant(value).map(|constant| constant.local.get(self.thread))
    }

    /// The class that a value is the mirror of.
    pub(super) fn known_class(&self, value: Value) -> Option<ClassRef> {
        self.known_object(value)?.mirrored()
    }

    /// Reads a constant object's value at `offset`. `None` for a default value (0 or null), unless `takes_default`.
    fn read(
        &mut self,
        holder: Value,
        (offset, ty): (usize, Type),
        takes_default: bool,
        dimensions: u8,
    ) -> Option<Value> {
        let object = self.known_object(holder)?;
        let owner = self.constant(holder)?.owner;
        let offset = FieldOffset(offset as u32);
        let value = with_element!(ty, T => {
            let bits = object.get::<T>(offset).to_register();
            self.graph.number(ty.kind()?, bits as i64)
        }, _ => {
            // A shared memory session must not become a constant:
            // closing one searches the frames for it, and they do not hold constants.
            let is_shared_scope = |it: ObjRef| JdkClass::SharedSession.is(it.class());
            let found = Some(object.get_ref(offset)).filter(|found| !found.is_some_and(is_shared_scope))?;
            let local = self.thread.local_or_null(found);
            self.object(local, None, owner, dimensions)
        });
        Some(value).filter(|&value| takes_default || self.graph.op(value) != Op::Number(0))
    }

    /// Folds a load from a constant `holder`, if the field is a trusted final, or is `@Stable` and has been set.
    pub(super) fn constant_field(&mut self, field: &Field, holder: Value) -> Option<Value> {
        self.constant(holder)?;
        let is_fixed = match field.is_static() {
            true => {
                field.access.contains(Access::FINAL)
                    && field.holder().is_initialized()
                    // `System.in`, `out` and `err` are final, but have setters (JLS 17.5.4).
                    && !JdkClass::System.is(field.holder())
                    && !self.is_set_late(field)
            }
            false => self.is_final(field),
        };
        let is_stable = field.is_stable();
        let dimensions = if is_stable { field.descriptor.dimensions() as u8 } else { 0 };
        // In dead code, the constant may be of a class that has no such field.
        let is_there = field.is_static() || self.known_object(holder)?.is_instance_of(field.holder());
        let place = (field.offset.0 as usize, field.ty);
        (is_there && (is_fixed || is_stable)).then(|| self.read(holder, place, is_fixed, dimensions))?
    }

    /// Folds a load from a constant `@Stable` array, if the element has been set. `offset` is in bytes, and in bounds.
    pub(super) fn constant_element(&mut self, array: Value, offset: usize) -> Option<Value> {
        let dimensions = self.constant(array)?.stable_dimensions.checked_sub(1)?;
        self.read(array, (offset, self.known_object(array)?.class().element_type()?), false, dimensions)
    }

    /// What `ldc` pushes.
    pub(super) fn loadable(&mut self, index: CpIndex, kind: Option<Kind>) -> Step<Value> {
        let from = self.method().version();
        let kind = kind.unwrap_or(Kind::Reference);
        let bits = match from.file.pool.get(index) {
            Some(Constant::Integer(value)) => value.to_register(),
            Some(Constant::Long(value)) => value.to_register(),
            Some(Constant::Float(value)) => value.to_register(),
            Some(Constant::Double(value)) => value.to_register(),
            Some(Constant::Class(_)) => return self.class(index).map(|class| self.mirror(class)),
            _ => {
                let root = self.or_deoptimize(from.resolved::<Slot>(index))?;
                if kind == Kind::Reference {
                    return Ok(self.rooted(root, from.record()));
                }
                let unboxed = root.get(self.thread).and_then(|boxed| boxes::unwrap(self.thread, boxed));
                self.or_deoptimize(unboxed)?.1.to_register(self.thread)
            }
        };
        Ok(self.graph.number(kind, bits as i64))
    }

    pub(super) fn class(&mut self, index: CpIndex) -> Step<ClassRef> {
        self.or_deoptimize(self.method().version().resolved::<Class>(index))
    }

    /// Whether a final field may be set outside its initializer, which a class file older than version 53 can do. A
    /// redefined class is assumed to, unless it is a newer boot class, since only its first version is searched.
    fn is_set_late(&self, field: &Field) -> bool {
        let holder = field.holder();
        let initializer = if field.is_static() { "<clinit>" } else { "<init>" };
        if holder.loader.is_boot() && holder.file.version.major >= 53 {
            return false;
        }
        if !holder.newest_version().is_first() {
            return true;
        }
        if holder.file.version.major >= 53 {
            return false;
        }
        *self.late_fields.borrow_mut().entry(std::ptr::from_ref(field)).or_insert_with(|| {
            let others = holder.methods.iter().filter(|method| method.name() != initializer);
            others.filter_map(|method| method.bytecode()).any(|code| code.may_set(&holder.file.pool, field.name))
        })
    }

    /// Whether an instance field keeps the value that its constructor gave it. Reflection can change most final fields.
    pub(super) fn is_final(&self, field: &Field) -> bool {
        !field.is_static()
            && (field.is_trusted_final() && !self.is_set_late(field)
                || field.access.contains(Access::FINAL) && jdk_classes::is_trusted_final(field))
    }
}
