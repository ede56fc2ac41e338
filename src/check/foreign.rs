//! The rules for the downcalls and upcalls of `java.lang.foreign`.
//!
//! The VM sees a function descriptor only as the moves of its arguments and results,
//! so a C prototype is compared with those.

use super::site::{Owner, Site};
use crate::arch::image::Word;
use crate::classfile::Type;
use crate::link::c_type::{DwarfType, PassingClass};
use crate::link::function;
use crate::link::prototype::Prototype;
use crate::metadata::{Move, Moves};
use crate::options::Rule;
use crate::thread::Thread;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// Compares the prototype of `function` with `moves`, once for each such pair. It may reach a safepoint.
pub fn check_descriptor(thread: &mut Thread, function: usize, moves: &'static Moves) {
    static CHECKED: Mutex<FxHashSet<(usize, usize)>> = Mutex::new(FxHashSet::with_hasher(FxBuildHasher));
    let key = (function, std::ptr::from_ref(moves).addr());
    if CHECKED.lock().contains(&key) {
        return;
    }
    // Go to the native state, since reading debug information is slow and takes the system loader's lock.
    thread.enter_native();
    let start = Site::of_function(function);
    // The system's own functions have aliases and variants, whose debug information says little of their prototypes.
    let is_own = start.owner == Owner::Library && !super::system_code::is_system_code(function);
    let found = is_own.then(|| function::at(function, &[])).flatten();
    thread.leave_native();
    if let Some((found, (rule, fault))) = found.as_ref().and_then(|found| Some((found, worst_fault(found, moves)?))) {
        let name = start.place().symbol.as_deref().unwrap_or("the function");
        let dots = found.is_variadic;
        let taken: Vec<_> = found.parameters.iter().map(|it| &*it.spelling).chain(dots.then_some("...")).collect();
        let message = format!("{} {name}({}) {fault}", found.result.spelling, taken.join(", "));
        start.report(thread, rule, |it| it.saying(message));
    }
    CHECKED.lock().insert(key);
}

fn worst_fault(found: &Prototype, moves: &Moves) -> Option<(Rule, String)> {
    let mut faults = Vec::new();
    // The comparison stops at a type of unknown size, since the positions of the later arguments depend on it.
    let _ = compare(found, moves, &mut faults);
    faults.into_iter().min_by_key(|(rule, _)| *rule != Rule::DescriptorMismatch)
}

fn compare(found: &Prototype, moves: &Moves, faults: &mut Vec<(Rule, String)>) -> Option<()> {
    let mut mismatch = |fault: String| faults.push((Rule::DescriptorMismatch, fault));
    let mut passed = moves.arguments.iter().filter(|it| it.word.is_argument());
    let returned = found.result.words()?;
    let is_ignored = moves.results.is_empty();
    if returned > 2 && is_ignored {
        // A large struct is returned through a hidden pointer, which is the first argument.
        passed.next();
    } else if !is_ignored && returned != moves.results.len() {
        mismatch(format!("returns {}, but its descriptor expects {}", found.result.spelling, layout(moves.result)));
    } else if let [(word, _)] = *moves.results
        && let Some(rule) = disagreement(&found.result, Move { ty: moves.result, word }, true)
    {
        faults.push((
            rule,
            format!("returns {}, but its descriptor expects {}", found.result.spelling, layout(moves.result)),
        ));
    }
    for (number, c) in (1..).zip(&found.parameters) {
        for _ in 0..c.words()? {
            let Some(&java) = passed.next() else {
                faults.push((
                    Rule::DescriptorMismatch,
                    format!("takes parameter {number}, but its descriptor passes too little"),
                ));
                return None;
            };
            let fault =
                || format!("takes {} as parameter {number}, but its descriptor passes {}", c.spelling, layout(java.ty));
            if let Some(rule) = disagreement(c, java, false) {
                faults.push((rule, fault()));
            }
        }
    }
    let is_variadic = moves.arguments.iter().any(|it| it.word == Word::FLOAT_COUNT);
    if found.is_variadic && !is_variadic {
        faults.push((Rule::DescriptorDrift, "is variadic, but was linked without firstVariadicArg".into()));
    } else if !found.is_variadic && passed.next().is_some() {
        faults.push((Rule::DescriptorDrift, "is passed more than it takes".into()));
    }
    Some(())
}

/// `DescriptorMismatch` if the value is garbled, and `DescriptorDrift` if small values still get through intact.
fn disagreement(c: &DwarfType, java: Move, is_result: bool) -> Option<Rule> {
    match (c.shape, java.ty) {
        (PassingClass::Other, _) | (PassingClass::Float(4), Type::Float) | (PassingClass::Float(8), Type::Double) => {
            None
        }
        (PassingClass::Pointer | PassingClass::Integer(8), Type::Long | Type::Reference)
        | (PassingClass::Integer(..=4), Type::Int) => None,
        (PassingClass::Integer(8), Type::Int) => Some(Rule::DescriptorDrift),
        (PassingClass::Integer(..=4), Type::Long) if !is_result => Some(Rule::DescriptorDrift),
        _ => Some(Rule::DescriptorMismatch),
    }
}

fn layout(ty: Type) -> &'static str {
    match ty {
        Type::Void => "a struct of two words",
        Type::Float => "a float",
        Type::Double => "a double",
        Type::Long => "a long or an address",
        Type::Reference => "an address",
        _ => "an int or less",
    }
}

/// C has called, at `site`, a stub that was created and closed at those places in Java.
pub fn report_closed_stub(thread: &Thread, site: &'static Site, created: Option<String>, closed: Option<String>) {
    site.report(thread, Rule::ClosedUpcall, |it| {
        let finding = it.saying("an upcall stub was called after its arena had been closed").labelled("called");
        finding.in_java("closed", closed).in_java("created", created)
    });
}
