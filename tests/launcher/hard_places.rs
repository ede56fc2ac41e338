//! Under limits and in sandboxes, Sunda works or says what it lacks.

use crate::support::{Outcome, Project, finish};

/// Collects while another thread runs, and overflows a stack.
const MAIN: &str = r#"public class Main {
    static int down(int n) { return down(n + 1) + 1; }
    public static void main(String[] args) throws Exception {
        int[] length = {0};
        Thread other = new Thread(() -> { for (int i = 0; i < 20_000; i++) length[0] += ("n" + i).length(); });
        other.start();
        System.gc();
        other.join();
        try { down(0); } catch (StackOverflowError e) { System.out.print(length[0]); }
    }
}"#;
const LENGTH: &str = "108890";

/// Nobody can make a folder there, not even root.
const READ_ONLY: &str = "/proc/absent";

fn shell(project: &Project, line: &str) -> Outcome {
    finish(project.command("bash".into()).env("SUNDA", env!("CARGO_BIN_EXE_sunda")).args(["-c", line]))
}

#[test]
fn it_runs_under_limits() {
    let project = Project::new();
    project.compile("Main", MAIN);
    for limit in ["-Sv 4000000", "-Sv 800000", "-Sd 500000", "-Ss 64", "-Ss hard", "-n 8"] {
        assert_eq!(shell(&project, &format!("ulimit {limit}; $SUNDA Main")).success(), LENGTH, "{limit}");
    }
    let one_core = r#"taskset -c "$(grep -oP 'Cpus_allowed_list:\s*\K\d+' /proc/self/status)" $SUNDA Main"#;
    assert_eq!(shell(&project, one_core).success(), LENGTH);
    shell(&project, "ulimit -v 2000000; $SUNDA -Xmx4g Main").fails_with(&["smaller -Xmx", "ulimit -v 2000000"]);
}

#[test]
fn output_to_a_closed_stream_goes_to_no_file() {
    let project = Project::new();
    project.compile("Main", MAIN);
    assert_eq!(shell(&project, "$SUNDA -Xlog:gc:file=log Main <&- >&-; grep -c '^[^[]' log; true").success(), "0\n");
}

#[test]
fn a_limit_on_the_size_of_files_does_not_kill_it() {
    let project = Project::new();
    project.compile("Main", MAIN);
    // Without libjvm.so beside it, the launcher has to write its stand-in. The limit does not hold for a pipe.
    shell(&project, "cp $SUNDA sunda").success();
    let limited = |line| shell(&project, &format!("set -o pipefail; (ulimit -f {line}) 2>&1 | cat"));
    assert_eq!(limited("32; ./sunda -Xlog:class+load:file=log Main").success(), LENGTH);
    let refused = limited("8; ./sunda Main; echo status $?").success();
    assert!(refused.contains("raise ulimit -f") && refused.ends_with("status 1\n"), "{refused}");
}

#[test]
fn it_runs_in_a_sandbox() {
    let project = Project::new();
    project.compile("Main", MAIN).write("deny.c", include_str!("deny.c"));
    // Without libjvm.so beside it, the launcher needs its stand-in.
    shell(&project, "cc -Wall -Wextra -Werror -o deny deny.c && cp $SUNDA sunda").success();
    for line in [
        "./deny membarrier ./sunda Main".to_owned(),
        format!("XDG_CACHE_HOME={READ_ONLY} TMPDIR={READ_ONLY} ./sunda Main"),
        format!("XDG_CACHE_HOME={READ_ONLY} ./deny memfd_create ./sunda Main"),
        format!("TMPDIR={READ_ONLY} ./deny memfd_create ./sunda Main"),
    ] {
        assert_eq!(shell(&project, &line).success(), LENGTH, "{line}");
    }
    shell(&project, &format!("XDG_CACHE_HOME={READ_ONLY} TMPDIR={READ_ONLY} ./deny memfd_create ./sunda Main"))
        .fails_with(&["allow memfd_create, or set TMPDIR"]);
    shell(&project, &format!("XDG_CACHE_HOME={READ_ONLY} ./sunda run Main.java")).fails_with(&["set XDG_CACHE_HOME"]);
    shell(&project, "./deny clone ./sunda Main").fails_with(&["cannot make the main thread", "runs under ulimit"]);
}
