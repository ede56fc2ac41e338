//! `sunda step`: the table, the JSON and the page.

use crate::support::{Outcome, Project, finish};
use crate::{assert_in_order, shell};
use serde_json::{Value, json};
use std::fs;
use std::sync::LazyLock;

/// `fixtures/Steps.java` and `fixtures/steps.c`, built once.
static BUILT: LazyLock<std::path::PathBuf> = LazyLock::new(|| crate::build_fixture("Steps.java", "steps"));

fn step(project: &Project, options: &str, part: &str) -> Outcome {
    let mut sunda = project.launcher();
    sunda.arg("step").args(options.split_whitespace()).arg("-cp").arg(&*BUILT);
    finish(sunda.arg(format!("-Djava.library.path={}", BUILT.display())).args(["Steps", part]))
}

fn record(options: &str, part: &str) -> Vec<Value> {
    let project = Project::new();
    step(&project, &format!("--json steps.json {options}"), part).success();
    let text = fs::read_to_string(project.path("steps.json")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn first<'a>(steps: &'a [Value], method: &str, op: &str) -> &'a [Value] {
    &steps[steps.iter().position(|step| step["method"] == method && step["op"] == op).expect(op)..]
}

fn events(steps: &[Value]) -> String {
    let all = steps.iter().flat_map(|step| step["events"].as_array().unwrap());
    all.map(|event| format!("{}\n", event["text"].as_str().unwrap())).collect()
}

#[test]
fn a_method_has_javaps_offsets_and_the_state_before_each() {
    let (steps, project) = (record("--from Steps.calc", "calc"), Project::new());
    let listing = finish(project.command(project.jdk.tool("javap")).arg("-c").arg(BUILT.join("Steps.class"))).success();
    let code = listing.split("int calc();").nth(1).unwrap().lines().skip(2).take_while(|line| !line.is_empty());
    let theirs: Vec<_> = code.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let text = |step: &Value, key: &str| step[key].as_str().unwrap().to_owned();
    let ours =
        steps.iter().map(|it| format!("{}: {} {}", it["pc"], text(it, "op"), text(it, "operands")).trim().to_owned());
    assert_eq!(ours.collect::<Vec<_>>(), theirs);
    let [before, after, ..] = first(&steps, "Steps.calc", "imul") else { panic!("imul is not last") };
    assert_eq!((&before["stack"], &after["stack"]), (&json!([300, 300]), &json!([90000])));
    assert_eq!((&after["locals"], &after["names"]), (&json!([100, 200, 300, null]), &json!(["a", "b", "c", null])));
    assert_eq!((&after["thread"], &after["callers"][0]["method"]), (&json!("main"), &json!("Steps.main")));
}

#[test]
fn this_has_slot_0_and_wide_values_have_two() {
    let steps = record("--from Steps::slots -XX:+StressGC", "calc");
    assert_eq!(steps[0]["locals"], json!([{"object": 1}, 1i64 << 33, null, 0.5, null, 1.5]));
    assert_eq!(steps[0]["names"], json!(["this", "a", null, "b", null, "c"]));
    assert_eq!(first(&steps, "Steps.slots", "dadd")[0]["stack"], json!([8589934592.0, 0.5]));
}

#[test]
fn the_pc_is_undefined_in_native_methods_and_comes_back() {
    let steps = record("", "native");
    let clock = first(&steps, "java.lang.System.currentTimeMillis", "native");
    assert_eq!((&clock[0]["pc"], &clock[0]["native"]["binding"]), (&Value::Null, &json!("a Rust intrinsic")));
    assert!(clock[1]["pc"].is_u64() && clock[1]["pc"] == clock[0]["returns_to"]);
    let c = first(&steps, "Steps.product", "native");
    assert_eq!(c[0]["native"]["binding"], "Java_Steps_product in libsteps.so");
    assert_eq!((&c[0]["pc"], &c[0]["locals"], &c[1]["pc"]), (&Value::Null, &json!([100, 200, 300]), &Value::Null));
    assert_eq!((&c[2]["pc"], &c[2]["stack"]), (&c[0]["returns_to"], &json!([90000])));
}

#[test]
fn an_upcall_has_java_frames_on_both_sides_of_c() {
    let steps = record("--from Steps.outer", "native");
    let ops: Vec<_> = steps.iter().map(|step| step["op"].as_str().unwrap()).collect();
    assert_eq!(ops.join(" "), "native GetStaticMethodID CallStaticIntMethod iload_0 iconst_2 imul ireturn return");
    assert_eq!(steps[2]["operands"], "(Steps.class, Steps.twice, 21)");
    let c =
        json!({"binding": "Java_Steps_outer in libsteps.so", "calling": "CallStaticIntMethod", "line": "steps.c:7"});
    assert_eq!((&steps[3]["pc"], &steps[3]["callers"][0]["native"]), (&json!(0), &c));
    assert_eq!((events(&steps[7..]).trim(), &steps[7]["operands"]), ("CallStaticIntMethod = 42", &json!("= 43")));
}

#[test]
fn each_thread_has_its_own_frames() {
    let steps = record("", "threads");
    let calls = steps.iter().filter(|step| step["method"] == "Steps.twice" && step["pc"] == 0);
    let calls: Vec<_> = calls.map(|step| json!([step["thread"], step["locals"]])).collect();
    assert_eq!(calls, [json!(["worker", [1]]), json!(["main", [2]])]);
}

