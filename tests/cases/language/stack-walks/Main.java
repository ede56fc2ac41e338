import java.lang.StackWalker.Option;
import java.lang.StackWalker.StackFrame;
import java.util.*;
import java.util.stream.Stream;

public class Main extends Show {
    static final StackWalker WALKER = StackWalker.getInstance(Option.RETAIN_CLASS_REFERENCE);

    static class Asker {
        Asker(long unused) { say("constructor", (Object) WALKER.walk(frames -> frames.map(Main::describe).toList())); }
        public static Class<?> caller() { return WALKER.getCallerClass(); }
    }

    static String describe(StackFrame frame) {
        return frame + " " + frame.getMethodType() + " " + frame.getByteCodeIndex() + " " + frame.getDeclaringClass();
    }

    static Object descend(int depth, Value bottom) throws Throwable {
        return depth == 0 ? bottom.get() : descend(depth - 1, bottom);
    }

    public static void main(String[] args) throws Throwable {
        Asker.class.getDeclaredConstructor(long.class).newInstance(1);
        say("caller", Asker.caller(), Asker.class.getMethod("caller").invoke(null));
        for (int depth : new int[] {0, 3, 4, 5, 6, 30, 31, 32, 33, 700})
            say("depth", depth, descend(depth, () -> WALKER.walk(Stream::count)));
        say("nested, with collections", descend(40, () -> WALKER.walk(outer -> outer.mapToLong(frame -> {
            System.gc();
            return WALKER.walk(inner -> inner.filter(other -> other.getMethodName().equals("descend")).count());
        }).sum())));
        StackWalker everything = StackWalker.getInstance(Option.SHOW_HIDDEN_FRAMES);
        say("hidden frames", descend(0, () -> everything.walk(Stream::count) - WALKER.walk(Stream::count)));
        Stream<StackFrame> escaped = WALKER.walk(frames -> frames);
        attempt("after the walk", escaped::count);
        attempt("throwing", () -> WALKER.forEach(frame -> { throw new IllegalStateException(); }));
        say("afterwards", (Object) WALKER.walk(frames -> frames.map(StackFrame::getMethodName).toList()));
    }
}
