public class Main {
    static native Object reflect();

    public static void main(String[] args) throws Exception {
        System.loadLibrary("native");
        System.out.println(reflect());
    }
}
