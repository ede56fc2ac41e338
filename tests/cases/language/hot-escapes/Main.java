import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import sun.misc.Unsafe;

public class Main extends Show {
    static final Unsafe UNSAFE = unsafe();

    static Unsafe unsafe() {
        try {
            var field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            return (Unsafe) field.get(null);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    record Owner(Object part) {}

    static boolean isLost(int round) {
        Owner owner = new Owner(new Owner(new Object()));
        var weak = new WeakReference<>(((Owner) owner.part).part);
        if (round % 200 == 0) System.gc();
        boolean isLost = weak.get() == null;
        Reference.reachabilityFence(owner);
        return isLost;
    }

    static int straddle(int value) {
        return UNSAFE.getInt(new int[] {value, value, value}, Unsafe.ARRAY_INT_BASE_OFFSET + 2L);
    }

    public static void main(String[] args) {
        int lost = 0, wrong = 0;
        for (int i = 0; i < 8000; i++) if (isLost(i)) lost++;
        for (int i = 0; i < 100_000; i++) if (straddle(0x11223344) != 0x33441122) wrong++;
        say("lost and wrong", lost, wrong);
    }
}
