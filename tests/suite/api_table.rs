//! The API table against Khronos's headers: one slip there would corrupt a program's arguments.

use crate::support::succeed;
use clweave::wire::{Action, Coding, Function, Role};
use std::collections::BTreeMap;
use std::process::Command;

/// Each function that the headers declare: whether it returns `void`, and its parameters.
fn declared(headers: &[&str]) -> BTreeMap<String, (bool, Vec<String>)> {
    let mut preprocessor = Command::new("cc");
    preprocessor.args([
        "-E",
        "-P",
        "-DCL_TARGET_OPENCL_VERSION=300",
        "-DCL_ENABLE_BETA_EXTENSIONS",
        "-DCL_USE_DEPRECATED_OPENCL_1_0_APIS",
    ]);
    preprocessor.args(headers.iter().flat_map(|header| ["-include", header]));
    let source = succeed(preprocessor.args(["-xc", "/dev/null"]));
    let prototype = |statement: &str| {
        let (head, rest) = statement.trim().strip_prefix("extern")?.split_once('(')?;
        let name = head.trim().rsplit([' ', '\n', '*']).next()?;
        let is_void = head.split_whitespace().eq(["void", name]);
        (name.starts_with("cl") && name.contains(char::is_uppercase))
            .then(|| (name.into(), (is_void, parameters(rest))))
    };
    // The marks of deprecation would pass for the start of a parameter list.
    source.replace("__attribute__((deprecated))", "").split(';').filter_map(prototype).collect()
}

fn parameters(rest: &str) -> Vec<String> {
    let (mut all, mut depth) = (vec![String::new()], 0);
    for character in rest.chars() {
        match character {
            ')' if depth == 0 => break,
            ',' if depth == 0 => all.push(String::new()),
            _ => all.last_mut().unwrap().push(character),
        }
        depth += i32::from(character == '(') - i32::from(character == ')');
    }
    all.iter()
        .map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "))
        .filter(|text| text != "void")
        .collect()
}

#[test]
fn every_core_function_is_in_the_table() {
    let core = declared(&["CL/cl.h"]);
    assert!(core.len() >= 114, "{}", core.len());
    for name in core.keys() {
        let function =
            Function::named(name.as_bytes()).unwrap_or_else(|| panic!("{name} is missing"));
        assert!(function.signature().in_dispatch_table, "{name}");
    }
}

fn fits(role: Role, parameter: &str) -> bool {
    let starts = |types: &[&str]| {
        types.iter().any(|name| parameter.trim_start_matches("const ").starts_with(name))
    };
    let pointer = parameter.contains(['*', '[']);
    let wide = starts(&["size_t", "cl_device_type", "cl_command_queue_properties"])
        || parameter.contains("_flags ");
    let handle = |object| {
        use clweave::wire::Object::*;
        starts(&[match object {
            Device => "cl_device_id",
            Context => "cl_context",
            Queue => "cl_command_queue",
            Memory => "cl_mem",
            Shared => "void",
            Sampler => "cl_sampler",
            Program => "cl_program",
            Kernel => "cl_kernel",
            Event => "cl_event",
            Semaphore => "cl_semaphore_khr",
            CommandBuffer => "cl_command_buffer_khr",
        }])
    };
    match (role, role.coding()) {
        (Role::Skip | Role::Pointer, _) => true,
        (Role::Of(object), _) => handle(object) && pointer == starts(&["void"]),
        (Role::List(object), _) => handle(object) && pointer,
        (Role::Mem(_), _) => starts(&["cl_mem "]) && !pointer,
        (Role::EventOut, _) => starts(&["cl_event"]) && pointer && !parameter.contains("const"),
        (Role::ErrorOut, _) => parameter.ends_with("errcode_ret"),
        (Role::AnswerSize, _) => starts(&["size_t"]) && !pointer,
        (Role::SizeOut | Role::FlagsOut, _) => wide && pointer,
        (Role::CountOut, _) => starts(&["cl_uint"]) && pointer,
        (Role::ImageDescription, _) => starts(&["cl_image_desc"]) && pointer,
        (Role::Notify(_), _) => parameter.contains('('),
        (Role::Blocking, _) => starts(&["cl_bool"]),
        (_, Coding::Narrow) => !pointer && !wide,
        (_, Coding::Wide) => !pointer && wide,
        _ => pointer,
    }
}

#[test]
fn each_role_fits_its_parameter() {
    let all = declared(&["CL/cl.h", "CL/cl_gl.h", "CL/cl_egl.h", "CL/cl_ext.h"]);
    // Direct3D's headers need Windows.
    let portable =
        |function: &&Function| !function.name().contains("D3D") && !function.name().contains("DX9");
    for function in Function::ALL.iter().filter(portable) {
        let (name, roles) = (function.name(), function.signature().roles);
        let (is_void, parameters) =
            all.get(name).unwrap_or_else(|| panic!("no header declares {name}"));
        assert_eq!(function.signature().returns_void, *is_void, "{name}");
        assert_eq!(roles.len(), parameters.len(), "{name}");
        for (place, (&role, parameter)) in roles.iter().zip(parameters).enumerate() {
            assert!(fits(role, parameter), "{name}: {role:?} for `{parameter}`");
            // The shim reads as much memory as the argument before says.
            let length = match role {
                Role::List(_) | Role::ListOut => Some(Role::Count),
                Role::Words | Role::ArgValue => Some(Role::Bytes),
                Role::Answer => Some(Role::AnswerSize),
                _ => None,
            };
            assert!(length.is_none_or(|length| roles[place - 1] == length), "{name}: {role:?}");
            // Nothing that orders commands or reports an error may go unrecorded.
            let vital = ["cl_event", "cl_bool blocking", "errcode_ret"]
                .iter()
                .any(|part| parameter.contains(part));
            assert!(role != Role::Skip || !vital, "{name}: `{parameter}` is skipped");
        }
        assert_eq!(
            matches!(function.action(), Action::Enqueue(_)),
            name.starts_with("clEnqueue"),
            "{name}"
        );
    }
}
