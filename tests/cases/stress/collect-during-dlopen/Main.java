import java.io.File;

public class Main {
    public static void main(String[] args) throws Exception {
        File ready = new File("ready"), entered = new File("entered"), collected = new File("collected");
        // Binding a native method takes the linker's lock too, so each that is needed below runs once first.
        ready.createNewFile();
        entered.exists();
        Thread.sleep(1);
        System.gc();

        var loader = new Thread(() -> System.loadLibrary("slow"));
        loader.start();
        while (!entered.exists()) Thread.sleep(1);
        var kept = new long[2000][];
        for (int i = 0; i < 3 * kept.length; i++) kept[i % kept.length] = new long[5000];
        System.gc();
        collected.createNewFile();
        loader.join();
        System.out.println("collected, and kept " + kept.length + " arrays");
    }
}
