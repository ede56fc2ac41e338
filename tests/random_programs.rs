//! Random Java methods give HotSpot's results, with instructions fused and apart, and while objects move.
//!
//! They are full of what translation could get wrong: variables that change while an older value is on the operand
//! stack, `dup` forms, values that stay on the stack across jumps and calls, and exceptions from the middle of it all.

mod support;

use support::Project;

const NUMBERS: [&str; 4] = ["int", "long", "float", "double"];

struct Generator(fastrand::Rng);

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.0.usize(..choices.len())]
    }

    /// Something of type `ty` that can be assigned.
    fn place(&mut self, ty: &str, depth: u32) -> String {
        match self.0.u8(..if depth == 0 { 4 } else { 7 }) {
            0..3 => format!("{ty}{}", self.0.u8(..2)),
            3 => format!("static_{ty}"),
            4 | 5 => format!("{}.{ty}s[{} & 3]", self.node(depth - 1), self.number("int", depth - 1)),
            _ => format!("{}.field_{ty}", self.node(depth - 1)),
        }
    }

    fn node(&mut self, depth: u32) -> String {
        match self.0.u8(..if depth == 0 { 2 } else { 7 }) {
            0 | 1 => format!("node{}", self.0.u8(..2)),
            2 => format!("(node{} = {})", self.0.u8(..2), self.node(depth - 1)),
            3 => format!("new Node({}, {})", self.node(depth - 1), self.number("long", depth - 1)),
            4 => format!("({} ? {} : {})", self.condition(depth - 1), self.node(depth - 1), self.node(depth - 1)),
            5 => format!("({}.next = {})", self.node(depth - 1), self.node(depth - 1)),
            _ => format!("{}.next", self.node(depth - 1)),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let ty = self.pick(&NUMBERS);
        let comparison = format!(
            "{} {} {}",
            self.number(ty, depth),
            self.pick(&["<", "<=", ">", ">=", "==", "!="]),
            self.number(ty, depth)
        );
        match self.0.u8(..5) {
            0 => format!("!({comparison})"),
            1 => format!("({} == {} || {comparison})", self.node(depth), self.node(0)),
            _ => comparison,
        }
    }

    fn number(&mut self, ty: &str, depth: u32) -> String {
        let is_integer = matches!(ty, "int" | "long");
        let operator =
            self.pick(&["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", ">>>"][..if is_integer { 11 } else { 5 }]);
        let below = depth.saturating_sub(1);
        match self.0.u8(..if depth == 0 { 3 } else { 13 }) {
            0 => format!(
                "(({ty}) {})",
                self.pick(&["1", "-1", "7", "40000", "-2147483648", "0x123456789abL", "1e30", "(0.0 / 0)"])
            ),
            1..4 => self.place(ty, depth),
            4 | 5 => format!("({} {operator} {})", self.number(ty, below), self.number(ty, below)),
            6 => format!("({} {operator}= {})", self.place(ty, depth), self.number(ty, below)),
            7 => format!("({} = {})", self.place(ty, depth), self.number(ty, below)),
            8 => format!("({}{})", self.place(ty, depth), self.pick(&["++", "--"])),
            9 => format!("({} ? {} : -{})", self.condition(below), self.number(ty, below), self.number(ty, below)),
            10 => {
                let from = self.pick(&NUMBERS);
                format!(
                    "(({ty}) {}{})",
                    self.pick(&["", "", "(byte) ", "(char) ", "(short) "]),
                    self.number(from, below)
                )
            }
            11 => format!(
                "(({ty}) {}.mix({}, {}))",
                self.node(below),
                self.number("int", below),
                self.number("double", below)
            ),
            _ => {
                let arguments = ["long", "int", "double", "long", "float"].map(|ty| self.number(ty, below)).join(", ");
                format!("(({ty}) many({}, {arguments}))", self.node(below))
            }
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let ty = self.pick(&NUMBERS);
        let inner = |generator: &mut Self| generator.statement(depth - 1) + &generator.statement(depth - 1);
        match self.0.u8(..if depth == 0 { 2 } else { 7 }) {
            0 => format!("{} = {};", self.place(ty, 2), self.number(ty, 3)),
            1 => format!("note({});", self.number(ty, 3)),
            2 => format!("if ({}) {{ {} }} else {{ {} }}", self.condition(1), inner(self), inner(self)),
            3 => {
                let head = self.pick(&[
                    "int $ = 0; $ < 3; $++",
                    "int $ = 4, $n = -1; $ > $n; $ -= 2",
                    "long $ = 0; $ != 2; $++",
                    "float $ = 0, $n = 2; !($ >= $n); $++",
                ]);
                let tail = self.pick(&["", "if (int0 % 2 == 0) continue; note(3);", "if (int1 > 0) break;"]);
                format!("for ({}) {{ {} {tail} }}", head.replace('$', &format!("i{depth}")), inner(self))
            }
            4 => format!(
                "try {{ {} }} catch (RuntimeException e{depth}) {{ note(e{depth}.getClass().getName().length()); }}",
                inner(self)
            ),
            5 => format!("synchronized ({}) {{ {} }}", self.node(1), inner(self)),
            _ => format!(
                "switch ({} % 3) {{ case 0: {} case {}: note(1); break; default: note(2); }}",
                self.number("int", 1),
                inner(self),
                self.pick(&["1", "-200"])
            ),
        }
    }
}

fn program(seed: u64, methods: usize) -> String {
    let mut generator = Generator(fastrand::Rng::with_seed(seed));
    let each = |text: &str| NUMBERS.map(|ty| text.replace('$', ty)).concat();
    let (locals, notes) = (
        each("$ $0 = 3, $1 = -77;"),
        each("note($0); note($1); note(static_$); note(node0.field_$); note(node1.$s[1]);"),
    );
    let mut text = format!(
        "public class Main {{
            static long hash; {}
            static void note(long value) {{ hash = hash * 31 + value; }}
            static void note(double value) {{ note(Double.doubleToLongBits(value)); }}
            static long many(Node n, long a, int b, double c, long d, float e) {{ note(c + e); return a + b - d + n.field_long; }}
            static class Node {{
                Node next; {}
                Node(Node next, long value) {{ this.next = next; field_long = value; }}
                double mix(int a, double b) {{ return new Node(this, a).field_long + b + field_int++; }}
            }}\n",
        each("static $ static_$ = 5;"),
        each("$ field_$ = 9; $[] $s = {1, 2, 3, 4};"),
    );
    for method in 0..methods {
        let guarded = |_| format!("try {{ {} }} catch (RuntimeException e) {{ note(-1); }}\n", generator.statement(2));
        let body: String = (0..5).map(guarded).collect();
        text += &format!(
            "static void test{method}(Node node0, Node node1) {{ {locals}\n{body} if (node0 != null && node1 != null) {{ {notes} }} }}\n"
        );
    }
    let call = |method| {
        format!("test{method}(new Node(new Node(null, 1), 2), new Node(null, 3)); System.out.println(hash);\n")
    };
    text + "public static void main(String[] args) {" + &(0..methods).map(call).collect::<String>() + "}}"
}

#[test]
fn random_methods_give_hotspots_results() {
    const METHODS: usize = 150;
    let seed = std::env::var("SUNDA_TEST_SEED").map_or(17, |seed| seed.parse().expect("the seed is a number"));
    let project = Project::new();
    project.compile("Main", &program(seed, METHODS));
    let reference = project.command(project.jdk.home.join("bin/java")).args(["-Xint", "Main"]).output().unwrap();
    let expected = String::from_utf8(reference.stdout).unwrap();
    assert_eq!(expected.lines().count(), METHODS);
    for options in ["-Xint", "-XX:-FuseInstructions", "-XX:StressGCInterval=7"] {
        let outcome = project.launch(&format!("{options} Main"));
        assert_eq!(outcome.stdout, expected, "seed {seed}, options {options:?}: {}", outcome.stderr);
    }
}
