//! The method area is collected, so classes that are dropped take no memory.

mod support;

const JAVA: &str = r#"
import java.lang.invoke.MethodHandles;
import java.nio.file.*;

public class Main {
    public static class Guest implements Runnable {
        static final long[] BALLAST = new long[8];
        public void run() { BALLAST[0] += "guest".length(); }
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    /** Half have a loader of their own, and half are hidden. Gives the resident pages afterwards. */
    static long churn(byte[] bytes, int count) throws Exception {
        for (int i = 0; i < count; i++) {
            Class<?> guest = i % 2 == 0 ? new Loader().define(bytes) : MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
            ((Runnable) guest.getConstructor().newInstance()).run();
        }
        return Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]);
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = Main.class.getResourceAsStream("Main$Guest.class").readAllBytes();
        long before = churn(bytes, 30_000);
        System.out.println((churn(bytes, 100_000) - before) * 4096 >> 20);
    }
}"#;

#[test]
fn dropping_a_hundred_thousand_classes_leaves_memory_flat() {
    let megabytes: i64 = support::run_inline(JAVA, "", &["-Xmx24m"]).success().trim().parse().unwrap();
    // Keeping them would take over 300.
    assert!(megabytes < 16, "the process grew by {megabytes} MiB");
}
