//! Device times on the host's axis: every fault of a clock in scenarios, and what real drivers do.

use crate::support::{Driver, TraceFile, record, test_on, text};
use crate::tests::scenario::scenario;
use crate::tests::sound::sound;
use clweave::Analysis;
use clweave::clock::{DeviceClock, Fault, Health, Quality};
use clweave::explain::Explain;
use clweave::graph::Node;
use clweave::model::{CommandId, DeviceId, Kind, Model, Ns};

const MS: Ns = 1_000_000;

const OBJECTS: &str = "
    first = clCreateCommandQueue
    second = clCreateCommandQueue
    data = clCreateBuffer
    kernel = clCreateKernel
";

fn on_clock(clock: &str, text: &str) -> TraceFile {
    scenario(&[&format!("device gpu {clock}"), OBJECTS, text])
}

/// Rounds of four commands, the first a kernel of 3 ms.
fn rounds(clock: &str, count: usize, pause: &str) -> TraceFile {
    let text = format!(
        "
        repeat {count}
            clEnqueueNDRangeKernel first kernel runs=3ms
            marked = clEnqueueMarkerWithWaitList first
            clFlush first
            clEnqueueBarrierWithWaitList second marked
            clEnqueueReadBuffer second data blocking runs=50us
            clFinish first
            sleep {pause}
        "
    );
    on_clock(clock, &text)
}

fn faulty(clock: &str, count: usize, pause: &str) -> Analysis {
    sound(rounds(clock, count, pause).model())
}

fn device(analysis: &Analysis) -> &DeviceClock {
    analysis.clock.device(DeviceId::new(0))
}

fn of_kind(model: &Model, kind: Kind) -> Vec<CommandId> {
    model.commands.indices().filter(|&id| model.commands[id].kind == kind).collect()
}

/// Every kernel is measured, and begins and ends this close to where a sound clock puts it.
#[track_caller]
fn assert_kernels_match(analysis: &Analysis, truth: TraceFile, error: Ns) {
    let (truth, kernels) = (sound(truth.model()), of_kind(&analysis.model, Kind::Kernel));
    for id in kernels {
        let [found, wanted] = [analysis, &truth].map(|it| it.clock.placed(id));
        assert_eq!(analysis.clock.quality(id), Quality::Measured, "{:?}", device(analysis));
        let errors = [found.start - wanted.start, found.end - wanted.end];
        assert!(errors.iter().all(|it| it.abs() <= error), "{found:?} is not {wanted:?}");
    }
    assert_eq!(analysis.clock.disproved_waits().len(), 0);
}

#[test]
fn a_sound_clock_is_fitted_to_within_half_a_call() {
    let analysis = faulty("", 30, "2ms");
    let (model, found) = (&analysis.model, device(&analysis));
    assert_eq!((found.health, found.measured, found.uncertainty), (Health::Ok, 120, Some(500)));
    for id in of_kind(model, Kind::Kernel) {
        let (times, queued) = (analysis.clock.placed(id), model.call_of(id).start + 500);
        assert_eq!([times.start, times.end], [queued, queued + 3 * MS]);
    }
}

#[test]
fn dead_clocks_are_unusable() {
    let fake =
        "repeat 20\n    clEnqueueNDRangeKernel first kernel times=0,1,2,3\n    clFinish first";
    for (trace, fault) in [
        (rounds("bits=0", 5, "1ms"), Fault::Zero),
        (rounds("drift=-1000000", 5, "1ms"), Fault::Constant),
        (on_clock("", fake), Fault::Constant),
        (rounds("drift=-2000000", 5, "1ms"), Fault::Backward),
    ] {
        let analysis = sound(trace.model());
        let found = device(&analysis);
        assert_eq!((found.health, found.inferred), (Health::Unusable, 20), "{fault:?}: {found:?}");
        assert_eq!(analysis.clock.fault(CommandId::new(0)), Some(fault));
    }
}

