import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

public class Main {
    /** Gives how many bytes the heap held when it was full. */
    static long fill(int chunk) {
        List<byte[]> chunks = new ArrayList<>();
        try {
            while (true) chunks.add(new byte[chunk]);
        } catch (OutOfMemoryError full) {
            return (long) chunks.size() * chunk;
        }
    }

    public static void main(String[] args) throws Exception {
        if (args[0].equals("small")) {
            System.gc();
            String status = Files.readString(Path.of("/proc/self/status"));
            long kilobytes = Long.parseLong(status.replaceAll("(?s).*VmData:\\s*(\\d+).*", "$1"));
            System.out.println("under 256 MiB of data: " + (kilobytes < 256 << 10));
            return;
        }
        for (int chunk : new int[] {1000, 4 << 20}) System.out.println("held over 100 MiB: " + (fill(chunk) > 100 << 20));
    }
}
