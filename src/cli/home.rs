//! `sunda home DIR`: a folder shaped like a JDK, in which the VM is Sunda.
//!
//! The launcher and `libjvm.so` are copies, since each finds the folder from its own real path, and the `release` file
//! names Sunda. All else is a link into the JDK, so `javac` and the other tools are still the JDK's own.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tempfile::{NamedTempFile, TempPath};

use super::{LaunchError, say};
use crate::jdk::{HOME_MARKER, Jdk};
use crate::vm::Stream;

const LAUNCHER: &str = "bin/java";
const LIBRARY: &str = "lib/server/libjvm.so";
const RELEASE: &str = "release";
/// The home's real folders (all else is a link), each with the entries that are not linked to the JDK's.
const FOLDERS: [(&str, &[&str]); 3] =
    [("", &["bin", "lib", RELEASE]), ("bin", &["java"]), ("lib", &["server", "client", "zero"])];
const NOTE: &str = "Made by `sunda home`. Run that again after updating Sunda. The JDK is\n";

/// Makes a folder to use as JAVA_HOME, whose java and libjvm.so are Sunda. All else in it links to the JDK.
#[derive(clap::Parser)]
#[command(name = "sunda home", after_help = "Example:\n  sunda home ~/sunda-jdk && JAVA_HOME=~/sunda-jdk mvn test")]
pub struct Arguments {
    /// A new folder, an empty one, or one that this has made before
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    home: PathBuf,
}

pub fn make(arguments: Arguments) -> Result<i32, LaunchError> {
    let home = &*arguments.home;
    let jdk = Jdk::find(None)?;
    if fs::read_dir(home).is_ok_and(|mut files| files.next().is_some()) && !home.join(HOME_MARKER).exists() {
        return Err(LaunchError::HomeOccupied(home.to_owned()));
    }
    fill(home, &jdk).map_err(|source| LaunchError::Home { path: home.to_owned(), source })?;
    say(Stream::Output, format!("{} is Sunda on JDK {}; use it as JAVA_HOME\n", home.display(), jdk.version));
    Ok(0)
}

fn fill(home: &Path, jdk: &Jdk) -> io::Result<()> {
    let installation = jdk.installation()?;
    let launcher = env::current_exe()?;
    fs::create_dir_all(home.join("lib/server"))?;
    fs::create_dir_all(home.join("bin"))?;
    if !home.join(HOME_MARKER).exists() {
        // If anything below fails, this lets the next attempt use the folder.
        fs::write(home.join(HOME_MARKER), "")?;
    }
    // Do the copies first, since they may fail, as on a full disk. An existing home is then left unchanged.
    let library = launcher.with_file_name("libjvm.so");
    let new_launcher = copy_beside(&launcher, &home.join(LAUNCHER))?;
    let new_library = library.exists().then(|| copy_beside(&library, &home.join(LIBRARY))).transpose()?;

    // The marker ends with the JDK's folder, which tells an earlier run's links from the user's own files.
    let marker = fs::read(home.join(HOME_MARKER)).unwrap_or_default();
    if let Some(earlier) = marker.strip_prefix(NOTE.as_bytes()).map(|path| Path::new(OsStr::from_bytes(path))) {
        FOLDERS.iter().try_for_each(|(folder, _)| unlink_files(&earlier.join(folder), &home.join(folder)))?;
    }
    fs::write(home.join(HOME_MARKER), [NOTE.as_bytes(), installation.as_os_str().as_bytes()].concat())?;
    for (folder, own) in FOLDERS {
        link_files(&installation.join(folder), &home.join(folder), own)?;
    }
    write_release(home, jdk, &installation)?;
    new_launcher.persist(home.join(LAUNCHER))?;
    if let Some(new_library) = new_library {
        return Ok(new_library.persist(home.join(LIBRARY))?);
    }
    let warning = format!(
        "Sunda warning: {} is missing, so the folder has no {LIBRARY}.\n\
         Its bin/java works, but a program that loads the VM as a library, such as JPype, will not find one.\n\
         `cargo install` cannot install a library: use `make install` or the tarball of `make dist`.\n",
        library.display()
    );
    say(Stream::Error, warning);
    // A library left by an earlier run would be from another build.
    fs::remove_file(home.join(LIBRARY))
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// The JDK's `release` file, with Sunda as the vendor and the VM. IDEs and Maven's toolchains name a folder by it.
fn write_release(home: &Path, jdk: &Jdk, installation: &Path) -> io::Result<()> {
    let own = [
        ("IMPLEMENTOR", "Sunda"),
        ("IMPLEMENTOR_VERSION", concat!("Sunda-", env!("CARGO_PKG_VERSION"))),
        ("JAVA_VERSION", &jdk.version),
        ("JVM_VARIANT", "Sunda"),
    ];
    let theirs = fs::read(installation.join(RELEASE)).unwrap_or_default();
    let mut file = NamedTempFile::new_in(home)?;
    for (key, value) in own {
        writeln!(file, "{key}=\"{value}\"")?;
    }
    for line in String::from_utf8_lossy(&theirs).lines() {
        if own.iter().all(|(key, _)| line.split('=').next() != Some(key)) {
            writeln!(file, "{line}")?;
        }
    }
    file.as_file().set_permissions(fs::Permissions::from_mode(0o644))?;
    // Renaming replaces a link, where writing would follow it into the JDK.
    file.persist(home.join(RELEASE))?;
    Ok(())
}

/// Removes what [`link_files`] made.
fn unlink_files(from: &Path, to: &Path) -> io::Result<()> {
    for old in fs::read_dir(to)? {
        let old = old?;
        if fs::read_link(old.path()).is_ok_and(|target| target == from.join(old.file_name())) {
            fs::remove_file(old.path())?;
        }
    }
    Ok(())
}

/// Links each entry of `from` into `to`, apart from those in `except` and those that the user has put there.
fn link_files(from: &Path, to: &Path, except: &[&str]) -> io::Result<()> {
    for file in fs::read_dir(from)? {
        let name = file?.file_name();
        if !except.iter().any(|own| name == *own) && fs::symlink_metadata(to.join(&name)).is_err() {
            symlink(from.join(&name), to.join(&name))?;
        }
    }
    Ok(())
}

/// A copy to rename to `to`, since writing into that file would harm a VM that is running from it.
fn copy_beside(from: &Path, to: &Path) -> io::Result<TempPath> {
    let copy = NamedTempFile::new_in(to.parent().unwrap_or(to))?.into_temp_path();
    fs::copy(from, &copy)?;
    Ok(copy)
}
