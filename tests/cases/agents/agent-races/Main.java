import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Semaphore;

public class Main {
    static native int exceptions();
    static native void keepIds(Class<?> type);
    static native int invalidIds();
    static native void setSuspended(Thread thread, boolean isSuspended);
    static native void retransformSlowly(Class<?> type);
    static native boolean isInHook();
    static native void redefine(Class<?> type, byte[] bytes);

    static final RuntimeException FAILURE = new RuntimeException();
    static final Semaphore entered = new Semaphore(0);
    static final Semaphore mayFinish = new Semaphore(0);
    static volatile int written;

    static class Slow {
        static int value = 1;

        static {
            entered.release();
            mayFinish.acquireUninterruptibly();
        }
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) throws Exception {
            return Class.forName(defineClass(null, bytes, 0, bytes.length).getName(), true, this);
        }
    }

    static void throwAndCatch() {
        try {
            throw FAILURE;
        } catch (RuntimeException e) {
            // The event is all that matters.
        }
    }

    static void suspendInAWaitForAnInitializer() throws Exception {
        Thread initializer = new Thread(() -> System.out.println("initialized " + Slow.value));
        initializer.start();
        entered.acquire();
        Thread waiter = new Thread(() -> written = Slow.value);
        waiter.start();
        Thread.sleep(100);
        setSuspended(waiter, true);
        mayFinish.release();
        initializer.join();
        Thread.sleep(100);
        System.out.println("while suspended " + written);
        setSuspended(waiter, false);
        waiter.join();
        System.out.println("once resumed " + written);
    }

    public static void main(String[] args) throws Exception {
        int before = exceptions();
        for (int i = 0; i < 100_000; i++) throwAndCatch();
        System.out.println("exceptions " + (exceptions() - before));

        byte[] newer = Files.readAllBytes(Path.of(args[0]));
        for (int i = 0; i < 4000; i++) keepIds(new Loader().define(newer));
        System.gc();
        System.gc();
        System.out.println("invalid IDs " + invalidIds());

        suspendInAWaitForAnInitializer();

        System.out.println("version " + Version.number());
        Thread retransformer = new Thread(() -> retransformSlowly(Version.class));
        retransformer.start();
        while (!isInHook()) Thread.sleep(1);
        redefine(Version.class, newer);
        retransformer.join();
        System.out.println("version " + Version.number());
    }
}
