//! Rust calls Java, which calls a C library through JNI.
//!
//! A fixture compiles both here. With a jar and a library that are built already, start from
//! `Vm::builder().class_path("app.jar").library("libchecksum.so")`.

use sunda::testing::Fixture;

pub fn main() -> sunda::Result<()> {
    let vm = Fixture::new()
        .inline("Checksum.java", include_str!("checksum/Checksum.java"))
        .inline("checksum.c", include_str!("checksum/checksum.c"))
        .start()?;

    let checksum: String = vm.call_static("demo.Checksum", "of", "abcde")?;
    println!("the checksum of abcde is {checksum}, from {:?}", vm.binding("demo.Checksum.fletcher")?);
    assert_eq!(checksum, "c8f0");
    Ok(())
}
