//! Checks the functions, capabilities, events and errors against each installed JDK's `jvmti.h`.

use super::capabilities::Capabilities;
use super::error;
use super::events::Event;
use super::table::{DECLARATIONS, prototypes};
use crate::native::jni::header_test::{abi, homes_with_headers, read_bindings, read_table};

/// The names and values of the constants whose names start with `prefix`.
fn constants<'t>(bindings: &'t str, prefix: &'t str) -> impl Iterator<Item = (&'t str, i32)> {
    bindings.split("pub const ").filter_map(move |item| {
        let name = item.split_once(' ')?.0.strip_prefix(prefix)?;
        Some((name, item.split_once('=')?.1.split_once(';')?.0.trim().parse().ok()?))
    })
}

#[test]
fn the_declarations_agree_with_jvmti_h() {
    let prototypes = prototypes();
    for home in homes_with_headers() {
        let bindings = read_bindings(&home, "jvmti.h", "jvmti.*");
        for (slot, (name, types)) in read_table(&bindings, "jvmtiInterface_1_").iter().enumerate() {
            if !name.starts_with("reserved") {
                assert_eq!(DECLARATIONS[slot].name, name);
                let declared = &prototypes.iter().find(|row| row.0 == slot).expect("the slot has a body").1;
                let parameters = types[..types.len() - 1].iter().filter(|&ty| ty != "...");
                assert_eq!(
                    declared.iter().map(|ty| abi(ty)).collect::<Vec<_>>(),
                    parameters.collect::<Vec<_>>(),
                    "{name}"
                );
            }
        }

        for (name, code) in constants(&bindings, "jvmtiError_").filter(|(name, _)| !name.ends_with("_MAX")) {
            assert_eq!(error::name(code).as_deref(), Some(name));
        }
        let events: Vec<_> = constants(&bindings, "jvmtiEvent_JVMTI_EVENT_").collect();
        assert!(events.len() >= 32);
        for (name, number) in events {
            assert_eq!(format!("{:?}", Event::numbered(number).unwrap()).to_uppercase(), name.replace('_', ""));
        }

        let header = std::fs::read_to_string(home.join("include/jvmti.h")).unwrap();
        let bits: Vec<_> =
            header.split("unsigned int can_").skip(1).filter_map(|rest| rest.split(' ').next()).collect();
        assert!(bits.len() >= 44);
        for (bit, name) in bits.into_iter().enumerate() {
            assert_eq!(Capabilities::from_name(&name.to_uppercase()).map(|it| it.bits()), Some(1 << bit), "{name}");
        }
    }
}