#[test]
fn offsets_and_coarse_steps_need_no_repair() {
    for (clock, error) in [
        ("start=1000", 0),
        ("start=0xFFFFFF0000000000", 0),
        ("step=1us", 1000),
        ("step=25us", 25_000),
    ] {
        let analysis = faulty(clock, 10, "1ms");
        assert_eq!(device(&analysis).health, Health::Ok, "{clock}: {:?}", device(&analysis));
        assert_kernels_match(&analysis, rounds("", 10, "1ms"), error);
    }
}

#[test]
fn drift_is_fitted() {
    for (drift, pause) in [(2000, "27ms"), (-2000, "27ms"), (50, "1s")] {
        let analysis = faulty(&format!("drift={drift}"), 100, pause);
        let found = device(&analysis);
        assert_eq!(
            (found.health, found.drift_ppm.round()),
            (Health::Ok, drift.into()),
            "{found:?}"
        );
        assert_kernels_match(&analysis, rounds("", 100, pause), 100);
    }
}

/// The scenario's counter must wrap this often between its first kernel's start and its last one's end.
#[track_caller]
fn assert_repaired(bits: u32, start: u64, turns: u64, trace: impl Fn(&str) -> TraceFile) {
    let truth = trace(&format!("start={start}"));
    let model = truth.model();
    let ends = model
        .commands
        .iter()
        .filter(|it| it.kind == Kind::Kernel)
        .map(|it| it.outcome.unwrap().times[3]);
    assert_eq!((ends.max().unwrap() >> bits) - (start >> bits), turns);

    let analysis = sound(trace(&format!("bits={bits} start={start}")).model());
    let found = device(&analysis);
    assert_eq!(
        (found.health, found.wrapped_bits),
        (Health::Repaired, Some(bits as _)),
        "{found:?}"
    );
    assert!(analysis.warnings().iter().any(|it| it.contains(&format!("{bits} bits"))));
    assert_kernels_match(&analysis, truth, 0);
}

#[test]
fn a_wrap_amid_commands_is_repaired() {
    for (bits, start) in [(32, 0xF000_0000), (31, 0x7000_0000)] {
        assert_repaired(bits, start, 1, |clock| rounds(clock, 150, "0s"));
    }
}

#[test]
fn wraps_across_an_idle_gap_are_repaired() {
    assert_repaired(31, 1000, 2, |clock| rounds(clock, 2, "4600ms"));
}

#[test]
fn a_command_held_for_more_than_a_wrap_starts_after_its_user_event() {
    let held = "
        gate = clCreateUserEvent
        clEnqueueNDRangeKernel first kernel gate runs=3ms
        clFlush first
        sleep 2500ms
        clSetUserEventStatus gate
        clEnqueueReadBuffer first data blocking
    ";
    assert_repaired(31, 1000, 1, |clock| on_clock(clock, held));
}

#[test]
fn a_kernel_longer_than_a_wrap_keeps_its_length() {
    let long =
        "clEnqueueNDRangeKernel first kernel runs=2500ms\nclEnqueueReadBuffer first data blocking";
    assert_repaired(31, 1000, 1, |clock| on_clock(clock, long));
}

#[test]
fn a_clock_that_is_set_costs_only_the_commands_around_the_step() {
    for clock in ["jump=2s@500ms", "jump=-2s@500ms", "jump=2s@497ms", "jump=-2s@497ms"] {
        let analysis = faulty(clock, 100, "10ms");
        assert!(device(&analysis).measured >= 396, "{clock}: {:?}", device(&analysis));
        for id in of_kind(&analysis.model, Kind::Kernel) {
            let times = analysis.clock.placed(id);
            assert_eq!(times.end - times.start, 3 * MS, "{clock}: {id}");
        }
    }
}

