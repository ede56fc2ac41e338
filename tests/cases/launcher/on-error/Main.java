public class Main {
    static native void write(long address);

    public static void main(String[] args) {
        switch (args[0]) {
            case "memory" -> {
                for (int i = 0; i < 2; i++) {
                    try {
                        System.out.println(new long[1 << 26].length);
                    } catch (OutOfMemoryError e) {
                        System.out.println("caught");
                    }
                }
            }
            case "crash" -> {
                System.loadLibrary("native");
                write(8);
            }
            default -> System.out.println(new Exception().getStackTrace().length);
        }
    }
}
