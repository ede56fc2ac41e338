import java.util.concurrent.SynchronousQueue;
import sun.misc.Signal;
import sun.misc.SignalHandler;

public class Main {
    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            System.out.println("waiting");
            Thread.sleep(Long.MAX_VALUE);
        }
        var seen = new SynchronousQueue<String>();
        SignalHandler handler = signal -> {
            while (!seen.offer(signal + " " + signal.getNumber() + " daemon " + Thread.currentThread().isDaemon())) {
                Thread.yield();
            }
        };
        for (String name : new String[] {"USR1", "WINCH", "ALRM", "SYS", "QUIT", "KILL", "FPE", "NONE", "TERM"}) {
            try {
                Signal signal = new Signal(name);
                SignalHandler before = Signal.handle(signal, handler);
                Signal.raise(signal);
                System.out.println(seen.take() + ", same handler " + (Signal.handle(signal, before) == handler));
            } catch (IllegalArgumentException e) {
                System.out.println(e.getMessage());
            }
        }
        new ProcessBuilder("sh", "-c", "kill -PIPE $PPID; kill -TERM $PPID").start();
        Thread.sleep(Long.MAX_VALUE);
    }
}
