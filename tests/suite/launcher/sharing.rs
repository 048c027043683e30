//! Ranks and other runs that are given the same name.

use super::*;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

/// Starts a run that makes its commands and then waits for the end of its input.
fn begin(folder: &Path, rank: Option<u32>, rounds: u32) -> Child {
    let mut command = recorder(folder, &[], &format!("$0 work {rounds}; echo; cat"));
    command.envs(rank.map(|rank| ("PMIX_RANK", rank.to_string())));
    let mut run =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(run.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    run
}

fn end(mut run: Child) {
    assert!(run.wait().unwrap().success());
}

#[test]
fn ranks_that_share_a_name_each_get_their_own() {
    let (folder, meeting) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    // The ranks wait for each other, as `MPI_Init` has them do.
    let script =
        r#"$0 work rank; touch "$1/$$"; until [ $(ls "$1" | wc -l) = $2 ]; do sleep 0.01; done"#;
    for met in ["3", "6"] {
        let mut mpirun = Driver::Test.command("mpirun");
        mpirun.current_dir(&folder).args(crate::tests::children::MPIRUN).arg(CLWEAVE);
        mpirun.args(recorder(folder.path(), &[], script).get_args());
        succeed(mpirun.arg(meeting.path()).arg(met));
    }
    let of = |rank| {
        format!("trace.rank-{rank}.clweave={0} trace.rank-{rank}.clweave.old={0}", 2 * rank + 2)
    };
    assert_eq!(traces(folder.path()), [0, 1, 2].map(of).join(" "));
}

#[test]
fn the_last_rank_to_end_gets_its_own_name_too() {
    let folder = tempfile::tempdir().unwrap();
    end(begin(folder.path(), Some(0), 5));
    [1, 0].map(|rank| begin(folder.path(), Some(rank), rank + 1)).into_iter().for_each(end);
    assert_eq!(
        traces(folder.path()),
        "trace.rank-0.clweave=2 trace.rank-0.clweave.old=10 trace.rank-1.clweave=4"
    );
}

#[test]
fn ranks_that_run_in_turn_lose_nothing() {
    let folder = tempfile::tempdir().unwrap();
    (0..4).for_each(|rank| end(begin(folder.path(), Some(rank), rank + 1)));
    assert_eq!(
        traces(folder.path()),
        "trace.clweave=8 trace.rank-0.clweave=2 trace.rank-1.clweave=4 trace.rank-2.clweave=6"
    );
}

#[test]
fn runs_at_the_same_time_lose_nothing() {
    for rank in [None, Some(0)] {
        let folder = tempfile::tempdir().unwrap();
        end(begin(folder.path(), rank, 5));
        [1, 2, 3].map(|rounds| begin(folder.path(), rank, rounds)).into_iter().for_each(end);
        assert_eq!(
            traces(folder.path()),
            "trace.clweave=2 trace.clweave.old=10 trace.run-2.clweave=4 trace.run-3.clweave=6"
        );
    }
}

#[test]
fn a_rank_that_is_alone_with_its_name_keeps_it() {
    let folder = tempfile::tempdir().unwrap();
    // The logs of a killed job are no rival.
    recorder(folder.path(), &["-o", "out"], "kill -9 $PPID").env("PMI_RANK", "7").output().unwrap();
    for rank in ["0", "0", "2"] {
        let mut shell = recorder(folder.path(), &["-o", "out"], "$0 work 1");
        shell.env("SLURM_PROCID", rank).env("SLURM_NTASKS", "4");
        assert_says(&shell.output().unwrap(), 0, ": out (");
    }
}
