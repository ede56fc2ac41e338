//! The attach socket and its guards, the `hsperfdata` file, and heap dumps. The cases in `agents/` use the JDK's tools.

use crate::support::{Jdk, Project, finish, jdks};
use crate::{assert_in_order, hprof};
use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Prints its ID, and waits for its input to end. With an argument, it then runs out of memory twice.
const JAVA: &str = r#"import java.util.concurrent.*;
    class Main {
        static class Garbage {}
        static class Held {}
        static volatile Object sink;
        static long[] large = new long[300_000];
        static Object[] wide = new Object[300_000];
        static void hold(Semaphore ready) {
            var held = new Held();
            ready.release();
            new Semaphore(0).acquireUninterruptibly();
            java.lang.ref.Reference.reachabilityFence(held);
        }
        public static void main(String[] args) throws Exception {
            large[large.length - 1] = 42;
            wide[wide.length - 1] = int.class;
            var ready = new Semaphore(0);
            Runnable task = () -> hold(ready);
            if (Runtime.version().feature() < 21) ForkJoinPool.commonPool().execute(task);
            else Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
            ready.acquire();
            sink = new Garbage();
            sink = null;
            System.out.println(ProcessHandle.current().pid());
            System.in.read();
            for (int i = 0; i < 2 * args.length; i++) try { large = new long[1 << 28]; } catch (OutOfMemoryError e) {}
        }
    }"#;

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let (project, folder) = (Project::new(), crate::support::kept("attach-classes"));
    fs::create_dir_all(&folder).unwrap();
    project.compile("Main", JAVA);
    for name in ["Main.class", "Main$Garbage.class", "Main$Held.class"] {
        fs::copy(project.path(name), folder.join(name)).unwrap();
    }
    folder
});

const NOBODY: u32 = 65534;

struct Running {
    project: Project,
    child: Child,
    output: BufReader<ChildStdout>,
    pid: i32,
}

impl Running {
    fn start(arguments: &str) -> Running {
        Running::on(&jdks()[0], arguments)
    }

    fn on(jdk: &'static Jdk, arguments: &str) -> Running {
        let project = Project::on(jdk);
        let mut launcher = project.launcher();
        launcher.arg("-cp").arg(&*CLASSES).arg("-Xmx64m").args(arguments.split(' '));
        let mut child = launcher.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        output.read_line(&mut line).unwrap();
        Running { project, child, output, pid: line.trim().parse().unwrap() }
    }

    fn socket(&self) -> PathBuf {
        format!("/tmp/.java_pid{}", self.pid).into()
    }

    fn trigger(&self) -> PathBuf {
        self.project.path(&format!(".attach_pid{}", self.pid))
    }

    fn perf_data(&self) -> Option<PathBuf> {
        let folders = fs::read_dir("/tmp").unwrap().flatten().map(|entry| entry.path());
        let folders = folders.filter(|path| path.to_string_lossy().starts_with("/tmp/hsperfdata_"));
        folders.map(|folder| folder.join(self.pid.to_string())).find(|file| file.exists())
    }

    fn signal(&self, signal: i32) {
        // SAFETY: the process is this test's own.
        assert_eq!(unsafe { libc::kill(self.pid, signal) }, 0);
    }

    fn expect_dump_on_quit(&mut self) {
        self.signal(libc::SIGQUIT);
        assert!((&mut self.output).lines().any(|line| line.unwrap().starts_with("Full thread dump")));
        assert!(!self.socket().exists());
    }

    /// `|` stands for NUL.
    fn send(&self, request: &str) -> String {
        let (mut stream, mut reply) = (UnixStream::connect(self.socket()).unwrap(), String::new());
        stream.write_all(request.replace('|', "\0").as_bytes()).unwrap();
        stream.shutdown(std::net::Shutdown::Write).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply
    }

    fn jcmd(&self, line: &str) -> String {
        self.send(&format!("1|jcmd|{line}|||"))
    }

