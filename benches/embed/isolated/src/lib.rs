//! A hundred round trips, each in a fresh VM. `Adder.main` is the same one for HotSpot.
#![cfg(test)]

use sunda::testing::{Fixture, isolated};

seq_macro::seq!(N in 1..=100 {
    #[test]
    fn adds_~N() -> sunda::Result<()> {
        isolated(|| {
            let vm = Fixture::new().java("../../../examples/adder/Adder.java").c("../../../examples/adder/adder.c").start()?;
            assert_eq!(vm.call_static::<i32>("Adder", "add", (N, 3))?, N + 3);
            Ok(())
        })
    }
});
