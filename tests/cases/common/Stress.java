import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntToLongFunction;

/** Puts threads and collections in one another's way. */
class Stress {
    /** Runs the task on that many threads at once and adds up the results. */
    static long onThreads(int count, IntToLongFunction task) throws Exception {
        List<FutureTask<Long>> results = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int id = i;
            FutureTask<Long> result = new FutureTask<>(() -> task.applyAsLong(id));
            results.add(result);
            new Thread(result).start();
        }
        long sum = 0;
        for (FutureTask<Long> result : results) {
            sum += result.get();
        }
        return sum;
    }

    /** Asks for a collection every few milliseconds until the program ends. */
    static void keepCollecting() {
        Thread collector = new Thread(() -> {
            while (true) {
                System.gc();
                LockSupport.parkNanos(20_000_000);
            }
        });
        collector.setDaemon(true);
        collector.start();
    }
}
