//! The concatenation of strings that `method_area::concatenations` links to.

use crate::arch::copy_bytes;
use crate::classfile::Type;
use crate::heap::Root;
use crate::interpreter::Answer;
use crate::metadata::Method;
use crate::method_area::concatenations::VALUE;
use crate::mirror::{Text, string};
use crate::native::intrinsic::{Body, Group};
use crate::thread::{FramePointer, Local, Register, Thread, Throws, throw};

pub const INTRINSICS: &[Group] =
    &[Group { class: "java/lang/String$$Join", methods: &[("join", "", Body::Native(join))] }];

const SHORT: usize = 128;

/// The arguments of `join`: the values to concatenate, then the recipe.
#[derive(Clone, Copy)]
struct Arguments {
    frame: FramePointer,
    types: &'static [Type],
}

unsafe extern "C" fn join(thread: &mut Thread, frame: FramePointer, method: *const ()) -> Answer {
    // SAFETY: a built-in intrinsic is given its method.
    let types = &unsafe { &*method.cast::<Method>() }.id().parameters;
    let joined = Arguments { frame, types }.join(thread);
    joined.ok().map(|string| u64::from(string.get(thread).compressed().0)).into()
}

impl Arguments {
    #[inline(always)]
    fn join(self, thread: &mut Thread) -> Throws<Local> {
        // The result needs UTF-16 only if some piece has a character outside Latin-1. This first pass measures the
        // result, and also builds it if it is short.
        let (mut length, mut is_wide, mut short) = (0, false, [0; SHORT]);
        self.for_each_piece(thread, |piece| {
            let room = short.get_mut(length..length + piece.len());
            length += piece.len();
            match (piece, room) {
                (Text::Latin1(bytes), Some(room)) => copy_bytes(bytes, room),
                (Text::Latin1(_), None) => {}
                (Text::Utf16(units), Some(room)) => is_wide |= Text::narrow(units, 0xff, room) < units.len(),
                (Text::Utf16(units), None) => is_wide = is_wide || units.iter().any(|&unit| unit > 0xff),
            }
        });
        if let Some(joined) = short.get(..length).filter(|_| !is_wide) {
            return string::from_latin1(thread, joined);
        }
        if length << usize::from(is_wide) > i32::MAX as usize {
            return throw!(thread, OutOfMemory, "Overflow: String length out of range");
        }
        if is_wide {
            return string::build(thread, length, |thread, mut out: &mut [u16]| {
                self.for_each_piece(thread, |piece| piece.copy_to(take(&mut out, piece)));
            });
        }
        string::build(thread, length, |thread, mut out: &mut [u8]| {
            self.for_each_piece(thread, |piece| match piece {
                Text::Latin1(bytes) => copy_bytes(bytes, take(&mut out, piece)),
                Text::Utf16(units) => _ = Text::narrow(units, 0xff, take(&mut out, piece)),
            });
        })
    }

    #[inline(always)]
    fn for_each_piece(self, thread: &Thread, mut visit: impl FnMut(Text)) {
        // SAFETY: the register is that of a `String` argument.
        let text = |slot| unsafe { self.frame.slot(Register::new(slot)) }.get(thread).map(string::text);
        let (values, mut slot) = (&self.types[..self.types.len() - 1], 0);
        let recipe = text(values.iter().map(|ty| ty.slots() as u16).sum()).expect("a recipe is a constant");
        let (mut digits, mut start) = (itoa::Buffer::new(), 0);
        for ty in values {
            let is_mark = |&at: &usize| match recipe {
                Text::Latin1(bytes) => bytes[at] == VALUE,
                Text::Utf16(units) => units[at] == u16::from(VALUE),
            };
            let end = (start..recipe.len()).find(is_mark).expect("linking has counted the marks");
            recipe.slice(start..end).filter(|_| end > start).map(&mut visit);
            // SAFETY: the register is an argument's.
            let bits = unsafe { self.frame.get(Register::new(slot)) };
            let unit = [bits as u16];
            visit(match ty {
                Type::Reference => text(slot).unwrap_or(Text::Latin1(b"null")),
                Type::Char => Text::Utf16(&unit),
                Type::Boolean => Text::Latin1(if bits as u8 != 0 { b"true" } else { b"false" }),
                Type::Long => Text::Latin1(digits.format(bits as i64).as_bytes()),
                _ => Text::Latin1(digits.format(bits as i32).as_bytes()),
            });
            (start, slot) = (end + 1, slot + ty.slots() as u16);
        }
        recipe.slice(start..recipe.len()).filter(|rest| rest.len() > 0).map(visit);
    }
}

/// Splits off the first `piece.len()` elements of `out` and returns them. `out` keeps the rest.
#[inline(always)]
fn take<'a, T>(out: &mut &'a mut [T], piece: Text) -> &'a mut [T] {
    out.split_off_mut(..piece.len()).expect("the pieces have been measured")
}
