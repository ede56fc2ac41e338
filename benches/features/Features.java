import java.io.*;
import java.lang.reflect.*;
import java.math.BigInteger;
import java.net.*;
import java.nio.*;
import java.nio.channels.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.security.MessageDigest;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.IntUnaryOperator;
import java.util.regex.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;

/** Parts of the platform, each on an input whose size is the row's `ops`. */
public class Features {
    static byte[] noise(int length) {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }

    public record Point(int x, String label) implements Serializable {}

    static long reflection(int size) throws Exception {
        long sum = 0;
        Class<?>[] classes = {String.class, ArrayList.class, Point.class, Thread.class, HashMap.class};
        var proxy = (IntUnaryOperator) java.lang.reflect.Proxy.newProxyInstance(Features.class.getClassLoader(),
            new Class<?>[] {IntUnaryOperator.class}, (self, method, arguments) -> (Integer) arguments[0] + 1);
        for (int i = 0; i < size; i++) {
            Class<?> c = Class.forName(classes[i % classes.length].getName());
            Object point = Point.class.getConstructor(int.class, String.class).newInstance(i, "p");
            sum += c.getDeclaredFields().length + c.getInterfaces().length + (Integer) Point.class.getMethod("x").invoke(point)
                + proxy.applyAsInt(i) + Array.getLength(Array.newInstance(c, i & 7));
        }
        return sum;
    }

    static int descend(int depth) {
        if (depth == 0) throw new IllegalStateException("bottom");
        try {
            return descend(depth - 1) + 1;
        } finally {
            Thread.onSpinWait();
        }
    }

    static long exceptions(int depth) {
        try {
            return descend(depth);
        } catch (IllegalStateException e) {
            return new RuntimeException(e).getCause().getStackTrace()[depth].getLineNumber();
        }
    }

    static final ExecutorService POOL = Executors.newFixedThreadPool(4, task -> {
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        return thread;
    });

    static void onFourThreads(Runnable task) throws Exception {
        for (var done : POOL.invokeAll(Collections.nCopies(4, Executors.callable(task)))) done.get();
    }

    static long monitors(int size) throws Exception {
        long[] count = {0};
        onFourThreads(() -> {
            for (int i = 0; i < size; i++) synchronized (count) { count[0] += i; }
        });
        return count[0];
    }

    static long locks(int size) throws Exception {
        long[] count = {0};
        var lock = new ReentrantLock();
        onFourThreads(() -> {
            for (int i = 0; i < size; i++) {
                lock.lock();
                try { count[0] += i; } finally { lock.unlock(); }
            }
        });
        return count[0];
    }

    static long concurrent(int size) throws Exception {
        var queue = new ArrayBlockingQueue<Integer>(64);
        var counts = new ConcurrentSkipListMap<Integer, Integer>();
        var consumer = POOL.submit(() -> {
            for (int i = 0; i < size; i++) counts.merge(queue.take() % 101, 1, Integer::sum);
            return counts.size();
        });
        var chain = CompletableFuture.completedFuture(0L);
        for (int i = 0; i < size; i++) {
            queue.put(i);
            if (i % 16 == 0) chain = chain.thenApplyAsync(n -> n + 1, POOL);
        }
        return consumer.get() + chain.get() + java.util.stream.IntStream.range(0, size).parallel().mapToLong(i -> i * i).sum();
    }

    static Row regex(int size) {
        String text = "On 2031-04-17 ana@example.org wrote: Krakatau, Sebesi and Sebuku. ".repeat(size / 66 + 1);
        Pattern pattern = Pattern.compile("(?i)\\b(\\w+)@([a-z.]+)|(\\d{4})-(\\d\\d)-\\d\\d|se(?:be|bu)\\w+");
        return ops -> pattern.matcher(text).replaceAll("<$1$3>").length() + text.split("[,.:]\\s").length;
    }

    static Row bigIntegers(int bits) {
        var random = new Random(1);
        BigInteger a = new BigInteger(bits, random), modulus = new BigInteger(bits, random).setBit(0);
        return ops -> a.modPow(BigInteger.valueOf(65537), modulus).add(a.pow(3).divide(modulus)).toString().hashCode();
    }

    static Row digests(int size) {
        byte[] bytes = noise(size);
        return ops -> {
            long sum = 0;
            for (String name : List.of("MD5", "SHA-1", "SHA-256", "SHA-512", "SHA3-256")) {
                sum += MessageDigest.getInstance(name).digest(bytes)[0];
            }
            return sum;
        };
    }

