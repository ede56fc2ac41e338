//! Each of `examples/*.rs`, which check their own results.

macro_rules! examples {
    ($($name:ident $path:literal)*) => {$(
        #[path = $path]
        mod $name;

        #[test]
        fn $name() -> sunda::Result<()> {
            sunda::testing::isolated($name::main)
        }
    )*};
}

examples! {
    c_library "../../examples/c_library.rs"
    fake_clock "../../examples/fake_clock.rs"
    interface "../../examples/interface.rs"
    intrinsics "../../examples/intrinsics.rs"
    threads "../../examples/threads.rs"
}

#[path = "../../examples/fixture.rs"]
mod fixture;

/// This one isolates itself.
#[test]
fn fixture() -> sunda::Result<()> {
    fixture::main()
}
