//! A real `mpirun` of four ranks that meet at a barrier, on the test driver.

use super::*;
use crate::tests::children::MPIRUN;
use crate::tests::outputs::private::inflated;
use serde_json::json;

#[test]
fn four_ranks_give_one_page_and_name_the_one_that_does_the_work() {
    let flags = ["-lOpenCL", "-l:libmpi.so.40"];
    let program = compile("programs/clusters/uneven.c", "uneven", &flags);
    let mut job = Job::new();
    let mut mpirun = Driver::Test.command("mpirun");
    mpirun.current_dir(&job.folder).env("TEST_DRIVER_COMMANDS", "add_one=2ms,*=100us");
    mpirun.args(MPIRUN.map(|word| if word == "3" { "4" } else { word }));
    mpirun.args("--mca pml ob1 --mca btl self,vader --mca mpi_yield_when_idle 1".split(' '));
    succeed(mpirun.args([CLWEAVE, "record", "--timing", "all", "-o", "{rank}", "--"]).arg(program));
    job.names = ["3", "1", "0", "2"].map(String::from).into();

    let viewed = job.run("view --no-open -o job.html");
    assert_says(&text(&viewed.stderr), "4 traces share the monotonic clock of one host");
    let page = inflated(std::fs::read_to_string(job.path("job.html")).unwrap());
    let lanes = [0, 1, 2, 3].map(|rank| page.find(&format!("rank {rank}: uneven")).unwrap());
    assert!(lanes.is_sorted());

    let found = &job.json("report --json")["imbalance"];
    assert_eq!(
        json!([found["total"]["most_on"], found["kernels"][0]["name"]]),
        json!([3, "add_one"])
    );
    assert_eq!(
        json!([found["kernels"][0]["least_count"], found["kernels"][0]["most_count"]]),
        json!([20, 80])
    );

    // Only on a true axis does no rank begin a step before all have ended the last.
    job.text("export -o job.parquet");
    let calls = "select function, start, \"end\", row_number() over (partition by rank, function \
                 order by start) as step from 'job.parquet/calls/*/*.parquet'";
    let pairs = format!(
        "with calls as ({calls}) select count(*), count(*) filter (fill.start < read.end) \
         from calls fill join calls read on fill.step = read.step + 1 \
         where fill.function = 'clEnqueueFillBuffer' and read.function = 'clEnqueueReadBuffer'"
    );
    assert_eq!(job.sql(&[&pairs]), [json!([[19 * 16, 0]])]);
}
