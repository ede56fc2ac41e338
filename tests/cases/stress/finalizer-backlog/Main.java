public class Main {
    static volatile int finalized;

    final byte[] payload = new byte[1000];

    @Override
    @SuppressWarnings({"deprecation", "removal"})
    protected void finalize() {
        finalized++;
    }

    public static void main(String[] args) {
        for (int i = 0; i < 400_000; i++) new Main();
        System.out.println("done");
    }
}
