//! A C call as an array of words: its argument registers, its result registers, and then its stack arguments.
//!
//! [`Image::call`] makes a downcall from an image, and [`take_call`] saves an upcall into one. Neither is generated, so
//! both work where executable memory is denied.

use std::arch::naked_asm;
use std::mem::MaybeUninit;

/// An index into an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Word(u16);

impl Word {
    pub const INTEGERS: usize = 6;
    pub const FLOATS: usize = 8;
    /// A method has at most this many arguments.
    const MAX_ON_STACK: usize = 256;

    /// `rax`, which tells a variadic function how many float registers are in use.
    pub const FLOAT_COUNT: Word = Word(14);
    /// These three are not passed to C: the function, and where its results and its `errno` go.
    pub const FUNCTION: Word = Word(15);
    pub const RESULT_BUFFER: Word = Word(16);
    pub const STATE_BUFFER: Word = Word(17);
    /// `rax`, `rdx`, `xmm0` and `xmm1` after the call.
    pub const RESULTS: [Word; 4] = [Word(18), Word(19), Word(20), Word(21)];
    /// Set only in the image of an upcall.
    const RETURN_ADDRESS: usize = 23;
    const STACK: usize = 24;

    pub fn integer(index: usize) -> Option<Word> {
        (index < Self::INTEGERS).then_some(Word(index as u16))
    }

    pub fn float(index: usize) -> Option<Word> {
        (index < Self::FLOATS).then(|| Word((Self::INTEGERS + index) as u16))
    }

    pub fn stack(index: usize) -> Option<Word> {
        (index < Self::MAX_ON_STACK).then(|| Word((Self::STACK + index) as u16))
    }

    /// Its place among the stack arguments, if it is one.
    pub fn on_stack(self) -> Option<usize> {
        usize::from(self.0).checked_sub(Self::STACK)
    }

    /// Its place among the argument registers, the integer ones first, if it is one.
    pub fn register(self) -> Option<usize> {
        (self < Word::FLOAT_COUNT).then_some(self.0.into())
    }

    /// Whether the C function has a parameter there.
    pub fn is_argument(self) -> bool {
        self.register().or(self.on_stack()).is_some()
    }

    pub fn is_float(self) -> bool {
        (Self::INTEGERS..Self::INTEGERS + Self::FLOATS).contains(&self.0.into()) || Self::RESULTS[2..].contains(&self)
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Image(*mut u64);

impl Image {
    /// Gives `body` an image that has room for any call.
    #[inline(always)]
    pub fn with<T>(body: impl FnOnce(Image) -> T) -> T {
        let mut words = MaybeUninit::<[u64; Word::STACK + Word::MAX_ON_STACK]>::uninit();
        body(Image(words.as_mut_ptr().cast()))
    }

    /// # Safety
    /// The image is live, and the word has been set or is one that the call has.
    #[inline(always)]
    pub unsafe fn get(self, word: Word) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { self.0.add(word.0.into()).read() }
    }

    /// # Safety
    /// The image is live, and a stack argument is one that it has room for.
    #[inline(always)]
    pub unsafe fn set(self, word: Word, bits: u64) {
        // SAFETY: the caller's promise.
        unsafe { self.0.add(word.0.into()).write(bits) }
    }

    /// # Safety
    /// The image is of a call that C is making.
    pub unsafe fn return_address(self) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.0.add(Word::RETURN_ADDRESS).read() as usize }
    }

    /// Calls [`Word::FUNCTION`], and sets [`Word::RESULTS`].
    ///
    /// # Safety
    /// The image has what the function takes, with that many words on the stack.
    #[unsafe(naked)]
    pub unsafe extern "C" fn call(self, stack_words: usize) {
        naked_asm!(
            ".cfi_startproc",
            ".cfi_personality 0x1b, {personality}",
            "push rbp",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset rbp, -16",
            "mov rbp, rsp",
            ".cfi_def_cfa_register rbp",
            "push rdi",
            "mov r10, rdi",
            // Push an odd number of words, which keeps the stack aligned to 16 bytes.
            "or rsi, 1",
            "2:",
            "push qword ptr [r10 + 8 * rsi + 8 * {stack} - 8]",
            "dec rsi",
            "jnz 2b",
            ".set sunda_offset, 0",
            ".irp register, rdi, rsi, rdx, rcx, r8, r9",
            "mov \\register, [r10 + sunda_offset]",
            ".set sunda_offset, sunda_offset + 8",
            ".endr",
            ".irp number, 0, 1, 2, 3, 4, 5, 6, 7",
            "movq xmm\\number, [r10 + 48 + 8 * \\number]",
            ".endr",
            // An upper bound will do for `Word::FLOAT_COUNT`.
            "mov eax, 8",
            "call [r10 + 8 * {function}]",
            "mov rdi, [rbp - 8]",
            "mov [rdi + 8 * {results}], rax",
            "mov [rdi + 8 * {results} + 8], rdx",
            "movq [rdi + 8 * {results} + 16], xmm0",
            "movq [rdi + 8 * {results} + 24], xmm1",
            "leave",
            ".cfi_def_cfa rsp, 8",
            "ret",
            ".cfi_endproc",
            personality = sym crate::arch::personality,
            stack = const Word::STACK,
            function = const Word::FUNCTION.0,
            results = const Word::RESULTS[0].0,
        )
    }
}

/// The handler that [`take_call`] passes an upcall to.
pub trait Receiver {
    /// Sets those of [`Word::RESULTS`] that the caller expects.
    ///
    /// # Safety
    /// `image` is of the call that C is making through the thunk with that number.
    unsafe extern "C" fn receive(image: Image, number: u32);
}

/// The entry point of an upcall: saves its arguments in an image, and calls `R`. The thunk's number is in `r10d`.
#[unsafe(naked)]
pub unsafe extern "C" fn take_call<R: Receiver>() {
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, {bytes}",
        ".cfi_adjust_cfa_offset {bytes}",
        ".set sunda_offset, 0",
        ".irp register, rdi, rsi, rdx, rcx, r8, r9",
        "mov [rsp + sunda_offset], \\register",
        ".set sunda_offset, sunda_offset + 8",
        ".endr",
        ".irp number, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq [rsp + 48 + 8 * \\number], xmm\\number",
        ".endr",
        // A function that returns a struct in memory gives that memory's address back.
        "mov [rsp + 8 * {results}], rdi",
        "mov rdi, rsp",
        "mov esi, r10d",
        "call {receive}",
        "mov rax, [rsp + 8 * {results}]",
        "mov rdx, [rsp + 8 * {results} + 8]",
        "movq xmm0, [rsp + 8 * {results} + 16]",
        "movq xmm1, [rsp + 8 * {results} + 24]",
        "add rsp, {bytes}",
        ".cfi_adjust_cfa_offset -{bytes}",
        "ret",
        ".cfi_endproc",
        bytes = const 8 * Word::RETURN_ADDRESS,
        results = const Word::RESULTS[0].0,
        receive = sym R::receive,
    )
}
