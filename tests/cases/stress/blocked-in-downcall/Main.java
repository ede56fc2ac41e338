import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.VarHandle;

public class Main {
    static {
        System.loadLibrary("native");
    }

    static final MethodHandle COPY_LATER = Linker.nativeLinker().downcallHandle(
        SymbolLookup.loaderLookup().findOrThrow("copy_later"),
        FunctionDescriptor.ofVoid(ADDRESS, ADDRESS, ADDRESS),
        Linker.Option.critical(true));
    static final MethodHandle COPY_AFTER = Linker.nativeLinker().downcallHandle(
        SymbolLookup.loaderLookup().findOrThrow("copy_after"),
        FunctionDescriptor.ofVoid(ADDRESS, ADDRESS, ADDRESS),
        Linker.Option.critical(true));
    static final VarHandle INT = JAVA_INT.varHandle();
    /** Any other VM cannot collect during the call, or be called back. */
    static final boolean PINS = System.getProperty("java.vm.name").contains("Sunda");

    static Object sink;

    static int copy(int value, MemorySegment flag) throws Throwable {
        int[] to = new int[1];
        COPY_LATER.invokeExact(MemorySegment.ofArray(to), MemorySegment.ofArray(new int[] {value}), flag);
        return to[0];
    }

    static int copyAfter(int value, MemorySegment upcall) throws Throwable {
        int[] to = new int[1];
        COPY_AFTER.invokeExact(MemorySegment.ofArray(to), MemorySegment.ofArray(new int[] {value}), upcall);
        return to[0];
    }

    /** The inner downcall must not unpin the outer one's arrays. */
    static void copyAndCollect() {
        try {
            if (copyAfter(7, MemorySegment.NULL) != 7) throw new AssertionError();
        } catch (Throwable error) {
            throw new AssertionError(error);
        }
        System.gc();
    }

    static void collectThenRelease(MemorySegment flag) {
        while ((int) INT.getVolatile(flag, 0L) != 1) Thread.onSpinWait();
        for (int i = 0; i < 1000; i++) sink = new byte[50_000];
        System.gc();
        INT.setVolatile(flag, 0L, 2);
    }

    public static void main(String[] args) throws Throwable {
        var inner = MethodHandles.lookup().findStatic(Main.class, "copyAndCollect", MethodType.methodType(void.class));
        var stub = Linker.nativeLinker().upcallStub(inner, FunctionDescriptor.ofVoid(), Arena.global());
        // The first round is interpreted, and the later ones are compiled.
        for (int round = 1; round <= 4; round++) {
            MemorySegment flag = PINS ? Arena.global().allocate(JAVA_INT) : MemorySegment.NULL;
            if (PINS) new Thread(() -> collectThenRelease(flag)).start();
            long sum = copy(1000 * round, flag);
            for (int i = 0; i < 200_000; i++) sum += copy(i, MemorySegment.NULL);
            for (int i = 0; i < 200_000; i++) sum += copyAfter(i, MemorySegment.NULL);
            System.out.println(sum + copyAfter(round, PINS ? stub : MemorySegment.NULL));
        }
    }
}
