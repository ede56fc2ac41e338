import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

public class Main extends Show {
    static final ThreadMXBean BEAN = ManagementFactory.getThreadMXBean();
    static volatile boolean stops;
    static volatile Object garbage;

    static Thread start(Runnable body) {
        Thread thread = new Thread(body);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void allocate() {
        while (!stops) garbage = new int[64];
    }

    static boolean isIn(StackTraceElement[] trace, String method) {
        return Arrays.stream(trace).anyMatch(frame -> frame.getMethodName().equals(method));
    }

    static void await(Thread thread, Thread.State state) {
        while (thread.getState() != state) Thread.yield();
    }

    public static void main(String[] args) throws Exception {
        Thread busy = start(Main::allocate);
        while (garbage == null) Thread.yield();
        boolean right = true;
        for (int i = 0; i < 2000; i++) {
            Thread brief = start(() -> {});
            ThreadInfo info = BEAN.getThreadInfo(brief.getId(), 4);
            right &= info == null || info.getThreadId() == brief.getId();
            right &= !isIn(brief.getStackTrace(), "allocate") && BEAN.getThreadCpuTime(brief.getId()) >= -1;
            right &= isIn(busy.getStackTrace(), "allocate") && isIn(BEAN.getThreadInfo(busy.getId(), 9).getStackTrace(), "allocate");
            brief.join();
        }
        say("traces right", right, BEAN.getThreadCpuTime(busy.getId()) > 0);

        Object lock = new Object();
        synchronized (lock) {
            Thread blocked = start(() -> {
                synchronized (lock) {
                    while (true) LockSupport.park(lock);
                }
            });
            await(blocked, Thread.State.BLOCKED);
            ThreadInfo info = BEAN.getThreadInfo(blocked.getId());
            say("blocked", info.getThreadState(), info.getLockOwnerName(), info.getLockInfo().getClassName());
        }
        stops = true;
        busy.join();
        say("ended", busy.getStackTrace().length, BEAN.getThreadInfo(busy.getId()));
        say("self", isIn(BEAN.getThreadInfo(Thread.currentThread().getId(), 99).getStackTrace(), "main"));
    }
}
