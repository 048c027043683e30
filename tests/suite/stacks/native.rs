use super::{calls_of, finishes, functions};
use crate::support::{Driver, Recording, compile, program, record, record_with};
use crate::trace::{Frame, Language};
use crate::wire::Function;
use std::collections::HashSet;
use std::path::PathBuf;

const NATIVE: &str = "programs/stacks/native.c";

fn stacks(recording: Recording) -> Vec<String> {
    finishes(&recording.succeeded()).iter().map(|frames| functions(frames)).collect()
}

fn run(arguments: &[&str]) -> Vec<String> {
    stacks(record(Driver::Test, NATIVE, arguments))
}

fn plugin(name: &str, room: u32, flags: &[&str]) -> String {
    let (named, room) = (format!("-DNAME={name}"), format!("-DROOM={room}"));
    let flags = [&["-shared", "-fPIC", &named, &room, "-lOpenCL"], flags].concat();
    let built = compile("programs/stacks/plugin.c", &format!("libstacks_{name}.so"), &flags);
    built.to_str().unwrap().into()
}

#[test]
fn stacks_reach_main_however_the_program_was_built() {
    for flags in [["-O0"; 2], ["-O2", "-fomit-frame-pointer"], ["-O2", "-fno-omit-frame-pointer"]] {
        let name = format!("stacks{}", flags.concat());
        let program = compile(NATIVE, &name, &[flags[0], flags[1], "-lOpenCL"]);
        let grown = "finish plain realigned growing main";
        let found = stacks(record_with(Driver::Test, &[], &[], &program, &["frames"]));
        assert_eq!(found, [grown, grown, "finish plain main"], "{flags:?}");

        let twin = |call: usize| {
            let inner = ["", "realigned growing grown "][call >> 2 & 1];
            let [middle, outer] = [["upper", "lower"][call >> 1 & 1], ["left", "right"][call & 1]];
            format!("finish plain {inner}{middle} {outer} main")
        };
        let found = stacks(record_with(Driver::Test, &[], &[], program, &["twins"]));
        assert_eq!(found, Vec::from_iter((0..40).map(twin)), "{flags:?}");
    }
}

#[test]
fn only_full_stacks_follow_a_query() {
    let callers = |options: &[&str], function| {
        let recording = record_with(Driver::Test, options, &[], program(NATIVE), &["frames"]);
        let frames = calls_of(&recording, function).remove(0).1;
        frames.iter().any(|frame| frame.offset != frames[0].offset)
    };
    assert!(callers(&[], Function::clCreateContext) && !callers(&[], Function::clGetDeviceIDs));
    assert!(callers(&["--stacks", "full"], Function::clGetDeviceIDs));
}

#[test]
fn a_wrong_unwind_table_ends_the_stack() {
    assert_eq!(run(&["lying"]), ["finish plain lying"; 2]);
}

