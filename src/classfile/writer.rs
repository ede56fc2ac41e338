//! Writes the classes that the VM generates. Their methods have no branches, so they need no stack maps.

use super::{Access, CpIndex, Kind, MethodDescriptor, Name, Type, opcodes};

const JAVA_17: u16 = 61;

pub struct ClassWriter {
    pool: Vec<u8>,
    constants: u16,
    header: Vec<u16>,
    fields: Vec<[u16; 4]>,
    methods: Vec<Vec<u8>>,
    this: CpIndex,
}

/// A method's instructions.
#[derive(Default)]
pub struct Body {
    bytes: Vec<u8>,
}

fn bytes_of(words: &[u16]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.to_be_bytes())
}

/// Converts a count or an index to the width of its field in the class file.
fn narrow<T: TryFrom<usize>>(value: usize) -> T {
    T::try_from(value).ok().expect("the VM writes only classes that are well within the format's limits")
}

impl ClassWriter {
    /// A final, synthetic subclass of `Object`.
    pub fn new(name: Name, interface: Option<Name>) -> ClassWriter {
        let (header, fields, methods, this) = Default::default();
        let mut writer = ClassWriter { pool: Vec::with_capacity(512), constants: 1, header, fields, methods, this };
        writer.this = writer.class(name);
        let access = Access::FINAL | Access::SYNTHETIC;
        let parent = writer.class("java/lang/Object".into());
        let interface = interface.map(|name| writer.class(name).0);
        writer.header = vec![access.bits(), writer.this.0, parent.0, interface.is_some().into()];
        writer.header.extend(interface);
        writer
    }

    pub fn this(&self) -> CpIndex {
        self.this
    }

    fn constant(&mut self, tag: u8, words: &[u16], rest: &[u8]) -> CpIndex {
        self.pool.push(tag);
        self.pool.extend(bytes_of(words));
        self.pool.extend_from_slice(rest);
        self.constants += 1;
        CpIndex(self.constants - 1)
    }

    fn text(&mut self, text: Name) -> u16 {
        self.constant(1, &[narrow(text.0.len())], text.0).0
    }

    pub fn class(&mut self, name: Name) -> CpIndex {
        let name = self.text(name);
        self.constant(7, &[name], &[])
    }

    fn member(&mut self, tag: u8, class: CpIndex, name: Name, descriptor: Name) -> CpIndex {
        let texts = [self.text(name), self.text(descriptor)];
        let name_and_type = self.constant(12, &texts, &[]);
        self.constant(tag, &[class.0, name_and_type.0], &[])
    }

    pub fn method_of(&mut self, class: CpIndex, is_interface: bool, name: Name, descriptor: Name) -> CpIndex {
        self.member(if is_interface { 11 } else { 10 }, class, name, descriptor)
    }

    /// A method of a class that is not an interface.
    pub fn method_named(&mut self, class: &str, name: &str, descriptor: &str) -> CpIndex {
        let class = self.class(Name::new(class));
        self.method_of(class, false, Name::new(name), Name::new(descriptor))
    }

    /// Declares a field, and gives a reference to it.
    pub fn field(&mut self, access: Access, name: Name, descriptor: Name) -> CpIndex {
        let row = [access.bits(), self.text(name), self.text(descriptor), 0];
        self.fields.push(row);
        self.member(9, self.this, name, descriptor)
    }

    /// `body` is the method's code and its `max_stack`.
    pub fn method(&mut self, access: Access, name: Name, descriptor: Name, body: Option<(Body, usize)>) {
        let mut bytes: Vec<u8> =
            bytes_of(&[access.bits(), self.text(name), self.text(descriptor), body.is_some().into()]).collect();
        if let Some((Body { bytes: code }, depth)) = body {
            let locals = MethodDescriptor(descriptor).parameter_slots() + 1;
            let [whole, length] = [code.len() + 12, code.len()].map(narrow);
            bytes.extend(bytes_of(&[self.text("Code".into()), 0, whole, narrow(depth), narrow(locals), 0, length]));
            bytes.extend(code.into_iter().chain([0; 4]));
        }
        self.methods.push(bytes);
    }

    pub fn finish(self) -> Vec<u8> {
        let mut bytes: Vec<u8> = bytes_of(&[0xcafe, 0xbabe, 0, JAVA_17, self.constants]).collect();
        bytes.extend(self.pool);
        bytes.extend(bytes_of(&[&self.header[..], &[narrow(self.fields.len())], self.fields.as_flattened()].concat()));
        bytes.extend(bytes_of(&[narrow(self.methods.len())]));
        bytes.extend(self.methods.into_iter().flatten().chain([0; 2]));
        bytes
    }
}

impl Body {
    pub fn plain(&mut self, mnemonic: &str) -> &mut Body {
        self.bytes.push(opcodes::opcode(mnemonic).expect("the VM names only real instructions"));
        self
    }

    pub fn with(&mut self, mnemonic: &str, constant: CpIndex) -> &mut Body {
        self.plain(mnemonic).bytes.extend(constant.0.to_be_bytes());
        self
    }

    /// `slots` counts the receiver.
    pub fn invoke_interface(&mut self, method: CpIndex, slots: usize) -> &mut Body {
        self.with("invokeinterface", method).bytes.extend([narrow(slots), 0]);
        self
    }

    /// Loads a parameter, and moves `slot` past it.
    pub fn load(&mut self, ty: Type, slot: &mut usize) -> &mut Body {
        self.plain(typed(ty, ["iload", "lload", "fload", "dload", "aload"])).bytes.push(narrow(*slot));
        *slot += ty.slots();
        self
    }

    pub fn emit_return(mut self, ty: Type) -> Body {
        let with_value = typed(ty, ["ireturn", "lreturn", "freturn", "dreturn", "areturn"]);
        self.plain(if ty == Type::Void { "return" } else { with_value });
        self
    }
}

/// In the order of [`Kind`].
fn typed(ty: Type, mnemonics: [&'static str; 5]) -> &'static str {
    mnemonics[ty.kind().unwrap_or(Kind::Int) as usize]
}
