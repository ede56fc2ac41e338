//! The start-up cache.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::support::{Project, finish, jdks};

const GRAPH: &str = r#"
import java.lang.module.*;
import java.util.*;
import java.util.stream.*;
public class Graph {
    static List<String> sorted(Collection<?> items) { return items.stream().map(Object::toString).sorted().toList(); }
    public static void main(String[] args) throws Exception {
        int hash = new Object().hashCode();
        var all = new ArrayList<>(ModuleLayer.boot().modules());
        all.sort(Comparator.comparing(Module::getName));
        Module own = Graph.class.getModule(), base = Object.class.getModule();
        for (Module module : all) {
            var descriptor = module.getDescriptor();
            System.out.println(List.of(module, descriptor.hashCode(), Objects.toString(descriptor.rawVersion()),
                module.getClassLoader() == null ? "" : module.getClassLoader().getName(),
                module.getName() == module.getName().intern(), sorted(all.stream().filter(module::canRead).toList()),
                sorted(module.getPackages().stream().filter(name -> module.isExported(name, own)).toList()),
                descriptor.requires().stream().filter(it -> it.modifiers().contains(ModuleDescriptor.Requires.Modifier.MANDATED)).count()));
        }
        System.out.println(sorted(ServiceLoader.load(java.util.spi.ToolProvider.class).stream().map(it -> it.type()).toList()));
        System.out.println(List.of(hash, Integer.valueOf(1) == Integer.valueOf(1), Set.of() == Set.of(), new java.sql.Timestamp(0).getNanos(),
            ModuleLayer.boot().parents().get(0) == ModuleLayer.empty(), Object.class.getResource("Object.class"),
            String.class.getPackage().isSealed(), new Throwable().getStackTrace()[0], Thread.State.valueOf("NEW") == Thread.State.NEW));
        System.out.println(System.getProperties().keySet().stream().filter(key -> key.toString().startsWith("jdk.module")).toList());
        System.out.println("opened " + String.class.getDeclaredField("value").trySetAccessible());
        try {
            System.out.println("exported " + jdk.internal.misc.VM.isBooted());
        } catch (IllegalAccessError e) {
            System.out.println("exported false");
        }
    }
}"#;

const EXPORT: &str = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED";

fn files(project: &Project) -> Vec<PathBuf> {
    fs::read_dir(project.path("cache/sunda/start")).map_or(vec![], |all| all.map(|it| it.unwrap().path()).collect())
}

/// Only a VM that makes the module graph itself loads this class.
fn uses_cache(project: &Project, options: &str) -> bool {
    !project.launch(&format!("{options}-verbose:class --version")).success().contains("SystemModuleFinders source")
}

#[test]
fn a_program_behaves_the_same_with_the_cache_and_without() {
    for jdk in jdks() {
        let project = Project::on(jdk);
        finish(project.write("Graph.java", GRAPH).command(jdk.tool("javac")).args([EXPORT, "Graph.java"])).success();
        let opens = format!(
            "{EXPORT} --add-opens=java.base/java.lang=ALL-UNNAMED --add-reads=java.xml=java.sql,nonesuch \
             --enable-native-access=ALL-UNNAMED "
        );
        // The run with options makes the cache, and must leave none of them in it.
        for (options, is_open) in [(&*opens, true), ("", false), (&*opens, true)] {
            let without = project.launch(&format!("{options}-Xshare:off Graph"));
            assert_eq!(project.launch(&format!("{options}Graph")), without);
            assert!(without.success().ends_with(&format!("opened {is_open}\nexported {is_open}\n")));
            assert!(uses_cache(&project, options));
        }
        for project in [&project, &Project::on(jdk)] {
            project.launch("--add-opens=nonsense Graph").fails_with(&["boot layer", "Unable to parse --add-opens"]);
        }
        assert_eq!(project.launch("-XX:StressGCInterval=5000 Graph").success(), project.launch("Graph").success());
    }
}

#[test]
fn options_that_change_the_graph_neither_use_the_cache_nor_make_it() {
    let project = Project::new();
    let options = ["--limit-modules=java.base ", "--add-modules=ALL-SYSTEM ", "-Xbootclasspath/a:. ", "-esa "];
    assert!(options.iter().all(|options| !uses_cache(&project, options)) && files(&project).is_empty());
    assert!(!uses_cache(&project, "") && uses_cache(&project, "-ea "));
    assert!(options.iter().chain(&["-ea:java... ", "-Xshare:off "]).all(|options| !uses_cache(&project, options)));
}

#[test]
fn it_holds_nothing_of_the_environment() {
    let project = Project::new();
    finish(project.launcher().env("WORD", "xyzzy").args(["-Dxyzzy=xyzzy", "-cp", "xyzzy", "--version"])).success();
    let bytes = fs::read(&files(&project)[0]).unwrap();
    for text in ["xyzzy", project.path("").to_str().unwrap(), project.jdk.home.to_str().unwrap()] {
        assert_eq!(memchr::memmem::find(&bytes, text.trim_end_matches('/').as_bytes()), None, "{text}");
    }
}

#[test]
fn a_file_that_is_cut_damaged_or_open_to_others_is_replaced() {
    let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(8));
    assert!(!uses_cache(&project, ""));
    let file = files(&project).remove(0);
    let good = fs::read(&file).unwrap();
    let head = u32::from_ne_bytes(good[..4].try_into().unwrap()) as usize;
    let flip = |at: usize| good.iter().enumerate().map(|(index, &byte)| byte ^ u8::from(index == at)).collect();
    for bad in [vec![], good[..head / 2].to_vec(), flip(1), flip(5), flip(random.usize(8..head))] {
        fs::write(&file, bad).unwrap();
        assert!(!uses_cache(&project, "") && uses_cache(&project, ""));
    }
    fs::set_permissions(&file, Permissions::from_mode(0o620)).unwrap();
    assert!(!uses_cache(&project, "") && uses_cache(&project, ""));
    // The class files are checked one by one, and the module image has them too.
    let mut bad = good.clone();
    bad[head + 8..].iter_mut().step_by(97).for_each(|byte| *byte = random.u8(..));
    for bad in [&bad[..], &good[..good.len() / 2]] {
        fs::write(&file, bad).unwrap();
        assert!(uses_cache(&project, ""));
    }
}

#[test]
fn fifty_first_runs_at_once_leave_one_file_and_prune_the_old() {
    let project = Project::new();
    let old = File::create(project.write("cache/sunda/start/old", "").path("cache/sunda/start/old")).unwrap();
    old.set_modified(SystemTime::now() - Duration::from_secs(40 * 24 * 60 * 60)).unwrap();
    std::thread::scope(|scope| (0..50).for_each(|_| _ = scope.spawn(|| project.launch("--version").success())));
    assert!(files(&project).len() == 1 && uses_cache(&project, ""), "{:?}", files(&project));
}

#[test]
fn a_vm_starts_where_it_cannot_write() {
    let project = Project::new();
    let mut limited = project.command("bash".into());
    limited.args(["-c", "ulimit -f 8; exec \"$0\" --version"]).arg(project.jdk.under_test().launcher);
    assert!(finish(&mut limited).success().contains("Sunda") && files(&project).is_empty());
    let mut homeless = project.write("file", "").launcher();
    assert!(finish(homeless.env("XDG_CACHE_HOME", project.path("file")).arg("--version")).success().contains("Sunda"));
}
