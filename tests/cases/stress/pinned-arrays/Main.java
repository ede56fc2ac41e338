import java.lang.ref.WeakReference;
import java.util.Random;

public class Main {
    static native long pin(int[] array);
    static native void unpin(int[] array, long elements);
    static native void fill(long elements, int length, int value);

    /** May be promoted before or after its array, so that only a card leads a young collection there. */
    static final class Holder {
        int[] array = {};
        WeakReference<int[]> weak = new WeakReference<>(array);
        long elements;
        int value;

        Holder copy() {
            Holder copy = new Holder();
            copy.array = array;
            copy.weak = weak;
            copy.elements = elements;
            copy.value = value;
            return copy;
        }

        void check() {
            if (weak.get() != array) throw new AssertionError("a weak reference has lost its array");
            for (int element : array) {
                if (element != value) throw new AssertionError("an array has " + element + " for " + value);
            }
        }
    }

    static Object sink;

    static int length(Random random) {
        return random.nextInt(random.nextInt(50) == 0 ? 100_000 : 300);
    }

    public static void main(String[] args) {
        System.loadLibrary("native");
        var random = new Random(Long.getLong("seed", 1));
        var holders = new Holder[400];
        java.util.Arrays.setAll(holders, i -> new Holder());
        long sum = 0;
        for (int step = 0; step < 40_000; step++) {
            int index = random.nextInt(holders.length);
            if (random.nextInt(4) == 0) holders[index] = holders[index].copy();
            Holder holder = holders[index];
            holder.check();
            sum = 31 * sum + holder.value + holder.array.length;
            if (holder.elements != 0) {
                fill(holder.elements, holder.array.length, holder.value = step);
                if (random.nextInt(3) == 0) {
                    unpin(holder.array, holder.elements);
                    holder.elements = 0;
                }
            } else {
                if (random.nextInt(3) == 0) {
                    holder.array = new int[length(random)];
                    holder.weak = new WeakReference<>(holder.array);
                    holder.value = 0;
                }
                if (random.nextInt(4) == 0) holder.elements = pin(holder.array);
            }
            for (int i = 0; i < 3; i++) sink = new int[length(random)];
            if (random.nextInt(2000) == 0) System.gc();
        }
        for (Holder holder : holders) {
            if (holder.elements != 0) unpin(holder.array, holder.elements);
        }
        System.gc();
        for (Holder holder : holders) holder.check();
        System.out.println(sum);
    }
}
