import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.ReentrantLock;

public class Main {
    /** Compiled code must load the referent again in each iteration. */
    static void spinUntilCleared(Reference<?> reference) {
        for (int i = 0; reference.get() != null; i++) {
            if (i == 200_000) new Thread(System::gc).start();
        }
    }

    static void dumpWhileParked() throws Exception {
        var lock = new ReentrantLock();
        lock.lock();
        Thread waiter = new Thread(lock::lock, "waiter");
        waiter.setDaemon(true);
        waiter.start();
        while (waiter.getState() != Thread.State.WAITING) Thread.yield();

        // Through reflection, since JDK 17 lacks it.
        Class<?> format = Class.forName(HotSpotDiagnosticMXBean.class.getName() + "$ThreadDumpFormat");
        Path file = Path.of("threads.txt").toAbsolutePath();
        HotSpotDiagnosticMXBean.class.getMethod("dumpThreads", String.class, format).invoke(
                ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class), file.toString(), format.getField("TEXT_PLAIN").get(null));
        String self = "#" + Thread.currentThread().getId();
        Files.readAllLines(file).stream().filter(line -> line.contains("ReentrantLock$NonfairSync@"))
                .forEach(line -> System.out.println(line.replaceAll("@\\w+", "").replace(self, "main")));
    }

    public static void main(String[] args) throws Exception {
        System.out.println(new WeakReference<>("weak").get() + " " + new SoftReference<>("soft").get());
        System.out.println(new PhantomReference<>("phantom", null).get());
        spinUntilCleared(new WeakReference<>(new Object()));
        System.out.println(ManagementFactory.getRuntimeMXBean().getUptime() >= 0);
        if (Runtime.version().feature() >= 21) dumpWhileParked();
    }
}
