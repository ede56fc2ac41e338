//! The limits that control groups, of version 1 or 2, set on this process's memory and processors.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use crate::arch::limits;

static PROCESS_GROUPS: LazyLock<Groups> = LazyLock::new(|| {
    let read = |file| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
    Groups::new(&read("/proc/self/cgroup"), &read("/proc/self/mountinfo"))
});

/// In bytes.
pub fn memory_limit() -> Option<usize> {
    PROCESS_GROUPS.memory_limit()
}

/// The quota of processor time, in processors, rounded up.
pub fn processor_limit() -> Option<usize> {
    PROCESS_GROUPS.processor_limit()
}

/// Whether a control group gives this process less than the machine has.
pub fn is_limited() -> bool {
    memory_limit().is_some_and(|limit| limit < limits::physical_memory())
        || processor_limit().is_some_and(|limit| limit < limits::processors())
}

/// For each controller, the folders of a process's group and of the groups above it that can be seen.
struct Groups {
    memory: Vec<PathBuf>,
    cpu: Vec<PathBuf>,
}

impl Groups {
    /// From the texts of `/proc/PID/cgroup` and `/proc/PID/mountinfo`.
    fn new(memberships: &str, mounts: &str) -> Groups {
        let mounts: Vec<_> = mounts.lines().filter_map(Mount::parse).collect();
        Groups { memory: folders("memory", memberships, &mounts), cpu: folders("cpu", memberships, &mounts) }
    }

    fn memory_limit(&self) -> Option<usize> {
        let own = |folder: &PathBuf| {
            read(folder, "memory.max").or_else(|| read(folder, "memory.limit_in_bytes"))?.trim().parse().ok()
        };
        // In a container the parent groups are hidden, but version 1 still reports the lowest of their limits.
        let inherited = || {
            let [only] = &self.memory[..] else { return None };
            let statistics = read(only, "memory.stat")?;
            statistics.lines().find_map(|line| line.strip_prefix("hierarchical_memory_limit "))?.parse().ok()
        };
        self.memory.iter().filter_map(own).chain(inherited()).min()
    }

    fn processor_limit(&self) -> Option<usize> {
        // No limit is written as `max` in version 2, and as -1 in version 1.
        let number = |text: &str| text.trim().parse().ok().filter(|&number: &usize| number != 0);
        let own = |folder: &PathBuf| match read(folder, "cpu.max") {
            Some(both) => {
                let (quota, period) = both.split_once(' ')?;
                Some(number(quota)?.div_ceil(number(period)?))
            }
            None => {
                let quota = number(&read(folder, "cpu.cfs_quota_us")?)?;
                Some(quota.div_ceil(number(&read(folder, "cpu.cfs_period_us")?)?))
            }
        };
        self.cpu.iter().filter_map(own).min()
    }
}

fn read(folder: &Path, file: &str) -> Option<String> {
    fs::read_to_string(folder.join(file)).ok()
}

fn folders(controller: &str, memberships: &str, mounts: &[Mount]) -> Vec<PathBuf> {
    let has = |list: &str, wanted: &str| list.split(',').any(|name| name == wanted);
    let group_of = |controller: &str| {
        memberships.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
            has(controllers, controller).then_some(Path::new(group))
        })
    };
    // A controller that is in no version 1 hierarchy is in the version 2 one, whose line lists no controllers.
    let version_1 = group_of(controller);
    let Some(group) = version_1.or_else(|| group_of("")) else { return Vec::new() };
    let is_of_hierarchy = |mount: &&Mount| match version_1 {
        Some(_) => mount.kind == "cgroup" && has(mount.options, controller),
        None => mount.kind == "cgroup2",
    };
    let mounts = mounts.iter().filter(is_of_hierarchy);
    let mut folders = Vec::new();
    for mount in mounts.clone() {
        let Ok(below) = group.strip_prefix(&mount.root) else { continue };
        if !below.components().any(|part| part == Component::ParentDir) {
            folders.extend(below.ancestors().map(|above| mount.point.join(above)));
        }
    }
    // Across namespaces the paths may not be comparable. Assume then that the mounted group is the container's own.
    if folders.is_empty() {
        folders.extend(mounts.map(|mount| mount.point.clone()));
    }
    folders
}

