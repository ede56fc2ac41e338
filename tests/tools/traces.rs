//! `sunda trace`: the lines, the summary and the events.

use crate::assert_in_order;
use crate::support::{Project, finish};
use serde_json::Value;
use std::sync::LazyLock;

/// `fixtures/Traces.java` and `fixtures/traces.c`, built once.
static BUILT: LazyLock<std::path::PathBuf> = LazyLock::new(|| crate::build_fixture("Traces.java", "traces"));

/// Standard error, of a run that calls `sum` that many times.
fn trace(project: &Project, options: &str, sums: &str) -> String {
    let mut sunda = project.launcher();
    sunda
        .arg("trace")
        .args(options.split_whitespace())
        .args(["--enable-native-access=ALL-UNNAMED", "-cp"])
        .arg(&*BUILT);
    let outcome = finish(sunda.arg(format!("-Djava.library.path={}", BUILT.display())).args(["Traces", sums]));
    let text = outcome.stderr.clone();
    assert_eq!(outcome.success(), "55\n");
    text
}

#[test]
fn each_call_has_its_arguments_result_thread_and_line() {
    let text = trace(&Project::new(), "", "1");
    #[rustfmt::skip]
    assert_in_order(&text, &[
        "[main] FindClass(\"Traces\") = Traces.class at traces.c:6\n",
        "[main] > Traces.sum(Traces, int[10]) at traces.c:10\n",
        "GetFieldID(Traces.class, \"total\", \"I\") = Traces.total at traces.c:11\n",
        "SetIntField(Traces, Traces.total, 55) at traces.c:15\n[main] < Traces.sum = 55\n",
        "[worker] > Traces.relay(\"a\\u{1b}\", 0.5, false)",
        "> CallStaticObjectMethod(Traces.class, Traces.back, \"a\\u{1b}\", 0.5f, 1099511627776L, false) at traces.c:23\n",
        "> Traces.length(int[2])", "GetArrayLength(int[2]) = 2", "< CallStaticObjectMethod = \"a\\u{1b}2\"\n",
        "[main] > CallStaticObjectMethodA(Traces.class, Traces.back, null, 2.0f, 7L, true)",
        "< Traces.relay with java.lang.IllegalStateException pending\n",
        "DeleteLocalRef(<dead reference 0x",
    ]);
    assert!(text.contains("[worker]       GetArrayLength") && !text.contains("java.io"), "{text}");
}

#[test]
fn filters_choose_methods_and_libraries() {
    let project = Project::new();
    let text = trace(&project, "--method Traces.length", "1");
    assert!(text.lines().count() == 3 && text.contains("GetArrayLength"), "{text}");
    let text = trace(&project, "--jdk --library libjava", "1");
    assert!(text.contains("> java.io.FileOutputStream.writeBytes(") && !text.contains("Traces.sum"), "{text}");
    assert_in_order(&trace(&project, "--method Traces.smu", "1"), &["nothing was traced; did you mean Traces.sum?"]);
    assert_in_order(&trace(&project, "--library tracse", "1"), &["did you mean traces?"]);
}

#[test]
fn the_summary_counts_compiled_calls_too_and_names_waste() {
    let text = trace(&Project::new(), "--summary --sort bytes", "30000");
    let row: Vec<_> = text.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!([row[0], row[3], row[4], row[5]], ["30000", "450000", "3600000", "Traces.sum"]);
    #[rustfmt::skip]
    assert_in_order(&text, &[
        "Traces.sum", "Traces.sloppy", "Traces.length", "Traces.relay",
        "300000 1200000 GetIntArrayRegion\n",
        "waste: GetIntArrayRegion moved one element at a time, 300000 times\n at traces.c:14, in Traces.sum",
        "waste: GetFieldID(Traces.class, \"total\", \"I\") was repeated 30000 times\n at traces.c:11",
        "waste: ReleaseIntArrayElements copied back 1200000 unchanged bytes in 30000 calls", "JNI_ABORT",
    ]);
    assert_eq!(text.matches("waste:").count(), 3);
}

#[test]
fn trace_events_nest_on_each_thread() {
    let project = Project::new();
    assert_eq!(trace(&project, "--perfetto trace.json", "1"), "");
    let events: Vec<Value> = serde_json::from_slice(&std::fs::read(project.path("trace.json")).unwrap()).unwrap();
    let worker = &events.iter().find(|event| event["args"]["name"] == "worker").unwrap()["tid"];
    let own: Vec<_> = events.iter().filter(|event| event["tid"] == *worker).collect();
    assert_eq!(own.iter().map(|event| event["ph"].as_str().unwrap()).collect::<String>(), "MBBEBBBEEEE");
    assert!(own.is_sorted_by_key(|event| event["ts"].as_f64().unwrap()));
    assert_eq!((&own[5]["name"], &own[8]["args"]["result"]), (&"Traces.length".into(), &"2".into()));
}
