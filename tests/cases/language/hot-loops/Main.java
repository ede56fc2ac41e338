import java.util.function.IntSupplier;
import java.util.function.IntConsumer;

import static org.objectweb.asm.Opcodes.*;

public class Main extends Show {
    static final int WARM = 400_000;
    static final Object[][] ARRAYS = {new String[20], new Object[20], new CharSequence[20], new Comparable<?>[20]};

    interface OverArray { int run(Object[] array, int rounds); }
    interface OverObject { int run(Object object, int rounds); }

    static int stores(Object[] array, int rounds) {
        for (int i = 0; i < rounds; i++) array[i] = "text";
        return rounds;
    }

    static int readsClass(Object[] array, int rounds) {
        int count = 0;
        for (int i = 0; i < rounds; i++) if (array[i] != array.getClass().getComponentType()) count++;
        return count;
    }

    static int calls(Object[] array, int rounds) {
        int count = 0;
        for (int i = 0; i < rounds; i++) if (!array.equals(array[i]) && array instanceof CharSequence[]) count++;
        return count;
    }

    /** Only the range check, which differs in each round, stands between the loop and null. */
    static void nullArray(String label, OverArray loop) {
        long sum = 0;
        for (int i = 0; i < WARM; i++) sum += loop.run(ARRAYS[i & 3], 20);
        say(label, sum, loop.run(null, 0));
        value(label, () -> loop.run(null, 5));
    }

    static class Other { int bits = 0x7ffffff0; }
    static class Node { Node next; }
    static class Base { Node node = new Node(); }
    static class Left extends Base {}
    static class Right extends Base implements Cloneable {}

    static int eitherClass(Object object, int rounds) {
        int count = 0;
        for (int i = 0; i < rounds; i++) {
            Base base;
            if (object instanceof Left left) base = left;
            else if (object instanceof Right right) base = right;
            else continue;
            if (base.node.next == null) count += i;
        }
        return count;
    }

    static int eitherTest(Object object, int rounds) {
        int count = 0;
        for (int i = 0; i < rounds; i++)
            if ((object instanceof Cloneable || object instanceof Left) && ((Base) object).node.next == null) count += i;
        return count;
    }

    /** Each path to the load has a test of its own. */
    static void otherClass(String label, OverObject loop) {
        Object[] objects = {new Left(), new Right(), new Other(), null};
        long sum = 0;
        for (int i = 0; i < WARM; i++) sum += loop.run(objects[i & 3], 20);
        say(label, sum);
    }

    static class Ring { Ring next = this; int size = 1; }
    static class WideRing extends Ring {}

    static int storesThenReads(Ring[][] rows, Object object) {
        int sum = 0;
        for (Ring[] row : rows) {
            ((Object[]) row)[0] = object;
            sum += row[0].next.size;
        }
        return sum;
    }

    /** Only the test of the store, against another array in each round, says what class the object has. */
    static void storedClass() {
        Ring[][] rows = {new Ring[1], new WideRing[1], new Ring[1], new WideRing[1]};
        long sum = 0;
        for (int i = 0; i < WARM; i++) sum += storesThenReads(rows, new WideRing());
        say("stored class", sum);
        value("stored class", () -> storesThenReads(rows, new Other()));
    }

    static int shrinks(StringBuilder text, int index) {
        int sum = 0;
        for (int length = text.length(); length > 0; length--) {
            text.setLength(length);
            if (index < text.length()) sum += text.charAt(index);
        }
        return sum;
    }

    /** The index is the same in each round, and its bound is not. */
    static void varyingBound() {
        String wide = "\u20ac".repeat(20);
        long sum = 0;
        for (int i = 0; i < WARM; i++) sum += shrinks(new StringBuilder(wide), 5);
        say("varying bound", sum, shrinks(new StringBuilder(wide), Integer.MAX_VALUE));
    }

    static void copy(byte[] from, int start, byte[] to, int at, int count) { System.arraycopy(from, start, to, at, count); }
    static void copy(char[] from, int start, char[] to, int at, int count) { System.arraycopy(from, start, to, at, count); }
    static void copy(long[] from, int start, long[] to, int at, int count) { System.arraycopy(from, start, to, at, count); }

