import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntUnaryOperator;
import java.util.function.ToIntFunction;

public class Main {
    /** It takes long to inline. */
    public static class Lasting implements IntUnaryOperator {
        public int applyAsInt(int x) { return a(x) + a(x + 1) + a(x + 2) + a(x + 3); }
        static int a(int x) { return b(x) ^ b(x + 1) ^ b(x + 2) ^ b(x + 3); }
        static int b(int x) { return c(x) + c(x + 5) + c(x + 6) + c(x + 7); }
        static int c(int x) { return x * 3; }
    }

    public static class Fleeting implements IntUnaryOperator {
        public int applyAsInt(int x) { return x + 1; }
    }

    public static class Caller implements ToIntFunction<Object> {
        public int applyAsInt(Object operator) { return ((IntUnaryOperator) operator).applyAsInt(1); }
    }

    static Object inNewLoader(String name) throws Exception {
        byte[] bytes = Main.class.getResourceAsStream("Main$" + name + ".class").readAllBytes();
        var loader = new ClassLoader(Main.class.getClassLoader()) {
            final Class<?> defined = defineClass(null, bytes, 0, bytes.length);
        };
        return loader.defined.getConstructor().newInstance();
    }

    static volatile Object fleeting;

    @SuppressWarnings("unchecked")
    public static void main(String[] args) throws Exception {
        Thread collector = new Thread(() -> {
            for (Random random = new Random(1); ; LockSupport.parkNanos(random.nextInt(3_000_000))) System.gc();
        });
        collector.setDaemon(true);
        collector.start();
        Object lasting = new Lasting();
        long sum = 0;
        for (int trial = 0; trial < 600; trial++) {
            var caller = (ToIntFunction<Object>) inNewLoader("Caller");
            fleeting = inNewLoader("Fleeting");
            for (int i = 0; i < 2400; i++) sum += caller.applyAsInt(i % 3 == 0 ? fleeting : lasting);
            fleeting = null;
            for (int i = 0; i < 600; i++) sum += caller.applyAsInt(lasting);
        }
        System.out.println(sum);
    }
}
