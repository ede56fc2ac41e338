import java.util.*;

public class Main extends Show {
    static native boolean isVirtual(Thread thread);
    static native int callBack(Runnable action, String kept);
    static native void enter(Object lock);
    static native void exit(Object lock);
    static synchronized native int add(int a, int b);

    public static void main(String[] args) throws Throwable {
        System.loadLibrary("native");
        Object lock = new Object();
        say("platform", isVirtual(Thread.currentThread()), isVirtual(null));
        Carriers.unmounts(() -> say("virtual", isVirtual(Thread.currentThread())));
        say("under C", Carriers.unmounts(() -> say("length", callBack(() -> {
            Thread.yield();
            System.gc();
        }, "kept"))));
        say("after C", Carriers.unmounts(() -> {
            callBack(() -> {}, "");
            Thread.yield();
        }));
        callBack(() -> say("a carrier under C", Carriers.unmounts(() -> {
            callBack(() -> {}, "");
            Thread.yield();
        })), "outer");

        Carriers carriers = new Carriers(3);
        int[] sum = {0};
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            threads.add(carriers.start(() -> {
                for (int round = 0; round < 1000; round++) {
                    int one = add(round, 1 - round) * callBack(() -> {}, "x");
                    synchronized (lock) { sum[0] += one; }
                    Thread.yield();
                }
            }));
        }
        for (Thread thread : threads) thread.join();
        say("sum", sum[0]);

        carriers.start(() -> {
            enter(lock);
            Thread.yield();
            say("held", Thread.holdsLock(lock));
            exit(lock);
            Thread.yield();
            say("held", Thread.holdsLock(lock));
        }).join();
    }
}
