//! C's `va_list`, as the System V ABI lays it out (section 3.5.7).

/// A `va_list` parameter is a pointer to one of these.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct VaList {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u64,
    registers: *const u8,
}

const INTEGERS_END: u32 = 6 * 8;
const FLOATS_END: u32 = INTEGERS_END + 8 * 16;

impl VaList {
    /// The next integer or pointer. The upper half of an `int` is unspecified.
    ///
    /// # Safety
    /// The caller of the variadic function passed one.
    #[inline(always)]
    pub unsafe fn integer(&mut self) -> u64 {
        let offset = self.integer_offset;
        self.integer_offset += 8;
        // SAFETY: the caller's promise.
        unsafe { self.next(offset, INTEGERS_END) }
    }

    /// # Safety
    /// The caller of the variadic function passed a `float` or a `double`.
    #[inline(always)]
    pub unsafe fn double(&mut self) -> f64 {
        let offset = self.float_offset;
        self.float_offset += 16;
        // SAFETY: the caller's promise.
        f64::from_bits(unsafe { self.next(offset, FLOATS_END) })
    }

    #[inline(always)]
    unsafe fn next(&mut self, offset: u32, end: u32) -> u64 {
        // SAFETY: an argument is in the saved registers until those run out, and then on the stack.
        unsafe {
            if offset < end {
                return self.registers.add(offset as usize).cast::<u64>().read();
            }
            self.stack = self.stack.add(1);
            self.stack.sub(1).read()
        }
    }
}