/// As on NVIDIA, a barrier answers with an earlier command's start and end.
#[test]
fn stale_barriers_are_inferred_and_the_rest_is_kept() {
    let mut model = rounds("", 20, "1ms").model();
    let barriers = of_kind(&model, Kind::Barrier);
    for &id in &barriers {
        let [.., start, end] = model.commands[id - 2].outcome.unwrap().times;
        model.commands[id].outcome.as_mut().unwrap().times = [0, 0, start, end];
    }
    let analysis = sound(model);
    assert_eq!((device(&analysis).health, device(&analysis).measured), (Health::Repaired, 60));
    assert!(barriers.iter().all(|&id| analysis.clock.quality(id) == Quality::Inferred));
    assert_kernels_match(&analysis, rounds("", 20, "1ms"), 0);
    assert_eq!(analysis.warnings(), [""; 0], "no result rests on a barrier's times");
}

#[test]
fn single_bad_times_are_set_aside_one_by_one() {
    let mut model = rounds("", 20, "1ms").model();
    let raw = |id: usize| model.commands[id].outcome.unwrap().times;
    let planted = [
        (8, [raw(8)[0], 0, 0, 0], Fault::Zero),
        (20, raw(4), Fault::Stale),
        (32, [raw(32)[0], raw(32)[1], raw(32)[3], raw(32)[2]], Fault::Backward),
        (44, [raw(44)[0], raw(44)[1], raw(44)[2], raw(44)[3] + (1 << 40)], Fault::Impossible),
        (56, [u64::MAX - 3, 1 << 63, 1 << 63, u64::MAX], Fault::Impossible),
    ];
    for (id, times, _) in planted {
        model.commands[id].outcome.as_mut().unwrap().times = times;
    }
    let analysis = sound(model);
    assert_eq!((device(&analysis).health, device(&analysis).measured), (Health::Repaired, 75));
    for (id, _, fault) in planted {
        assert_eq!(analysis.clock.fault(CommandId::new(id)), Some(fault), "command {id}");
        let times = analysis.clock.times(CommandId::new(id)).unwrap();
        assert!((times.end - times.start - 3 * MS).abs() <= 1000, "as the others do: {times:?}");
    }
}

#[test]
fn any_times_at_all_give_a_sound_result() {
    let trace = rounds("", 12, "0s");
    for seed in 0..300 {
        let (mut random, mut model) = (fastrand::Rng::with_seed(seed), trace.model());
        let (narrow, odds) = (random.bool(), random.u32(1..20));
        for time in model.commands.iter_mut().flat_map(|it| &mut it.outcome.as_mut().unwrap().times)
        {
            let wild = [
                0,
                random.u64(..) >> random.u32(..64),
                time.wrapping_add_signed(random.i64(-4_000_000..4_000_000)),
            ];
            *time = if random.u32(..odds) == 0 { wild[random.usize(..3)] } else { *time };
            *time &= if narrow { u32::MAX.into() } else { u64::MAX };
        }
        println!("seed {seed}");
        sound(model);
    }
}

#[test]
fn a_wait_that_returns_early_is_disproved_and_off_the_critical_path() {
    let text = "
        repeat 5
            clEnqueueNDRangeKernel first kernel runs=40ms
            clFinish first early
            sleep 50ms
        clFinish first
    ";
    let analysis = sound(on_clock("", text).model());
    assert_eq!(analysis.clock.disproved_waits().len(), 5);
    assert!(analysis.notes().iter().any(|note| note.contains("before their commands were done")));
    let explain = Explain::new(&analysis);
    for &wait in analysis.clock.disproved_waits() {
        let last = explain.last_dependency(Node::WaitReturn(wait)).unwrap();
        assert_eq!(last.node, Node::WaitEntry(wait));
    }
    let first = analysis.clock.times(CommandId::new(0)).unwrap();
    assert_eq!(first.end - first.start, 40 * MS);
}

