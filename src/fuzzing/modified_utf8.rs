//! Modified UTF-8, which is validated in class files but not in JNI.

use crate::classfile::{Version, is_modified_utf8};
use crate::mirror::text::{FIRST_WIDE_LEAD, Text, decode, survey};

pub fn seeds() -> Vec<Vec<u8>> {
    let texts = ["plain", "a\0b café", "类😀", "Longer than a block of the vector loops, é, and then some more of it."];
    let encoded = texts.map(|text| simd_cesu8::mutf8::encode(text).into_owned());
    encoded.iter().cloned().chain([encoded[3].repeat(10)]).collect()
}

pub fn check(bytes: &[u8]) -> bool {
    let (length, highest) = survey(bytes);
    let mut units = vec![0u16; length];
    decode(bytes, &mut units);
    let encoded = Text::Utf16(&units).encode();
    assert!(is_modified_utf8(&encoded, Version::NEWEST_MAJOR));
    if highest < FIRST_WIDE_LEAD {
        let mut narrow = vec![0u8; length];
        decode(bytes, &mut narrow);
        assert_eq!(Text::Latin1(&narrow).encode(), encoded);
    }
    let is_valid = is_modified_utf8(bytes, Version::NEWEST_MAJOR);
    assert_eq!(is_valid, encoded == bytes);
    if let Ok(string) = String::from_utf16(&units) {
        assert_eq!(encoded, *simd_cesu8::mutf8::encode(&string));
    }
    is_valid
}
