public class Main {
    static native void fill(int[] array);

    public static void main(String[] args) throws Exception {
        System.loadLibrary("native");
        int[] array = new int[2];
        fill(array);
        if (array[1] != 5) throw new AssertionError("the checker has lost a write");
    }
}
