public class Main {
    static volatile boolean isDone;
    static int sum;

    static void spin() {
        while (!isDone) {
            for (int i = 0; i < 100; i++) sum += i;
        }
    }

    public static void main(String[] args) throws Exception {
        Thread spinner = new Thread(Main::spin);
        spinner.start();
        for (long end = System.nanoTime() + 200_000_000; System.nanoTime() < end; ) Thread.getAllStackTraces();
        System.gc();
        isDone = true;
        spinner.join();
        System.out.println("stopped");
    }
}
