import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.stream.IntStream;

public class Main {
    static native void pin(int[] array);
    static native void unpin(int[] array);

    record Holder(int[] array) {}

    static final GarbageCollectorMXBean YOUNG = ManagementFactory.getGarbageCollectorMXBeans().get(0);

    static Holder holder;
    static Object sink;

    static void collect(int times) {
        for (long end = YOUNG.getCollectionCount() + times; YOUNG.getCollectionCount() < end; ) sink = new byte[1000];
    }

    /** Fills both survivor spaces, and so overwrites whatever a collection has wrongly left in them. */
    static void overwriteSurvivors() {
        for (int i = 0; i < 4; i++) {
            var kept = new long[1000][100];
            collect(1);
            java.lang.ref.Reference.reachabilityFence(kept);
        }
        collect(2);
    }

    public static void main(String[] args) {
        System.loadLibrary("native");
        collect(20);
        for (int age = 0; age < 18; age++) {
            holder = new Holder(IntStream.range(0, 64).toArray());
            collect(age);
            pin(holder.array);
            collect(1);
            unpin(holder.array);
            collect(2);
            overwriteSurvivors();
            if (IntStream.of(holder.array).sum() != 63 * 32) throw new AssertionError("an array is lost at age " + age);
        }
        System.out.println("every array is whole");
    }
}