test_on!(real_clocks_that_work_are_measured: Pocl, Intel, Oclgrind);
fn real_clocks_that_work_are_measured(driver: Driver) {
    let analysis =
        sound(record(driver, "programs/explain/ticks.c", &["30", "2"]).succeeded().model());
    let found = device(&analysis);
    assert_eq!((found.health, found.measured), (Health::Ok, 120), "{driver:?}: {found:?}");
    assert_eq!(analysis.warnings(), [""; 0]);
}

#[test]
fn rusticl_is_unusable_and_the_report_says_so() {
    let recording = record(Driver::Rusticl, "programs/explain/ticks.c", &["5", "1"]).succeeded();
    let analysis = sound(recording.model());
    assert_eq!((device(&analysis).health, device(&analysis).inferred), (Health::Unusable, 20));
    let output = recording.run("report", &[]);
    assert!(text(&output.stdout).starts_with("Verdict: This needs times"));
    assert!(text(&output.stderr).contains("clock is unusable"));
    assert_eq!(recording.run("whatif", &["--scale", "add_one=0.5"]).status.code(), Some(2));
}

fn with_quality(analysis: &Analysis, quality: Quality) -> Vec<&str> {
    let chosen = |&id: &CommandId| analysis.clock.quality(id) == quality;
    analysis.model.commands.indices().filter(chosen).map(|id| analysis.model.name_of(id)).collect()
}

#[test]
fn nvidia_stamps_held_commands_late_and_they_are_still_measured() {
    let analysis = sound(TraceFile::fixture("nvidia-user-event").model());
    assert_eq!(with_quality(&analysis, Quality::Inferred), ["barrier", "marker"]);
    assert_eq!(with_quality(&analysis, Quality::Measured).len(), 7);
}

#[test]
fn nvidias_semaphores_have_false_times_and_true_edges() {
    let analysis = sound(TraceFile::fixture("nvidia-semaphores").model());
    assert_eq!(with_quality(&analysis, Quality::Measured), ["fill", "read", "fill", "read"]);
    let [fill, read] = ["q0#0", "q1#1"].map(|label| analysis.model.find_command(label).unwrap());
    assert!(analysis.graph.is_before(fill, read));
}

/// The length given to the last command, which is untimed, after timed ones of these lengths.
fn inferred_after(cost: &str, lengths: &[(usize, &str)]) -> Ns {
    let launch = "clEnqueueNDRangeKernel first kernel takes=12us";
    let timed = lengths.iter().map(|(count, length)| {
        format!("repeat {count}\n    {launch} runs={length} {cost}\n    clFinish first\n")
    });
    let text = format!("{}{launch} untimed runs=1ms\nclFinish first", String::from_iter(timed));
    let Analysis { model, clock, .. } = Analysis::new(on_clock("", &text).model());
    let times = clock.times(model.commands.last_idx()).unwrap();
    times.end - times.start
}

#[test]
fn an_untimed_command_is_not_given_the_length_that_timing_adds() {
    assert_eq!(inferred_after("timing-cost=8us", &[(20, "6us")]), 1_500);
    assert_eq!(inferred_after("timing-cost=5us", &[(20, "10us")]), 8_000);
    assert_eq!(inferred_after("timing-cost=1us", &[(20, "2us")]), 2_000);
    assert_eq!(inferred_after("timing-cost=11us", &[(20, "21us")]), 21_000);
}

#[test]
fn an_untimed_command_is_as_long_as_those_around_it() {
    assert_eq!(inferred_after("", &[(100, "500us"), (20, "40us")]), 40_000);
}

