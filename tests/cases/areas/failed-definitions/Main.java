import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup.ClassOption;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.Consumer;

import org.objectweb.asm.ClassWriter;
import static org.objectweb.asm.Opcodes.*;

public class Main extends Show {
    public static class Token {}
    public static class Base {
        public static Token token = new Token();
        public final void fixed() {}
    }
    public sealed interface Closed {}
    record Only() implements Closed {}

    static class Definer extends ClassLoader {
        static { registerAsParallelCapable(); }
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    /** A thousand of these would not fit in the metaspace. */
    static byte[] large(String name, String parent, Consumer<ClassWriter> members, String... interfaces) {
        return Gen.build(V17, ACC_PUBLIC, name, parent, members.andThen(w -> w.newUTF8("x".repeat(60_000))), interfaces);
    }

    static void repeat(String label, Action action) throws Throwable {
        Set<String> outcomes = new TreeSet<>();
        for (int i = 0; i < 1000; i++) {
            try {
                action.run();
                outcomes.add("defined");
            } catch (LinkageError error) {
                outcomes.add(error.getClass().getName());
            }
        }
        say(label, outcomes);
    }

    public static void main(String[] args) throws Throwable {
        Definer definer = new Definer();
        Consumer<ClassWriter> empty = w -> {};
        Map<String, byte[]> bad = new LinkedHashMap<>();
        bad.put("format", large("Bad", Gen.OBJECT, w -> w.visitField(0, "a;b", "I", null, null)));
        bad.put("missing superclass", large("Bad", "Missing", empty));
        bad.put("final superclass", large("Bad", "java/lang/String", empty));
        bad.put("inaccessible superclass", large("Bad", "java/lang/AbstractStringBuilder", empty));
        bad.put("sealed interface", large("Bad", Gen.OBJECT, empty, "Main$Closed"));
        bad.put("final method", large("Bad", "Main$Base", w -> w.visitMethod(ACC_PUBLIC | ACC_NATIVE, "fixed", "()V", null, null)));
        for (var entry : bad.entrySet()) {
            repeat(entry.getKey(), () -> definer.define(entry.getValue()));
            repeat("  hidden", () -> MethodHandles.lookup().defineHiddenClass(entry.getValue(), true, ClassOption.STRONG));
        }

        byte[] good = large("Good", Gen.OBJECT, w -> Gen.method(w, ACC_PUBLIC | ACC_STATIC, "run", "()V", 1, 0, m -> {
            m.visitFieldInsn(GETSTATIC, "Main$Base", "token", "LMain$Token;");
            m.visitInsn(RETURN);
        }));
        definer.define(good).getMethod("run").invoke(null);
        repeat("duplicate", () -> definer.define(good));
        byte[] token = large("Main$Token", Gen.OBJECT, empty);
        repeat("constraint", () -> definer.define(token));

        // HotSpot keeps a strong hidden class that does not verify.
        byte[] unverifiable = large("Bad", Gen.OBJECT, w -> Gen.method(w, ACC_STATIC, "m", "()V", 1, 0, m -> Gen.ops(m, POP)));
        ClassOption[] options = System.getProperty("java.vm.name").contains("Sunda") ? new ClassOption[] {ClassOption.STRONG} : new ClassOption[0];
        repeat("unverifiable", () -> MethodHandles.lookup().defineHiddenClass(unverifiable, true, options));

        ExecutorService pool = Executors.newFixedThreadPool(4);
        int winners = 0;
        for (int i = 0; i < 200; i++) {
            byte[] bytes = Gen.build(V17, ACC_PUBLIC, "Raced" + i, Gen.OBJECT, empty);
            for (Future<Class<?>> result : pool.<Class<?>>invokeAll(Collections.nCopies(4, () -> definer.define(bytes)))) {
                try {
                    winners += result.get() == definer.loadClass("Raced" + i) ? 1 : 0;
                } catch (ExecutionException lost) {
                    if (lost.getCause().getClass() != LinkageError.class) throw lost;
                }
            }
        }
        pool.shutdown();
        System.gc();
        say("winners", winners);
    }
}
