import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.ProtectionDomain;
import java.util.concurrent.atomic.AtomicInteger;

public class Main {
    static final int MARK = 0x5ca1ab00;
    static final int ROUNDS = 10_000;
    static final AtomicInteger wrong = new AtomicInteger();
    static Instrumentation instrumentation;
    static volatile int begun;
    static volatile int installed;
    static volatile Object garbage;

    static class Hot {
        /** The transformer adds the round to the one constant that both uses of MARK load. */
        static int version() {
            int first = MARK;
            garbage = new int[16];
            return first == MARK ? first : 0;
        }
    }

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
        given.addTransformer(new ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
                if (old != Hot.class) return null;
                ByteBuffer copy = ByteBuffer.wrap(bytes.clone());
                int at = 0;
                while (copy.getInt(at) != MARK) at++;
                return copy.putInt(at, MARK + begun).array();
            }
        }, true);
    }

    static void check() {
        int least = installed;
        int seen = Hot.version() - MARK;
        if (seen < least || seen > begun) wrong.incrementAndGet();
    }

    static long residentKiB() throws Exception {
        System.gc();
        String line = Files.lines(Path.of("/proc/self/status")).filter(it -> it.startsWith("RssAnon")).findAny().get();
        return Long.parseLong(line.replaceAll("\\D", ""));
    }

    public static void main(String[] args) throws Exception {
        Thread[] callers = new Thread[2];
        for (int i = 0; i < callers.length; i++) {
            callers[i] = new Thread(() -> {
                while (installed < ROUNDS) {
                    for (int call = 0; call < 2000; call++) check();
                    Thread.yield();
                }
            });
            callers[i].start();
        }
        long early = 0;
        for (int round = 1; round <= ROUNDS; round++) {
            begun = round;
            instrumentation.retransformClasses(Hot.class);
            installed = round;
            check();
            // A pause lets the callers get compiled again.
            if (round % 500 == 0) Thread.sleep(30);
            if (round % 500 == 250) System.gc();
            if (round == ROUNDS / 5) early = residentKiB();
        }
        for (Thread caller : callers) caller.join();
        long growth = residentKiB() - early;
        System.out.println("wrong results: " + wrong);
        System.out.println(growth < 8192 ? "memory is flat" : "memory grew by " + growth + " KiB");
    }
}
