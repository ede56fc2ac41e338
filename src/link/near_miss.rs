//! For a method that has no function, finds the misnamed function that was probably meant for it.

use super::exports::Exports;
use super::{LinkFinding, NativeMethod, Severity};
use std::collections::BTreeSet;

/// Says that `method` has no function, and names the symbol that comes closest, of those that are not `claimed`.
pub fn explain<'e>(
    method: &NativeMethod,
    exports: &'e Exports,
    claimed: &BTreeSet<String>,
) -> (LinkFinding, Option<&'e str>) {
    let wanted = method.symbols();
    let finding = |rule| LinkFinding::new(Severity::Error, rule, format!("{method} has no function"));
    let Some(short) = wanted.first() else {
        return (finding("missing-symbol").help("its name has no symbol, so only RegisterNatives can bind it"), None);
    };
    let free = exports.0.iter().filter(|(symbol, _)| !claimed.contains(*symbol));
    let likely =
        free.filter_map(|(symbol, function)| Some((classify_mistake(method, &wanted, symbol)?, symbol, function)));
    let Some((mistake, symbol, function)) = likely.min_by_key(|(mistake, ..)| *mistake) else {
        return (finding("missing-symbol").detail("wanted", short), None);
    };
    let (rule, help) = match mistake {
        Mistake::Mangled => {
            ("missing-extern-c", "declare it extern \"C\", or give it the prototype of its javac -h header")
        }
        Mistake::Hidden => ("hidden-symbol", "mark it JNIEXPORT, not static, and list it in any version script"),
        Mistake::Underscore => {
            ("misspelt-symbol", "an underscore in a Java name is _1 in C, and a dollar sign is _00024")
        }
        Mistake::Parameters => ("misspelt-symbol", "the name spells out other parameter types than the method's"),
        Mistake::Package => ("misspelt-symbol", "the name has another package than the class's"),
        Mistake::Spelling(_) => ("misspelt-symbol", "rename it; javac -h writes a header with the right names"),
    };
    let wanted = if mistake == Mistake::Parameters { wanted.last().unwrap_or(short) } else { short };
    let found = format!("{symbol}, in {}", function.library);
    (finding(rule).detail("wanted", wanted).detail("found", found).help(help), Some(symbol))
}

/// Ordered from the most certain diagnosis to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mistake {
    Hidden,
    Mangled,
    Underscore,
    Parameters,
    Package,
    Spelling(usize),
}

fn classify_mistake(method: &NativeMethod, wanted: &[String], symbol: &str) -> Option<Mistake> {
    let short = &wanted[0];
    let plain = |name: &str| name.replace("_1", "_").replace("_00024", "_").replace('$', "_");
    let package = method.class.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
    let unpackaged = || NativeMethod { class: method.class[package..].to_vec(), ..method.clone() }.symbols();
    let most_edits = (method.name.len() / 4).clamp(1, 3);
    Some(if wanted.iter().any(|name| name == symbol) {
        Mistake::Hidden
    } else if symbol.starts_with("_Z") {
        wanted.iter().any(|name| symbol.contains(&format!("{}{name}", name.len()))).then_some(Mistake::Mangled)?
    } else if plain(symbol) == plain(short) {
        Mistake::Underscore
    } else if symbol.strip_prefix(short).is_some_and(|rest| rest.starts_with("__")) {
        Mistake::Parameters
    } else if symbol.starts_with("Java_") && unpackaged().first().is_some_and(|name| symbol.ends_with(&name[4..])) {
        Mistake::Package
    } else {
        let near = wanted.iter().filter(|name| name.len().abs_diff(symbol.len()) <= most_edits);
        let edits = near.map(|name| strsim::osa_distance(&name.to_ascii_lowercase(), &symbol.to_ascii_lowercase()));
        Mistake::Spelling(edits.min().filter(|&edits| edits <= most_edits)?)
    })
}
