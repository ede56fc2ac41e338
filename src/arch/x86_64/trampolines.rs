//! The bodies of small naked functions. Those that forward a call take the target as their last argument.

/// Forwards a call, with the address of its return address as the fourth integer argument.
macro_rules! return_slot_as_fourth {
    ($($target:tt)*) => {
        std::arch::naked_asm!(".cfi_startproc", "mov rcx, rsp", "jmp {}", ".cfi_endproc", sym $($target)*)
    };
}

/// As above, but as the sixth argument. With a `number`, its bits become the second floating-point argument.
macro_rules! return_slot_as_sixth {
    (number = $number:expr, $($target:tt)*) => {
        std::arch::naked_asm!(
            ".cfi_startproc", "mov r9, rsp", "mov eax, {}", "movq xmm1, rax", "jmp {}", ".cfi_endproc",
            const $number, sym $($target)*
        )
    };
    ($($target:tt)*) => {
        std::arch::naked_asm!(".cfi_startproc", "mov r9, rsp", "jmp {}", ".cfi_endproc", sym $($target)*)
    };
}

/// Calls the observer with the first four integer arguments and the first floating-point one. Then jumps, with the same
/// arguments, to the function that the observer has returned.
macro_rules! observe_and_forward {
    ($($observer:tt)*) => {
        std::arch::naked_asm!(
            ".cfi_startproc", "sub rsp, 40", ".cfi_adjust_cfa_offset 40",
            "mov [rsp], rdi", "mov [rsp + 8], rsi", "mov [rsp + 16], rdx", "mov [rsp + 24], rcx", "movq [rsp + 32], xmm0",
            "call {}",
            "mov rdi, [rsp]", "mov rsi, [rsp + 8]", "mov rdx, [rsp + 16]", "mov rcx, [rsp + 24]", "movq xmm0, [rsp + 32]",
            "add rsp, 40", ".cfi_adjust_cfa_offset -40", "jmp rax", ".cfi_endproc",
            sym $($observer)*
        )
    };
}

/// Forwards a call of an export of `libjvm.so`, with the export's index as the only argument.
macro_rules! pass_export_index {
    ($($target:tt)*) => {
        std::arch::naked_asm!("mov edi, r11d", "jmp {}", sym $($target)*)
    };
}

/// `$count` functions, `$bytes` apart. Each jumps to the target with an address inside itself as the first argument.
macro_rules! pass_own_address {
    ($count:expr, $bytes:expr, $($target:tt)*) => {
        std::arch::naked_asm!(
            ".rept {count}",
            ".balign {bytes}",
            "lea rdi, [rip]",
            "jmp {target}",
            ".endr",
            count = const $count,
            bytes = const $bytes,
            target = sym $($target)*,
        )
    };
}

/// Stores its return address through its first argument, and returns.
macro_rules! store_return_address {
    () => {
        std::arch::naked_asm!("mov rax, [rsp]", "mov [rdi], rax", "ret")
    };
}

pub(crate) use {
    observe_and_forward, pass_export_index, pass_own_address, return_slot_as_fourth, return_slot_as_sixth,
    store_return_address,
};
