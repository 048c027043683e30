//! Every way of reaching OpenCL, on loaders with and without layers. Each call must be recorded
//! once and reach the loader that the program chose, which the loaders without layers print.

use crate::support::*;
use crate::tests::counts::{counts, timed};
use clweave::model::Model;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const WORK: &str = "programs/doors/work.c";
const CALLS: [&str; 14] = [
    "clGetPlatformIDs",
    "clGetDeviceIDs",
    "clCreateContext",
    "clCreateCommandQueue",
    "clCreateCommandQueue",
    "clCreateBuffer",
    "clEnqueueWriteBuffer",
    "clFlush",
    "clEnqueueReadBuffer",
    "clReleaseEvent",
    "clReleaseMemObject",
    "clReleaseCommandQueue",
    "clReleaseCommandQueue",
    "clReleaseContext",
];

fn utf8(path: PathBuf) -> String {
    path.into_os_string().into_string().unwrap()
}

fn library(source: &str, name: &str, flags: &[&str]) -> String {
    utf8(compile(source, name, &[&["-shared", "-fPIC"], flags].concat()))
}

fn plain_loader(path: &str, name: &str) -> String {
    let soname = format!("-Wl,-Bsymbolic,-soname={}", clweave::trace::file_name(path));
    library("programs/doors/loader.c", path, &[&soname, &format!("-DNAME=\"{name}\"")])
}

/// A folder whose `libOpenCL.so.1` and `libOpenCL.so` have no layers.
static NO_LAYERS: LazyLock<String> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-layers");
    std::fs::create_dir_all(&folder).unwrap();
    let loader = plain_loader("no-layers/libOpenCL.so.1", "a loader without layers");
    succeed(Command::new("ln").args(["-sf", &loader]).arg(folder.join("libOpenCL.so")));
    utf8(folder)
});

static SYSTEM_LOADER: LazyLock<String> = LazyLock::new(|| {
    succeed(Command::new("cc").arg("-print-file-name=libOpenCL.so.1")).trim().into()
});

/// Renamed loaders, as wheels bundle them: a copy of the system's, and one without layers.
static BUNDLED: LazyLock<[String; 2]> = LazyLock::new(|| {
    let mut bytes = std::fs::read(&*SYSTEM_LOADER).unwrap();
    let soname = memchr::memmem::find(&bytes, b"libOpenCL.so.1\0").unwrap();
    bytes[soname..][..14].copy_from_slice(b"libOpenCL-a.so");
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libOpenCL-a.so");
    std::fs::write(&copy, bytes).unwrap();
    [utf8(copy), plain_loader("libOpenCL-b.so", "a bundled loader")]
});

/// `LD_LIBRARY_PATH` for the system's loader, and for the one without layers.
fn each_loader() -> [(&'static str, &'static str); 2] {
    [("LD_LIBRARY_PATH", ""), ("LD_LIBRARY_PATH", &NO_LAYERS)]
}

/// Flags that link `libOpenCL.so.1` without symbol versions, so that either loader will do.
fn either_loader() -> [&'static str; 3] {
    ["-L", &NO_LAYERS, "-lOpenCL"]
}

fn linked() -> PathBuf {
    compile(WORK, "door_linked", &either_loader())
}

fn by_dlsym() -> PathBuf {
    compile(WORK, "door_dlsym", &["-DBY_DLSYM"])
}

fn plug_in(name: &str, flags: &[&str]) -> String {
    library(WORK, name, &[&["-DPLUG_IN", "-Wl,-rpath,$ORIGIN"], flags].concat())
}

fn linked_plug_in() -> String {
    plug_in("door_plug_in.so", &either_loader())
}

fn host() -> PathBuf {
    compile("programs/doors/host.c", "door_host", &[])
}

