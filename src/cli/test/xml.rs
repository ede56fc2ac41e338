//! The results as JUnit XML: a `testsuite` for each class, and a `testcase` for each method.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::verdict::{Case, Outcome, Verdict};
use crate::inspector::Destination;

/// Refuses a file that is neither empty nor an earlier report.
pub fn check_replaceable(path: &Path) -> io::Result<()> {
    if !path.is_file() || matches!(Destination::open(path)?, Destination::Stream(_)) {
        return Ok(());
    }
    let mut start = Vec::new();
    File::open(path)?.take(1 << 10).read_to_end(&mut start)?;
    if !start.is_empty() && memchr::memmem::find(&start, b"<testsuite").is_none() {
        return Err(io::Error::other("it exists, and is no JUnit report"));
    }
    Ok(())
}

pub fn write(path: &Path, verdicts: &[Verdict]) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let mut classes = verdicts.chunk_by(|a, b| a.test.class == b.test.class);
    xml.create_element("testsuites").write_inner_content(|xml| classes.try_for_each(|class| suite(xml, class)))?;
    xml.get_mut().push(b'\n');
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    Destination::open(path)?.replace(xml.get_ref()).map(drop)
}

/// A class with tests for several frameworks has a verdict for each.
fn suite(xml: &mut Writer<impl Write>, verdicts: &[Verdict]) -> io::Result<()> {
    let cases: Vec<_> = verdicts.iter().flat_map(|it| &it.cases).collect();
    let output: String = verdicts.iter().flat_map(|it| &it.runs).map(|run| &*run.output).collect();
    let count =
        |tag| cases.iter().filter(|case| element(&case.outcome).is_some_and(|it| it.0 == tag)).count().to_string();
    let attributes = [
        ("name", sanitize(&verdicts[0].test.class)),
        ("tests", cases.len().to_string()),
        ("failures", count("failure")),
        ("errors", count("error")),
        ("skipped", count("skipped")),
        ("time", format!("{:.3}", verdicts.iter().map(|it| it.time().as_secs_f64()).sum::<f64>())),
    ];
    let suite = xml.create_element("testsuite").with_attributes(attributes.iter().map(|(key, value)| (*key, &**value)));
    suite.write_inner_content(|xml| {
        cases.iter().try_for_each(|it| case(xml, it))?;
        xml.create_element("system-out").write_text_content(BytesText::new(&sanitize(&output))).map(drop)
    })?;
    Ok(())
}

fn case(xml: &mut Writer<impl Write>, case: &Case) -> io::Result<()> {
    let class = sanitize(&case.class);
    let name = sanitize(&case.name);
    let time = format!("{:.3}", case.time.as_secs_f64());
    let start =
        xml.create_element("testcase").with_attributes([("classname", &*class), ("name", &name), ("time", &time)]);
    let Some((tag, text)) = element(&case.outcome) else { return start.write_empty().map(drop) };
    let text = sanitize(text);
    start.write_inner_content(|xml| {
        let detail = xml.create_element(tag).with_attribute(("message", text.lines().next().unwrap_or_default()));
        detail.write_text_content(BytesText::new(&text)).map(drop)
    })?;
    Ok(())
}

fn element(outcome: &Outcome) -> Option<(&'static str, &str)> {
    match outcome {
        Outcome::Passed => None,
        Outcome::Skipped(reason) => Some(("skipped", reason)),
        Outcome::Failed(text) => Some(("failure", text)),
        Outcome::Errored(text) => Some(("error", text)),
    }
}

/// XML has no way to write most control characters.
fn sanitize(text: &str) -> String {
    text.replace(
        |c| matches!(c, '\0'..='\u{8}' | '\u{b}' | '\u{c}' | '\u{e}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}'),
        "\u{fffd}",
    )
}
