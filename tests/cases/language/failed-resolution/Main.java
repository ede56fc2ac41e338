import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

import org.objectweb.asm.*;
import static org.objectweb.asm.Opcodes.*;

public class Main extends Show {
    public static class Target {
        private static int hidden;
        private static void secret() {}
        public void plain() {}
    }
    public static class Heir extends Parent {}
    public static class Parent {
        public static final Object FIXED = null;
        Parent() {}
        private Parent(int hidden) {}
        public Parent(long open) {}
    }
    public interface Face { static void fixed() {} }

    public sealed interface Closed { void run(); }
    record Only() implements Closed { public void run() {} }

    static int bootstraps;

    public static Object bootstrap(MethodHandles.Lookup lookup, String name, Object type) {
        bootstraps++;
        switch (name) {
            case "silent": throw new NoSuchFieldError();
            case "linkage": throw new LinkageError("try " + bootstraps, new IllegalStateException("why", new Error()));
            case "error": throw new AssertionError("try " + bootstraps);
            default: throw new IllegalStateException("try " + bootstraps);
        }
    }

    static final Handle BOOTSTRAP = new Handle(H_INVOKESTATIC, "Main", "bootstrap",
        "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/Object;", false);
    static final byte[] LATE = Gen.build(V11, ACC_PUBLIC, "Late", Gen.OBJECT, w -> {});

    static byte[] user(Consumer<MethodVisitor> code) {
        return Gen.build(V11, ACC_PUBLIC, "User", Gen.OBJECT, w -> Gen.method(w, ACC_PUBLIC | ACC_STATIC, "run", "()V", 2, 0, m -> {
            code.accept(m);
            m.visitInsn(RETURN);
        }));
    }

    static String outcome(Gen loader) {
        try {
            loader.run("User");
            return "done";
        } catch (Throwable thrown) {
            List<String> chain = new ArrayList<>();
            for (Throwable t = thrown; t != null; t = t.getCause()) chain.add(t.toString());
            return chain.toString().replaceAll("@[0-9a-f]+", "@");
        }
    }

    /** Runs the code twice. The class `Late` can be found only the second time. */
    static void twice(String label, Consumer<MethodVisitor> code) {
        Gen loader = new Gen().add("User", user(code));
        bootstraps = 0;
        say(label, outcome(loader));
        say("  again", outcome(loader.add("Late", LATE)), bootstraps);
    }

    static void constant(String label, Object constant) {
        twice(label, m -> m.visitLdcInsn(constant));
    }

    static void handle(String label, int kind, String owner, String name, String descriptor) {
        constant("handle, " + label, new Handle(kind, owner, name, descriptor, false));
    }

    static void lambda(String label, String face, String descriptor, String ofTarget) {
        Handle factory = new Handle(H_INVOKESTATIC, "java/lang/invoke/LambdaMetafactory", "metafactory",
            "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/invoke/MethodType;Ljava/lang/invoke/MethodType;"
                + "Ljava/lang/invoke/MethodHandle;Ljava/lang/invoke/MethodType;)Ljava/lang/invoke/CallSite;", false);
        Type type = Type.getMethodType(descriptor);
        Handle target = new Handle(H_INVOKESTATIC, "Body", "body", ofTarget, false);
        Gen loader = new Gen()
            .add("Body", Gen.build(V11, ACC_PUBLIC, "Body", Gen.OBJECT,
                w -> w.visitMethod(ACC_PUBLIC | ACC_STATIC | ACC_NATIVE, "body", ofTarget, null, null)))
            .add("User", user(m -> m.visitInvokeDynamicInsn("run", "()L" + face + ";", factory, type, target, type)));
        value(label, () -> loader.run("User"));
    }

