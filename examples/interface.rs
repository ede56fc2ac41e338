//! Rust closures as instances of Java interfaces.

use std::sync::mpsc;
use sunda::Vm;

pub fn main() -> sunda::Result<()> {
    let vm = Vm::builder().start()?;
    let ports = vm.new_object("java.util.ArrayList", ())?;
    for port in ["Bakauheni", "Merak", "Panjang"] {
        ports.call::<()>("add", port)?;
    }

    let by_length = vm.implement("java.util.Comparator", |a: &str, b: &str| a.len().cmp(&b.len()) as i32)?;
    ports.call::<()>("sort", &by_length)?;

    let (sender, receiver) = mpsc::channel();
    let collect = vm.implement("java.util.function.Consumer", move |port: String| sender.send(port))?;
    ports.call::<()>("forEach", &collect)?;

    let sorted: Vec<String> = receiver.try_iter().collect();
    println!("{sorted:?}");
    assert_eq!(sorted, ["Merak", "Panjang", "Bakauheni"]);
    Ok(())
}
