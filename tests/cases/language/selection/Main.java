import java.lang.reflect.InvocationTargetException;
import java.util.*;
import java.util.function.Consumer;

import org.objectweb.asm.*;
import static org.objectweb.asm.Opcodes.*;

public class Main extends Show {
    static final int NONE = -1;
    // No private or static ones: HotSpot lets those hide a default method, against JVMS 5.4.6.
    static final int[] IN_CLASS = {NONE, NONE, NONE, NONE, ACC_PUBLIC, ACC_PROTECTED, 0, ACC_PUBLIC | ACC_ABSTRACT, ACC_ABSTRACT};
    static final int[] IN_INTERFACE = {NONE, ACC_PUBLIC, ACC_PUBLIC, ACC_PUBLIC | ACC_ABSTRACT, ACC_PRIVATE, ACC_PUBLIC | ACC_STATIC};
    /** The types are numbered, with the interfaces first. */
    static final int INTERFACES = 3, TYPES = 6;

    /** Adds a static method that makes a `receiver`, after `before`, and gives what `call` does. */
    static void caller(ClassWriter w, List<String> callers, String receiver, Consumer<MethodVisitor> before, Consumer<MethodVisitor> call) {
        String name = "call" + callers.size();
        callers.add(name);
        Gen.method(w, ACC_PUBLIC | ACC_STATIC, name, "()I", 3, 0, before.andThen(m -> Gen.make(m, receiver)).andThen(call)
            .andThen(m -> m.visitInsn(IRETURN)));
    }

    /** Calls `m` through each type, with each instruction, and through a handle if the type is a class. */
    static void callers(ClassWriter w, List<String> callers, String[] names, List<String> direct) {
        String last = names[TYPES - 1];
        for (int i = 0; i < TYPES; i++) {
            String owner = names[i];
            boolean isInterface = i < INTERFACES;
            for (int opcode : new int[] {isInterface ? INVOKEINTERFACE : INVOKEVIRTUAL, INVOKESPECIAL, INVOKESTATIC}) {
                if (opcode == INVOKESPECIAL && isInterface && !direct.contains(owner)) continue;
                caller(w, callers, last, m -> {}, m -> m.visitMethodInsn(opcode, owner, "m", "()I", isInterface));
            }
            if (isInterface) continue;
            caller(w, callers, last, m -> m.visitLdcInsn(new Handle(H_INVOKEVIRTUAL, owner, "m", "()I", false)),
                m -> m.visitMethodInsn(INVOKEVIRTUAL, "java/lang/invoke/MethodHandle", "invoke", "(Ljava/lang/Object;)I", false));
        }
    }

    /** Before JDK 25, HotSpot reports some conflicts of defaults as abstract methods. */
    static String kind(Throwable error) {
        boolean isUnsure = error instanceof AbstractMethodError && Runtime.version().feature() < 25;
        return (isUnsure ? IncompatibleClassChangeError.class : error.getClass()).getSimpleName();
    }

    /** Interfaces and a chain of classes, in two packages. Each may declare an `m` that gives its number. */
    static void hierarchy(Random random) throws Exception {
        Gen loader = new Gen();
        String[] names = new String[TYPES];
        Arrays.setAll(names, i -> "p" + random.nextInt(2) + "/T" + i);
        List<String> callers = new ArrayList<>(), outcomes = new ArrayList<>();
        StringBuilder label = new StringBuilder();
        for (int i = 0; i < TYPES; i++) {
            int number = i;
            int[] choices = i < INTERFACES ? IN_INTERFACE : IN_CLASS;
            int access = choices[random.nextInt(choices.length)];
            int flags = ACC_PUBLIC | (i < INTERFACES ? ACC_INTERFACE | ACC_ABSTRACT : ACC_SUPER);
            String parent = i > INTERFACES ? names[i - 1] : Gen.OBJECT;
            List<String> direct = Arrays.stream(names, 0, Math.min(i, INTERFACES)).filter(name -> random.nextInt(3) == 0).toList();
            label.append(names[i]).append(direct).append(':').append(access).append(' ');
            loader.add(names[i], Gen.build(V11, flags, names[i], parent, w -> {
                if (number >= INTERFACES) Gen.constructor(w, parent);
                if (number == TYPES - 1) callers(w, callers, names, direct);
                if (access == NONE) return;
                if ((access & ACC_ABSTRACT) != 0) w.visitMethod(access, "m", "()I", null, null);
                else Gen.method(w, access, "m", "()I", 1, 1, m -> Gen.ops(m, ICONST_0 + number, IRETURN));
            }, direct.toArray(String[]::new)));
        }
        Class<?> last = loader.loadClass(names[TYPES - 1].replace('/', '.'));
        // The second round meets what the first has left in the caches.
        for (int round = 0; round < 2; round++) {
            for (String caller : callers) {
                try {
                    outcomes.add(last.getMethod(caller).invoke(null).toString());
                } catch (InvocationTargetException thrown) {
                    outcomes.add(kind(thrown.getCause()));
                }
            }
        }
        say(label.toString(), outcomes);
    }

    public interface First { default void m() {} }
    public interface Second { default void m() {} }
    public interface Third extends First { default void m() {} }
    public interface Plain { void m(); }

    /** `Sub` extends `Base`, and neither has `m`. `Sub` calls its superclass's, or its own. */
    static void unselected(String label, int opcode, String owner, String[] ofBase, String... ofSub) {
        Gen loader = new Gen()
            .add("Base", Gen.build(V11, ACC_PUBLIC, "Base", Gen.OBJECT, w -> Gen.constructor(w, Gen.OBJECT), ofBase))
            .add("Sub", Gen.build(V11, ACC_PUBLIC, "Sub", "Base", w -> {
                Gen.constructor(w, "Base");
                Gen.method(w, ACC_PUBLIC | ACC_STATIC, "run", "()V", 2, 0, m -> {
                    Gen.make(m, "Sub");
                    m.visitMethodInsn(opcode, owner, "m", "()V", false);
                    m.visitInsn(RETURN);
                });
            }, ofSub));
        message(label, () -> loader.run("Sub"));
    }

    public static void main(String[] args) throws Exception {
        Random random = new Random(1);
        for (int i = 0; i < 120; i++) hierarchy(random);
        unselected("conflict", INVOKEVIRTUAL, "Sub", new String[] {"Main$Plain"}, "Main$Second", "Main$Third");
        for (String owner : List.of("Base", "Sub")) unselected("abstract", INVOKESPECIAL, owner, new String[] {"Main$Plain"});
    }
}
