//! The JDK's module image.

use crate::jdk::ModuleImage;
use flate2::{Compression, read::ZlibEncoder};
use std::io::{Read, Write};

/// Images of one class, plain and compressed.
pub fn seeds() -> Vec<Vec<u8>> {
    const STRINGS: &[u8] = b"\0java.base\0java/lang\0Object\0class\0zip\0";
    const CLASS: &[u8] = b"\xca\xfe\xba\xbe and so on";
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<_>>();
    let image = |stored: &[u8], compressed_size: u8| {
        let location = [8, 1, 16, 11, 24, 21, 32, 28, 40, 0, 48, compressed_size, 56, CLASS.len() as u8, 0];
        let index = words(&[0xcafe_dada, 1 << 16, 0, 1, 1, location.len() as u32, STRINGS.len() as u32, !0, 0]);
        [&index, &location[..], STRINGS, stored].concat()
    };
    let mut compressed = [words(&[0xcafe_fafa, 0, 0, 0, 0, 34, 0]), vec![1]].concat();
    ZlibEncoder::new(CLASS, Compression::fast()).read_to_end(&mut compressed).expect("it is in memory");
    vec![image(&compressed, compressed.len() as u8), image(CLASS, 0)]
}

pub fn check(bytes: &[u8]) -> bool {
    let mut file = tempfile::NamedTempFile::new().expect("the temporary folder is writable");
    file.write_all(bytes).expect("the temporary folder has room");
    let Ok(image) = ModuleImage::open(file.path()) else { return false };
    assert!(image.class(b"java.base", b"java/lang/Object").is_some());
    for (package, name) in image.class_names() {
        image.class(b"java.base", &[package, name].join(&b'/'));
    }
    true
}
