//! What a call's stack costs. Only `--stacks full` gives a setter one, so the same cheap call can be
//! timed with and without, free of a launch's noise.

use crate::run::{Bench, median, succeed};
use std::path::Path;
use std::process::Command;

pub fn cost(bench: &Bench) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let (native, script) = (folder.path().join("sites"), root.join("benches/recording/sites.py"));
    let mut compiler = Command::new("cc");
    compiler.current_dir(root).args(["-g", "-O2", "-Itests/cases", "benches/recording/sites.c"]);
    succeed(compiler.args(["-lOpenCL", "-o"]).arg(&native));

    println!("\n{:<26}{:>10}{:>10}{:>10}", "A call from, in ns", "no stack", "stack", "added");
    let programs: [(_, &[&Path]); 2] = [
        ("10 native frames", &[&native]),
        ("5 Python frames", &["/usr/bin/python3".as_ref(), &script]),
    ];
    for (name, program) in programs {
        let each = |stacks| {
            let mut record = bench.clweave(&["record", "--stacks", stacks, "--"]);
            succeed(record.args(program)).0.trim().parse::<f64>().expect("the program reports")
        };
        let rounds = (0..bench.options.rounds.max(1)).map(|_| (each("caller"), each("full")));
        let (without, with) = rounds.unzip();
        let [without, with] = [without, with].map(median);
        println!("{name:<26}{without:>10.0}{with:>10.0}{:>10.0}", with - without);
    }
}
