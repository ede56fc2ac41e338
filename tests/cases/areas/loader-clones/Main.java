import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;

public class Main extends Show {
    static class Loader extends ClassLoader implements Cloneable {
        WeakReference<Loader> useClone() throws Exception {
            Loader clone = (Loader) clone();
            clone.findLoadedClass("Absent");
            return new WeakReference<>(clone);
        }

        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    public static class Guest {}

    public static void main(String[] args) throws Exception {
        byte[] guest = Main.class.getResourceAsStream("Main$Guest.class").readAllBytes();
        for (int round = 0; round < 20; round++) {
            Loader original = new Loader();
            WeakReference<Loader> clone = original.useClone();
            System.gc();
            List<Class<?>> others = new ArrayList<>();
            for (int i = 0; i < 10; i++) others.add(new Loader().define(guest));
            Class<?> own = original.define(guest);
            say("round", own.getModule() == original.getUnnamedModule(), own.getConstructor().newInstance() != null);
        }
    }
}
