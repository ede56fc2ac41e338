import java.util.concurrent.CountDownLatch;

public class Main extends Show {
    static volatile long turns;
    static final Object LOCK = new Object();

    /** By reflection, since later JDKs have dropped the methods. */
    static void control(Thread thread, String method) throws Exception {
        Thread.class.getMethod(method).invoke(thread);
    }

    static Thread start(String name, Action body) throws InterruptedException {
        CountDownLatch begun = new CountDownLatch(1);
        Thread thread = new Thread(() -> {
            try {
                synchronized (LOCK) {
                    begun.countDown();
                    body.run();
                }
            } catch (Throwable thrown) {
                say(name, thrown.getClass().getName(), Thread.holdsLock(LOCK));
            }
        });
        thread.start();
        begun.await();
        return thread;
    }

    public static void main(String[] args) throws Throwable {
        if (Runtime.version().feature() > 19) {
            value("refused", () -> { control(Thread.currentThread(), "stop"); return null; });
            return;
        }
        Thread spinner = start("loop", () -> { while (true) turns++; });
        while (turns == 0) Thread.onSpinWait();
        control(spinner, "suspend");
        long held = turns;
        System.gc();
        say("held", turns == held);
        control(spinner, "resume");
        while (turns == held) Thread.onSpinWait();
        control(spinner, "stop");
        spinner.join();

        Thread first = new Thread(() -> { synchronized (LOCK) { turns++; } }), second = new Thread(first::run);
        synchronized (LOCK) {
            for (Thread blocked : new Thread[] {first, second}) {
                blocked.start();
                while (blocked.getState() != Thread.State.BLOCKED) Thread.sleep(1);
            }
            control(first, "suspend");
        }
        second.join();
        say("passed one that is suspended", first.isAlive());
        control(first, "resume");
        first.join();

        Thread waiter = start("wait", () -> { while (true) LOCK.wait(); });
        synchronized (LOCK) { control(waiter, "stop"); }
        waiter.join();
    }
}
