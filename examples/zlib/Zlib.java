import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;

/** Calls the system's zlib and libm with no C of its own. On JDK 25: sunda run examples/zlib/Zlib.java */
public class Zlib {
    static final Linker LINKER = Linker.nativeLinker();
    static final SymbolLookup SYMBOLS = SymbolLookup.libraryLookup("libz.so.1", Arena.global()).or(LINKER.defaultLookup());

    // int f(unsigned char *to, unsigned long *toLength, const unsigned char *from, unsigned long fromLength)
    static final FunctionDescriptor CODEC = FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS, JAVA_LONG);
    static final MethodHandle COMPRESS = link("compress", CODEC);
    static final MethodHandle UNCOMPRESS = link("uncompress", CODEC);
    static final MethodHandle BOUND = link("compressBound", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG));
    static final MethodHandle LOG2 = link("log2", FunctionDescriptor.of(JAVA_DOUBLE, JAVA_DOUBLE));

    static MethodHandle link(String name, FunctionDescriptor type) {
        return LINKER.downcallHandle(SYMBOLS.findOrThrow(name), type);
    }

    static MemorySegment run(MethodHandle codec, MemorySegment from, long room, Arena arena) throws Throwable {
        MemorySegment to = arena.allocate(room), length = arena.allocateFrom(JAVA_LONG, room);
        int status = (int) codec.invokeExact(to, length, from, from.byteSize());
        if (status != 0) throw new IllegalStateException("zlib failed with " + status);
        return to.asSlice(0, length.get(JAVA_LONG, 0));
    }

    public static void main(String[] args) throws Throwable {
        String text = "Java calls C. ".repeat(1000);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment plain = arena.allocateFrom(text);
            MemorySegment packed = run(COMPRESS, plain, (long) BOUND.invokeExact(plain.byteSize()), arena);
            MemorySegment restored = run(UNCOMPRESS, packed, plain.byteSize(), arena);
            System.out.println("compressed " + plain.byteSize() + " bytes to " + packed.byteSize());
            System.out.println("restored: " + restored.getString(0).equals(text));
            System.out.println("log2(1024) = " + (double) LOG2.invokeExact(1024.0));
        }
    }
}
