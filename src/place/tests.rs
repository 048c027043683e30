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
fn trace<const N: usize>(stacks: impl IntoIterator<Item = [Frame; N]>) -> Vec<Site> {
    let mut tree = StacksBuilder::default();
    let ids = Vec::from_iter(stacks.into_iter().map(|it| tree.add(StackId::default(), &it)));
    let places = Places::new(tree.finish().into());
    ids.into_iter().map(|stack| places.site(stack)).collect()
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
    for text in ["ta/mod.rs:4", "/a/mod.rs:4", "a/mod.rs:44", "a/mod.rs", ":4", ""] {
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
        ["b/lib.so+0x10 in sync", "app+0x10 in main", "app+0x20 in main", "upload"]
    );
}

#[test]
fn a_function_is_named_without_its_parameters() {
    let shown = |function| Site::from_iter([address("/app", function, 16)]).brief(str::to_owned);
    assert_eq!(shown("void copy<Vector<float> >(int)"), "copy");
    assert_eq!(shown("Stream::sync(int) const"), "Stream::sync");
    assert_eq!(shown("gmx::(anonymous namespace)::go(int)"), "go");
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
    assert_eq!(alike.line.raw, [0, 0, 0, 3, 3].map(SiteId::new));
    assert_eq!(alike.stack.raw, [0, 0, 2, 3, 3].map(SiteId::new));
}
