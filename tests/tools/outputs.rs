//! How the tools replace the files that they write.

use crate::shell;
use crate::support::{Project, kept};

const TOOLS: [&str; 6] =
    ["step --html", "step --json", "trace -o", "trace --summary -o", "trace --perfetto", "test --junit-xml"];

/// The script can use `good TOOL... FILE` and `bad TOOL... FILE`, which run a program and fail to.
fn run(script: &str) -> String {
    let project = Project::new();
    project.write("Good.java", "class Good { public static void main(String[] args) {} }");
    let prelude = format!(
        r#"export XDG_CACHE_HOME='{}'
        good() {{ "$SUNDA" "$@" Good.java; }}
        bad() {{ if "$SUNDA" "$@" Absent > /dev/null 2>&1; then echo "$* passed"; fi; }}"#,
        kept("cache").display()
    );
    shell(&project, &format!("{prelude}\n{script}")).success()
}

#[test]
fn a_failed_run_changes_no_file_and_a_good_one_replaces_it() {
    let script = TOOLS.map(|tool| {
        format!(
            "echo '<testsuites/> old' > out; bad {tool} out; bad {tool} new; cat out
            good {tool} out > /dev/null; if grep -q '> old' out; then echo {tool} kept it; fi"
        )
    });
    let script = script.join("\n") + "\nbad step --from Good.absent --html new; ls -A";
    assert_eq!(run(&script), "<testsuites/> old\n".repeat(TOOLS.len()) + "Good.java\nout\n");
}

#[test]
fn tests_that_ran_are_reported_even_if_nothing_was_swept() {
    let script = "echo '<testsuites/>' > out; good test --sweep --junit-xml out > /dev/null 2>&1 || echo status $?
        grep -c '<testcase' out";
    assert_eq!(run(script), "status 1\n1\n");
}

#[test]
fn a_failed_write_keeps_the_last_page() {
    // The program limits the size of files itself, since the VM writes one as it starts.
    let script = r#"echo 'class Good { public static void main(String[] args) throws Exception {
            new ProcessBuilder("prlimit", "--fsize=1024", "--pid=" + ProcessHandle.current().pid()).start().waitFor();
        } }' > Good.java; echo old > page
        (trap '' XFSZ; good step --html page 2>&1 || true); cat page; ls -A"#;
    let said = run(script);
    assert!(said.starts_with("Error: cannot write page: File too large"), "{said}");
    assert!(said.ends_with("\nold\nGood.java\npage\n"), "{said}");
}

#[test]
fn links_and_modes_are_kept() {
    let script = "umask 027; mkdir real; echo old > real/page; chmod 604 real/page; ln -s real/page link
        ln -s real/new dangling; echo old > first; ln first second
        for file in link dangling first; do good step --html $file; done
        stat -c '%n %a %F' link dangling real/*; grep -li '<!doctype' real/* second";
    let expected = "link 777 symbolic link\ndangling 777 symbolic link\nreal/new 640 regular file\n\
                    real/page 604 regular file\nreal/new\nreal/page\nsecond\n";
    assert_eq!(run(script), expected);
}

#[test]
fn streams_are_added_to() {
    let script = "good step --json /dev/stdout | wc -l
        mkfifo pipe; wc -l < pipe & good step --json pipe; wait
        { echo before; good step --json /dev/stdout; echo after; } > log; wc -l < log
        good step --json /dev/fd/3 3>> log; wc -l < log
        good test --junit-xml /dev/stdout >> log; head -1 log; grep -c '<testcase' log";
    assert_eq!(run(script), "1\n1\n3\n4\nbefore\n1\n");
}

#[test]
fn a_home_that_cannot_be_made_again_stays_as_it_was() {
    let script = r#"make_on_full_disk() { (trap '' XFSZ; ulimit -f 1; ! "$SUNDA" home jdk 2> /dev/null); }
        make_on_full_disk; "$SUNDA" home jdk > /dev/null
        list() { find jdk ! -type d -printf '%p %i %s\n' | sort; }
        list > before; make_on_full_disk; list | diff before -"#;
    assert_eq!(run(script), "");
}
