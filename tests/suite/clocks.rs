//! Device times on the host's axis: real drivers, and every fault of the test driver's clock.

use crate::support::{Driver, Recording, program, record_with, text};
use clweave::Analysis;
use clweave::clock::{DeviceClock, Fault, Health, Quality};
use clweave::explain::Explain;
use clweave::graph::Node;
use clweave::model::{CommandId, DeviceId, Kind, Ns};

const MS: Ns = 1_000_000;

fn ticks(driver: Driver, environment: &[(&str, &str)], arguments: &[&str]) -> Recording {
    record_with(driver, &[], environment, program("programs/explain/ticks.c"), arguments)
        .succeeded()
}

/// Kernels take 3 ms on a clock with these faults.
fn faulty(clock: &str, arguments: &[&str]) -> Analysis {
    let environment = [("TEST_DRIVER_CLOCK", clock), ("TEST_DRIVER_COMMANDS", "add_one=3ms")];
    sound(&ticks(Driver::Test, &environment, arguments))
}

/// Opens a recording, and checks what must hold of every trace.
#[track_caller]
pub fn sound(recording: &Recording) -> Analysis {
    let analysis = Analysis::new(recording.model());
    assert_sound(&analysis);
    analysis
}

#[track_caller]
fn assert_sound(analysis: &Analysis) {
    let Analysis { model, graph, clock, .. } = analysis;
    for id in model.commands.indices() {
        let times = clock.placed(id);
        let order =
            [model.call_of(id).start, times.queued, times.submitted, times.start, times.end];
        assert!(order.is_sorted(), "{}: {order:?}", model.label(id));
    }
    for edge in graph.edges().filter(|edge| edge.kind.is_guaranteed()) {
        let (from, to) = (graph.node(edge.from), graph.node(edge.to));
        let begins = match to {
            Node::Command(id) => Some(clock.placed(id).start),
            Node::WaitReturn(wait) if clock.is_disproved(wait) => None,
            _ => clock.done(model, to),
        };
        if let (Some(ends), Some(begins)) = (clock.done(model, from), begins) {
            assert!(ends <= begins, "{from:?} ends at {ends}, and {to:?} begins at {begins}");
        }
    }
    let explain = Explain::new(analysis);
    let (span, mut cursor) = (explain.span(), explain.span().start);
    for segment in explain.critical_path() {
        assert_eq!(segment.start, cursor, "{segment:?}");
        cursor = segment.end;
    }
    assert_eq!(cursor, span.end);
    let report = explain.report(span);
    assert_eq!(report.path.costs.iter().map(|cost| cost.time).sum::<Ns>(), span.length());
    assert!(report.queues.iter().all(|queue| queue.busy >= 0));
}

fn device(analysis: &Analysis) -> &DeviceClock {
    analysis.clock.device(DeviceId::new(0))
}

fn of_kind(analysis: &Analysis, kind: Kind) -> Vec<CommandId> {
    let commands = &analysis.model.commands;
    commands.indices().filter(|&id| commands[id].kind == kind).collect()
}

#[track_caller]
fn assert_kernels_last(analysis: &Analysis, length: Ns) {
    for id in of_kind(analysis, Kind::Kernel) {
        let times = analysis.clock.placed(id);
        assert_eq!(analysis.clock.quality(id), Quality::Measured, "{:?}", device(analysis));
        assert!((times.end - times.start - length).abs() < length / 50, "{times:?}");
    }
    assert_eq!(analysis.clock.disproved_waits().len(), 0);
}

#[test]
fn working_clocks_are_measured_and_fit_closely() {
    for driver in Driver::each([Driver::Pocl, Driver::Intel, Driver::Oclgrind]) {
        let analysis = sound(&ticks(driver, &[], &["30", "2"]));
        let found = device(&analysis);
        assert_eq!((found.health, found.measured), (Health::Ok, 120), "{driver:?}: {found:?}");
        assert!(found.uncertainty.unwrap() < MS, "{driver:?}: {found:?}");
        assert_eq!(analysis.warnings(), [""; 0]);
    }
}

#[test]
fn rusticl_is_unusable_and_the_report_says_so() {
    let recording = ticks(Driver::Rusticl, &[], &["5", "1"]);
    let analysis = sound(&recording);
    assert_eq!((device(&analysis).health, device(&analysis).inferred), (Health::Unusable, 20));
    let output = recording.run("report", &[]);
    assert!(text(&output.stdout).starts_with("Verdict: This needs times"));
    assert!(text(&output.stderr).contains("clock is unusable"));
    assert_eq!(recording.run("whatif", &["--scale", "add_one=0.5"]).status.code(), Some(2));
}

