import static java.nio.charset.StandardCharsets.*;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.util.*;
import java.util.concurrent.Callable;

public class Main {
    static final Random random = new Random(7);
    static final Map<String, Long> digests = new TreeMap<>();
    static final String[] ALPHABETS = {"a", "ab", "abc\0", "ab\u00e9\u00ff", "ab\u0100\uffff", "a\ud83d\ude00"};

    /** Adds a result, or the exception in its place, to the digest of its kind. */
    static void note(String kind, Callable<Object> body) {
        String text;
        try {
            text = Arrays.deepToString(new Object[] {body.call()});
        } catch (Exception e) {
            text = e instanceof NullPointerException ? "null" : e.toString();
        }
        long digest = digests.getOrDefault(kind, 0L);
        for (char c : text.toCharArray()) digest = digest * 1_000_003 + c;
        digests.put(kind, digest);
    }

    static String text(int most) {
        String alphabet = ALPHABETS[random.nextInt(ALPHABETS.length)];
        char[] units = new char[random.nextInt(most)];
        int plain = random.nextInt(most);
        for (int i = 0; i < units.length; i++) {
            units[i] = i < plain ? 'a' : alphabet.charAt(random.nextInt(alphabet.length()));
        }
        return new String(units);
    }

    static int index(int length) {
        int[] wild = {-1, Integer.MIN_VALUE, Integer.MAX_VALUE, length + 1};
        return random.nextInt(8) == 0 ? wild[random.nextInt(wild.length)] : random.nextInt(length + 1);
    }

    static void strings() {
        String a = text(random.nextInt(4) == 0 ? 600 : 100), b = random.nextBoolean() ? text(100) : text(4);
        int i = index(a.length()), j = index(a.length());
        int unit = new int[] {'a', 'b', 0, 0xe9, 0x100, 0x161, 0xffff, 0x1f600, -1}[random.nextInt(9)];
        note("charAt", () -> a.charAt(i));
        note("equals", () -> List.of(a.equals(b), a.equals(new String(a.toCharArray())), a.equals(null), a.equals(i)));
        note("hashCode", () -> List.of(a.hashCode(), a.hashCode(), a.length()));
        note("compareTo", () -> a.compareTo(b));
        note("startsWith", () -> List.of(a.startsWith(b), a.startsWith(b, i), a.endsWith(b)));
        note("indexOf", () -> List.of(a.indexOf(unit), a.indexOf(unit, i), a.lastIndexOf(unit), a.indexOf(b), a.indexOf(b, i)));
        note("builder", () -> new StringBuilder(a).append(b).append((char) unit).indexOf(b, i));
        String part = a.substring(a.length() * 3 / 4, a.length() * 7 / 8), twin = a.replace('b', 'c');
        note("indexOf", () -> List.of(a.indexOf(part), a.indexOf(part, j), (a + "\u0100").indexOf(part), twin.indexOf(part, i)));
        note("compareTo", () -> List.of(a.compareTo(twin), a.equals(twin), new StringBuilder(a).compareTo(new StringBuilder(twin))));
        note("Arrays.equals", () -> List.of(Arrays.equals(a.toCharArray(), twin.toCharArray()),
                Arrays.equals(a.getBytes(UTF_8), twin.getBytes(UTF_8)), Arrays.equals(a.chars().toArray(), null),
                Arrays.mismatch(a.chars().asLongStream().toArray(), twin.chars().asLongStream().toArray())));
        note("substring", () -> a.substring(i, j).concat(b));
        note("getChars", () -> {
            char[] out = new char[100];
            a.getChars(i, j, out, b.length());
            return out;
        });
        for (Charset charset : List.of(UTF_8, ISO_8859_1, US_ASCII)) {
            note("encode", () -> a.getBytes(charset));
            note("encode", () -> charset.decode(charset.encode(CharBuffer.wrap(a.toCharArray()))));
            note("decode", () -> new String(a.getBytes(UTF_8), charset));
        }
    }

    static void arrays() {
        char[] chars = text(100).toCharArray(), others = text(100).toCharArray();
        byte[] bytes = text(100).getBytes(UTF_8);
        int[] ints = random.ints(random.nextInt(40)).toArray();
        double[] doubles = random.doubles(random.nextInt(9)).map(x -> x < 0.3 ? Double.NaN : 0).toArray();
        int i = index(20), j = index(30), k = index(5);
        note("Arrays.hashCode", () -> List.of(Arrays.hashCode(chars), Arrays.hashCode(bytes), Arrays.hashCode(ints)));
        note("mismatch", () -> List.of(Arrays.mismatch(chars, others), Arrays.compare(chars, i, j, others, k, j)));
        note("mismatch", () -> Arrays.mismatch(doubles, Arrays.copyOf(doubles, 8)));
        Object[] kinds = {chars, bytes, ints, doubles, new String[30], new Object[] {"a", null, 1, "b"}, new Integer[9], "no"};
        Object from = kinds[random.nextInt(kinds.length)], to = random.nextBoolean() ? from : kinds[random.nextInt(kinds.length)];
        note("arraycopy", () -> { System.arraycopy(from, k, to, i / 8, j / 8); return to; });
        note("fill", () -> { Arrays.fill(bytes, i, j, (byte) -3); Arrays.fill(doubles, -0.0); return kinds; });
        note("fill", () -> { Arrays.fill(ints, i, j, k); Arrays.fill(chars, '\uffee'); return kinds; });
        note("fill", () -> { Arrays.fill((Object[]) kinds[4], i, j, k > 2 ? "s" : k > 1 ? null : k); return kinds; });
        note("checkIndex", () -> Objects.checkIndex(i, j));
    }

