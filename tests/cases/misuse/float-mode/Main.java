public class Main {
    static native float filter(float sample);

    public static void main(String[] args) throws Exception {
        System.loadLibrary("native");
        if (filter(1) * Float.MIN_NORMAL == 0) throw new AssertionError("the mode is still changed");
    }
}
