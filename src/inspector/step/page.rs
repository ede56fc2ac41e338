//! The record as one HTML page, which `page.js` draws.
//!
//! Consecutive steps are mostly the same, so each part of a step is stored once in a pool and referred to by its index.

use super::listing::Listing;
use super::record::{FrameSnapshot, Step, Value};
use crate::settings::options;
use rustc_hash::FxHashMap;
use serde_json::{Value as Json, json};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

/// A larger source file is left out.
const MAX_SOURCE_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct Page {
    /// Each part's JSON text, and its index.
    pool: FxHashMap<String, usize>,
    steps: Vec<String>,
    methods: BTreeMap<usize, Arc<Listing>>,
    c_files: BTreeSet<PathBuf>,
}

impl Page {
    fn intern(&mut self, part: Json) -> usize {
        let next = self.pool.len();
        *self.pool.entry(part.to_string()).or_insert(next)
    }

    fn values(&mut self, values: &[Value]) -> usize {
        self.intern(values.iter().map(Value::to_string).collect())
    }

    fn frame(&mut self, frame: &FrameSnapshot) -> usize {
        self.methods.entry(frame.method.number).or_insert_with(|| frame.method.clone());
        let native = frame.native.as_ref().map(|native| {
            let line = native.line.as_ref();
            if let Some(line) = line {
                self.c_files.insert(line.file.clone());
            }
            json!([native.binding, native.calling, line.map(|it| it.file.to_string_lossy()), line.map(|it| it.number)])
        });
        let locals = self.values(&frame.locals);
        let stack = self.values(&frame.stack);
        let names = self.intern(json!(frame.names));
        self.intern(json!([frame.method.number, frame.pc, frame.line, locals, names, stack, frame.returns_to, native]))
    }

    pub fn add(&mut self, step: &Step) {
        let fields =
            |fields: &[(String, Value)]| Json::from_iter(fields.iter().map(|(name, it)| json!([name, it.to_string()])));
        let (changes, heap) = (&step.changes, &step.heap);
        let changes = (changes.events.iter().map(|(kind, text)| json!(["event", kind, text])))
            .chain(
                changes
                    .objects
                    .iter()
                    .map(|it| json!(["object", it.number, it.label, it.space, it.age, it.bytes, fields(&it.fields)])),
            )
            .chain(changes.classes.iter().map(|it| json!(["class", it.name, it.state, fields(&it.statics)])))
            .chain(changes.constants.iter().map(|(class, index, target)| json!(["constant", class, index, target])));
        let changes: Vec<_> = changes.map(|change| self.intern(change)).collect();
        let frames: Vec<_> = step.frames.iter().map(|frame| self.frame(frame)).collect();
        let spaces = heap.spaces().map(|space| [space.used, space.committed]);
        let parts = [
            json!(step.thread),
            json!([step.op, step.operands]),
            json!([spaces, heap.minor.0, heap.full.0]),
            json!(frames.get(1..)),
        ];
        let [thread, instruction, heap, callers] = parts.map(|part| self.intern(part));
        self.steps.push(json!([thread, instruction, heap, frames.first(), callers, step.depth, changes]).to_string());
    }

    /// `sources` are files, and folders to look in.
    pub fn finish(self, sources: &[PathBuf], is_cut: bool) -> String {
        let mut texts = serde_json::Map::new();
        let java =
            self.methods.values().filter(|method| !method.rows.is_empty()).filter_map(|method| method.source.as_ref());
        for name in java.collect::<BTreeSet<_>>() {
            if let Some(text) = find_java(name, sources) {
                texts.insert(name.to_string_lossy().into(), text.into());
            }
        }
        let is_c = |file: &&PathBuf| {
            ["c", "cc", "cpp", "cxx", "h", "hpp"].iter().any(|it| file.extension() == Some(it.as_ref()))
        };
        for file in self.c_files.iter().filter(is_c) {
            if let Some(text) = read(file) {
                texts.insert(file.to_string_lossy().into(), text.into());
            }
        }
        let method = |it: &Listing| {
            let rows = it
                .rows
                .iter()
                .map(|row| json!([row.pc, row.op, row.operands, row.line, row.constant.map(|index| index.0)]));
            let source = it.source.as_ref().map(|path| path.to_string_lossy());
            json!({"class": it.class, "name": it.name, "signature": it.signature, "source": source, "rows": Json::from_iter(rows)})
        };
        let methods: Json = self.methods.iter().map(|(number, it)| (number.to_string(), method(it))).collect();
        let mut pool: Vec<_> = self.pool.into_iter().collect();
        pool.sort_by_key(|&(_, index)| index);
        let pool = pool.into_iter().map(|(part, _)| part).collect::<Vec<_>>().join(",");
        let steps = self.steps.join(",");
        let texts = Json::Object(texts);
        let data =
            format!(r#"{{"cut":{is_cut},"methods":{methods},"sources":{texts},"pool":[{pool}],"steps":[{steps}]}}"#);
        // Escape `<`, so that no text from the program can close the `<script>` element.
        let data = data.replace('<', "\\u003c");
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            script = include_str!("page.js"),
            data = data
        )
    }
}

/// Finds a source file. `name` includes the package's folders. It comes from the class file, so it is not trusted.
fn find_java(name: &Path, sources: &[PathBuf]) -> Option<String> {
    let is_plain = name.components().all(|part| matches!(part, Component::Normal(_)));
    let file_name = name.file_name().filter(|_| is_plain)?;
    let class_path = std::env::split_paths(options().property("java.class.path").unwrap_or_default());
    let usual = [".", "src", "src/main/java", "src/test/java"].map(PathBuf::from);
    let in_folders = sources.iter().cloned().chain(class_path).chain(usual).map(|folder| folder.join(name));
    let named = sources.iter().filter(|file| file.file_name() == Some(file_name)).cloned();
    let is_source = ["java", "kt", "scala", "groovy", "clj"].iter().any(|it| name.extension() == Some(it.as_ref()));
    in_folders.chain(named).filter(|_| is_source).find_map(|file| read(&file))
}

fn read(file: &Path) -> Option<String> {
    let metadata = fs::metadata(file).ok()?;
    if !metadata.is_file() || metadata.len() > MAX_SOURCE_BYTES {
        return None;
    }
    Some(String::from_utf8_lossy(&fs::read(file).ok()?).into())
}