    /** Copies that overlap and, once the code is hot, ones whose bounds are wrong or overflow. */
    static void copies() {
        var random = new java.util.Random(1);
        int[] odd = {-1, 0, 1, 99, 100, 101, Integer.MAX_VALUE, Integer.MIN_VALUE, Integer.MAX_VALUE - 50};
        byte[] bytes = new byte[100];
        char[] chars = new char[100];
        long[] longs = new long[100];
        long sum = 0;
        for (int i = 0; i < WARM; i++) {
            boolean isOdd = i > WARM / 2 && i % 16 == 0;
            int[] n = random.ints(3, 0, isOdd ? odd.length : 50).map(it -> isOdd ? odd[it] : it).toArray();
            longs[i % 100] = chars[i % 100] = (char) (bytes[i % 100] = (byte) i);
            try {
                if (i % 3 == 0) copy(bytes, n[0], isOdd && i % 5 == 0 ? null : bytes, n[1], n[2]);
                else if (i % 3 == 1) copy(chars, n[0], chars, n[1], n[2]);
                else copy(longs, n[0], longs, n[1], n[2]);
            } catch (IndexOutOfBoundsException e) {
                sum += 1;
            } catch (NullPointerException e) {
                sum += 2;
            }
            sum = sum * 31 + bytes[i % 97] + chars[i % 89] + longs[i % 83];
        }
        say("copies", sum);
    }

    /** Strings of both forms, some as long in bytes, and what is no string. */
    static void equalStrings() {
        Object[] all = {"ab", new String("ab"), "\u6261", "ac", "abc", "", null, new Other(), new StringBuilder("ab")};
        long sum = 0;
        for (int i = 0; i < WARM; i++) {
            Object other = all[i % all.length];
            for (int k = 0; k < 6; k++) sum = sum * 3 + (((String) all[k]).equals(other) ? 1 : 0);
        }
        say("equal strings", sum);
    }

    static boolean isDone;
    static volatile int published;

    static void unusedVolatile() throws InterruptedException {
        Thread reader = new Thread(() -> {
            while (!isDone) { int unused = published; }
        });
        reader.start();
        Thread.sleep(200);
        isDone = true;
        published = 1;
        reader.join();
    }

    static long sum(IntSupplier field) {
        long sum = 0;
        for (int i = 0; i < 30 * WARM; i++) sum += field.getAsInt();
        return sum;
    }

    static void finalSetLate() throws Exception {
        byte[] bytes = Gen.build(V1_8, ACC_PUBLIC, "Old", Gen.OBJECT, writer -> {
            writer.visitField(ACC_STATIC | ACC_FINAL, "field", "I", null, null);
            Gen.constructor(writer, Gen.OBJECT);
            Gen.method(writer, ACC_PUBLIC, "getAsInt", "()I", 1, 1, code -> {
                code.visitFieldInsn(GETSTATIC, "Old", "field", "I");
                code.visitInsn(IRETURN);
            });
            Gen.method(writer, ACC_PUBLIC, "accept", "(I)V", 1, 2, code -> {
                code.visitVarInsn(ILOAD, 1);
                code.visitFieldInsn(PUTSTATIC, "Old", "field", "I");
                code.visitInsn(RETURN);
            });
        }, "java/util/function/IntSupplier", "java/util/function/IntConsumer");
        Object old = java.lang.invoke.MethodHandles.lookup().defineClass(bytes).getConstructor().newInstance();
        for (int value = 1; value < 4; value++) {
            ((IntConsumer) old).accept(value);
            say("final", sum((IntSupplier) old));
        }
    }

    public static void main(String[] args) throws Exception {
        nullArray("stores", Main::stores);
        nullArray("reads class", Main::readsClass);
        nullArray("calls", Main::calls);
        otherClass("either class", Main::eitherClass);
        otherClass("either test", Main::eitherTest);
        storedClass();
        varyingBound();
        copies();
        equalStrings();
        unusedVolatile();
        finalSetLate();
    }
}