#[test]
fn dead_clocks_are_unusable() {
    let faults = [
        ("zero", Fault::Zero),
        ("constant", Fault::Constant),
        ("fake", Fault::Constant),
        ("backward", Fault::Backward),
    ];
    for (clock, fault) in faults {
        let analysis = faulty(clock, &["5", "1"]);
        let found = device(&analysis);
        assert_eq!((found.health, found.inferred), (Health::Unusable, 20), "{clock}: {found:?}");
        assert_eq!(analysis.clock.fault(CommandId::new(0)), Some(fault), "{clock}");
    }
}

#[test]
fn offsets_and_coarse_steps_need_no_repair() {
    for clock in
        ["offset=86400s", "start=1000", "start=0xFFFFFF0000000000", "step=1us", "step=25us"]
    {
        let analysis = faulty(clock, &["10", "1"]);
        assert_eq!(device(&analysis).health, Health::Ok, "{clock}: {:?}", device(&analysis));
        assert_kernels_last(&analysis, 3 * MS);
    }
}

/// In 3 s these clocks part from the host's as far as a poor crystal does in two minutes.
#[test]
fn drift_is_fitted() {
    for drift in [2000, -2000] {
        let analysis = faulty(&format!("drift={drift}"), &["100", "27"]);
        assert!(
            (device(&analysis).drift_ppm - f64::from(drift)).abs() < 200.0,
            "{:?}",
            device(&analysis)
        );
        assert_eq!(device(&analysis).health, Health::Ok);
        assert_kernels_last(&analysis, 3 * MS);
    }
}

#[test]
fn a_wrap_amid_commands_is_repaired() {
    for (clock, bits) in [("bits=32,start=0xF0000000", 32), ("bits=31,start=0x70000000", 31)] {
        let analysis = faulty(clock, &["150", "0"]);
        let found = device(&analysis);
        // On a very slow start the first command may come after the wrap.
        let raw = |id: CommandId| analysis.model.commands[id].outcome.unwrap().times[3];
        let wrapped =
            !analysis.model.commands.indices().map(raw).is_sorted_by(|a, b| *a < b + (1 << 30));
        assert_eq!(found.wrapped_bits, wrapped.then_some(bits), "{found:?}");
        assert_kernels_last(&analysis, 3 * MS);
    }
}

#[test]
fn wraps_across_an_idle_gap_are_repaired() {
    let analysis = faulty("bits=31", &["2", "4600"]);
    assert_eq!(
        (device(&analysis).health, device(&analysis).wrapped_bits),
        (Health::Repaired, Some(31))
    );
    assert!(analysis.warnings()[0].contains("31 bits"));
    assert_kernels_last(&analysis, 3 * MS);
}

#[test]
fn a_command_held_for_more_than_a_wrap_starts_after_its_user_event() {
    assert_kernels_last(&faulty("bits=31", &["1", "0", "2500"]), 3 * MS);
}

#[test]
fn a_kernel_longer_than_a_wrap_keeps_its_length() {
    let environment =
        [("TEST_DRIVER_CLOCK", "bits=31"), ("TEST_DRIVER_COMMANDS", "add_one=2500ms")];
    assert_kernels_last(&sound(&ticks(Driver::Test, &environment, &["1", "0"])), 2500 * MS);
}

#[test]
fn a_clock_that_is_set_costs_only_the_commands_around_the_step() {
    for clock in ["jump=2s@500ms", "jump=-2s@500ms"] {
        let analysis = faulty(clock, &["100", "10"]);
        assert!(device(&analysis).measured >= 380, "{clock}: {:?}", device(&analysis));
        assert!(
            Explain::new(&analysis).statistics(Explain::new(&analysis).span())[0]
                .spread
                .unwrap()
                .p99
                < 4 * MS
        );
    }
}

#[test]
fn stale_barriers_are_inferred_and_the_rest_is_kept() {
    let analysis = faulty("stale", &["20", "1"]);
    assert_eq!(device(&analysis).health, Health::Repaired);
    for id in of_kind(&analysis, Kind::Barrier) {
        assert_eq!(analysis.clock.quality(id), Quality::Inferred);
    }
    assert_eq!(device(&analysis).measured, 60);
    assert_kernels_last(&analysis, 3 * MS);
    assert_eq!(analysis.warnings(), [""; 0], "no result rests on a barrier's times");
}

