//! The register and stack assignments of a call through `java.lang.foreign`.
//! The JDK has already split structs into words.

use crate::arch::image::Word;
use crate::classfile::Type;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashSet};

#[derive(PartialEq, Eq, Hash)]
pub struct Moves {
    /// In the order of Java's parameters.
    pub arguments: Box<[Move]>,
    /// What Java returns. It is `Void` if there is no result, or more than one.
    pub result: Type,
    /// Each result register and, if there are several, its offset in the result buffer.
    pub results: Box<[(Word, usize)]>,
    /// The thread stays in the Java state, so no object moves during the call.
    pub is_critical: bool,
    /// It is critical because the program has said that it returns at once.
    pub is_brief: bool,
    /// Whether an `int` is sign-extended to its whole word, since C may declare a wider type than Java passes.
    pub extends_ints: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Move {
    /// A `Reference` stands for two parameters: an array and an offset, or null and an address.
    pub ty: Type,
    pub word: Word,
}

impl Move {
    /// How many local variables its parameters take.
    #[inline(always)]
    pub fn slots(self) -> usize {
        if self.ty == Type::Reference { 1 + Type::Long.slots() } else { self.ty.slots() }
    }
}

impl Moves {
    /// For a function of Sunda's own that takes only integers and addresses. Its address is the first argument.
    pub fn to_rust(parameters: impl IntoIterator<Item = Type>, is_critical: bool) -> Option<Moves> {
        let word = |index: usize| Word::integer(index).or_else(|| Word::stack(index - Word::INTEGERS));
        let passed = parameters.into_iter().enumerate().map(|(index, ty)| Some(Move { ty, word: word(index)? }));
        let function = Move { ty: Type::Long, word: Word::FUNCTION };
        Some(Moves {
            arguments: [Some(function)].into_iter().chain(passed).collect::<Option<_>>()?,
            result: Type::Void,
            results: Box::default(),
            is_critical,
            is_brief: false,
            extends_ints: false,
        })
    }

    /// A record that lasts for ever, and is shared by all calls of this shape.
    pub fn intern(self) -> &'static Moves {
        static ALL: Mutex<FxHashSet<&Moves>> = Mutex::new(FxHashSet::with_hasher(FxBuildHasher));
        let mut all = ALL.lock();
        let moves = all.get(&self).copied().unwrap_or_else(|| Box::leak(Box::new(self)));
        all.insert(moves);
        moves
    }

    /// Each move, with those of Java's arguments that it is for.
    pub fn group<'a, T>(&'a self, mut arguments: &'a [T]) -> impl Iterator<Item = (Move, &'a [T])> {
        self.arguments
            .iter()
            .map_while(move |&it| Some((it, arguments.split_off(..1 + usize::from(it.ty == Type::Reference))?)))
    }

    pub fn stack_words(&self) -> usize {
        self.arguments.iter().filter_map(|it| it.word.on_stack()).max().map_or(0, |last| last + 1)
    }
}
