//! An intrinsic is found by name, so a misspelt or outdated one would silently never run.

use std::collections::BTreeSet;

use crate::support::{Project, UPDATE_VERSIONS, finish, jdks, updates};

#[test]
fn each_intrinsic_matches_a_method_of_some_jdk() {
    assert_eq!(updates().len(), UPDATE_VERSIONS.lines().count(), "run scripts/install-jdk-updates");
    let mut unmatched: BTreeSet<_> = sunda::internal::intrinsic_methods().map(|parts| parts.join(" ")).collect();
    assert!(unmatched.len() > 300);
    // Sunda makes this class itself, to concatenate strings.
    assert!(unmatched.remove("java/lang/String$$Join join "));
    let project = Project::new();
    project.write("Matching.java", include_str!("Matching.java"));
    finish(project.command(project.jdk.tool("javac")).args(["--release=17", "Matching.java"])).success();
    for jdk in jdks().iter().chain(updates()) {
        let mut java = project.command(jdk.reference().launcher);
        for matched in finish(java.args(["--add-modules=ALL-SYSTEM", "Matching"]).args(&unmatched)).success().lines() {
            unmatched.remove(matched);
        }
    }
    // The updates stand for 21 and 25, but nothing does for 17.
    if jdks()[0].feature == 17 {
        assert_eq!(unmatched, BTreeSet::new());
    } else {
        eprintln!("without JDK 17, these may or may not match: {unmatched:?}");
    }
}
