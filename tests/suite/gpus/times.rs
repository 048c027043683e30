//! Each way in which those drivers' times are false, written over the true times of a scenario.

use crate::tests::scenario::scenario;
use crate::tests::sound::sound;
use clweave::Analysis;
use clweave::clock::{DeviceClock, Fault, Health, Quality};
use clweave::model::{CommandId, Kind, Model, Ns};

const MS: Ns = 1_000_000;
const HOUR: u64 = 3_600_000_000_000;

fn model_of(text: &str) -> Model {
    let objects = "
        first = clCreateCommandQueue
        second = clCreateCommandQueue
        data = clCreateBuffer
        kernel = clCreateKernel
    ";
    scenario(&[objects, text]).model()
}

/// 20 rounds of a write, a barrier on another queue, two kernels around a map and an unmap, and a fill.
fn rounds(kernel: &str) -> Model {
    model_of(&format!(
        "
        repeat 20
            sent = clEnqueueWriteBuffer first data runs=300us delay=8us
            clFlush first
            clEnqueueBarrierWithWaitList second sent
            clEnqueueNDRangeKernel second kernel runs={kernel}
            clEnqueueMapBuffer second data pointer=mapped
            clEnqueueUnmapMemObject second data mapped_ptr=mapped
            clEnqueueNDRangeKernel second kernel runs={kernel}
            clEnqueueFillBuffer second data runs=40us
            clFinish second
            sleep 2ms
        "
    ))
}

fn raw(model: &Model, id: CommandId) -> [u64; 4] {
    model.commands[id].outcome.unwrap().times
}

/// Gives each command the times that `habit` makes of the true model.
fn with(
    make: impl Fn() -> Model,
    habit: impl Fn(&Model, CommandId, Kind) -> [u64; 4],
) -> [Analysis; 2] {
    let (truth, mut model) = (make(), make());
    for (id, command) in model.commands.iter_mut_enumerated() {
        command.outcome.as_mut().unwrap().times = habit(&truth, id, command.kind);
    }
    [sound(model), sound(truth)]
}

fn device(analysis: &Analysis) -> &DeviceClock {
    analysis.clock.device(0.into())
}

fn length(analysis: &Analysis, id: CommandId) -> Ns {
    analysis.clock.placed(id).end - analysis.clock.placed(id).start
}

fn of_kind(analysis: &Analysis, kind: Kind) -> impl Iterator<Item = CommandId> {
    analysis.model.commands.indices().filter(move |&id| analysis.model.commands[id].kind == kind)
}

/// Kernels and transfers are measured, as long as they were, and this near their true places.
#[track_caller]
fn assert_work_is_true([found, truth]: &[Analysis; 2], error: Ns) {
    for id in [Kind::Kernel, Kind::Write, Kind::Fill].into_iter().flat_map(|it| of_kind(truth, it))
    {
        let [times, wanted] = [found, truth].map(|it| it.clock.placed(id));
        assert_eq!(found.clock.quality(id), Quality::Measured, "{id}: {:?}", device(found));
        assert_eq!(length(found, id), length(truth, id), "{id}: {times:?} is not {wanted:?}");
        assert!((times.start - wanted.start).abs() <= error, "{id}: {times:?} is not {wanted:?}");
    }
    assert_eq!(found.clock.disproved_waits().len(), 0);
    assert_eq!(device(found).health, Health::Repaired);
    // Only a clock that was set meanwhile leaves any doubt.
    assert_eq!(found.warnings().is_empty(), device(found).steps == 0, "{:?}", found.warnings());
}

/// The GPU's clock is ahead by `slept`.
fn amd(model: &Model, id: CommandId, kind: Kind, slept: u64) -> [u64; 4] {
    let [queued, submitted, start, end] = raw(model, id);
    let [start, end] = match kind {
        Kind::Barrier => [raw(model, id + 1)[3] + slept; 2],
        Kind::Map | Kind::Unmap => [submitted, submitted + 100],
        _ => [start + slept, end + slept],
    };
    [queued, submitted, start, end]
}

