//! Thread dumps: on `SIGQUIT`, and through `HotSpotDiagnosticMXBean`.

use crate::support::{Project, jdks};
use crate::{assert_in_order, shell};

const JAVA: &str = r#"import java.util.concurrent.*;
    import java.util.concurrent.locks.*;
    class Main {
        static synchronized native void hang();
        public static void main(String[] args) throws Exception {
            System.loadLibrary("hang");
            var monitor = new int[0];
            var lock = new ReentrantLock();
            var both = new Phaser(2);
            var left = new Thread(() -> { synchronized (monitor) { both.arriveAndAwaitAdvance(); lock.lock(); } }, "left");
            var right = new Thread(() -> { lock.lock(); both.arriveAndAwaitAdvance(); synchronized (monitor) {} }, "right\033");
            left.start();
            right.start();
            while (!lock.hasQueuedThreads() || left.getState() != Thread.State.WAITING || right.getState() != Thread.State.BLOCKED)
                Thread.yield();
            hang();
        }
    }"#;

const C: &str = "#include <jni.h>\n#include <signal.h>\n#include <unistd.h>
    void Java_Main_hang(JNIEnv *env, jclass cls) { for (kill(getpid(), SIGQUIT);;) pause(); }";

#[test]
fn the_dump_has_frames_locks_the_c_function_and_the_deadlock() {
    const RUN: &str = r#"jni_cc -shared -fPIC hang.c -o libhang.so
        timeout 30 "$SUNDA" -Djava.library.path=. Main > dump &
        while kill -0 $! && ! grep -qs "Found 1 deadlock" dump; do sleep 0.05; done
        kill $!; wait $! || cat dump"#;
    let project = Project::new();
    let dump = shell(project.compile("Main", JAVA).write("hang.c", C), RUN).success();
    let part = |name: &str| dump.split("\n\n").find(|part| part.starts_with(name)).unwrap_or_else(|| panic!("{dump}"));
    #[rustfmt::skip]
    assert_in_order(part("\"main\""), &[
        "RUNNABLE", "at Main.hang(Native Method)", "- in the C function Java_Main_hang in libhang.so (hang.c:4)",
        "- locked <0x", "(a java.lang.Class for Main)", "at Main.main(Main.java:16)",
    ]);
    assert_in_order(
        part("\"left\""),
        &["WAITING (parking)", "- parking to wait for", "held by \"right", "- locked", "(a [I)"],
    );
    assert_in_order(part("\"right\\u{1b}\""), &["BLOCKED", "- waiting to lock", "held by \"left\""]);
    #[rustfmt::skip]
    assert_in_order(&dump, &[
        "Locked ownable synchronizers:\n\t- <0x", "ReentrantLock", "Found one Java-level deadlock:",
        "\"left\":\n waiting for ownable synchronizer", "which is held by \"right", "a [I),\n which is held by \"left\"",
    ]);
}

const VIRTUAL: &str = r#"import com.sun.management.HotSpotDiagnosticMXBean;
    import java.lang.management.ManagementFactory;
    import java.nio.file.*;
    class Main {
        static final Object FIRST = new int[0], SECOND = new long[0];
        static volatile int holders;
        static void take(Object held, Object wanted) {
            synchronized (held) { holders++; while (holders < 2) Thread.yield(); synchronized (wanted) {} }
        }
        static void spin() { for (holders++;;) Thread.onSpinWait(); }
        public static void main(String[] args) throws Exception {
            var left = Thread.ofVirtual().name("left").start(() -> take(FIRST, SECOND));
            while (holders < 1) Thread.yield();
            var right = Thread.ofVirtual().name("right").start(() -> take(SECOND, FIRST));
            while (left.getState() != Thread.State.BLOCKED || right.getState() != Thread.State.BLOCKED) Thread.yield();
            Thread.ofVirtual().name("busy").start(Main::spin);
            while (holders < 3) Thread.yield();
            ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                .dumpThreads(Path.of("written").toAbsolutePath().toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
            new ProcessBuilder("bash", "-c", "kill -QUIT $PPID").start();
            Thread.sleep(30_000);
        }
    }"#;

#[test]
fn both_dumps_have_virtual_threads() {
    const RUN: &str = r#"timeout 30 "$SUNDA" Main > dump &
        while kill -0 $! && ! grep -qs "Found 1 deadlock" dump; do sleep 0.05; done
        kill $!; wait $! || cat dump <(echo) written"#;
    let Some(jdk) = jdks().iter().find(|jdk| jdk.feature >= 25) else { return };
    let dumps = shell(Project::on(jdk).compile("Main", VIRTUAL), RUN).success();
    let part = |head: &str| {
        let is_it = |part: &&str| part.lines().next().is_some_and(|first| first.contains(head));
        dumps.split("\n\n").find(is_it).unwrap_or_else(|| panic!("no {head} in {dumps}"))
    };
    assert_in_order(part("virtual, on \"ForkJoinPool"), &["\"busy\"", "RUNNABLE", "at Main.spin"]);
    assert_in_order(
        part("virtual, unmounted"),
        &["\"left\"", "BLOCKED", "(a [J)\n\t- held by \"right\"", "- locked", "(a [I)"],
    );
    assert_in_order(
        &dumps,
        &["Found one Java-level deadlock:", "\"left\":\n waiting to lock", "\"right\":\n waiting to lock"],
    );
    assert_in_order(
        part("\"left\" virtual BLOCKED"),
        &["at Main.take", "- locked <[I", "- waiting to lock <[J", "at Main.lambda"],
    );
    assert_in_order(part("\"busy\" virtual RUNNABLE"), &["at Main.spin"]);
}
