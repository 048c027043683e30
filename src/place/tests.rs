use super::*;
use crate::model::SiteId;

fn line(module: &str, file: &str) -> Frame {
    let (module, file) = (Some(module.into()), Some(file.into()));
    Frame { module, file, line: Some(4), ..Frame::default() }
}

fn address(module: &str, function: &str, offset: u64) -> Frame {
    let (module, function) = (Some(module.into()), Some(function.into()));
    Frame { module, function, offset, ..Frame::default() }
}

/// The sites of one trace, each from its frames.
fn trace(stacks: impl IntoIterator<Item = impl AsRef<[Frame]>>) -> Vec<Site> {
    let mut tree = StacksBuilder::default();
    let ids =
        Vec::from_iter(stacks.into_iter().map(|it| tree.add(StackId::default(), it.as_ref())));
    sites(tree.finish().into(), ids, &BTreeMap::new(), &Corrections::default())
}

fn named(frames: impl IntoIterator<Item = Frame>) -> Vec<Site> {
    trace(frames.into_iter().map(|frame| [frame]))
}

fn files(paths: &[&str]) -> Vec<Site> {
    named(paths.iter().map(|path| line("/bin/app", path)))
}

fn at(sites: &[Site], text: &str) -> Result<Vec<usize>, Vec<String>> {
    sites_at(sites, &(0..sites.len()).collect(), text).map(Vec::from_iter)
}

/// Each site prints as given, and that means all which print so, and no other.
#[track_caller]
fn assert_places(sites: &[Site], places: &[&str]) {
    assert_eq!(Vec::from_iter(sites.iter().map(Site::to_string)), places);
    for place in places {
        let alike = (0..places.len()).filter(|&other| places[other] == *place);
        assert_eq!(at(sites, place), Ok(alike.collect()), "{place}");
    }
}

#[test]
fn a_path_is_as_short_as_is_unique() {
    let sites = files(&["/p/a/io/mod.rs", "/p/b/io/mod.rs", "/p/net/mod.rs", "/p/main.rs"]);
    assert_places(&sites, &["a/io/mod.rs:4", "b/io/mod.rs:4", "net/mod.rs:4", "main.rs:4"]);
    let windows = files(&[r"C:\p\a\x.c", r"C:\p\b\x.c", r"D:\p\b\x.c"]);
    assert_places(&windows, &["a/x.c:4", "C:/p/b/x.c:4", "D:/p/b/x.c:4"]);
    assert_eq!(at(&windows, r"p\a\x.c:4"), Ok(vec![0]));
}

#[test]
fn a_path_that_ends_another_still_means_itself() {
    let sites = files(&["./x.c", "./a/x.c", "/a/x.c", "/p/a/x.c", "../../x.c"]);
    assert_places(&sites, &["x.c:4", "a/x.c:4", "/a/x.c:4", "p/a/x.c:4", "../../x.c:4"]);
}

#[test]
fn two_spellings_of_a_header_are_one_place() {
    assert_places(&files(&["/p/a/../wait.h", "/p/b/.././wait.h"]), &["wait.h:4"; 2]);
}

#[test]
fn the_same_relative_path_in_two_programs_is_two_places() {
    let sites = named([line("/a/app", "./main.c"), line("/b/app", "./main.c")]);
    assert_places(&sites, &["a/app:main.c:4", "b/app:main.c:4"]);
    assert!(at(&sites, "main.c:4").is_err());
    assert_places(&named([line("/a", "/p/x.h"), line("/b", "/p/x.h")]), &["x.h:4"; 2]);
}

#[test]
fn typed_places_match_by_whole_parts_and_never_two_files() {
    let sites = files(&["/p/data/mod.rs", "/p in q/a/mod.rs"]);
    for text in ["/p in q/a/mod.rs:4", "./a/mod.rs:4:9", "../a/mod.rs:4 in app::run"] {
        assert_eq!(at(&sites, text), Ok(vec![1]), "{text}");
    }
    for text in ["ta/mod.rs:4", "/a/mod.rs:4", "a/mod.rs:44", "b/mod.rs", ""] {
        assert_eq!(at(&sites, text), Ok(vec![]), "{text}");
    }
    assert_eq!(at(&sites, "mod.rs:4"), Err(vec!["a/mod.rs:4".into(), "data/mod.rs:4".into()]));
    assert_eq!(sites_at(&sites, &[0].into(), "mod.rs:4"), Ok([0].into()));
}

