//! A method as `javap -c` lists it, and what its slots hold at each instruction.

use crate::classfile::flow::{Fact, Slots, facts};
use crate::classfile::{Bci, Bytecode, Constant, ConstantPool, CpIndex, Instruction, Kind};
use crate::inspector::text;
use crate::metadata::MethodRef;
use std::path::{Path, PathBuf};

pub struct Listing {
    /// Its index among the record's listings.
    pub number: usize,
    pub class: String,
    pub name: String,
    pub signature: String,
    /// The source file's path, relative to a source folder.
    pub source: Option<PathBuf>,
    /// Empty if the method is native or is stepped over.
    pub rows: Vec<Row>,
}

pub struct Row {
    pub pc: u16,
    pub op: String,
    pub operands: String,
    pub line: Option<u16>,
    /// The symbolic reference that it uses.
    pub constant: Option<CpIndex>,
    /// `None` if it cannot be reached.
    pub slots: Option<Slots<SlotKind>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum SlotKind {
    #[default]
    Nothing,
    First(Kind),
    Second,
}

impl Fact for SlotKind {
    fn of(kind: Kind, is_second: bool) -> SlotKind {
        if is_second { SlotKind::Second } else { SlotKind::First(kind) }
    }
}

impl Listing {
    pub fn new(number: usize, method: MethodRef, is_stepped: bool) -> Listing {
        let (class, file) = (method.holder(), &method.version().record().file);
        let source = file.source_file().map(|name| name.text());
        let source =
            source.and_then(|name| Some(Path::new(&*class.name.package().text()).join(Path::new(&*name).file_name()?)));
        let rows = method.bytecode().filter(|_| is_stepped).map(|code| rows(method, &code)).unwrap_or_default();
        Listing {
            number,
            class: class.to_string(),
            name: text::method_name(method),
            signature: method.to_string(),
            source,
            rows,
        }
    }

    pub fn row(&self, pc: u16) -> Option<&Row> {
        self.rows.binary_search_by_key(&pc, |row| row.pc).ok().map(|index| &self.rows[index])
    }
}

/// The slots of a method's arguments.
pub fn arguments(method: MethodRef) -> Vec<SlotKind> {
    let parameters = method.descriptor().parameters().filter_map(|parameter| parameter.erased().kind());
    (!method.is_static()).then_some(Kind::Reference).into_iter().chain(parameters).flat_map(facts).collect()
}

fn rows(method: MethodRef, code: &Bytecode) -> Vec<Row> {
    let pool = method.version().pool();
    let mut rows = Vec::new();
    let mut bci = Bci(0);
    while let Some((instruction, next)) = code.instruction(bci) {
        let op = match code.mnemonic(bci).unwrap_or_default() {
            "wide" => format!("{}_w", code.mnemonic(Bci(bci.0 + 1)).unwrap_or_default()),
            op => op.into(),
        };
        let index = constant_index(&instruction);
        let operands = match index {
            Some(index) => format!("#{} {}", index.0, constant(pool, index)),
            None if next.0 - bci.0 > 1 => operands(&instruction),
            None => String::new(),
        };
        let is_number = |&index: &CpIndex| {
            matches!(
                pool.get(index),
                Some(Constant::Integer(_) | Constant::Float(_) | Constant::Long(_) | Constant::Double(_))
            )
        };
        let constant = index.filter(|index| !is_number(index));
        rows.push(Row { pc: bci.0, op, operands, line: method.line(bci), constant, slots: None });
        bci = next;
    }
    let mut locals = arguments(method);
    locals.resize(code.max_locals.into(), SlotKind::Nothing);
    Slots::trace(code, pool, locals, |bci, slots| {
        if let Ok(index) = rows.binary_search_by_key(&bci.0, |row| row.pc) {
            rows[index].slots = Some(slots.clone());
        }
    });
    rows
}

fn constant_index(instruction: &Instruction) -> Option<CpIndex> {
    use Instruction::*;
    match *instruction {
        Constant(index) | WideConstant(index) | GetStatic(index) | PutStatic(index) | GetField(index) => Some(index),
        PutField(index) | Invoke(_, index) | New(index) | NewReferenceArray(index) => Some(index),
        NewMultiArray(index, _) | CheckCast(index) | InstanceOf(index) => Some(index),
        _ => None,
    }
}

fn operands(instruction: &Instruction) -> String {
    use Instruction::*;
    match *instruction {
        Int(value) => value.to_string(),
        Load(_, local) | Store(_, local) | Ret(local) => local.to_string(),
        Increment(local, amount) => format!("{local}, {amount}"),
        If(.., target) | IfCompare(.., target) | Goto(target) | Jsr(target) => target.0.to_string(),
        NewArray(ty) => ty.keyword().into(),
        Switch(switch) => {
            let cases: String = switch.cases().map(|(key, target)| format!("{key}: {}, ", target.0)).collect();
            format!("{{ {cases}default: {} }}", switch.default.0)
        }
        _ => String::new(),
    }
}

/// A constant in its symbolic form.
pub fn constant(pool: &ConstantPool, index: CpIndex) -> String {
    match pool.get(index) {
        Some(Constant::Integer(value)) => value.to_string(),
        Some(Constant::Long(value)) => format!("{value}L"),
        Some(Constant::Float(value)) => format!("{value:?}f"),
        Some(Constant::Double(value)) => format!("{value:?}"),
        Some(Constant::String(text)) => text::quoted(&pool.utf8(text).text()),
        Some(Constant::Class(name) | Constant::MethodType(name)) => pool.utf8(name).to_string(),
        Some(Constant::MethodHandle { member, .. }) => constant(pool, member),
        _ => {
            let member = pool.member(index);
            let class = member.class.nonzero().map(|class| format!("{}.", pool.class_name(class)));
            format!("{}{}:{}", class.unwrap_or_default(), member.name, member.descriptor)
        }
    }
}
