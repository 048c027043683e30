//! What the rest of a run shows about whether the kernels of a `possible-race` write.

use super::{assert_says, words};
use crate::tests::scenario::scenario;
use serde_json::Value;

/// `left` and `right` both take `table` and `out`, on two queues that nothing orders.
fn races(before: &str, arguments: &[&str], after: &str) -> Vec<Value> {
    let mut lines = vec![
        "one = clCreateCommandQueue",
        "other = clCreateCommandQueue",
        "table = clCreateBuffer CL_MEM_COPY_HOST_PTR",
        "out = clCreateBuffer",
        "hosts = clCreateBuffer CL_MEM_USE_HOST_PTR",
        "init = clCreateKernel arguments=global",
        before,
        "clFinish one",
    ];
    let launch = |arguments: &&str| {
        let set = |kernel: &str| {
            let each = arguments.split(' ').enumerate();
            let each =
                each.map(|(index, it)| format!("clSetKernelArg {kernel} arg_index={index} {it}\n"));
            format!("{kernel} = clCreateKernel\n{}", String::from_iter(each))
        };
        let both = "clEnqueueNDRangeKernel one left\nclEnqueueNDRangeKernel other right";
        format!("{}{}{both}\nclFinish one\nclFinish other", set("left"), set("right"))
    };
    let launches = Vec::from_iter(arguments.iter().map(launch)).join("\n");
    lines.extend([&launches, after]);
    let checked = scenario(&[&lines.join("\n")]).json("check", &["--json"]);
    let mut found = checked["findings"].as_array().unwrap().clone();
    found.retain(|it| it["kind"] == "possible-race");
    found
}

/// What each headline says after the lack of an order.
fn clauses(found: &[Value]) -> Vec<&str> {
    found.iter().map(|it| words(&it["message"]).split("orders them").nth(1).unwrap()).collect()
}

const READ_OUT: &str = "clEnqueueReadBuffer one out blocking @app.c:90";
const READ_TABLE: &str = "clEnqueueReadBuffer one table blocking @app.c:90";

#[test]
fn results_rank_above_an_unknown_and_that_above_an_input() {
    let found = races("", &["table", "hosts", "out"], READ_OUT);
    let expected = [", and nothing else fills it", "", ", but it is uploaded and never read back"];
    assert_eq!(clauses(&found), expected);
    assert_says(&found[0]["notes"].to_string(), &["a write is likely", "at app.c:90"]);
    assert_says(&found[2]["notes"].to_string(), &["less likely", "filled at its creation"]);
    assert!(found.iter().all(|it| it["severity"] == "warning"));
}

#[test]
fn a_harmless_argument_does_not_hide_a_written_one() {
    for arguments in ["table out", "out table"] {
        let found = races("", &[arguments], READ_OUT);
        assert_eq!(clauses(&found), [", and nothing else fills it"]);
        assert_says(words(&found[0]["message"]), &["buffer 1"]);
    }
}

#[test]
fn a_later_read_counts_only_if_nothing_else_can_have_written() {
    let alone = ", and it is read afterwards with no other writer";
    assert_eq!(clauses(&races("", &["table"], READ_TABLE)), [alone]);
    let rewritten = format!("clEnqueueWriteBuffer one table blocking\n{READ_TABLE}");
    assert_eq!(clauses(&races("", &["table"], &rewritten)), [""]);
    let found =
        races("clSetKernelArg init table\nclEnqueueNDRangeKernel one init", &["table"], READ_TABLE);
    assert_eq!(clauses(&found), [""]);
    assert_says(&found[0]["notes"].to_string(), &["another launch, of `init`, may"]);
    let init = "clSetKernelArg init table\nclEnqueueNDRangeKernel other init\nclFinish other";
    assert_eq!(clauses(&races("", &["table"], &format!("{READ_TABLE}\n{init}"))), [alone]);
}

#[test]
fn nothing_is_said_of_a_run_that_is_not_all_there() {
    for rest in
        ["lost\nclFinish one", "clEnqueueAcquireGLObjects one table\nclFinish one", "signal 15"]
    {
        assert_eq!(clauses(&races("", &["table"], rest)), [""], "{rest}");
    }
}
