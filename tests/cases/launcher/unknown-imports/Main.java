import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;

public class Main {
    static native int lazy(boolean first);
    static native int eager(boolean first);
    static native int bundled(boolean first);

    static void call(String library, Consumer<Boolean> method) {
        System.loadLibrary(library);
        for (boolean first : new boolean[] {true, false}) {
            try {
                method.accept(first);
            } catch (UnsatisfiedLinkError e) {
                System.out.println(e.getMessage());
            }
        }
    }

    public static void main(String[] args) {
        System.out.println(Files.isDirectory(Path.of(".")));
        call("lazy", Main::lazy);
        call("eager", Main::eager);
        call("bundled", Main::bundled);
    }
}
