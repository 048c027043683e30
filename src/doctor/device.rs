//! What is tried on each device, and the cure for each failure.

use super::probe::{Call, Costs, DeviceFacts, Place, Question, Trial};
use super::{Check, Device, Doctor};
use crate::Analysis;
use crate::clock::{DeviceClock, Health};
use crate::model::Model;
use crate::record::Timing;
use crate::render::words::duration;
use std::collections::BTreeSet;

const UPDATE: &str = "update the driver, and report it to its makers if that does not help";
const RECORDING: &str = "check that TMPDIR has room and that ~/.cache is not mounted noexec; \
                         otherwise this is a fault in clweave, to be reported with this table";

impl Doctor {
    pub(super) fn device(
        &self,
        place: Place,
        platform_version: &str,
        facts: &DeviceFacts,
    ) -> Device {
        let old = is_before_1_2(platform_version) || is_before_1_2(&facts.version);
        let transfer = || self.check(place, Trial::Transfer, "commands", UPDATE);
        let mut checks = vec![no_hardware(facts).unwrap_or_else(transfer)];
        // Every other probe would fail in the same way, and blame a call that is not at fault.
        if checks[0].ok {
            checks.extend(Call::ALL.map(|call| self.call(place, call, old)));
            checks.push(self.out_of_order(place, facts, old));
            // The workloads make only those marker calls that have just worked.
            let works = |name| checks.iter().any(|check| check.ok && check.name == name);
            let markers = Call::ALL.into_iter().filter(|call| works(call.name())).collect();
            checks.extend([self.clock(place, markers), self.cost(place)]);
        }
        let DeviceFacts { name, version, driver, .. } = facts.clone();
        Device { name, version, driver, checks }
    }

    fn check(&self, place: Place, trial: Trial, name: &str, cure: &str) -> Check {
        match self.ask::<()>(&Question::Device(place, trial)) {
            Ok(()) => Check::passed(name, "works"),
            Err(failure) => Check::failed(name, failure, cure),
        }
    }

    fn call(&self, place: Place, call: Call, old: bool) -> Check {
        let cure = match (call, old) {
            (Call::MarkerWithWaitList | Call::BarrierWithWaitList, _) => {
                "use clEnqueueMarker and clEnqueueWaitForEvents, or let clweave-sync choose"
            }
            (_, true) => "put the event in the next command's wait list, or wait on the host",
            (_, false) => {
                "use the WithWaitList calls, or let clweave-sync choose; run an unchanged program \
                 with `clweave record --translate-legacy`"
            }
        };
        if old && matches!(call, Call::MarkerWithWaitList | Call::BarrierWithWaitList) {
            return Check::failed(call.name(), "absent before OpenCL 1.2", cure);
        }
        self.check(place, Trial::Call(call), call.name(), cure)
    }

    fn out_of_order(&self, place: Place, facts: &DeviceFacts, old: bool) -> Check {
        const NAME: &str = "out-of-order queues";
        const CURE: &str = "use several in-order queues, joined by events";
        if !facts.out_of_order {
            return Check::failed(NAME, "the device has none", CURE);
        }
        let marker = if old { Call::Marker } else { Call::MarkerWithWaitList };
        self.check(place, Trial::OutOfOrder(marker), NAME, CURE)
    }

    /// Judged from a recording, so that the verdict is the one that reports will give.
    fn clock(&self, place: Place, markers: Vec<Call>) -> Check {
        const UNTIMED: &str = "the graph, `check` and the order view need no clock; \
                               for device times, use another driver or a later version";
        let model = match self
            .ask_recorded::<()>(&Question::Device(place, Trial::Clock(markers)), Timing::All)
        {
            Ok(((), model)) => model,
            Err(failure) => return Check::failed("clock", failure, UNTIMED),
        };
        let analysis = Analysis::new(model);
        let Some(device) = analysis.model.devices.indices().next() else {
            return Check::failed("clock", "not judged, since nothing was recorded", RECORDING);
        };
        let found = analysis.clock.device(device);
        let flaws = format!("{}: {}", found.health.name(), flaws(&analysis, found).join("; "));
        match (found.health, found.uncertainty) {
            (Health::Ok, Some(within)) => Check::passed(
                "clock",
                format!("sound; fits the host's within {}", duration(within)),
            ),
            (Health::Repaired, _) => Check::failed(
                "clock",
                flaws,
                "none is needed: clweave mends or sets aside such times, and marks what it infers. \
                 Do not trust them in your own clGetEventProfilingInfo calls",
            ),
            _ => Check::failed("clock", flaws, UNTIMED),
        }
    }

