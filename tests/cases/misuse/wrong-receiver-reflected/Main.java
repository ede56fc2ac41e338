public class Main {
    static native Object reflect(Class<?> holder);

    public static void main(String[] args) throws Exception {
        System.loadLibrary("native");
        System.out.println(reflect(Integer.class));
    }
}
