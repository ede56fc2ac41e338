import java.lang.management.*;
import java.util.concurrent.*;
import javax.management.NotificationEmitter;
import javax.management.openmbean.CompositeData;

public class Main {
    static final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    static volatile Object sink;

    static void contention() throws Exception {
        Object lock = new Object();
        Semaphore leave = new Semaphore(0);
        Thread worker = new Thread(() -> {
            synchronized (lock) {}
            leave.acquireUninterruptibly();
        });
        System.out.println("unmeasured " + threads.getThreadInfo(Thread.currentThread().getId()).getBlockedTime());
        threads.setThreadContentionMonitoringEnabled(true);
        synchronized (lock) {
            worker.start();
            while (threads.getThreadInfo(worker.getId()) == null || threads.getThreadInfo(worker.getId()).getBlockedTime() < 20) Thread.sleep(5);
            System.out.println("while blocked, waited " + threads.getThreadInfo(worker.getId()).getWaitedTime());
        }
        while (threads.getThreadInfo(worker.getId()).getWaitedTime() < 5) Thread.sleep(5);
        long blocked = threads.getThreadInfo(worker.getId()).getBlockedTime();
        while (threads.getThreadInfo(worker.getId()).getWaitedTime() < 20) Thread.sleep(5);
        System.out.println("blocked time stands " + (blocked >= 20 && blocked == threads.getThreadInfo(worker.getId()).getBlockedTime()));
        threads.setThreadContentionMonitoringEnabled(false);
        threads.setThreadContentionMonitoringEnabled(true);
        System.out.println("after a reset " + threads.getThreadInfo(worker.getId()).getBlockedTime());
        leave.release();
    }

    static void thresholds() throws Exception {
        BlockingQueue<String> notes = new LinkedBlockingQueue<>();
        ((NotificationEmitter) ManagementFactory.getMemoryMXBean()).addNotificationListener((note, unused) -> {
            MemoryNotificationInfo info = MemoryNotificationInfo.from((CompositeData) note.getUserData());
            notes.add(note.getType() + " " + info.getPoolName() + " " + info.getCount());
        }, null, null);
        MemoryPoolMXBean old = null;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().equals("Tenured Gen")) old = pool;
            if (pool.getType() != MemoryType.HEAP) continue;
            System.out.println(pool.getName() + " " + pool.isUsageThresholdSupported() + " " + pool.isCollectionUsageThresholdSupported());
        }
        old.setCollectionUsageThreshold(8 << 20);
        sink = new byte[10 << 20];
        for (int i = 0; i < 2; i++) {
            System.gc();
            System.out.println(notes.take() + " " + old.isCollectionUsageThresholdExceeded());
        }
        sink = null;
        // HotSpot leaves some garbage in place, but for every fourth full collection.
        while (old.isCollectionUsageThresholdExceeded()) System.gc();

        old.setCollectionUsageThreshold(0);
        notes.clear();
        old.setUsageThreshold(1);
        String note;
        do note = notes.take(); while (note.contains("collection"));
        System.out.println(note);
    }

    static void total() throws Exception {
        var total = com.sun.management.ThreadMXBean.class.getMethod("getTotalThreadAllocatedBytes");
        long before = (long) total.invoke(threads);
        Thread worker = new Thread(() -> sink = new byte[4 << 20]);
        worker.start();
        worker.join();
        while ((long) total.invoke(threads) - before < 4 << 20) Thread.sleep(5);
        System.out.println("counted once " + ((long) total.invoke(threads) - before < 8 << 20));
    }

    public static void main(String[] args) throws Exception {
        contention();
        thresholds();
        if (Runtime.version().feature() >= 21) total();
    }
}
