import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicBoolean;

import static org.objectweb.asm.Opcodes.*;

public class Main extends Show {
    /** `A` has the supertype `B`, which has `A` if the hierarchy is circular. */
    static byte[] file(String name, boolean asInterfaces, boolean isCircular) {
        String[] parent = name.equals("A") ? new String[] {"B"} : isCircular ? new String[] {"A"} : new String[0];
        if (asInterfaces) return Gen.build(V11, ACC_INTERFACE | ACC_ABSTRACT, name, Gen.OBJECT, w -> {}, parent);
        return Gen.build(V11, ACC_PUBLIC, name, parent.length == 0 ? Gen.OBJECT : parent[0], w -> {});
    }

    static FutureTask<String> loading(String name, ClassLoader loader) {
        FutureTask<String> task = new FutureTask<>(() -> {
            try {
                return Class.forName(name, false, loader).toString();
            } catch (LinkageError error) {
                return error.getClass().getName();
            }
        });
        new Thread(task).start();
        return task;
    }

    /** Each thread has the lock for one of the classes before either asks for the other. */
    static void crosswise(boolean asInterfaces, boolean isCircular) throws Exception {
        Semaphore firstWantsB = new Semaphore(0), secondHasB = new Semaphore(0);
        AtomicBoolean isFirst = new AtomicBoolean(true);
        class Parallel extends ClassLoader {
            static { registerAsParallelCapable(); }

            public Class<?> loadClass(String name) throws ClassNotFoundException {
                if (name.equals("B") && isFirst.getAndSet(false)) {
                    firstWantsB.release();
                    secondHasB.acquireUninterruptibly();
                }
                return super.loadClass(name);
            }

            protected Class<?> findClass(String name) {
                if (name.equals("B")) secondHasB.release();
                byte[] bytes = file(name, asInterfaces, isCircular);
                return defineClass(name, bytes, 0, bytes.length);
            }
        }
        Parallel loader = new Parallel();
        FutureTask<String> first = loading("A", loader);
        firstWantsB.acquire();
        FutureTask<String> second = loading("A", loader);
        say("crosswise", asInterfaces, isCircular, first.get(), second.get());
    }

    /** An old loader gives up its monitor while it loads `B`. JDK 17 wakes it when another thread wants `B`. */
    static void yielding(boolean isCircular) throws Exception {
        Semaphore isWaiting = new Semaphore(0);
        AtomicBoolean isFirst = new AtomicBoolean(true);
        ClassLoader loader = new ClassLoader() {
            protected synchronized Class<?> findClass(String name) {
                if (name.equals("B") && isFirst.getAndSet(false)) {
                    isWaiting.release();
                    try { wait(); } catch (InterruptedException e) { throw new AssertionError(e); }
                }
                byte[] bytes = file(name, false, isCircular);
                return defineClass(name, bytes, 0, bytes.length);
            }
        };
        FutureTask<String> first = loading("A", loader);
        isWaiting.acquire();
        FutureTask<String> second = loading("A", loader);
        say("yielding", isCircular, first.get(), second.get());
    }

    public static void main(String[] args) throws Exception {
        for (boolean isCircular : new boolean[] {true, false}) {
            crosswise(false, isCircular);
            crosswise(true, isCircular);
            if (Runtime.version().feature() == 17) yielding(isCircular);
        }
        message("asks itself", () -> Class.forName("A", false, new ClassLoader() {
            protected Class<?> findClass(String name) throws ClassNotFoundException { return Class.forName(name, false, this); }
        }));
    }
}
