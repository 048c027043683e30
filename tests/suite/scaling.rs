//! Outputs whose work must grow in step with the trace. Valgrind counts the instructions.

use crate::support::*;
use crate::tests::scenario::scenario;
use std::process::Command;

fn instructions(trace: &TraceFile, line: &str) -> f64 {
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=counts", CLWEAVE]);
    succeed(valgrind.args(line.split(' ')).current_dir(&trace.folder));
    let counts = std::fs::read_to_string(trace.folder.path().join("counts")).unwrap();
    counts.rsplit_once("summary:").unwrap().1.trim().parse().unwrap()
}

/// What each further item costs must hardly depend on how many there are.
#[track_caller]
fn assert_linear(line: &str, size: usize, text: impl Fn(usize) -> String) {
    let sizes = [size / 10, size / 2, size];
    let counts = sizes.map(|size| instructions(&scenario(&[&text(size)]), line));
    let [early, late] =
        [0, 1].map(|at| (counts[at + 1] - counts[at]) / (sizes[at + 1] - sizes[at]) as f64);
    assert!(late < 1.1 * early, "each of the first takes {early:.0}, and each later one {late:.0}");
}

#[test]
fn a_whole_report_is_linear_in_queues() {
    // Each queue waits on the one before, and the last on all.
    assert_linear("report --all", 400, |queues| {
        let queue = |index: usize| {
            let first = if index + 1 == queues { 0 } else { index.saturating_sub(1) };
            let earlier = String::from_iter((first..index).map(|it| format!(" e{it}")));
            let marker = format!("e{index} = clEnqueueMarkerWithWaitList q{index}{earlier}");
            format!("q{index} = clCreateCommandQueue\n{marker}\n")
        };
        (0..queues).map(queue).collect::<String>() + &format!("clFinish q{}", queues - 1)
    });
}

#[test]
fn dot_is_linear_in_ranges() {
    assert_linear("export --format dot --limit 100000", 1000, |steps| {
        format!(
            "
            queue = clCreateCommandQueue
            range run
                repeat {steps}
                    range step
                        clEnqueueMarkerWithWaitList queue
            clFinish queue"
        )
    });
}
