import java.util.Arrays;

import org.objectweb.asm.*;
import static org.objectweb.asm.Opcodes.*;

public class Main extends Show {
    static void load(String label, byte[] bytes) {
        message(label, () -> new Gen().add("T", bytes).run("T"));
    }

    public static void main(String[] args) throws Throwable {
        // The file ends with the attribute's length and its four bytes.
        byte[] enclosed = Gen.build(V11, ACC_PUBLIC, "T", Gen.OBJECT, w -> w.visitOuterClass("Main", null, null));
        load("truncated", Arrays.copyOf(enclosed, enclosed.length - 1));
        load("extra", Arrays.copyOf(enclosed, enclosed.length + 1));
        for (byte length : new byte[] {2, 6}) {
            enclosed[enclosed.length - 5] = length;
            load("length", enclosed);
        }

        byte[] generic = Gen.build(V11, ACC_PUBLIC, "T", Gen.OBJECT, w -> Gen.method(w, ACC_STATIC, "m", "()V", 0, 2, m -> {
            Label start = new Label();
            m.visitLabel(start);
            m.visitInsn(RETURN);
            m.visitLocalVariable("list", "Ljava/util/List;", "TT;", start, start, 0);
        }));
        // The slot in the LocalVariableTypeTable, which only the class's empty table of attributes follows.
        generic[generic.length - 3] = 1;
        load("variable types", generic);

        byte[] code = Gen.build(V11, ACC_PUBLIC, "T", Gen.OBJECT, w -> Gen.method(w, ACC_STATIC, "m", "()V", 2, 4, m -> {
            Label start = new Label(), end = new Label();
            m.visitTryCatchBlock(start, end, end, null);
            m.visitLabel(start);
            Gen.ops(m, POP, RETURN);
            m.visitLabel(end);
            m.visitFrame(F_SAME1, 0, null, 1, new Object[] {"java/lang/Throwable"});
            m.visitInsn(RETURN);
            m.visitFrame(F_APPEND, 2, new Object[] {INTEGER, LONG}, 0, null);
            m.visitInsn(RETURN);
            m.visitFrame(F_CHOP, 1, null, 0, null);
            for (int i = 0; i < 70; i++) m.visitInsn(NOP);
            m.visitFrame(F_SAME, 0, null, 0, null);
            m.visitInsn(RETURN);
            m.visitFrame(F_FULL, 2, new Object[] {TOP, FLOAT}, 1, new Object[] {NULL});
            m.visitInsn(RETURN);
        }));
        try {
            new Gen().add("T", code).run("T");
        } catch (VerifyError error) {
            System.out.print(error.getMessage().substring(error.getMessage().indexOf("  Bytecode:")));
        }

        String name = "z".repeat(65536);
        try {
            new Gen().add(name, code).run(name);
        } catch (ClassNotFoundException error) {
            say("long name", error.getMessage().substring(0, 60));
        }
    }
}
