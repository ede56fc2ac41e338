//! Walking annotations (JVMS 4.7.16 to 4.7.22), to find their types or the constants that they name.

use super::CpIndex;
use super::reader::Reader;

/// Is told of each constant-pool index, and of how many bytes of the attribute follow it.
type Visit<'v> = &'v mut dyn FnMut(CpIndex, usize);

/// A copy of the attribute called `name`, with `replace` applied to each index. What follows a malformed part is copied as
/// it is, for the JDK to report.
pub fn with_indices(name: &str, bytes: &[u8], mut replace: impl FnMut(CpIndex) -> CpIndex) -> Vec<u8> {
    let mut copy = bytes.to_vec();
    attribute(name, &mut Reader(bytes), &mut |index, following| {
        let end = bytes.len() - following;
        copy[end - 2..end].copy_from_slice(&replace(index).0.to_be_bytes());
    });
    copy
}

/// Steps over an annotation, and gives its type.
pub(super) fn skip(reader: &mut Reader) -> Option<CpIndex> {
    annotation(reader, 0, &mut |_, _| {})
}

fn attribute(name: &str, reader: &mut Reader, visit: Visit) -> Option<()> {
    match name {
        "AnnotationDefault" => element_value(reader, 0, visit),
        "RuntimeVisibleParameterAnnotations" => (0..reader.u8()?).try_for_each(|_| annotations(reader, visit)),
        "RuntimeVisibleTypeAnnotations" => (0..reader.u16()?).try_for_each(|_| type_annotation(reader, visit)),
        _ => annotations(reader, visit),
    }
}

fn index(reader: &mut Reader, visit: Visit) -> Option<CpIndex> {
    let index = reader.index()?;
    visit(index, reader.0.len());
    Some(index)
}

fn annotations(reader: &mut Reader, visit: Visit) -> Option<()> {
    (0..reader.u16()?).try_for_each(|_| annotation(reader, 0, visit).map(drop))
}

fn annotation(reader: &mut Reader, depth: u8, visit: Visit) -> Option<CpIndex> {
    let descriptor = index(reader, visit)?;
    for _ in 0..reader.u16()? {
        index(reader, visit)?;
        element_value(reader, depth, visit)?;
    }
    Some(descriptor)
}

fn element_value(reader: &mut Reader, depth: u8, visit: Visit) -> Option<()> {
    let depth = depth.checked_add(1)?;
    match reader.u8()? {
        b'e' => (0..2).try_for_each(|_| index(reader, visit).map(drop)),
        b'@' => annotation(reader, depth, visit).map(drop),
        b'[' => (0..reader.u16()?).try_for_each(|_| element_value(reader, depth, visit)),
        _ => index(reader, visit).map(drop),
    }
}

/// JVMS 4.7.20. Reflection reads only those of classes and members, not those in code.
fn type_annotation(reader: &mut Reader, visit: Visit) -> Option<()> {
    let target_bytes = match reader.u8()? {
        0x13..=0x15 => 0,
        0x00 | 0x01 | 0x16 => 1,
        0x10..=0x12 | 0x17 => 2,
        _ => return None,
    };
    reader.take(target_bytes)?;
    let path_length = reader.u8()?;
    reader.take(2 * usize::from(path_length))?;
    annotation(reader, 0, visit).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shifted(name: &str, bytes: &[u8]) -> Vec<u8> {
        with_indices(name, bytes, |index| CpIndex(index.0.wrapping_add(100)))
    }

    #[test]
    fn only_indices_are_replaced() {
        // @1(2 = {3.4, @5()})
        let given = [0, 1, 0, 1, 0, 1, 0, 2, b'[', 0, 2, b'e', 0, 3, 0, 4, b'@', 0, 5, 0, 0];
        let wanted = [0, 1, 0, 101, 0, 1, 0, 102, b'[', 0, 2, b'e', 0, 103, 0, 104, b'@', 0, 105, 0, 0];
        assert_eq!(shifted("RuntimeVisibleAnnotations", &given), wanted);
        let on_supertype = |index| [0, 1, 0x10, 0, 7, 1, 3, 0, 0, index, 0, 0];
        assert_eq!(shifted("RuntimeVisibleTypeAnnotations", &on_supertype(9)), on_supertype(109));
    }

    #[test]
    fn any_bytes_keep_their_length() {
        let mut random = fastrand::Rng::with_seed(18);
        for _ in 0..20_000 {
            let bytes: Vec<u8> =
                (0..random.usize(..40)).map(|_| *random.choice(b"\0\0\0\x01\x02\x13e@[I").unwrap()).collect();
            for name in ["AnnotationDefault", "RuntimeVisibleParameterAnnotations", "RuntimeVisibleTypeAnnotations"] {
                assert_eq!(shifted(name, &bytes).len(), bytes.len());
                assert_eq!(with_indices(name, &bytes, |index| index), bytes);
            }
        }
    }
}
