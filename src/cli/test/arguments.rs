//! The command line of `sunda test`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use crate::cli::{LaunchError, java, output_path, run};

const MORE: &str = "\
VM options such as -DNAME=VALUE, -Xmx1g and -Xcheck:jni:deny=warnings go to each test's VM.
-lNAME, -LDIR and -IDIR go to the C compiler, as do CC, CXX, CFLAGS and CXXFLAGS.

Examples:
  sunda test CodecTest.java Codec.java codec.c
  sunda test target/test-classes build/libcodec.so -cp 'target/classes:target/dependency/*'
  sunda test src --sweep --sanitize address --junit-xml report.xml";

/// Runs each test in a VM of its own, under the JNI checker. A test is a JUnit or TestNG class, or a class with main.
#[derive(clap::Parser)]
#[command(name = "sunda test", after_help = MORE)]
pub struct Arguments {
    /// Java, C and C++ files to build; jars to search for tests; libraries; or folders of any of those
    #[arg(value_name = "PATH", required_unless_present = "class_path")]
    pub paths: Vec<PathBuf>,
    /// What the tests use; also spelt -cp. Its folders are searched for tests if no PATH has Java
    #[arg(long, value_name = "PATH")]
    pub class_path: Vec<OsString>,
    /// Run only the classes whose names hold TEXT; with TEXT#METHOD, only that method. May be repeated
    #[arg(short, long, value_name = "TEXT")]
    pub filter: Vec<String>,
    /// Run only the Kth of N equal parts of the tests
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub shard: Option<(usize, usize)>,
    /// Name the tests, and run none
    #[arg(long)]
    pub list: bool,
    /// How many VMs run at once [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// The time limit of each VM
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    pub timeout: Duration,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE", value_parser = output_path())]
    pub junit_xml: Option<PathBuf>,
    /// Repeat each test, failing each JNI call site in turn, and report those that lead to a crash or a leak
    #[arg(long)]
    pub sweep: bool,
    /// Build and run with sanitizers
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    pub sanitize: Vec<Sanitizer>,
    /// Show the output of the tests that pass too
    #[arg(short, long)]
    pub verbose: bool,
    #[arg(skip)]
    pub vm_options: Vec<OsString>,
    #[arg(skip)]
    pub c_flags: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Sanitizer {
    Address,
    Undefined,
}

impl Arguments {
    pub fn jobs(&self) -> usize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    numbers.filter(|&(index, count)| (1..=count).contains(&index)).ok_or("write K/N, with K from 1 to N")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.trim_end_matches('s').parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("write a number of seconds above 0")
}

/// The tool's own words, the VM's, and the C compiler's.
pub fn partition_words(words: Vec<OsString>) -> Result<[Vec<OsString>; 3], LaunchError> {
    const FOR_THE_VM: &str = "-D -X -e -da -ds -disable -verbose -noverify -p --add- --enable- --illegal- --limit-modules \
                              --module-path --patch-module --sun-misc- --upgrade-module-path --finalization";
    let mut own = Vec::new();
    let mut vm_options = Vec::new();
    let mut c_flags = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        match word.as_bytes() {
            b"--" => own.extend([word].into_iter().chain(&mut words)),
            b"-cp" | b"-classpath" => own.push("--class-path".into()),
            [b'-', b'l' | b'L' | b'I', ..] => {
                let value = if run::takes_value(&word) { words.next() } else { None };
                c_flags.extend([word].into_iter().chain(value));
            }
            text if FOR_THE_VM.split(' ').any(|start| text.starts_with(start.as_bytes())) => {
                vm_options.extend(java::with_value(word, || Ok(words.next()))?);
            }
            _ => own.push(word),
        }
    }
    Ok([own, vm_options, c_flags])
}
