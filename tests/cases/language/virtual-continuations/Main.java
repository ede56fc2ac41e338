import java.util.*;
import jdk.internal.vm.Continuation;
import jdk.internal.vm.ContinuationScope;

public class Main extends Show {
    static final ContinuationScope OUTER = new ContinuationScope("outer"), INNER = new ContinuationScope("inner");

    static List<String> own(StackWalker walker) {
        return walker.walk(frames -> frames.filter(frame -> frame.getClassName().equals("Main"))
            .map(StackWalker.StackFrame::getMethodName).filter(name -> !name.startsWith("lambda")).toList());
    }

    static void inner() {
        String kept = "in".repeat(2);
        say("from inside", own(StackWalker.getInstance()));
        Continuation.yield(INNER);
        Continuation.yield(OUTER);
        throw new IllegalArgumentException(kept);
    }

    static void outer() {
        Continuation inner = new Continuation(INNER, Main::inner);
        inner.run();
        message("inner ends", inner::run);
        message("again", inner::run);
    }

    static void pins() {
        Continuation.pin();
        say("is pinned", Continuation.isPinned(OUTER));
        message("pinned", () -> Continuation.yield(OUTER));
        Continuation.unpin();
        attempt("unpinned twice", Continuation::unpin);
    }

    static void all() {
        Continuation outer = new Continuation(OUTER, Main::outer);
        outer.run();
        System.gc();
        say("from outside", own(outer.stackWalker()), outer.isDone());
        outer.run();
        say("done", outer.isDone());
        new Continuation(OUTER, Main::pins).run();
        synchronized (INNER) { new Continuation(OUTER, () -> say("shared", Thread.holdsLock(INNER))).run(); }
    }

    public static void main(String[] args) throws InterruptedException {
        all();
        Thread.startVirtualThread(Main::all).join();
    }
}
