//! What a job of many ranks costs to sum up, against a small one.

use crate::run::{Bench, succeed};
use crate::scale::cost;

pub fn summary(bench: &Bench) {
    println!();
    let commands = bench.options.rank_commands.to_string();
    let traces = Vec::from_iter((0..1000).map(|rank| {
        let mut record = bench.clweave(&["record", "-o", "rank-{rank}.clweave", "--"]);
        record.env("PMI_RANK", rank.to_string()).arg(&bench.workload);
        succeed(record.args(["mixed", &commands, "1"]));
        format!("rank-{rank}.clweave")
    }));
    for line in ["report", "report --json"] {
        let [(_, few), (seconds, mib)] = [10, traces.len()].map(|ranks| {
            let mut command = bench.clweave(&Vec::from_iter(line.split(' ')));
            command.args(&traces[..ranks]);
            cost(command)
        });
        println!(
            "{line} of 1,000 ranks with {commands} commands each: {seconds:.1} s, {mib:.0} MiB ({:.1} times ten ranks')",
            mib / few
        );
    }
}