#[track_caller]
fn assert_calls(model: &Model, expected: &[&str]) {
    let calls: Vec<_> = model.calls.iter().map(|call| call.function.name()).collect();
    assert_eq!(calls, expected);
    for call in model.calls.indices() {
        let site = model.site_of(call);
        assert!(site.to_string().starts_with("work.c:"), "{site:#?}");
    }
}

#[track_caller]
fn assert_whole(model: &Model, times: usize) {
    assert_calls(model, &CALLS.repeat(times));
    assert_eq!(counts(model), [1, 2, 2, 1].map(|count| count * times));
    assert_eq!(timed(model), 2 * times);
    assert_eq!(model.diagnostics.sentences(), [""; 0]);
}

/// Checks a program that does the work `times` times, and gives what it printed.
#[track_caller]
fn seen(environment: &[(&str, &str)], program: &Path, arguments: &[&str], times: usize) -> String {
    println!("{environment:?} {program:?} {arguments:?}");
    let run = record_unchanged(Driver::Pocl, environment, program, arguments).succeeded();
    assert_whole(&run.model(), times);
    run.stdout()
}

#[test]
fn a_linked_program() {
    let [system, no_layers] = each_loader();
    assert_eq!(seen(&[], &program(WORK), &[], 1), "received 42\n");
    assert_eq!(seen(&[system], &linked(), &[], 1), "received 42\n");
    assert!(seen(&[no_layers], &linked(), &[], 1).contains("through a loader without layers"));
}

test_on!(the_usual_doors_on_another_driver: Neo);
fn the_usual_doors_on_another_driver(driver: Driver) {
    let plug_in = linked_plug_in();
    for loader in each_loader() {
        for (program, arguments) in
            [(linked(), &[][..]), (by_dlsym(), &["libOpenCL.so.1"]), (host(), &["deep", &plug_in])]
        {
            let run = record_unchanged(driver, &[loader], program, arguments).succeeded();
            assert_calls(&run.model(), &CALLS);
            assert_eq!(counts(&run.model()), [1, 2, 2, 1]);
        }
    }
}

#[test]
fn dlopen_by_each_name() {
    let paths = [SYSTEM_LOADER.clone(), format!("{}/libOpenCL.so.1", *NO_LAYERS)];
    for (loader, path) in each_loader().into_iter().zip(&paths) {
        for name in ["libOpenCL.so", "libOpenCL.so.1"] {
            seen(&[loader], &by_dlsym(), &[name], 1);
        }
        seen(&[], &by_dlsym(), &[path], 1);
        seen(&[("DEEP", "1")], &by_dlsym(), &[path], 1);
    }
}

#[test]
fn a_loader_that_is_closed_and_opened_again() {
    for loader in each_loader() {
        seen(&[loader], &by_dlsym(), &["libOpenCL.so.1"; 3], 3);
        let plug_in = linked_plug_in();
        for how in ["local", "deep"] {
            seen(&[loader, ("CLOSE", "1")], &host(), &[how, &plug_in, how, &plug_in], 2);
        }
    }
}

fn plug_ins_opened(how: &str) {
    for loader in each_loader() {
        let printed = seen(&[loader], &host(), &[how, &linked_plug_in()], 1);
        assert!(printed.starts_with("OpenCL is not linked"));
        let bound_early =
            plug_in("door_now.so", &[&either_loader()[..], &["-fno-plt", "-Wl,-z,now"]].concat());
        seen(&[loader, ("NOW", "1")], &host(), &[how, &bound_early], 1);
        let opens_it = plug_in("door_dlsym.so", &["-DBY_DLSYM"]);
        seen(&[loader, ("LOADER", "libOpenCL.so.1")], &host(), &[how, &opens_it], 1);
    }
}

#[test]
fn a_local_plug_in() {
    plug_ins_opened("local");
}

#[test]
fn a_global_plug_in() {
    plug_ins_opened("global");
}

