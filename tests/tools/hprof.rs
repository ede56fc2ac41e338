//! Reads a heap dump, and checks that it is whole.

use std::collections::{HashMap, HashSet};

/// What a test asks of a dump.
#[derive(Default)]
pub struct Dump {
    /// How many instances each class has.
    pub instances: HashMap<String, usize>,
    /// The length of each array of primitives, with its last element.
    pub arrays: Vec<(usize, u64)>,
    /// The class of each instance that a Java frame holds, and that frame's method.
    pub frame_roots: Vec<(String, String)>,
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn bytes(&mut self, count: u64) -> &'a [u8] {
        self.0.split_off(..count as usize).expect("the record is complete")
    }

    fn number(&mut self, bytes: u64) -> u64 {
        self.bytes(bytes).iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    fn id(&mut self) -> u64 {
        self.number(8)
    }
}

const REFERENCE: u64 = 2;

fn size_of(ty: u64) -> u64 {
    match ty {
        4 | 8 => 1,
        5 | 9 => 2,
        6 | 10 => 4,
        REFERENCE | 7 | 11 => 8,
        _ => panic!("no type is {ty}"),
    }
}

#[derive(Default)]
struct Reader {
    dump: Dump,
    names: HashMap<u64, String>,
    class_names: HashMap<u64, String>,
    methods: HashMap<u64, String>,
    /// The frames of each thread.
    stacks: HashMap<u64, Vec<u64>>,
    /// Each class's superclass, and the types of its own fields.
    layouts: HashMap<u64, (u64, Vec<u64>)>,
    classes_of: HashMap<u64, u64>,
    frame_roots: Vec<(u64, String)>,
    defined: HashSet<u64>,
    used: HashSet<u64>,
}

/// Panics unless every record has its stated length, and every reference leads to exactly one object.
pub fn read(bytes: &[u8]) -> Dump {
    let mut input = Input(bytes.strip_prefix(b"JAVA PROFILE 1.0.2\0\0\0\0\x08").expect("the header"));
    let mut reader = Reader::default();
    input.id();
    loop {
        let (tag, _time, length) = (input.number(1), input.number(4), input.number(4));
        if tag == 0x2c {
            break;
        }
        reader.record(tag, Input(input.bytes(length)));
    }
    assert!(input.0.is_empty());
    assert_eq!(reader.used.difference(&reader.defined).collect::<Vec<_>>(), [&0]);
    for (object, method) in reader.frame_roots {
        if let Some(class) = reader.classes_of.get(&object) {
            reader.dump.frame_roots.push((reader.class_names[class].clone(), method));
        }
    }
    reader.dump
}

impl Reader {
    fn record(&mut self, tag: u64, mut body: Input) {
        match tag {
            0x01 => _ = self.names.insert(body.id(), String::from_utf8_lossy(body.0).into()),
            0x02 => {
                let (_serial, class, _trace, name) = (body.number(4), body.id(), body.number(4), body.id());
                self.class_names.insert(class, self.names[&name].clone());
            }
            0x04 => _ = self.methods.insert(body.id(), self.names[&body.id()].clone()),
            0x05 => {
                let (_serial, thread, count) = (body.number(4), body.number(4), body.number(4));
                self.stacks.insert(thread, (0..count).map(|_| body.id()).collect());
            }
            0x1c => {
                while !body.0.is_empty() {
                    self.sub_record(&mut body);
                }
            }
            _ => panic!("no record is {tag}"),
        }
    }

    fn value(&mut self, input: &mut Input, ty: u64) {
        let value = input.number(size_of(ty));
        if ty == REFERENCE {
            self.used.insert(value);
        }
    }

    fn sub_record(&mut self, input: &mut Input) {
        let (tag, id) = (input.number(1), input.id());
        self.used.insert(id);
        if (0x20..=0x23).contains(&tag) {
            assert!(self.defined.insert(id), "{id:#x} is there twice");
            input.number(4);
        }
        match tag {
            0x05 | 0x07 | 0xff => {}
            0x01 | 0x02 | 0x08 => _ = input.bytes(8),
            0x03 => {
                let frame = self.stacks[&input.number(4)][input.number(4) as usize];
                self.frame_roots.push((id, self.methods[&frame].clone()));
            }
            0x20 => self.class(id, input),
            0x21 => self.instance(id, input),
            0x22 => {
                // Its class, and then its elements.
                for _ in 0..=input.number(4) {
                    self.value(input, REFERENCE);
                }
            }
            0x23 => {
                let (length, size) = (input.number(4), size_of(input.number(1)));
                input.bytes(length.saturating_sub(1) * size);
                self.dump.arrays.push((length as usize, input.number(length.min(1) * size)));
            }
            _ => panic!("no sub-record is {tag}"),
        }
    }

    fn class(&mut self, id: u64, input: &mut Input) {
        let links = [(); 6].map(|()| input.id());
        self.used.extend(links);
        input.bytes(6);
        for _ in 0..input.number(2) {
            assert!(self.names.contains_key(&input.id()));
            let ty = input.number(1);
            self.value(input, ty);
        }
        let types = (0..input.number(2)).map(|_| input.bytes(9)[8].into()).collect();
        self.layouts.insert(id, (links[0], types));
    }

    fn instance(&mut self, id: u64, input: &mut Input) {
        let (mut class, length) = (input.id(), input.number(4));
        self.classes_of.insert(id, class);
        *self.dump.instances.entry(self.class_names[&class].clone()).or_default() += 1;
        let mut values = Input(input.bytes(length));
        while let Some((super_class, types)) = self.layouts.get(&class).cloned() {
            for ty in types {
                self.value(&mut values, ty);
            }
            class = super_class;
        }
        assert!(values.0.is_empty());
    }
}