#[test]
fn modules_and_functions_of_one_name_are_told_apart() {
    let sites = named([
        address("/a/lib.so", "sync", 16),
        address("/b/lib.so", "sync", 16),
        address("/app", "main", 16),
        address("/app", "main", 32),
        address("/app", "upload", 48),
    ]);
    let places = ["a/lib.so+0x10", "b/lib.so+0x10", "app+0x10", "app+0x20", "app+0x30"];
    assert_places(&sites, &places);
    assert!(at(&sites, "lib.so+0x10").is_err() && at(&sites, "sync").is_err());
    assert_eq!(at(&sites, "main"), Ok(vec![2, 3]));
    assert_eq!(at(&sites, "app+0x20 in main"), Ok(vec![3]));
    let brief = Vec::from_iter(sites.iter().map(|site| site.brief(str::to_owned)));
    assert_eq!(
        brief[1..],
        ["b/lib.so+0x10 in sync", "app+0x10 in main", "app+0x20 in main", "app+0x30 in upload"]
    );
}

#[test]
fn looks_past_a_binding_and_what_was_inlined_into_it() {
    let user = |frames: &[(&str, u64)]| {
        let site: Site = frames.iter().map(|&(it, at)| address("/app", it, at)).collect();
        site.user_frame().unwrap().function.clone().unwrap()
    };
    let (binding, run) = (("cl3::command_queue::finish", 16), ("app::run", 32));
    assert_eq!(&*user(&[("core::option::Option<T>::map", 8), binding, run]), "app::run");
    assert_eq!(&*user(&[("load", 16), ("get", 16), binding, run]), "app::run");
    assert_eq!(&*user(&[("app::hook", 8), binding, run]), "app::hook");
    assert_eq!(&*user(&[binding]), binding.0);
}

#[test]
fn calls_are_alike_by_their_lines_and_not_by_their_addresses() {
    let at = |file, offset| Frame { offset, ..line("/app", file) };
    let sites = trace([
        [at("/p/wait.c", 1), at("/p/a.c", 10)],
        [at("/p/wait.c", 2), at("/p/a.c", 11)],
        [at("/p/wait.c", 1), at("/p/b.c", 20)],
        [at("/p/opencl.hpp", 5), at("/p/b.c", 21)],
        [at("/p/opencl.hpp", 6), at("/p/b.c", 22)],
    ]);
    let alike = Alike::<SiteId>::new(&sites.into());
    assert_eq!(alike.line.raw, [0, 0, 2, 3, 3].map(SiteId::new));
    assert_eq!(alike.stack.raw, [0, 0, 2, 3, 3].map(SiteId::new));
}

fn source(file: &str, number: u32, function: &str) -> Frame {
    let offset = crc32fast::hash(format!("{file}:{number}").as_bytes()).into();
    Frame { line: Some(number), function: Some(function.into()), offset, ..line("/p/app", file) }
}

fn python(file: &str, number: u32, function: &str) -> Frame {
    Frame { language: Language::Python, module: None, offset: 0, ..source(file, number, function) }
}

fn installed(file: &str, function: &str) -> Frame {
    python(&format!("/v/lib/python3.12/site-packages/{file}"), 1, function)
}

fn stripped(module: &str, offset: u64) -> Frame {
    Frame { function: None, ..address(module, "", offset) }
}

fn through_clblast(function: &str, number: u32) -> Vec<Frame> {
    vec![
        address("/usr/lib/libclblast.so.1", "clblast::Kernel::Launch(int)", 16),
        address("/usr/lib/libclblast.so.1", &format!("int clblast::{function}<float>(int)"), 32),
        source("/p/net.cpp", number, "main"),
        address("/lib/libc.so.6", "__libc_start_main", 48),
        stripped("/p/app", 64),
    ]
}