/// A mounted hierarchy.
struct Mount<'a> {
    /// The group that is mounted.
    root: PathBuf,
    point: PathBuf,
    kind: &'a str,
    options: &'a str,
}

impl Mount<'_> {
    /// A line of `mountinfo`, as `proc_pid_mountinfo(5)` describes it.
    fn parse(line: &str) -> Option<Mount<'_>> {
        let (mount, system) = line.split_once(" - ")?;
        let mut system = system.split(' ');
        let kind = system.next().filter(|kind| kind.starts_with("cgroup"))?;
        let mut paths = mount.split(' ').skip(3).map(unescape);
        Some(Mount { root: paths.next()?, point: paths.next()?, kind, options: system.nth(1)? })
    }
}

/// The kernel writes white space and backslashes as a backslash and three octal digits.
fn unescape(path: &str) -> PathBuf {
    let mut parts = path.split('\\');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let (digits, rest) = part.split_at_checked(3).unwrap_or(("", part));
        bytes.extend(u8::from_str_radix(digits, 8));
        bytes.extend(rest.bytes());
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_counts_wherever_the_groups_are_mounted() {
        let top = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("v 2/a/b/memory.max", "max\n"),
            ("v 2/a/memory.max", "700\n"),
            ("v 2/a/b/cpu.max", "150000 100000\n"),
            ("v 2/a/cpu.max", "max 100000\n"),
            ("ram/memory.limit_in_bytes", "9\n"),
            ("ram/memory.stat", "cache 1\nhierarchical_memory_limit 8\n"),
            ("ram/job/memory.limit_in_bytes", "5\n"),
            ("time/cpu.cfs_quota_us", "-1\n"),
            ("time/job/cpu.cfs_quota_us", "300000\n"),
            ("time/job/cpu.cfs_period_us", "100000\n"),
        ] {
            let file = top.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        let mounts = r"1 0 8:1 / / rw - ext4 /dev/sda rw
2 1 0:2 / TOP/v\0402 rw shared:4 - cgroup2 cgroup2 rw,nsdelegate
3 1 0:3 /docker/1 TOP/ram ro master:1 - cgroup cgroup rw,memory
4 1 0:4 / TOP/time rw - cgroup cgroup rw,cpu,cpuacct"
            .replace("TOP", top.path().to_str().unwrap());
        for (memberships, memory, processors) in [
            ("0::/a/b\n", Some(700), Some(2)),
            ("0::/a\n", Some(700), None),
            ("0::/\n", None, None),
            ("0::/../a\n", None, None),
            ("4:memory:/docker/1/job\n3:cpu,cpuacct:/job\n0::/a/b\n", Some(5), Some(3)),
            ("4:memory:/docker/1\n3:cpu,cpuacct:/\n", Some(8), None),
            ("4:memory:/\n2:cpuset:/job\n0::/a/b\n", Some(8), Some(2)),
            ("", None, None),
        ] {
            let groups = Groups::new(memberships, &mounts);
            assert_eq!((groups.memory_limit(), groups.processor_limit()), (memory, processors), "{memberships}");
        }
    }

    #[test]
    fn damaged_tables_never_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        let parts = [" - ", " ", "cgroup2", "cgroup", "\\", "04", "é", "/", ":", "\n", "memory", ",", ".."];
        for _ in 0..5000 {
            let [memberships, mounts] =
                [(); 2].map(|()| (0..24).map(|_| random.choice(parts).unwrap()).collect::<String>());
            assert!(Groups::new(&memberships, &mounts).memory.len() <= 24 * 24);
        }
    }
}
