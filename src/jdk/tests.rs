use std::fs;
use std::path::Path;
use std::process::Command;

use super::*;

const CLASS_MAGIC: &[u8] = b"\xca\xfe\xba\xbe";

fn tool(name: &str, folder: &Path, arguments: &str) {
    let tool = Jdk::find(None).unwrap().home.join("bin").join(name);
    let output = Command::new(tool).args(arguments.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn the_image_has_the_classes_of_each_module() {
    let Jdk { image, release, .. } = Jdk::find(None).unwrap();
    for (module, name) in
        [("java.base", "java/util/Map$Entry"), ("java.base", "module-info"), ("java.sql", "java/sql/Date")]
    {
        let class = image.class(module.as_bytes(), name.as_bytes()).expect(name);
        assert!(class.starts_with(CLASS_MAGIC));
        assert_eq!(class[6..8], release.class_major().to_be_bytes());
    }
    assert!(image.class(b"java.base", b"java/sql/Date").is_none());
    assert!((0..1000).all(|n| image.class(b"java.base", format!("java/lang/Object{n}").as_bytes()).is_none()));
}

#[test]
fn a_compressed_image_is_inflated_and_a_damaged_one_never_panics() {
    let folder = tempfile::tempdir().unwrap();
    tool("jlink", folder.path(), "--add-modules java.base --compress=2 --output runtime");
    let runtime = Jdk::find(Some(folder.path().join("runtime").as_os_str())).unwrap();
    let string = |image: &ModuleImage| image.class(b"java.base", b"java/lang/String").map(|class| class.into_owned());
    assert_eq!(string(&runtime.image).unwrap(), string(&Jdk::find(None).unwrap().image).unwrap());

    let mut random = fastrand::Rng::with_seed(1);
    let path = folder.path().join("damaged");
    for _ in 0..100 {
        let mut bytes = runtime.image.bytes()[..random.usize(..1 << 20) >> random.u32(..16)].to_vec();
        for _ in 0..bytes.len() / 8 {
            let at = random.usize(..bytes.len());
            bytes[at] = random.u8(..);
        }
        fs::write(&path, bytes).unwrap();
        assert!(ModuleImage::open(&path).is_err());
    }
}

#[test]
fn a_class_path_takes_the_first_entry_that_has_the_class() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    for file in ["one/p/A.class", "two/p/A.class", "one/p/类.class", "broken.jar"] {
        fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
        fs::write(root.join(file), file).unwrap();
    }
    tool("jar", root, "cf two.jar -C two .");
    let entries = ["absent", "broken.jar", "two.jar", "one"].map(|name| root.join(name));
    let path = ClassPath::new(&entries);
    assert_eq!(path.class(b"p/A"), Some((b"two/p/A.class".to_vec(), entries[2].as_path())));
    assert_eq!(path.class("p/类".as_bytes()).unwrap().1, entries[3]);
    assert_eq!(path.class(b"p/B"), None);
    assert_eq!(path.class(b"../two/p/A"), None);
}
