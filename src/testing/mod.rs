//! Tests of Java together with C, C++ and Rust: [`Fixture`] builds the sources, and [`isolated`] gives a test its own
//! process and so its own VM.
//!
//! ```
//! use sunda::testing::{Fixture, isolated};
//!
//! # /*
//! #[test]
//! # */
//! fn adds() -> sunda::Result<()> {
//!     isolated(|| {
//!         let vm = Fixture::new()
//!             .inline("Adder.java", "class Adder { static native int add(int a, int b); }")
//!             .inline("adder.c", "#include \"Adder.h\"
//!                 jint Java_Adder_add(JNIEnv *env, jclass class, jint a, jint b) { return a + b; }")
//!             .start()?;
//!         assert_eq!(vm.call_static::<i32>("Adder", "add", (2, 3))?, 5);
//!         Ok(())
//!     })
//! }
//! # adds().unwrap();
//! ```
//!
//! Tests start much sooner if Sunda is optimized, which takes this in `Cargo.toml`:
//!
//! ```toml
//! [profile.dev.package."*"]
//! opt-level = 3
//! debug-assertions = false
//! overflow-checks = false
//! ```

pub(crate) mod build;
mod fixture;
mod isolation;

pub use fixture::Fixture;
pub use isolation::{expect_finding, isolated, isolated_within};
