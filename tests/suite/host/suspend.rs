//! The host's clock, on a machine whose suspend, cycle counter and clock sources are imitated.
#![cfg(target_arch = "x86_64")]

use crate::support::*;
use clweave::model::Function;

/// Checks each wait against the program's own readings. Gives the notes, and how often the counter
/// was read.
#[track_caller]
fn run(counter: &str, sources: &str, timing: &str) -> (String, i64) {
    const SLACK_NS: i64 = 2_000_000;
    let program = compile("programs/host/suspended.c", "suspended", &["-rdynamic", "-lOpenCL"]);
    let environment = [("CLOCK_SOURCES", sources), ("TEST_DRIVER_COMMANDS", "fill=40ms")];
    let options = ["--timing", timing];
    let run = record_with(Driver::Test, &options, &environment, program, &[counter]).succeeded();
    let said = Vec::from_iter(run.stdout().split_whitespace().map(|it| it.parse::<i64>().unwrap()));
    let model = run.model();
    let waits = Vec::from_iter(model.calls.iter().filter(|it| it.function == Function::clFinish));
    assert_eq!(waits.len(), 6);
    for (wait, own) in waits.iter().zip(said.chunks(2)) {
        let around = own[0] - SLACK_NS..own[1] + SLACK_NS;
        let times = [wait.start, wait.end().unwrap()].map(|time| model.origin as i64 + time);
        assert!(times.iter().all(|it| around.contains(it)), "{counter}: {times:?}, not {own:?}");
    }
    (run.export()["notes"].to_string(), said[12])
}

#[test]
fn time_asleep_is_left_out_and_told_whatever_the_counter_does() {
    for counter in ["runs-on", "stops", "restarts"] {
        for timing in ["all", "off"] {
            let (notes, reads) = run(counter, "tsc/tsc hpet", timing);
            assert!(notes.contains("The machine slept for 3600 s") && reads > 0, "{notes}");
        }
    }
    assert!(run("runs-on", "hpet/hpet", "all").0.contains("The machine slept for 3600 s"));
    assert!(!run("awake", "tsc/tsc hpet", "all").0.contains("slept"));
}

#[test]
fn a_counter_that_the_kernel_has_dropped_is_never_read() {
    for sources in ["hpet/hpet acpi_pm", "acpi_pm/tsc acpi_pm", "kvm-clock/kvm-clock acpi_pm", "/"]
    {
        assert_eq!(run("awake", sources, "all").1, 0, "{sources}");
    }
    // Where the kernel only prefers its hypervisor's clock, the processor's word counts.
    let is_invariant = std::arch::x86_64::__cpuid(0x8000_0007).edx & 1 << 8 != 0;
    assert_eq!(run("awake", "kvm-clock/kvm-clock tsc acpi_pm", "all").1 > 0, is_invariant);
}
