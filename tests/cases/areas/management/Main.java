import java.lang.management.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;
import javax.management.NotificationEmitter;
import javax.management.openmbean.CompositeData;

public class Main extends Show {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static volatile Object sink;

    static Thread start(String name, Action body) {
        Thread thread = new Thread(() -> attempt(name, body), name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void until(java.util.function.BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) Thread.sleep(5);
    }

    static List<String> names(long[] ids) {
        if (ids == null) return null;
        return Arrays.stream(THREADS.getThreadInfo(ids)).map(ThreadInfo::getThreadName).sorted().toList();
    }

    static void memory() {
        sink = new byte[4 << 20];
        sink = null;
        System.gc();
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getType() != MemoryType.HEAP) continue;
            say(pool.getName(), new TreeSet<>(List.of(pool.getMemoryManagerNames())),
                pool.getUsage().getUsed() <= pool.getPeakUsage().getUsed(), pool.getCollectionUsage().getUsed() < 4 << 20);
        }
        for (GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans()) {
            say(bean.getName(), (Object[]) bean.getMemoryPoolNames());
            if (bean.getName().equals("Copy")) continue;
            var last = ((com.sun.management.GarbageCollectorMXBean) bean).getLastGcInfo();
            say("last collection", last.getId() == bean.getCollectionCount(), last.getDuration() >= 0,
                last.getMemoryUsageAfterGc().get("Eden Space").getUsed());
        }
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        say("totals", memory.getHeapMemoryUsage().getMax() == Runtime.getRuntime().maxMemory(),
            memory.getNonHeapMemoryUsage().getUsed() > 0);
    }

    static void notifications() throws Exception {
        var heard = new java.util.concurrent.LinkedBlockingQueue<Object>();
        for (GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans())
            if (bean.getName().equals("MarkSweepCompact"))
                ((NotificationEmitter) bean).addNotificationListener((note, unused) -> heard.add(note.getUserData()), null, null);
        System.gc();
        var note = com.sun.management.GarbageCollectionNotificationInfo.from((CompositeData) heard.take());
        say("notified", note.getGcName(), note.getGcAction(), note.getGcCause());
    }

    /** Each monitor is told with the frame that entered it. */
    static synchronized void frames(Object lock, int depth) {
        try {
            synchronized (THREADS) { throw new IllegalStateException(); }
        } catch (IllegalStateException left) {
            if (depth > 0) synchronized (lock) { frames("text", depth - 1); }
        }
        if (depth > 0) return;
        for (MonitorInfo monitor : THREADS.getThreadInfo(new long[] {Thread.currentThread().getId()}, true, false)[0].getLockedMonitors())
            say("locked", monitor.getClassName(), monitor.getLockedStackFrame());
    }

    static void deadlocks() throws Exception {
        say("no deadlock", names(THREADS.findDeadlockedThreads()));
        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        CountDownLatch both = new CountDownLatch(2);
        Thread first = start("first", () -> { synchronized (monitor) { both.countDown(); both.await(); lock.lock(); } });
        Thread second = start("second", () -> { lock.lock(); both.countDown(); both.await(); synchronized (monitor) {} });
        until(() -> lock.hasQueuedThread(first) && first.getState() == Thread.State.WAITING
            && second.getState() == Thread.State.BLOCKED);
        say("deadlocked", names(THREADS.findDeadlockedThreads()), names(THREADS.findMonitorDeadlockedThreads()));
        for (ThreadInfo info : THREADS.getThreadInfo(new long[] {first.getId(), second.getId()}, true, true))
            say(info.getThreadName(), info.getThreadState(), info.getLockInfo().getClassName(), info.getLockOwnerName(),
                info.getLockedMonitors().length, info.getLockedSynchronizers().length, info.getStackTrace()[0].getClassName());
        synchronized (both) { frames(both, 2); }
        say("depth", THREADS.getThreadInfo(first.getId()).getStackTrace().length,
            THREADS.getThreadInfo(first.getId(), 2).getStackTrace().length, THREADS.getThreadInfo(second.getId()).getBlockedCount() > 0);
    }

    public static void main(String[] args) throws Throwable {
        memory();
        long started = THREADS.getTotalStartedThreadCount();
        int live = THREADS.getThreadCount(), daemons = THREADS.getDaemonThreadCount();
        deadlocks();
        say("counts", THREADS.getTotalStartedThreadCount() - started, THREADS.getThreadCount() - live,
            THREADS.getDaemonThreadCount() - daemons, THREADS.getPeakThreadCount() >= live + 2);
        say("all", THREADS.getAllThreadIds().length == THREADS.getThreadCount(),
            THREADS.dumpAllThreads(true, true).length == THREADS.getThreadCount());
        say("unknown thread", THREADS.getThreadInfo(1L << 40), THREADS.getThreadCpuTime(1L << 40));
        long time = THREADS.getCurrentThreadCpuTime();
        say("time", time > 0, THREADS.getThreadCpuTime(Thread.currentThread().getId()) >= time);
        notifications();
        RuntimeMXBean runtime = ManagementFactory.getRuntimeMXBean();
        say("runtime", runtime.getInputArguments().contains("-Dmark=1"), runtime.getPid() == ProcessHandle.current().pid(),
            Math.abs(runtime.getStartTime() + runtime.getUptime() - System.currentTimeMillis()) < 5000);
        var server = ManagementFactory.getPlatformMBeanServer();
        say("server", (int) server.getAttribute(new javax.management.ObjectName("java.lang:type=ClassLoading"), "LoadedClassCount") > 100);
    }
}
