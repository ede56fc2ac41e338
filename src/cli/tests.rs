use std::fs;

use super::*;

/// The VM's options and then the request, in short.
fn parse(variable: &str, line: &[&str]) -> Result<String, LaunchError> {
    let words = Words::new(Some(variable.as_ref()), line.iter().map(OsString::from).collect())?;
    Ok(match java::parse(words, None)? {
        Command::Launch(options, Request { task: Task::Run(program), .. }) => {
            format!("{options:?} {:?} {:?} {:?}", program.mode, program.name, program.arguments)
        }
        Command::Launch(options, request) => format!("{options:?} {:?} {:?}", request.version, request.task),
        other => format!("{other:?}"),
    }
    .replace('"', ""))
}

#[test]
fn command_lines_become_options_and_a_request() {
    for (line, expected) in [
        ("Main -cp @a", "[-Djava.class.path=.] Class Main [-cp, @a]"),
        ("-cp a -Dx -Djava.class.path=b --class-path=c run", "[-Dx, -Djava.class.path=c] Class run []"),
        ("-cp a -jar -mx1g b.jar -version", "[-Xmx1g, -Djava.class.path=b.jar] Jar b.jar [-version]"),
        ("-p a --add-opens b=c -m m/p.C x", "[--module-path=a, --add-opens=b=c, -Djdk.module.main=m] Module m/p.C [x]"),
        ("--source 17 script x", "[-Djdk.internal.javac.source=17, --add-modules=ALL-DEFAULT] Source script [x]"),
        ("Absent.java", "[-Djava.class.path=.] Class Absent.java []"),
        ("-cp @@a --disable-@files @b", "[-Djava.class.path=@a] Class @b []"),
        ("-ea --version Main", "[-ea] Some(Output) Nothing"),
        ("-showversion -d java.sql", "[] Some(Error) DescribeModule(java.sql)"),
        ("--help", "Help(Output, 0)"),
        ("-ea", "Help(Error, 1)"),
    ] {
        assert_eq!(parse("", &line.split(' ').collect::<Vec<_>>()).unwrap(), expected);
    }
    assert!(
        parse("-Da='b c'", &["--source 17  -ea", "x"])
            .unwrap()
            .starts_with("[-Da=b c, -Djdk.internal.javac.source=17, -ea,")
    );
}

#[test]
fn bad_command_lines_name_their_fault() {
    for (variable, line, message) in [
        ("", "-cp", "-cp requires class path specification"),
        ("", "-jar", "-jar requires jar file specification"),
        ("", "--add-opens -ea", "--add-opens requires modules to be specified"),
        ("", "--module=", "--module= requires module name"),
        ("", "--source 17 -jar a", "not allowed with --source"),
        ("", "--no-such-option", "Unrecognized option: --no-such-option"),
        ("", "@/absent", "could not open `/absent'"),
        ("", "@/dev/zero", "larger than 64 MiB"),
        ("", "-XX:VMOptionsFile=/dev/zero", "larger than 64 MiB"),
        ("Main", "Main", "Cannot specify main class"),
        ("-jar a", "Main", "Option -jar is not allowed"),
        ("-Da='", "Main", "Unmatched quote"),
    ] {
        let error = parse(variable, &line.split(' ').collect::<Vec<_>>()).expect_err(line).to_string();
        assert!(error.contains(message), "{line}: {error}");
    }
}

#[test]
fn argument_files_read_alike_however_they_were_saved() {
    let text = "# comment\n-cp \"my classes\" # more\nx'y z'w \"\" c:\\d \"a#\\t\\\\ \\\n   b\" 'open\nlast";
    let expected = ["-cp", "my classes", "xy zw", "", "c:\\d", "a#\t\\ b", "open", "last"];
    for saved in [text.to_owned(), text.replace('\n', "\r\n"), format!("\u{feff}{text}\n")] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, saved).unwrap();
        assert_eq!(argument_file::read(file.path()).unwrap(), expected);
    }
}

#[test]
fn files_and_wildcards_expand_only_before_the_program() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().display();
    for file in ["b.jar", "a.JAR", "c.txt"] {
        fs::write(folder.path().join(file), format!("-cp '{root}/*::{root}/no/*' Main @x")).unwrap();
    }
    let expected = format!("[-Djava.class.path={root}/a.JAR:{root}/b.jar::{root}/no/*] Class Main [@x, @y]");
    assert_eq!(parse("", &[&format!("@{root}/c.txt"), "@y"]).unwrap(), expected);
}
