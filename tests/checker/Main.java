import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Runs the scenario that its argument names. */
public class Main {
    static native void correct(String text, int[] values);
    static native void commitAll(int[][] arrays, int order);
    static native void keep(int[] values);
    static native void giveBack(int[] values);
    static native void fillHalf(byte[] bytes, int half);
    static native String throwAndReturnJunk();
    static native void detachInDestructor();
    static native void twoWarnings();
    static native void cacheClass();
    static native boolean useClass();
    static native void cacheArgument(Object object);
    static native void useAfterPop();
    static native void useAfterDelete();
    static native Object returnCached();
    static native String tailCall(String text);
    static native int copyAfterRelease(String text);
    static native void releaseTwice(int[] values);
    static native void overrunLate(int[] values, boolean overrun);
    static native void useEnvUnattached();
    static native void useEnvDetached();
    static native int fragile(String text);
    static native void watch(Object object);
    static native boolean isGone();
    static native void churn(Object object, String text, int[] values, ByteBuffer buffer);
    static native void throughWrappers();
    static native void bindTo(int which);
    static native int registered(long value);

    static void called(byte small, Object any) {}

    public static void main(String[] args) throws Exception {
        System.loadLibrary("native");
        System.loadLibrary("wrapped");
        switch (args[0]) {
            case "correct" -> correctCode();
            case "commits" -> commits();
            case "warnings" -> { for (int i = 0; i < 3; i++) twoWarnings(); }
            case "old-stale" -> {
                cacheClass();
                for (int i = 0; i < 100_000; i++) correct("text", new int[2]);
                System.out.println(useClass());
            }
            case "stale-argument" -> { cacheArgument("text"); useClass(); }
            case "stale-result" -> { cacheClass(); returnCached(); }
            case "popped" -> useAfterPop();
            case "deleted" -> useAfterDelete();
            case "tail-call" -> tailCall(null);
            case "in-libc" -> copyAfterRelease("some text");
            case "twice" -> releaseTwice(new int[4]);
            case "late-overrun" -> { for (int i = 0; i <= 100; i++) overrunLate(new int[4], i == 100); }
            case "unattached" -> useEnvUnattached();
            case "detached" -> useEnvDetached();
            case "wrappers" -> throughWrappers();
            case "fragile" -> {
                for (int i = 0; i < 2; i++) {
                    try {
                        System.out.println(fragile("four"));
                    } catch (OutOfMemoryError error) {
                        System.out.println(error.getMessage());
                    }
                }
            }
            case "registered" -> {
                for (int which = 0; which < 3; which++) {
                    bindTo(which);
                    System.out.println(registered(1));
                }
            }
            case "move" -> move();
            case "churn" -> System.out.println(growthInMegabytes());
            default -> throw new IllegalArgumentException(args[0]);
        }
    }

    static void correctCode() throws Exception {
        int[] values = new int[2];
        correct("text", values);
        System.out.println(Arrays.toString(values));
        keep(values);
        Thread other = new Thread(() -> giveBack(values));
        other.start();
        other.join();
        System.out.println(Arrays.toString(values));
        for (int length : new int[] {100, 1 << 20}) {
            byte[] bytes = new byte[length];
            int ones = 0;
            for (int round = 0; round < 20; round++) {
                Arrays.fill(bytes, (byte) 0);
                other = new Thread(() -> fillHalf(bytes, 0));
                other.start();
                fillHalf(bytes, 1);
                other.join();
                for (byte value : bytes) ones += value;
            }
            System.out.println(ones == 20 * length);
        }
        try {
            throwAndReturnJunk();
        } catch (IllegalStateException expected) {
            System.out.println(expected.getMessage());
        }
        detachInDestructor();
    }

    static void commits() {
        int[] shared = new int[1];
        for (int[][] arrays : new int[][][] {new int[2][1], new int[3][1 << 15], {shared, shared}, new int[300][1]}) {
            for (int order = 0; order < 6; order++) commitAll(arrays, order);
            System.out.println(Arrays.stream(arrays).map(array -> array[0]).distinct().toList());
        }
    }

    static void move() throws Exception {
        Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        sun.misc.Unsafe unsafe = (sun.misc.Unsafe) field.get(null);
        Object[] oldest = {Object.class};
        System.gc();
        int before = unsafe.getInt(oldest, (long) sun.misc.Unsafe.ARRAY_OBJECT_BASE_OFFSET);
        watch(new WeakReference<>(null));
        System.out.println(isGone() + " " + (before != unsafe.getInt(oldest, (long) sun.misc.Unsafe.ARRAY_OBJECT_BASE_OFFSET)));
    }

    static long growthInMegabytes() throws Exception {
        int[] values = new int[8];
        ByteBuffer buffer = ByteBuffer.allocateDirect(8);
        long[] pages = new long[2];
        for (int round = 0; round < 2; round++) {
            for (int i = 0; i < 1_500_000; i++) churn(values, "text", values, buffer);
            pages[round] = Long.parseLong(java.nio.file.Files.readAllLines(java.nio.file.Path.of("/proc/self/statm")).get(0).split(" ")[1]);
        }
        return (pages[1] - pages[0]) / 256;
    }
}
