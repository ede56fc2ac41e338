import java.lang.invoke.*;
import java.lang.reflect.Method;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

public class Main extends Show {
    static volatile boolean isSpinning, mayStop;

    public static void giveWay() { Thread.yield(); }

    static class Initialized {
        static { giveWay(); }
    }

    static long wander(int depth, Thread me) {
        long[] own = {depth};
        double real = depth / 4.0;
        if (depth == 0) giveWay();
        long below = depth == 0 ? 0 : wander(depth - 1, me);
        if (Thread.currentThread() != me) throw new AssertionError();
        return below + own[0] + (long) real + new int[depth].length;
    }

    static void throwAfterMoving(int round) {
        giveWay();
        if (round % 3 == 0) throw new IllegalStateException();
    }

    static int overflow(int depth) {
        if (depth == 1000) giveWay();
        return overflow(depth + 1) + 1;
    }

    static int descend(int depth) { return depth == 0 ? 0 : descend(depth - 1) + 1; }

    static List<String> names(StackTraceElement[] frames) {
        return Arrays.stream(frames).map(StackTraceElement::getMethodName).filter(n -> !n.startsWith("lambda")).toList();
    }

    static void show() {
        say("own trace", names(new Throwable().getStackTrace()));
        say("own walk", names(StackWalker.getInstance().walk(
            frames -> frames.map(StackWalker.StackFrame::toStackTraceElement).toArray(StackTraceElement[]::new))));
    }

    static void spin() {
        for (isSpinning = true; !mayStop;) {}
    }

    /** By reflection, since it is a preview on JDK 21. */
    static void scopedValues() throws Exception {
        Class<?> type = Class.forName("java.lang.ScopedValue");
        Object key = type.getMethod("newInstance").invoke(null);
        Method where = type.getMethod("where", type, Object.class), get = type.getMethod("get");
        Method run = where.getReturnType().getMethod("run", Runnable.class);
        Carriers carriers = new Carriers(2);
        Object[] seen = new Object[6];
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < seen.length; i++) {
            int id = i;
            threads.add(carriers.start(() -> run.invoke(where.invoke(null, key, id), (Runnable) () -> {
                Set<Object> values = new HashSet<>();
                for (int round = 0; round < 50; round++) {
                    giveWay();
                    try {
                        values.add(get.invoke(key));
                    } catch (ReflectiveOperationException e) {
                        throw new AssertionError(e);
                    }
                }
                seen[id] = values;
            })));
        }
        for (Thread thread : threads) thread.join();
        say("scoped values", seen);
    }

    public static void main(String[] args) throws Throwable {
        MethodHandle handle = MethodHandles.lookup().findStatic(Main.class, "giveWay", MethodType.methodType(void.class));
        say("plain", Carriers.unmounts(Main::giveWay));
        say("handle", Carriers.unmounts(() -> { handle.invokeExact(); }));
        say("reflection", Carriers.unmounts(() -> Main.class.getMethod("giveWay").invoke(null)));
        say("initializer", Carriers.unmounts(Initialized::new));
        say("monitor", Carriers.unmounts(() -> { synchronized (handle) { giveWay(); } }));
        Carriers.unmounts(Main::show);

        Carriers carriers = new Carriers(3);
        carriers.start(() -> {
            long sum = 0;
            for (int round = 0; round < 4000; round++) {
                sum += wander(round % 7, Thread.currentThread());
                try {
                    throwAfterMoving(round);
                } catch (IllegalStateException e) {
                    sum++;
                }
            }
            say("wandered", sum, carriers.mounts);
        }).join();
        carriers.start(() -> {
            attempt("overflow", () -> overflow(0));
            say("deep", descend(8000));
        }).join();
        scopedValues();

        Thread parked = carriers.start(() -> { while (!mayStop) LockSupport.park(); });
        Carriers.await(parked, Thread.State.WAITING);
        say("parked", names(parked.getStackTrace()));
        BlockingQueue<Runnable> ready = new LinkedBlockingQueue<>();
        Thread spinning = Carriers.start(ready::add, Main::spin), carrier = new Thread(ready.take());
        carrier.start();
        while (!isSpinning) Thread.sleep(1);
        System.gc();
        say("mounted", names(spinning.getStackTrace()));
        say("its carrier", names(carrier.getStackTrace()));
        mayStop = true;
        LockSupport.unpark(parked);
        parked.join();
        spinning.join();
        say("ended", names(spinning.getStackTrace()));
    }
}
