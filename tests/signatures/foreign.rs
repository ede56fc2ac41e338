//! Downcalls and upcalls with scalars, structs, unions and variadic arguments, against what the C compiler does.
//!
//! Each C function notes every member of its arguments, passes them up to Java, and notes and returns what that gives.
//! `Foreign.java` knows what each of those should have been.

use crate::support::{Project, finish, jdks};
use fastrand::Rng;
use std::fmt::Write;

/// In C and in Java. A variadic argument is one of the first four, and a member is any but the last.
const SCALARS: [(&str, &str); 9] = [
    ("int", "JAVA_INT"),
    ("long", "JAVA_LONG"),
    ("void *", "ADDRESS"),
    ("double", "JAVA_DOUBLE"),
    ("float", "JAVA_FLOAT"),
    ("signed char", "JAVA_BYTE"),
    ("short", "JAVA_SHORT"),
    ("unsigned short", "JAVA_CHAR"),
    ("_Bool", "JAVA_BOOLEAN"),
];

struct Type {
    c: String,
    layout: String,
    /// What follows a variable's name to reach each scalar in it.
    paths: Vec<String>,
}

struct Generator {
    random: Rng,
    c: String,
    /// The scalars that the current function favours, so that each set of registers also overflows alone.
    favoured: std::ops::Range<usize>,
}

impl Generator {
    fn scalar(&mut self, choices: usize) -> Type {
        let range = if self.random.u8(..4) == 0 { 0..choices } else { self.favoured.clone() };
        let (c, layout) = SCALARS[self.random.usize(range).min(choices - 1)];
        Type { c: c.into(), layout: layout.into(), paths: vec![String::new()] }
    }

    fn aggregate(&mut self, depth: usize) -> Type {
        let (mut members, mut layouts, mut paths) = (String::new(), Vec::new(), Vec::new());
        for index in 0..self.random.usize(1..4) {
            let member = if depth < 2 && self.random.u8(..6) == 0 { self.aggregate(depth + 1) } else { self.scalar(8) };
            let length = (member.paths.len() == 1 && self.random.u8(..5) == 0).then(|| self.random.usize(1..4));
            let suffixes = length.map_or(vec![String::new()], |n| (0..n).map(|at| format!("[{at}]")).collect());
            write!(members, "{} m{index}{}; ", member.c, length.map(|n| format!("[{n}]")).unwrap_or_default()).unwrap();
            layouts.push(length.map_or(member.layout.clone(), |n| format!("array({n}, {})", member.layout)));
            paths.extend(
                suffixes.iter().flat_map(|at| member.paths.iter().map(move |path| format!(".m{index}{at}{path}"))),
            );
        }
        let (keyword, name) = (if self.random.u8(..4) == 0 { "union" } else { "struct" }, format!("t{}", self.c.len()));
        writeln!(self.c, "typedef {keyword} {{ {members}}} {name};").unwrap();
        Type { c: name, layout: format!("{keyword}({})", layouts.join(", ")), paths }
    }

    fn any(&mut self, choices: usize) -> Type {
        if self.random.u8(..3) == 0 { self.aggregate(0) } else { self.scalar(choices) }
    }

    /// Writes the C function, and gives the statement that tests it.
    fn function(&mut self, number: usize) -> String {
        self.favoured = [0..9, 3..5, 0..3, 4..7][self.random.usize(..4)].clone();
        let count = self.random.usize(..14);
        let fixed = if count > 1 && self.random.u8(..4) == 0 { self.random.usize(1..count) } else { count };
        // C leaves `va_start` undefined after a parameter that would be promoted.
        let choices = |index| if fixed < count && index + 1 >= fixed { 4 } else { 9 };
        let types: Vec<_> = (0..count).map(|index| self.any(choices(index))).collect();
        let result = if self.random.bool() { self.aggregate(0) } else { self.scalar(9) };
        let list = |end: usize, item: &dyn Fn(usize) -> String| (0..end).map(item).collect::<Vec<_>>().join(", ");
        let declared = |end| if end == 0 { "void".into() } else { list(end, &|i| format!("{} a{i}", types[i].c)) };
        let note =
            |name: &str, ty: &Type| ty.paths.iter().map(|path| format!("NOTE({name}{path});")).collect::<String>();

        let mut body = String::new();
        if fixed < count {
            write!(body, "va_list rest; va_start(rest, a{});", fixed - 1).unwrap();
            (fixed..count).for_each(|i| write!(body, "{0} a{i} = va_arg(rest, {0});", types[i].c).unwrap());
            body += "va_end(rest);";
        }
        (0..count).for_each(|i| body += &note(&format!("a{i}"), &types[i]));
        let (r, dots) = (&result.c, if fixed < count { ", ..." } else { "" });
        let upcall = format!("(({r} (*)({})) back)({})", declared(count), list(count, &|i| format!("a{i}")));
        let rest = format!("{r} r = {upcall}; {} return r;", note("r", &result));
        writeln!(self.c, "{r} f{number}({}{dots}) {{ long *next = seen; {body} {rest} }}", declared(fixed)).unwrap();
        let layouts: String = types.iter().map(|ty| format!(", {}", ty.layout)).collect();
        format!("check({number}, {fixed}, {}{layouts});\n", result.layout)
    }
}

fn generate(seed: u64, count: usize) -> (String, String) {
    const PRELUDE: &str = "#include <stdarg.h>\n#include <string.h>\nlong seen[4096]; void (*back)(void);\n\
                           #define NOTE(x) (*next = 0, memcpy(next++, &(x), sizeof(x)))\n";
    let mut generator = Generator { random: Rng::with_seed(seed), c: PRELUDE.into(), favoured: 0..0 };
    let checks: String = (0..count).map(|number| generator.function(number)).collect();
    (include_str!("Foreign.java").replace("// CHECKS", &checks), generator.c)
}

#[test]
fn handles_and_stubs_pass_what_c_does() {
    const FUNCTIONS: usize = 24;
    for jdk in jdks().iter().filter(|jdk| jdk.feature >= 21) {
        let (project, (java, c)) = (Project::on(jdk), generate(2000 + u64::from(jdk.feature), FUNCTIONS));
        project.write("Foreign.java", java).write("random.c", c);
        let flags = "-shared -fPIC -g -O1 -Wall -Wextra -Werror -Wno-psabi random.c -o librandom.so";
        finish(project.command("cc".into()).args(flags.split(' '))).success();
        let flags = format!("-J-XX:TieredStopAtLevel=1 --enable-preview --release {} Foreign.java", jdk.feature);
        finish(project.command(jdk.tool("javac")).args(flags.split(' '))).success();
        // The checker must find no fault with descriptors that are right.
        let mut runs = vec![("-Xint", 1), ("-Xint -Xcheck:jni", 1)];
        // It takes this many rounds for a stub to be compiled whole, which is slow, and much the same on each JDK.
        runs.extend(jdks().last().filter(|newest| newest.feature == jdk.feature).map(|_| ("-Xcomp", 130)));
        for (options, rounds) in runs {
            let outcome = project
                .launch(&format!("{options} --enable-preview --enable-native-access=ALL-UNNAMED Foreign {rounds}"));
            assert!(!outcome.stderr.contains("[jni::"), "{}", outcome.stderr);
            assert_eq!(outcome.success(), format!("{} calls\n", FUNCTIONS * rounds), "{options} on {}", jdk.feature);
        }
    }
}
