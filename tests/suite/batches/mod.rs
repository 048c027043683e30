//! A trace that is read in batches, or through a window, gives what a whole read does.

mod carried;
mod commands;
pub mod random;
mod waits;

use crate::support::TraceFile;
use crate::tests::scenario::scenario;
use clweave::batches::{Batches, Limits, Read, Reading, fold};
use clweave::check::{Checked, FindingKind};
use clweave::model::Model;
use clweave::trace::Trace;

/// Each finding with its count and its lines. Which instance describes it may differ.
fn outlines(model: &Model, checked: &Checked) -> Vec<String> {
    let outline = |it: &clweave::check::Finding| {
        let sites = it.places.iter().map(|place| model.site_of(place.call).to_string());
        let mut sites = Vec::from_iter(sites);
        sites.sort();
        format!("{} {} x{} {}", it.severity.name(), it.kind.name(), it.count, sites.join(" "))
    };
    // Repeats are folded by their headlines, which name the objects of that instance.
    let parts = checked.findings.iter().flat_map(|it| match it.parts.is_empty() {
        true => std::slice::from_ref(it),
        false => &it.parts,
    });
    let mut all = Vec::from_iter(parts.map(outline));
    all.sort();
    all.push(format!("{} calls, {} commands, {:?}", checked.calls, checked.commands, checked.gap));
    all
}

fn checked_in_batches(trace: &TraceFile, reading: &Reading) -> (usize, Vec<String>, Checked) {
    let trace = Trace::open(&trace.trace).unwrap();
    match fold(&trace, reading, &|_, _| {}, || 0, |count, _| *count += 1).unwrap() {
        Read::One(it) => (1, outlines(&it.model, &it.check()), it.check()),
        Read::Many { sum, last, checked } => (sum, outlines(&last.model, &checked), checked),
    }
}

/// Gives how many batches there were.
#[track_caller]
pub fn assert_same_findings(trace: &TraceFile, limits: Limits) -> usize {
    let (_, whole, _) = checked_in_batches(trace, &Reading::default());
    let (batches, parts, _) = checked_in_batches(trace, &Reading { limits, ..Reading::default() });
    let only = |one: &[String], other: &[String]| {
        Vec::from_iter(one.iter().filter(|it| !other.contains(it)).cloned())
    };
    assert_eq!(only(&parts, &whole), only(&whole, &parts), "{batches} batches, and whole");
    assert_eq!(parts.len(), whole.len());
    batches
}

fn seeds(count: u64) -> std::ops::Range<u64> {
    let first = std::env::var("CLWEAVE_SEED").map_or(0, |seed| seed.parse().unwrap());
    first..first + count
}

#[test]
fn random_programs_have_the_same_findings_in_tiny_batches() {
    let mut kinds = std::collections::BTreeSet::new();
    for seed in seeds(40) {
        println!("seed {seed}");
        let trace = scenario(&[&random::text(seed, 250)]);
        let batches = assert_same_findings(&trace, Limits::tiny(2 + seed as usize % 7));
        assert!(batches > 5, "{batches} batches");
        kinds.extend(
            clweave::Analysis::new(trace.model()).check().findings.iter().map(|it| it.kind),
        );
    }
    use FindingKind::*;
    let expected = [Race, PossibleRace, MissingFlush, UninitializedRead, MissingUnmap, Leak];
    assert!(expected.iter().chain(&[FailedCall, Unfinished]).all(|it| kinds.contains(it)));
}

/// Each call and command as outputs show it.
fn rows(model: &Model) -> Vec<String> {
    let span = model.part.span();
    let calls = model.recorded_calls().filter(|it| (span.0..span.1).contains(&it.call.start));
    let row = |it: clweave::model::RecordedCall| {
        let command = model.command_of(it.row).map(|id| {
            let command = &model.commands[id];
            let awaited = model.events(command.wait_list).iter();
            let awaited =
                awaited.map(|&it| clweave::graph::Node::from(it).label(model).to_string());
            let touched = model.access_sets[command.accesses].iter();
            let touched = touched.map(|it| (model.number(it.memory), it.region, it.mode));
            let (awaited, touched) = (Vec::from_iter(awaited), Vec::from_iter(touched));
            format!("{} {} {awaited:?} {touched:?}", model.number(id), model.label(id))
        });
        let (call, site) = (it.call, model.site_of(it.row));
        format!(
            "{} {:?} {} {:?} {site} {command:?}",
            it.number,
            call.function,
            call.start,
            call.end()
        )
    };
    calls.map(row).collect()
}

#[test]
fn each_call_is_in_one_batch_with_its_own_number_and_objects() {
    for seed in seeds(10) {
        let file = scenario(&[&random::text(seed, 250).replace("CL_MEM_READ_ONLY", "")]);
        let trace = Trace::open(&file.trace).unwrap();
        let limits = Limits { behind: seed as usize % 2 * 1000, ..Limits::tiny(5) };
        let batches = Batches::new(&trace, &Reading { limits, ..Reading::default() });
        let models = Vec::from_iter(batches.map(|batch| batch.unwrap().model));
        let all = Vec::from_iter(models.iter().flat_map(rows));
        let whole = rows(&file.model());
        all.iter().zip(&whole).for_each(|(row, same)| assert_eq!(row, same, "seed {seed}"));
        assert_eq!(all.len(), whole.len());
        assert!(models.len() > 5);
    }
}
