//! The installed JDK: finding it, telling its release, and reading the boot loader's classes.

mod class_path;
pub mod contents;
mod image;
mod release;
mod search;
#[cfg(test)]
mod tests;
mod version;
mod wildcards;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::PathBuf;

pub use class_path::ClassPath;
pub use image::{ImageError, ModuleImage};
pub use release::Release;
pub use wildcards::expand_wildcards;

/// A file that only a folder made by `sunda home` has.
pub const HOME_MARKER: &str = "lib/sunda-home";
const IMAGE: &str = "lib/modules";

/// A JDK, or a runtime made by `jlink`, of a release that Sunda runs.
pub struct Jdk {
    /// `java.home`, without symbolic links. A folder made by `sunda home` counts as a JDK of its own, so that
    /// programs that start `java.home/bin/java` stay on Sunda.
    pub home: PathBuf,
    pub release: Release,
    /// `JAVA_VERSION`, such as `17.0.15`.
    pub version: String,
    pub image: ModuleImage,
}

/// Why there is no JDK to run on.
#[derive(Debug, thiserror::Error)]
pub enum JdkError {
    #[error("no JDK found: install JDK 17, 21 or 25, and set JAVA_HOME or put its java on PATH")]
    NotFound,
    #[error("no JDK in {} (from {origin}): it has no {IMAGE}", home.display())]
    NotAJdk { home: PathBuf, origin: &'static str },
    #[error("the JDK in {} (from {origin}) does not say which version it is", home.display())]
    NoVersion { home: PathBuf, origin: &'static str },
    #[error(
        "JDK {version} in {} (from {origin}) is not supported: set JAVA_HOME to JDK 17, 21 or 25",
        home.display()
    )]
    Unsupported { home: PathBuf, origin: &'static str, version: String },
    #[error("cannot use the module image {}: {source}", path.display())]
    Image { path: PathBuf, source: ImageError },
}

impl Jdk {
    /// The first of: `-Djava.home`, the `sunda home` folder that Sunda was started from, the JDK whose `libjli.so`
    /// is loaded, `JAVA_HOME`, and `java` on `PATH`.
    pub fn find(java_home_property: Option<&OsStr>) -> Result<Jdk, JdkError> {
        let (home, origin) = search::home(java_home_property).ok_or(JdkError::NotFound)?;
        let Ok(home) = home.canonicalize() else { return Err(JdkError::NotAJdk { home, origin }) };
        let path = home.join(IMAGE);
        let image = ModuleImage::open(&path);
        // The release file comes first, since it also names a JDK that is too old to have an image.
        let version = version::in_release_file(&home).or_else(|| version::in_image(image.as_ref().ok()?));
        let Some(version) = version else {
            return Err(match image {
                Ok(_) => JdkError::NoVersion { home, origin },
                Err(_) if !path.exists() => JdkError::NotAJdk { home, origin },
                Err(source) => JdkError::Image { path, source },
            });
        };
        let Some(release) = Release::of_version(&version) else {
            return Err(JdkError::Unsupported { home, origin, version });
        };
        let image = image.map_err(|source| JdkError::Image { path, source })?;
        Ok(Jdk { home, release, version, image })
    }

    /// Whether `sunda home` has made the folder.
    pub fn is_sunda_home(&self) -> bool {
        self.home.join(HOME_MARKER).exists()
    }

    /// Where the JDK's files really are: `home`, or the JDK that a `sunda home` folder links to.
    pub fn installation(&self) -> io::Result<PathBuf> {
        if !self.is_sunda_home() {
            return Ok(self.home.clone());
        }
        let image = std::fs::read_link(self.home.join(IMAGE))?;
        search::root_of(&image, IMAGE).ok_or_else(|| io::Error::other(format!("{IMAGE} does not lead to a JDK")))
    }
}

/// `java.library.path` when no option sets it: `LD_LIBRARY_PATH`, then the folders of Debian's JDKs and of the others.
pub fn default_library_path() -> OsString {
    let mut path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    if !path.is_empty() {
        path.push(":");
    }
    path.push(
        "/usr/java/packages/lib:/usr/lib/x86_64-linux-gnu/jni:/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:\
         /usr/lib/jni:/usr/lib64:/lib64:/lib:/usr/lib",
    );
    path
}
