//! The natives of the `DiagnosticCommand` bean.

use super::line::{Parameter, Role, Type};
use super::{Command, Source, available, execute, find};
use crate::mirror::{class, known_classes, known_methods, string};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread, Throws, Value, args, throw};

pub const INTRINSICS: &[Group] = intrinsics! {
    "com/sun/management/internal/DiagnosticCommandImpl" {
        // The notification says that the commands have changed, and Sunda's never do.
        leaf "setNotificationEnabled" "" => |_: &Thread| Some(());
        native "getDiagnosticCommands" "" => names;
        native "getDiagnosticCommandInfo" "" => describe_all;
        native "executeDiagnosticCommand" "" => run;
    }
};

known_classes! { INFO = "com/sun/management/internal/DiagnosticCommandInfo"; }

known_methods! {
    "com/sun/management/internal/DiagnosticCommandInfo" { NEW_INFO = "<init>" ""; }
    "com/sun/management/internal/DiagnosticCommandArgumentInfo" { NEW_ARGUMENT = "<init>" ""; }
    "java/util/Arrays" { AS_LIST = "asList" ""; }
}

fn names(thread: &mut Thread) -> Throws<Local> {
    string::array(thread, available(Source::Bean).map(|command| command.name))
}

fn run(thread: &mut Thread, _: Local, line: Local) -> Throws<Local> {
    let output = execute(thread, &string::to_rust(line.get(thread)), Source::Bean)?;
    string::new(thread, &output)
}

fn describe_all(thread: &mut Thread, _: Local, names: Local) -> Throws<Local> {
    let names = names.get(thread).ref_array().expect("a `String[]`");
    let names: Vec<_> = names.iter().map(|name| name.map(string::to_rust).unwrap_or_default()).collect();
    let mut infos = Vec::new();
    for name in names {
        let Some(command) = find(&name, Source::Bean) else {
            return throw!(thread, IllegalArgument, "Unknown diagnostic command '{name}'");
        };
        infos.push(Some(thread.scope_keeping(|thread| describe(thread, command))?));
    }
    INFO.array_of(thread, &infos)
}

fn strings(thread: &mut Thread, texts: [&str; 3]) -> Throws<Vec<Value>> {
    texts.into_iter().map(|text| string::new(thread, text).map(Value::from)).collect()
}

fn describe(thread: &mut Thread, command: &Command) -> Throws<Local> {
    let mut parameters = Vec::new();
    // A command's positional parameters come before its options.
    for (position, parameter) in (0..).zip(command.parameters) {
        parameters.push(Some(describe_parameter(thread, parameter, position)?));
    }
    let parameters = class::OBJECT.array_of(thread, &parameters)?;
    let parameters = AS_LIST.call(thread, args![parameters])?;
    let mut arguments = strings(thread, [command.name, command.description, command.impact])?;
    // JDKs that have a security manager also take a permission's class, name and action.
    arguments.resize(NEW_INFO.get(thread)?.descriptor().parameters().count() - 2, Value::NULL);
    arguments.extend(args![true, parameters]);
    NEW_INFO.construct(thread, &arguments)
}

fn describe_parameter(thread: &mut Thread, parameter: &Parameter, position: i32) -> Throws<Local> {
    let mut arguments = strings(thread, [parameter.name, parameter.description, parameter.ty.name()])?;
    let default = (parameter.ty == Type::Boolean).then(|| string::new(thread, "false")).transpose()?;
    let (is_mandatory, is_option) = (parameter.role == Role::Mandatory, parameter.role == Role::Option);
    arguments.extend(args![default, is_mandatory, is_option, false, if is_option { -1 } else { position }]);
    NEW_ARGUMENT.construct(thread, &arguments)
}
