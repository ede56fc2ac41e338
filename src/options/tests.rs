use super::*;

const MIB: usize = 1 << 20;

fn read(line: &str) -> Result<(Options, Vec<String>), OptionError> {
    Draft::read(draft::with_options_files(split_words(line.as_ref()).unwrap())?, false)
}

fn options(line: &str) -> Options {
    read(line).unwrap().0
}

#[test]
fn bad_options_name_their_fault() {
    for (line, message) in [
        ("-Xmx12x", "Invalid maximum heap size: -Xmx12x"),
        ("-Xmx99999999t", "Invalid maximum heap size"),
        ("-XX:MaxHeapSize=", "Invalid maximum heap size: -XX:MaxHeapSize="),
        ("-Xmx1k", "Too small maximum heap"),
        ("-Xmx32g", "Too large maximum heap"),
        ("-Xmx24g -Xmn12g", "Too large young generation"),
        ("-Xms1k", "Too small initial heap"),
        ("-Xms64m -Xmx32m", "Initial heap size set to a larger value"),
        ("-Xss1k", "Specify at least 136k"),
        ("-Xss2g", "Invalid thread stack size"),
        ("-XX:NewRatio=x", "Improperly specified VM option 'NewRatio=x'"),
        ("-XX:NewRatio=0", "Invalid young gen ratio"),
        ("-XX:MaxTenuringThreshold=17", "MaxTenuringThreshold=17 is outside the allowed range [ 0 ... 16 ]"),
        ("-XX:MaxRAMPercentage=NaN", "outside the allowed range"),
        ("-XX:UseTLAB", "Missing +/- setting for VM option 'UseTLAB'"),
        ("-XX:+NewRatio", "Unexpected +/- setting in VM option 'NewRatio'"),
        ("-XX:+Foo", "Unrecognized VM option 'Foo'"),
        ("-XX:", "Unrecognized VM option ''"),
        ("-Xfoo", "Unrecognized option: -Xfoo"),
        ("UseTLAB", "Unrecognized option: UseTLAB"),
        ("-Xverify:foo", "Unrecognized verification option"),
        ("--patch-module=a", "Missing '='"),
        ("-XX:VMOptionsFile=/absent", "'/absent'"),
        ("-XX:StartFlightRecording:filename=x", "no flight recorder"),
        ("-XX:MaxGCPauseMillis=soon", "Improperly specified VM option 'MaxGCPauseMillis=soon'"),
        ("-XX:+UseG1", "Unrecognized VM option 'UseG1'"),
        ("-XX:+IgnoreUnrecognizedVMOptions -XX:-IgnoreUnrecognizedVMOptions -XX:+Foo", "Unrecognized VM option"),
        ("-XX:hashCode=2", "only the default behaviour"),
        ("-XX:-VMContinuations", "only the default behaviour"),
        ("-Xlog:foo", "Invalid tag 'foo'"),
        ("-Xlog:gc=loud", "Invalid level 'loud'"),
        ("-Xlog:gc::foo", "Invalid decorator 'foo'"),
        ("-Xlog:gc:a.log::filecount=1001", "Invalid option 'filecount=1001'"),
        ("-Djava.security.manager", "no security manager"),
        ("-Xcheck:jni:allow=stale-locals", "there is no rule 'stale-locals'; the nearest is 'stale-local'"),
        ("-Xcheck:jni:fail=0", "Invalid -Xcheck:jni:fail=0: it takes a number from 1"),
        ("-Xcheck:jni:json", "the settings are"),
    ] {
        let error = read(line).expect_err(line).to_string();
        assert!(error.contains(message), "{line}: {error}");
    }
}

#[test]
fn properties_come_from_definitions_and_options() {
    let (options, notices) = read(
        "-Da=1 -Db '-Da=x = y' --add-opens=m/p=n --add-opens=m/q=n --patch-module=m=a:b -Xbootclasspath/a:x \
         -Xbootclasspath/a:y -XX:MaxDirectMemorySize=1k -Djdk.module.addmods.0=m -Djava.class.path=.",
    )
    .unwrap();
    let listed: Vec<_> =
        options.properties.iter().map(|(key, value)| format!("{}={}", key.display(), value.display())).collect();
    let expected = "b=|a=x = y|jdk.module.addopens.0=m/p=n|jdk.module.addopens.1=m/q=n|jdk.module.patch.0=m=a:b|\
                    sun.nio.MaxDirectMemorySize=1024|java.class.path=.|jdk.boot.class.path.append=x:y";
    assert_eq!(listed.join("|"), expected);
    assert_eq!(options.patches, [("m".to_owned(), vec!["a".into(), "b".into()])]);
    assert_eq!((options.arguments.len(), notices.len()), (10, 1));
}

