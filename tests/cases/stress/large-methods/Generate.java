import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.IntFunction;

/** Writes a class for each shape of generated code. At 100 percent, each one's method is near the size limit of 64 KiB. */
public class Generate {
    static int percent;

    static String repeat(int count, IntFunction<String> line) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < count; i++) text.append(line.apply(i)).append('\n');
        return text.toString();
    }

    static String scaled(int count, IntFunction<String> line) {
        return repeat(count * percent / 100, line);
    }

    /** Each body has `x`, `table` and `sum`. */
    static Map<String, String> shapes() {
        Map<String, String> shapes = new LinkedHashMap<>();
        shapes.put("Ifs", scaled(5000, i -> "if (x > " + i % 6 + ") sum += table.length;"));
        shapes.put("Locals", repeat(240, i -> "int v" + i + " = x + " + i + ";")
                + scaled(2300, i -> "if (x > " + i % 6 + ") v" + i % 240 + " += table[" + i % 5 + "];")
                + repeat(240, i -> "sum += v" + i + ";"));
        shapes.put("References", repeat(200, i -> "Object v" + i + " = Main.opaque(table);")
                + scaled(3000, i -> "v" + i % 200 + " = Main.opaque(v" + (i + 1) % 200 + ");")
                + repeat(200, i -> "if (v" + i + " == table) sum++;"));
        shapes.put("Loops", scaled(2400, i -> "for (int i = 0; i < x; i++) sum += table[i];"));
        shapes.put("Nests", scaled(30, nest ->
                repeat(60, i -> "for (int i" + i + " = x; i" + i + " <= x; i" + i + "++) { sum += table[x];") + "}".repeat(60)));
        shapes.put("LongLoop", "for (int i = 0; i < 8; i++) {" + scaled(6000, i -> "sum += table[i + " + i % 100 + "];") + "}");
        shapes.put("Handlers", scaled(3000, i -> "try { sum += Main.check(x); } catch (IllegalStateException e) { sum--; }"));
        shapes.put("Switch", "for (int i = 0; i < 8; i++) switch ((x * 977 + i * 131 + Main.ticks++) % 5000) {"
                + scaled(4000, i -> "case " + i + ": sum += " + (i + 1) + "; break;") + "}");
        shapes.put("Objects", scaled(2200, i -> "if (x > " + i % 6 + ") sum += new Main.Pair(x, sum).first();"));
        shapes.put("Strings", scaled(7000, i -> "sum += \"text " + i + "\".length();"));
        shapes.put("Casts", "Object value = Main.VALUES[x];"
                + scaled(2500, i -> "if (value instanceof Number) sum += ((Number) value).intValue();"));
        return shapes;
    }

    public static void main(String[] args) throws Exception {
        percent = Integer.parseInt(args[0]);
        for (var shape : shapes().entrySet()) {
            Files.writeString(Path.of(shape.getKey() + ".java"), """
                    public class %s implements Main.Shape {
                        public int run(int x, int[] table) {
                            int sum = 0;
                            %s
                            return sum;
                        }
                    }""".formatted(shape.getKey(), shape.getValue()));
        }
    }
}
