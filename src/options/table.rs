//! `-XX:+PrintFlagsFinal`, from which launch scripts read the sizes that the VM has chosen.

use std::fmt::Write;

use super::Options;

impl Options {
    /// The flags for memory and processors, in HotSpot's layout.
    pub fn table(&self) -> String {
        let heap = &self.heap;
        let direct_memory =
            self.property("sun.nio.MaxDirectMemorySize").map_or("0".into(), |size| size.to_string_lossy());
        let processors = self.active_processors.map_or("-1".to_owned(), |count| count.to_string());
        let mut text = String::from("[Global flags]\n");
        for (ty, name, value, spelling) in [
            ("int", "ActiveProcessorCount", processors, None),
            ("size_t", "InitialHeapSize", heap.initial.to_string(), Some("-Xms")),
            ("uint64_t", "MaxDirectMemorySize", direct_memory.into_owned(), None),
            ("size_t", "MaxHeapSize", heap.max.to_string(), Some("-Xmx")),
            ("size_t", "MaxMetaspaceSize", self.max_metaspace.unwrap_or(usize::MAX).to_string(), None),
            ("size_t", "MaxNewSize", heap.young_max.to_string(), Some("-Xmn")),
            ("uint64_t", "MaxRAM", heap.ram().to_string(), None),
            ("uint", "MaxTenuringThreshold", heap.tenuring_threshold.to_string(), None),
            ("size_t", "MinHeapSize", heap.initial.to_string(), Some("-Xms")),
            ("size_t", "NewSize", heap.young_initial.to_string(), Some("-Xmn")),
            ("uintx", "SurvivorRatio", heap.survivor_ratio.to_string(), None),
            ("intx", "ThreadStackSize", (self.stack_size >> 10).to_string(), Some("-Xss")),
            ("bool", "UseCompressedOops", true.to_string(), None),
            ("bool", "UseContainerSupport", (!heap.ignore_container).to_string(), None),
            ("bool", "UseG1GC", false.to_string(), None),
            ("bool", "UseSerialGC", true.to_string(), None),
        ] {
            let sets_it = |option: &str| {
                let flag = option.strip_prefix("-XX:").map(|flag| flag.trim_start_matches(['+', '-']));
                flag.is_some_and(|flag| flag.split('=').next() == Some(name))
                    || spelling.is_some_and(|spelling| option.starts_with(spelling))
            };
            let is_given = self.arguments.iter().filter_map(|option| option.to_str()).any(sets_it);
            let origin = if is_given { "command line" } else { "default" };
            let _ = writeln!(text, "{ty:>9} {name:<40} = {value:<41} {{product}} {{{origin}}}");
        }
        text
    }
}
