//! Which classes are tests. Their files are read, and none is loaded.

use std::collections::{BTreeMap, BTreeSet};

use super::project::Project;
use crate::classfile::{Access, ClassFile, Constant, CpIndex, Name};
use crate::cli::{LaunchError, classes};

pub struct Test {
    pub class: String,
    pub kind: TestKind,
    /// The classes inside it that run as a part of it.
    parts: Vec<String>,
    /// Each is `TEXT#METHOD`, where a blank part lets all through. With none, the whole class runs.
    pub filters: Vec<String>,
}

impl Test {
    fn classes(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().chain([&self.class]).map(String::as_str)
    }

    pub fn is_named_by(&self, text: &str) -> bool {
        self.classes().any(|class| class.contains(text))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestKind {
    Main,
    JUnit4,
    JUnit5,
    TestNg,
}

impl TestKind {
    pub fn framework(self) -> &'static str {
        if self == TestKind::TestNg { "TestNG" } else { "JUnit" }
    }
}

/// What a class's own file says. Names are dotted.
struct ClassSummary {
    /// The classes through which it may be a test: its supertypes, the annotations on it and on its methods, and its
    /// `@Nested` classes.
    related: Vec<String>,
    superclass: Option<String>,
    can_run: bool,
    has_main: bool,
    /// Whether it has a method that JUnit 3 would run.
    has_named_test: bool,
    is_public: bool,
    /// Whether it uses JUnit 4's `Enclosed` runner, which runs its public member classes as a part of it.
    encloses: bool,
}

const NESTED: &str = "org.junit.jupiter.api.Nested";
const RUN_WITH: &str = "org.junit.runner.RunWith";
const OLD_TEST: &str = "org.junit.Test";
const TEST_CASE: &str = "junit.framework.TestCase";
/// The engines of JUnit 5's platform put this annotation on their own annotations and base classes, such as `@Suite`.
const TESTABLE: &str = "org.junit.platform.commons.annotation.Testable";
/// A pseudo-entry in `related`, for a class with a JUnit 3 `suite()` method.
const SUITE_METHOD: &str = "suite()";

fn marker(name: &str) -> Option<TestKind> {
    match name {
        OLD_TEST | TEST_CASE | RUN_WITH | SUITE_METHOD => Some(TestKind::JUnit4),
        "org.testng.annotations.Test" | "org.testng.annotations.Factory" => Some(TestKind::TestNg),
        "org.junit.jupiter.params.ParameterizedTest" | TESTABLE => Some(TestKind::JUnit5),
        _ => matches!(
            name.strip_prefix("org.junit.jupiter.api.")?,
            "Test" | "RepeatedTest" | "TestFactory" | "TestTemplate"
        )
        .then_some(TestKind::JUnit5),
    }
}

/// Sorted by name.
pub fn find(project: &Project) -> Result<Vec<Test>, LaunchError> {
    let mut summaries = BTreeMap::new();
    let short_mains = project.jdk.release.feature() >= 25;
    for root in &project.roots {
        classes::for_each(root, |class, _| {
            summaries.entry(class.name().dotted()).or_insert_with(|| summarize(class, short_mains));
        })?;
    }
    let nested = summaries.iter().filter(|(_, summary)| summary.related.iter().any(|other| other == NESTED));
    for name in nested.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
        summaries.entry(name.clone()).and_modify(|inner| inner.can_run = false);
        if let Some(outer) = name.rsplit_once('$').and_then(|(outer, _)| summaries.get_mut(outer)) {
            outer.related.push(name);
        }
    }
    // A base class with the tests may be elsewhere on the class path.
    let elsewhere = crate::jdk::ClassPath::new(&project.class_path);
    let runnable: Vec<_> = summaries.iter().map(|(name, it)| (name.clone(), it.can_run, it.has_main)).collect();
    let mut tests = Vec::new();
    for (class, can_run, has_main) in runnable {
        let mut reached = Vec::from_iter(can_run.then(|| class.clone()));
        let mut next = 0;
        while let Some(name) = reached.get(next).cloned() {
            if !summaries.contains_key(&name) && marker(&name).is_none() {
                let file = elsewhere.class(&simd_cesu8::mutf8::encode(&name.replace('.', "/")));
                let read = |(bytes, _): (Vec<u8>, _)| Some(summarize(&ClassFile::parse(&bytes, u16::MAX).ok()?, false));
                if let Some(summary) = file.and_then(read) {
                    summaries.insert(name.clone(), summary);
                }
            }
            let related = summaries.get(&name).into_iter().flat_map(|summary| &summary.related);
            reached.append(&mut related.filter(|other| !reached.contains(other)).cloned().collect());
            next += 1;
        }
        let chain = std::iter::successors(Some(&class), |name| summaries.get(*name)?.superclass.as_ref());
        let chain: Vec<_> = chain.take(summaries.len() + 1).collect();
        // A class whose superclass is missing may inherit tests. Run it anyway, so that the failure names the missing
        // class.
        let has_missing_superclass =
            !project.has_other_classes && chain.iter().any(|name| !summaries.contains_key(*name) && !is_of_jdk(name));
        let is_tried = has_main || can_run && has_missing_superclass && is_named_as_test(&class);
        // In a class that is partly migrated, each framework runs its own methods.
        let mut kinds: BTreeSet<_> = reached.iter().filter_map(|name| marker(name)).collect();
        let is_case = chain.iter().any(|name| *name == TEST_CASE);
        let mut known = chain.iter().filter_map(|name| summaries.get(*name));
        let has_old_methods = known.any(|it| {
            it.related.iter().any(|other| other == OLD_TEST || other == SUITE_METHOD) || is_case && it.has_named_test
        });
        if kinds.len() > 1 && !has_old_methods {
            kinds.remove(&TestKind::JUnit4);
        }
        if kinds.is_empty() && is_tried {
            kinds.insert(TestKind::Main);
        }
        let outer = class.rsplit_once('$').map(|(outer, _)| outer);
        let encloser =
            outer.filter(|outer| summaries[&class].is_public && summaries.get(*outer).is_some_and(|it| it.encloses));
        reached.retain(|name| name.starts_with(&format!("{class}$")));
        for kind in kinds {
            let runs_it = |test: &&mut Test| test.kind == kind && test.classes().any(|it| Some(it) == encloser);
            if kind == TestKind::JUnit4
                && encloser.is_some()
                && let Some(whole) = tests.iter_mut().rfind(runs_it)
            {
                whole.parts.push(class.clone());
            } else {
                let parts = if kind == TestKind::JUnit5 { reached.clone() } else { Vec::new() };
                tests.push(Test { class: class.clone(), kind, parts, filters: Vec::new() });
            }
        }
    }
    Ok(tests)
}

