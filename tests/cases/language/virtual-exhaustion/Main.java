import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

public class Main extends Show {
    public static void main(String[] args) throws Throwable {
        List<Thread> threads = new ArrayList<>();
        message("unstarted", () -> { while (true) threads.add(Thread.ofVirtual().unstarted(() -> {})); });
        int most = threads.size(), some = Math.min(most, 3000);
        threads.subList(0, some).clear();

        CountDownLatch gate = new CountDownLatch(1);
        AtomicInteger ended = new AtomicInteger();
        List<Thread> started = new ArrayList<>();
        message("parked", () -> {
            while (true) started.add(Thread.startVirtualThread(() -> {
                try {
                    gate.await();
                    ended.incrementAndGet();
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            }));
        });
        gate.countDown();
        for (Thread thread : started) thread.join();
        say("all ran", ended.get() == some, started.size() == some);

        attempt("abandoned", () -> { for (int i = 0; i < 3 * some; i++) Thread.startVirtualThread(LockSupport::park); });
        say("still held", threads.size() == most - some);
    }
}
