//! `clweave report` of several traces. Only one is in memory at a time.

use super::open::{Input, print_json, print_text};
use super::report::{Arguments, explained_watching};
use super::traces::{self, InTurn};
use crate::explain::ranks::Load;
use crate::render::json::{self, Later, Stream};
use crate::render::report::{Results, Row, Several};
use crate::render::words::printable;
use crate::trace::Source;
use anyhow::{Result, ensure};
use std::cell::RefCell;
use std::sync::Arc;

pub fn report(arguments: &Arguments) -> Result<()> {
    arguments.selecting.times()?;
    let mut traces = InTurn::new(&arguments.traces)?;
    // Separate runs keep their own times, so that a window is the same part of each.
    let is_one_job = traces.lineup.is_one_job;
    let notes = if is_one_job { traces::notes(&traces.lineup) } else { Vec::new() };
    let job = Job { arguments, is_one_job, all: Several::new(is_one_job, notes).into() };
    let inputs = traces.inputs(&arguments.selecting, is_one_job);
    if arguments.json {
        return job.print_json(inputs);
    }
    for (index, input) in inputs.enumerate() {
        job.add(input?, |row, results| {
            let Some(table) = &results.report.breakdown else { return Ok(()) };
            let (gap, name) = (if index > 0 { "\n" } else { "" }, printable(&row.source.path));
            print_text(&format!("{gap}{name}:\n{}", results.breakdown_text(table)))
        })??;
    }
    job.refuse_empty_window()?;
    if arguments.by.is_some() { Ok(()) } else { print_text(&job.all.borrow().text(arguments.all)) }
}

struct Job<'a> {
    arguments: &'a Arguments,
    is_one_job: bool,
    all: RefCell<Several>,
}

impl Job<'_> {
    fn add<T>(
        &self,
        (source, input): (&Arc<Source>, Input),
        show: impl FnOnce(&Row, &Results) -> T,
    ) -> Result<T> {
        let (explained, load) = explained_watching(&input, self.arguments.by, Load::add)?;
        let results = explained.results(self.arguments.thread_id);
        Ok(show(self.all.borrow_mut().add(source, &results, &load), &results))
    }

    /// One rank may well have nothing in a window.
    fn refuse_empty_window(&self) -> Result<()> {
        let selecting = &self.arguments.selecting;
        ensure!(
            selecting.from.or(selecting.to).is_none() || !self.all.borrow().is_empty(),
            "nothing lies between --from and --to in any of the traces; a report of one says when \
             its commands run"
        );
        Ok(())
    }

    /// Each report is printed as soon as it is made. A failure leaves the document unfinished.
    fn print_json<'a>(
        &self,
        inputs: impl Iterator<Item = Result<(&'a Arc<Source>, Input)>>,
    ) -> Result<()> {
        let failure = RefCell::new(None);
        let keep = |error| failure.replace(Some(error));
        let show = |row: &Row, results: &Results| {
            json::TraceReport::new(row, if self.is_one_job { row.source.start } else { 0 }, results)
        };
        let reports =
            inputs.map_while(|it| it.and_then(|it| self.add(it, show)).map_err(keep).ok());
        let summary = || {
            failure.borrow().is_none().then_some(())?;
            self.refuse_empty_window().map_err(keep).ok()?;
            Some(json::Summary::new(&self.all.borrow()))
        };
        let all = json::Reports { traces: Stream::new(reports), summary: Later(Box::new(summary)) };
        let printed = print_json(&all);
        failure.take().map_or(printed, Err)
    }
}
