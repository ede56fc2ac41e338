import java.lang.invoke.*;
import java.nio.charset.StandardCharsets;
import java.util.*;

public class Main extends Show {
    public static class Token {}
    public static class Source {
        public static Token field;
        public static int gone1;
        public static Token make() { return null; }
        public Token take() { return null; }
        public void plain() {}
        public static void fixed() {}
    }
    public interface Given { default Token ge1() { return null; } }

    public static class ReadsField implements Runnable { public void run() { Objects.isNull(Source.field); } }
    public static class CallsMethod implements Runnable { public void run() { Source.make(); } }
    public static class Overrides extends Source implements Runnable {
        public Token take() { return null; }
        public void run() {}
    }
    public interface Wanting { Token got(); }
    public static class Inherits implements Wanting, Given, Runnable {
        public Token got() { return null; }
        public void run() {}
    }
    public static class MissesField implements Runnable { public void run() { Source.gone1++; } }
    public static class CallsStatic implements Runnable { public void run() { new Source().plain(); } }
    public static class Stranger implements Runnable { public void run() { Main.secret(); } }

    private static void secret() {}

    /** Defines the named classes itself, each with one name in its file replaced. */
    static class Splitter extends ClassLoader {
        final Map<String, String[]> own = new HashMap<>();

        Splitter() { super("splitter", Main.class.getClassLoader()); }

        Splitter with(Class<?> type, String... replacement) {
            own.put(type.getName(), replacement);
            return this;
        }

        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            String[] replacement = own.get(name);
            if (replacement == null) return super.loadClass(name, resolve);
            if (findLoadedClass(name) != null) return findLoadedClass(name);
            try (var in = getResourceAsStream(name + ".class")) {
                String file = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
                if (replacement.length > 0) file = file.replace(replacement[0], replacement[1]);
                return defineClass(name, file.getBytes(StandardCharsets.ISO_8859_1), 0, file.length());
            } catch (java.io.IOException error) {
                throw new ClassNotFoundException(name, error);
            }
        }
    }

    /** Runs a class in a loader that has its own Token. */
    static void run(Class<?> type, Splitter loader) throws Exception {
        loader.with(Token.class).own.putIfAbsent(type.getName(), new String[0]);
        loader.loadClass(Token.class.getName());
        try {
            ((Runnable) loader.loadClass(type.getName()).getConstructor().newInstance()).run();
            say(type.getSimpleName(), "done");
        } catch (LinkageError error) {
            say(type.getSimpleName(), error.toString().replaceAll("@[0-9a-f]+", "@"));
        }
    }

    public static void main(String[] args) throws Throwable {
        new Token();
        run(ReadsField.class, new Splitter());
        run(CallsMethod.class, new Splitter());
        run(Overrides.class, new Splitter());
        // Only a default method, from another loader's interface, implements the class's own interface.
        run(Inherits.class, new Splitter().with(Wanting.class, "got", "ge1"));
        run(MissesField.class, new Splitter().with(MissesField.class, "gone1", "gone2"));
        run(CallsStatic.class, new Splitter().with(CallsStatic.class, "plain", "fixed"));
        run(Stranger.class, new Splitter());
        value("public lookup", () -> MethodHandles.publicLookup().findStatic(Main.class, "secret", MethodType.methodType(void.class)));
    }
}