#[test]
fn generations_follow_the_flags() {
    for (line, expected) in [
        ("-Xms120m -Xmx120m", [120, 120, 40, 40]),
        ("-Xms120m -Xmx120m -XX:NewRatio=5", [120, 120, 20, 20]),
        ("-Xmx0x6000000 -Xmn48M", [96, 60, 48, 48]),
        ("-Xmx12m", [12, 12, 4, 4]),
        ("-XX:MaxRAM=3g", [768, 24, 256, 8]),
        ("-XX:MaxRAM=3g -XX:MaxRAMPercentage=50 -XX:InitialRAMPercentage=25", [1536, 768, 512, 256]),
        ("-XX:MaxRAM=192m", [96, 24, 32, 8]),
        ("-XX:MaxRAM=1g -Xms600m", [600, 600, 200, 200]),
        ("-XX:MaxRAM=1t", [24564, 24, 8188, 8]),
        ("-Xmx31g", [31744, 24, 1008, 8]),
    ] {
        let heap = options(line).heap;
        assert_eq!([heap.max, heap.initial, heap.young_max, heap.young_initial], expected.map(|n| n * MIB), "{line}");
    }
}

#[test]
fn any_sizes_give_a_sound_heap_or_an_error() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let mut line = String::from("-XX:MaxRAM=1g");
        for flag in ["-Xmx", "-Xms", "-Xmn", "-XX:NewSize=", "-XX:MaxNewSize=", "-XX:NewRatio="] {
            if random.bool() {
                let bits = if random.u8(..10) == 0 { random.u32(1..=64) } else { random.u32(18..38) };
                line += &format!(" {flag}{}", random.usize(..) >> (64 - bits));
            }
        }
        let Ok((Options { heap, .. }, _)) = read(&line) else { continue };
        let old = (256 << 10)..=heap.max - heap.young_max;
        assert!((256 << 10..=heap.young_max).contains(&heap.young_initial), "{line}");
        assert!(old.contains(&(heap.initial - heap.young_initial)), "{line}");
        assert!(heap.max + heap.young_max <= (32 << 30) - 16 * MIB, "{line}");
        assert_eq!((heap.max | heap.initial | heap.young_max | heap.young_initial) % (64 << 10), 0, "{line}");
    }
}

#[test]
fn the_nearest_assertion_option_wins() {
    let assertions = options("-ea:a... -da:a.b... -da:a.b.C -ea:a.b.C -ea:... -esa").assertions;
    let names = ["a.X", "a.b.X", "a.b.c.X", "a.b.C", "X", "ab.X"];
    assert_eq!(names.map(|name| assertions.enabled(name, false)), [true, false, false, true, true, false]);
    assert!(assertions.enabled("java.lang.String", true));
}

#[test]
fn logs_go_where_they_are_sent() {
    for (line, expected, notices) in [
        ("-Xlog:gc*,class+load=info", "Stdout [Gc, GcHeap, ClassLoad]", 0),
        ("-verbose:gc -Xlog:disable", "", 0),
        ("-Xlog:all:stderr -Xlog:gc*=off,class+load=warning:stderr", "Stderr [ClassUnload, JniResolve]", 0),
        ("-Xlog:gc,safepoint,gc+age=trace::uptime", "Stdout [Gc]", 1),
        ("'-Xlog:heap+gc:file=\"a:b\":time' -verbose:jni", "File(\"a:b\") [GcHeap] Stdout [JniResolve]", 0),
        ("-Xloggc:", "Stdout [Gc]", 0),
        ("-XX:+PrintGC -Xloggc:a:b -XX:+PrintGCDetails", "File(\"a:b\") [Gc, GcHeap]", 0),
    ] {
        let (options, said) = read(line).unwrap();
        let outputs = options.log.outputs.iter().map(|output| format!("{:?} {:?}", output.target, output.topics));
        assert_eq!((&*outputs.collect::<Vec<_>>().join(" "), said.len()), (expected, notices), "{line}");
    }
}

#[test]
fn no_flag_is_both_in_the_table_and_accepted() {
    for name in flags::FLAGS.iter().flat_map(|(names, _)| names.split_ascii_whitespace()) {
        assert!(accepted::find(name.as_bytes()).is_none(), "{name}");
    }
}

#[test]
fn the_last_choice_for_a_rule_and_its_library_wins() {
    let check =
        options("-Xcheck:jni:deny=warnings -Xcheck:jni:allow=bad-name,stale-local@codec -Xcheck:jni:warn=all@jna*")
            .check;
    for (rule, library, level) in [
        (Rule::BadName, "/lib/libcodec.so.1", Level::Allow),
        (Rule::BadName, "/lib/libcodec2.so", Level::Error),
        (Rule::BadSize, "/lib/libcodec.so", Level::Error),
        (Rule::StaleLocal, "/tmp/jna123.tmp", Level::Warning),
    ] {
        assert_eq!(check.level(rule, Some(library.as_ref())), level, "{rule:?} in {library}");
    }
    assert!(check.is_on && !options("-Xcheck:jni -Xcheck:jni:off").check.is_on);
}

#[test]
fn the_reference_has_each_rule_at_its_level() {
    let page = include_str!("../../docs/rules.md");
    for rule in Rule::ALL {
        let level = if rule.default_level() == Level::Error { "error" } else { "warning" };
        assert!(page.contains(&format!("| `{}` | {level} |", rule.name())), "{rule:?}");
    }
}
