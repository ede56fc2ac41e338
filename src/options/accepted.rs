//! The flags of HotSpot 17, 21 and 25 that only tune or watch parts of it that Sunda does not have.
//!
//! The lists in `accepted/` hold names with white space between them. `tests/launcher/flags.rs` compares them with each
//! JDK's own table.

use super::flags::Effect;

const LISTS: [(&str, Effect); 3] = [
    (include_str!("accepted/switches.txt"), Effect::Switch(|_, _| {})),
    (include_str!("accepted/numbers.txt"), Effect::AnyNumber),
    (include_str!("accepted/texts.txt"), Effect::Text(|_, _| Ok(()))),
];

/// What the flag takes, if it is on a list.
pub fn find(name: &[u8]) -> Option<Effect> {
    LISTS.into_iter().find(|(list, _)| has_word(list, name)).map(|(_, effect)| effect)
}

pub fn has_word(list: &str, word: &[u8]) -> bool {
    let is_edge = |index: usize| list.as_bytes().get(index).is_none_or(u8::is_ascii_whitespace);
    let is_whole = |start: usize| is_edge(start.wrapping_sub(1)) && is_edge(start + word.len());
    let is_word = !word.is_empty() && !word.iter().any(u8::is_ascii_whitespace);
    is_word && memchr::memmem::find_iter(list.as_bytes(), word).any(is_whole)
}