#[test]
fn a_plug_in_opened_with_deepbind() {
    plug_ins_opened("deep");
    // It keeps its own loader although another is global, also when a dependency makes the calls.
    let inner = plug_in("door_inner.so", &[&BUNDLED[1]]);
    let outer = library("programs/doors/host.c", "door_outer.so", &["-Wl,--no-as-needed", &inner]);
    let printed = seen(&[], &host(), &["global", &linked_plug_in(), "deep", &outer], 2);
    assert_eq!(printed.matches("through a bundled loader").count(), 1);
}

#[test]
fn three_loaders_at_once_each_keep_their_callers() {
    let [copy, plain] = &*BUNDLED;
    let plug_ins =
        [plug_in("door_a.so", &[copy]), plug_in("door_b.so", &[plain]), linked_plug_in()];
    for loader in each_loader() {
        let arguments = [0, 1, 2, 1, 0].map(|which| ["local", &plug_ins[which]]);
        let printed = seen(&[loader], &host(), arguments.as_flattened(), 5);
        assert_eq!(printed.matches("through a bundled loader").count(), 2);
        seen(&[loader], &by_dlsym(), &[copy, plain, "libOpenCL.so.1", plain], 4);
    }
}

#[test]
fn a_linked_program_that_also_opens_another_loader() {
    let both = compile(WORK, "door_both", &["-DBY_DLSYM", "-Wl,--no-as-needed", "-lOpenCL"]);
    let printed = seen(&[], &both, &[&BUNDLED[1], "libOpenCL.so.1"], 2);
    assert_eq!(printed, "through a bundled loader\nreceived 42\nreceived 42\n");
}

#[test]
fn a_static_loader() {
    let loader = utf8(repository("tests/programs/doors/loader.c"));
    let with_loader = [&loader, "-DNAME=\"a static loader\""];
    let exported = plug_in("door_static.so", &with_loader);
    assert!(seen(&[], &host(), &["local", &exported], 1).contains("through a static loader"));
}

test_on!(a_loader_that_is_called_directly: Pocl, Intel, Neo, Rusticl, Oclgrind, Test);
/// Only the driver's own table shows these calls.
fn a_loader_that_is_called_directly(driver: Driver) {
    let loader = utf8(repository("tests/programs/doors/loader.c"));
    let with_loader = [&loader, "-DNAME=\"a static loader\""];
    let hidden = plug_in("door_hidden.so", &[&with_loader[..], &["-Wl,-Bsymbolic"]].concat());
    let inside = compile(WORK, "door_static", &with_loader);
    let old = [("TEST_DRIVER_PLATFORMS", "OpenCL 1.1")];
    for (program, arguments) in [(&host(), &["local", &hidden][..]), (&inside, &[])] {
        let model = record_unchanged(driver, &old, program, arguments).succeeded().model();
        assert_calls(&model, &CALLS[1..]);
        assert_eq!(counts(&model), [1, 2, 2, 1]);
        assert!(model.commands.iter().all(|command| command.outcome.is_some()));
        // With no GPU, an end is whatever the memory held.
        assert!(timed(&model) == 2 || driver == Driver::Neo);
        assert!(
            model.diagnostics.sentences()[0].contains("clGetPlatformIDs"),
            "{:?}",
            model.diagnostics.sentences()
        );
    }
}

#[test]
fn the_users_own_preload_and_layer_keep_working() {
    let preload = library("programs/doors/users_own.c", "door_preload.so", &[]);
    let layer = library("programs/doors/users_own.c", "door_layer.so", &["-DLAYER"]);
    let both = [("LD_PRELOAD", &*preload), ("OPENCL_LAYERS", &*layer)];
    let printed = seen(&both, &linked(), &[], 1);
    assert!(printed.contains("preload saw a flush\nthe user's layer saw a flush"), "{printed}");
    assert!(seen(&both, &by_dlsym(), &["libOpenCL.so.1"], 1).contains("layer saw a flush"));
    assert!(
        seen(&both[1..], &host(), &["deep", &linked_plug_in()], 1).contains("layer saw a flush")
    );
    assert!(seen(&[both[0], each_loader()[1]], &linked(), &[], 1).contains("preload saw a flush"));
}

