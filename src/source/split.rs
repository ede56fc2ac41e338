//! Split DWARF: the units that `-gsplit-dwarf` leaves in `.dwo` files, or that `dwp` gathers in a package.
#![forbid(unsafe_code)]

use super::elf::{Elf, Reader};
use addr2line::SplitDwarfLoad;
use gimli::{Dwarf, DwarfPackage, DwoId};
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The split units of one library. Each file is opened at most once.
pub struct SplitUnits {
    library: PathBuf,
    package: OnceCell<Option<DwarfPackage<Reader>>>,
    loaded: RefCell<FxHashMap<DwoId, Option<Arc<Dwarf<Reader>>>>>,
}

impl SplitUnits {
    pub fn new(library: &Path) -> SplitUnits {
        SplitUnits { library: library.to_owned(), package: OnceCell::new(), loaded: RefCell::default() }
    }

    /// The sections whose first unit is the wanted one.
    pub fn load(&self, wanted: &SplitDwarfLoad<Reader>) -> Option<Arc<Dwarf<Reader>>> {
        let read = || self.read_from_package(wanted).or_else(|| self.read_from_file(wanted)).map(Arc::new);
        self.loaded.borrow_mut().entry(wanted.dwo_id).or_insert_with(read).clone()
    }

    fn read_from_package(&self, wanted: &SplitDwarfLoad<Reader>) -> Option<Dwarf<Reader>> {
        let package = self.package.get_or_init(|| {
            let file = Elf::open(&self.library.with_added_extension("dwp")).ok()?;
            DwarfPackage::load(|id| Ok::<_, gimli::Error>(file.section(id.dwo_name())), file.section(None)).ok()
        });
        package.as_ref()?.find_cu(wanted.dwo_id, &wanted.parent).ok()?
    }

    fn read_from_file(&self, wanted: &SplitDwarfLoad<Reader>) -> Option<Dwarf<Reader>> {
        let path = |text: Reader| Path::new(OsStr::from_bytes(text.slice()));
        let name = path(wanted.path?);
        let as_built = wanted.comp_dir.map_or(Path::new(""), path).join(name);
        [as_built, self.library.with_file_name(name.file_name()?)].iter().find_map(|candidate| {
            let file = Elf::open(candidate).ok()?;
            let mut dwarf = Dwarf::load(|id| Ok::<_, gimli::Error>(file.section(id.dwo_name()))).ok()?;
            dwarf.make_dwo(&wanted.parent);
            // The file may be from another build.
            let id = dwarf.unit(dwarf.units().next().ok()??).ok()?.dwo_id;
            (id == Some(wanted.dwo_id)).then_some(dwarf)
        })
    }
}
