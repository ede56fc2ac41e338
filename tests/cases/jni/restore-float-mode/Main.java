public class Main {
    static volatile double tiny = Double.MIN_NORMAL;

    static native void flush();
    static synchronized native void flushAndThrow();

    static boolean isFlushed() {
        flush();
        return tiny / 4 == 0;
    }

    public static void main(String[] args) {
        System.loadLibrary("native");
        int flushed = 0;
        for (int i = 0; i < 30_000; i++) {
            if (isFlushed()) flushed++;
        }
        System.out.println(flushed);
        try {
            flushAndThrow();
        } catch (IllegalStateException e) {
            System.out.println(tiny / 4);
        }
    }
}
