import java.util.*;
import java.util.function.*;

/** What Mutants damages. No class here can reach outside the VM, whatever its instructions become. */
class Seeds {
    static final Class<?>[] ALL = {
        Numbers.class, Arrays2.class, Handlers.class, Fields.class, Merges.class, Switches.class, Locks.class,
        Child.class, Lambdas.class, Point.class, Colour.class, Shape.class,
    };
}

class Numbers {
    public static long a(int i, Object o) {
        long l = i * 3L;
        double d = l / 2.0;
        float f = (float) d - i;
        for (int k = 0; k < 3; k++) l += (l << k) ^ (long) f % (k + 1) + (byte) i + (char) -i;
        return d > f ? l : -l + (short) (i >>> 2);
    }
}

class Arrays2 {
    public static int a(int i, Object o) {
        long[][] grid = new long[2][3];
        byte[] bytes = {1, 2};
        boolean[] flags = {true};
        Object[] all = {grid, bytes, new String[] {"s"}, o};
        long last = grid[1][i & 1] += bytes[i & 1]++;
        return all.length + (int) last + ((String[]) all[2])[0].length() + (flags[0] ? bytes[1] : 9);
    }
}

class Handlers {
    public static int a(int i, Object o) {
        Object kept = "k";
        try {
            try {
                kept = o.toString();
                return 10 / i;
            } finally {
                i += kept.hashCode();
            }
        } catch (ArithmeticException | NullPointerException e) {
            return kept == e ? 1 : i;
        }
    }
}

class Fields {
    static final int K = 70000;
    static long total;
    final int n;
    boolean z;
    byte b;
    double d;
    Fields next;

    Fields(int n, Fields next) {
        this.n = n;
        this.next = next;
    }

    public static long a(int i, Object o) {
        Fields f = new Fields(i, i > 0 ? new Fields(K, null) : null);
        f.z = i > 1;
        total += f.b += i;
        return (long) (f.d += total) + (f.next == null ? 0 : f.next.n) + (f.z ? 1 : 0);
    }
}

class Merges {
    public static String a(int i, Object o) {
        AbstractList<Object> list = i > 0 ? new ArrayList<>() : new LinkedList<>();
        CharSequence text = o instanceof String s ? s : new StringBuilder(i > 1 ? "x" : "y");
        Object[] array = i > 1 ? new Integer[1] : new Long[2];
        list.add(text);
        for (Object each : list) i += each.toString().length();
        return String.valueOf(i + array.length + text.length());
    }
}

class Switches {
    public static int a(int i, Object o) {
        switch (i) {
            case 0: i += 4;
            case 1: i *= 3; break;
            case 2: return 7;
            default: o = null;
        }
        return i + switch (i) { case 3 -> 1; case 1000 -> 2; case -5 -> 3; default -> o == null ? 4 : 5; };
    }
}

class Locks {
    public static synchronized int a(int i, Object o) {
        Object lock = new int[1];
        synchronized (lock) {
            synchronized (o) {
                return 6 / i;
            }
        }
    }
}

class Child extends ArrayList<Object> implements Comparable<Child> {
    Child(int n) {
        super(n > 1 ? n : 1);
    }

    Child() {
        this(2);
    }

    @Deprecated
    public int compareTo(Child other) throws IllegalStateException {
        removeRange(0, 0);
        return modCount - other.modCount + super.size();
    }

    public static int a(int i, Object o) {
        Comparable<Child> child = new Child();
        return child.compareTo((Child) new Child(i).clone());
    }
}

class Lambdas {
    public static String a(int i, Object o) {
        IntFunction<String> f = n -> n + ":" + i + o;
        Function<String, Integer> g = String::length;
        return f.apply(g.apply("abc"));
    }
}

record Point(int x, List<String> names) {
    public static String a(int i, Object o) {
        return new Point(i, List.of()).toString();
    }
}

enum Colour {
    RED, GREEN;

    public static int a(int i, Object o) {
        return values()[i & 1].ordinal();
    }
}

sealed interface Shape {
    final class Dot implements Shape {}

    default int size() {
        return one();
    }

    private int one() {
        return 1;
    }

    static int a(int i, Object o) {
        return o instanceof Shape shape ? shape.size() : i;
    }
}