fn is_of_jdk(class: &str) -> bool {
    ["java.", "javax.", "jdk.", "sun.", "com.sun.", "org.w3c.", "org.xml."].iter().any(|start| class.starts_with(start))
}

/// By Maven's convention.
fn is_named_as_test(class: &str) -> bool {
    let name = class.rsplit('.').next().unwrap_or(class);
    !name.contains('$')
        && (name.starts_with("Test") || ["Test", "Tests", "TestCase", "IT"].iter().any(|end| name.ends_with(end)))
}

fn summarize(class: &ClassFile, short_mains: bool) -> ClassSummary {
    let pool = &class.pool;
    let supertypes = class.super_class.nonzero().into_iter().chain(class.interfaces.iter().copied());
    let attributes = class.methods.iter().map(|method| method.attributes).chain([class.attributes]);
    let annotations = attributes.flat_map(|attributes| attributes.annotations(pool));
    let annotations =
        annotations.filter_map(|descriptor| Some(Name(descriptor.0.strip_prefix(b"L")?.strip_suffix(b";")?)));
    let mut related: Vec<_> =
        supertypes.map(|index| pool.class_name(index)).chain(annotations).map(Name::dotted).collect();
    // JUnit nests only inner classes. A static one is a test class of its own.
    let mut entries = class.attributes.inner_classes(pool);
    let access = entries.find(|it| pool.class_name(it.inner) == class.name()).map_or(class.access, |it| it.access);
    let is_static = access.contains(Access::STATIC);
    related.retain(|other| !(other.starts_with("java.") || is_static && other == NESTED));
    let has_suite = class.methods.iter().any(|method| {
        method.access.contains(Access::PUBLIC | Access::STATIC)
            && pool.utf8(method.name) == "suite"
            && pool.utf8(method.descriptor).starts_with("()Ljunit/")
    });
    if has_suite {
        related.push(SUITE_METHOD.to_owned());
    }
    related.sort();
    related.dedup();
    let has_main = class.methods.iter().filter(|method| pool.utf8(method.name) == "main").any(|main| {
        let descriptor = pool.utf8(main.descriptor);
        let takes_arguments = descriptor == "([Ljava/lang/String;)V";
        takes_arguments && main.access.contains(Access::PUBLIC | Access::STATIC)
            || short_mains && (takes_arguments || descriptor == "()V") && !main.access.contains(Access::PRIVATE)
    });
    let has_named_test = class.methods.iter().any(|method| {
        method.access.contains(Access::PUBLIC)
            && pool.utf8(method.name).starts_with("test")
            && pool.utf8(method.descriptor) == "()V"
    });
    let is_local = class.attributes.enclosing_method(pool).is_some();
    let superclass = class.super_class.nonzero().map(|index| pool.class_name(index).dotted());
    let mut constants = (1..pool.count()).filter_map(|index| pool.get(CpIndex(index as u16)));
    let encloses = related.iter().any(|other| other == RUN_WITH)
        && constants
            .any(|it| matches!(it, Constant::Utf8(name) if name == "Lorg/junit/experimental/runners/Enclosed;"));
    ClassSummary {
        related,
        superclass,
        can_run: has_suite || !is_local && !class.access.intersects(Access::ABSTRACT | Access::INTERFACE),
        has_main,
        has_named_test,
        is_public: access.contains(Access::PUBLIC),
        encloses,
    }
}

/// The tests that one of `filters` names, or all if there are none.
pub fn select(mut tests: Vec<Test>, filters: &[String]) -> Result<Vec<Test>, LaunchError> {
    if tests.is_empty() {
        return Err(LaunchError::Usage("found no test: a JUnit or TestNG class, or a class with a main method"));
    }
    let filters: Vec<_> = filters.iter().map(|filter| filter.split_once('#').unwrap_or((filter, ""))).collect();
    if let Some((text, _)) = filters.iter().find(|(text, _)| !tests.iter().any(|test| test.is_named_by(text))) {
        return Err(LaunchError::NoSuchTest(text.to_string()));
    }
    tests.retain_mut(|test| {
        let own = filters.iter().filter(|(text, _)| test.is_named_by(text));
        let own: Vec<_> =
            own.map(|&(text, method)| (if test.class.contains(text) { "" } else { text }, method)).collect();
        if !own.contains(&("", "")) {
            test.filters = own.iter().map(|(text, method)| format!("{text}#{method}")).collect();
        }
        filters.is_empty()
            || own.iter().any(|(_, method)| test.kind != TestKind::Main || matches!(*method, "" | "main"))
    });
    Ok(tests)
}
