import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;

public class Main {
    static final int THREADS = 1500, DEPTH = 5000;
    static final AtomicLong SUM = new AtomicLong();

    static long descend(int depth, Runnable atBottom) {
        if (depth > 0) return descend(depth - 1, atBottom) + depth;
        atBottom.run();
        return 0;
    }

    static void report(String state) throws Exception {
        String status = Files.readString(Path.of("/proc/self/status"));
        long kilobytes = Long.parseLong(status.replaceAll("(?s).*VmRSS:\\s*(\\d+).*", "$1"));
        System.out.println(state + ", under 200 MiB: " + (kilobytes < 200 << 10));
    }

    /** All the threads wait at once, at the bottom of their recursion or after it. */
    static void round(boolean waitsWhileDeep) throws Exception {
        CountDownLatch arrived = new CountDownLatch(THREADS), released = new CountDownLatch(1);
        Runnable meet = () -> {
            arrived.countDown();
            try {
                released.await();
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        };
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < THREADS; i++) {
            threads.add(Thread.startVirtualThread(() -> {
                SUM.addAndGet(descend(DEPTH, waitsWhileDeep ? meet : () -> {}));
                if (!waitsWhileDeep) meet.run();
                SUM.addAndGet(descend(DEPTH, () -> {}));
            }));
        }
        arrived.await();
        if (!waitsWhileDeep) report("parked");
        released.countDown();
        for (Thread thread : threads) thread.join();
        report(waitsWhileDeep ? "ended while deep" : "ended");
    }

    public static void main(String[] args) throws Exception {
        round(false);
        round(true);
        System.out.println("sums right: " + (SUM.get() == 4L * THREADS * DEPTH * (DEPTH + 1) / 2));
    }
}