    fn read_dump(&self, name: &str) -> hprof::Dump {
        assert_eq!(mode(&self.project.path(name)), 0o600);
        let mut bytes = fs::read(self.project.path(name)).unwrap();
        if name.ends_with(".gz") {
            let packed = std::mem::take(&mut bytes);
            flate2::read::GzDecoder::new(&*packed).read_to_end(&mut bytes).unwrap();
        }
        hprof::read(&bytes)
    }

    /// Lets it end, checks that it has left no files, and gives the rest of its output.
    fn finish(&mut self) -> String {
        drop(self.child.stdin.take());
        let mut rest = String::new();
        self.output.read_to_string(&mut rest).unwrap();
        self.child.wait().unwrap();
        assert!(!self.socket().exists() && self.perf_data().is_none());
        rest
    }
}

fn mode(path: &Path) -> u32 {
    fs::symlink_metadata(path).unwrap().mode() & 0o777
}

#[track_caller]
fn wait_until(is_done: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !is_done() {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn a_trigger_starts_the_listener_and_starts_it_again() {
    let mut vm = Running::start("Main");
    fs::write(vm.trigger(), "").unwrap();
    for _ in 0..2 {
        let _ = fs::remove_file(vm.socket());
        vm.signal(libc::SIGQUIT);
        wait_until(|| vm.socket().exists());
        assert_eq!(mode(&vm.socket()), 0o600);
        assert_eq!(vm.send("1|printflag|MaxHeapSize|||"), "0\n-XX:MaxHeapSize=67108864\n");
    }
    assert_eq!(vm.finish(), "");
}

#[test]
fn a_bad_request_gets_an_error_and_the_next_an_answer() {
    let mut vm = Running::start("-XX:+StartAttachListener Main");
    for (request, status, message) in [
        ("7|jcmd||||", "101", "version"),
        ("1|jcmd|help", "-1", "incomplete"),
        (&format!("1|jcmd|{}|||", "x".repeat(1 << 20)), "-1", "too large"),
        ("1|sink||||", "-1", "Operation sink not recognized"),
        ("1|jcmd|JFR.start|||", "-1", "Unknown diagnostic command 'JFR.start'"),
        ("1|jcmd|GC.heap_dump -gz=10 x|||", "-1", "out of range"),
        ("1|setflag|MaxHeapSize|1||", "-1", "cannot be changed"),
        ("1|dumpheap||||", "-1", "No dump file"),
        ("1|getversion|options|||", "0", "2"),
        ("2|15|jcmd|VM.uptime|", "0", " s"),
    ] {
        let reply = vm.send(request);
        assert!(reply.split_once('\n').is_some_and(|it| it.0 == status && it.1.contains(message)), "{reply}");
    }
    vm.finish();
}

#[test]
fn a_link_is_no_trigger_and_the_flag_disables_all() {
    let mut vm = Running::start("Main");
    symlink(CLASSES.join("Main.class"), vm.trigger()).unwrap();
    vm.expect_dump_on_quit();
    vm.finish();

    let mut vm = Running::start("-XX:+DisableAttachMechanism -XX:+StartAttachListener Main");
    fs::write(vm.trigger(), "").unwrap();
    vm.expect_dump_on_quit();
    vm.finish();
}

#[test]
fn a_flag_refuses_agents_and_nothing_else() {
    let mut vm = Running::start("-XX:+StartAttachListener -XX:-EnableDynamicAgentLoading Main");
    assert!(vm.send("1|load|instrument|false|agent.jar|").starts_with("-1\nDynamic agent loading is not enabled"));
    assert!(vm.jcmd("JVMTI.agent_load agent.jar").contains("Dynamic agent loading is not enabled"));
    assert!(vm.jcmd("VM.flags").contains("-XX:-EnableDynamicAgentLoading"));
    vm.finish();
}

#[test]
fn another_user_is_not_heard() {
    const CLIENT: &str = "import socket, sys
s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1])
try: s.send(b'1\\0properties\\0\\0\\0\\0'); print(s.recv(9))
except ConnectionError: print(b'')";
    // Only root can act as a second user.
    if !rustix::process::geteuid().is_root() {
        return;
    }
    let mut vm = Running::start("Main");
    fs::write(vm.trigger(), "").unwrap();
    chown(vm.trigger(), Some(NOBODY), None).unwrap();
    vm.expect_dump_on_quit();

    chown(vm.trigger(), Some(0), None).unwrap();
    vm.signal(libc::SIGQUIT);
    wait_until(|| vm.socket().exists());
    fs::set_permissions(vm.socket(), Permissions::from_mode(0o666)).unwrap();
    let mut client = vm.project.command("/usr/bin/python3".into());
    assert_eq!(finish(client.current_dir("/").uid(NOBODY).args(["-c", CLIENT]).arg(vm.socket())).success(), "b''\n");
    vm.finish();
}