    static Row ciphers(int size) throws Exception {
        byte[] bytes = noise(size), sealed;
        var key = new SecretKeySpec(noise(32), "AES");
        var parameters = new GCMParameterSpec(128, noise(12));
        var cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(Cipher.ENCRYPT_MODE, key, parameters);
        sealed = cipher.doFinal(bytes);
        return ops -> {
            cipher.init(Cipher.DECRYPT_MODE, key, parameters);
            return cipher.doFinal(sealed)[0];
        };
    }

    static Row text(int size) {
        String text = "Selat Sunda, 24 km – dalam 20 m. ".repeat(size / 33 + 1);
        return ops -> {
            String encoded = Base64.getEncoder().encodeToString(text.getBytes(StandardCharsets.UTF_8));
            String back = new String(Base64.getDecoder().decode(encoded), StandardCharsets.UTF_8);
            return back.toUpperCase(Locale.ROOT).replace("KM", "mi").hashCode();
        };
    }

    static Row files(int size) throws Exception {
        Path file = Files.createTempFile("features", null);
        file.toFile().deleteOnExit();
        var channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE);
        ByteBuffer heap = ByteBuffer.wrap(noise(size)), mapped = channel.map(FileChannel.MapMode.READ_WRITE, 0, size);
        return ops -> {
            long sum = channel.write(heap.clear(), 0) + Files.readAllBytes(file).length + Files.size(file);
            for (int at = 0; at + 8 <= size; at += 8) sum += mapped.getLong(at);
            return sum;
        };
    }

    static Row sockets(int size) throws Exception {
        var server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        POOL.submit(() -> {
            Socket peer = server.accept();
            peer.setTcpNoDelay(true);
            return peer.getInputStream().transferTo(peer.getOutputStream());
        });
        var socket = new Socket(server.getInetAddress(), server.getLocalPort());
        socket.setTcpNoDelay(true);
        byte[] bytes = noise(size);
        return ops -> {
            socket.getOutputStream().write(bytes);
            return socket.getInputStream().readNBytes(size)[size - 1];
        };
    }

    static long serialization(int size) throws Exception {
        var points = new ArrayList<Point>();
        for (int i = 0; i < size; i++) points.add(new Point(i, "p" + i));
        var bytes = new ByteArrayOutputStream();
        try (var out = new ObjectOutputStream(bytes)) { out.writeObject(points); }
        return new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject().hashCode();
    }

    public static class Plugin implements IntUnaryOperator {
        public int applyAsInt(int n) { return List.of(n, n).size() + n; }
    }

    static Row classes() throws Exception {
        byte[] file = Features.class.getResourceAsStream("Features$Plugin.class").readAllBytes();
        int name = new String(file, StandardCharsets.ISO_8859_1).indexOf("Features$Plugin");
        return size -> {
            var loader = new ClassLoader() {
                Class<?> define() { return defineClass(null, file, 0, file.length); }
            };
            long sum = 0;
            for (int i = 0; i < size; i++) {
                System.arraycopy(Integer.toString(1_000_000 + i).getBytes(), 0, file, name + 8, 7);
                sum += ((IntUnaryOperator) loader.define().getConstructor().newInstance()).applyAsInt(i);
            }
            return sum;
        };
    }

    record Node(Node left, Node right, long[] data) {
        static Node tree(int depth) {
            return depth == 0 ? new Node(null, null, new long[6]) : new Node(tree(depth - 1), tree(depth - 1), null);
        }
    }

    /** Keeps `size` trees of 112 KiB, and replaces a few at a time. */
    static Row liveHeap(int size) {
        Node[] trees = new Node[size];
        Arrays.setAll(trees, i -> Node.tree(10));
        var random = new Random(2);
        return ops -> {
            for (int i = 0; i < 20; i++) trees[random.nextInt(size)] = Node.tree(10);
            return trees.length;
        };
    }

    public static void main(String[] args) throws Throwable {
        int size = Integer.parseInt(args[1]);
        Row.serve(switch (args[0].substring(0, args[0].lastIndexOf('-'))) {
            case "reflection" -> Features::reflection;
            case "exceptions" -> Features::exceptions;
            case "monitors" -> Features::monitors;
            case "locks" -> Features::locks;
            case "concurrent" -> Features::concurrent;
            case "regex" -> regex(size);
            case "big-integers" -> bigIntegers(size);
            case "digests" -> digests(size);
            case "ciphers" -> ciphers(size);
            case "text" -> text(size);
            case "files" -> files(size);
            case "sockets" -> sockets(size);
            case "serialization" -> Features::serialization;
            case "classes" -> classes();
            case "live-heap" -> liveHeap(size);
            default -> throw new IllegalArgumentException(args[0]);
        }, args[1]);
    }
}
