//! What the shim finds out for the sake of advice, in real processes.

use crate::support::{Driver, program, record, record_with, test_on};
use clweave::model::{Fingerprint, Model};
use std::collections::BTreeSet;

fn uploads(model: &Model) -> Vec<Fingerprint> {
    model.calls.indices().filter_map(|call| model.facts.uploads.get(&call).copied()).collect()
}

/// How many uploads have a fingerprint, how many samples and whole hashes differ, and how many
/// were hashed whole.
fn counts(options: &[&str], mode: &str) -> [usize; 4] {
    let run = record_with(Driver::Test, options, &[], program("cases/same_upload.c"), &[mode]);
    let all = uploads(&run.succeeded().model());
    let wholes = Vec::from_iter(all.iter().filter_map(|it| it.whole));
    let samples = BTreeSet::from_iter(all.iter().map(|it| it.sample));
    [all.len(), samples.len(), BTreeSet::from_iter(&wholes).len(), wholes.len()]
}

#[test]
fn a_few_repeated_uploads_are_hashed_whole() {
    assert_eq!(counts(&[], "write"), [60, 1, 1, 3]);
    assert_eq!(counts(&[], "create"), [60, 1, 1, 3]);
    assert_eq!(counts(&[], "changed"), [60, 1, 2, 2]);
    assert_eq!(counts(&["--watch-host-data"], "create"), [60, 1, 1, 60]);
}

#[test]
fn hashes_differ_from_run_to_run_and_are_in_no_output() {
    let [one, other] =
        [(); 2].map(|()| record(Driver::Test, "cases/same_upload.c", &["mended"]).succeeded());
    let sample = uploads(&one.model())[0].sample;
    assert_ne!(sample, uploads(&other.model())[0].sample);
    assert_ne!(one.model().facts.builds[0].key, other.model().facts.builds[0].key);
    for output in [one.export(), one.json("report", &["--json"])] {
        assert!(!output.to_string().contains(&sample.to_string()));
    }
}

#[test]
fn builds_are_alike_only_with_the_same_options() {
    for (mode, different) in [("same", 1), ("context", 1), ("options", 12)] {
        let model = record(Driver::Test, "cases/rebuild_loop.c", &[mode]).succeeded().model();
        let keys = Vec::from_iter(model.facts.builds.iter().map(|build| build.key));
        assert_eq!((keys.len(), BTreeSet::from_iter(keys).len()), (12, different), "{mode}");
    }
}

#[test]
fn reads_into_fresh_memory_are_told_from_the_rest() {
    for (mode, fresh) in [("kept", 5), ("mended", 0)] {
        let model = record(Driver::Test, "cases/cold_destination.c", &[mode]).succeeded().model();
        let shares = Vec::from_iter(model.facts.absent_pages.into_values());
        assert_eq!(shares, vec![1.0; fresh], "{mode}");
    }
}

#[test]
fn a_sample_shows_how_much_of_a_map_was_written() {
    for (mode, words) in [("all", u32::MAX), ("part", 0xffff)] {
        let model = record(Driver::Test, "cases/write_map.c", &[mode]).succeeded().model();
        let same = model.facts.written_words.values().filter(|&&written| written == words);
        assert!(same.count() >= 100, "{mode}: {:x?}", model.facts.written_words);
    }
}

test_on!(a_cpu_shares_memory_and_gives_its_kernels_limits: Pocl, Intel);
fn a_cpu_shares_memory_and_gives_its_kernels_limits(driver: Driver) {
    let facts = record(driver, "cases/row_writes.c", &["mended"]).succeeded().model().facts;
    assert!(facts.discrete.is_empty());
    let limits = Vec::from_iter(facts.limits.into_values());
    assert_eq!(limits.len(), 1);
    assert!((1..=limits[0].largest_group).contains(&limits[0].multiple), "{limits:?}");
    assert!(!limits[0].has_required_size && limits[0].local_bytes == 0, "{limits:?}");
}
