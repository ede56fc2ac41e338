//! The two places where a JDK states its version, such as `17.0.15`.

use std::path::Path;

use super::ModuleImage;
use crate::classfile::{ClassFile, Constant};

/// Some packagers leave this file out.
pub fn in_release_file(home: &Path) -> Option<String> {
    let contents = std::fs::read(home.join("release")).ok()?;
    let contents = String::from_utf8_lossy(&contents);
    let version = contents.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?;
    Some(version.trim().trim_matches('"').to_owned())
}

/// The constant that the property `java.version` comes from.
pub fn in_image(image: &ModuleImage) -> Option<String> {
    let bytes = image.class(b"java.base", b"java/lang/VersionProps")?;
    // A release that is too new still has to be named, so its class file version is not checked.
    let mut bytes = bytes.into_owned();
    bytes.get_mut(6..8)?.copy_from_slice(&PARSED_MAJOR.to_be_bytes());
    let class = ClassFile::parse(&bytes, PARSED_MAJOR).ok()?;
    let field = class.fields.iter().find(|field| class.pool.utf8(field.name) == "java_version")?;
    match class.pool.get(field.attributes.index(&class.pool, "ConstantValue")?)? {
        Constant::String(text) => Some(String::from_utf8_lossy(class.pool.utf8(text).0).into_owned()),
        _ => None,
    }
}

const PARSED_MAJOR: u16 = 61;
