import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;

public class Main extends Show {
    static native byte narrow(int value);
    static native double half(double value);
    static native Object same(Object object);
    static native synchronized int locked();

    record Pair(int first, long second) {}

    static final Object LOCK = new Object();
    static final AtomicInteger PAUSED = new AtomicInteger();
    static volatile boolean pauses;

    static void pause() throws InterruptedException {
        if (!pauses) return;
        PAUSED.incrementAndGet();
        while (pauses) Thread.sleep(1);
    }

    static String inLoop(int x) {
        long kept = 3L * x;
        int spins = 0;
        do {
            if (++spins == 2 && pauses) PAUSED.incrementAndGet();
        } while (pauses || spins < 2);
        return (kept + Late.current.answer()) + "";
    }

    static String inLock(int x) {
        float kept = x / 4f;
        synchronized (LOCK) {
            return (kept + Late.current.answer()) + " " + Thread.holdsLock(LOCK);
        }
    }

    /** It is too deep to be inlined, so each frame is in a call, with values in the registers that callees save. */
    static long descend(int depth, long a, int b) {
        if (depth == 0) return narrow(b);
        Pair virtual = new Pair(b, a);
        return descend(depth - 1, a * 3, b + 1) * 5 + virtual.first() + virtual.second() + Late.current.answer();
    }

    static String inThrowingCall(int x) {
        try {
            fail(x);
            return "not thrown";
        } catch (IllegalStateException e) {
            return e.getMessage() + Late.current.answer();
        }
    }

    static void fail(int depth) {
        if (depth > 0) fail(depth - 1);
        narrow(0);
        throw new IllegalStateException("thrown ");
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("native");
        Map<String, IntFunction<Object>> places = new LinkedHashMap<>();
        places.put("loop", Main::inLoop);
        places.put("lock", Main::inLock);
        places.put("calls", x -> descend(9, x, x));
        places.put("throwing", Main::inThrowingCall);
        places.put("byte", x -> x + narrow(x + 200) + Late.current.answer());
        places.put("double", x -> x + half(x) + Late.current.answer());
        places.put("object", x -> ((int[]) same(new int[] {x}))[0] + Late.current.answer());
        places.put("synchronized", x -> x + locked() + Late.current.answer());
        for (int round = 0; round < 3000; round++) {
            Late.vary(round);
            // The paths that wait are in the profile too.
            pauses = round % 100 == 0;
            if (pauses) new Thread(Main::releaseSoon).start();
            for (IntFunction<Object> place : places.values()) place.apply(5);
        }

        Map<String, Object> results = new ConcurrentHashMap<>();
        Map<String, Thread> threads = new LinkedHashMap<>();
        places.forEach((name, place) -> threads.put(name, new Thread(() -> results.put(name, place.apply(5)))));
        PAUSED.set(0);
        pauses = true;
        synchronized (LOCK) {
            threads.values().forEach(Thread::start);
            while (PAUSED.get() < places.size() - 1 || threads.get("lock").getState() != Thread.State.BLOCKED) Thread.sleep(1);
            Late.override();
            // A marked frame can still be walked, and its references still move.
            System.gc();
            say("depth", threads.get("calls").getStackTrace().length > 10);
        }
        pauses = false;
        for (String name : places.keySet()) {
            threads.get(name).join();
            say(name, results.get(name));
        }
    }

    static void releaseSoon() {
        while (PAUSED.get() == 0) Thread.yield();
        PAUSED.set(0);
        pauses = false;
    }
}
