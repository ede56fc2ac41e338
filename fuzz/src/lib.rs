//! Joins libFuzzer to the targets in Sunda's `src/fuzzing`.

use std::fs;
use std::path::Path;

/// Adds a target's seeds to the corpus that `cargo fuzz run` reads.
pub fn plant(target: &str, seeds: Vec<Vec<u8>>) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&corpus).expect("the corpus is writable");
    for (index, seed) in seeds.iter().enumerate() {
        fs::write(corpus.join(format!("seed-{index}")), seed).expect("the corpus is writable");
    }
}

#[macro_export]
macro_rules! target {
    ($name:ident) => {
        libfuzzer_sys::fuzz_target!(
            init: $crate::plant(stringify!($name), sunda::internal::$name::seeds()),
            |bytes: &[u8]| {
                sunda::internal::$name::check(bytes);
            }
        );
    };
}
