//! The call log as text. A call is one line, however long, so that `grep` finds all of it.

use super::words::{ThreadIds, duration, number, printable};
use crate::model::log::LoggedCall;
use crate::model::{Model, Ns, ThreadId, decode};
use index_vec::IndexVec;
use std::fmt::Write;
use textwrap::core::display_width;

pub struct Lines<'a> {
    model: &'a Model,
    threads: IndexVec<ThreadId, String>,
    /// Of the ids, the starts and the threads.
    widths: [usize; 3],
}

/// To the nanosecond, so that `--from` and `--to` can name one call.
fn moment(ns: Ns) -> String {
    format!("{}.{:06}ms", ns / 1_000_000, ns % 1_000_000)
}

impl<'a> Lines<'a> {
    pub fn new(model: &'a Model, ids: ThreadIds) -> Self {
        let threads = model.threads.indices().map(|id| printable(&ids.label(model, id)));
        let threads = IndexVec::from_iter(threads);
        let last = model.calls.last().map_or(0, |call| call.end().unwrap_or(call.start));
        let widths = [
            model.totals().0.to_string().len().max("Call".len()),
            moment(last).len(),
            threads.iter().map(|label: &String| display_width(label)).max().unwrap_or(0),
        ];
        Self { model, threads, widths }
    }

    fn row(&self, [id, start, length, thread, rest]: [&str; 5]) -> String {
        let [ids, starts, threads] = self.widths;
        let gap = " ".repeat(threads.saturating_sub(display_width(thread)));
        format!("{id:>ids$}  {start:>starts$}  {length:>7}  {thread}{gap}  {rest}")
    }

    pub fn heading(&self) -> String {
        self.row(["Call", "start", "length", "thread", "function"])
    }

    pub fn of(&self, line: &LoggedCall) -> String {
        let call = &line.recorded.call;
        let arguments = line.arguments.iter().map(|(name, value)| format!("{name} = {value}"));
        let result = match call.result() {
            Some(0) => "= CL_SUCCESS".into(),
            Some(error) => format!("= {}", decode::failure(call.function, error)),
            None if call.is_abandoned() => "was left by a jump or an exception".into(),
            None => "was not seen to return".into(),
        };
        let (indent, function) = ("  ".repeat(call.depth.into()), call.function.name());
        let mut text =
            format!("{indent}{function}({}) {result}", Vec::from_iter(arguments).join(", "));
        for (lead, names) in [(" -> ", &line.outputs), (", using ", &line.uses)] {
            text.extend((!names.is_empty()).then(|| lead.to_owned() + &names.join(", ")));
        }
        let _ = write!(text, "  at {}", self.model.sites[call.site]);
        if line.count > 1 {
            let _ = write!(text, "  ({} calls of a loop that polls)", number(line.count as usize));
        }
        let length = call.end().map(|end| duration(end - call.start)).unwrap_or_default();
        let (id, thread) = (line.recorded.number.to_string(), &self.threads[call.thread]);
        self.row([&id, &moment(call.start), &length, thread, &printable(&text)])
    }
}
