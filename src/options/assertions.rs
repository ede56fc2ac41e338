//! `-ea`, `-da`, `-esa` and `-dsa`.

use std::ffi::OsStr;

/// Where `assert` statements run. The lists hold dotted names in the order given, so a later entry wins.
#[derive(Clone, Debug, Default)]
pub struct Assertions {
    pub classes: Vec<(String, bool)>,
    /// A package counts for its subpackages too. The unnamed package is `""`.
    pub packages: Vec<(String, bool)>,
    /// For classes that have a loader.
    pub default: bool,
    /// For the boot loader's classes.
    pub system_default: bool,
}

impl Assertions {
    /// The status of a class: by its name, else by its nearest package, else the default.
    pub fn enabled(&self, dotted_class_name: &str, is_system: bool) -> bool {
        fn parent(name: &str) -> Option<&str> {
            name.rsplit_once('.').map(|(parent, _)| parent)
        }
        let last =
            |list: &[(String, bool)], name: &str| list.iter().rfind(|entry| entry.0 == name).map(|entry| entry.1);
        let mut packages = std::iter::successors(parent(dotted_class_name).or(Some("")), |name| parent(name));
        last(&self.classes, dotted_class_name)
            .or_else(|| packages.find_map(|package| last(&self.packages, package)))
            .unwrap_or(if is_system { self.system_default } else { self.default })
    }

    /// Adds what follows `-ea:` or `-da:`: a class, or a package and `...`.
    pub(super) fn add(&mut self, target: &OsStr, enabled: bool) {
        let target = target.to_string_lossy().replace('/', ".");
        match target.strip_suffix("...") {
            Some(package) => self.packages.push((package.to_owned(), enabled)),
            None => self.classes.push((target, enabled)),
        }
    }
}