    fn cost(&self, place: Place) -> Check {
        let question = Question::Device(place, Trial::Cost);
        let alone: Costs = match self.ask(&question) {
            Ok(costs) => costs,
            Err(failure) => {
                return Check::failed(
                    "recording",
                    format!("unrecorded, the test {failure}"),
                    UPDATE,
                );
            }
        };
        let recorded = |timing| self.ask_recorded::<Costs>(&question, timing);
        let sampled = || Some(recorded(Timing::Sampled).ok()?.0.command_ns);
        match recorded(Timing::All) {
            Ok((recorded, model)) => judge_recording(&alone, &recorded, &model, sampled),
            Err(failure) => Check::failed("recording", failure, RECORDING),
        }
    }
}

/// Intel's GPU runtime can write its commands to a file or a simulator, and then offers a device that
/// the machine need not have.
fn no_hardware(facts: &DeviceFacts) -> Option<Check> {
    /// The kinds of receiver that use the GPU.
    const HARDWARE: [i64; 3] = [-1, 0, 3];
    let setting = |name| std::env::var(name).ok()?.trim().parse::<i64>().ok();
    let receiver = setting("SetCommandStreamReceiver").filter(|it| !HARDWARE.contains(it))?;
    (facts.version.contains(" NEO") && setting("NEOReadDebugKeys")? != 0).then(|| {
        Check::failed(
            "commands",
            format!(
                "Intel's runtime is in its no-hardware mode (SetCommandStreamReceiver={receiver}): \
                 it takes commands, but no GPU runs them"
            ),
            "to use a GPU, unset NEOReadDebugKeys and SetCommandStreamReceiver. As it is, the graph \
             and `check` work, but kernels' results and times mean nothing",
        )
    })
}

/// What is wrong with a clock, and for which calls.
fn flaws(Analysis { model, clock, .. }: &Analysis, found: &DeviceClock) -> Vec<String> {
    let faults = found.faults.iter().map(|&(fault, count)| {
        let hit = model.commands.indices().filter(|&id| clock.fault(id) == Some(fault));
        let calls: BTreeSet<_> = hit.map(|id| model.call_of(id).function.name()).collect();
        let calls = if count == model.commands.len() {
            vec!["every command"]
        } else {
            Vec::from_iter(calls)
        };
        format!("{} times for {}", fault.name(), calls.join(", "))
    });
    let wraps = found.wrapped_bits.map(|bits| format!("it wraps at {bits} bits"));
    let jumps = (found.steps > 0).then(|| "it jumps".into());
    let flaws: Vec<_> = wraps.into_iter().chain(jumps).chain(faults).collect();
    if !flaws.is_empty() {
        return flaws;
    }
    let of_device = found.notes.iter().map(ToString::to_string);
    model.diagnostics.sentences().into_iter().chain(of_device).collect()
}

/// `sampled` gives the time of a tiny command when few are timed.
fn judge_recording(
    alone: &Costs,
    recorded: &Costs,
    model: &Model,
    sampled: impl FnOnce() -> Option<i64>,
) -> Check {
    if model.commands.len() != recorded.commands {
        let detail = format!("saw {} of {} commands", model.commands.len(), recorded.commands);
        return Check::failed("recording", detail, RECORDING);
    }
    let detail = format!(
        "adds {} to a call; a tiny command takes {} alone and {} timed",
        duration((recorded.call_ns - alone.call_ns).max(0)),
        duration(alone.command_ns),
        duration(recorded.command_ns),
    );
    // Twice as long, and by more than the noise of a quick driver.
    let is_dear = |ns: i64| ns > 2 * alone.command_ns && ns > alone.command_ns + 4_000;
    if !is_dear(recorded.command_ns) {
        return Check::passed("recording", detail);
    }
    // What a profiling queue costs as such remains, unless the shim can switch that off.
    let half_way = alone.command_ns.midpoint(recorded.command_ns);
    match sampled() {
        Some(sampled) if sampled > half_way => Check::failed(
            "recording",
            format!("timing is dear: {detail}; {} if one in 16 is timed", duration(sampled)),
            "timing fewer commands does not help here, and reports cannot take this cost out. \
             Record a program of many short commands with `--timing off`",
        ),
        _ => Check::failed(
            "recording",
            format!("timing is dear: {detail}"),
            "none is needed: by default clweave times only as many commands as fit its --budget. \
             `--timing all` slows a program of many short commands",
        ),
    }
}

fn is_before_1_2(version: &str) -> bool {
    matches!(version.split_whitespace().nth(1), Some("1.0" | "1.1"))
}