#[test]
fn code_without_unwind_tables_ends_the_stack() {
    let bare = plugin("bare", 8, &["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]);
    assert_eq!(run(&["load", &bare, "bare"]), ["bare"]);
}

#[test]
fn generated_code_is_native_and_has_no_module() {
    let stacks = finishes(&record(Driver::Test, NATIVE, &["generated"]).succeeded());
    assert_eq!(Vec::from_iter(stacks.iter().map(|it| functions(it))), ["", "finish plain"]);
    for stack in stacks {
        let outermost = stack.last().unwrap();
        assert_eq!((outermost.language, &outermost.module), (Language::Native, &None));
    }
}

#[test]
fn a_handler_on_a_stack_of_its_own_is_followed() {
    // Elsewhere no table describes a signal's frame.
    let beyond = if cfg!(target_arch = "x86_64") { " interrupted main" } else { "" };
    assert_eq!(run(&["signal"]), [format!("finish plain realigned growing handler{beyond}")]);
}

#[test]
fn a_fiber_is_followed_to_its_start() {
    assert_eq!(run(&["fiber"]), ["finish plain", "finish plain main"]);
}

#[test]
fn the_smallest_stack_is_enough() {
    assert_eq!(run(&["tiny"]), ["finish plain realigned growing worker"]);
}

#[test]
fn a_forked_child_logs_its_stacks_anew() {
    assert_eq!(run(&["fork"]), ["finish plain main"; 2]);
}

#[test]
fn a_library_may_take_the_addresses_of_another() {
    let [one, two] = [("one", 200), ("two", 900)].map(|(name, room)| plugin(name, room, &[]));
    let found = run(&["load", &one, "one", &two, "two", &one, "one"]);
    assert_eq!(found, ["one loaded main", "two loaded main", "one loaded main"]);
}

#[test]
fn a_library_may_take_addresses_before_a_dlclose_returns() {
    let [one, two] = [("one", 200), ("two", 900)].map(|(name, room)| plugin(name, room, &[]));
    let slow = compile("programs/stacks/slow_close.c", "slow_close.so", &["-shared", "-fPIC"]);
    let script = r#"LD_PRELOAD=$LD_PRELOAD:$1 exec "$0" overtaken "$2" "$3""#;
    let program = program(NATIVE);
    let arguments = ["-c", script, program.to_str().unwrap(), slow.to_str().unwrap(), &one, &two];
    let found = stacks(record_with(Driver::Test, &[], &[], "sh", &arguments));
    assert_eq!(found, ["two loaded load_second", "one overtaken main", "two loaded load_second"]);
}

#[test]
fn a_library_may_be_unloaded_by_one_that_is_bound_deeply() {
    let [host, one, two] =
        [("outer", 8), ("one", 200), ("two", 900)].map(|(name, room)| plugin(name, room, &[]));
    assert_eq!(run(&["hosted", &host, &one, &two]), ["one host main", "two host main"]);
}

#[test]
fn counting_a_devices_references_takes_no_stack() {
    let recording = record(Driver::Pocl, NATIVE, &["device"]).succeeded();
    for function in [Function::clRetainDevice, Function::clReleaseDevice] {
        assert_eq!(calls_of(&recording, function)[0].1.len(), 1, "{function:?}");
    }
}

#[test]
fn lines_survive_a_relative_dlopen_and_a_change_of_folder() {
    let script = r#"cp "$1" near.so && exec "$0" load ./near.so one"#;
    let (program, plugin) = (program(NATIVE), plugin("one", 200, &[]));
    let arguments = ["-c", script, program.to_str().unwrap(), &plugin];
    assert_eq!(stacks(record_with(Driver::Test, &[], &[], "sh", &arguments)), ["one loaded main"]);
}

#[test]
fn lines_survive_a_start_through_the_dynamic_loader() {
    let loaders = ["/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1"].map(PathBuf::from);
    let loader = &loaders[usize::from(cfg!(target_arch = "aarch64"))];
    let program = program(NATIVE);
    let arguments = [program.to_str().unwrap(), "fiber"];
    assert_eq!(stacks(record_with(Driver::Test, &[], &[], loader, &arguments)), run(&["fiber"]));
}

#[test]
fn a_frame_without_a_line_has_its_functions_start() {
    let program = compile(NATIVE, "stacks_unlined", &["-g0", "-lOpenCL"]);
    let symbols = crate::support::succeed(std::process::Command::new("nm").arg(&program));
    let recording = record_with(Driver::Test, &[], &[], &program, &["frames"]).succeeded();
    for (frame, name) in finishes(&recording)[2].iter().zip(["finish", "plain", "main"]) {
        let line = symbols.lines().find(|line| line.ends_with(&format!(" {name}"))).unwrap();
        assert_eq!(frame.function_start, u64::from_str_radix(&line[..16], 16).ok(), "{line}");
    }
}

#[test]
fn recursion_is_folded_unless_stacks_are_full() {
    let branching = |options: &[&str]| -> HashSet<Vec<Frame>> {
        let recording = record_with(Driver::Test, options, &[], program(NATIVE), &["branching"]);
        HashSet::from_iter(finishes(&recording.succeeded()))
    };
    assert_eq!([&[][..], &["--stacks", "full"]].map(|it| branching(it).len()), [4, 1024]);
    let folded = "finish recursive recursive recursive";
    assert_eq!(run(&["deep"]), [&format!("{folded} main"), folded]);
}
