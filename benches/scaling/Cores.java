import java.util.function.IntConsumer;

/** How much faster several threads do some work than one: {@code Cores THREADS}. */
public class Cores {
    record Pair(Object first, int second) {}

    static void allocate(int count, int arrayBytes) {
        var recent = new Object[1 << 14];
        for (int i = 0; i < count; i++) {
            // Only the middle is written, so that no two threads share a cache line of the card table.
            recent[8192 + (i & 63)] = arrayBytes == 0 ? new Pair(recent, i) : new byte[arrayBytes];
        }
    }

    static void intern(int count) {
        var words = new String[64];
        for (int i = 0; i < words.length; i++) words[i] = Thread.currentThread().getName() + i;
        for (int i = 0; i < count; i++) words[i & 63].intern();
    }

    static void findClasses(int count) {
        try {
            for (int i = 0; i < count; i++) Class.forName("java.util.ArrayList", false, null);
        } catch (ClassNotFoundException error) {
            throw new AssertionError(error);
        }
    }

    static void lockAndHash(int count) {
        for (int i = 0; i < count; i++) {
            Object object = new Object();
            synchronized (object) {
                object.hashCode();
            }
        }
    }

    /** The time in which each of so many threads does the work once. */
    static long nanoseconds(int threadCount, IntConsumer work, int count) throws InterruptedException {
        var threads = new Thread[threadCount];
        long start = System.nanoTime();
        for (int i = 0; i < threadCount; i++) {
            threads[i] = new Thread(() -> work.accept(count));
            threads[i].start();
        }
        for (Thread thread : threads) thread.join();
        return System.nanoTime() - start;
    }

    static void measure(String name, int threads, int count, IntConsumer work) throws InterruptedException {
        long[] alone = new long[9], together = new long[9];
        for (int round = 0; round < alone.length; round++) {
            alone[round] = nanoseconds(1, work, count);
            together[round] = nanoseconds(threads, work, count);
        }
        java.util.Arrays.sort(alone);
        java.util.Arrays.sort(together);
        double one = (double) alone[4] / count, all = (double) together[4] / count / threads;
        System.out.printf("%-16s%10.1f%10.1f%10.2f%n", name, one, all, one / all);
    }

    public static void main(String[] args) throws InterruptedException {
        int threads = Integer.parseInt(args[0]);
        System.out.printf("%-16s%10s%10s%10s%n", "ns", "alone", "together", "speed-up");
        measure("small objects", threads, 100_000_000, count -> allocate(count, 0));
        measure("arrays of 1 KiB", threads, 10_000_000, count -> allocate(count, 1024));
        measure("interning", threads, 5_000_000, Cores::intern);
        measure("finding classes", threads, 3_000_000, Cores::findClasses);
        measure("locks, hashes", threads, 10_000_000, Cores::lockAndHash);
    }
}