#[test]
fn a_layer_that_ends_in_a_jump_to_its_own_export_keeps_working() {
    let flags = ["-DLAYER", "-O2", "-fno-plt", "-Wl,-z,now"];
    let layer = library("programs/doors/users_own.c", "door_jumping_layer.so", &flags);
    let printed = seen(&[("OPENCL_LAYERS", &layer)], &linked(), &[], 1);
    assert!(printed.contains("layer saw a flush"), "{printed}");
}

#[test]
fn a_child_keeps_the_whole_list_of_layers() {
    let layer = library("programs/doors/users_own.c", "door_layer.so", &["-DLAYER"]);
    // With no preload, only its layer shows the child's calls.
    let child = format!("env -u LD_PRELOAD {}", linked().display());
    let parent = program("programs/doors/parent.c");
    let run = record_unchanged(Driver::Test, &[("OPENCL_LAYERS", &layer)], parent, &[&child]);
    assert!(run.stdout().contains("layer saw a flush"));
    assert_eq!(counts(&run.succeeded().model()), [1, 2, 2, 1]);
}

#[test]
fn a_loader_that_is_called_directly_under_icd_2() {
    let loader = utf8(repository("tests/programs/doors/loader.c"));
    let old = [&loader, "-DNAME=\"a static loader\""];
    let new = compile(WORK, "door_static_2", &[&old[..], &["-DICD_2"]].concat());
    let old = compile(WORK, "door_static", &old);
    for (program, version) in [(&new, "2"), (&new, "2-only"), (&old, "2")] {
        let run = record_unchanged(Driver::Test, &[("TEST_DRIVER_ICD", version)], program, &[]);
        let model = run.succeeded().model();
        assert_calls(&model, &CALLS[1..]);
        assert_eq!((counts(&model), timed(&model)), ([1, 2, 2, 1], 2));
    }
}

#[test]
fn a_loader_and_a_driver_of_icd_2_with_recent_opencl() {
    let folder = utf8(recent_opencl().join("lib"));
    let environment = [("LD_LIBRARY_PATH", &*folder), ("TEST_DRIVER_ICD", "2-only")];
    for (program, arguments) in [(linked(), &[][..]), (by_dlsym(), &["libOpenCL.so.1"])] {
        let run = record_unchanged(Driver::Test, &environment, program, arguments);
        assert_whole(&run.succeeded().model(), 1);
    }
}

#[test]
fn direct3d_is_seen_in_the_dispatch_table() {
    let program = compile("programs/doors/direct3d.c", "door_direct3d", &["-DNAME=\"\""]);
    let model = record_unchanged(Driver::Test, &[], program, &[]).succeeded().model();
    let [buffer] = &model.memories.raw[..] else { panic!("{:?}", model.memories) };
    let function = model.calls[buffer.created.unwrap()].function;
    assert_eq!((function.name(), buffer.size), ("clCreateFromD3D11BufferKHR", 1024));
}

#[test]
fn without_the_launcher() {
    let shim = succeed(Command::new(CLWEAVE).arg("shim-path"));
    for doors in [&["LD_PRELOAD"][..], &["OPENCL_LAYERS"], &["LD_PRELOAD", "OPENCL_LAYERS"]] {
        for (program, loader) in [(linked(), None), (by_dlsym(), Some("libOpenCL.so.1"))] {
            let folder = tempfile::tempdir().unwrap();
            let mut command = Driver::Pocl.command(program);
            command.envs(doors.iter().map(|door| (door, shim.trim()))).args(loader);
            command.current_dir(&folder).env("CLWEAVE_OUTPUT", "new/logs");
            assert_eq!(succeed(&mut command), "received 42\n");
            assert_whole(&Model::open(folder.path().join("new/logs")).unwrap(), 1);
        }
    }
}
