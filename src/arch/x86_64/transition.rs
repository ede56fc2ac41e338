//! The instructions of the native transition, which `thread/transition.rs` describes. Every stub that calls C or is called
//! by it is assembled from these, and so is an inline native call.
//!
//! The thread block is in `r15`. `thread::transition::with_operands` supplies the names in braces.

macro_rules! to_native {
    () => {
        "mov dword ptr [r15 + {state}], {in_native}"
    };
}

/// [`jump_if_requested`] or an equivalent test must follow before the heap is touched.
macro_rules! to_java {
    () => {
        "mov dword ptr [r15 + {state}], {in_java}"
    };
}

macro_rules! jump_if_requested {
    ($label:literal) => {
        concat!("cmp dword ptr [r15 + {requests}], 0; jne ", $label)
    };
}

macro_rules! jump_unless_native {
    ($label:literal) => {
        concat!("cmp dword ptr [r15 + {state}], {in_native}; jne ", $label)
    };
}

/// The body of a function that never runs: an [`InlineTemplate`].
macro_rules! inline_template {
    ($($operand:tt)*) => {
        std::arch::naked_asm!(
            ".byte 3f - 2f, 4f - 3f, 5f - 4f",
            "2:",
            // The frame that a stub in `call_out` would leave, just below the stack pointer. Any address within the call
            // stands for the one that it returns to.
            "lea rax, [rip]",
            "mov [rsp - 8], rax",
            "mov [rsp - 16], rbp",
            "mov qword ptr [rsp - 24], 0",
            "lea rax, [rsp - 16]",
            "mov [r15 + {top}], rax",
            $crate::arch::transition::to_native!(),
            "3:",
            "mov rsp, [r15 + {native}]",
            // A variadic function reads `al` as a bound on the float registers in use.
            "mov al, 8",
            "4:",
            $crate::arch::transition::to_java!(),
            "5:",
            "/* The compiler emits the test of {requests} itself. */",
            $($operand)*
        )
    };
}

pub(crate) use {inline_template, jump_if_requested, jump_unless_native, to_java, to_native};

/// The instructions that are copied around an inline native call.
#[derive(Clone, Copy)]
pub struct InlineTemplate {
    pub to_native: &'static [u8],
    pub to_native_stack: &'static [u8],
    pub to_java: &'static [u8],
}

impl InlineTemplate {
    /// # Safety
    /// The function's body is [`inline_template`].
    pub unsafe fn read(function: unsafe extern "C" fn()) -> InlineTemplate {
        let lengths = function as *const [u8; 3];
        // SAFETY: the body is three lengths, and then three runs of that many bytes.
        let (lengths, mut next) = unsafe { (lengths.read(), lengths.add(1).cast::<u8>()) };
        let [to_native, to_native_stack, to_java] = lengths.map(|length| {
            let start = next;
            next = next.wrapping_add(length.into());
            // SAFETY: as above.
            unsafe { std::slice::from_raw_parts(start, length.into()) }
        });
        InlineTemplate { to_native, to_native_stack, to_java }
    }
}
