import org.objectweb.asm.*;
import static org.objectweb.asm.Opcodes.*;

public class Main extends Show {
    /** Keeps a new object in `local` and another on the stack across a collection, and joins their texts. */
    static void run(int stack, int locals, int local, boolean inSubroutine) {
        byte[] bytes = Gen.build(V1_5, ACC_PUBLIC, "T", Gen.OBJECT, w -> Gen.method(
            w, ACC_PUBLIC | ACC_STATIC | ACC_SYNCHRONIZED, "run", "(I)Ljava/lang/String;", stack, locals, m -> {
                Label subroutine = new Label();
                for (int i = 0; i < 2; i++) {
                    m.visitVarInsn(ILOAD, 0);
                    m.visitMethodInsn(INVOKESTATIC, "java/lang/String", "valueOf", "(I)Ljava/lang/String;", false);
                }
                m.visitVarInsn(ASTORE, local);
                if (inSubroutine) m.visitJumpInsn(JSR, subroutine);
                m.visitMethodInsn(INVOKESTATIC, "java/lang/System", "gc", "()V", false);
                m.visitVarInsn(ALOAD, local);
                m.visitInsn(SWAP);
                m.visitMethodInsn(INVOKEVIRTUAL, "java/lang/String", "concat", "(Ljava/lang/String;)Ljava/lang/String;", false);
                m.visitInsn(ARETURN);
                if (inSubroutine) {
                    m.visitLabel(subroutine);
                    m.visitVarInsn(ASTORE, 1);
                    m.visitVarInsn(RET, 1);
                }
            }));
        value(stack + " " + locals + " " + local, () -> new Gen().add("T", bytes).run("T", 42));
    }

    public static void main(String[] args) throws Exception {
        Thread thread = new Thread(null, () -> {
            run(2, 65535, 65500, false);
            run(65000, 3000, 2, false);
            run(2, 40000, 20000, true);
        }, "large", 16 << 20);
        thread.start();
        thread.join();
    }
}
