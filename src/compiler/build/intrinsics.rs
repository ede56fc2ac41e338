//! The JDK's methods that become a few nodes in place of a call.

use super::jdk_classes::JdkClass;
use super::{Builder, Step};
use crate::classfile::{Kind, Operator, Type};
use crate::compiler::ir::{Access, Alias, Math, Op, Place, Test, Value};
use crate::heap::Mark;
use crate::metadata::{Code, Field, MethodRef, Traits};
use crate::method_area::reflect::is_plumbing;

/// The outcome of trying an intrinsic. `None` means that none applies, and an ordinary call is built.
pub type Replacement = Option<Step<Option<Value>>>;

impl Builder<'_> {
    pub(super) fn intrinsic(&mut self, code: &'static Code, arguments: &[Value]) -> Replacement {
        let (method, holder) = (code.method, code.method.holder());
        if code.frame.is_embedders || method.is_rewritten {
            return None;
        }
        let first = arguments.first().copied();
        let value = match (JdkClass::of(holder)?, method.name().0) {
            (JdkClass::Unsafe, _) => return self.unsafe_intrinsic(method, arguments),
            (JdkClass::Math, _) => self.math_intrinsic(method, arguments)?,
            (JdkClass::BoxedNumber, _) => self.bits_intrinsic(method, arguments)?,
            (JdkClass::String | JdkClass::StringUtf16, _) => return self.string_intrinsic(code, arguments),
            (JdkClass::System, b"arraycopy") => return self.array_copy(arguments),
            (JdkClass::Class, _) => self.class_intrinsic(method, arguments)?,
            (JdkClass::Object, b"getClass") => self.class_of(first?),
            (JdkClass::Object, b"hashCode") | (JdkClass::System, b"identityHashCode") => {
                // The hash is in the mark word, and is 0 until it is assigned. Null reads as 0 too.
                let mark = self.load(Access::plain(Place::Object, 4, Type::Int, Alias::Untracked), arguments);
                let hash = self.with_number(Operator::Ushr, mark, Mark::HASH_SHIFT.into());
                return Some(self.unless_zero(hash, code, arguments));
            }
            (JdkClass::Thread | JdkClass::Mounter, _) => {
                return self.thread_intrinsic(method, arguments);
            }
            (JdkClass::CarrierThreadLocal, b"get") => return self.linker_buffers(method, arguments),
            (JdkClass::Reference, b"reachabilityFence") => {
                self.graph.append(self.path.block, Op::KeepAlive, None, arguments);
                return Some(Ok(None));
            }
            (JdkClass::Reference, b"get0") => self.load_field(holder.field_named("referent".into())?, first?),
            (JdkClass::Reference | JdkClass::PhantomReference, b"refersTo" | b"refersTo0") => {
                let referent = holder.ancestors().find_map(|class| class.field_named("referent".into()))?;
                let referent = self.load_field(referent, first?);
                let is_same = self.test(Test::Equal, referent, arguments[1]);
                self.boolean(is_same)
            }
            (JdkClass::IndexChecks, b"checkIndex") => {
                let zero = self.graph.number(self.graph.kind(first?), 0);
                let is_negative = self.test(Test::Less, arguments[1], zero);
                return Some(
                    self.check(!is_negative).and_then(|()| self.check_index(arguments[0], arguments[1])).map(|_| first),
                );
            }
            (JdkClass::Reflection, b"getCallerClass") => {
                let mut methods = self.frames.iter().rev().map(|frame| frame.code.method);
                methods.next().filter(|asking| asking.traits().contains(Traits::CALLER_SENSITIVE))?;
                let caller = methods.find(|method| !is_plumbing(method))?;
                self.mirror(caller.holder())
            }
            (JdkClass::Array, b"newArray") => {
                let component = self.known_class(first?).filter(|class| class.array_class.get().is_some())?;
                return Some(self.new_array_of(component, arguments[1]).map(Some));
            }
            (JdkClass::MethodHandleImpl, b"isCompileConstant") => self.graph.int(self.graph.is_constant(first?).into()),
            (JdkClass::MethodHandleImpl, b"profileBoolean") => first?,
            _ => return None,
        };
        Some(Ok(Some(value)))
    }

    /// Returns the `cached` hash or, if that is zero, calls the method's leaf to compute it.
    fn unless_zero(&mut self, cached: Value, code: &'static Code, arguments: &[Value]) -> Step<Option<Value>> {
        let is_zero = self.is_zero(cached);
        self.if_else(
            (is_zero, 0.1),
            |this, is_zero| if is_zero { this.call_leaf(code, arguments) } else { Ok(Some(cached)) },
        )
    }

    fn math_intrinsic(&mut self, method: MethodRef, arguments: &[Value]) -> Option<Value> {
        let is_integer = matches!(self.graph.kind(*arguments.first()?), Kind::Int | Kind::Long);
        let math = match method.name().0 {
            b"sqrt" => Math::SquareRoot,
            b"abs" => Math::Absolute,
            b"min" if is_integer => Math::Minimum,
            b"max" if is_integer => Math::Maximum,
            b"multiplyHigh" => Math::MultiplyHigh,
            b"floor" if self.target.can_round => Math::Floor,
            b"ceil" if self.target.can_round => Math::Ceiling,
            b"rint" if self.target.can_round => Math::Nearest,
            b"fma" if self.target.can_fuse => Math::MultiplyAdd,
            _ => return None,
        };
        Some(self.math(math, arguments))
    }

    fn bits_intrinsic(&mut self, method: MethodRef, arguments: &[Value]) -> Option<Value> {
        let result = method.descriptor().result().erased();
        let math = match method.name().0 {
            b"numberOfLeadingZeros" => Math::LeadingZeros,
            b"numberOfTrailingZeros" => Math::TrailingZeros,
            b"bitCount" => Math::CountOnes,
            b"reverseBytes" => Math::SwapBytes,
            b"rotateLeft" => Math::RotateLeft,
            b"rotateRight" => Math::RotateRight,
            b"floatToRawIntBits" | b"intBitsToFloat" | b"doubleToRawLongBits" | b"longBitsToDouble" => {
                return Some(self.pure(Op::Math(Math::Reinterpret), result.kind()?, arguments));
            }
            b"floatToIntBits" | b"doubleToLongBits" => {
                let nan = if result == Type::Int { f32::NAN.to_bits().into() } else { f64::NAN.to_bits() };
                let nan = self.graph.number(result.kind()?, nan as i64);
                let bits = self.pure(Op::Math(Math::Reinterpret), result.kind()?, arguments);
                let is_number = self.test(Test::Equal, arguments[0], arguments[0]);
                return Some(self.select(is_number, bits, nan));
            }
            _ => return None,
        };
        let value = self.math(math, arguments);
        Some(if result.kind() == Some(self.graph.kind(value)) { value } else { self.convert(value, result) })
    }

    fn class_intrinsic(&mut self, method: MethodRef, arguments: &[Value]) -> Option<Value> {
        let class = self.known_class(*arguments.first()?)?;
        let answer = match method.name().0 {
            b"isInstance" => {
                let is_instance = self.is_instance(arguments[1], class);
                return Some(self.boolean(is_instance));
            }
            b"getComponentType" | b"componentType" => return class.component.map(|component| self.mirror(component)),
            b"isAssignableFrom" => self.known_class(arguments[1])?.is_subtype_of(class),
            b"isArray" => class.is_array(),
            b"isPrimitive" => class.is_primitive(),
            b"isInterface" => class.is_interface(),
            _ => return None,
        };
        Some(self.graph.int(answer.into()))
    }

    /// `String.equals`. It compares the lengths inline before calling the leaf,
    /// since most unequal strings differ in length.
    fn strings_equal(&mut self, code: &'static Code, bytes: &'static Field, pair: &[Value]) -> Step<Option<Value>> {
        let is_same = self.test(Test::Equal, pair[0], pair[1]);
        let [no, yes] = [0, 1].map(|it| Some(self.graph.int(it)));
        self.if_else((is_same, 0.4), |this, is_same| {
            if is_same {
                return Ok(yes);
            }
            let is_string = this.is_exactly(pair[1], code.method.holder());
            this.if_else((is_string, 0.95), |this, is_string| {
                if !is_string {
                    return Ok(no);
                }
                let [length, other] = [pair[0], pair[1]].map(|string| {
                    let array = this.load_field(bytes, string);
                    this.length_unchecked(array)
                });
                let is_as_long = this.test(Test::Equal, length, other);
                this.if_else(
                    (is_as_long, 0.6),
                    |this, is_as_long| if is_as_long { this.call_leaf(code, pair) } else { Ok(no) },
                )
            })
        })
    }

    /// Intrinsics of `String` and `StringUTF16`. The interpreter runs these methods as leaves, so their bytecode has no
    /// profile to inline it by.
    fn string_intrinsic(&mut self, code: &'static Code, arguments: &[Value]) -> Replacement {
        let (method, first) = (code.method, arguments.first().copied());
        let field =
            |this: &mut Self, name: &str| Some(this.load_field(method.holder().field_named(name.into())?, first?));
        Some(Ok(match (method.name().0, method.is_static()) {
            (b"isBigEndian", true) => Some(self.graph.int(0)),
            (b"getChar", true) => {
                let (access, inputs) = self.element((Type::Char, Type::Byte), first?, arguments[1]);
                // The caller has checked the index, but the load has no dependency on that check, so it must be pinned.
                Some(self.load(Access { alias: Alias::Untracked, ..access }, &inputs))
            }
            (b"putChar", true) => {
                let (access, inputs) = self.element((Type::Char, Type::Byte), first?, arguments[1]);
                let unit = self.narrow(arguments[2], Type::Char);
                self.store(access, &inputs, unit);
                None
            }
            (b"length", false) => {
                let (bytes, coder) = (field(self, "value")?, field(self, "coder")?);
                let length = self.length_unchecked(bytes);
                Some(self.binary(Operator::Shr, length, coder))
            }
            (b"charAt", false) => {
                let (bytes, coder) = (field(self, "value")?, field(self, "coder")?);
                return Some(self.char_at(bytes, coder, arguments[1]));
            }
            (b"hashCode", false) if code.frame.has_leaf => {
                let hash = field(self, "hash")?;
                return Some(self.unless_zero(hash, code, arguments));
            }
            (b"equals", false) if code.frame.has_leaf => {
                return Some(self.strings_equal(code, method.holder().field_named("value".into())?, arguments));
            }
            _ => return None,
        }))
    }

    fn char_at(&mut self, bytes: Value, coder: Value, index: Value) -> Step<Option<Value>> {
        let is_latin1 = self.is_zero(coder);
        let length = self.length_unchecked(bytes);
        if self.may_speculate() && self.holds(is_latin1).is_none() {
            self.speculate(is_latin1)?;
        }
        self.if_else((is_latin1, 0.7), |this, is_latin1| {
            let units = this.with_number(Operator::Shr, length, (!is_latin1).into());
            let range_check = this.check_index(index, units)?;
            let (access, inputs) =
                this.element((if is_latin1 { Type::Byte } else { Type::Char }, Type::Byte), bytes, index);
            // `Boolean` loads a byte with zero extension.
            let ty = if is_latin1 { Type::Boolean } else { Type::Char };
            Ok(Some(this.load_after(Access { ty, ..access }, &inputs, &range_check)))
        })
    }
}