/// Each round has a kernel of 30 µs and one that takes 5 µs, or 2 ms in every tenth round. The first
/// hundred rounds are timed, and after those only the command that ends each round.
fn uneven_rounds() -> Analysis {
    let rounds = |untimed: &str| {
        let round = |length: &str, indent: &str| {
            [
                format!("clEnqueueNDRangeKernel first uneven runs={length} {untimed}"),
                format!("clEnqueueNDRangeKernel first even runs=30us {untimed}"),
                "clEnqueueNDRangeKernel first kernel runs=5us".into(),
                "clFinish first".into(),
            ]
            .map(|line| format!("{indent}{line}\n"))
            .concat()
        };
        format!("    repeat 9\n{}{}", round("5us", "        "), round("2ms", "    "))
    };
    let kernels = "uneven = clCreateKernel\neven = clCreateKernel";
    let text = format!("{kernels}\nrepeat 10\n{}repeat 90\n{}", rounds(""), rounds("untimed"));
    sound(on_clock("", &text).model())
}

fn total_of(Analysis { model, clock, .. }: &Analysis, name: &str) -> Ns {
    let named =
        model.commands.indices().filter(|&id| model.names[model.commands[id].name].text == name);
    named.map(|id| clock.placed(id)).map(|times| times.end - times.start).sum()
}

#[test]
fn the_time_of_a_run_of_untimed_commands_goes_to_those_that_vary() {
    let analysis = uneven_rounds();
    for (name, truth) in [("uneven", 204_500_000), ("even", 30 * MS)] {
        let total = total_of(&analysis, name);
        assert!((total - truth).abs() < truth / 50, "{name}: {total}, not {truth}");
    }
}

#[test]
fn untimed_commands_do_not_fill_the_drivers_latency() {
    let launch = "clEnqueueNDRangeKernel first kernel";
    let round = |first: &str, delay: &str| {
        format!("    {launch} {first}\n    {launch} runs=30us delay={delay}\n    clFinish first\n")
    };
    // Lengths that never vary, and one long delay; then lengths that vary, and a delay each time.
    let steady = format!(
        "repeat 20\n{}repeat 1\n{}",
        round("runs=30us untimed", "0us"),
        round("runs=30us untimed", "5ms")
    );
    let slow = format!(
        "repeat 4\n{}repeat 20\n{}",
        round("runs=330us", "1ms"),
        round("runs=30us untimed", "1ms")
    );
    for (text, most) in [(steady, 30_000), (slow, 100_000)] {
        let Analysis { model, clock, .. } = sound(on_clock("", &text).model());
        let inferred =
            model.commands.indices().filter(|&id| clock.quality(id) == Quality::Inferred);
        let longest = inferred.map(|id| clock.placed(id).end - clock.placed(id).start).max();
        assert!(longest.is_some_and(|it| (30_000..=most).contains(&it)), "{longest:?}");
    }
}

#[test]
fn a_transfer_has_no_floor() {
    let text = "
        repeat 20
            clEnqueueNDRangeKernel first kernel takes=12us timing-cost=8us runs=6us
            clEnqueueReadBuffer first data takes=12us timing-cost=8us runs=2us
            clEnqueueReadBuffer first data runs=2us untimed
            clFinish first
    ";
    let report = on_clock("", text).json("report", &["--json"]);
    let row =
        |at: usize| ["upper_limit", "total_ns"].map(|key| report["commands"][at][key].to_string());
    assert_eq!([row(0), row(1)], [["true", "120000"], ["false", "80000"]]);
    for by in ["line", "kernel"] {
        let table = on_clock("", text).transcript(&[&format!("report --by {by}")]);
        assert!(table.contains("≤120 µs") && table.contains("≤: an upper limit"), "{table}");
        assert!(!table.contains("≤80"), "{table}");
    }
}

#[test]
fn false_times_of_a_migration_give_no_warning() {
    for (call, warnings) in [("clEnqueueMigrateMemObjects", 0), ("clEnqueueReadBuffer", 1)] {
        let text = format!(
            "clEnqueueNDRangeKernel first kernel runs=1ms\n{call} first data times=0,0,0,0\nclFinish first"
        );
        assert_eq!(Analysis::new(on_clock("", &text).model()).warnings().len(), warnings, "{call}");
    }
}
