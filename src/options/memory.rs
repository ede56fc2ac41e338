//! How much memory this process may use: the machine's, or less in a container.

use std::fs::read_to_string;
use std::path::Path;

/// The machine's RAM, in bytes.
pub fn physical() -> usize {
    let system = rustix::system::sysinfo();
    (system.totalram as usize).saturating_mul(system.mem_unit as usize)
}

/// The memory limit of this process's control group.
pub fn container_limit() -> Option<usize> {
    limit(&read_to_string("/proc/self/cgroup").ok()?, Path::new("/sys/fs/cgroup"))
}

/// The lowest limit from the group up to the root. In a container the mount may hold only the root, which is then
/// the container's own group.
pub fn limit(memberships: &str, mount: &Path) -> Option<usize> {
    let group_of = |controller: &str| {
        memberships.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
            controllers.split(',').any(|name| name == controller).then_some(Path::new(group))
        })
    };
    let (mount, group, file) = match group_of("memory") {
        Some(version_1) => (mount.join("memory"), version_1, "memory.limit_in_bytes"),
        None => (mount.to_owned(), group_of("")?, "memory.max"),
    };
    group.ancestors().filter_map(|group| read_to_string(mount.join(group).join(file)).ok()?.trim().parse().ok()).min()
}

/// Whether a control group gives this process less than the machine has.
pub fn is_containerized() -> bool {
    container_limit().is_some_and(|limit| limit < physical())
}
