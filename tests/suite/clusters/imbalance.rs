//! `report` of the ranks of a job.

use super::*;
use crate::support::snapshot::assert_snapshot;
use serde_json::json;

/// The least, the mean and the most in ms, and who has that.
#[track_caller]
fn spread(it: &Value) -> [i64; 4] {
    [ms(&it["least_ns"]), ms(&it["mean_ns"]), ms(&it["most_ns"]), it["most_on"].as_i64().unwrap()]
}

#[track_caller]
fn imbalance(job: &Job, name: &str) -> Value {
    assert_snapshot(&format!("clusters/{name}"), &job.text("report"));
    job.json("report --json")["imbalance"].take()
}

#[test]
fn ranks_that_wait_for_each_other_differ_only_on_their_devices() {
    let job = Job::of([2, 2, 10, 2].map(|runs| steps(40, runs, 11)));
    let found = imbalance(&job, "in-step");
    assert_eq!(spread(&found["total"]), [80, 160, 400, 2]);
    assert_eq!(json!([found["in_step"], found["work"]]), json!([true, "device"]));
    assert_eq!(Vec::from_iter(list(&found["iterations"]).iter().map(spread)), [[2, 4, 10, 2]; 40]);
    assert_eq!(spread(&found["kernels"][0]["time"]), [80, 160, 400, 2]);
    assert_eq!(crate::tests::json_schemas::faults("report", &[job.json("report --json")]), "");

    let in_batches = succeed(job.command("report --json").env("CLWEAVE_BATCH", "12"));
    let in_batches = &serde_json::from_str::<Value>(&in_batches).unwrap()["imbalance"];
    assert_eq!(spread(&in_batches["total"]), [80, 160, 400, 2]);
    assert_eq!(
        Vec::from_iter(list(&in_batches["iterations"]).iter().map(spread)),
        [[2, 4, 10, 2]; 40]
    );
}

#[test]
fn work_that_moves_from_rank_to_rank_shows_only_by_iteration() {
    let job = Job::of([[9, 1], [1, 9]].map(|runs| runs.map(|it| steps(10, it, 10)).concat()));
    let found = imbalance(&job, "moving");
    assert_eq!(
        (spread(&found["total"])[..3].to_vec(), ms(&found["iterations_excess_ns"])),
        (vec![100; 3], 80)
    );
    assert_eq!([0, 19].map(|at| spread(&found["iterations"][at])), [[1, 5, 9, 0], [1, 5, 9, 1]]);
}

#[test]
fn only_loops_of_one_count_are_compared_and_a_missing_kernel_counts_as_none() {
    let once = "clEnqueueNDRangeKernel queue halo runs=90ms\nclFinish queue\n";
    let lost = steps(20, 1, 5) + "lost\nclFinish queue\n";
    let job = Job::of([&steps(20, 4, 5), &steps(20, 2, 3), &steps(30, 4, 5), once, "", &lost]);
    let found = imbalance(&job, "unlike");
    let counts = json!([found["traces"], found["traces_in_iterations"], found["in_step"]]);
    assert_eq!((counts, list(&found["iterations"]).len()), (json!([4, 2, false]), 20));
    assert_eq!(spread(&found["total"]), [40, 83, 120, 2]);
    let halo = &found["kernels"][0];
    assert_eq!(
        (json!([halo["name"], halo["traces"]]), spread(&halo["time"])),
        (json!(["halo", 1]), [0, 23, 90, 3])
    );
}

#[test]
fn without_times_the_waits_stand_for_the_work_and_sampled_times_are_estimates() {
    let untimed =
        format!("timing off\n{}", steps(20, 8, 10).replace("@app.c:11", "untimed @app.c:11"));
    let found = imbalance(&Job::of([steps(20, 2, 10), untimed]), "untimed");
    assert_eq!(json!([found["work"], found["kernels"][0]["time"]]), json!(["blocked", null]));
    assert_eq!(spread(&found["total"]), [40, 100, 160, 1]);

    let some = steps(10, 8, 10) + &steps(10, 8, 10).replace("@app.c:11", "untimed @app.c:11");
    let found =
        imbalance(&Job::of([steps(20, 2, 10), format!("timing sampled\n{some}")]), "sampled");
    assert_eq!(json!([found["estimated"], found["kernels"][0]["estimated"]]), json!([true, true]));
    assert_eq!(spread(&found["total"]), [40, 100, 160, 1]);
}

#[test]
fn a_window_is_one_stretch_of_the_common_axis() {
    let job = Job::new().with(rank(0), &steps(10, 9, 10));
    let job = job.with(Place { late_ms: 50, ..rank(1) }, &steps(10, 9, 10));
    let job = job.with(Place { late_ms: 300, ..rank(2) }, &steps(10, 9, 10));
    let all = job.json("report --json --from 70ms --to 130ms");
    let each = |key| Vec::from_iter(list(&all["traces"]).iter().map(|it| ms(&it[key])));
    assert_eq!([each("start_ns"), each("device_ns")], [[0, 50, 300], [27, 54, 0]]);
    assert_says(&text(&job.run("report --from 5s").stderr), "nothing lies");
}

#[test]
fn runs_one_after_another_share_no_work() {
    let job = Job::new().with(Place::default(), &steps(10, 2, 10));
    let job = job.with(Place { late_ms: 200, ..Place::default() }, &steps(10, 9, 10));
    let all = job.json("report --json");
    assert_eq!(json!([all["imbalance"], all["traces"][1]["start_ns"]]), json!([null, 0]));
}

#[test]
fn many_ranks_fit_one_screen_with_the_odd_ones_on_it() {
    let job = Job::of((0..60).map(|rank| match rank {
        41 => steps(10, 9, 10),
        17 => steps(10, 1, 10),
        33 => steps(10, 4, 10) + "signal 11\n",
        _ => steps(10, 5, 10),
    }));
    let report = job.text("report");
    assert!(report.lines().count() <= 50, "{report}");
    assert_snapshot("clusters/many", &report);
    let has_row = |report: &str, rank| report.lines().any(|it| it.starts_with(&format!("{rank} ")));
    assert!([41, 17, 33].iter().all(|&rank| has_row(&report, rank)), "{report}");
    let whole = job.text("report --all");
    assert!((0..60).all(|rank| has_row(&whole, rank)), "{whole}");
}
