//! The graph as text, for `-XX:PrintIR` and the verifier. `docs/compiler.md` explains the notation.

use super::{Access, Alias, Block, Callee, Graph, Op, Order, Place, ScopeId, StateId, Terminator, UNWIND, Value};
use crate::classfile::Kind;
use crate::metadata::compiled::Resume;
use std::fmt::{self, Debug, Display, Formatter};

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (block, data) in &self.blocks {
            write!(f, "{block}:")?;
            if !data.predecessors.is_empty() {
                write!(f, " from {}", list(&data.predecessors))?;
            }
            writeln!(f, "{}", if data.predecessors.iter().any(|&from| from >= block) { " (loop)" } else { "" })?;
            for &node in data.phis.iter().chain(&data.nodes) {
                writeln!(f, "  {}", self.show_node(node))?;
            }
            writeln!(f, "  {}", self.show_terminator(block))?;
        }
        Ok(())
    }
}

fn list(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `LessOrEqual` becomes `less_or_equal`.
fn name(variant: impl Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

impl Graph {
    pub(super) fn show_node(&self, value: Value) -> String {
        let node = &self.nodes[value];
        let mut text = match node.kind {
            Some(_) => format!("{value}: {} = ", self.show_type(value)),
            None if matches!(node.op, Op::Guard(_) | Op::Anchor) => format!("{value} = "),
            None => String::new(),
        };
        text += &self.show_op(node.op);
        if !node.inputs.is_empty() {
            text += &format!(" {}", list(node.inputs.iter().map(|&input| self.show_value(input))));
        }
        if !node.dependencies.is_empty() {
            text += &format!(" after {}", list(&node.dependencies));
        }
        if let Some(state) = node.state {
            text += &format!(" {}", self.show_state(state));
        }
        text
    }

    fn show_type(&self, value: Value) -> String {
        if self.kind(value) != Kind::Reference {
            return name(self.kind(value));
        }
        let ty = self.nodes[value].ty;
        let class = ty.class.map_or("reference".to_owned(), ToString::to_string);
        format!("{}{class}{}", if ty.is_exact { "exact " } else { "" }, if ty.is_non_null { "" } else { "?" })
    }

    /// A constant is shown in place.
    fn show_value(&self, value: Value) -> String {
        if let Some(label) = self.labels.as_ref().and_then(|labels| labels.get(&value)) {
            return format!("&{label}");
        }
        match (self.op(value), self.nodes[value].kind) {
            (Op::Number(_), Some(Kind::Reference)) => "null".into(),
            (Op::Number(bits), Some(Kind::Int)) => (bits as i32).to_string(),
            (Op::Number(bits), Some(Kind::Long)) => format!("{}L", bits as i64),
            (Op::Number(bits), Some(Kind::Float)) => format!("{:?}f", f32::from_bits(bits as u32)),
            (Op::Number(bits), _) => format!("{:?}", f64::from_bits(bits)),
            (Op::Object(index), _) => format!("object{index}"),
            _ => value.to_string(),
        }
    }

    fn show_op(&self, op: Op) -> String {
        match op {
            Op::Number(_) | Op::Object(_) => "constant".into(),
            Op::Parameter(slot) => format!("parameter {slot}"),
            Op::Phi => "phi".into(),
            Op::Virtual => "virtual".into(),
            Op::Binary(operator) => name(operator),
            Op::Convert(to) => format!("to_{}", name(to)),
            Op::Compare(test) => name(test),
            Op::Select => "select".into(),
            Op::Math(math) => name(math),
            Op::Thread => "thread".into(),
            Op::ClassId => "class_id".into(),
            Op::ClassAddress => "class_address".into(),
            Op::Length => "length".into(),
            Op::IsExactly(class) => format!("is_exactly[{class}]"),
            Op::IsSubtype(class) => format!("is_subtype[{class}]"),
            Op::CanStore => "can_store".into(),
            Op::Selected(method) => format!("selected[{method}]"),
            Op::Load(access) => format!("load{}", show_access(access)),
            Op::Store(access) => format!("store{}", show_access(access)),
            Op::Atomic(atomic, access) => format!("atomic_{}{}", name(atomic), show_access(access)),
            Op::Fence(order) => format!("fence.{}", name(order)),
            Op::KeepAlive => "keep_alive".into(),
            Op::Guard(true) => "guard".into(),
            Op::Guard(false) => "guard_not".into(),
            Op::Anchor => "anchor".into(),
            Op::Preheader => "preheader".into(),
            Op::Poll(_) => "poll".into(),
            Op::Enter(_) => "enter".into(),
            Op::AfterNative(_) => "after_native".into(),
            Op::New(class, _) => format!("new[{class}]"),
            Op::Lock(_) => "lock".into(),
            Op::Unlock => "unlock".into(),
            Op::Call(Callee::Java, _) => "call".into(),
            Op::Call(Callee::Leaf(..), _) => "call_leaf".into(),
            Op::Call(Callee::Closure(..), scope) => format!("call_rust[{}]", self.show_scope(scope)),
            Op::Call(Callee::C, scope) => format!("call_jni[{}]", self.show_scope(scope)),
            Op::Call(Callee::Foreign(moves), _) => {
                if moves.is_critical { "call_critical" } else { "call_native" }.into()
            }
            Op::SecondResult => "second_result".into(),
        }
    }

    fn show_terminator(&self, block: Block) -> String {
        match &self.blocks[block].terminator {
            Terminator::Open => "(no terminator)".into(),
            Terminator::Jump(target) => format!("jump {target}"),
            Terminator::Branch(value, [yes, no]) => format!("branch {} ? {yes} : {no}", self.show_value(*value)),
            Terminator::Table(value, targets) => format!("table {} [{}]", self.show_value(*value), list(targets)),
            Terminator::Return(None) => "return".into(),
            Terminator::Return(Some(value)) => format!("return {}", self.show_value(*value)),
            Terminator::Deoptimize(UNWIND) => "unwind".into(),
            Terminator::Deoptimize(state) => format!("deoptimize {}", self.show_state(*state)),
        }
    }

    fn show_scope(&self, scope: ScopeId) -> String {
        let Some(scope) = scope.map(|index| self.scopes[usize::from(index)]) else { return "arguments".into() };
        let name = scope.code.method.name();
        scope.bci.map_or_else(|| name.to_string(), |bci| format!("{name}@{}", bci.0))
    }

    fn show_state(&self, state: StateId) -> String {
        if state == UNWIND {
            return "{unwind}".into();
        }
        let state = &self.states[state];
        let (mut parts, mut scope) = (Vec::new(), state.scope);
        for registers in state.registers.iter().rev() {
            let values = registers.iter().map(|&(register, value)| format!("r{register}={}", self.show_value(value)));
            parts.insert(0, format!("{}({})", self.show_scope(scope), list(values)));
            scope = scope.and_then(|index| self.scopes[usize::from(index)].parent);
        }
        for object in &state.objects {
            let fields =
                object.fields.iter().map(|&(offset, _, value)| format!("+{offset}={}", self.show_value(value)));
            parts.push(format!("{}={}({})", object.value, object.class, list(fields)));
        }
        let prefix = if let Resume::AfterCall { .. } = state.resume { "after " } else { "" };
        format!("{{{prefix}{}}}", parts.join(" "))
    }
}

fn show_access(access: Access) -> String {
    let order = if access.order == Order::Plain { String::new() } else { format!(".{}", name(access.order)) };
    let (ty, place) = (name(access.ty), name(access.place));
    let location = match access.alias {
        Alias::Field(field) => field.name.to_string(),
        Alias::Final(field) => format!("final {}", field.name),
        Alias::Scoped(field) => format!("scoped {}", field.name),
        Alias::Element(_) if access.place == Place::Object => format!("{ty} element +{}", access.offset),
        Alias::Element(_) => format!("{ty} element"),
        Alias::CurrentThread => "current thread".into(),
        // The offsets in the VM's own records mean nothing to a reader, and change from build to build.
        Alias::Immutable => format!("immutable {ty}"),
        Alias::Untracked | Alias::Any if access.place == Place::Object => format!("{ty} at object +{}", access.offset),
        Alias::Untracked | Alias::Any => format!("{ty} at {place}"),
    };
    format!("{order}[{location}]")
}
