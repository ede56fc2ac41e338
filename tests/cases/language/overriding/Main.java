import java.util.Random;

import static org.objectweb.asm.Opcodes.*;

public class Main extends Show {
    static final int NONE = -1;
    static final int[] ACCESS = {ACC_PUBLIC, ACC_PROTECTED, 0, 0, 0, ACC_PRIVATE, NONE};

    /** A chain of classes whose `m` gives their depth. Prints what each class's call of its own `m` runs on the last. */
    static void chain(String[] packages, int[] access, int[] versions) throws Throwable {
        Gen loader = new Gen();
        StringBuilder label = new StringBuilder(), selected = new StringBuilder();
        int last = packages.length - 1;
        for (int i = 0; i <= last; i++) {
            int depth = i;
            String name = packages[i] + "/C" + i, parent = i == 0 ? Gen.OBJECT : packages[i - 1] + "/C" + (i - 1);
            label.append(packages[i]).append(':').append(access[i]).append(':').append(versions[i]).append(' ');
            loader.add(name, Gen.build(versions[i], ACC_PUBLIC | ACC_SUPER, name, parent, w -> {
                Gen.constructor(w, parent);
                if (access[depth] == NONE) return;
                Gen.method(w, access[depth], "m", "()I", 1, 1, m -> Gen.ops(m, ICONST_0 + depth, IRETURN));
                Gen.method(w, ACC_PUBLIC | ACC_STATIC, "run", "(L" + name + ";)I", 1, 1, m -> {
                    m.visitVarInsn(ALOAD, 0);
                    m.visitMethodInsn(INVOKEVIRTUAL, name, "m", "()I", false);
                    m.visitInsn(IRETURN);
                });
            }));
        }
        Object receiver = loader.loadClass(packages[last] + ".C" + last).getConstructor().newInstance();
        for (int i = 0; i <= last; i++) {
            selected.append(access[i] == NONE ? "-" : loader.run(packages[i] + ".C" + i, receiver));
        }
        say(label.toString(), selected);
    }

    public interface Plain { void m(); }
    public interface Defaults { default void other() {} }

    /** `Sub` extends `Base`, and neither has `m`. */
    static void missing(String label, String[] ofBase, String[] ofSub) throws Exception {
        Gen loader = new Gen()
            .add("p/Base", Gen.build(V11, ACC_PUBLIC, "p/Base", Gen.OBJECT, w -> Gen.constructor(w, Gen.OBJECT), ofBase))
            .add("p/Sub", Gen.build(V11, ACC_PUBLIC, "p/Sub", "p/Base", w -> {
                Gen.constructor(w, "p/Base");
                Gen.method(w, ACC_PUBLIC | ACC_STATIC, "run", "()V", 2, 0, m -> {
                    Gen.make(m, "p/Sub");
                    m.visitMethodInsn(INVOKEVIRTUAL, "p/Sub", "m", "()V", false);
                    m.visitInsn(RETURN);
                });
            }, ofSub));
        Plain receiver = (Plain) loader.loadClass("p.Sub").getConstructor().newInstance();
        message(label, () -> receiver.m());
        message("  virtual", () -> loader.run("p.Sub"));
    }

    public static void main(String[] args) throws Throwable {
        for (int version : new int[] {V1_6, V1_7}) {
            chain(new String[] {"p", "p", "q"}, new int[] {ACC_PUBLIC, 0, ACC_PUBLIC}, new int[] {V1_8, V1_8, version});
        }
        Random random = new Random(1);
        for (int i = 0; i < 400; i++) {
            int length = 3 + random.nextInt(3);
            // HotSpot crashes on some subclasses of old classes, so only the last may be old.
            int[] versions = {V1_7, V1_7, V1_7, V1_7, V1_7};
            versions[length - 1] = random.nextBoolean() ? V1_6 : V1_7;
            chain(random.ints(length, 0, 2).mapToObj(n -> "p" + n).toArray(String[]::new),
                random.ints(length, 0, ACCESS.length).map(n -> ACCESS[n]).toArray(),
                versions);
        }
        message("interface over final", () -> new Gen().add("I", Gen.build(V11, ACC_INTERFACE | ACC_ABSTRACT, "I", Gen.OBJECT,
            w -> w.visitMethod(ACC_PUBLIC | ACC_ABSTRACT, "notify", "()V", null, null))).run("I"));
        String[] none = {}, plain = {"Main$Plain"}, defaults = {"Main$Defaults"}, both = {"Main$Plain", "Main$Defaults"};
        missing("no defaults", plain, none);
        missing("defaults beside", both, none);
        missing("defaults above", defaults, plain);
        missing("defaults below", plain, defaults);
    }
}
