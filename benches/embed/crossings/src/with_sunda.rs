//! Sunda's side.

use crate::{Work, measure, text};
use std::hint::black_box;
use sunda::Vm;

pub fn run(options: impl Iterator<Item = String>) -> sunda::Result<()> {
    let vm = options
        .fold(Vm::builder(), |builder, option| builder.option(option))
        .intrinsic("Crossings.leafAdd", sunda::Leaf(|a: i32, b: i32| a + b))
        .intrinsic("Crossings.add", |a: i32, b: i32| a + b)
        .intrinsic("Crossings.readString", |text: &str| black_box(text).len() as i32)
        .intrinsic("Crossings.readBytes", |bytes: &[u8]| black_box(bytes).len() as i32)
        .intrinsic("Crossings.makeString", text)
        .intrinsic("Crossings.makeBytes", |size: i32| text(size).as_bytes())
        .start()?;
    let sum = vm.method::<(i32, i32), i32>("Crossings", "sum")?;
    let take_string = vm.method::<&str, i32>("Crossings", "takeString")?;
    let take_bytes = vm.method::<&[u8], i32>("Crossings", "takeBytes")?;
    measure(|work, times, size| match work {
        Work::Loop(name) => vm.call_static("Crossings", name, (times, size)).unwrap(),
        Work::CallSum => (0..times).map(|_| i64::from(sum.call((size, 0)).unwrap())).sum(),
        Work::CallWithString => (0..times).map(|_| i64::from(take_string.call(text(size)).unwrap())).sum(),
        Work::CallWithBytes => (0..times).map(|_| i64::from(take_bytes.call(text(size).as_bytes()).unwrap())).sum(),
    });
    Ok(())
}
