import java.lang.management.ManagementFactory;
import java.lang.reflect.*;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;

/**
 * Mutants FIRST COUNT [FOLDER]: prints a line for each mutant: its number, the VM's verdict, and what it gives when run.
 * With a folder, it also saves each mutant and prints the messages. It needs JDK 17, whose Thread.suspend ends endless loops.
 */
public class Mutants {
    static final long PATIENCE_NANOS = 300_000_000;
    static final List<byte[]> SEEDS = new ArrayList<>();
    static boolean explains;
    static volatile int next;

    public static void main(String[] args) throws Exception {
        for (Class<?> seed : Seeds.ALL) SEEDS.add(seed.getResourceAsStream(seed.getName() + ".class").readAllBytes());
        explains = args.length > 2;
        next = Integer.parseInt(args[0]);
        int end = next + Integer.parseInt(args[1]);
        while (next < end) {
            Thread worker = new Thread(() -> {
                for (; next < end; next++) {
                    byte[] bytes = mutant(new SplittableRandom(next));
                    if (explains) save(Path.of(args[2], next + ".class"), bytes);
                    System.out.println(next + " " + judge(bytes));
                }
            });
            worker.setUncaughtExceptionHandler((thread, e) -> System.out.println(next++ + " failed " + name(e)));
            worker.setDaemon(true);
            worker.start();
            watch(worker);
        }
    }

    /** Leaves a worker suspended if a mutant keeps it too long. No handler can catch that. */
    @SuppressWarnings("removal")
    static void watch(Thread worker) throws InterruptedException {
        long since = 0;
        for (int watched = -1; worker.isAlive(); worker.join(50)) {
            long time = ManagementFactory.getThreadMXBean().getThreadCpuTime(worker.getId());
            if (watched != next) {
                watched = next;
                since = time;
            } else if (time - since > PATIENCE_NANOS || waitsForSuspended(worker)) {
                worker.suspend();
                System.out.println(next++ + " accepted endless");
                return;
            }
        }
    }

    static boolean waitsForSuspended(Thread worker) {
        var threads = ManagementFactory.getThreadMXBean();
        var facts = threads.getThreadInfo(worker.getId());
        return facts != null && facts.getLockOwnerId() > Thread.currentThread().getId() && facts.getThreadState() == Thread.State.BLOCKED;
    }

    static void save(Path file, byte[] bytes) {
        try {
            Files.write(file, bytes);
        } catch (java.io.IOException e) {
            throw new java.io.UncheckedIOException(e);
        }
    }

    static byte[] mutant(SplittableRandom random) {
        int seed = random.nextInt(SEEDS.size());
        byte[] bytes = SEEDS.get(seed).clone();
        List<int[]> codes = codes(bytes);
        if (seed < 8) bytes[7] = (byte) new int[] {49, 49, 50, 61, 61}[random.nextInt(5)];
        for (int left = 1 + random.nextInt(5) / 3; left > 0; left--) {
            int[] code = codes.get(random.nextInt(codes.size()));
            int at = random.nextInt(4) == 0 ? random.nextInt(8, bytes.length) : random.nextInt(code[0], code[1]);
            bytes[at] = (byte) switch (random.nextInt(5)) {
                case 0 -> random.nextInt(256);
                case 1 -> bytes[at] ^ 1 << random.nextInt(8);
                case 2 -> bytes[at] + random.nextInt(-4, 5);
                case 3 -> bytes[random.nextInt(code[0], code[1])];
                default -> random.nextBoolean() ? 0 : random.nextInt(0x57, 0x60);
            };
        }
        return bytes;
    }

    /** Where the first attribute of each method lies, which javac makes its Code. */
    static List<int[]> codes(byte[] bytes) {
        ByteBuffer in = ByteBuffer.wrap(bytes).position(8);
        for (int left = in.getChar() - 1; left > 0; left--) {
            int tag = in.get();
            skip(in, switch (tag) { case 1 -> in.getChar(); case 5, 6 -> 8; case 7, 8, 16 -> 2; case 15 -> 3; default -> 4; });
            if (tag == 5 || tag == 6) left--;
        }
        skip(in, 2 * skip(in, 6).getChar());
        List<int[]> codes = new ArrayList<>();
        for (boolean isMethod : new boolean[] {false, true}) {
            for (int members = in.getChar(); members > 0; members--) {
                for (int index = 0, count = skip(in, 6).getChar(); index < count; index++) {
                    int length = skip(in, 2).getInt();
                    if (isMethod && index == 0) codes.add(new int[] {in.position(), in.position() + length});
                    skip(in, length);
                }
            }
        }
        return codes;
    }

    static ByteBuffer skip(ByteBuffer in, int bytes) {
        return in.position(in.position() + bytes);
    }

    static String judge(byte[] bytes) {
        Method method;
        try {
            Class<?> defined = new ClassLoader() {
                final Class<?> defined = defineClass(null, bytes, 0, bytes.length);
            }.defined;
            // Reflection links the class.
            defined.getDeclaredConstructors();
            method = defined.getDeclaredMethod("a", int.class, Object.class);
            method.setAccessible(true);
        } catch (NoSuchMethodException e) {
            return "accepted";
        } catch (LinkageError | SecurityException e) {
            return "refused " + name(e);
        }
        return "accepted " + run(method);
    }

    static String run(Method method) {
        StringBuilder results = new StringBuilder();
        // Enough calls for -Xcomp to compile it.
        for (int call = 0; call < 24; call++) {
            Object result;
            try {
                result = method.invoke(null, call % 4, call % 3 == 0 ? null : new String("text"));
            } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
                Throwable cause = e instanceof InvocationTargetException ? e.getCause() : e;
                if (cause instanceof VirtualMachineError) return "endless";
                result = name(cause);
            }
            if (call < 4 || call >= 20) results.append(result).append(' ');
        }
        return results.toString().replaceAll("[^ -~]", "?");
    }

    static String name(Throwable e) {
        return e.getClass().getSimpleName() + (explains ? "(" + String.valueOf(e.getMessage()).lines().findFirst().orElse("") + ")" : "");
    }
}