    /** Two threads resolve one constant. The loader fails one of them, and lets `first` finish before the other. */
    static void race(boolean failureIsFirst) throws Exception {
        CountDownLatch entered = new CountDownLatch(1), finished = new CountDownLatch(1);
        class Racing extends ClassLoader {
            static { registerAsParallelCapable(); }
            final AtomicInteger requests = new AtomicInteger();

            Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }

            public Class<?> loadClass(String name) throws ClassNotFoundException {
                if (!name.equals("Late")) return super.loadClass(name);
                boolean isSlow = requests.getAndIncrement() == 0;
                if (isSlow) {
                    entered.countDown();
                    try { finished.await(); } catch (InterruptedException e) { throw new AssertionError(e); }
                }
                if (isSlow != failureIsFirst) throw new ClassNotFoundException(name);
                return define(LATE);
            }
        }
        var run = new Racing().define(user(m -> m.visitLdcInsn(Type.getObjectType("Late")))).getMethod("run");
        Thread slow = new Thread(() -> value("  slow", () -> run.invoke(null)));
        slow.start();
        entered.await();
        value("race", () -> run.invoke(null));
        finished.countDown();
        slow.join();
        value("  later", () -> run.invoke(null));
    }

    public static void main(String[] args) throws Exception {
        constant("class", Type.getObjectType("Late"));
        constant("array class", Type.getType("[[LLate;"));
        twice("field's class", m -> m.visitFieldInsn(GETSTATIC, "Late", "f", "I"));
        twice("missing field", m -> m.visitFieldInsn(GETSTATIC, "Main$Target", "gone", "I"));
        twice("private field", m -> m.visitFieldInsn(GETSTATIC, "Main$Target", "hidden", "I"));
        twice("missing method", m -> m.visitMethodInsn(INVOKESTATIC, "Main$Target", "gone", "()V", false));
        twice("private method", m -> m.visitMethodInsn(INVOKESTATIC, "Main$Target", "secret", "()V", false));
        twice("interface method", m -> m.visitMethodInsn(INVOKESTATIC, "Main$Face", "gone", "()V", true));
        twice("inherited field, not static", m -> { m.visitInsn(ACONST_NULL); m.visitFieldInsn(GETFIELD, "Main$Heir", "FIXED", "Ljava/lang/Object;"); });
        twice("inherited field, final", m -> { m.visitInsn(ACONST_NULL); m.visitFieldInsn(PUTSTATIC, "Main$Heir", "FIXED", "Ljava/lang/Object;"); });
        twice("static, as a class's", m -> m.visitMethodInsn(INVOKESTATIC, "Main$Face", "gone", "()V", false));
        twice("virtual, as a class's", m -> { m.visitInsn(ACONST_NULL); m.visitMethodInsn(INVOKEVIRTUAL, "Main$Face", "fixed", "()V", false); });
        twice("polymorphic call's type", m -> {
            m.visitInsn(ACONST_NULL);
            m.visitMethodInsn(INVOKEVIRTUAL, "java/lang/invoke/MethodHandle", "invoke", "()LNever;", false);
        });
        handle("inherited constructor", H_NEWINVOKESPECIAL, "Main$Heir", "<init>", "(J)V");
        handle("inherited constructor, private", H_NEWINVOKESPECIAL, "Main$Heir", "<init>", "(I)V");
        constant("method type", Type.getMethodType("(LLate;)V"));
        constant("method type, inaccessible", Type.getMethodType("(LShow;)V"));
        handle("class", H_INVOKESTATIC, "Late", "m", "()V");
        handle("method and type", H_INVOKESTATIC, "Main$Target", "gone", "(LLate;)V");
        handle("field and type", H_GETSTATIC, "Main$Target", "gone", "LLate;");
        handle("constructor", H_NEWINVOKESPECIAL, "Main$Target", "<init>", "(I)V");
        handle("private method", H_INVOKESTATIC, "Main$Target", "secret", "()V");
        handle("not static", H_INVOKESTATIC, "Main$Target", "plain", "()V");
        handle("interface", H_INVOKESTATIC, "Main$Face", "fixed", "()V");
        handle("polymorphic", H_INVOKEVIRTUAL, "java/lang/invoke/MethodHandle", "invoke", "(LLate;)V");
        handle("var handle", H_INVOKEVIRTUAL, "java/lang/invoke/VarHandle", "get", "(I)J");
        handle("array clone", H_INVOKEVIRTUAL, "[I", "clone", "()Ljava/lang/Object;");
        constant("dynamic, type", new ConstantDynamic("name", "LLate;", BOOTSTRAP));
        twice("call site, type", m -> m.visitInvokeDynamicInsn("name", "()LLate;", BOOTSTRAP));
        for (String name : List.of("silent", "linkage", "error", "exception")) {
            constant("dynamic, " + name, new ConstantDynamic(name, "I", BOOTSTRAP));
            twice("call site, " + name, m -> m.visitInvokeDynamicInsn(name, "()V", BOOTSTRAP));
        }
        lambda("lambda, sealed", "Main$Closed", "()V", "()V");
        // As longs, the parameters take more slots than a method can have.
        lambda("lambda, too wide", "java/lang/Runnable", "(" + "J".repeat(150) + ")V", "(" + "Ljava/lang/Long;".repeat(150) + ")V");
        race(true);
        race(false);
    }
}
