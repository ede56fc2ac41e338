import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.*;
import java.util.function.DoubleUnaryOperator;
import java.util.zip.*;

public class Main {
    static final Random random = new Random(11);
    static final Map<String, Long> digests = new TreeMap<>();
    static final double[] EDGES = {0.0, -0.0, 1, -1, 2, -2, 0.5, -3, 10, 710, -746, 1e300, Math.PI, Double.MIN_VALUE,
            Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY};

    static void note(String kind, long value) {
        digests.merge(kind, value, (before, next) -> before * 1_000_003 + next);
    }

    static int size(int most) {
        return random.nextInt(most) >> random.nextInt(8);
    }

    static void sums() throws Exception {
        byte[] bytes = new byte[size(12_000)];
        random.nextBytes(bytes);
        int start = random.nextInt(bytes.length + 1), count = random.nextInt(bytes.length - start + 1);
        ByteBuffer direct = ByteBuffer.allocateDirect(bytes.length).put(bytes);
        for (Checksum sum : List.of(new CRC32(), new CRC32C(), new Adler32())) {
            sum.update(bytes, start, count);
            sum.update(random.nextInt());
            sum.update(direct.position(start));
            sum.update(bytes);
            note(sum.getClass().getName(), sum.getValue());
        }
        for (String name : List.of("MD5", "SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512", "SHA3-256")) {
            MessageDigest digest = MessageDigest.getInstance(name);
            digest.update(bytes, start, count);
            MessageDigest twin = (MessageDigest) digest.clone();
            note(name, Arrays.hashCode(digest.digest(bytes)));
            note(name, Arrays.hashCode(digest.digest(twin.digest())));
        }
    }

    /** Runs of ones make the carries go far. */
    static BigInteger number(int most) {
        int bits = 1 + (random.nextBoolean() ? size(most) : size(most) | 31);
        BigInteger ones = BigInteger.ONE.shiftLeft(bits).subtract(BigInteger.ONE);
        return random.nextInt(3) == 0 ? ones.clearBit(random.nextInt(2 * bits)) : new BigInteger(bits, random);
    }

    static void products() {
        BigInteger x = number(9000), y = number(9000), modulus = number(2500).add(BigInteger.ONE);
        note("multiply", x.multiply(y.negate()).hashCode());
        note("square", x.multiply(x).hashCode() ^ y.pow(3).hashCode());
        note("modPow", x.modPow(number(200), modulus).hashCode());
        note("modPow", y.modPow(number(200), modulus.setBit(0)).hashCode());
    }

    /** Each of the two is within an ulp of the truth, and the special cases are exact. */
    static void near(String name, double x, double ours, double strict) {
        boolean isSpecial = strict == 0 || !Double.isFinite(strict);
        if (isSpecial ? Double.compare(ours, strict) != 0 : !(Math.abs(ours - strict) <= Math.ulp(strict))) {
            throw new AssertionError(name + " of " + x + " is " + ours + ", not " + strict);
        }
        note("StrictMath." + name, Double.doubleToLongBits(strict));
    }

    static void functions(double x, double y) {
        near("sin", x, Math.sin(x), StrictMath.sin(x));
        near("cos", x, Math.cos(x), StrictMath.cos(x));
        near("tan", x, Math.tan(x), StrictMath.tan(x));
        near("exp", x, Math.exp(x), StrictMath.exp(x));
        near("log", x, Math.log(x), StrictMath.log(x));
        near("pow", x, Math.pow(x, y), StrictMath.pow(x, y));
    }

    /** The functions must not fall where the true ones rise. */
    static void rises(DoubleUnaryOperator function, double x) {
        if (function.applyAsDouble(Math.nextUp(x)) < function.applyAsDouble(x)) throw new AssertionError("falls at " + x);
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 150; round++) {
            sums();
            products();
        }
        note("huge modPow", number(99).modPow(BigInteger.valueOf(65537), new BigInteger(17_000, random).setBit(0)).hashCode());
        for (double x : EDGES) for (double y : EDGES) functions(x, y);
        for (int round = 0; round < 5000; round++) {
            functions(Math.scalb(random.nextDouble() - 0.5, random.nextInt(60) - 30), random.nextDouble() * 20 - 10);
            for (DoubleUnaryOperator function : List.<DoubleUnaryOperator>of(Math::sin, Math::tan, Math::exp, Math::log)) {
                rises(function, random.nextDouble() * 1.5);
            }
            note("whole powers", (long) Math.pow(random.nextInt(19) - 9, random.nextInt(16)));
        }
        digests.forEach((kind, digest) -> System.out.println(kind + " " + digest));
    }
}
