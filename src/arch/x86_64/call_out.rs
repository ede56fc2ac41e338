//! The instructions of the stubs in `thread/stubs/call_out.rs`, which describes them.
//!
//! A macro takes the operands that its instructions name: offsets in the thread block, constants and symbols.

/// A stub that runs `$call` on the native stack, with the function in `r11` and the thread in `rdi`. `$rare` is
/// out of line. The stub takes the function first, and passes its other arguments on.
///
/// A stub that is `jumped` to finds its return address just below the stack pointer, and jumps back. That saves a fifth
/// of `crossing/static-void`.
macro_rules! stub {
    (called $($rest:tt)*) => {
        $crate::arch::call_out::stub!("", "ret", $($rest)*)
    };
    (jumped $($rest:tt)*) => {
        $crate::arch::call_out::stub!("sub rsp, 8", "pop rcx; jmp rcx", $($rest)*)
    };
    ($arrive:literal, $return:literal, [$($call:expr),*], [$($rare:expr),*] $($operand:tt)*) => {
        std::arch::naked_asm!(
            ".rept {copies}",
            ".balign {stride}",
            ".cfi_startproc",
            ".cfi_personality 0x1b, {personality}",
            ".cfi_undefined rip",
            $arrive,
            "push rbp",
            "mov rbp, rsp",
            "mov qword ptr [rbp - 8], 0",
            "mov [r15 + {top}], rbp",
            "mov rsp, [r15 + {native}]",
            ".cfi_def_cfa rsp, {record}",
            ".cfi_offset rbp, -8",
            ".cfi_offset rbx, -16",
            ".cfi_offset rip, -24",
            $($call,)*
            ".cfi_remember_state",
            "leave",
            ".cfi_undefined rip",
            $return,
            ".cfi_restore_state",
            $($rare,)*
            ".cfi_endproc",
            ".endr",
            $($operand)*
        )
    };
}

macro_rules! c {
    ($($operand:tt)*) => {
        $crate::arch::call_out::stub!(jumped [
            "mov r11, rdi",
            "mov rdi, r15",
            "mov eax, 8",
            $crate::arch::transition::to_native!(),
            "call r11",
            $crate::arch::transition::to_java!(),
            $crate::arch::transition::jump_if_requested!("3f"),
            "2:",
            "mov rcx, [r15 + {locals_top}]",
            "cmp rcx, [r15 + {locals_floor}]",
            "jne 5f",
            "4:"
        ], [
            "3:",
            "mov [rsp], rax",
            "movq [rsp + 8], xmm0",
            "mov rdi, r15",
            "call {finish}",
            "mov rax, [rsp]",
            "movq xmm0, [rsp + 8]",
            "jmp 2b",
            "5:",
            "mov rcx, [rsp + {floor}]",
            "mov [r15 + {locals_top}], rcx",
            "mov [r15 + {locals_floor}], rcx",
            "jmp 4b"
        ] $($operand)*)
    };
}

macro_rules! rust {
    ($($operand:tt)*) => {
        $crate::arch::call_out::stub!(jumped [
            "mov r11, rdi",
            "mov rdi, r15",
            "call r11",
            "mov rcx, [r15 + {locals_top}]",
            "cmp rcx, [r15 + {locals_floor}]",
            "jne 3f",
            "2:"
        ], [
            "3:",
            "mov rcx, [rsp + {floor}]",
            "mov [r15 + {locals_top}], rcx",
            "mov [r15 + {locals_floor}], rcx",
            "jmp 2b"
        ] $($operand)*)
    };
}

macro_rules! leaf {
    ($($operand:tt)*) => {
        $crate::arch::call_out::stub!(called ["mov r11, rdi", "mov rdi, r15", "call r11"], [] $($operand)*)
    };
}

macro_rules! slow_path {
    ($($operand:tt)*) => {
        $crate::arch::call_out::stub!(called [
            "sub rsp, 208",
            ".cfi_adjust_cfa_offset 208",
            ".set sunda_offset, 0",
            ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
            "mov [rsp + 128 + sunda_offset], \\register",
            ".set sunda_offset, sunda_offset + 8",
            ".endr",
            ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
            "movq [rsp + 8 * \\number], xmm\\number",
            ".endr",
            "mov r11, rdi",
            "mov rdi, r15",
            "call r11",
            "mov [r15 + {operand}], rax",
            ".set sunda_offset, 0",
            ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
            "mov \\register, [rsp + 128 + sunda_offset]",
            ".set sunda_offset, sunda_offset + 8",
            ".endr",
            ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
            "movq xmm\\number, [rsp + 8 * \\number]",
            ".endr"
        ], [] $($operand)*)
    };
}

macro_rules! as_if_called_out {
    ($($operand:tt)*) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "push rbx",
            "mov rbx, rdx",
            ".cfi_def_cfa rbx, {record}",
            ".cfi_offset rbp, -8",
            ".cfi_offset rbx, -16",
            ".cfi_offset rip, -24",
            "call rsi",
            "pop rbx",
            ".cfi_undefined rip",
            "ret",
            ".cfi_endproc",
            $($operand)*
        )
    };
}

pub(crate) use {as_if_called_out, c, leaf, rust, slow_path, stub};
