import java.io.FileDescriptor;
import java.io.FileOutputStream;

public class Main {
    static Object[] kept;

    public static void main(String[] args) throws Exception {
        Thread main = Thread.currentThread();
        var out = new FileOutputStream(FileDescriptor.out);
        byte[] line = "the last thread ends\n".getBytes();
        out.write(line, 0, 0);
        Thread last = new Thread(() -> {
            try {
                main.join();
                Thread.sleep(300);
                out.write(line, 0, line.length);
            } catch (Exception e) {
                Runtime.getRuntime().halt(2);
            }
        });
        Thread.sleep(1);
        last.start();
        while (last.getState() != Thread.State.WAITING) Thread.yield();
        try {
            while (true) kept = new Object[] {kept};
        } catch (OutOfMemoryError e) {
            return;
        }
    }
}
