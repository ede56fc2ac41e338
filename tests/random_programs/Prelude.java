import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.*;

/** What the random methods call. */
class Prelude {
    static long hash;
    /** Grows as a method is called again and again, so that what was never seen happens once it is compiled. */
    static int round, phase;
    static int static_int = 5;
    static long static_long = 5;
    static float static_float = 5;
    static volatile double static_double = 5;

    static final int[] INTS = new int[40];
    static final byte[] BYTES = new byte[40];
    static final Object[] OBJECTS = {"text", 7, 8L, new int[2], new Square(3), new Circle(), null, new String[1]};
    static final Object[][] STORES = {new Object[2], new Shape[2], new Comparable<?>[2], new String[2]};
    static final String[] TEXTS = {"Merak", "", "Bakauheni", "Zürich", "東京湾"};
    static final Shape[] SHAPES = {new Square(2), new Circle(), new Cube(), x -> x ^ 5, new Square(-1), null};
    static final MethodHandle MANY;
    static final VarHandle FIELD;

    static {
        try {
            MANY = MethodHandles.insertArguments(MethodHandles.lookup().findStatic(Prelude.class, "many",
                    MethodType.methodType(long.class, Node.class, long.class, int.class, double.class, long.class, float.class)), 3, 1.5, 2L, 3f);
            FIELD = MethodHandles.lookup().findVarHandle(Node.class, "field_int", int.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    interface Shape {
        int area(int x);

        default int twice(int x) { return area(x) + area(x + 1); }
    }

    static class Square implements Shape {
        final int side;

        Square(int side) { this.side = side; }

        public int area(int x) { return x / (side + 1) + side; }
    }

    static final class Cube extends Square {
        Cube() { super(4); }

        public synchronized int area(int x) { return 6 * super.area(x); }
    }

    static class Circle implements Shape {
        public int area(int x) {
            if (x % 16 == 3) throw new IllegalStateException("circle");
            return 3 * x;
        }
    }

    static class Node {
        Node next;
        int field_int = 9;
        long field_long = 9;
        float field_float = 9;
        double field_double = 9;
        int[] ints = {1, 2, 3, 4};
        long[] longs = {1, 2, 3, 4};
        float[] floats = {1, 2, 3, 4};
        double[] doubles = {1, 2, 3, 4};

        Node(Node next, long value) {
            this.next = next;
            field_long = value;
        }

        double mix(int a, double b) { return new Node(this, a).field_long + b + field_int++; }
    }

    static final class Pair {
        int first;
        long second;
        Pair inner;

        Pair(int first, long second, Pair inner) {
            this.first = first;
            this.second = second;
            this.inner = inner;
        }
    }

    /** Below 1 at first, and below more as the phases pass. */
    static int rare(int x, int bound) { return Math.floorMod(x, Math.min(bound, 1 + phase * 2)); }

    static int apply(IntUnaryOperator operator, int x) { return operator.applyAsInt(x); }

    static int descend(int depth, int x) {
        try {
            return depth <= 0 ? 100 / (x % 9) : descend(depth - 1, x + 1) + 1;
        } finally {
            static_int++;
        }
    }

    static long many(Node n, long a, int b, double c, long d, float e) {
        note(c + e);
        return a + b - d + n.field_long;
    }

    static long handle(Node n, long a, int b) {
        try {
            return (long) MANY.invokeExact(n, a, b);
        } catch (RuntimeException e) {
            throw e;
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    /** Has another thread load a class and make an instance, while this one's frames wait. */
    static Object loadElsewhere(String name) {
        return elsewhere(() -> Class.forName(name).getDeclaredConstructor().newInstance());
    }

    static int bias, boundInPhase;

    /** Makes a method add `newBias` to its argument. A Rust host replaces this one, and rebinds that method instead. */
    static Object rebind(String method, int newBias) {
        bias = newBias;
        return null;
    }

    /** Rebinds on this thread or on another, while this one's frames wait. */
    static void rebindElsewhere(String method) {
        boundInPhase = phase;
        if (phase == 2) elsewhere(() -> rebind(method, 20));
        else rebind(method, 10 * phase);
    }

    static Object elsewhere(Callable<Object> work) {
        FutureTask<Object> task = new FutureTask<>(work);
        new Thread(task).start();
        try {
            return task.get();
        } catch (InterruptedException | ExecutionException e) {
            throw new AssertionError(e);
        }
    }

    static final int[] GUARDED = {0};

    /** Now and then another thread holds the lock first. */
    static int contended(int x) {
        if (round % 64 == 63 && GUARDED[0] != round) {
            Semaphore held = new Semaphore(0);
            int value = round;
            new Thread(() -> {
                synchronized (GUARDED) {
                    held.release();
                    Thread.yield();
                    GUARDED[0] = value;
                }
            }).start();
            held.acquireUninterruptibly();
        }
        synchronized (GUARDED) {
            return x + GUARDED[0];
        }
    }

    static void note(long value) { hash = hash * 31 + value; }

    static void note(double value) { note(Double.doubleToLongBits(value)); }

    static void note(RuntimeException e) {
        String message = String.valueOf(e.getMessage());
        note(e.getClass().getName().hashCode() + (e instanceof NullPointerException || message.contains("Lambda") ? 0 : message.hashCode()));
        if (round % 8 == 0) {
            for (StackTraceElement frame : e.getStackTrace()) note(frame.getMethodName().hashCode() + frame.getLineNumber());
        }
    }

    static void repeat(BiConsumer<Node, Node> test, int calls) {
        bias = boundInPhase = 0;
        for (round = 0; round < calls; round++) {
            phase = 4 * round / calls;
            test.accept(new Node(new Node(phase > 1 ? null : new Node(null, 4), 1), round), new Node(new Node(null, 5), 3));
        }
        System.out.println(hash + " " + Arrays.hashCode(INTS) + " " + Arrays.hashCode(BYTES));
    }
}
