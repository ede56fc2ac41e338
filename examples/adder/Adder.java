public class Adder {
    static {
        System.loadLibrary("adder");
    }

    static native int add(int a, int b);

    static native void crash();
}
