import java.io.*;
import java.util.*;

public class Main extends Show {
    static double tiny = Double.MIN_NORMAL, one = 1;
    static native void inAnotherMode();
    static native void withSignalsBlocked();
    static native int destroy();

    static void compute() {
        say("computes", tiny / 8, one / 10);
    }

    static boolean isExact(boolean computes) {
        return !computes || tiny / 8 > 0;
    }

    static class Late {
        static {
            Thread thread = new Thread(Main::compute);
            thread.start();
            attempt("joined", () -> thread.join());
            compute();
        }
    }

    public static void main(String[] args) throws Throwable {
        System.loadLibrary("state");
        compute();
        inAnotherMode();
        withSignalsBlocked();
        say("destroyed inside a call", destroy());
        List<InputStream> files = new ArrayList<>();
        try {
            while (files.size() < 100) files.add(new FileInputStream("/dev/null"));
        } catch (FileNotFoundException e) {
            files.remove(0).close();
        }
        say("opens all", files.size() == 100);
    }
}
