import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.nio.file.Path;
import java.util.*;

/** Calls the functions that foreign.rs generates. It keeps to what JDK 21 has. */
public class Foreign {
    static final Linker LINKER = Linker.nativeLinker();
    static final Arena ARENA = Arena.ofConfined();
    static final SymbolLookup LIBRARY = SymbolLookup.libraryLookup(Path.of("librandom.so").toAbsolutePath(), ARENA);
    static final MemorySegment SEEN = LIBRARY.find("seen").get().reinterpret(8 * 4096);
    static final MemorySegment BACK = LIBRARY.find("back").get().reinterpret(8);
    static final Random RANDOM = new Random(1);
    static final List<Long> inUpcall = new ArrayList<>();
    static Object reply;
    static int rounds, calls;

    static MemoryLayout array(long length, MemoryLayout element) {
        return MemoryLayout.sequenceLayout(length, element);
    }

    static long padding(long size, long alignment) {
        return -size & alignment - 1;
    }

    static MemoryLayout struct(MemoryLayout... members) {
        List<MemoryLayout> padded = new ArrayList<>();
        long size = 0, alignment = 1;
        for (MemoryLayout member : members) {
            long gap = padding(size, member.byteAlignment());
            if (gap > 0) padded.add(MemoryLayout.paddingLayout(gap));
            padded.add(member);
            size += gap + member.byteSize();
            alignment = Math.max(alignment, member.byteAlignment());
        }
        if (padding(size, alignment) > 0) padded.add(MemoryLayout.paddingLayout(padding(size, alignment)));
        return MemoryLayout.structLayout(padded.toArray(new MemoryLayout[0]));
    }

    static MemoryLayout union(MemoryLayout... members) {
        MemoryLayout bare = MemoryLayout.unionLayout(members);
        long gap = padding(bare.byteSize(), bare.byteAlignment());
        if (gap == 0) return bare;
        MemoryLayout[] padded = Arrays.copyOf(members, members.length + 1);
        padded[members.length] = MemoryLayout.paddingLayout(bare.byteSize() + gap);
        return MemoryLayout.unionLayout(padded);
    }

    static Object random(MemoryLayout layout) {
        long bits = RANDOM.nextLong();
        if (layout instanceof OfBoolean) return bits < 0;
        if (layout instanceof OfByte) return (byte) bits;
        if (layout instanceof OfShort) return (short) bits;
        if (layout instanceof OfChar) return (char) bits;
        if (layout instanceof OfInt) return (int) bits;
        if (layout instanceof OfLong) return bits;
        if (layout instanceof OfFloat) return (float) bits;
        if (layout instanceof OfDouble) return (double) bits;
        if (layout instanceof AddressLayout) return MemorySegment.ofAddress(bits);
        MemorySegment segment = ARENA.allocate(layout);
        for (long at = 0; at < segment.byteSize(); at++) segment.set(JAVA_BYTE, at, (byte) RANDOM.nextInt());
        return segment;
    }

    /** Adds the bits of each scalar in a value, in the order of their declarations. */
    static void flatten(MemoryLayout layout, Object value, List<Long> out) {
        if (value instanceof Boolean flag) out.add(flag ? 1L : 0L);
        else if (value instanceof Character unit) out.add((long) unit);
        else if (value instanceof Float real) out.add(Integer.toUnsignedLong(Float.floatToRawIntBits(real)));
        else if (value instanceof Double real) out.add(Double.doubleToRawLongBits(real));
        else if (value instanceof Number number) out.add(number.longValue() & -1L >>> 64 - 8 * layout.byteSize());
        else if (layout instanceof AddressLayout) out.add(((MemorySegment) value).address());
        else flatten(layout, (MemorySegment) value, 0, out);
    }

    static void flatten(MemoryLayout layout, MemorySegment segment, long offset, List<Long> out) {
        if (layout instanceof GroupLayout group) {
            for (MemoryLayout member : group.memberLayouts()) {
                flatten(member, segment, offset, out);
                if (group instanceof StructLayout) offset += member.byteSize();
            }
        } else if (layout instanceof SequenceLayout array) {
            MemoryLayout element = array.elementLayout();
            for (long i = 0; i < array.elementCount(); i++) flatten(element, segment, offset + i * element.byteSize(), out);
        } else if (layout instanceof ValueLayout) {
            long bits = 0;
            for (long at = layout.byteSize(); at-- > 0;) bits = bits << 8 | segment.get(JAVA_BYTE, offset + at) & 0xff;
            out.add(bits);
        }
    }

    static Object upcall(MemoryLayout[] layouts, Object[] arguments) {
        for (int i = 0; i < layouts.length; i++) flatten(layouts[i], arguments[i], inUpcall);
        if (calls % 101 == 0) System.gc();
        return reply;
    }

    static void check(int number, int fixed, MemoryLayout result, MemoryLayout... layouts) throws Throwable {
        FunctionDescriptor type = FunctionDescriptor.of(result, layouts);
        MemorySegment function = LIBRARY.find("f" + number).get();
        MethodHandle down = fixed == layouts.length
                ? LINKER.downcallHandle(function, type)
                : LINKER.downcallHandle(function, type, Linker.Option.firstVariadicArg(fixed));
        if (result instanceof GroupLayout) down = down.bindTo(ARENA);
        MethodHandle up = MethodHandles.lookup().findStatic(
                Foreign.class, "upcall", MethodType.methodType(Object.class, MemoryLayout[].class, Object[].class));
        up = up.bindTo(layouts).asCollector(Object[].class, layouts.length).asType(type.toMethodType());
        try (Arena stubs = Arena.ofConfined()) {
            BACK.set(ADDRESS, 0, LINKER.upcallStub(up, type, stubs));
            for (int round = 0; round < rounds; round++, calls++) {
                Object[] arguments = new Object[layouts.length];
                List<Long> sent = new ArrayList<>(), inC = new ArrayList<>();
                for (int i = 0; i < layouts.length; i++) flatten(layouts[i], arguments[i] = random(layouts[i]), sent);
                flatten(result, reply = random(result), sent);
                inUpcall.clear();
                flatten(result, down.invokeWithArguments(arguments), inUpcall);
                for (int i = 0; i < sent.size(); i++) inC.add(SEEN.getAtIndex(JAVA_LONG, i));
                if (!sent.equals(inC) || !sent.equals(inUpcall))
                    throw new AssertionError("f" + number + type + "\nsent " + sent + "\nin C " + inC + "\nback " + inUpcall);
            }
        }
    }

    public static void main(String[] args) throws Throwable {
        rounds = Integer.parseInt(args[0]);
        // CHECKS
        System.out.println(calls + " calls");
    }
}