#[test]
fn a_barrier_with_the_next_kernels_end_does_not_move_that_kernel() {
    for kernel in ["5ms", "30us"] {
        let both = with(|| rounds(kernel), |model, id, kind| amd(model, id, kind, 0));
        assert_work_is_true(&both, 0);
        assert!(of_kind(&both[0], Kind::Barrier).all(|id| both[0].clock.fault(id).is_some()));
    }
}

#[test]
fn an_unmap_that_ends_at_our_query_neither_moves_a_kernel_nor_disproves_a_wait() {
    for kernel in ["5ms", "30us"] {
        let intel = |model: &Model, id: CommandId, kind| match (kind, raw(model, id)) {
            (Kind::Unmap, [queued, submitted, ..]) => {
                [queued, submitted, submitted, raw(model, id + 2)[3] + 1_000]
            }
            (_, times) => times,
        };
        let both = with(|| rounds(kernel), intel);
        assert_work_is_true(&both, 500);
        assert!(of_kind(&both[0], Kind::Unmap).all(|id| both[0].clock.fault(id).is_some()));
    }
}

/// Nothing but the driver's name shows this one: the program sleeps, and then waits for the unmap.
#[test]
fn on_intel_an_unmap_does_not_last_until_it_is_waited_for() {
    let text = "
        clEnqueueNDRangeKernel first kernel runs=1ms delay=20us
        clEnqueueMapBuffer first data blocking pointer=mapped
        done = clEnqueueUnmapMemObject first data mapped_ptr=mapped runs=100ms
        sleep 100ms
        clWaitForEvents done
    ";
    for (platform, expected) in [("Intel(R) OpenCL Graphics", 0), ("Another", 100 * MS)] {
        let mut model = model_of(text);
        model.devices[0].platform = platform.into();
        assert_eq!(length(&sound(model), 2.into()), expected, "{platform}");
    }
}

#[test]
fn clocks_that_differ_by_a_suspend_are_each_fitted() {
    let both = with(|| rounds("5ms"), |model, id, kind| amd(model, id, kind, HOUR));
    assert_work_is_true(&both, 10_000);
    assert!(both[0].notes().iter().any(|note| note.contains("come from 2 clocks")));
}

#[test]
fn a_suspend_during_the_run_moves_only_the_gpus_clock() {
    let slept = |id: CommandId| if id.index() < 70 { 0 } else { HOUR };
    assert_work_is_true(
        &with(|| rounds("5ms"), |model, id, kind| amd(model, id, kind, slept(id))),
        10_000,
    );
}

#[test]
fn a_suspend_that_is_shorter_than_the_backlog_is_found() {
    let backlog = || {
        model_of("repeat 100\n    clEnqueueNDRangeKernel first kernel runs=100ms\nclFinish first")
    };
    assert_work_is_true(
        &with(backlog, |model, id, kind| amd(model, id, kind, 2_000_000_000)),
        10_000,
    );
}

#[test]
fn a_lone_kernel_after_a_suspend_is_measured() {
    let lone = || model_of("clEnqueueNDRangeKernel first kernel runs=7ms\nclFinish first");
    assert_work_is_true(&with(lone, |model, id, kind| amd(model, id, kind, HOUR)), 10_000);
}

/// As on PoCL's remote devices. The second origin is as far off as the wall clock's.
#[test]
fn kinds_of_command_may_each_have_a_clock() {
    for apart in [HOUR, 1_700_000_000_000_000_000] {
        let remote = |model: &Model, id, kind| match kind {
            Kind::Kernel | Kind::Write => raw(model, id).map(|time| time + apart),
            _ => raw(model, id),
        };
        assert_work_is_true(&with(|| rounds("5ms"), remote), 0);
    }
}

