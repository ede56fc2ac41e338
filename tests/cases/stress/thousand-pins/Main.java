import java.util.ArrayList;

public class Main {
    static native void hold(byte[] array, byte value);
    static native void awaitEntry();
    static native void releaseOne();

    public static void main(String[] args) throws Exception {
        System.loadLibrary("native");
        var arrays = new byte[1000][];
        var threads = new Thread[arrays.length];
        // What lies between the arrays lives for a while, so that half of them are spread over the old generation.
        var between = new ArrayList<byte[]>();
        for (int i = 0; i < arrays.length / 2; i++) {
            arrays[i] = new byte[8000];
            between.add(new byte[80_000]);
        }
        System.gc();
        for (int i = 0; i < threads.length; i++) {
            if (i == threads.length / 2) between.clear();
            if (arrays[i] == null) arrays[i] = new byte[8000];
            int number = i;
            threads[i] = new Thread(() -> hold(arrays[number], (byte) number));
            threads[i].start();
            awaitEntry();
        }
        for (int size : new int[] {24, 5000, 200_000, 8 << 20}) {
            for (int round = 0; round < 3; round++) {
                var kept = new ArrayList<byte[]>();
                for (long bytes = 0; bytes < 32 << 20; bytes += size + 32) kept.add(new byte[size]);
                if (round == 0) System.out.println(kept.size() + " arrays of " + size + " bytes");
            }
        }
        for (Thread thread : threads) releaseOne();
        for (Thread thread : threads) thread.join();
        int wrong = 0;
        for (int i = 0; i < arrays.length; i++) {
            for (byte element : arrays[i]) wrong += element == (byte) i ? 0 : 1;
        }
        System.out.println(wrong + " wrong bytes");
    }
}
