import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;

public class Main extends Show {
    static double eighth(double x) {
        return x / 8;
    }

    public static void main(String[] args) throws Throwable {
        System.loadLibrary("mode");
        Linker linker = Linker.nativeLinker();
        var type = FunctionDescriptor.of(JAVA_DOUBLE, JAVA_DOUBLE);
        var stub = linker.upcallStub(MethodHandles.lookup().findStatic(Main.class, "eighth", type.toMethodType()), type, Arena.global());
        var count = linker.downcallHandle(SymbolLookup.loaderLookup().findOrThrow("count_right"), FunctionDescriptor.of(JAVA_INT, ADDRESS));
        say("right", (int) count.invokeExact(stub));
    }
}
