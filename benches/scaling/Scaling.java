import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** Does one kind of work at one size, and prints its time and the growth of the process's peak memory. */
public class Scaling {
    record Node(Node left, Node right, long weight) {}

    public static class Guest implements Runnable {
        static int runs;

        @Override public void run() { runs += "guest".length(); }
    }

    static final class Loader extends ClassLoader {
        Runnable define(byte[] bytes) throws Exception {
            return (Runnable) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    static Node tree(int nodes) {
        return nodes == 0 ? null : new Node(tree((nodes - 1) / 2), tree(nodes / 2), nodes);
    }

    static void classes(int count, List<Object> kept) throws Exception {
        byte[] bytes = Scaling.class.getResourceAsStream("Scaling$Guest.class").readAllBytes();
        for (int i = 0; i < count; i++) {
            Runnable guest = new Loader().define(bytes);
            guest.run();
            if (kept != null) kept.add(guest);
        }
    }

    static void threads(int count) throws InterruptedException {
        CountDownLatch all = new CountDownLatch(count);
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) {
            threads[i] = new Thread(() -> {
                all.countDown();
                try {
                    all.await();
                } catch (InterruptedException e) {
                    throw new IllegalStateException(e);
                }
            });
            threads[i].start();
        }
        for (Thread thread : threads) thread.join();
    }

    static long peakKilobytes() throws Exception {
        for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
            if (line.startsWith("VmHWM")) return Long.parseLong(line.replaceAll("\\D", ""));
        }
        throw new IllegalStateException("no VmHWM");
    }

    public static void main(String[] args) throws Exception {
        int size = Integer.parseInt(args[1]);
        List<Object> kept = new ArrayList<>();
        long before = peakKilobytes(), start = System.nanoTime();
        switch (args[0]) {
            case "classes" -> classes(size, kept);
            case "dropped" -> classes(size, null);
            case "threads" -> threads(size);
            case "objects" -> { for (int i = 0; i < size; i += 1000) kept.add(tree(1000)); }
            default -> throw new IllegalArgumentException(args[0]);
        }
        long millis = (System.nanoTime() - start) / 1_000_000;
        System.out.printf("%-8s %9d %6d ms %6d MiB%n", args[0], size, millis, (peakKilobytes() - before) / 1024);
    }
}
