import java.io.*;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.Callable;

/** Goes up to each limit or past it, and prints what came of that. */
public class Limits {
    /** Defines C0, C1 and so on as they are asked for. Each extends the one before, or as an interface the two before. */
    static class Chain extends ClassLoader {
        final boolean ofInterfaces;

        Chain(boolean ofInterfaces) {
            this.ofInterfaces = ofInterfaces;
        }

        @Override
        protected Class<?> findClass(String name) {
            int n = Integer.parseInt(name.substring(1));
            var bytes = new ByteArrayOutputStream();
            try (var out = new DataOutputStream(bytes)) {
                out.writeInt(0xcafebabe);
                out.writeInt(61);
                out.writeShort(9);
                int index = 1;
                for (String each : List.of(name, "java/lang/Object", "C" + (n - 1), "C" + (n - 2))) {
                    out.write(1);
                    out.writeUTF(each);
                    out.write(7);
                    out.writeShort(index);
                    index += 2;
                }
                int[] rest = !ofInterfaces ? new int[] {1, 2, n > 0 ? 6 : 4, 0}
                        : n > 1 ? new int[] {0x601, 2, 4, 2, 6, 8} : new int[] {0x601, 2, 4, 0};
                for (int word : rest) out.writeShort(word);
                out.write(new byte[6]);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            return defineClass(name, bytes.toByteArray(), 0, bytes.size());
        }

        /** From the top down, so that loading does not recurse. */
        String use(int length) throws Exception {
            for (int n = 0; n < length; n++) loadClass("C" + n);
            Class<?> last = Class.forName("C" + (length - 1), true, this);
            return last.getName() + " " + loadClass("C0").isAssignableFrom(last);
        }
    }

    static void attempt(String what, Callable<Object> action) {
        Object outcome;
        try {
            outcome = action.call();
        } catch (Throwable e) {
            outcome = e instanceof OutOfMemoryError ? e.toString().replaceAll(" \\d.*", "") : e.getClass().getName();
        }
        System.out.println(what + ": " + outcome);
    }

    public static void main(String[] args) {
        attempt("the longest array", () -> new byte[Integer.MAX_VALUE]);
        attempt("an array past the heap", () -> new long[1 << 30]);
        attempt("a grid past the heap", () -> new int[1 << 12][1 << 14][1 << 14]);
        attempt("255 dimensions", () -> Array.newInstance(int.class, new int[255]).getClass().getName().length());
        attempt("256 dimensions", () -> Array.newInstance(int.class, new int[256]));
        attempt("a class name of 64 KiB", () -> Class.forName("x".repeat(65536)));
        attempt("a direct buffer past the heap", () -> ByteBuffer.allocateDirect(1 << 30));
        attempt("1,000 superclasses", () -> new Chain(false).use(1000));
        attempt("200 interfaces in diamonds", () -> new Chain(true).use(200));
        attempt("loading that recurses", () -> new Chain(false).loadClass("C100000"));
        attempt("a full method area", () -> {
            for (List<Object> kept = new ArrayList<>(); ; ) kept.add(new Chain(false).loadClass("C50"));
        });
        attempt("afterwards", () -> new Chain(false).use(10));
    }
}