fn corrected(old: Vec<Site>, library: &[&str], mine: &[&str]) -> Vec<String> {
    let [library, mine] =
        [library, mine].map(|all| all.iter().map(|it| it.parse().unwrap()).collect());
    let (stacks, used) = (old[0].places.stacks.clone(), old.iter().map(|site| site.stack));
    let sites = sites(stacks, used, &BTreeMap::new(), &Corrections { library, mine });
    sites.iter().map(Site::to_string).collect()
}

#[test]
fn a_call_is_at_the_users_line_with_the_function_that_it_called() {
    let sites =
        trace([("Gemm", 51), ("Gemm", 54), ("Axpy", 54)].map(|it| through_clblast(it.0, it.1)));
    let places = ["51 via clblast::Gemm", "54 via clblast::Gemm", "54 via clblast::Axpy"];
    assert_places(&sites, &places.map(|it| format!("net.cpp:{it}")).each_ref().map(|it| &**it));
    assert_eq!(Vec::from_iter(sites[0].to_main().map(Place::name)), ["net.cpp:51"]);
    assert_eq!(sites[0].made_by(), MadeBy::Library);

    assert_eq!(at(&sites, "net.cpp:54"), Ok(vec![1, 2]));
    for text in [
        "axpy",
        "net.cpp:54\n     via clblast::Axpy",
        "NET.CPP:54 VIA axpy",
        "via clblast::Axpy",
        "net.cpp:54 via clb…xpy",
    ] {
        assert_eq!(at(&sites, text), Ok(vec![2]), "{text}");
    }
    assert_eq!(at(&sites, "net.cpp:51 via Axpy"), Ok(vec![]));
    assert_eq!(at(&sites, "net.cpp:5"), Ok(vec![]));
    assert!(at(&sites, "Gemm").is_err() && at(&sites, "net.cpp:54 via clblast").is_err());
}

#[test]
fn installed_code_is_told_from_the_users() {
    let is_users = |frame: Frame| {
        let environment = installed("numpy/core.py", "f");
        trace([[frame], [environment]])[0].is_users()
    };
    for module in
        ["/usr/lib/libx.so", "/opt/rocm-6.1/lib/x.so", "/v/lib/libx.so", r"C:\Windows\x.dll"]
    {
        assert!(!is_users(stripped(module, 1)), "{module}");
    }
    for module in ["/home/ada/lib/libx.so", "/usr/src/app/app", "/opt/app/bin/app", "/v/app"] {
        assert!(is_users(stripped(module, 1)), "{module}");
    }
    for file in ["/usr/include/x/y.hpp", "/h/.cargo/registry/src/x/lib.rs", "/rustc/1/library/x.rs"]
    {
        assert!(!is_users(source(file, 1, "f")), "{file}");
    }
    assert!(is_users(source("/p/core.cpp", 1, "std::vector<int> core::load<int>()")));
    for file in
        ["/v/lib/python3.12/runpy.py", "<frozen runpy>", "<generated: 'f'>", "/v/bin/pytest"]
    {
        assert!(!is_users(python(file, 1, "f")), "{file}");
    }
    for file in [
        "<ipython-input-3-ab>",
        "/tmp/ipykernel_7/12.py",
        "<stdin>",
        "<string>",
        "/v/lib/a.py",
        "/h/lib/python3_tools/a.py",
    ] {
        assert!(is_users(python(file, 1, "f")), "{file}");
    }
}

