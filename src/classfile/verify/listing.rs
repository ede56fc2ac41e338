//! The end of a `VerifyError`'s message: the method's code and tables, laid out as HotSpot does.

use crate::classfile::reader::Reader;
use crate::classfile::{Bytecode, ConstantPool};

pub(super) fn listing(code: &Bytecode, pool: &ConstantPool) -> String {
    let rows = code.bytes.chunks(16).enumerate().map(|(row, bytes)| {
        let hex = |pair: &[u8]| pair.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        format!("{:07x}: {:39}", 16 * row, bytes.chunks(2).map(hex).collect::<Vec<_>>().join(" "))
    });
    let handlers =
        code.handlers().map(|row| format!("bci [{}, {}] => handler: {}", row.start.0, row.end.0, row.target.0));
    let mut offset = None;
    let stack_map = Reader(code.attributes.find(pool, "StackMapTable").unwrap_or_default());
    let frames = stack_map.list(|reader| frame(reader, &mut offset));
    section("Bytecode", rows) + &section("Exception Handler Table", handlers) + &section("Stackmap Table", frames)
}

fn section(title: &str, lines: impl Iterator<Item = String>) -> String {
    let body: String = lines.map(|line| format!("    {line}\n")).collect();
    if body.is_empty() { body } else { format!("  {title}:\n{body}") }
}

/// A `stack_map_frame` (JVMS 4.7.4). `offset` is that of the frame before, and becomes this one's.
fn frame(reader: &mut Reader, offset: &mut Option<usize>) -> Option<String> {
    let kind = reader.u8()?;
    let delta = usize::from(if kind < 128 { (kind % 64).into() } else { reader.u16()? });
    let at = *offset.insert(offset.map_or(delta, |before| before + 1 + delta));
    Some(match kind {
        0..64 => format!("same_frame(@{at})"),
        64..128 => format!("same_locals_1_stack_item_frame(@{at},{})", types(reader, 1)?),
        128..247 => return None,
        247 => format!("same_locals_1_stack_item_extended(@{at},{})", types(reader, 1)?),
        248..251 => format!("chop_frame(@{at},{})", 251 - kind),
        251 => format!("same_frame_extended(@{at})"),
        252..255 => format!("append_frame(@{at},{})", types(reader, (kind - 251).into())?),
        255 => {
            let mut counted = || reader.u16().and_then(|count| types(reader, count));
            format!("full_frame(@{at},{{{}}},{{{}}})", counted()?, counted()?)
        }
    })
}

fn types(reader: &mut Reader, count: u16) -> Option<String> {
    const PLAIN: [&str; 7] = ["Top", "Integer", "Float", "Double", "Long", "Null", "UninitializedThis"];
    let mut names = Vec::new();
    for _ in 0..count {
        names.push(match reader.u8()? {
            tag @ 0..7 => PLAIN[usize::from(tag)].into(),
            7 => format!("Object[#{}]", reader.u16()?),
            8 => format!("Uninitialized[#{}]", reader.u16()?),
            tag => format!("BAD:{tag}"),
        });
    }
    Some(names.join(","))
}
