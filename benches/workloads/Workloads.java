import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BinaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Plain Java of other kinds than `compute` has. */
public class Workloads {
    static int mix(int x) {
        x *= 0x2c1b3c6d;
        return (x ^ x >>> 13) & 0x7fffffff;
    }

    static final Pattern ENTRY = Pattern.compile("(\\d+)\\.(\\d+) (GET|PUT) /([a-z/]+)(?:\\?id=(\\w+))? .*ms$");

    static long regex(int ops) {
        long sum = 0;
        for (int i = 0; i < ops; i++) {
            Matcher found = ENTRY.matcher(mix(i) % 255 + ".17 " + (i % 3 == 0 ? "PUT" : "GET") + " /ferries/merak?id=x" + i + " took 3 ms");
            if (found.find()) sum += found.group(1).length() + found.end(4);
        }
        return sum;
    }

    static long bignum(int ops) {
        BigInteger product = BigInteger.ONE;
        BigDecimal balance = new BigDecimal("1000.00"), rate = new BigDecimal("1.0375");
        for (int i = 1; i <= 50 * ops; i++) {
            product = product.multiply(BigInteger.valueOf(i)).add(BigInteger.TEN);
            balance = balance.multiply(rate).setScale(2, RoundingMode.HALF_EVEN);
        }
        return product.toString().hashCode() + product.sqrt().bitCount() + balance.longValue();
    }

    static final ByteBuffer DIRECT = ByteBuffer.allocateDirect(1 << 15).order(ByteOrder.LITTLE_ENDIAN), HEAP = ByteBuffer.allocate(1 << 15);

    static long buffers(int ops) {
        DIRECT.clear();
        HEAP.clear();
        for (int i = 0; i < ops; i++) DIRECT.putInt(mix(i)).putLong(i).put((byte) i);
        DIRECT.flip();
        while (DIRECT.hasRemaining()) HEAP.putLong(DIRECT.getInt() + DIRECT.getLong() + DIRECT.get());
        long sum = 0;
        for (int i = 0; i < HEAP.position(); i += 4) sum += HEAP.getInt(i);
        return sum;
    }

    static final ThreadLocal<int[]> DEPTH = ThreadLocal.withInitial(() -> new int[1]);

    static long concurrent(int ops) {
        ConcurrentHashMap<Integer, LongAdder> counts = new ConcurrentHashMap<>();
        ConcurrentLinkedQueue<Integer> queue = new ConcurrentLinkedQueue<>();
        ReentrantLock lock = new ReentrantLock();
        long sum = 0;
        for (int i = 0; i < ops; i++) {
            counts.computeIfAbsent(mix(i) % 61, key -> new LongAdder()).increment();
            queue.add(i);
            lock.lock();
            try {
                if (i % 2 == 1) sum += queue.poll() + DEPTH.get()[0];
            } finally {
                lock.unlock();
            }
        }
        return sum + counts.size();
    }

    public static class Cargo {
        public int tons;

        public int load(int more) { return tons += more; }
    }

    static Row reflection() throws ReflectiveOperationException {
        Method method = Cargo.class.getMethod("load", int.class);
        Field field = Cargo.class.getField("tons");
        MethodHandle handle = MethodHandles.lookup().findVirtual(Cargo.class, "load", MethodType.methodType(int.class, int.class));
        var constructor = Cargo.class.getConstructor();
        return ops -> {
            long sum = 0;
            for (int i = 0; i < ops; i++) {
                Cargo cargo = constructor.newInstance();
                sum += (Integer) method.invoke(cargo, i) + field.getInt(cargo) + (int) handle.invokeExact(cargo, 2);
            }
            return sum;
        };
    }

    static long formatting(int ops) {
        long sum = 0;
        for (int i = 0; i < ops; i++) {
            String text = String.format(Locale.ROOT, "%5d %s %.3f", i, LocalDate.ofEpochDay(mix(i) % 30000), mix(i) / 977.0);
            sum += text.getBytes(StandardCharsets.UTF_8).length + (long) Double.parseDouble(text.substring(17));
        }
        return sum;
    }

    static long sorting(int ops) {
        int[] keys = new int[ops];
        Arrays.setAll(keys, Workloads::mix);
        PriorityQueue<long[]> queue = new PriorityQueue<>((a, b) -> Long.compare(a[0], b[0]));
        for (int i = 0; i < ops; i += 4) queue.add(new long[] {keys[i]});
        Arrays.sort(keys);
        long sum = 0;
        while (!queue.isEmpty()) sum = sum * 3 + Arrays.binarySearch(keys, (int) queue.poll()[0]);
        return sum;
    }

    /** A stack machine that follows the Collatz sequence. */
    static final byte[] PROGRAM = {0, 1, 1, 5, 7, 14, 1, 3, 3, 1, 1, 2, 8, 17, 1, 1, 4, 6, 8, 0};

    static long machine(int steps) {
        long[] stack = new long[8];
        long sum = 0;
        stack[0] = 27;
        for (int pc = 0, top = 0; steps > 0; steps--) {
            switch (PROGRAM[pc++]) {
                case 0 -> stack[top + 1] = stack[top++];
                case 1 -> stack[++top] = PROGRAM[pc++];
                case 2 -> stack[--top] += stack[top + 1];
                case 3 -> stack[--top] *= stack[top + 1];
                case 4 -> stack[--top] >>= stack[top + 1];
                case 5 -> stack[--top] &= stack[top + 1];
                case 6 -> sum += stack[top];
                case 7 -> pc = stack[top--] == 0 ? PROGRAM[pc] : pc + 1;
                default -> pc = PROGRAM[pc];
            }
        }
        return sum;
    }

    static long matrices(int size) {
        float[] a = new float[size * size], b = a.clone(), c = a.clone();
        for (int i = 0; i < a.length; i++) b[i] = (a[i] = mix(i) % 7) - 3;
        for (int row = 0; row < size; row++) {
            for (int via = 0; via < size; via++) {
                float factor = a[row * size + via];
                for (int column = 0; column < size; column++) c[row * size + column] += factor * b[via * size + column];
            }
        }
        return Arrays.hashCode(c);
    }

    sealed interface Event permits Arrival, Delay {}

    record Arrival(String port, Integer berth) implements Event {}

    record Delay(long minutes) implements Event {}

    static final BinaryOperator<Long> PLUS = Long::sum;

    static long boxing(int ops) {
        ArrayList<Event> events = new ArrayList<>();
        for (int i = 0; i < ops; i++) events.add(mix(i) % 3 == 0 ? new Delay(i) : new Arrival("Merak", i));
        Long sum = 0L;
        for (Event event : events) {
            Optional<Integer> berth = event instanceof Arrival arrival ? Optional.of(arrival.berth()) : Optional.empty();
            sum = PLUS.apply(sum, berth.map(number -> number * 1000L).orElseGet(() -> (long) event.hashCode()));
        }
        return sum;
    }

    public static void main(String[] args) throws Throwable {
        Row.serve(switch (args[0]) {
            case "regex" -> Workloads::regex;
            case "bignum" -> Workloads::bignum;
            case "buffers" -> Workloads::buffers;
            case "concurrent" -> Workloads::concurrent;
            case "reflection" -> reflection();
            case "formatting" -> Workloads::formatting;
            case "sorting" -> Workloads::sorting;
            case "machine" -> Workloads::machine;
            case "matrices" -> Workloads::matrices;
            case "boxing" -> Workloads::boxing;
            default -> throw new IllegalArgumentException(args[0]);
        }, args[1]);
    }
}
