import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.*;

public class Main extends Show {
    static { System.loadLibrary("edges"); }
    static final Linker LINKER = Linker.nativeLinker();
    static final Linker.Option ERRNO = Linker.Option.captureCallState("errno");
    static final MethodHandle FAIL = link("fail", FunctionDescriptor.of(MemoryLayout.structLayout(JAVA_DOUBLE, JAVA_LONG), JAVA_INT), ERRNO),
        FAIL_WITH = link("fail_with", FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_INT), ERRNO, Linker.Option.critical(true)),
        CALL = link("call", FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_INT));
    static final Arena SHARED = Arena.ofShared();
    // The C library gives so much back to the system, so that a late access faults.
    static final MemorySegment LARGE = SHARED.allocate(64 << 20);
    static final List<Thread> callers = new ArrayList<>();
    static volatile boolean isDone;

    static MethodHandle link(String name, FunctionDescriptor type, Linker.Option... options) {
        return LINKER.downcallHandle(SymbolLookup.loaderLookup().findOrThrow(name), type, options);
    }

    static void noteCaller() { callers.add(Thread.currentThread()); }

    static long failOften(Arena arena) throws Throwable {
        MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
        SegmentAllocator reused = SegmentAllocator.prefixAllocator(arena.allocate(16, 8));
        int[] codes = {3, 5, 7, 11}, heapState = {0};
        long wrong = 0;
        for (int i = 1; i < 40_000; i++) {
            MemorySegment pair = (MemorySegment) FAIL.invokeExact(reused, state, i);
            if (state.get(JAVA_INT, 0) != i || pair.get(JAVA_DOUBLE, 0) != i / 2. || pair.get(JAVA_LONG, 8) != -i) wrong++;
            int result = (int) FAIL_WITH.invokeExact(MemorySegment.ofArray(heapState), MemorySegment.ofArray(codes), i & 3);
            if (result != -1 || heapState[0] != codes[i & 3]) wrong++;
        }
        return wrong;
    }

    static long sum(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) sum += LARGE.getAtIndex(JAVA_LONG, i);
        return sum;
    }

    /** Gives how many elements were written, or the negation of that if the loop failed. */
    static long fill(MemorySegment segment, long from, long to) {
        long count = 0;
        try {
            for (long i = from; i < to; i++, count++) segment.set(JAVA_INT, i * 12, (int) i);
        } catch (IndexOutOfBoundsException | IllegalArgumentException | IllegalStateException e) {
            return -count;
        }
        return count;
    }

    static void leaveSegments() {
        Arena arena = Arena.ofConfined();
        MemorySegment segment = arena.allocate(1200, 8);
        long[][] ranges = {{0, 101}, {-1, 5}, {90, 1L << 32}, {1L << 62, (1L << 62) + 3}, {Long.MIN_VALUE, 0}, {7, 3}};
        for (long[] range : ranges) {
            for (int i = 0; i < 4000; i++) fill(segment, 0, 100);
            say("range", fill(segment, range[0], range[1]));
        }
        say("misaligned", fill(segment.asSlice(2), 0, 50), "short", fill(segment.asSlice(0, 1191), 0, 100));
        arena.close();
        say("closed", fill(segment, 0, 100), fill(segment, 0, 0));
    }

    public static void main(String[] args) throws Throwable {
        Thread collector = Thread.ofPlatform().start(() -> {
            for (; !isDone; java.util.concurrent.locks.LockSupport.parkNanos(20_000_000)) System.gc();
        });
        try (Arena arena = Arena.ofConfined()) {
            say("wrong results", failOften(arena));
            isDone = true;
            collector.join();

            MethodHandle add = MethodHandles.lookup().findStatic(Integer.class, "sum", MethodType.methodType(int.class, int.class, int.class));
            List<MemorySegment> stubs = new ArrayList<>();
            for (int i = 0; i < 2500; i++)
                stubs.add(LINKER.upcallStub(MethodHandles.insertArguments(add, 0, i), FunctionDescriptor.of(JAVA_INT, JAVA_INT), arena));
            long hash = 0;
            for (MemorySegment stub : stubs) hash = hash * 31 + (int) CALL.invokeExact(stub, 5);
            for (int i = 0; i < 20_000; i++) hash = hash * 31 + (int) CALL.invokeExact(stubs.getLast(), i);
            say("stubs", hash);

            MethodHandle note = MethodHandles.lookup().findStatic(Main.class, "noteCaller", MethodType.methodType(void.class));
            link("on_new_thread", FunctionDescriptor.ofVoid(ADDRESS)).invoke(LINKER.upcallStub(note, FunctionDescriptor.ofVoid(), arena));
            say("one daemon, which has ended", callers.get(0) == callers.get(1), callers.get(0).isDaemon(), callers.get(0).isAlive());
        }

        leaveSegments();

        CountDownLatch hot = new CountDownLatch(3000);
        Thread reader = Thread.ofPlatform().start(() -> attempt("closed under a reader", () -> {
            while (sum(500) == 0) hot.countDown();
        }));
        hot.await();
        SHARED.close();
        reader.join();
    }
}
