import java.lang.invoke.MethodHandles;
import java.lang.ref.WeakReference;
import java.util.concurrent.locks.LockSupport;

public class Main extends Show {
    static volatile WeakReference<Object> watched;
    static volatile int step;
    static Object sink;

    /** Only a frame keeps the hidden copy of this class. */
    static class Passing {
        static void run() {
            for (int i = 0; i < 20_000; i++) hot(i == 19_999);
        }

        static void hot(boolean parks) { Main.parkIf(parks); }
    }

    static void parkIf(boolean parks) {
        for (int seen = step; parks && step == seen;) LockSupport.park();
    }

    static Thread parked(Action action) throws InterruptedException {
        Thread thread = Thread.startVirtualThread(() -> attempt("thread", action));
        Carriers.await(thread, Thread.State.WAITING);
        return thread;
    }

    static void wake(Thread thread) {
        step++;
        LockSupport.unpark(thread);
    }

    static void churn() {
        for (int i = 0; i < 2000; i++) sink = new byte[4000];
    }

    public static void main(String[] args) throws Throwable {
        Thread thread = parked(() -> {
            Object own = new Object();
            watched = new WeakReference<>(own);
            parkIf(true);
            say("never", own);
        });
        System.gc();
        say("kept by the thread", watched.get() != null, thread.getState());
        thread = null;
        say("gone with it", collectUntil(() -> watched.get() == null));

        // The continuation is old, and each time it parks only its stack has the newest object.
        Thread owner = parked(() -> {
            for (int round = 0; round < 3; round++) {
                int[][] young = {{round, 7}};
                watched = new WeakReference<>(young);
                parkIf(true);
                say("young", young[0], watched.get() == young);
            }
        });
        System.gc();
        for (int round = 0; round < 3; round++) {
            churn();
            Object before = watched;
            wake(owner);
            while (owner.isAlive() && (watched == before || owner.getState() != Thread.State.WAITING)) Thread.sleep(1);
        }
        owner.join();

        thread = parked(() -> {
            byte[] bytes = Main.class.getResourceAsStream("Main$Passing.class").readAllBytes();
            Class<?> hidden = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
            watched = new WeakReference<>(hidden);
            hidden.getDeclaredMethod("run").invoke(hidden = null);
        });
        System.gc();
        System.gc();
        say("class kept", watched.get() != null);
        wake(thread);
        thread.join();
    }
}