#[test]
fn python_is_shown_by_the_public_function_and_without_its_starters() {
    let binding = stripped("/v/lib/python3.12/site-packages/pyopencl/_cl.cpython-312.so", 1);
    let stack = |number, inner: &[Frame]| {
        let outer =
            [python("/p/a.py", number, "<module>"), python("<frozen runpy>", 9, "_run_code")];
        [std::slice::from_ref(&binding), inner, &outer].concat()
    };
    let copy = installed("pyopencl/__init__.py", "enqueue_copy");
    let sites = trace([
        stack(1, &[copy.clone(), installed("pyopencl/array.py", "Array.get")]),
        stack(2, &[copy]),
        stack(3, &[]),
        stack(4, &[python("<generated: 'f'>", 1, "enqueue_knl_f")]),
        stack(
            5,
            &[
                installed("grad/tensor.py", "Tensor.numpy"),
                installed("grad/wrap.py", "f.<locals>.g"),
            ],
        ),
        stack(6, &[python("<string>", 1, "made"), installed("pyopencl/array.py", "Array.finish")]),
        stack(7, &[installed("pyopencl/clmath.py", "_make_unary.<locals>.f")]),
    ]);
    let places = [
        "a.py:1 via pyopencl.array.Array.get",
        "a.py:2 via pyopencl.enqueue_copy",
        "a.py:3",
        "a.py:4",
        "a.py:5 via grad.tensor.Tensor.numpy",
        "a.py:6 via pyopencl.array.Array.finish",
        "a.py:7 via pyopencl.clmath",
    ];
    assert_places(&sites, &places);
    assert!(sites.iter().all(|site| site.to_main().count() == 1));
    let by_user = Vec::from_iter(sites.iter().map(|site| site.made_by() == MadeBy::User));
    assert_eq!(by_user, [false, true, true, true, false, true, false]);
}

#[test]
fn a_line_with_several_callers_is_shown_with_the_one_that_differs() {
    let at_lines =
        |lines: &[u32]| Vec::from_iter(lines.iter().map(|&it| source("/p/a.c", it, "f")));
    let ways: [&[u32]; 8] =
        [&[1, 10], &[1, 11, 20], &[1, 11, 21], &[2, 5, 12], &[2, 5, 5, 13], &[3, 14], &[3], &[1]];
    let sites = trace(ways.map(at_lines));
    let from = |line, caller| format!("a.c:{line} from a.c:{caller}");
    let places = [from(1, 10), from(1, 20), from(1, 21), from(2, 12), from(2, 13)];
    let places = Vec::from_iter(places.iter().map(|it| &**it).chain(["a.c:3", "a.c:3", "a.c:1"]));
    assert_places(&sites, &places);
    assert_eq!(at(&sites, "a.c:2"), Ok(vec![3, 4]));
    assert_eq!(at(&sites, "a.c:1 from a.c:11"), Ok(vec![1, 2]));
    assert_eq!(at(&sites, "/p/a.c:1 from A.C:21"), Ok(vec![2]));
    let alike = Alike::<SiteId>::new(&sites.into());
    assert_eq!(alike.line.raw, [0, 1, 2, 3, 4, 5, 5, 7].map(SiteId::new));

    let sites = trace([&[1, 5, 20][..], &[1, 6, 20], &[1, 5, 30], &[1, 6, 40]].map(at_lines));
    let places =
        [from(1, 5) + " from a.c:20", from(1, 6) + " from a.c:20", from(1, 30), from(1, 40)];
    assert_places(&sites, &places.each_ref().map(|it| &**it));
    assert_eq!(at(&sites, "A.C:1 FROM /p/a.c:6 FROM A.C:20"), Ok(vec![1]));
}

#[test]
fn a_bindings_helper_is_not_what_the_line_called() {
    let boost = |file, function| source(&format!("/usr/include/boost/compute/{file}"), 1, function);
    let stack = [
        boost("detail/get_object_info.hpp", "boost::compute::detail::get_object_info"),
        boost("command_queue.hpp", "boost::compute::command_queue::get_info"),
        boost("command_queue.hpp", "boost::compute::command_queue::get_context"),
        source("/p/a.cpp", 9, "main"),
    ];
    let places = ["a.cpp:9 via boost::compute::command_queue::get_context", "a.cpp:9"];
    assert_places(&trace([&stack[..], &stack[1..]]), &places);
}

#[test]
fn a_program_that_is_all_installed_has_places_of_its_own() {
    let filter = |offset| [stripped("/usr/lib/libfilter.so", offset), stripped("/usr/bin/tool", 1)];
    let sites = trace([filter(16), filter(32)]);
    assert_places(&sites, &["libfilter.so+0x10", "libfilter.so+0x20"]);
    assert_eq!(sites[0].made_by(), MadeBy::Unknown);
    let script = [installed("pyopencl/array.py", "Array.get"), installed("tool/run.py", "main")];
    assert_places(&trace([script]), &["run.py:1 via pyopencl.array.Array.get"]);
}

