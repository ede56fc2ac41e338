import java.util.function.Consumer;
import java.util.stream.IntStream;

import org.objectweb.asm.*;
import static org.objectweb.asm.Opcodes.*;

public class Main extends Show {
    static final int LONGEST_CODE = 65535;

    /** The class is old, so that it needs no stack maps. */
    static void run(String label, int stack, Consumer<ClassWriter> members, Consumer<MethodVisitor> code) {
        byte[] bytes = Gen.build(V1_5, ACC_PUBLIC, "T", Gen.OBJECT, members.andThen(w -> {
            Gen.constructor(w, Gen.OBJECT);
            Gen.method(w, ACC_PUBLIC | ACC_STATIC, "run", "()I", stack, 1, code.andThen(m -> m.visitInsn(IRETURN)));
        }));
        value(label, () -> new Gen().add("T", bytes).run("T"));
    }

    static void repeat(MethodVisitor m, int count, int... opcodes) {
        for (int i = 0; i < count; i++) Gen.ops(m, opcodes);
    }

    static void collect(MethodVisitor m) {
        m.visitMethodInsn(INVOKESTATIC, "java/lang/System", "gc", "()V", false);
    }

    static void cases() {
        run("handler at the end", 1, w -> {}, m -> {
            Label start = new Label(), handler = new Label();
            m.visitTryCatchBlock(start, handler, handler, null);
            repeat(m, LONGEST_CODE - 5, NOP);
            m.visitLabel(start);
            Gen.ops(m, ACONST_NULL, ATHROW);
            m.visitLabel(handler);
            Gen.ops(m, POP, ICONST_5);
        });
        run("switch back from the end", 1, w -> {}, m -> {
            Label early = new Label(), late = new Label(), other = new Label();
            m.visitInsn(ICONST_0);
            m.visitTableSwitchInsn(0, 0, late, late);
            m.visitLabel(early);
            Gen.ops(m, ICONST_3, IRETURN);
            repeat(m, 30_000, NOP);
            m.visitLabel(late);
            m.visitIntInsn(SIPUSH, 8_799);
            m.visitTableSwitchInsn(0, 8_799, other, IntStream.range(0, 8_800).mapToObj(i -> i == 8_799 ? early : other).toArray(Label[]::new));
            m.visitLabel(other);
            m.visitInsn(ICONST_4);
        });
        run("reference on a deep stack", 60_002, w -> {}, m -> {
            repeat(m, 30_000, LCONST_1);
            Gen.make(m, "java/lang/StringBuilder");
            collect(m);
            m.visitMethodInsn(INVOKEVIRTUAL, "java/lang/StringBuilder", "capacity", "()I", false);
        });
        run("last of many fields", 3, w -> {
            for (int i = 0; i < 65_535; i++) w.visitField(0, "f" + i / 3, new String[] {"J", "I", "LT;"}[i % 3], null, null);
        }, m -> {
            Gen.make(m, "T");
            Gen.ops(m, DUP, ICONST_2);
            m.visitFieldInsn(PUTFIELD, "T", "f21844", "I");
            collect(m);
            m.visitFieldInsn(GETFIELD, "T", "f21844", "I");
        });
        // A few more, and HotSpot 25 calls the wrong one.
        run("last of many methods", 2, w -> {
            for (int i = 0; i < 65_500; i++) {
                int number = i;
                Gen.method(w, ACC_PUBLIC, "m" + i / 2, i % 2 == 0 ? "()I" : "()S", 1, 1, m -> {
                    m.visitIntInsn(SIPUSH, number / 2);
                    m.visitInsn(IRETURN);
                });
            }
        }, m -> {
            Gen.make(m, "T");
            m.visitMethodInsn(INVOKEVIRTUAL, "T", "m32749", "()I", false);
        });
        String widest = "(" + "J".repeat(127) + "I)I";
        run("last of many arguments", 255, w -> Gen.method(w, ACC_STATIC, "m", widest, 1, 255, m -> {
            m.visitVarInsn(ILOAD, 254);
            m.visitInsn(IRETURN);
        }), m -> {
            repeat(m, 127, LCONST_1);
            m.visitInsn(ICONST_M1);
            m.visitMethodInsn(INVOKESTATIC, "T", "m", widest, false);
        });
        run("call of too many arguments", 512, w -> {}, m -> {
            repeat(m, 256, LCONST_1);
            m.visitMethodInsn(INVOKESTATIC, "T", "m", "(" + "J".repeat(256) + ")I", false);
        });
    }

    public static void main(String[] args) throws Exception {
        Thread thread = new Thread(null, Main::cases, "large", 16 << 20);
        thread.start();
        thread.join();
    }
}
