//! A test for your own program, on the clweave library: no races, and uploads overlap compute.
//!
//! In your project, call `assert_well_pipelined` from a `#[test]`. Here `main` calls it:
//!
//! ```text
//! cargo build --examples
//! target/debug/examples/own_test target/debug/examples/pipeline --mended
//! ```

use clweave::Analysis;
use clweave::check::FindingKind;
use clweave::clock::{Quality, Times};
use clweave::model::Kind;
use clweave::record::{Options, record};
use std::process::Command;

fn assert_well_pipelined(program: Command) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let recorded = record(program, &Options::new(folder.path().join("run.clweave")))?;
    assert!(recorded.status.success(), "the program ended with {}", recorded.status);
    let analysis = Analysis::open(&recorded.path)?;
    assert!(analysis.warnings().is_empty(), "the trace is in doubt: {:?}", analysis.warnings());

    let checked = analysis.check();
    assert_eq!(checked.gap, None, "the trace cannot vouch for the run: {:?}", checked.notes);
    for finding in checked.findings {
        let race = matches!(finding.kind, FindingKind::Race | FindingKind::PossibleRace);
        assert!(!race, "there is a race: {}", finding.message);
    }

    let (uploads, kernels) = (measured(&analysis, Kind::Write), measured(&analysis, Kind::Kernel));
    let during_a_kernel = |upload: &&Times| {
        kernels.iter().any(|kernel| kernel.start < upload.end && upload.start < kernel.end)
    };
    let overlapping = uploads.iter().filter(during_a_kernel).count();
    assert!(overlapping > 0, "none of the {} uploads overlaps a kernel", uploads.len());
    println!("no races; {overlapping} of {} uploads overlap a kernel", uploads.len());
    Ok(())
}

/// When the commands of one kind ran, for those that the device timed.
fn measured(Analysis { model, clock, .. }: &Analysis, kind: Kind) -> Vec<Times> {
    let of_kind = model.commands.indices().filter(|&id| model.commands[id].kind == kind);
    let timed = of_kind.filter(|&id| clock.quality(id) == Quality::Measured);
    timed.filter_map(|id| clock.times(id)).collect()
}

fn main() -> anyhow::Result<()> {
    let mut words = std::env::args_os().skip(1);
    let Some(program) = words.next() else { anyhow::bail!("usage: own_test PROGRAM [ARGS...]") };
    let mut program = Command::new(program);
    program.args(words);
    assert_well_pipelined(program)
}
