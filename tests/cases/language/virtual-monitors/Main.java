import java.util.*;

public class Main extends Show {
    static final Object LOCK = new Object();
    static long count;
    static int turn;

    static synchronized void inStaticMethod(int round) { step(round); }
    synchronized void inMethod(int round) { inStaticMethod(round); }

    static void step(int round) {
        long before = count;
        if (round % 16 == 0) Thread.yield();
        count = before + 1;
    }

    /** Much is live across the lock, so that compiled code has it in every kind of register. */
    static double contend(Main shared, int id) {
        long a = id, b = 2, c = 3, d = 5, e = 7, f = 11, g = 13, h = 17;
        double x = id, y = 0.5, z = 0.25;
        int[] own = {id};
        for (int round = 0; round < 1500; round++) {
            a += b; b ^= c + round; c += d; d ^= e; e += f; f ^= g; g += h; h ^= a;
            x += y; y += z; z += 0.125;
            synchronized (LOCK) {
                own = new int[] {own[0] + 1};
                if (round % 8 == 0) Thread.yield();
            }
            shared.inMethod(round);
        }
        return (a + b + c + d + e + f + g + h) % 1000 + x + y + z + own[0];
    }

    static List<String> ownFrames(Thread thread) {
        return Arrays.stream(thread.getStackTrace()).filter(frame -> frame.getClassName().equals("Main"))
            .map(StackTraceElement::getMethodName).filter(name -> !name.startsWith("lambda")).toList();
    }

    static void enter() { synchronized (LOCK) { say("entered", Thread.holdsLock(LOCK)); } }

    static void await(long time) throws InterruptedException {
        synchronized (LOCK) {
            synchronized (LOCK) {
                attempt("wait", () -> LOCK.wait(time));
            }
            say("after", Thread.holdsLock(LOCK), Thread.interrupted());
        }
    }

    static class Pinning {
        static { enter(); }
    }

    public static void main(String[] args) throws Throwable {
        Carriers one = new Carriers(1), two = new Carriers(2);
        Main shared = new Main();
        double[] results = new double[10];
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < results.length; i++) {
            int id = i;
            Runnable task = () -> results[id] = contend(shared, id);
            threads.add(i == 0 ? Thread.ofPlatform().start(task) : two.start(task::run));
        }
        System.gc();
        for (Thread thread : threads) thread.join();
        say("contended", count, results);

        Thread blocked, pinned;
        synchronized (LOCK) {
            Carriers.await(blocked = one.start(Main::enter), Thread.State.BLOCKED);
            one.start(() -> say("the carrier is free", Thread.holdsLock(LOCK))).join();
            say("blocked in", ownFrames(blocked));
            // The first in line now has no carrier, until the second has had its turn.
            Carriers.await(pinned = one.start(Pinning::new), Thread.State.BLOCKED);
            System.gc();
        }
        blocked.join();
        pinned.join();

        for (String how : List.of("notify", "interrupt", "both")) {
            Thread waiter = one.start(() -> await(how.equals("notify") ? 100_000 : 0));
            Carriers.await(waiter, how.equals("notify") ? Thread.State.TIMED_WAITING : Thread.State.WAITING);
            one.start(() -> say(how, ownFrames(waiter))).join();
            System.gc();
            synchronized (LOCK) {
                if (!how.equals("interrupt")) LOCK.notify();
                if (!how.equals("notify")) waiter.interrupt();
                Carriers.await(waiter, Thread.State.BLOCKED);
            }
            waiter.join();
        }
        one.start(() -> await(2)).join();
        one.start(() -> attempt("not the owner", LOCK::wait)).join();
        one.start(() -> {
            Thread.currentThread().interrupt();
            await(0);
        }).join();

        threads.clear();
        for (int i = 0; i < 40; i++) {
            int id = i;
            threads.add(Carriers.start(id % 3 == 0 ? two : null, () -> {
                synchronized (LOCK) {
                    for (int round = 0; round < 3; round++) {
                        while (turn % 40 != 39 - id) LOCK.wait(id % 2);
                        turn++;
                        LOCK.notifyAll();
                    }
                }
            }));
        }
        for (Thread thread : threads) thread.join();
        say("turns", turn);
    }
}
