import java.lang.management.*;
import java.util.List;

public class Main extends Show {
    static final List<GarbageCollectorMXBean> COLLECTORS = ManagementFactory.getGarbageCollectorMXBeans();
    static final GarbageCollectorMXBean MINOR = COLLECTORS.get(0), FULL = COLLECTORS.get(COLLECTORS.size() - 1);
    static volatile Object sink, kept;

    static void collect(int times) {
        long end = MINOR.getCollectionCount() + FULL.getCollectionCount() + times;
        while (MINOR.getCollectionCount() + FULL.getCollectionCount() < end) sink = new byte[16384];
    }

    public static void main(String[] args) {
        collect(20);
        Object key = new Object();
        int hash = key.hashCode();
        collect(40);
        say("same hash", hash == key.hashCode());

        kept = new byte[96 << 10][1000];
        long before = FULL.getCollectionCount();
        collect(40);
        say("mostly minor", FULL.getCollectionCount() - before < 10);
        MemoryUsage heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage();
        say("within the limit", heap.getCommitted() <= heap.getMax());
    }
}
