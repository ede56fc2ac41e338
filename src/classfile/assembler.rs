//! Builds class files for tests, from a line of text per method.
//!
//! Statements are separated by commas. One is an instruction with its operands, a raw byte such as `0xe6`, or:
//!
//! - `name:`, a label, which may precede another statement
//! - `.frame LOCALS / STACK`, in descriptors, `top`, `null`, `this` (uninitialized) and `@label` (a `new`)
//! - `.catch START END HANDLER [CLASS]`, `.var SLOT NAME DESCRIPTOR`, `.limits STACK LOCALS`

use super::{Access, FieldType, MethodDescriptor, Name, opcodes};
use std::collections::HashMap;

pub const OBJECT: &str = "java/lang/Object";

/// A class named `T`.
pub struct Builder {
    pub major: u16,
    pub minor: u16,
    pub access: Access,
    pub parent: &'static str,
    pub interfaces: Vec<&'static str>,
    constants: Vec<Vec<u8>>,
    fields: Vec<Vec<u8>>,
    methods: Vec<Vec<u8>>,
    attributes: Vec<Vec<u8>>,
}

pub fn words(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

pub fn counted(items: &[Vec<u8>]) -> Vec<u8> {
    [words(&[items.len() as u16]), items.concat()].concat()
}

impl Builder {
    pub fn new(major: u16) -> Builder {
        let (constants, fields, methods, attributes) = Default::default();
        Builder {
            major,
            minor: 0,
            access: Access::PUBLIC,
            parent: OBJECT,
            interfaces: vec![],
            constants,
            fields,
            methods,
            attributes,
        }
    }

    pub fn constant(&mut self, tag: u8, contents: &[u8]) -> u16 {
        let entry = [&[tag], contents].concat();
        let index = self.constants.iter().position(|known| *known == entry).unwrap_or_else(|| {
            self.constants.push(entry);
            self.constants.len() - 1
        });
        index as u16 + 1
    }

    pub fn utf8(&mut self, text: impl AsRef<[u8]>) -> u16 {
        self.constant(1, &[&words(&[text.as_ref().len() as u16]), text.as_ref()].concat())
    }

    pub fn class(&mut self, name: &str) -> u16 {
        let name = self.utf8(name);
        self.constant(7, &words(&[name]))
    }

    pub fn name_and_type(&mut self, name: &str, descriptor: &str) -> u16 {
        let contents = words(&[self.utf8(name), self.utf8(descriptor)]);
        self.constant(12, &contents)
    }

    /// `member` is `Class.name`.
    pub fn reference(&mut self, tag: u8, member: &str, descriptor: &str) -> u16 {
        let (class, name) = member.split_once('.').unwrap();
        let contents = words(&[self.class(class), self.name_and_type(name, descriptor)]);
        self.constant(tag, &contents)
    }

    pub fn attribute(&mut self, name: &str, contents: &[u8]) -> Vec<u8> {
        [&words(&[self.utf8(name)])[..], &(contents.len() as u32).to_be_bytes(), contents].concat()
    }

    pub fn class_attribute(&mut self, name: &str, contents: &[u8]) {
        let attribute = self.attribute(name, contents);
        self.attributes.push(attribute);
    }

    fn member(&mut self, access: Access, name: &str, descriptor: &str, attributes: &[Vec<u8>]) -> Vec<u8> {
        [words(&[access.bits(), self.utf8(name), self.utf8(descriptor)]), counted(attributes)].concat()
    }

    pub fn field(&mut self, access: Access, name: &str, descriptor: &str, attributes: &[Vec<u8>]) {
        let field = self.member(access, name, descriptor, attributes);
        self.fields.push(field);
    }

    pub fn method_with(&mut self, access: Access, name: &str, descriptor: &str, attributes: &[Vec<u8>]) {
        let method = self.member(access, name, descriptor, attributes);
        self.methods.push(method);
    }

    /// Without `source`, the method has no code.
    pub fn method(&mut self, access: Access, name: &str, descriptor: &str, source: &str) {
        let code = (!source.is_empty()).then(|| self.code(source, &[]));
        self.method_with(access, name, descriptor, code.as_slice());
    }

    /// A `Code` attribute, by default with 4 slots of stack and 4 local variables.
    pub fn code(&mut self, source: &str, attributes: &[Vec<u8>]) -> Vec<u8> {
        // The first pass finds the labels.
        let labels = self.assemble(source, HashMap::new()).labels;
        let Body { limits, bytes, handlers, frames, variables, .. } = self.assemble(source, labels);
        let mut attributes = attributes.to_vec();
        if !frames.is_empty() {
            attributes.push(self.attribute("StackMapTable", &counted(&frames)));
        }
        if !variables.is_empty() {
            let rows: Vec<_> =
                variables.iter().map(|row| [&words(&[0, bytes.len() as u16])[..], row].concat()).collect();
            attributes.push(self.attribute("LocalVariableTable", &counted(&rows)));
        }
        let length = (bytes.len() as u32).to_be_bytes().to_vec();
        self.attribute("Code", &[words(&limits), length, bytes, counted(&handlers), counted(&attributes)].concat())
    }

    fn assemble<'s>(&mut self, source: &'s str, labels: HashMap<&'s str, u16>) -> Body<'s> {
        let mut body = Body { limits: [4, 4], labels, ..Body::default() };
        for statement in source.split(',') {
            let mut tokens: Vec<_> = statement.split_whitespace().collect();
            let here = body.bytes.len() as u16;
            if let Some(label) = tokens[0].strip_suffix(':') {
                body.labels.insert(label, here);
                tokens.remove(0);
            }
            match tokens[..] {
                [] => {}
                [".limits", stack, locals] => body.limits = [stack, locals].map(number),
                [".var", slot, name, descriptor] => {
                    body.variables.push(words(&[self.utf8(name), self.utf8(descriptor), number(slot)]))
                }
                [".catch", start, end, handler, ref class @ ..] => {
                    let class = class.first().map_or(0, |class| self.class(class));
                    body.handlers.push(words(&[body.label(start), body.label(end), body.label(handler), class]));
                }
                [".frame", ref types @ ..] => {
                    let mut frame = [vec![255], words(&[here - body.after_frame])].concat();
                    let mut parts = types.split(|&token| token == "/");
                    for part in [parts.next(), parts.next()].map(Option::unwrap_or_default) {
                        frame.extend(counted(
                            &part.iter().map(|token| self.frame_type(token, &body)).collect::<Vec<_>>(),
                        ));
                    }
                    body.frames.push(frame);
                    body.after_frame = here + 1;
                }
                [raw] if raw.starts_with("0x") => body.bytes.push(u8::from_str_radix(&raw[2..], 16).unwrap()),
                [mnemonic, ref operands @ ..] => {
                    let opcode = opcodes::opcode(mnemonic).expect(mnemonic);
                    let operands = self.operands(mnemonic, operands, &body);
                    body.bytes.extend([vec![opcode], operands].concat());
                }
            }
        }
        body
    }

    fn operands(&mut self, mnemonic: &str, operands: &[&str], body: &Body) -> Vec<u8> {
        let offset = |label| i32::from(body.label(label)) - body.bytes.len() as i32;
        match (mnemonic, operands) {
            ("ldc", [text]) => {
                let text = self.utf8(text);
                vec![self.constant(8, &words(&[text])) as u8]
            }
            ("new" | "anewarray" | "checkcast" | "instanceof" | "ldc_w" | "ldc2_w", [class]) => {
                words(&[self.class(class)])
            }
            ("multianewarray", [class, dimensions]) => {
                [words(&[self.class(class)]), vec![number(dimensions) as u8]].concat()
            }
            ("getfield" | "putfield" | "getstatic" | "putstatic", [field, descriptor]) => {
                words(&[self.reference(9, field, descriptor)])
            }
            ("invokeinterface", [method, descriptor]) => {
                let count = MethodDescriptor(Name::new(descriptor)).parameter_slots() as u16 + 1;
                words(&[self.reference(11, method, descriptor), count << 8])
            }
            ("invokevirtual" | "invokespecial" | "invokestatic", [method, descriptor]) => {
                words(&[self.reference(10, method, descriptor)])
            }
            ("lookupswitch", [default, cases @ ..]) => {
                let pairs = cases.chunks(2).flat_map(|case| [number(case[0]).into(), offset(case[1])]);
                let table =
                    [offset(default), cases.len() as i32 / 2].into_iter().chain(pairs).flat_map(i32::to_be_bytes);
                std::iter::repeat_n(0, 3 - body.bytes.len() % 4).chain(table).collect()
            }
            (_, [label]) if mnemonic.starts_with("if") || matches!(mnemonic, "goto" | "jsr") => {
                words(&[offset(label) as u16])
            }
            _ => operands.iter().map(|operand| number(operand) as u8).collect(),
        }
    }

    fn frame_type(&mut self, token: &str, body: &Body) -> Vec<u8> {
        if let Some(tag) = ["top", "I", "F", "D", "J", "null", "this"].iter().position(|&name| name == token) {
            return vec![tag as u8];
        }
        let (tag, operand) = match token.strip_prefix('@') {
            Some(label) => (8, body.label(label)),
            None => (7, self.class(&FieldType(Name::new(token)).class_name().unwrap().text())),
        };
        [vec![tag], words(&[operand])].concat()
    }

    pub fn finish(mut self) -> Vec<u8> {
        let parent = if self.parent.is_empty() { 0 } else { self.class(self.parent) };
        let header = words(&[self.access.bits(), self.class("T"), parent]);
        let interfaces: Vec<_> = self.interfaces.clone().iter().map(|name| words(&[self.class(name)])).collect();
        let start = words(&[0xcafe, 0xbabe, self.minor, self.major, self.constants.len() as u16 + 1]);
        let tables = [interfaces, self.fields, self.methods, self.attributes].map(|table| counted(&table));
        [start, self.constants.concat(), header, tables.concat()].concat()
    }
}

#[derive(Default)]
struct Body<'s> {
    limits: [u16; 2],
    bytes: Vec<u8>,
    labels: HashMap<&'s str, u16>,
    handlers: Vec<Vec<u8>>,
    frames: Vec<Vec<u8>>,
    /// The lowest bytecode index that the next stack map frame can have.
    after_frame: u16,
    variables: Vec<Vec<u8>>,
}

impl Body<'_> {
    /// A number stands for that bytecode index.
    fn label(&self, label: &str) -> u16 {
        self.labels.get(label).copied().or(label.parse().ok()).unwrap_or(0)
    }
}

fn number(token: &str) -> u16 {
    token.parse().expect(token)
}
