//! The thread dump on `SIGQUIT`.

use crate::support::Project;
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
    void Java_Main_hang(JNIEnv *env, jclass cls) { for (raise(SIGQUIT);;) pause(); }";

#[test]
fn the_dump_has_frames_locks_the_c_function_and_the_deadlock() {
    const RUN: &str = r#"jni_cc -shared -fPIC hang.c -o libhang.so
        timeout 30 "$SUNDA" -Djava.library.path=. Main > dump &
        while kill -0 $! && ! grep -qs deadlock dump; do sleep 0.05; done
        kill $!; wait $! || cat dump"#;
    let project = Project::new();
    let dump = shell(project.compile("Main", JAVA).write("hang.c", C), RUN).success();
    let part = |name: &str| dump.split("\n\n").find(|part| part.starts_with(name)).unwrap_or_else(|| panic!("{dump}"));
    #[rustfmt::skip]
    assert_in_order(part("\"main\""), &[
        "RUNNABLE", "at Main.hang(Native Method)", "- in the C function Java_Main_hang in libhang.so (hang.c:4)",
        "at Main.main(Main.java:16)", "- locked <0x", "(a java.lang.Class for Main)",
    ]);
    assert_in_order(
        part("\"left\""),
        &["WAITING (parking)", "- parking to wait for", "held by \"right", "- locked", "(a [I)"],
    );
    assert_in_order(
        part("\"right\\u{1b}\""),
        &["BLOCKED", "- waiting to lock", "held by \"left\"", "- locked", "ReentrantLock"],
    );
    let deadlock = part("Found a Java-level deadlock");
    assert!(deadlock.lines().count() == 3 && deadlock.contains("(a [I), which is held by \"left\""), "{deadlock}");
}
