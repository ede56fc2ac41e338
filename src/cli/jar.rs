//! A first look at the jar of `-jar`.

use std::fs::File;
use std::io::BufReader;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::LaunchError;

/// Checks that the jar exists and is a zip. The class library would report either fault only as an unexpected error.
pub fn check_jar(path: &Path) -> Result<(), LaunchError> {
    let file = File::open(path).map_err(|_| LaunchError::MissingJar(path.to_owned()))?;
    if ends_like_a_zip(&file).is_some() || zip::ZipArchive::new(BufReader::new(file)).is_ok() {
        return Ok(());
    }
    Err(LaunchError::CorruptJar(path.to_owned()))
}

/// Without a comment, a zip ends in a record of 22 bytes. Finding that saves reading the whole directory.
fn ends_like_a_zip(file: &File) -> Option<()> {
    let mut signature = [0; 4];
    file.read_exact_at(&mut signature, file.metadata().ok()?.len().checked_sub(22)?).ok()?;
    (&signature == b"PK\x05\x06").then_some(())
}
