//! The instructions of the stubs in `thread/stubs/bridge.rs`, which describes them.
//!
//! A macro takes the operands that its instructions name: offsets in the thread block, constants and symbols.

/// Runs `$code` with `$frame` in `rbp` and `$value` in `rax`, until a stub switches back to the native stack. Evaluates
/// to the reason, the frame and the value that the stub passed.
macro_rules! switch {
    ($env:expr, $frame:expr, $value:expr, [$($code:literal),*] $($operand:tt)*) => {{
        let (reason, frame, value): (u32, usize, u64);
        std::arch::asm!(
            "push rbp",
            "push rbx",
            "lea rcx, [rip + 2f]",
            "push rcx",
            "push qword ptr [r15 + {native}]",
            "push qword ptr [r15 + {floor}]",
            "sub rsp, {room}",
            "mov [r15 + {native}], rsp",
            "mov rbp, rdi",
            $($code,)*
            "2:",
            "mov rdi, rbp",
            "add rsp, {room} + 8",
            "pop qword ptr [r15 + {native}]",
            "pop rbx",
            "pop rbx",
            "pop rbp",
            $($operand)*
            in("r15") $env,
            inout("rdi") $frame => frame,
            inout("rax") $value => value,
            out("ecx") reason,
            out("r12") _, out("r13") _, out("r14") _,
            clobber_abi("C"),
        );
        (reason, frame, value)
    }};
}

macro_rules! enter {
    ($env:expr, $frame:expr, $value:expr, $($operand:tt)*) => {
        $crate::arch::bridge::switch!($env, $frame, $value, [
            "mov qword ptr [rbp - 8], {adapter}",
            "mov rdi, [rbp - 16]",
            "mov rsi, [rbp - 24]",
            "mov rdx, [rbp - 32]",
            "mov rcx, [rbp - 40]",
            "mov r8, [rbp - 48]",
            "mov r9, [rbp - 56]",
            "lea rsp, [rbp - 16]",
            "call rax",
            "xor ecx, ecx",
            "mov rsp, [r15 + {native}]",
            "jmp [rsp + {resume}]"
        ] $($operand)*)
    };
}

macro_rules! resume {
    ($env:expr, $frame:expr, $value:expr, $($operand:tt)*) => {
        $crate::arch::bridge::switch!($env, $frame, $value, [
            "mov rbx, [rbp - 24]",
            "mov r12, [rbp - 32]",
            "mov r13, [rbp - 40]",
            "mov r14, [rbp - 48]",
            "leave",
            "ret"
        ] $($operand)*)
    };
}

/// Saves compiled code's registers in an entry frame, runs `$code`, and switches back.
macro_rules! switch_back {
    ([$($code:literal),*] $($operand:tt)*) => {
        std::arch::naked_asm!(
            "push rbp",
            "mov rbp, rsp",
            "mov qword ptr [rbp - 8], 0",
            "mov [rbp - 24], rbx",
            "mov [rbp - 32], r12",
            "mov [rbp - 40], r13",
            "mov [rbp - 48], r14",
            $($code,)*
            "mov ecx, {reason}",
            "mov rsp, [r15 + {native}]",
            "jmp [rsp + {resume}]",
            $($operand)*
        )
    };
}

macro_rules! call_interpreted {
    ($($operand:tt)*) => {
        $crate::arch::bridge::switch_back!([
            "mov [rbp - {first}], rdi",
            "mov [rbp - {first} - 8], rsi",
            "mov [rbp - {first} - 16], rdx",
            "mov [rbp - {first} - 24], rcx",
            "mov [rbp - {first} - 32], r8",
            "mov [rbp - {first} - 40], r9"
        ] $($operand)*)
    };
}

macro_rules! deoptimize_eagerly {
    ($($operand:tt)*) => {
        $crate::arch::bridge::switch_back!([
            "mov eax, edi"
        ] $($operand)*)
    };
}

macro_rules! deoptimize_lazily {
    ($($operand:tt)*) => {
        $crate::arch::bridge::switch_back!([
            "mov [r15 + {values}], rax",
            "movq [r15 + {values} + 8], xmm0",
            "mov eax, {lazy}"
        ] $($operand)*)
    };
}

macro_rules! diverted {
    ($($operand:tt)*) => {
        std::arch::naked_asm!(
            "push qword ptr [r15 + {values}]",
            "push rbp",
            "mov rbp, rsp",
            "push 0",
            ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
            "push \\register",
            ".endr",
            "sub rsp, 128",
            ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
            "movq [rsp + 8 * \\number], xmm\\number",
            ".endr",
            "mov edi, {number}",
            "call {exit}",
            ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
            "movq xmm\\number, [rsp + 8 * \\number]",
            ".endr",
            "add rsp, 128",
            ".irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax",
            "pop \\register",
            ".endr",
            "leave",
            "ret",
            $($operand)*
        )
    };
}

pub(crate) use {
    call_interpreted, deoptimize_eagerly, deoptimize_lazily, diverted, enter, resume, switch, switch_back,
};
