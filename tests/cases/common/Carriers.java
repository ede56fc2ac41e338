import java.lang.reflect.Constructor;
import java.util.ArrayDeque;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;

/** Virtual threads on a scheduler of the test's own. It needs JDK 21, with `java.lang` opened. */
class Carriers implements Executor {
    final AtomicInteger mounts = new AtomicInteger();
    private final ExecutorService[] carriers;

    /** Each mount goes to the next carrier in turn. */
    Carriers(int count) {
        carriers = new ExecutorService[count];
        for (int i = 0; i < count; i++) {
            carriers[i] = Executors.newSingleThreadExecutor(task -> {
                Thread carrier = new Thread(task, "carrier");
                carrier.setDaemon(true);
                return carrier;
            });
        }
    }

    public void execute(Runnable mount) { carriers[mounts.getAndIncrement() % carriers.length].execute(mount); }

    Thread start(Show.Action action) { return start(this, action); }

    /** Null is the JDK's own scheduler. */
    static Thread start(Executor scheduler, Show.Action action) {
        Runnable task = () -> {
            try {
                action.run();
            } catch (Throwable thrown) {
                thrown.printStackTrace(System.out);
            }
        };
        try {
            Constructor<?> make = Class.forName("java.lang.VirtualThread")
                .getDeclaredConstructor(Executor.class, String.class, int.class, Runnable.class);
            make.setAccessible(true);
            Thread thread = (Thread) make.newInstance(scheduler, "virtual", 0, task);
            thread.start();
            return thread;
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    /** How often a virtual thread unmounts while it does this. The caller is its carrier. */
    static int unmounts(Show.Action action) {
        ArrayDeque<Runnable> ready = new ArrayDeque<>();
        start(ready::add, action);
        int mounts = 0;
        for (Runnable mount; (mount = ready.poll()) != null; mounts++) mount.run();
        return mounts - 1;
    }

    static void await(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) Thread.sleep(1);
    }
}