#[test]
fn an_installed_script_has_lines_of_its_own() {
    let stack = [installed("pyopencl/array.py", "Array.get"), python("/usr/bin/tool", 7, "main")];
    assert_places(&trace([stack]), &["tool:7 via pyopencl.array.Array.get"]);
}

#[test]
fn generated_glue_is_nobodys_line() {
    let place = |file, function| {
        let glue = python(file, 3, function);
        let stack = [installed("grad/net.py", "make"), glue, python("/p/a.py", 9, "<module>")];
        trace([stack])[0].to_string()
    };
    for (file, function) in [
        ("<string>", "__create_fn__.<locals>.__init__"),
        ("<string>", "__init__"),
        ("<attrs generated init grad.Net>", "__init__"),
        ("<decorator-gen-4>", "make"),
    ] {
        assert_eq!(place(file, function), "a.py:9 via grad.net.make", "{file}");
    }
    assert_eq!(place("<string>", "Net.__init__"), "<string>:3 via grad.net.make");
}

#[test]
fn the_namespace_core_is_the_users_unless_in_rust() {
    let place = |rust| {
        let mut tree = StacksBuilder::default();
        let stack = [address("/p/app", "core::sync", 16), address("/p/app", "main", 32)];
        let stack = tree.add(StackId::default(), &stack);
        let modules = [("/p/app".into(), ModuleEntry { rust, ..ModuleEntry::default() })].into();
        sites(tree.finish().into(), [stack], &modules, &Corrections::default())[0].to_string()
    };
    assert_eq!([false, true].map(place), ["app+0x10", "app+0x20"]);
}

#[test]
fn the_user_corrects_whose_code_is_whose() {
    let stack = [
        source("/usr/include/CL/opencl.hpp", 9, "cl::Event::wait()"),
        source("/p/vendor/blas/run.cpp", 1, "blas::run()"),
        source("/p/vendor/mine/step.cpp", 2, "step()"),
        source("/p/main.cpp", 3, "main"),
    ];
    let place =
        |library: &[&str], mine: &[&str]| corrected(trace([&stack]), library, mine).remove(0);
    assert_eq!(place(&[], &["app"]), "run.cpp:1");
    for pattern in ["BLAS/", "blas::", "r*n.cpp", r".\vendor\blas\*"] {
        assert_eq!(place(&[pattern], &[]), "step.cpp:2 via blas::run", "{pattern}");
    }
    assert_eq!(place(&["vendor"], &[]), "main.cpp:3 via step");
    assert_eq!(place(&["vendor"], &["vendor/mine"]), "step.cpp:2 via blas::run");
    assert_eq!(place(&[], &["opencl.hpp"]), "opencl.hpp:9");
    let inside = corrected(trace([through_clblast("Gemm", 5)]), &[], &["libclblast*"]);
    assert_eq!(inside, ["libclblast.so.1+0x10"]);
}

#[test]
fn without_lines_a_place_is_an_offset_in_its_function() {
    let within = |module, function, offset| Frame {
        function_start: Some(16),
        ..address(module, function, offset)
    };
    let sites = named([
        within("/app", "main", 436),
        within("/app", "void ns::a_very_long_name<int>(int)", 32),
        within("/a.so", "sync", 32),
        within("/b.so", "sync", 32),
        Frame { offset: 0x7f00, ..Frame::default() },
    ]);
    let long = "ns::a_very_long_name+0x10";
    assert_places(
        &sites,
        &["main+0x1a4", long, "a.so+0x20", "b.so+0x20", "code with no module at 0x7f00"],
    );
    for text in ["MAIN+0x1A4", "app+0x1b4", "main"] {
        assert_eq!(at(&sites, text), Ok(vec![0]), "{text}");
    }
    assert_eq!(at(&sites, "ns::a_…name+0x10"), Ok(vec![1]));
}
