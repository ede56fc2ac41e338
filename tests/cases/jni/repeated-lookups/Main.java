import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.List;

public class Main extends Show {
    static native Class<?> find(String name);
    static native Object method(Class<?> holder, String name, String descriptor, boolean isStatic);
    static native Object field(Class<?> holder, String name, String descriptor, boolean isStatic);
    static native long capacity(Object buffer);
    static native String join(String first, String second);
    static native String decode(byte[] bytes);

    public static class Sample {
        int a_long_name_1_that_goes_on;
        static int a_long_name_2_that_goes_on;

        void a_long_name_1_that_goes_on(int x) {}
        void a_long_name_1_that_goes_on(long x) {}
        static void a_long_name_2_that_goes_on(int x) {}
    }

    public static class Broken {
        static int value = 1 / Integer.parseInt("0");
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("native");
        URL classes = Main.class.getProtectionDomain().getCodeSource().getLocation();
        for (int round = 0; round < 3; round++) {
            for (String name : List.of("java/lang/Long", "java/lang/Byte", "[I", "Main$Sample", "Main$Simple", "Main$Broken")) {
                value(name, () -> find(name));
            }
            Class<?> sample = new URLClassLoader(new URL[] {classes}, null).loadClass("Main$Sample");
            for (String name : List.of("a_long_name_1_that_goes_on", "a_long_name_2_that_goes_on")) {
                for (boolean isStatic : new boolean[] {false, true, false}) {
                    for (String type : List.of("I", "J")) {
                        value("method", () -> described(method(sample, name, "(" + type + ")V", isStatic), sample));
                        value("field", () -> described(field(sample, name, type, isStatic), sample));
                    }
                }
            }
            ByteBuffer direct = ByteBuffer.allocateDirect(24);
            say("capacities", capacity(direct), capacity(ByteBuffer.allocate(8)), capacity(direct.asIntBuffer()), capacity(""));
            for (int length : new int[] {0, 3, 3999, 4000, 9000}) say("joined", join("x".repeat(length), "\u00e9y").hashCode());
            System.gc();
        }
        for (byte[] malformed : new byte[][] {{'a', -60}, {-32, -127, -127}, {-16, -97, -104, -128, 'b'}, {-128, 'c'}}) {
            say("decoded", decode(malformed).chars().toArray());
        }
    }

    static String described(Object member, Class<?> holder) {
        return member + " " + (((java.lang.reflect.Member) member).getDeclaringClass() == holder);
    }
}
