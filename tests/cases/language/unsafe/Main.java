import java.util.Arrays;
import java.util.concurrent.Callable;
import jdk.internal.misc.Unsafe;

public class Main {
    static final Unsafe U = Unsafe.getUnsafe();
    static Object shared = "static";
    long number = 7;
    Object link;

    static class Late {
        static { System.out.println("initializing"); }
    }

    static class Flag { boolean first; }
    static class FlagAndLink { boolean first; Object second; }

    static void show(String label, Callable<Object> body) {
        try {
            System.out.println(label + " " + Arrays.deepToString(new Object[] {body.call()}));
        } catch (Throwable e) {
            System.out.println(label + " " + e.getClass().getName());
        }
    }

    public static void main(String[] args) throws Exception {
        var field = Main.class.getDeclaredField("shared");
        show("static", () -> U.getAndSetReference(U.staticFieldBase(field), U.staticFieldOffset(field), "new") + " " + shared);
        show("static as an instance's", () -> U.objectFieldOffset(field));
        for (Class<?> likeness : new Class<?>[] {Flag.class, FlagAndLink.class}) {
            var hidden = String.class.getDeclaredField("value");
            U.putBoolean(hidden, U.objectFieldOffset(likeness, "first"), true);
            show("forced access", () -> hidden.get("a"));
        }
        show("no such field", () -> U.objectFieldOffset(Main.class, "none"));
        Main old = (Main) U.allocateInstance(Main.class);
        show("no constructor", () -> U.getLong(old, U.objectFieldOffset(Main.class, "number")));
        System.gc();
        U.putReference(old, U.objectFieldOffset(Main.class, "link"), new StringBuilder("young"));
        for (int i = 0; i < 1000; i++) shared = new byte[100_000];
        show("kept", () -> old.link);
        for (Class<?> type : new Class<?>[] {Runnable.class, int.class, int[].class, Class.class}) {
            show("allocate " + type, () -> U.allocateInstance(type));
        }
        show("due", () -> U.shouldBeInitialized(Late.class));
        U.ensureClassInitialized(Late.class);
        show("due", () -> U.shouldBeInitialized(Late.class));
        show("throw", () -> { U.throwException(new java.io.IOException()); return null; });

        long block = U.reallocateMemory(U.allocateMemory(4), 24);
        U.setMemory(block, 24, (byte) 1);
        U.putLongUnaligned(null, block + 3, 0x0203040506070809L);
        U.copyMemory(block, block + 1, 16);
        byte[] bytes = new byte[16];
        for (int size = 2; size <= 8; size *= 2) {
            U.copySwapMemory(null, block, bytes, U.arrayBaseOffset(byte[].class), 16, size);
            show("swapped by " + size, () -> bytes);
        }
        U.freeMemory(block);
        show("too much", () -> U.allocateMemory(1L << 60));
        show("machine", () -> new int[] {U.addressSize(), U.pageSize(), U.getLoadAverage(new double[2], 2)});

        U.unpark(Thread.currentThread());
        U.park(false, 0);
        U.park(true, 1);
        U.park(false, -1);
        U.park(true, System.currentTimeMillis() + 2);
        Thread.currentThread().interrupt();
        U.park(false, Long.MAX_VALUE);
        show("still interrupted", Thread::interrupted);
    }
}
