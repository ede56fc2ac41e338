//! Making a new version of a loaded class. It may change code, constants and most attributes, but not the class's shape.
//! Nothing changes until `interpreter::install_versions` is given the result.

use super::define::{make_room, parse};
use super::link;
use crate::classfile::{Access, ClassFile, ClassFormatError, Member, Name};
use crate::metadata::{ClassRef, ClassVersion};
use crate::mirror::class;
use crate::options::Verify;
use crate::settings::options;
use crate::thread::listener::ClassBytes;
use crate::thread::{Exception, Thread, Thrown};

/// Why a class file cannot be a version of a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Format,
    Version,
    Name,
    Supertypes,
    ClassModifiers,
    /// Its nest, its record components or its permitted subclasses differ.
    Attribute,
    Fields,
    MethodAdded,
    MethodDeleted,
    MethodModifiers,
    Verification,
    OutOfMemory,
}

/// Whether the class can have another version.
pub fn is_modifiable(class: ClassRef) -> bool {
    // The interpreter switches stacks in the methods of `Continuation`.
    let is_special = class.loader.is_boot() && class.name == "jdk/internal/vm/Continuation";
    !(class.is_array() || class.is_primitive() || class.is_hidden || is_special)
}

/// Checks and verifies the file. The current segment keeps the result loaded.
pub fn new_version(thread: &mut Thread, class: ClassRef, file: ClassBytes) -> Result<ClassVersion, Refusal> {
    let is_verified = options().verify != Verify::None && class.loader.stands_in_for.get().is_none();
    make_room(thread, file.bytes.len()).map_err(|thrown| refusal_for(thread, thrown))?;
    let mut definition = parse(file.bytes, class.is_trusted, is_verified, false).map_err(|error| match error {
        ClassFormatError::Version(_) => Refusal::Version,
        _ => Refusal::Format,
    })?;
    definition.transformation = file.transformation;
    let positions = compare(&class.file, definition.file())?;
    definition.reorder_methods(&positions);
    if is_verified {
        link::verify(thread, class, definition.file()).map_err(|thrown| refusal_for(thread, thrown))?;
    }
    let draft = class.define_version(definition).map_err(|_| Refusal::OutOfMemory)?;
    // SAFETY: only the mirror keeps the record, and the draft is committed as soon as there is one.
    let mirror = class::new_mirror(thread, unsafe { draft.class() }, None);
    let record = draft.commit_alone(mirror.map_err(|thrown| refusal_for(thread, thrown))?);
    record.arena.depend_on(class);
    Ok(record.first_version())
}

fn refusal_for(thread: &Thread, thrown: Thrown) -> Refusal {
    let exception = thread.catch(thrown).get(thread);
    if Exception::OutOfMemory.matches(exception) { Refusal::OutOfMemory } else { Refusal::Verification }
}

/// For each of the old file's methods, its place in the new one.
fn compare(old: &ClassFile, new: &ClassFile) -> Result<Vec<usize>, Refusal> {
    let require = |holds: bool, refusal| if holds { Ok(()) } else { Err(refusal) };
    require(old.name() == new.name(), Refusal::Name)?;
    require(supertypes(old) == supertypes(new), Refusal::Supertypes)?;
    require(old.access - Access::SUPER == new.access - Access::SUPER, Refusal::ClassModifiers)?;
    require(fixed_attributes(old) == fixed_attributes(new), Refusal::Attribute)?;
    require(fields(old) == fields(new), Refusal::Fields)?;

    let places: rustc_hash::FxHashMap<_, _> =
        new.methods.iter().enumerate().map(|(place, method)| (signature(new, method), place)).collect();
    let positions: Vec<_> = old.methods.iter().filter_map(|it| places.get(&signature(old, it)).copied()).collect();
    require(positions.len() == new.methods.len(), Refusal::MethodAdded)?;
    require(positions.len() == old.methods.len(), Refusal::MethodDeleted)?;
    for (method, &position) in old.methods.iter().zip(&positions) {
        require(old.method_access(method) == new.method_access(&new.methods[position]), Refusal::MethodModifiers)?;
    }
    Ok(positions)
}

fn signature<'a>(file: &ClassFile<'a>, member: &Member) -> (Name<'a>, Name<'a>) {
    (file.pool.utf8(member.name), file.pool.utf8(member.descriptor))
}

fn supertypes<'a>(file: &ClassFile<'a>) -> Vec<Name<'a>> {
    [file.super_class].iter().chain(&file.interfaces).map(|&index| file.pool.class_name(index)).collect()
}

fn fields<'a>(file: &ClassFile<'a>) -> Vec<((Name<'a>, Name<'a>), Access)> {
    file.fields.iter().map(|field| (signature(file, field), field.access)).collect()
}

/// The names in each attribute that must not change, or `None` if the file lacks it.
fn fixed_attributes<'a>(file: &ClassFile<'a>) -> [Option<Vec<&'a [u8]>>; 4] {
    let (attributes, pool) = (file.attributes, &file.pool);
    let has = |name| attributes.find(pool, name).is_some() && file.recognizes(name);
    let classes = |name| {
        let mut names: Vec<_> = attributes.indices(pool, name).map(|index| pool.class_name(index).0).collect();
        names.sort_unstable();
        has(name).then_some(names)
    };
    let host = attributes.index(pool, "NestHost").filter(|_| has("NestHost"));
    let components = attributes.record_components(pool).flat_map(|it| [it.name, it.descriptor]);
    [
        host.map(|index| vec![pool.class_name(index).0]),
        classes("NestMembers"),
        classes("PermittedSubclasses"),
        has("Record").then(|| components.map(|index| pool.utf8(index).0).collect()),
    ]
}
