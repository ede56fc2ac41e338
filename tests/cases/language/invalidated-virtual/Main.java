import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;

public class Main extends Show {
    static final Semaphore PERMITS = new Semaphore(0);
    static final Object LOCK = new Object();
    /** A downcall of an upcall of {@link #await}. */
    static final MethodHandle THROUGH_C;

    static {
        try {
            FunctionDescriptor descriptor = FunctionDescriptor.of(JAVA_LONG, JAVA_LONG);
            MethodHandle target = MethodHandles.lookup().findStatic(Main.class, "await", MethodType.methodType(long.class, long.class));
            THROUGH_C = Linker.nativeLinker().downcallHandle(Linker.nativeLinker().upcallStub(target, descriptor, Arena.global()), descriptor);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static long await(long x) {
        PERMITS.acquireUninterruptibly();
        return x + 1;
    }

    static long parked(int depth, long x) {
        return (depth == 0 ? await(x) : parked(depth - 1, x * 3)) + x + Late.current.answer();
    }

    static long blocked(long x) {
        synchronized (LOCK) {
            return x + Late.current.answer();
        }
    }

    static long inDowncall(long x) {
        try {
            return x * 7 + (long) THROUGH_C.invokeExact(x) + Late.current.answer();
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    static FutureTask<Long> start(Thread.Builder builder, Thread.State state, Callable<Long> body) throws InterruptedException {
        FutureTask<Long> task = new FutureTask<>(body);
        Thread thread = builder.start(task);
        while (thread.getState() != state) Thread.sleep(1);
        return task;
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 3000; round++) {
            Late.vary(round);
            PERMITS.release(2);
            parked(8, round);
            blocked(round);
            inDowncall(round);
        }
        FutureTask<Long> parked, blocked, inDowncall;
        synchronized (LOCK) {
            parked = start(Thread.ofVirtual(), Thread.State.WAITING, () -> parked(8, 5));
            blocked = start(Thread.ofVirtual(), Thread.State.BLOCKED, () -> blocked(5));
            inDowncall = start(Thread.ofPlatform(), Thread.State.WAITING, () -> inDowncall(5));
            Late.override();
            System.gc();
        }
        PERMITS.release(2);
        say("results", parked.get(), blocked.get(), inDowncall.get());
    }
}
