import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;

public class Main extends Show {
    static final Class<?>[] PRIMITIVES =
        {boolean.class, byte.class, char.class, short.class, int.class, long.class, float.class, double.class};
    static final Object[] VALUES = {true, (byte) -1, 'a', (short) -2, 1 << 24 | 1, 1L << 53 | 1, 1.5f, 2.5, "text", null};

    static boolean same(boolean value) { return value; }
    static byte same(byte value) { return value; }
    static char same(char value) { return value; }
    static short same(short value) { return value; }
    static int same(int value) { return value; }
    static long same(long value) { return value; }
    static float same(float value) { return value; }
    static double same(double value) { return value; }

    sealed interface Shape { default String name() { return "shape"; } }
    record Box<T>(T item, int... sizes) implements Shape {}
    abstract static class Partial { Partial() {} }

    static Object outcome(Value value) {
        try {
            return value.get();
        } catch (Throwable thrown) {
            return thrown.getClass().getSimpleName();
        }
    }

    static void conversions() throws Exception {
        for (Class<?> type : PRIMITIVES) {
            Method same = Main.class.getDeclaredMethod("same", type);
            Object array = Array.newInstance(type, 1);
            List<Object> calls = new ArrayList<>(), stores = new ArrayList<>();
            for (Object value : VALUES) {
                calls.add(outcome(() -> same.invoke(null, value)));
                if (value != null) stores.add(outcome(() -> { Array.set(array, 0, value); return Array.get(array, 0); }));
            }
            say(type.getName(), calls, stores, outcome(() -> Array.getFloat(array, 0)), outcome(() -> Array.getChar(array, 0)),
                outcome(() -> { Array.setShort(array, 0, (short) -3); return Array.get(array, 0); }));
        }
    }

    static void arrays() {
        message("null into ints", () -> Array.set(new int[1], 0, null));
        message("not an array", () -> Array.getLength("text"));
        message("not primitive", () -> Array.getInt(new Integer[] {1}, 0));
        message("wrong element", () -> Array.set(new String[1], 0, 1));
        attempt("past the end", () -> Array.get(new long[1], 1));
        attempt("void", () -> Array.newInstance(void.class, 1));
        message("negative", () -> Array.newInstance(int.class, 0, -2));
        attempt("no dimensions", () -> Array.newInstance(int.class));
        attempt("255 dimensions", () -> Array.newInstance(int.class, new int[255]));
        attempt("256 dimensions", () -> Array.newInstance(int[].class, new int[255]));
    }

    public static void main(String[] args) throws Throwable {
        conversions();
        arrays();
        Method name = Shape.class.getMethod("name");
        value("default method", () -> name.invoke(new Box<>(1)));
        attempt("wrong receiver", () -> name.invoke("text"));
        attempt("null receiver", () -> name.invoke(null));
        attempt("too many", () -> name.invoke(new Box<>(1), 1));
        value("abstract class", () -> Partial.class.getDeclaredConstructor().newInstance());
        value("invokeExact", () -> MethodHandle.class.getMethod("invokeExact", Object[].class)
            .invoke(MethodHandles.zero(int.class), (Object) new Object[0]));
        Runnable lambda = () -> {};
        class Local {}
        for (Class<?> type : List.of(void.class, int[][].class, Box.class, Box[].class, Shape.class, Local.class,
                                     new Object() {}.getClass()))
            say(type.getName(), type.getModifiers(), type.getSuperclass(), type.getInterfaces(), type.getSimpleName(),
                type.getDeclaringClass(), type.getEnclosingMethod(), type.getNestHost(), type.getPermittedSubclasses(),
                type.getRecordComponents(), type.getSigners(), type.getProtectionDomain() == Main.class.getProtectionDomain());
        say("hidden", lambda.getClass().getNestHost(), lambda.getClass().arrayType().getName().contains("/0x"));
        say("packages", Package.getPackage("java.util"), Package.getPackage("no.such"), Package.getPackage("javax.crypto.spec"),
            List.of(Package.getPackages()).contains(String.class.getPackage()));
        class Context extends SecurityManager { Class<?> top() { return getClassContext()[0]; } }
        say("class context", new Context().top());
        say("generic component", Box.class.getRecordComponents()[0].getGenericSignature());
        say("parameters", (Object[]) Box.class.getDeclaredConstructors()[0].getParameters());
        for (String missing : List.of("[V", "[Lnone;", "java/lang/String", "int", "[[", ""))
            attempt("forName " + missing, () -> Class.forName(missing));
    }
}
