//! The shim loads into a program of a system that is much older than the one that built it.

use crate::support::*;
use object::read::elf::{ElfFile64, FileHeader, Sym};
use object::{Endianness, elf};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A symbol that a library imports or exports.
struct Symbol {
    name: String,
    version: Option<String>,
    /// The library that an import's version is from.
    library: Option<String>,
    is_import: bool,
    is_weak: bool,
}

fn symbols(library: &Path) -> Vec<Symbol> {
    let bytes = std::fs::read(library).expect("run scripts/setup");
    let file = ElfFile64::<Endianness>::parse(&*bytes).unwrap();
    let (endian, table) = (file.endian(), file.elf_dynamic_symbol_table());
    let sections = file.elf_header().sections(endian, &*bytes).unwrap();
    let versions = sections.versions(endian, &*bytes).unwrap().unwrap();
    let symbol = |(index, symbol): (_, &elf::Sym64<_>)| {
        let version = versions.version(versions.version_index(endian, index).index()).unwrap();
        Symbol {
            name: text(table.symbol_name(endian, symbol).unwrap()),
            version: version.map(|it| text(it.name())),
            library: version.and_then(|it| it.file()).map(text),
            is_import: symbol.is_undefined(endian),
            is_weak: symbol.is_weak(),
        }
    };
    table.enumerate().skip(1).map(symbol).collect()
}

fn shim() -> PathBuf {
    succeed(Command::new(CLWEAVE).arg("shim-path")).trim().into()
}

fn sysroot() -> PathBuf {
    tools().join(format!("glibc-2.17/{}-conda-linux-gnu/sysroot", std::env::consts::ARCH))
}

#[test]
fn no_version_is_needed_that_centos_7_lacks() {
    let listed = succeed(Command::new("objdump").arg("--private-headers").arg(shim()));
    let (dynamic, needs) = listed.split_once("Version References:").unwrap();
    assert!(!dynamic.contains(" RELR "), "packed relocations take glibc 2.36");
    for (prefix, newest) in [("GLIBC_", vec![2, 17]), ("GCC_", vec![4, 8, 0])] {
        let versions =
            Vec::from_iter(needs.split_whitespace().flat_map(|it| it.strip_prefix(prefix)));
        assert!(!versions.is_empty(), "{needs}");
        for version in versions {
            let numbers: Result<Vec<u32>, _> = version.split('.').map(str::parse).collect();
            assert!(numbers.is_ok_and(|it| it <= newest), "the shim needs {prefix}{version}");
        }
    }
}

#[test]
fn the_shims_own_stat_functions_are_not_the_programs() {
    assert!(symbols(&shim()).iter().all(|it| !it.name.ends_with("stat64")));
}

/// An old kernel lacks a file that the shim reads as it loads. Here one cannot be written.
#[test]
fn a_failure_at_load_leaves_no_errno() {
    let folder = tempfile::tempdir().unwrap();
    let mut app = Command::new(program("programs/launcher/libc_version.c"));
    app.env("LD_PRELOAD", shim()).env("CLWEAVE_OUTPUT", folder.path().join("gone"));
    let said = succeed(app.envs([("PMI_RANK", "0"), ("PMI_SIZE", "1")]));
    assert!(said.trim_end().ends_with("errno 0"), "{said}");
}

#[test]
fn every_import_is_there_in_an_old_glibc() {
    let exports_of = |library: &str| {
        let all = symbols(&sysroot().join("lib64").join(library));
        Vec::from_iter(all.into_iter().filter(|it| !it.is_import))
    };
    let all = ["libc.so.6", "libpthread.so.0", "libdl.so.2", "libm.so.6"].map(exports_of);
    let imports = symbols(&shim()).into_iter().filter(|it| it.is_import && !it.is_weak);
    for Symbol { name, version, library, .. } in imports {
        let is_there = match library.as_deref() {
            Some("libgcc_s.so.1") => true,
            Some(library) => {
                exports_of(library).iter().any(|it| it.name == name && it.version == version)
            }
            // Of several versions it would get the first, whose types may differ from today's.
            None => {
                let same = all.iter().flatten().filter(|it| it.name == name);
                std::collections::BTreeSet::from_iter(same.map(|it| &it.version)).len() == 1
            }
        };
        assert!(
            is_there,
            "the shim calls {name}, which glibc 2.17 lacks in that form. Make the system call with \
             libc::syscall, look the function up when it is needed, or define it as \
             shim/src/os/linux/stat.rs does"
        );
    }
}

/// Builds `tests/SOURCE` against glibc 2.17, with the test driver as its loader, and records it.
fn record_old(source: &str, flags: &[&str], arguments: &[&str]) -> Recording {
    let folder = tempfile::tempdir().unwrap();
    let (sysroot, here) = (sysroot().display().to_string(), folder.path().display());
    let build = |source: &str, name: &str| {
        let mut cc = Command::new("cc");
        cc.current_dir(&folder).arg(format!("--sysroot={sysroot}"));
        cc.arg(format!("-B{sysroot}/usr/lib64")).arg(format!("-L{sysroot}/lib64"));
        cc.args(["-g", "-idirafter", "/usr/include", "-I"]).arg(repository("tests/cases"));
        cc.arg(repository("tests").join(source)).args(["-o", name]);
        cc
    };
    let mut driver = build("driver/driver.c", "libOpenCL.so.1");
    driver.args(["-shared", "-fPIC", "-DSTAND_IN=300", "-Wl,-z,nodelete", "-lpthread", "-ldl"]);
    succeed(&mut driver);
    let loader = if cfg!(target_arch = "x86_64") { "x86-64.so.2" } else { "aarch64.so.1" };
    let libgcc = tools().join("glibc-2.17/lib");
    let mut app = build(source, "app");
    app.arg(format!("-Wl,--dynamic-linker={sysroot}/lib64/ld-linux-{loader},--disable-new-dtags"));
    app.arg(format!("-Wl,-rpath={sysroot}/lib64:{}:{here}", libgcc.display()));
    succeed(app.args(flags));
    record_unchanged(Driver::Test, &[], folder.path().join("app"), arguments).succeeded()
}

#[test]
fn programs_are_recorded_in_an_old_glibc() {
    let counts = |run: &Recording| {
        let report = run.json("report", &["--json"]);
        ["queues", "commands", "cross_queue_edges"].map(|name| report["counts"][name].clone())
    };
    assert_eq!(counts(&record_old("cases/dlopen_loader.c", &["-ldl"], &[])), [2, 2, 1]);

    let racing = record_old("cases/buffer_race.c", &["libOpenCL.so.1"], &[]);
    assert_eq!(super::findings(&racing, "race")[0]["sites"][0][0]["function"], "main");
    assert_eq!(racing.export()["commands"][0]["timing"], "measured");
    assert_eq!(racing.model().diagnostics.warnings(), [""; 0]);
}

#[test]
fn a_program_that_loads_neither_libpthread_nor_libdl_runs_in_an_old_glibc() {
    let run = record_old("programs/launcher/libc_version.c", &[], &[]);
    assert_eq!(run.stdout(), "glibc 2.17, errno 0\n");
    assert_eq!(run.model().diagnostics.warnings(), [""; 0]);
}
