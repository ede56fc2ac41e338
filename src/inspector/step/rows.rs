//! A step as a row of the table, and as a line of JSON.

use super::record::{FrameSnapshot, Step, Value};
use crate::classfile::Type;
use crate::inspector::Output;
use serde_json::{Value as Json, json};

#[derive(Default)]
pub struct Table {
    /// The thread, the depth and the listing of the previous row.
    place: Option<(i64, usize, usize)>,
}

impl Table {
    pub fn write(&mut self, out: &mut Output, step: &Step) {
        let Some(frame) = step.frames.first() else { return };
        if self.place.is_none() {
            out.line(&row(["step", "line", "pc", "instruction", "operand stack", "locals"]));
        }
        for (_, text) in &step.changes.events {
            out.line(&format!("{:24}* {text}", ""));
        }
        let place = Some((step.thread.0, step.depth, frame.method.number));
        if std::mem::replace(&mut self.place, place) != place {
            let caller = step.frames.get(1).map(|caller| {
                let offset = frame.returns_to.map(|pc| format!(" at {pc}"));
                format!(", returns to {}{}", caller.method.name, offset.unwrap_or_default())
            });
            let name = &frame.method.name;
            let thread = &step.thread.1;
            out.line(&format!("-- {name}: frame {} of thread {thread:?}{}", step.depth, caller.unwrap_or_default()));
        }
        let c_line = frame.native.as_ref().and_then(|native| Some(native.line.as_ref()?.to_string()));
        let line = c_line.or(frame.line.map(|line| line.to_string())).unwrap_or_default();
        let pc = frame.pc.map_or_else(|| "undefined".into(), |pc| pc.to_string());
        let stack = frame.stack.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
        let stack = if frame.native.is_some() { String::new() } else { format!("[{stack}]") };
        let gap = if step.operands.starts_with('(') { "" } else { " " };
        let instruction = format!("{}{gap}{}", step.op, short_operands(step));
        let locals = (frame.locals.iter().zip(&frame.names).enumerate())
            .filter(|(_, (value, _))| !matches!(value, Value::Unset | Value::Second))
            .map(|(slot, (value, name))| match name {
                Some(name) => format!("{slot}:{name}={value}"),
                None => format!("{slot}={value}"),
            });
        out.line(&row([
            &step.number.to_string(),
            &line,
            &pc,
            &instruction,
            &stack,
            &locals.collect::<Vec<_>>().join(" "),
        ]));
    }
}

/// Without a constant's packages and descriptor, which would push the other columns off the screen.
fn short_operands(step: &Step) -> String {
    match step.operands.split_once(' ').filter(|(index, name)| index.starts_with('#') && !name.starts_with(['"', '[']))
    {
        Some((index, name)) => {
            let name = name.split(':').next().and_then(|name| name.rsplit('/').next());
            format!("{index} {}", name.unwrap_or_default())
        }
        None => step.operands.clone(),
    }
}

fn row([step, line, pc, instruction, stack, locals]: [&str; 6]) -> String {
    format!("{step:>5} {line:>6} {pc:>9}  {instruction:<40}  {stack:<16}  {locals}")
}

pub fn json(step: &Step) -> Json {
    let frames: Vec<_> = step.frames.iter().map(frame).collect();
    let objects = step.changes.objects.iter().map(|it| {
        json!({"object": it.number, "label": it.label, "space": it.space, "age": it.age, "bytes": it.bytes, "fields": fields(&it.fields)})
    });
    let classes = step
        .changes
        .classes
        .iter()
        .map(|it| json!({"name": it.name, "state": it.state, "statics": fields(&it.statics)}));
    let events = step.changes.events.iter().map(|(kind, text)| json!({"kind": kind, "text": text}));
    let mut line = json!({
        "step": step.number, "thread": step.thread.1, "thread_id": step.thread.0, "op": step.op, "operands": step.operands,
        "depth": step.depth, "callers": frames.get(1..), "events": Json::from_iter(events),
        "objects": Json::from_iter(objects), "classes": Json::from_iter(classes),
    });
    if let (Json::Object(line), Some(Json::Object(current))) = (&mut line, frames.into_iter().next()) {
        line.extend(current);
    }
    line
}

fn frame(frame: &FrameSnapshot) -> Json {
    let values = |values: &[Value]| Json::from_iter(values.iter().map(value));
    let native = frame.native.as_ref().map(|native| {
        json!({"binding": native.binding, "calling": native.calling, "line": native.line.as_ref().map(|it| it.to_string())})
    });
    json!({
        "method": frame.method.name, "pc": frame.pc, "line": frame.line, "locals": values(&frame.locals),
        "names": frame.names, "stack": values(&frame.stack), "returns_to": frame.returns_to, "native": native,
    })
}

fn fields(fields: &[(String, Value)]) -> Json {
    fields.iter().map(|(name, it)| (name.clone(), value(it))).collect()
}

fn value(value: &Value) -> Json {
    // JSON has no infinity and no NaN.
    let real = |real: f64| if real.is_finite() { real.into() } else { real.to_string().into() };
    match *value {
        Value::Unset | Value::Second | Value::Null => Json::Null,
        Value::Object(number) => json!({"object": number}),
        Value::Primitive(Type::Long, bits) => (bits as i64).into(),
        Value::Primitive(Type::Float, bits) => real(f32::from_bits(bits as u32).into()),
        Value::Primitive(Type::Double, bits) => real(f64::from_bits(bits)),
        Value::Primitive(_, bits) => (bits as i32).into(),
    }
}
