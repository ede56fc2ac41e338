//! Checking the use of a method or a field: its ID, its receiver, and the types of the values.

use super::arguments::describe;
use super::call::{Arguments, Call};
use super::ids::{Id, Member};
use crate::arch::VaList;
use crate::arch::stub::Returned;
use crate::classfile::Type;
use crate::heap::ObjRef;
use crate::metadata::{ClassRef, FieldRef, MethodId, MethodRef};
use crate::native::jni::calls::Arguments as _;
use crate::native::jni::declaration::{CType, Declaration, Dispatch};
use crate::options::Rule;
use smallvec::SmallVec;

impl Call<'_> {
    #[inline(always)]
    fn method(&mut self, bits: u64) -> Option<(&'static Member, &'static MethodId, MethodRef)> {
        let member = self.state().ids.find(bits);
        if let Some(member @ &Member { id: Id::Method(id), .. }) = member
            && let Some(method) = id.method()
        {
            return Some((member, id, method));
        }
        self.report_id(CType::MethodId, bits, member);
        None
    }

    #[inline(always)]
    fn field(&mut self, bits: u64) -> Option<(&'static Member, FieldRef)> {
        let member = self.state().ids.find(bits);
        if let Some(member @ &Member { id: Id::Field(id), .. }) = member
            && let Some(field) = id.field()
        {
            return Some((member, field));
        }
        self.report_id(CType::FieldId, bits, member);
        None
    }

    #[cold]
    #[inline(never)]
    fn report_id(&self, ty: CType, bits: u64, member: Option<&Member>) {
        let given = self.given();
        let kind = if ty == CType::MethodId { "method" } else { "field" };
        let (rule, message) = match member {
            None if bits == 0 => return self.report_null(ty).unwrap_or(()),
            None => (Rule::InvalidHandle, format!("{given} {bits:#x}, which is no {kind} ID")),
            Some(Member { id, name, .. }) if matches!(id, Id::Method(_)) != (ty == CType::MethodId) => {
                (Rule::InvalidHandle, format!("{given} the ID of {name}, which is no {kind}"))
            }
            Some(Member { name, .. }) => {
                (Rule::UnloadedId, format!("{given} the ID of {name}, whose class has been unloaded"))
            }
        };
        self.report(rule, |it| it.saying(message));
    }

    pub fn check_reflected(&mut self, ty: CType, [class, id, is_static, _]: Arguments) -> Option<()> {
        let (member, holder) = match ty {
            CType::MethodId => self.method(id).map(|(member, _, method)| (member, method.holder()))?,
            _ => self.field(id).map(|(member, field)| (member, field.holder()))?,
        };
        if member.is_static != (is_static as u8 != 0) {
            self.report_kind(member, false);
        }
        self.check_receiver(class, true, holder, member);
        Some(())
    }

    #[cold]
    #[inline(never)]
    fn report_kind(&self, member: &Member, wants_constructor: bool) {
        let what = match member.is_static {
            _ if wants_constructor => "no constructor",
            true => "static",
            false => "not static",
        };
        self.report(Rule::WrongIdKind, |it| {
            it.saying(format!("{} the ID of {}, which is {what}", self.given(), member.name))
        });
    }

    /// `target` is a plain handle of an instance or, if `is_class`, of a class. False if it lacks the member.
    #[inline(always)]
    fn check_receiver(&self, target: u64, is_class: bool, holder: ClassRef, member: &Member) -> bool {
        let Some(object) = self.object(target) else { return true };
        let class = if is_class { object.mirrored() } else { Some(object.class()) };
        let has_member = class.is_some_and(|class| class.is_subtype_of(holder));
        if !has_member {
            self.report_receiver(object, member);
        }
        has_member
    }

    #[cold]
    #[inline(never)]
    fn report_receiver(&self, object: ObjRef, member: &Member) {
        self.report(Rule::WrongReceiver, |it| {
            it.saying(format!("{} {}, which does not have {}", self.given(), describe(object), member.name))
        });
    }

    #[inline(always)]
    pub fn check_field(&mut self, function: &Declaration, [target, id, value, _]: Arguments) -> Option<()> {
        let (member, field) = self.field(id)?;
        let is_static = function.parameters[0] == CType::Class;
        if member.is_static != is_static {
            self.report_kind(member, false);
            return None;
        }
        // The plain function does not look at the class of a static field.
        if !self.check_receiver(target, is_static, field.holder(), member) && !is_static {
            return None;
        }
        let stored = function.parameters.get(2).map(|ty| ty.erased());
        let ty = stored.unwrap_or(function.result.erased());
        if ty != field.ty {
            self.report_field_type(member, field);
            if ty == Type::Reference || field.ty == Type::Reference {
                return None;
            }
        }
        match stored {
            Some(Type::Boolean) => self.check_range(ty, (value as u8).into()),
            Some(Type::Reference) => {
                let fits = |&object: &ObjRef| member.types[0].accepts(object, || (field.descriptor, field.holder()));
                if let Some(object) = self.object(value).filter(|object| !fits(object)) {
                    self.report(Rule::WrongArgumentType, |it| {
                        let (given, object, name) = (self.given(), describe(object), &member.name);
                        it.saying(format!("{given} {object} to store in {name}, whose type is {}", field.descriptor))
                    });
                }
            }
            _ => {}
        }
        Some(())
    }

    #[cold]
    #[inline(never)]
    fn report_field_type(&self, member: &Member, field: FieldRef) {
        self.report(Rule::WrongFieldType, |it| {
            it.saying(format!("{} the ID of {}, whose type is {}", self.given(), member.name, field.descriptor))
        });
    }

    /// Checks a call of a method or a constructor, and makes it through the function that takes an array.
    #[inline(always)]
    pub fn call_java(&mut self, function: &Declaration, dispatch: Dispatch, raw: &Arguments) -> Option<Returned> {
        // Copy `raw` word by word. C has just stored it that way, so a wide load would miss store forwarding.
        let mut plain = [0; 4];
        let is_of_class = matches!(dispatch, Dispatch::Static | Dispatch::New);
        plain[0] = match is_of_class {
            true => self.check_object(CType::Class, raw[0])?,
            false => self.check_object(CType::Object, raw[0])?,
        };
        let last = if dispatch == Dispatch::Nonvirtual { 3 } else { 2 };
        plain[last - 1] = raw[last - 1];
        let (member, id, method) = self.method(raw[last - 1])?;
        if member.is_static != (dispatch == Dispatch::Static) || dispatch == Dispatch::New && !member.is_constructor {
            self.report_kind(member, dispatch == Dispatch::New);
        }
        if !self.check_receiver(plain[0], is_of_class, method.holder(), member) && !member.is_static {
            return None;
        }
        if dispatch == Dispatch::Nonvirtual {
            plain[1] = self.check_object(CType::Class, raw[1])?;
            self.check_receiver(plain[1], true, method.holder(), member);
        }
        let is_right_type = dispatch == Dispatch::New || function.result.erased() == id.result;
        if !is_right_type {
            self.report_result(function.result.erased(), member, method);
        }

        let form = function.parameters[last];
        let mut values = SmallVec::<[u64; 8]>::new();
        if form == CType::Values && raw[last] == 0 && !id.parameters.is_empty() {
            self.report_null(form)?;
        }
        let (mut list, mut array) = (raw[last] as *mut VaList, raw[last] as *const u64);
        for (index, &ty) in id.parameters.iter().enumerate() {
            // SAFETY: JNI has C pass the arguments that the method declares.
            let bits = unsafe { if form == CType::Values { array.next(ty) } else { list.next(ty) } };
            values.push(match ty {
                Type::Reference => self.check_passed(bits, index, member, method)?,
                Type::Int | Type::Long | Type::Float | Type::Double => bits,
                _ => {
                    // Only a variadic argument is wider than its type.
                    let is_wide = form != CType::Values;
                    if is_wide || ty == Type::Boolean {
                        self.check_range(ty, if is_wide { bits as i32 } else { (bits as u8).into() });
                    }
                    bits
                }
            });
        }
        plain[last] = values.as_ptr().expose_provenance() as u64;
        let with_array = function.slot + usize::from(form != CType::Values) + usize::from(form == CType::Variadic);
        let returned = self.forward(with_array, plain, 0.0);
        Some(if is_right_type || id.result != Type::Void { returned } else { Returned::default() })
    }

    #[inline(always)]
    fn check_passed(&mut self, bits: u64, index: usize, member: &Member, method: MethodRef) -> Option<u64> {
        let plain = self.resolve(bits)?;
        let declared = || method.descriptor().parameters().nth(index).expect("the ID has the method's parameters");
        let fits = |&object: &ObjRef| member.types[index].accepts(object, || (declared(), method.holder()));
        if let Some(object) = plain.get(self.thread).filter(|object| !fits(object)) {
            self.report(Rule::WrongArgumentType, |it| {
                let (given, object, number) = (self.given(), describe(object), index + 1);
                it.saying(format!("{given} {object} as argument {number} of {}", member.name))
            });
        }
        Some(plain.bits())
    }

    #[cold]
    #[inline(never)]
    fn report_result(&self, asked: Type, member: &Member, method: MethodRef) {
        let result = method.descriptor().result();
        let rule =
            if asked == Type::Void || result.erased() == Type::Void { Rule::VoidCall } else { Rule::WrongCallType };
        self.report(rule, |it| {
            it.saying(format!("{} the ID of {}, which returns {result}", self.given(), member.name))
        });
    }
}
