//! The API table against Khronos's headers: one slip there would corrupt a program's arguments.
//! The headers are generated from `cl.xml`, which itself is in no package.

use crate::support::{recent_opencl, succeed};
use clweave::wire::{Action, Coding, Function, Kind, Role};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

/// Rows that the packaged headers lack: vendors' own, and those of 2026.
const UNDECLARED: [&str; 11] = [
    "clCreateImageWithPropertiesINTEL",
    "clEnqueueNDCountKernelINTEL",
    "clEnqueueCopyBufferP2PAMD",
    "clEnqueueWaitSignalAMD",
    "clEnqueueWriteSignalAMD",
    "clEnqueueMakeBuffersResidentAMD",
    "clGetKernelSuggestedLocalWorkSize",
    "clSVMAllocWithPropertiesKHR",
    "clSVMFreeWithPropertiesKHR",
    "clGetSVMPointerInfoKHR",
    "clGetSVMSuggestedTypeIndexKHR",
];

/// How the names of the functions without a row begin. None makes an object or a queue's command.
pub const UNRECORDED: [&str; 12] = [
    "clCommand",
    "clUpdateMutableCommands",
    "clCancelCommands",
    "clTerminateContext",
    "clSetContentSizeBuffer",
    "clSetPerfHint",
    "clLogMessages",
    "clIcd",
    "clGetICDLoaderInfo",
    "clGetLayerInfo",
    "clInitLayer",
    "clDeinitLayer",
];

/// Each function that the headers declare: what it returns, and its parameters. With no `folder`
/// they are the system's `cl.h`, and otherwise all in that folder.
fn declared(folder: Option<PathBuf>) -> BTreeMap<String, (String, Vec<String>)> {
    let mut preprocessor = Command::new("cc");
    preprocessor.args([
        "-E",
        "-P",
        "-DCL_TARGET_OPENCL_VERSION=300",
        "-DCL_ENABLE_BETA_EXTENSIONS",
        "-DCL_USE_DEPRECATED_OPENCL_1_0_APIS",
        "-includeCL/cl.h",
    ]);
    // Nothing is compiled, so other APIs' headers may be empty.
    let others = tempfile::tempdir().unwrap();
    std::fs::create_dir(others.path().join("va")).unwrap();
    for name in ["d3d9.h", "d3d10.h", "d3d11.h", "dxvahd.h", "wtypes.h", "d3d9types.h", "va/va.h"] {
        std::fs::write(others.path().join(name), "").unwrap();
    }
    if let Some(folder) = folder {
        preprocessor.arg("-I").arg(&folder).arg("-I").arg(others.path());
        for header in std::fs::read_dir(folder.join("CL")).unwrap() {
            preprocessor.arg("-include").arg(header.unwrap().path());
        }
    }
    let source = succeed(preprocessor.args(["-xc", "/dev/null"]));
    let prototype = |statement: &str| {
        let (head, rest) = statement.trim().strip_prefix("extern")?.split_once('(')?;
        let name = head.trim().rsplit([' ', '\n', '*']).next()?;
        let result = head.trim().strip_suffix(name)?.replace([' ', '\n'], "");
        (name.starts_with("cl") && name.contains(char::is_uppercase))
            .then(|| (name.into(), (result, parameters(rest))))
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
    let core = declared(None);
    assert!(core.len() >= 114, "{}", core.len());
    for name in core.keys() {
        let function =
            Function::named(name.as_bytes()).unwrap_or_else(|| panic!("{name} is missing"));
        assert!(function.signature().in_dispatch_table, "{name}");
    }
}

#[test]
fn every_enqueue_and_creator_is_in_the_table_with_recent_opencl() {
    let all = declared(Some(recent_opencl().join("include")));
    assert!(all.len() > 240, "{}", all.len());
    for name in all.keys() {
        let is_excused = UNRECORDED.iter().any(|start| name.starts_with(start));
        assert_ne!(Function::named(name.as_bytes()).is_some(), is_excused, "{name}");
    }
}

fn fits(role: Role, parameter: &str) -> bool {
    let starts = |types: &[&str]| {
        types.iter().any(|name| parameter.trim_start_matches("const ").starts_with(name))
    };
    let pointer = parameter.contains(['*', '[']);
    let wide = starts(&["size_t", "cl_device_type", "cl_command_queue_properties"])
        || starts(&["cl_ulong", "cl_mem_device_address_ext"])
        || parameter.split(' ').next().is_some_and(|it| it.contains("_flags"));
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
            Accelerator => "cl_accelerator_intel",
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
fn each_role_fits_its_parameter_with_recent_opencl() {
    let all = declared(Some(recent_opencl().join("include")));
    for function in Function::ALL {
        let (name, roles) = (function.name(), function.signature().roles);
        let Some((result, parameters)) = all.get(name) else {
            assert!(UNDECLARED.contains(&name), "no header declares {name}");
            continue;
        };
        assert_eq!(function.signature().returns_void, result == "void", "{name}");
        let gives_pointer = match function.action() {
            Action::Create(object) => fits(Role::Of(object), &result.replace('*', " *")),
            Action::Lookup | Action::Enqueue(Kind::Map) => true,
            _ => false,
        };
        assert!(gives_pointer || ["cl_int", "void"].contains(&&**result), "{name} gives {result}");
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
