//! A request to the attach listener, and the line of a diagnostic command in it.

use crate::attach::request::Request;
use crate::intrinsics::management::commands::COMMANDS;
use crate::intrinsics::management::commands::line::{Arguments, Role, split_name};

pub fn seeds() -> Vec<Vec<u8>> {
    let requests = [
        "1|jcmd|GC.heap_dump -all -gz=1 'a b.hprof'|||",
        "1|load|instrument|false|agent.jar=é|",
        "2|40|jcmd streaming=1|Thread.print -l=\"true\"|",
        "2|61|jcmd|ManagementAgent.start jmxremote.port=0 jdp.name=\"a b\" x|",
    ];
    requests.map(|request| request.replace('|', "\0").into_bytes()).into()
}

pub fn check(mut bytes: &[u8]) -> bool {
    let Ok(request) = Request::read(&mut bytes) else { return false };
    let strings = [&request.operation].into_iter().chain(&request.arguments);
    let body: String = strings.map(|string| format!("{string}\0")).collect();
    let again = Request::read(&mut format!("2\0{}\0{body}", body.len()).as_bytes()).expect("it was read once");
    assert_eq!(again.arguments, request.arguments);

    let (_, rest) = split_name(request.argument(0));
    for command in COMMANDS {
        let Ok(arguments) = Arguments::parse(rest, command.parameters) else { continue };
        for parameter in command.parameters {
            let count = arguments.iter().filter(|(name, _)| *name == parameter.name).count();
            assert!(count == 1 || count == 0 && parameter.role != Role::Mandatory);
        }
    }
    true
}
