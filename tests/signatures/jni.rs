//! Native methods of random signatures, through the generated stubs and through `libffi`.

use crate::support;
use std::fmt::Write;

/// The Java type, its descriptor, and how each language makes 64 bits of a value `$`.
const TYPES: [(&str, &str, &str, &str); 9] = [
    ("boolean", "Z", "($ ? 1 : 0)", "$"),
    ("byte", "B", "$", "$"),
    ("char", "C", "$", "$"),
    ("short", "S", "$", "$"),
    ("int", "I", "$", "$"),
    ("long", "J", "$", "$"),
    ("float", "F", "(long) ($ * 4)", "(jlong) ($ * 4)"),
    ("double", "D", "(long) ($ * 4)", "(jlong) ($ * 4)"),
    ("int[]", "[I", "($ == null ? -1 : $.length)", "($ ? (*env)->GetArrayLength(env, $) : -1)"),
];

fn c_type(java: &str) -> String {
    format!("j{}", java.replace("[]", "Array"))
}

fn literal(random: &mut fastrand::Rng, java: &str) -> String {
    match java {
        "boolean" => random.bool().to_string(),
        "int[]" if random.u8(..4) == 0 => "null".into(),
        "int[]" => format!("new int[{}]", random.u8(..)),
        "float" | "double" => format!("({java}) {}.25", random.i16(..)),
        _ => format!("({java}) {}L", random.i64(..)),
    }
}

/// Each C function hashes its arguments, passes them back up to a Java twin that does the same, and returns one of them.
fn generate(seed: u64, count: usize) -> (String, String) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut members, mut calls, mut c) =
        (String::new(), String::new(), String::from("#include <jni.h>\n#include <stdint.h>\n"));
    for method in 0..count {
        // Some have only floats or only integers, so that each set of registers overflows alone.
        let choices = [0..TYPES.len(), 6..8, 0..6][random.usize(..3)].clone();
        let types: Vec<_> = (0..random.usize(1..24)).map(|_| TYPES[random.usize(choices.clone())]).collect();
        let (returned, modifier) =
            (random.usize(..types.len()), ["static", "", "static synchronized", "synchronized"][random.usize(..4)]);
        let list = |item: &dyn Fn(usize) -> String| (0..types.len()).map(item).collect::<Vec<_>>().join(", ");
        let steps = |bits: &dyn Fn(usize) -> &'static str, cast: &str| {
            (0..types.len())
                .map(|i| format!("hash = hash * 31 + {cast}{};", bits(i).replace('$', &format!("a{i}"))))
                .collect::<String>()
        };
        let (result, parameters) = (types[returned].0, list(&|i| format!("{} a{i}", types[i].0)));
        writeln!(members, "{modifier} native {result} down{method}({parameters});").unwrap();
        writeln!(
            members,
            "static long up{method}({parameters}) {{ long hash = 0; {} return hash; }}",
            steps(&|i| types[i].2, "")
        )
        .unwrap();

        let (names, descriptor) = (list(&|i| format!("a{i}")), types.iter().map(|ty| ty.1).collect::<String>());
        let values: String = types
            .iter()
            .enumerate()
            .map(|(i, ty)| format!("{} a{i} = {};", ty.0, literal(&mut random, ty.0)))
            .collect();
        writeln!(
            calls,
            "{{ {values} check({method}, self.down{method}({names}) == a{returned}, up{method}({names})); }}"
        )
        .unwrap();
        writeln!(
            c,
            r#"JNIEXPORT {} JNICALL Java_Main_down{method}(JNIEnv *env, jobject self, {}) {{
                uint64_t hash = 0; {}
                jclass main = (*env)->FindClass(env, "Main");
                jmethodID up = (*env)->GetStaticMethodID(env, main, "up{method}", "({descriptor})J");
                jlong above = (*env)->CallStaticLongMethod(env, main, up, {names});
                (*env)->SetStaticLongField(env, main, (*env)->GetStaticFieldID(env, main, "inC", "J"), (jlong) hash);
                (*env)->SetStaticLongField(env, main, (*env)->GetStaticFieldID(env, main, "inUpcall", "J"), above);
                return self ? a{returned} : 0;
            }}"#,
            c_type(result),
            list(&|i| format!("{} a{i}", c_type(types[i].0))),
            steps(&|i| types[i].3, "(uint64_t) (jlong) "),
        )
        .unwrap();
    }
    let java = format!(
        r#"public class Main {{
            static long inC, inUpcall;
            {members}
            static void check(int method, boolean returned, long expected) {{
                System.out.println(method + " " + (returned && inC == expected && inUpcall == expected) + " " + inC);
            }}
            public static void main(String[] args) {{ System.loadLibrary("native"); Main self = new Main(); {calls} }}
        }}"#
    );
    (java, c)
}

#[test]
fn stubs_and_libffi_pass_the_same_arguments() {
    const METHODS: usize = 200;
    let (java, c) = generate(2027, METHODS);
    let [stubs, libffi, checked] =
        [&[][..], &["-XX:+UseLibffi"], &["-Xcheck:jni"]].map(|options| support::run_inline(&java, &c, options));
    assert_eq!(stubs.stdout.matches(" true ").count(), METHODS, "{}{}", stubs.stdout, stubs.stderr);
    assert_eq!(stubs.stdout, libffi.stdout, "{}", libffi.stderr);
    assert_eq!(stubs.stdout, checked.stdout, "{}", checked.stderr);
}
