import java.nio.file.Files;
import java.nio.file.Path;

/** Makes the method of each class that is named hot. See Generate. */
public class Main {
    public interface Shape {
        int run(int x, int[] table);
    }

    record Pair(int first, int second) {}

    static final Object[] VALUES = {1, "two", 3L, 4.0, 'c', 6f, (short) 7, null};
    static final IllegalStateException FAILURE = new IllegalStateException();
    static int ticks;

    static int check(int x) {
        if (x == 7) throw FAILURE;
        return x;
    }

    /** It has a safepoint, even where it is inlined. */
    static synchronized Object opaque(Object value) {
        return value;
    }

    public static void main(String[] args) throws Exception {
        int[] table = new int[200];
        java.util.Arrays.setAll(table, i -> i * 31);
        for (String name : args) {
            Shape shape = (Shape) Class.forName(name).getConstructor().newInstance();
            long total = 0;
            for (int i = 0; i < 400; i++) total += shape.run(i & 7, table);
            System.out.println(name + " " + total);
        }
        String peak = Files.readAllLines(Path.of("/proc/self/status")).stream().filter(line -> line.startsWith("VmHWM")).findAny().get();
        System.err.println(peak);
        System.out.println("within 400 MiB: " + (Long.parseLong(peak.replaceAll("\\D", "")) < 400 << 10));
    }
}