#[test]
fn an_object_ages_and_is_promoted() {
    let steps = record("--from Steps.age -Xmn6m -XX:SurvivorRatio=1 -XX:MaxTenuringThreshold=2", "age");
    let objects = steps.iter().flat_map(|step| step["objects"].as_array().unwrap());
    let places: Value =
        objects.filter(|it| it["label"] == "int[3]").map(|it| json!([it["space"], it["age"]])).collect();
    assert_eq!(places, json!([["eden", 0], ["survivor", 1], ["survivor", 2], ["old", 0]]));
    assert_in_order(&events(&steps), &["a minor collection", "was collected", "int[3] was promoted"]);
}

#[test]
fn the_table_shows_loading_and_resolving_and_ends_with_an_exception() {
    let table = step(&Project::new(), "--from Steps.fail", "fail").success();
    #[rustfmt::skip]
    assert_in_order(&table, &[
        "-- Steps.fail: frame 2 of thread \"main\", returns to Steps.main at", "0 getstatic #",
        "loaded Steps$Late", "-- Steps$Late.<clinit>", "resolved #", "Steps$Late.zero:I to offset", "idiv [0, 0]",
    ]);
    assert!(table.ends_with("[0, 0]\ncaught\ndone\n"), "{table}");
}

#[test]
fn the_jdk_is_stepped_over_unless_asked_for() {
    let is_jdks = |step: &Value| step["pc"].is_u64() && step["method"].as_str().unwrap().starts_with("java.");
    let has_jdk = |options| record(options, "threads").iter().any(is_jdks);
    assert_eq!((has_jdk("--limit 100"), has_jdk("--limit 100 --jdk")), (false, true));
}

#[test]
fn bad_input_is_named() {
    let project = Project::new();
    step(&project, "--from Steps.calk", "calc").fails_with(&["Steps has no method calk; did you mean Steps.calc?"]);
    step(&project, "--from Stops.calc", "calc").fails_with(&["did you mean Steps.calc?"]);
    step(&project, "--from Steps.age", "calc").fails_with(&["Steps.age never ran"]);
    let unnamed = step(&project, "--from calc", "calc");
    assert!(unnamed.status == 2 && unnamed.stderr.contains("as in Main.calc"), "{}", unnamed.stderr);
    step(&project, "--json no/such.json", "calc").fails_with(&["cannot write no/such.json"]);
    step(&project, "--json /dev/full", "calc").fails_with(&["cannot write /dev/full"]);
    step(&project, "-Xcheck:jni", "calc").fails_with(&["cannot run with -Xcheck:jni"]);
}

#[test]
fn system_exit_ends_the_record_and_keeps_its_status() {
    let project = Project::new();
    assert_eq!(step(&project, "--html steps.html", "exit").status, 3);
    assert!(fs::read_to_string(project.path("steps.html")).unwrap().contains("java/lang/System.exit"));
}

/// CI does not install Chromium. Without it, this checks only the file.
#[test]
fn a_long_run_is_cut_and_its_text_stays_text() {
    let project = Project::new();
    let table = step(&project, "--limit 60", "long").success();
    assert!(table.contains("\\u{1b}[2J") && !table.contains('\x1b'), "{table}");

    let sources = concat!("--html steps.html --source-path ", env!("CARGO_MANIFEST_DIR"), "/tests/tools/fixtures");
    let outcome = step(&project, sources, "long");
    assert!(outcome.stderr.contains("the record was cut at 10000 steps"), "{}", outcome.stderr);
    assert_eq!(outcome.success(), "done\n");
    let page = fs::read_to_string(project.path("steps.html")).unwrap();
    assert!(page.len() < 5_000_000 && page.contains("static int calc()") && !page.contains("<img"));

    const DRAW: &str = r#"command -v chromium > /dev/null || exit 0
        chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync \
            --disable-component-update --user-data-dir=profile $( ((EUID)) || echo --no-sandbox) \
            --dump-dom "file://$PWD/steps.html#10000""#;
    let drawn = shell(&project, DRAW).success();
    if drawn.is_empty() {
        return eprintln!("chromium is not installed, so the page was not drawn");
    }
    assert_in_order(&drawn, &["step 10000 of 10000 (the record was cut", "class=\"here\"", "&lt;/script&gt;&lt;img"]);
    assert!(!drawn.contains("<img"));
}

#[test]
fn the_tour_runs_from_its_sources() {
    let tour = concat!(
        "cd ",
        env!("CARGO_MANIFEST_DIR"),
        "/examples/areas; \"$SUNDA\" step --from Tour.measure Tour.java tour.c"
    );
    let table = shell(&Project::new(), tour).success();
    assert_in_order(&table, &["undefined native Java_Tour_measure", "Tour$Point.scaled", "return = 990001L", "990001"]);
}

#[test]
fn each_overflow_of_the_tour_is_as_its_page_says() {
    let script = concat!(
        "cd ",
        env!("CARGO_MANIFEST_DIR"),
        r#"/examples/areas
        grep '^ *sunda run' ../../docs/data-areas.md | while read -r _ words; do "$SUNDA" $words; done"#
    );
    let stack = "java.lang.StackOverflowError\n".repeat(2);
    let memory = "java.lang.OutOfMemoryError: Java heap space\njava.lang.OutOfMemoryError: Metaspace\n";
    assert_eq!(shell(&Project::new(), script).success(), stack + memory);
}