#[test]
fn the_files_of_a_killed_vm_go_when_the_next_runs() {
    // Without the signal, the listener starts unasked.
    let mut killed = Running::start("-Xrs Main");
    wait_until(|| killed.perf_data().is_some() && killed.socket().exists());
    assert_eq!(mode(&killed.perf_data().unwrap()), 0o600);
    killed.signal(libc::SIGKILL);
    killed.child.wait().unwrap();

    let mut unlisted =
        ["-XX:-UsePerfData", "-XX:+PerfDisableSharedMem"].map(|it| Running::start(&format!("{it} Main")));
    let mut next = Running::start("Main");
    wait_until(|| next.perf_data().is_some() && killed.perf_data().is_none() && !killed.socket().exists());
    for vm in &mut unlisted {
        assert_eq!(vm.perf_data(), None);
        vm.finish();
    }
    next.finish();
}

#[test]
fn a_heap_dump_is_whole_and_replaces_a_file_only_if_asked() {
    let mut vm = Running::on(jdks().last().unwrap(), "-XX:+StartAttachListener -Xcomp -Xmn32m Main");
    assert_in_order(&vm.send("1|dumpheap|all.gz|-all|1|"), &["Dumping heap to all.gz", "Heap dump file created"]);
    assert_eq!(vm.read_dump("all.gz").instances["Main$Garbage"], 1);

    vm.project.write("precious", "kept");
    symlink("precious", vm.project.path("live")).unwrap();
    assert!(vm.jcmd("GC.heap_dump live").contains("Unable to create live: File exists"));
    assert!(vm.jcmd("GC.heap_dump -overwrite live").contains("Heap dump file created"));
    assert_eq!(fs::read(vm.project.path("precious")).unwrap(), b"kept");
    let dump = vm.read_dump("live");
    assert!(!dump.instances.contains_key("Main$Garbage") && dump.arrays.contains(&(300_000, 42)));
    assert!(dump.frame_roots.contains(&("Main$Held".into(), "hold".into())), "{:?}", dump.frame_roots);
    vm.finish();
}

#[test]
fn the_heap_is_dumped_once_when_memory_runs_out() {
    let mut vm = Running::start("-XX:+StartAttachListener -XX:HeapDumpPath=dumps -XX:HeapDumpGzipLevel=1 Main fill");
    fs::create_dir(vm.project.path("dumps")).unwrap();
    assert_eq!(vm.send("1|setflag|HeapDumpOnOutOfMemoryError|1||"), "0\n");
    assert_in_order(&vm.jcmd("VM.flags"), &["-XX:+HeapDumpOnOutOfMemoryError", "-XX:HeapDumpPath=dumps"]);
    let (said, name) = (vm.finish(), format!("dumps/java_pid{}.hprof.gz", vm.pid));
    assert_in_order(&said, &["OutOfMemoryError: Java heap space", &name, "Heap dump file created"]);
    assert_eq!((said.lines().count(), vm.read_dump(&name).instances["Main$Held"]), (3, 1));

    let mut vm = Running::start(
        "-XX:+HeapDumpOnOutOfMemoryError -XX:+ExitOnOutOfMemoryError -XX:HeapDumpPath=%p.hprof Main fill",
    );
    wait_until(|| vm.perf_data().is_some());
    assert_in_order(&vm.finish(), &["Heap dump file created", "Terminating"]);
    vm.read_dump(&format!("{}.hprof", vm.pid));
}