#[test]
fn a_command_that_no_clock_places_keeps_its_length() {
    let uneven = || {
        let round =
            |ms| format!("clEnqueueNDRangeKernel first kernel runs={ms}ms\nclFinish first\n");
        model_of(&String::from_iter([1, 9, 2, 30, 3, 4, 5, 6].map(round)))
    };
    let moved =
        |[queued, submitted, start, end]: [u64; 4], by| [queued, submitted, start + by, end + by];
    let one = with(uneven, |model, id, _| moved(raw(model, id), if id == 3 { HOUR } else { 0 }));
    let all =
        with(uneven, |model, id, _| moved(raw(model, id), (id.index() as u64 + 1).pow(3) * HOUR));
    assert_eq!(one[0].clock.quality(3.into()), Quality::Inferred);
    for [found, truth] in [one, all] {
        assert_eq!(device(&found).health, Health::Repaired);
        assert!(found.notes().concat().contains("with the length that the driver gave"));
        for id in truth.model.commands.indices() {
            assert_eq!(length(&found, id), length(&truth, id), "{id}");
        }
    }
}

#[test]
fn a_length_is_never_cut_in_silence() {
    let overlapping = |model: &Model, id: CommandId, _| {
        let [queued, submitted, start, end] = raw(model, id);
        [queued, submitted, if id == 0 { start } else { start - 100_000 }, end]
    };
    let text = "repeat 11\n    clEnqueueNDRangeKernel first kernel runs=1001us\nclFinish first";
    let [found, _] = with(|| model_of(text), overlapping);
    assert_eq!(device(&found).health, Health::Repaired);
    let said = found.warnings().concat();
    assert!(said.contains("10 commands") && said.contains("1.00 ms in all was cut"), "{said}");
}

/// As on clvk without timers.
#[test]
fn a_batch_that_shares_one_time_is_not_measured() {
    let text = "
        repeat 10
            clEnqueueNDRangeKernel first kernel runs=4ms
            clEnqueueNDRangeKernel first kernel runs=1ms
            clEnqueueReadBuffer first data blocking
    ";
    let batched = |model: &Model, id: CommandId, kind| {
        let ([queued, submitted, ..], head) = (raw(model, id), id - id.index() % 3);
        match kind {
            Kind::Kernel => [queued, submitted, raw(model, head)[2], raw(model, head + 1)[3]],
            _ => raw(model, id),
        }
    };
    let [found, _] = with(|| model_of(text), batched);
    assert_eq!(
        (device(&found).health, &device(&found).faults),
        (Health::Unusable, &vec![(Fault::Shared, 20)])
    );
}

/// As on Intel's runtime with no GPU, where the first answer is other garbage than the rest.
#[test]
fn an_instant_among_false_times_makes_no_clock() {
    let text = "repeat 10\n    clEnqueueWriteBuffer first data runs=5ms\n    clFinish first";
    let garbage = |model: &Model, id: CommandId, _| match raw(model, id) {
        [queued, submitted, ..] if id == 0 => [queued, submitted, submitted, submitted],
        [queued, submitted, ..] => [queued, submitted, 1 << 60, 1 << 60],
    };
    let [found, _] = with(|| model_of(text), garbage);
    assert_eq!(device(&found).health, Health::Unusable, "{:?}", device(&found));
}

#[test]
fn a_clock_that_stands_still_for_the_work_alone_is_unusable() {
    let stuck = |model: &Model, id, kind| match (kind, raw(model, id)) {
        (Kind::Barrier | Kind::Map | Kind::Unmap, times) => times,
        (_, [queued, submitted, ..]) => [queued, submitted, 1 << 40, (1 << 40) + 9],
    };
    let instant = |model: &Model, id, _| [raw(model, id)[0]; 4];
    for [found, _] in [with(|| rounds("5ms"), stuck), with(|| rounds("5ms"), instant)] {
        assert_eq!(device(&found).health, Health::Unusable, "{:?}", device(&found));
        assert_eq!(found.clock.fault(2.into()), Some(Fault::Constant));
    }
}
