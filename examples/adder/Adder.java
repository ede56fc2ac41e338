public class Adder {
    static {
        System.loadLibrary("adder");
    }

    static native int add(int a, int b);

    static native void crash();

    public static void main(String[] args) {
        if (add(2, 3) != 5) throw new AssertionError();
    }
}
