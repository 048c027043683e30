//! How the graph and the checks grow, on shapes that make a naive search quadratic.
//! `cargo bench --bench check [SHAPE]`

#[cfg(unix)]
#[path = "../tests/suite/support/mod.rs"]
mod support;

#[cfg(unix)]
fn main() {
    const SHAPES: [(&str, usize); 8] = [
        ("ping_pong", 1_000_000),
        ("growing_table", 1_000_000),
        ("far_readers", 1_000_000),
        ("many_finishes", 1_000_000),
        ("racing", 1_000_000),
        ("racing_queues", 1_000_000),
        ("relay", 30_000),
        ("wide", 10_000),
    ];
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    println!("shape           commands  queues  read ms  order ms  check ms  / read  / a tenth");
    for (shape, size) in SHAPES.into_iter().filter(|it| only.as_ref().is_none_or(|o| o == it.0)) {
        let (_, [_, small_graph, small_check]) = measure(shape, size / 10);
        let ([commands, queues], [read, graph, check]) = measure(shape, size);
        let (to_read, growth) =
            ((graph + check) / read, (graph + check) / (small_graph + small_check));
        println!(
            "{shape:<14}{commands:>10}{queues:>8}{read:>9.0}{graph:>10.0}{check:>10.0}\
             {to_read:>8.1}{growth:>11.1}"
        );
    }
}

/// Commands and queues, then the best of three times in ms to read, to build the graph and fit the
/// clocks, and to check.
#[cfg(unix)]
fn measure(shape: &str, size: usize) -> ([usize; 2], [f64; 3]) {
    fn timed<T>(best: &mut f64, work: impl FnOnce() -> T) -> T {
        let start = std::time::Instant::now();
        let result = work();
        *best = best.min(start.elapsed().as_secs_f64() * 1e3);
        result
    }
    let arguments = [shape, &size.to_string()];
    let recording = support::record(support::Driver::Test, "programs/check/scale.c", &arguments);
    let (recording, mut counts, mut best) = (recording.succeeded(), [0; 2], [f64::MAX; 3]);
    for _ in 0..3 {
        drop(timed(&mut best[0], || recording.model()));
        let analysis = timed(&mut best[1], || clweave::Analysis::open(&recording.trace).unwrap());
        let (checked, model) = (timed(&mut best[2], || analysis.check()), &analysis.model);
        assert_eq!(checked.findings.len(), usize::from(shape.starts_with("racing")));
        assert!(checked.notes.iter().all(|note| !note.contains("budget")), "{:?}", checked.notes);
        counts = [model.commands.len(), model.queues.len()];
    }
    (counts, [best[0], best[1] - best[0], best[2]])
}

#[cfg(not(unix))]
fn main() {
    eprintln!("this benchmark needs the test driver as an ICD, which is built only on Unix");
}
