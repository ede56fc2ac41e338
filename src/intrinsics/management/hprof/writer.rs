//! HPROF's framing. A file is a header and records. The heap is in *segments*, which are records that hold sub-records.
//! Numbers are big-endian, and an ID has eight bytes.

use crate::classfile::Type;
use rustc_hash::FxHashMap;
use std::io::{self, BufWriter, Write};
use std::time::{SystemTime, UNIX_EPOCH};

/// An object's address, or the number of a name or a frame. 0 is null.
pub type Id = u64;

#[derive(Clone, Copy)]
pub enum Record {
    Name = 0x01,
    LoadClass = 0x02,
    Frame = 0x04,
    Trace = 0x05,
    Segment = 0x1c,
    End = 0x2c,
}

#[derive(Clone, Copy)]
pub enum SubRecord {
    JniGlobal = 0x01,
    JniLocal = 0x02,
    JavaFrame = 0x03,
    StickyClass = 0x05,
    Monitor = 0x07,
    Thread = 0x08,
    Class = 0x20,
    Instance = 0x21,
    ObjectArray = 0x22,
    PrimitiveArray = 0x23,
    UnknownRoot = 0xff,
}

/// The serial number of an empty stack trace, which stands for the place of every allocation.
pub const NO_TRACE: u32 = 1;

/// A segment ends after the sub-record that takes it past this.
const SEGMENT_BYTES: usize = 1 << 20;

/// A record's contents, as they are put together.
#[derive(Default)]
pub struct Fields(pub Vec<u8>);

impl Fields {
    pub fn u8(&mut self, value: u8) -> &mut Fields {
        self.0.push(value);
        self
    }

    pub fn u16(&mut self, value: u16) -> &mut Fields {
        self.0.extend(value.to_be_bytes());
        self
    }

    pub fn u32(&mut self, value: u32) -> &mut Fields {
        self.0.extend(value.to_be_bytes());
        self
    }

    pub fn id(&mut self, value: Id) -> &mut Fields {
        self.0.extend(value.to_be_bytes());
        self
    }

    pub fn ty(&mut self, ty: Type) -> &mut Fields {
        self.u8(match ty {
            Type::Boolean => 4,
            Type::Char => 5,
            Type::Float => 6,
            Type::Double => 7,
            Type::Byte => 8,
            Type::Short => 9,
            Type::Int => 10,
            Type::Long => 11,
            _ => 2,
        })
    }
}

/// After an error it writes nothing more, and [`Writer::finish`] returns that error.
pub struct Writer<'a> {
    output: BufWriter<&'a mut dyn Write>,
    outcome: io::Result<()>,
    segment: Fields,
    names: FxHashMap<Vec<u8>, Id>,
}

impl<'a> Writer<'a> {
    pub fn new(output: &'a mut dyn Write) -> Writer<'a> {
        let output = BufWriter::with_capacity(64 << 10, output);
        let mut writer = Writer { output, outcome: Ok(()), segment: Fields::default(), names: FxHashMap::default() };
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        writer.write(b"JAVA PROFILE 1.0.2\0");
        writer.write(&Fields::default().u32(size_of::<Id>() as u32).id(now).0);
        writer.record(Record::Trace, Fields::default().u32(NO_TRACE).u32(0).u32(0));
        writer
    }

    pub fn has_failed(&self) -> bool {
        self.outcome.is_err()
    }

    fn write(&mut self, bytes: &[u8]) {
        if !self.has_failed() {
            self.outcome = self.output.write_all(bytes);
        }
    }

    fn header(&mut self, kind: Record, length: usize) {
        const TIME: u32 = 0;
        let length = u32::try_from(length).expect("`most_elements` keeps a record within 4 GiB");
        self.write(&Fields::default().u8(kind as u8).u32(TIME).u32(length).0);
    }

    pub fn record(&mut self, kind: Record, fields: &Fields) {
        self.header(kind, fields.0.len());
        self.write(&fields.0);
    }

    /// The ID of a name. Its first use writes a record, so that must come before the first sub-record.
    pub fn name(&mut self, name: &[u8]) -> Id {
        if let Some(&id) = self.names.get(name) {
            return id;
        }
        let id = self.names.len() as Id + 1;
        self.names.insert(name.to_vec(), id);
        self.header(Record::Name, size_of::<Id>() + name.len());
        self.write(&id.to_be_bytes());
        self.write(name);
        id
    }

    /// Begins a sub-record, whose contents the caller adds.
    pub fn begin(&mut self, kind: SubRecord) -> &mut Fields {
        if self.segment.0.len() >= SEGMENT_BYTES {
            self.end_segment(0);
        }
        self.segment.u8(kind as u8)
    }

    /// How many elements of this size fit in a sub-record. The format has no way to give more.
    pub fn most_elements(element_bytes: usize) -> usize {
        (u32::MAX as usize - 2 * SEGMENT_BYTES) / element_bytes
    }

    /// Ends a sub-record with an array's elements. A long array is written in pieces, and ends its segment.
    pub fn elements<const N: usize>(&mut self, mut elements: impl ExactSizeIterator<Item = [u8; N]>) {
        if elements.len() * N <= SEGMENT_BYTES {
            return self.segment.0.extend(elements.flatten());
        }
        self.end_segment(elements.len() * N);
        while elements.len() > 0 && !self.has_failed() {
            let piece: Vec<_> = elements.by_ref().take(SEGMENT_BYTES / N).collect();
            self.write(piece.as_flattened());
        }
    }

    /// The caller then writes `more` bytes, which count as part of the segment.
    fn end_segment(&mut self, more: usize) {
        let mut bytes = std::mem::take(&mut self.segment.0);
        if !bytes.is_empty() {
            self.header(Record::Segment, bytes.len() + more);
            self.write(&bytes);
        }
        bytes.clear();
        self.segment.0 = bytes;
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.end_segment(0);
        self.header(Record::End, 0);
        self.outcome.and_then(|()| self.output.flush())
    }
}
