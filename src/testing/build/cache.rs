//! Compiler output, kept by content.
//!
//! - A step has a recipe: everything that determines its output, except the contents of the files that it reads. Those
//!   files are known only after it has run, so `RECIPE.inputs` lists the ones that it read last.
//! - An output folder is named by a hash of the recipe and of those files' contents. It appears whole, by a rename,
//!   and never changes. So builds need no locks, and a stale or lost list costs only a compilation.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{StatVfsMountFlags, statvfs};
use sha2::{Digest, Sha256};

use super::{BuildError, at};

/// How often to compile again when an editor saves a source meanwhile.
const ATTEMPTS: usize = 3;

pub struct Cache {
    root: PathBuf,
}

/// A hash of a sequence of values.
#[derive(Clone, Default)]
pub struct Recipe(Sha256);

impl Cache {
    /// `sunda/build` in the user's cache folder.
    pub fn of_user() -> Result<Cache, BuildError> {
        Cache::new(crate::settings::cache_folder().ok_or(BuildError::NoCache)?.join("build"))
    }

    pub fn new(root: PathBuf) -> Result<Cache, BuildError> {
        // Its folders go on class paths and library paths.
        if root.as_os_str().as_bytes().contains(&b':') {
            return Err(BuildError::NoCache);
        }
        let cache = Cache { root };
        fs::create_dir_all(&cache.root).map_err(|source| cache.unusable(source))?;
        Ok(cache)
    }

    /// Fails if the cache is mounted `noexec`. The system's loader would only say that it failed to map a segment.
    pub(super) fn check_libraries_load(&self) -> Result<(), BuildError> {
        match statvfs(&self.root) {
            Ok(mount) if mount.f_flag.contains(StatVfsMountFlags::NOEXEC) => {
                Err(self.unusable(io::Error::other("it is mounted noexec")))
            }
            _ => Ok(()),
        }
    }

    fn unusable(&self, source: io::Error) -> BuildError {
        BuildError::CacheUnusable { path: self.root.clone(), source }
    }

    /// A file called `name` that holds `text`. It has the same path each time, so what is built from it is kept.
    pub fn source(&self, name: &str, text: &str) -> Result<PathBuf, BuildError> {
        let folder = self.root.join(Recipe::default().add("source").add(name).add(text).name());
        let file = folder.join(name);
        if !file.exists() {
            fs::create_dir_all(file.parent().unwrap_or(&folder)).map_err(at(&folder))?;
            self.write(&file, text.as_bytes())?;
        }
        Ok(file)
    }

    /// The output folder of a step. If there is none yet, `step` fills an empty one and returns the files it read.
    pub(super) fn output(
        &self,
        recipe: &Recipe,
        mut step: impl FnMut(&Path) -> Result<Vec<PathBuf>, BuildError>,
    ) -> Result<PathBuf, BuildError> {
        let list = self.root.join(recipe.name()).with_extension("inputs");
        if let Ok(listed) = fs::read(&list) {
            let inputs: Vec<PathBuf> =
                listed.split(|&byte| byte == 0).map(|path| OsStr::from_bytes(path).into()).collect();
            if let Some(folder) = self.folder_for(recipe, &inputs).ok().filter(|folder| folder.exists()) {
                return Ok(folder);
            }
        }
        for _ in 0..ATTEMPTS {
            let scratch = tempfile::tempdir_in(&self.root).map_err(|source| self.unusable(source))?;
            // Use the file system's clock, which is coarser than the system's.
            let start = modified(scratch.path());
            let inputs = step(scratch.path())?;
            let folder = self.folder_for(recipe, &inputs)?;
            if inputs.iter().map(|input| modified(input)).any(|time| start < time && time <= Some(SystemTime::now())) {
                continue;
            }
            // Another process may have been first, with the same result.
            fs::rename(&scratch, &folder)
                .or_else(|error| if folder.exists() { Ok(()) } else { Err(at(&folder)(error)) })?;
            let paths: Vec<_> = inputs.iter().map(|input| input.as_os_str().as_bytes()).collect();
            self.write(&list, &paths.join(&0))?;
            return Ok(folder);
        }
        Err(BuildError::SourcesKeptChanging)
    }

    fn folder_for(&self, recipe: &Recipe, inputs: &[PathBuf]) -> Result<PathBuf, BuildError> {
        let mut recipe = recipe.clone();
        for input in inputs {
            recipe.add(input).add(OsStr::from_bytes(&fs::read(input).map_err(at(input))?));
        }
        Ok(self.root.join(recipe.name()))
    }

    fn write(&self, path: &Path, contents: &[u8]) -> Result<(), BuildError> {
        let mut file = tempfile::NamedTempFile::new_in(&self.root).map_err(at(&self.root))?;
        file.write_all(contents).map_err(at(path))?;
        file.persist(path).map(drop).map_err(|failure| at(path)(failure.error))
    }
}

impl Recipe {
    pub fn add(&mut self, value: impl AsRef<OsStr>) -> &mut Recipe {
        let bytes = value.as_ref().as_bytes();
        self.0.update(bytes.len().to_le_bytes());
        self.0.update(bytes);
        self
    }

    pub fn add_all(&mut self, values: impl IntoIterator<Item: AsRef<OsStr>>) -> &mut Recipe {
        values.into_iter().fold(self, Recipe::add).add("\0")
    }

    /// Adds a file's path, size and modification time, for one that is too large to hash on each run, such as a jar.
    pub fn add_stamp(&mut self, file: &Path) -> &mut Recipe {
        let size = fs::metadata(file).map(|metadata| metadata.len()).ok();
        self.add(file).add(format!("{size:?} {:?}", modified(file)))
    }

    fn name(&self) -> String {
        self.0.clone().finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}
