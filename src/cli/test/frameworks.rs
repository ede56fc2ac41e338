//! Finding the jars of JUnit and TestNG, and building the classes that run such a test and log its events.

use std::fs;
use std::path::{Path, PathBuf};

use super::discover::TestKind;
use super::project::Project;
use crate::cli::LaunchError;
use crate::jdk::ClassPath;
use crate::testing::build::{Build, Cache};

/// Where Debian's packages put these.
const SYSTEM_JARS: &str = "/usr/share/java";
const JUNIT4: &str = "junit4 hamcrest";
const JUNIT5: &str = "junit-jupiter-api junit-jupiter-params junit-jupiter-engine junit-platform-commons \
                      junit-platform-engine junit-platform-launcher opentest4j apiguardian-api univocity-parsers";
const SUITES: &str = "junit-platform-suite-api junit-platform-suite-commons junit-platform-suite-engine";
const TESTNG: &str = "testng jcommander";

fn installed(names: &str) -> impl Iterator<Item = PathBuf> {
    names.split(' ').map(|name| Path::new(SYSTEM_JARS).join(format!("{name}.jar"))).filter(|jar| jar.exists())
}

/// The system's JUnit or TestNG, if the sources use one that the class path lacks.
pub fn for_sources(sources: &[PathBuf], class_path: &[PathBuf]) -> Vec<PathBuf> {
    let texts: Vec<_> = sources.iter().filter_map(|source| fs::read(source).ok()).collect();
    let count = |name: &str| texts.iter().map(|text| memchr::memmem::find_iter(text, name).count()).sum::<usize>();
    let five = count("org.junit.jupiter");
    let present = ClassPath::new(class_path);
    let suites = count("org.junit.platform.suite");
    let four = count("org.junit.") + count("junit.framework") - five - suites;
    let versions = [
        (four, "org/junit/Test", JUNIT4),
        (five, "org/junit/jupiter/api/Test", JUNIT5),
        (suites, "org/junit/platform/suite/api/Suite", SUITES),
        (count("org.testng."), "org/testng/TestNG", TESTNG),
    ];
    let lacking =
        versions.into_iter().filter(|(uses, class, _)| *uses > 0 && present.class(class.as_bytes()).is_none());
    lacking.flat_map(|(.., jars)| installed(jars)).collect()
}

/// The main class that runs a test of this kind, and what it adds to the class path.
pub fn runner(kind: TestKind, project: &Project) -> Result<(&'static str, Vec<PathBuf>), LaunchError> {
    let (main, source, mut more) = match kind {
        TestKind::JUnit5 => ("sunda.test.JUnit5", include_str!("JUnit5.java"), platform(&project.class_path)?),
        TestKind::TestNg => ("sunda.test.TestNg", include_str!("TestNg.java"), Vec::new()),
        _ => ("sunda.test.JUnit4", include_str!("JUnit4.java"), Vec::new()),
    };
    let class_path = [&project.class_path[..], &more].concat();
    if kind == TestKind::JUnit4 && ClassPath::new(&class_path).class(b"org/junit/runner/JUnitCore").is_none() {
        return Err(LaunchError::NoJUnit("junit:junit 4"));
    }
    if kind == TestKind::TestNg && ClassPath::new(&class_path).class(b"org/testng/TestNG").is_none() {
        return Err(LaunchError::Usage("the tests need org.testng:testng on the class path"));
    }
    let cache = Cache::of_user()?;
    let name = format!("{}.java", main.trim_start_matches("sunda.test."));
    let files =
        [(&*name, source), ("Log.java", include_str!("Log.java")), ("Filters.java", include_str!("Filters.java"))];
    let java = files.into_iter().map(|(name, text)| cache.source(name, text)).collect::<Result<_, _>>()?;
    // Compile against the jars alone, so that the cached build stays valid when the tests change.
    let class_path = class_path.into_iter().filter(|entry| !entry.is_dir()).collect();
    more.extend(Build { java, class_path, ..Build::default() }.run(&project.jdk)?.classes);
    Ok((main, more))
}

/// Build tools bring JUnit 5's launcher themselves, so a project's class path often lacks it. It has to be of the same
/// release as the rest, so it is taken only from beside JUnit's other jars: in a folder, or in a Maven repository.
fn platform(class_path: &[PathBuf]) -> Result<Vec<PathBuf>, LaunchError> {
    const PARTS: [(&str, &str, &str, &str); 3] = [
        (
            "junit-jupiter-api",
            "org/junit/jupiter/api/Test",
            "junit-jupiter-engine",
            "org/junit/jupiter/engine/JupiterTestEngine",
        ),
        ("junit-platform-commons", COMMONS, "junit-platform-engine", "org/junit/platform/engine/TestEngine"),
        ("junit-platform-commons", COMMONS, "junit-platform-launcher", "org/junit/platform/launcher/Launcher"),
    ];
    const COMMONS: &str = "org/junit/platform/commons/JUnitException";
    let present = ClassPath::new(class_path);
    let has = |class: &str| present.class(class.as_bytes()).is_some();
    let [jupiter, engine, launcher] = PARTS;
    let has_only_other_engines = has(engine.3) && !has(jupiter.1);
    let needed = (!has_only_other_engines).then_some(jupiter).into_iter().chain([engine, launcher]);
    let missing = needed.filter(|(.., class)| !has(class));
    missing
        .map(|(sibling, its_class, wanted, _)| {
            let sibling_jar = present.class(its_class.as_bytes()).and_then(|(_, jar)| jar.to_str());
            let jar =
                sibling_jar.filter(|jar| jar.contains(sibling)).map(|jar| PathBuf::from(jar.replace(sibling, wanted)));
            jar.filter(|jar| jar.exists()).ok_or(LaunchError::NoJUnit(wanted))
        })
        .collect()
}