    static void base64() {
        byte[] bytes = new byte[random.nextInt(random.nextBoolean() ? 20 : 2000)];
        random.nextBytes(bytes);
        for (var encoder : List.of(Base64.getEncoder(), Base64.getUrlEncoder().withoutPadding(), Base64.getMimeEncoder())) {
            byte[] text = encoder.encode(bytes);
            note("base64", () -> text);
            if (text.length > 0 && random.nextBoolean()) text[random.nextInt(text.length)] = (byte) "=\n-+\u00e9".charAt(random.nextInt(5));
            for (var decoder : List.of(Base64.getDecoder(), Base64.getUrlDecoder(), Base64.getMimeDecoder())) {
                byte[] out = new byte[bytes.length + 9];
                note("base64", () -> { decoder.decode(text, out); return out; });
            }
        }
    }

    static void sorts(int length) {
        int[] ints = random.ints(length).map(n -> n >> length % 32).toArray();
        long[] longs = random.longs(length).toArray();
        int from = index(length / 4), to = length - index(length / 4);
        note("sort", () -> { Arrays.sort(ints, from, to); Arrays.parallelSort(longs); return List.of(Arrays.hashCode(ints), Arrays.hashCode(longs)); });
    }

    static void numbers() {
        double[] edges = {0.0, -0.0, -0.5, 0.5, 2.5, Double.NaN, Double.NEGATIVE_INFINITY, Double.MIN_VALUE, 0x1p52 + 1};
        double x = random.nextBoolean() ? edges[random.nextInt(edges.length)] : random.nextGaussian() * 9;
        long n = random.nextLong() >> random.nextInt(64) << random.nextInt(64), m = random.nextLong();
        note("rounding", () -> List.of(Math.floor(x), Math.ceil(x), Math.rint(x), Math.abs(x), Math.abs((float) x)));
        note("roots", () -> List.of(Math.sqrt(x), StrictMath.sqrt(x), Math.fma(x, n, 0.1), Math.fma((float) x, n, 0.1f)));
        note("bits", () -> List.of(Double.doubleToLongBits(x), Float.floatToIntBits(Float.intBitsToFloat((int) m))));
        note("long", () -> List.of(Long.numberOfLeadingZeros(n), Long.numberOfTrailingZeros(n), Long.bitCount(n),
                Long.reverseBytes(n), Long.rotateLeft(n, (int) m), Long.rotateRight(n, (int) m), Math.multiplyHigh(n, m)));
        int w = (int) n;
        note("int", () -> List.of(Integer.numberOfLeadingZeros(w), Integer.numberOfTrailingZeros(w), Integer.bitCount(w),
                Integer.reverseBytes(w), Integer.rotateLeft(w, (int) m), Integer.rotateRight(w, (int) m)));
    }

    static void atomics(Object array, Object a, Object b) {
        VarHandle handle = MethodHandles.arrayElementVarHandle(array.getClass());
        handle.setVolatile(array, 1, a);
        note("atomics", () -> List.of(handle.compareAndSet(array, 1, b, a), handle.compareAndExchange(array, 1, a, b),
                handle.getAndSetRelease(array, 1, a), handle.getAcquire(array, 1), handle.compareAndSet(array, 1, a, b)));
        note("atomics", () -> new Object[] {a instanceof Number ? handle.getAndAdd(array, 1, a) : null, array});
    }

    public static void main(String[] args) {
        for (int round = 0; round < 400; round++) {
            strings();
            arrays();
            numbers();
            base64();
            sorts(round % 200 == 199 ? 150_001 : round);
        }
        atomics(new boolean[3], true, false);
        atomics(new byte[3], (byte) -2, (byte) 100);
        atomics(new char[3], '\ufffe', 'b');
        atomics(new short[3], (short) -2, (short) 300);
        atomics(new int[3], -2, 1 << 20);
        atomics(new long[3], -2L, 1L << 40);
        atomics(new float[3], -0.0f, 1.5f);
        atomics(new double[3], Double.NaN, 1.5);
        atomics(new String[3], "a", "b");
        for (ByteOrder order : List.of(ByteOrder.BIG_ENDIAN, ByteOrder.LITTLE_ENDIAN)) {
            ByteBuffer direct = ByteBuffer.allocateDirect(99).order(order).put((byte) 1).putLong(-5).putShort((short) -3);
            direct.asIntBuffer().put(random.ints(9).toArray());
            note("buffers", () -> ByteBuffer.allocate(99).put(direct.clear()).putChar(97, '\ufedc').array());
        }
        digests.forEach((kind, digest) -> System.out.println(kind + " " + digest));
    }
}
