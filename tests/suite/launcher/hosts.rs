//! MPICH's launcher, with ranks on other hosts. Those are imitated on this machine.

use super::*;
use crate::tests::children::commands_by_process;

const HYDRA: [&str; 5] = ["mpiexec.hydra", "-launcher", "fork", "-localhost", "127.0.0.1"];

/// Records a job with a rank for each line, in which `work N` makes 2N commands. Also gives how
/// long that took, in ns.
fn job(ranks: &[&str]) -> (Recording, i64) {
    let (family, cache) = (program("programs/children/family.c"), tempfile::tempdir().unwrap());
    let shifted =
        compile("programs/launcher/shifted_clocks.c", "libshifted.so", &["-shared", "-fPIC"]);
    let script = repository("tests/programs/launcher/other_host.sh");
    let shift = format!("LD_PRELOAD=$LD_PRELOAD:{} exec \"$0\" \"$@\"", shifted.display());
    let mut arguments = Vec::from(&HYDRA[1..]);
    for rank in ranks {
        arguments.extend(["-n", "1"]);
        arguments.extend(rank.split(", ").flat_map(|word| match word {
            "on" => vec!["sh", script.to_str().unwrap()],
            "shifted" => vec!["sh", "-c", &shift],
            "work" => vec![family.to_str().unwrap(), "work"],
            _ => vec![word],
        }));
        arguments.push(":");
    }
    arguments.pop();
    let environment = [("XDG_CACHE_HOME", cache.path().to_str().unwrap())];
    Driver::Test.library();
    let began = std::time::Instant::now();
    let run = record_with(Driver::Test, &[], &environment, HYDRA[0], &arguments).succeeded();
    (run, began.elapsed().as_nanos() as i64)
}

/// The host of each process that made commands, by their number. All must lie within the run.
#[track_caller]
fn hosts(run: &TraceFile, length: i64) -> Vec<(usize, String)> {
    let model = run.model();
    assert!(model.calls.iter().all(|call| call.end().unwrap() < length));
    let report = run.json("report", &["--json"]);
    assert!(report["span_ns"].as_i64().unwrap() < length, "{report}");
    let made = commands_by_process(&model).into_iter().zip(&model.processes);
    let mut hosts = Vec::from_iter(made.filter(|it| it.0 > 0).map(|it| (it.0, it.1.host.clone())));
    hosts.sort();
    hosts
}

fn notes(run: &TraceFile) -> String {
    run.export()["notes"].to_string()
}

#[test]
fn each_host_has_its_own_clock_and_pids_in_a_time_namespace() {
    let (run, length) = job(&["work, 1", "on, b, machine, work, 2", "on, c, machine, work, 3"]);
    assert_eq!(hosts(&run, length)[1..], [(4, "b".into()), (6, "c".into())]);
    assert!(notes(&run).contains("ran on 3 hosts (b, c, ") && !notes(&run).contains("is off"));
    assert!(run.run("check", &[]).status.success(), "{}", notes(&run));

    let model = run.model();
    let [b, c] = ["b", "c"].map(|host| model.processes.iter().find(|it| it.host == host).unwrap());
    assert_eq!(b.pid, c.pid);
    for process in [b, c] {
        assert_eq!(process.exit_code, Some(0));
        assert!((process.last_seen..length).contains(&process.reaped.unwrap()), "{process:?}");
    }
    for format in ["perfetto", "chrome"] {
        let trace = crate::tests::exports::in_trace_processor(&run, format, &[]);
        let tracks = trace["tracks"].as_array().unwrap();
        let pid_on = |host: &str| {
            let is_there = |name: &str| name.ends_with(&format!(" on {host})"));
            &tracks.iter().find(|it| it["process"].as_str().is_some_and(is_there)).unwrap()["pid"]
        };
        assert_ne!(pid_on("b"), pid_on("c"));
    }
}

#[test]
fn a_container_shares_its_kernels_clock_in_a_user_namespace() {
    let (run, length) = job(&["work, 1", "on, box, container, work, 2"]);
    assert_eq!(hosts(&run, length)[1], (4, "box".into()));
    assert!(!notes(&run).contains("clock"), "{}", notes(&run));
}

#[test]
fn a_host_lies_within_the_run_whatever_its_clocks_say() {
    for (shifts, is_off) in [("864000 0", false), ("864000 3600", true), ("5 -3600", true)] {
        let clone = format!("-env, SHIFTED_CLOCKS, {shifts}, shifted, work, 2");
        let (run, length) = job(&["work, 1", &clone]);
        assert_eq!(hosts(&run, length)[1], (4, "clone".into()));
        assert_eq!(notes(&run).contains("The wall clock of clone is off by"), is_off, "{shifts}");
    }
}

#[test]
fn logs_without_a_launcher_are_lined_up_too_in_a_time_namespace() {
    let (logs, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let shim = succeed(Command::new(CLWEAVE).arg("shim-path"));
    let mut shell = Driver::Test.command("sh");
    shell.env("LD_PRELOAD", shim.trim()).env("CLWEAVE_OUTPUT", logs.path());
    shell.env("XDG_CACHE_HOME", cache.path());
    shell.args(["-c", r#""$0" work 1; sh "$1" b machine "$0" work 2; "$0" work 3"#]);
    shell.arg(program("programs/children/family.c"));
    let began = std::time::Instant::now();
    succeed(shell.arg(repository("tests/programs/launcher/other_host.sh")));
    let model = Model::open(&logs).unwrap();
    assert_eq!(commands_by_process(&model), [2, 4, 6]);
    assert!(model.calls.last().unwrap().start < began.elapsed().as_nanos() as i64);
}

#[test]
fn a_rank_that_the_shim_never_reached_is_named() {
    let without = "-env, LD_PRELOAD, libc.so.6, true";
    let (run, _) = job(&["work, 1", without, "true", without]);
    assert!(
        run.stderr().contains("Of 4 MPI ranks, 2 (1, 3) did not start or ran"),
        "{}",
        run.stderr()
    );
    assert_eq!(run.run("check", &[]).status.code(), Some(2));
}

#[test]
fn the_nearest_launcher_gives_the_rank() {
    for (inherited, options) in [
        ("PMIX_RANK", &[][..]),
        ("OMPI_COMM_WORLD_RANK", &[]),
        ("SLURM_PROCID", &["-pmi-port"]),
        ("PMI_RANK", &["-pmi-port"]),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let mut hydra = Driver::Test.command(HYDRA[0]);
        hydra.current_dir(&folder).env(inherited, "7").args(&HYDRA[1..]).args(options);
        hydra.args(["-n", "2", CLWEAVE]);
        let output = hydra.args(recorder(folder.path(), &["-o", "{rank}"], "$0 work 1").get_args());
        let said = text(&output.output().unwrap().stderr);
        assert_eq!(traces(folder.path()), "0=2 1=2", "{inherited}: {said}");
        assert!(!said.contains("warning"), "{said}");
    }
}
