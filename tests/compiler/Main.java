import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.nio.file.*;
import java.util.*;

public class Main {
    static native void denyExecutableMemory();
    static native double many(int a, double b, long c, float d, Object e, byte f, Object g, short h, char i, boolean j, int k);
    static native void rebind(boolean toAnother);
    static native void upcall(int count);
    static native void poke(int left);

    static int classify(int x) {
        return switch (x / 10_000) {
            case 0, 1 -> 1;
            case 2 -> 2;
            case 3 -> 3;
            default -> x / 10_000;
        };
    }

    public static void surprises() {
        long sum = 0;
        for (int i = 0; i < 300_000; i++) sum += classify(i) + (i >= 190_000 ? 1 : 0);
        System.out.println(sum);
    }

    record Point(int x, int y) {}

    /** The cast deoptimizes while the point exists only as its fields. */
    static int measure(Object label, int index) {
        Point point = new Point(index, 1);
        try {
            return ((String) label).length() + point.y();
        } catch (ClassCastException e) {
            return point.x();
        }
    }

    public static void materialize() {
        long sum = 0;
        for (int i = 0; i < 20_000; i++) sum += measure(i % 5 == 0 ? (Object) i : "four", i);
        System.out.println(sum);
    }

    /** Its range check fails from the start, so compiled code expects to deoptimize there. */
    static int element(int[] array, int index) {
        try {
            return array[index];
        } catch (ArrayIndexOutOfBoundsException e) {
            return 1;
        }
    }

    public static void failing() {
        int[] array = {2};
        long sum = 0;
        for (int i = 0; i < 200_000; i++) sum += element(array, i % 2);
        System.out.println(sum);
    }

    static int distance(int i) {
        Point[] ends = {new Point(i, 1), new Point(2, i)};
        int sum = 0;
        for (Iterator<Integer> each = SMALL.iterator(); each.hasNext(); ) sum += each.next();
        return sum + ends[0].x() - ends[1].y();
    }

    static final ArrayList<Integer> SMALL = new ArrayList<>(List.of(1, 2));

    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(bean -> bean.getCollectionCount()).sum();
    }

    public static void garbage() {
        for (int i = 0; i < 50_000; i++) distance(i);
        collections();
        System.gc();
        long before = collections();
        for (int i = 0; i < 2_000_000; i++) distance(i);
        System.out.println("collected: " + (collections() > before));
    }

    static volatile boolean stops;
    static volatile int rounds;

    public static void spin() throws Exception {
        WeakReference<Object> weak = new WeakReference<>(new Object());
        Thread spinner = new Thread(() -> {
            while (!stops) rounds++;
            System.out.println("stopped");
            for (int i = 0; weak.get() != null; i++) if (i == 1_000_000) stops = false;
            System.out.println("cleared");
            stops = false;
        });
        spinner.start();
        while (rounds < 1_000_000) Thread.onSpinWait();
        stops = true;
        while (stops) Thread.onSpinWait();
        System.gc();
        spinner.join();
    }

    static synchronized int deepen(int depth) { return deepen(depth + 1) + 1; }

    public static void overflow() {
        int overflows = 0;
        for (int i = 0; i < 3; i++) {
            try {
                deepen(0);
            } catch (StackOverflowError e) {
                overflows++;
            }
        }
        System.out.println(overflows + " overflows, lock held: " + Thread.holdsLock(Main.class));
    }

    public static class Key {
        @Override public int hashCode() { return 7; }
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static WeakReference<Class<?>> useKey(byte[] bytes) throws Exception {
        Object key = new Loader().define(bytes).getConstructor().newInstance();
        Map<Object, Object> map = new HashMap<>();
        for (int i = 0; i < 20_000; i++) map.put(key, key);
        return new WeakReference<>(key.getClass());
    }

    public static void unload() throws Exception {
        byte[] bytes = Main.class.getResourceAsStream("Main$Key.class").readAllBytes();
        int unloaded = 0;
        for (int i = 0; i < 40; i++) {
            WeakReference<Class<?>> used = useKey(bytes);
            System.gc();
            if (used.get() == null) unloaded++;
        }
        System.out.println("unloaded: " + unloaded + "\nsize: " + new HashMap<>(Map.of(new Key(), 1)).size());
    }

    public static void maps() throws Exception {
        for (int i = 0; i < 10_000; i++) classify(i);
        Path names = Path.of("/tmp/perf-" + ProcessHandle.current().pid() + ".map");
        System.out.println("named: " + Files.readAllLines(names).stream().anyMatch(line -> line.matches("\\p{XDigit}+ \\p{XDigit}+ Main::classify")));
        System.out.println("writable: " + Files.readAllLines(Path.of("/proc/self/maps")).stream().filter(line -> line.contains(" rwx")).count());
        Files.delete(names);
    }

    public static void denied() {
        denyExecutableMemory();
        surprises();
    }

    static double cross(int i) { return many(i, 0.5, 1L << 40, 0.25f, i % 2 == 0 ? null : "text", (byte) -3, SMALL, (short) -4, '\uffff', true, -i); }

    public static void natives() {
        int right = 0;
        for (int i = 0; i < 50_000; i++) if (cross(i) == (1L << 40) + 65529.75 + 4 * (i % 2)) right++;
        System.out.println(right + " right");
        rebind(true);
        System.out.println((int) cross(0));
        rebind(false);
        try {
            cross(0);
        } catch (UnsatisfiedLinkError e) {
            System.out.println("unbound");
        }
    }

    static void inner(int left) { poke(left); }

    static void callback(int left) { inner(left); }

    public static void crash() { upcall(20_000); }

    static int peek(sun.misc.Unsafe unsafe, long address) { return unsafe.getInt(address); }

    public static void fault() throws Exception {
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        var unsafe = (sun.misc.Unsafe) field.get(null);
        long memory = unsafe.allocateMemory(4);
        for (int i = 0; i <= 5000; i++) peek(unsafe, memory * (1 - i / 5000));
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("native");
        Main.class.getMethod(System.getProperty("scenario")).invoke(null);
    }
}
