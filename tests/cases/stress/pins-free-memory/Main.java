import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

public class Main {
    static native void pin(byte[] array);

    static byte[] large;

    static long mebibytes(String key) throws Exception {
        var lines = Files.readAllLines(Path.of("/proc/self/status"));
        return Long.parseLong(lines.stream().filter(it -> it.startsWith(key)).findAny().get().replaceAll("\\D", "")) >> 10;
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("native");
        int pinned = 0;
        // Each large array is too long for the gaps that the earlier ones have left.
        for (int size = 150; size < 210; size += 10, pinned++) {
            large = new byte[size << 20];
            Arrays.fill(large, (byte) 1);
            byte[] small = new byte[100];
            System.gc();
            pin(small);
            large = null;
        }
        System.gc();
        System.out.println(pinned + " arrays are pinned");
        System.out.println("the peak is within the heap's size: " + (mebibytes("VmHWM") < 300));
        System.out.println("System.gc() has given the memory back: " + (mebibytes("VmRSS") < 100));
    }
}
