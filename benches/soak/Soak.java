import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.*;

/**
 * Soak MINUTES [WORK...]: runs each kind of work on a thread of its own, round after round, and prints what the process
 * holds. It fails if a result is wrong, or if the last third of the run held more than the middle one.
 */
public class Soak {
    static final int REPORTS = 30;
    static final Object[] SURVIVORS = new Object[4000];
    static byte[] plugin;

    static native int cross(IntUnaryOperator operator, String text, int[] numbers);

    static native void onNativeThread(Runnable task);

    /** Defined again and again, and run until it is compiled. */
    public static class Plugin implements IntUnaryOperator {
        static final int[] TABLE = {1, 2, 3, 4};

        public int applyAsInt(int n) {
            int sum = 0;
            for (int i = 0; i < n; i++) sum += TABLE[i & 3];
            return sum;
        }
    }

    interface Work {
        void round(int number) throws Exception;
    }

    static void threads(int round) throws Exception {
        AtomicInteger ran = new AtomicInteger();
        Runnable task = () -> {
            synchronized (ran) {
                ran.incrementAndGet();
                ran.notifyAll();
            }
        };
        Thread[] threads = {new Thread(task), new Thread(task), new Thread(null, task, "small", 256 << 10)};
        synchronized (ran) {
            for (Thread thread : threads) thread.start();
            while (ran.get() < threads.length) ran.wait();
        }
        onNativeThread(task);
        for (Thread thread : threads) thread.join();
        expect(ran.get(), threads.length + 1);
    }

    static void crossings(int round) {
        for (int i = 0; i < 2000; i++) {
            expect(cross(n -> 1000 / n, "é".repeat(i % 300), new int[] {i % 50}), i % 50 == 0 ? -1 : 1000 / (i % 50));
        }
    }

    static void classes(int round) throws Exception {
        var loader = new ClassLoader() {
            final Class<?> defined = defineClass(null, plugin, 0, plugin.length);
        };
        Class<?> hidden = MethodHandles.lookup().defineHiddenClass(plugin, true).lookupClass();
        for (Class<?> each : List.of(loader.defined, hidden)) {
            var operator = (IntUnaryOperator) each.getConstructor().newInstance();
            for (int i = 0; i < 5000; i++) expect(operator.applyAsInt(40), 100);
            expect(cross(operator, "", new int[] {4}), 10);
        }
        Class<?>[] faces = {IntSupplier.class};
        expect(((IntSupplier) Proxy.newProxyInstance(loader, faces, (self, method, arguments) -> round)).getAsInt(), round);
    }

    static void garbage(int round) {
        for (int i = 0; i < 5000; i++) {
            int slot = (round * 37 + i * 13) % SURVIVORS.length;
            if (SURVIVORS[slot] instanceof int[] old) expect(old[0], slot);
            int[] fresh = new int[1 + i % 500];
            fresh[0] = slot;
            SURVIVORS[slot] = i % 10 == 0 ? (round + "/" + i).intern() : fresh;
        }
        ByteBuffer.allocateDirect(4096);
    }

    static void files(int round) throws Exception {
        Path file = Files.writeString(Files.createTempFile("soak", null), "x");
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.DELETE_ON_CLOSE)) {
            expect(channel.map(FileChannel.MapMode.READ_ONLY, 0, 1).get(), 'x');
        }
    }

    static void expect(int found, int expected) {
        if (found != expected) throw new AssertionError(found + " is not " + expected);
    }

    /** Resident and mapped KiB, descriptors and mappings. */
    static long[] held() throws Exception {
        String[] pages = Files.readString(Path.of("/proc/self/statm")).split(" ");
        int descriptors = new java.io.File("/proc/self/fd").list().length;
        int mappings = Files.readAllLines(Path.of("/proc/self/maps")).size();
        return new long[] {4 * Long.parseLong(pages[1]), 4 * Long.parseLong(pages[0]), descriptors, mappings};
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("soak");
        plugin = Soak.class.getResourceAsStream("Soak$Plugin.class").readAllBytes();
        Map<String, Work> works = new TreeMap<>(Map.of("threads", Soak::threads, "crossings", Soak::crossings,
                "classes", Soak::classes, "garbage", Soak::garbage, "files", Soak::files));
        if (args.length > 1) works.keySet().retainAll(List.of(args).subList(1, args.length));
        Thread.setDefaultUncaughtExceptionHandler((thread, e) -> {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        });

        System.out.println("seconds    cpu  resident KiB  mapped KiB  descriptors  mappings   rounds");
        long start = System.nanoTime(), period = (long) (Double.parseDouble(args[0]) * 60e9 / REPORTS);
        long[][] peaks = new long[3][4];
        var pool = java.util.concurrent.Executors.newFixedThreadPool(works.size());
        int rounds = 0;
        for (int report = 0; report < REPORTS; report++) {
            while (System.nanoTime() - start < (report + 1) * period) {
                int round = rounds++;
                List<Callable<Void>> tasks = new ArrayList<>();
                works.values().forEach(work -> tasks.add(() -> { work.round(round); return null; }));
                for (var outcome : pool.invokeAll(tasks)) outcome.get();
            }
            // What only waits for a collection has not leaked.
            System.gc();
            Thread.sleep(100);
            long[] now = held(), peak = peaks[report * 3 / REPORTS];
            Arrays.setAll(peak, i -> Math.max(peak[i], now[i]));
            long cpu = ProcessHandle.current().info().totalCpuDuration().orElseThrow().toSeconds();
            System.out.printf("%7d %6d %13d %11d %12d %9d %8d%n", (System.nanoTime() - start) / 1_000_000_000, cpu, now[0], now[1], now[2], now[3], rounds);
        }
        var loading = ManagementFactory.getClassLoadingMXBean();
        System.out.println(loading.getTotalLoadedClassCount() + " classes loaded, " + loading.getUnloadedClassCount() + " unloaded");
        boolean grew = false;
        for (int i = 0; i < 4; i++) grew |= peaks[2][i] > peaks[1][i] * 1.1 + 2;
        System.out.println(grew ? "FAIL: the last third held more than the middle one" : "flat");
        System.exit(grew ? 1 : 0);
    }
}
