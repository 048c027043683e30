//! `calls --json`.

use super::site::Site;
use crate::model::log::LoggedCall;
use crate::model::{Model, Ns, ThreadId, decode};
use serde::{Serialize, Serializer};

/// The call log. It is written a call at a time, so only its schema comes from this type.
#[cfg(test)]
#[derive(schemars::JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
pub struct Calls {
    /// Damage to the trace, and lost records.
    warnings: Vec<String>,
    /// The calls, in the order in which they began.
    calls: Vec<Call>,
}

/// One OpenCL call by the program.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Call {
    /// Its id, as in findings and exports.
    id: u64,
    /// The function, such as `clFinish`.
    function: &'static str,
    /// The id of the calling thread, as in `export --format json`.
    thread: ThreadId,
    /// The system's id of that thread.
    tid: u64,
    /// The system's id of its process.
    pid: u32,
    /// When it began, in ns from the start of the trace.
    start: Ns,
    /// When it returned; null if it was not seen to.
    end: Option<Ns>,
    /// How many calls and callbacks were open on its thread.
    depth: u8,
    /// Its error code, 0 for success; null if it was not seen to return.
    result: Option<i32>,
    /// The name of that code, if it has one.
    result_name: Option<&'static str>,
    /// The recorded arguments by name, as the text shows them.
    #[serde(serialize_with = "as_map")]
    #[cfg_attr(test, schemars(with = "std::collections::BTreeMap<String, String>"))]
    arguments: Vec<(&'static str, String)>,
    /// The objects or the command that it made, a map's address, or the status or object that a
    /// query gave.
    outputs: Vec<String>,
    /// For a launch, the memory among its kernel's arguments.
    uses: Vec<String>,
    /// How many calls it stands for. That is 1, except in a loop that polls and without `--all`.
    count: u64,
    /// Where it was made.
    site: Site,
}

fn as_map<S: Serializer>(pairs: &[(&'static str, String)], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

impl Call {
    pub fn new(model: &Model, line: LoggedCall) -> Self {
        let LoggedCall { recorded, count, arguments, outputs, uses } = line;
        let (call, thread) = (recorded.call, &model.threads[recorded.call.thread]);
        Self {
            id: recorded.number,
            function: call.function.name(),
            thread: call.thread,
            tid: thread.tid,
            pid: model.processes[thread.process].pid,
            start: call.start,
            end: call.end(),
            depth: call.depth,
            result: call.result(),
            result_name: call.result().and_then(decode::error_constant),
            arguments,
            outputs,
            uses,
            count,
            site: Site::of(model, call.site),
        }
    }
}
