import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;

/** Fills the data area that its argument names. See docs/data-areas.md. */
public class Overflow {
    static final List<Object> kept = new ArrayList<>();

    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    static native void throughC();

    static void fill(String area) {
        switch (area) {
            case "jvm-stack" -> recurse(0);
            case "native-stack" -> {
                System.loadLibrary("overflow");
                throughC();
            }
            case "heap" -> {
                while (true) kept.add(new long[10_000]);
            }
            case "method-area" -> {
                Class<?>[] interfaces = {Runnable.class};
                while (true) kept.add(Proxy.newProxyInstance(new ClassLoader() {}, interfaces, (p, m, a) -> null));
            }
            default -> System.out.println("Name one of jvm-stack, native-stack, heap and method-area.");
        }
    }

    public static void main(String[] args) {
        try {
            try {
                fill(args.length == 0 ? "" : args[0]);
            } finally {
                kept.clear(); // Even finding the handler below may load a class.
            }
        } catch (StackOverflowError | OutOfMemoryError error) {
            System.out.println(error);
        }
    }
}
