//! How much slower a program runs.

use crate::applications::{print_added, print_table};
use crate::run::{ALL, AUTO, Bench, OFF, SAMPLED, Way, least, median, succeed};

pub fn cheap(bench: &Bench) {
    let ways = bench.with_peer(&[Way::Alone, AUTO, Way::Paused]);
    for threads in [1, 2, 8] {
        // Enough to fill hundreds of chunks; fewer for a peer that takes microseconds for each.
        let count = |way| if way == Way::Peer { 200_000 } else { 4_000_000 } / threads;
        let ns = bench
            .interleaved(&ways, |way| bench.workload(way, "cheap", count(way), threads).ns_each);
        let ours = ns[1] - ns[0];
        print!("\nCheap call, {threads} threads: alone {:.1} ns; clweave adds {ours:.1} ns", ns[0]);
        print!(", and {:.1} ns while paused", ns[2] - ns[0]);
        if let Some(peer) = ns.get(3).map(|peer| peer - ns[0]) {
            print!("; the peer adds {peer:.0} ns, {:.1} times as much", peer / ours);
        }
    }
    println!();
}

pub fn commands(bench: &Bench) {
    // `auto` times the first 2,000 commands whatever that costs, so its figure depends on the count.
    const LONG_RUN: u64 = 100_000;
    const SHORT_RUN: u64 = 30_000;
    let ways = bench.with_peer(&[Way::Alone, Way::Floor, AUTO, ALL, SAMPLED, OFF, Way::Paused]);
    for kind in ["launch", "hop"] {
        let runs = bench.rounds(&ways, |way| {
            let count = if matches!(way, Way::Alone | AUTO) { LONG_RUN } else { SHORT_RUN };
            let each = bench.workload(way, kind, count, 1).ns_each;
            bench.keep_trace(kind, way);
            each / 1e3
        });
        let last_in_all = runs[3].last().copied().unwrap_or(0.0);
        let us =
            Vec::from_iter(runs.iter().map(|it| [median(it.clone()), least(it.iter().copied())]));
        print_table(&format!("Each {kind}"), &ways, &us);
        print_added(&bench.report(kind, ALL), (last_in_all - us[0][0]) * 1e3 * SHORT_RUN as f64);
    }
}

/// Neither program can be told to time its commands, so each is compared with itself alone. clpeak
/// does so anyway, and ffmpeg's floor can only be slower than that.
pub fn programs(bench: &Bench) {
    const FFMPEG: &str = "-v error -init_hw_device opencl=o:0.0 -filter_hw_device o -f lavfi \
        -i testsrc2=s=640x360:r=30:d=1 \
        -vf format=yuv420p,hwupload,avgblur_opencl=3,sobel_opencl,hwdownload,format=yuv420p -f md5 -";
    let ways = bench.with_peer(&[Way::Alone, AUTO, ALL, SAMPLED, OFF]);
    for (program, arguments) in [("clpeak", "-p 0 -d 0 --kernel-latency"), ("ffmpeg", FFMPEG)] {
        let wall = |way| succeed(bench.command(way, program).args(arguments.split(' '))).1;
        // The first run fills the driver's kernel cache.
        wall(Way::Alone);
        let seconds = bench.interleaved(&ways, wall);
        println!("\n{:<26}{:>10}{:>10}", format!("{program}, start to trace"), "s", "/ alone");
        for (way, whole) in ways.iter().zip(&seconds) {
            println!("{:<26}{whole:>10.3}{:>10.3}", way.name(), whole / seconds[0]);
        }
    }
}