#[test]
fn single_bad_times_are_set_aside_one_by_one() {
    let environment = [("TEST_DRIVER_COMMANDS", "add_one=3ms")];
    let mut model = ticks(Driver::Test, &environment, &["20", "1"]).model();
    let raw = |id: usize| model.commands[id].outcome.unwrap().times;
    let planted = [
        (8, [raw(8)[0], 0, 0, 0], Fault::Zero),
        (20, raw(4), Fault::Stale),
        (32, [raw(32)[0], raw(32)[1], raw(32)[3], raw(32)[2]], Fault::Backward),
        (44, [raw(44)[0], raw(44)[1], raw(44)[2], raw(44)[3] + (1 << 40)], Fault::Impossible),
        (56, [u64::MAX - 3, 1 << 63, 1 << 63, u64::MAX], Fault::Impossible),
    ];
    planted
        .iter()
        .for_each(|&(id, times, _)| model.commands[id].outcome.as_mut().unwrap().times = times);
    let analysis = Analysis::new(model);
    assert_sound(&analysis);
    assert_eq!((device(&analysis).health, device(&analysis).measured), (Health::Repaired, 75));
    for (id, _, fault) in planted {
        assert_eq!(analysis.clock.fault(CommandId::new(id)), Some(fault), "command {id}");
        let times = analysis.clock.times(CommandId::new(id)).unwrap();
        assert!(
            (times.end - times.start - 3 * MS).abs() < MS / 10,
            "it lasts as its like do: {times:?}"
        );
    }
}

#[test]
fn any_times_at_all_give_a_sound_result() {
    let recording = ticks(Driver::Test, &[], &["12", "0"]);
    for seed in 0..300 {
        let (mut random, mut model) = (fastrand::Rng::with_seed(seed), recording.model());
        let (narrow, odds) = (random.bool(), random.u32(1..20));
        for time in model.commands.iter_mut().flat_map(|it| &mut it.outcome.as_mut().unwrap().times)
        {
            let wild = [
                0,
                random.u64(..) >> random.u32(..64),
                time.wrapping_add_signed(random.i64(-400_000..400_000)),
            ];
            *time = if random.u32(..odds) == 0 { wild[random.usize(..3)] } else { *time };
            *time &= if narrow { u32::MAX.into() } else { u64::MAX };
        }
        println!("seed {seed}");
        assert_sound(&Analysis::new(model));
    }
}

#[test]
fn a_wait_that_returns_early_is_disproved_and_off_the_critical_path() {
    let environment =
        [("TEST_DRIVER_QUIRKS", "early-finish"), ("TEST_DRIVER_COMMANDS", "slow=40ms")];
    let planted = program("programs/explain/planted.c");
    let analysis =
        sound(&record_with(Driver::Test, &[], &environment, planted, &["guard"]).succeeded());
    assert!(!analysis.clock.disproved_waits().is_empty());
    assert!(analysis.notes().iter().any(|note| note.contains("before their commands were done")));
    let explain = Explain::new(&analysis);
    for &wait in analysis.clock.disproved_waits() {
        assert_eq!(
            explain.last_dependency(Node::WaitReturn(wait)).unwrap().node,
            Node::WaitEntry(wait)
        );
    }
    let first = analysis.clock.times(CommandId::new(0)).unwrap();
    assert!((first.end - first.start - 40 * MS).abs() < MS / 10, "{first:?}");
}

/// A recording made on an H200 with NVIDIA's driver 580.
fn nvidia(name: &str) -> Analysis {
    let path = crate::support::repository(&format!("tests/fixtures/nvidia-{name}.clweave"));
    let analysis = Analysis::open(path).unwrap();
    assert_sound(&analysis);
    analysis
}

fn with_quality(analysis: &Analysis, quality: Quality) -> Vec<&str> {
    let chosen = |&id: &CommandId| analysis.clock.quality(id) == quality;
    analysis.model.commands.indices().filter(chosen).map(|id| analysis.model.name_of(id)).collect()
}

#[test]
fn nvidia_stamps_held_commands_late_and_they_are_still_measured() {
    let analysis = nvidia("user-event");
    assert_eq!(with_quality(&analysis, Quality::Inferred), ["barrier", "marker"]);
    assert_eq!(with_quality(&analysis, Quality::Measured).len(), 7);
}

#[test]
fn nvidias_semaphores_have_false_times_and_true_edges() {
    let analysis = nvidia("semaphores");
    assert_eq!(with_quality(&analysis, Quality::Measured), ["fill", "read", "fill", "read"]);
    let [fill, read] = ["q0#0", "q1#1"].map(|label| analysis.model.find_command(label).unwrap());
    assert!(analysis.graph.is_before(fill, read));
}
