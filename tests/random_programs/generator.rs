//! Writes random Java methods.
//!
//! They are full of what translation could get wrong: variables that change while an older value is on the operand
//! stack, `dup` forms, values that stay on the stack across jumps and calls, and exceptions from the middle of it all.
//! For the compiler they have counted loops near their arrays' ends, objects that do not escape, calls to inline, values
//! that stay the same through a loop but differ in class from call to call, and classes and branches that turn up only late.
//! Some wait for a lock, or for another thread to invalidate their code by loading a class or rebinding a method.

const NUMBERS: [&str; 4] = ["int", "long", "float", "double"];

/// Each method has such classes, with its number for the `~`. `get` has no override until the third phase.
const HIERARCHY: &str = "
static class Base~ {
    static final Base~[] ALL = {new Base~(), new Base~() {}};
    int get(int x) { return x + 1; }
    static Base~ pick(int x) {
        if (phase == 2 && ALL[0].getClass() == Base~.class) ALL[0] = (Base~) loadElsewhere(\"Main$Late~\");
        return ALL[(x + round) & 1];
    }
}
static class Late~ extends Base~ { int get(int x) { return x * 3; } }
static int rebound~(int x) { return x + bias; }
static int rebinding~(int x) {
    if (boundInPhase != phase) rebindElsewhere(\"Main.rebound~\");
    return rebound~(x);
}
";

struct Generator(fastrand::Rng);

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.0.usize(..choices.len())]
    }

    /// Something of type `ty` that can be assigned.
    fn place(&mut self, ty: &str, depth: u32) -> String {
        match self.0.u8(..if depth == 0 { 4 } else { 7 }) {
            0..3 if ty == "int" && self.0.u8(..5) == 0 => {
                self.pick(&["pair.first", "pair.inner.first", "small[1]"]).into()
            }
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
        match self.0.u8(..6) {
            5 => format!("rare({}, 9) == {}", self.number("int", depth), self.0.u8(..6)),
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
        match self.0.u8(..if depth == 0 { 3 } else { 16 }) {
            13.. => format!("(({ty}) {})", self.special(below)),
            0 => format!(
                "(({ty}) {})",
                self.pick(&[
                    "1",
                    "-1",
                    "7",
                    "0",
                    "16",
                    "-10",
                    "1000003",
                    "Long.MIN_VALUE",
                    "40000",
                    "-2147483648",
                    "0x123456789abL",
                    "1e30",
                    "(0.0 / 0)"
                ])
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

    /// A number from something that the compiler treats in a way of its own.
    fn special(&mut self, depth: u32) -> String {
        let template = self.pick(&[
            "SHAPES[rare(#, 6)].area(#)",
            "SHAPES[rare(#, 5)].twice(#)",
            "((Square) SHAPES[rare(#, 6)]).area(#)",
            "new Square(#).twice(#)",
            "(OBJECTS[rare(#, 8)] instanceof Comparable ? 1 : 2)",
            "(OBJECTS[rare(#, 8)] instanceof Object[] ? 1 : 0)",
            "(OBJECTS[# & 7] instanceof Number ? # : 0)",
            "((CharSequence) OBJECTS[rare(#, 8)]).length()",
            "(OBJECTS[rare(#, 8)].getClass() == String.class ? 4 : 5)",
            "((STORES[rare(#, 4)][0] = OBJECTS[rare(#, 8)]) == null ? 1 : 0)",
            "TEXTS[rare(#, 5)].charAt(rare(#, 6))",
            "(TEXTS[rare(#, 5)] + #).hashCode()",
            "apply(x -> x * 3 + small[0], #)",
            "descend(# & 3, #)",
            "handle(@, %, #)",
            "(int) FIELD.getAndAdd(@, #)",
            "(FIELD.compareAndSet(@, 9, #) ? 1 : 0)",
            "new Pair(#, %, new Pair(#, 2, null)).inner.first",
            "(pair = new Pair(#, %, pair.inner)).second",
            "Integer.valueOf(#).hashCode()",
            "new int[rare(#, 7) - phase / 3].length",
            "new long[2][# & 3][1].length",
            "(BYTES[# & 31] = (byte) #)",
            "Math.max(#, Math.abs(#))",
            "Math.min(%, %)",
            "Math.multiplyHigh(%, %)",
            "(Long.numberOfLeadingZeros(%) + Integer.bitCount(#) + Long.rotateLeft(%, #))",
            "Math.floor(Math.sqrt(%))",
            "Long.compare(%, %)",
            "Base~.pick(#).get(#)",
            "Base~.pick(#).get(Base~.pick(#).get(#))",
            "contended(#)",
            "rebinding~(#)",
            "(rebound~(#) - rebinding~(#) + rebound~(#))",
        ]);
        let fill = |letter| match letter {
            '#' => self.number("int", depth),
            '%' => self.number("long", depth),
            '@' => self.node(depth),
            _ => letter.to_string(),
        };
        template.chars().map(fill).collect()
    }

    /// A loop whose range checks could be made before it.
    fn counted_loop(&mut self, depth: u32) -> String {
        let head = self.pick(&[
            "int $ = 0; $ < INTS.length; $++",
            "int $ = 1 - phase / 2; $ < 38 + phase; $++",
            "int $ = 0, $n = 36 + phase; $ <= $n; $ += 3",
            "int $ = 38 + phase / 2; $ >= 0; $--",
            "int $ = 30; $ > 2 - phase; $ -= 2",
            "int $ = 0, $n = int0 % 50; $ < $n; $++",
            "int $ = 0, $n = some == null ? 0 : 2; $ < $n; $++",
            "int $ = Integer.MAX_VALUE - 9, $n = Integer.MAX_VALUE - 5 + phase; $ < $n && $ > 0; $ += 4",
        ]);
        let body = self.pick(&[
            "INTS[$] += $ * int1;",
            "int0 += INTS[$ + 1] - BYTES[$];",
            "BYTES[$] = (byte) (INTS[$ - 1] + node0.field_int);",
            "pair.first += node0.next.ints[$ & 3] + $ / (int1 & 3);",
            "if ($ > 20) long0 += node1.next.next.field_long; else node1.field_long += $;",
            "if (OBJECTS[phase] instanceof String) int1 += ((String) OBJECTS[phase]).length();",
            "for (int each : List.of($, int0)) int1 ^= each;",
            "small[1] += new Pair($, long0, pair).inner.first;",
            "some[$ & 1] = TEXTS[phase];",
            "int1 += Base~.pick($).get(int0);",
            "int1 += $ == 7 ? rebinding~($) : rebound~($);",
            "if (some instanceof String[] a) int1 += a[$ & 1] == null ? 1 : a[$ & 1].length();",
            "if (some[$ & 1] != some.getClass().getComponentType()) int1 += $;",
            "if (any instanceof Cube || any instanceof Square) int1 += ((Square) any).side + $;",
            "int1 += (any instanceof String s ? s : any instanceof String[] a ? a[0] : TEXTS[0]).length() + $;",
            "if (any instanceof Shape s) int0 += s.area($); else if (any instanceof int[] a) int0 += a[1];",
        ]);
        let more = if self.0.u8(..3) == 0 { self.statement(0) } else { String::new() };
        format!("for ({head}) {{ {body} ").replace('$', &format!("k{depth}")) + &more + " }"
    }

    fn statement(&mut self, depth: u32) -> String {
        let ty = self.pick(&NUMBERS);
        let inner = |generator: &mut Self| generator.statement(depth - 1) + "\n" + &generator.statement(depth - 1);
        match self.0.u8(..if depth == 0 { 2 } else { 9 }) {
            7.. => self.counted_loop(depth),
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
            4 => format!("try {{ {} }} catch (RuntimeException e{depth}) {{ note(e{depth}); }}", inner(self)),
            5 => format!("synchronized ({}) {{ {} }}", self.node(1), inner(self)),
            _ => format!(
                "switch ({} % (2 + 3 * phase)) {{ case 0: {} case {}: note(1); break; case 2: case 3: int0++; case 4: \
                 int1--; break; case 6: long0++; break; default: note(2); }}",
                self.number("int", 1),
                inner(self),
                self.pick(&["1", "-200", "-1"])
            ),
        }
    }
}

/// A class `Main`, whose argument is how often to call each method. It prints a line for each.
pub fn program(seed: u64, methods: usize) -> String {
    let mut generator = Generator(fastrand::Rng::with_seed(seed));
    let each = |text: &str| NUMBERS.map(|ty| text.replace('$', ty)).concat();
    let locals = each("$ $0 = 3 + round, $1 = -77;")
        + "Pair pair = new Pair(1, 2, new Pair(3, 4, null)); int[] small = {5, phase};"
        + "Object any = OBJECTS[round & 7]; Object[] some = phase > 2 && round % 5 == 0 ? null : STORES[round & 3];";
    let notes = each("note($0); note($1); note(static_$); note(node0.field_$); note(node1.$s[1]);")
        + "note(pair.first + small[1]);";
    let mut text = format!("{}\npublic class Main extends Prelude {{\n", include_str!("Prelude.java"));
    for method in 0..methods {
        let guarded = |_| format!("try {{ {} }} catch (RuntimeException e) {{ note(e); }}\n", generator.statement(2));
        let body = (0..1 + method % 4).map(guarded).collect::<String>().replace('~', &method.to_string());
        text += &HIERARCHY.replace('~', &method.to_string());
        text += &format!(
            "static void test{method}(Node node0, Node node1) {{ {locals}\n{body} if (node0 != null && node1 != null) {{ {notes} }} }}\n"
        );
    }
    let call = |method| format!("repeat(Main::test{method}, Integer.parseInt(args[0]));\n");
    text + "public static void main(String[] args) {" + &(0..methods).map(call).collect::<String>() + "}}"
}
