//! Runs a class through the crate, for `benches/run.py --java`: `host [VM OPTIONS] -cp PATH CLASS [ARGUMENTS]`.

fn main() -> sunda::Result<()> {
    let mut words = std::env::args().skip(1);
    let builder = words.by_ref().take_while(|word| word != "-cp").fold(sunda::Vm::builder(), sunda::Builder::option);
    let (path, class) = words.next().zip(words.next()).expect("-cp PATH CLASS");
    let vm = builder.class_path(path).start()?;
    vm.call_static::<()>(&*class, "main", (words.collect::<Vec<_>>(),))?;
    vm.run_shutdown_hooks()
}
