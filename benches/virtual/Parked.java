import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;

/** Parks some number of virtual threads, and prints the peak memory and the time of a young collection. */
public class Parked {
    static Object sink;

    static long mebibytes(String field) throws Exception {
        for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
            if (line.startsWith(field)) return Long.parseLong(line.replaceAll("\\D", "")) / 1024;
        }
        throw new IllegalStateException("no " + field);
    }

    /** The mean, in microseconds. */
    static long youngPause(int collections) {
        GarbageCollectorMXBean young = ManagementFactory.getGarbageCollectorMXBeans().stream()
            .filter(bean -> bean.getName().matches("Copy|G1 Young Generation")).findFirst().orElseThrow();
        long count = young.getCollectionCount(), time = young.getCollectionTime();
        while (young.getCollectionCount() < count + collections) {
            for (int i = 0; i < 100; i++) sink = new byte[10_000];
        }
        return (young.getCollectionTime() - time) * 1000 / collections;
    }

    public static void main(String[] args) throws Exception {
        Thread[] threads = new Thread[Integer.parseInt(args[0])];
        CountDownLatch arrived = new CountDownLatch(threads.length), released = new CountDownLatch(1);
        long start = System.nanoTime();
        for (int i = 0; i < threads.length; i++) {
            threads[i] = Thread.startVirtualThread(() -> {
                arrived.countDown();
                try {
                    released.await();
                } catch (InterruptedException e) {
                    throw new IllegalStateException(e);
                }
            });
        }
        arrived.await();
        long millis = (System.nanoTime() - start) / 1_000_000;
        youngPause(20);
        long pause = youngPause(200), tables = mebibytes("VmPTE");
        released.countDown();
        for (Thread thread : threads) thread.join();
        System.out.printf("%d threads: parked in %d ms, peak %d MiB and %d MiB of page tables, young pause %d us; then %d and %d MiB%n",
            threads.length, millis, mebibytes("VmHWM"), tables, pause, mebibytes("VmRSS"), mebibytes("VmPTE"));
    }
}
