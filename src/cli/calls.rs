//! `clweave calls`.

use super::open::{DEFAULT_TRACE, Input, Selecting};
use super::record::say;
use super::target::listed;
use crate::model::log::{self, Objects, Selection, Wanted};
use crate::model::{Function, Model, Ns, RecordedCall, SiteId, ThreadId};
use crate::place::Pattern;
use crate::render::calls::Lines;
use crate::render::json;
use crate::render::words::{ThreadIds, counted, printable};
use anyhow::{Result, ensure};
use clap::ValueEnum;
use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use std::hash::Hash;
use std::io::{BufWriter, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "\
A call must pass every filter that is given. One that is given twice passes either value.

Examples:
  clweave calls | less -S
  clweave calls --object 'buffer 3'            from its creation to its release
  clweave calls --function 'clEnqueue*' --thread worker --from 1.5s --to 1.6s
  clweave calls --json --failed | jq '.calls[].arguments'")]
pub struct Arguments {
    /// A trace file, or a folder of logs
    #[arg(default_value = DEFAULT_TRACE)]
    trace: PathBuf,
    /// Print the calls as JSON
    #[arg(long)]
    json: bool,
    /// List each call of a loop that polls, and not one line with their count
    #[arg(long)]
    all: bool,
    /// Which number stands for a thread
    #[arg(long, value_name = "ID", value_enum, default_value_t)]
    thread_id: ThreadIds,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    selecting: Selecting,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
struct Filters {
    /// Calls by this thread: its name or any of its ids
    #[arg(long)]
    thread: Vec<String>,
    /// Calls that name, make or use this: q0, q0#3, 'buffer 2', a kernel's name, a label or an address
    #[arg(long)]
    object: Vec<String>,
    /// Calls of this OpenCL function: its name, or a part or glob of that
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    function: Vec<Pattern>,
    /// Calls made at or under this place, path, module or function of the program
    #[arg(long, value_name = "PATTERN")]
    at: Vec<Pattern>,
    /// The call with this id, or those in a range such as 10..20
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = ids)]
    call: Vec<RangeInclusive<u64>>,
    /// Calls that returned an error, or did not return
    #[arg(long)]
    failed: bool,
}

/// `14`, `call 14`, or `10..20` with both ends.
fn ids(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let lower = text.to_lowercase();
    let text = lower.trim().trim_start_matches("call");
    let (first, last) = text.split_once("..").or(text.split_once('-')).unwrap_or((text, text));
    let ends = first.trim().parse().ok().zip(last.trim().parse().ok());
    let range = ends.map(|(first, last)| first..=last).filter(|range| !range.is_empty());
    range.ok_or("give a call's id, such as 14, or a range such as 10..20")
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let filters = &arguments.filters;
    let mut unmatched = Unmatched::default();
    let functions = unmatched.any_of("function", &filters.function, functions);
    unmatched.refuse()?;
    let input = Input::new(&arguments.trace, &arguments.selecting)?;
    let ((from, to), limits) = (input.reading.window, input.reading.limits);
    let mut reader = log::Reader::new(&input.trace, limits.batch, limits.carried);
    let (mut out, mut printed) = (BufWriter::new(std::io::stdout().lock()), 0);
    let (mut warnings, mut calls) = (None::<Vec<String>>, 0);
    for batch in input.batches() {
        let model = &batch?.model;
        let objects = Objects::new(model);
        let threads = unmatched.any_of("thread", &filters.thread, |text| threads(model, text));
        let sites = unmatched.any_of("at", &filters.at, |pattern| sites(model, pattern));
        let wanted = unmatched.each("object", &filters.object, |text| wanted(&objects, text));
        // Otherwise they might get between the lines.
        let known = model.diagnostics.warnings();
        let said = warnings.as_deref().unwrap_or(&[][..]);
        input.done(known.iter().filter(|it| !said.contains(it)).cloned().collect());
        if model.part.is_only() {
            unmatched.refuse()?;
        }
        if warnings.is_none() && arguments.json {
            write!(out, "{{\"calls\":[")?;
        }
        (warnings, calls) = (Some(known), model.totals().0);
        if wanted.is_empty() && !filters.object.is_empty() {
            continue;
        }
        let accepts = |&RecordedCall { number, call, .. }: &RecordedCall| {
            call.end().is_none_or(|end| end >= from)
                && (!filters.failed || call.result() != Some(0))
                && (filters.call.is_empty() || filters.call.iter().any(|it| it.contains(&number)))
                && functions.as_ref().is_none_or(|it| it.contains(&call.function))
                && threads.as_ref().is_none_or(|it| it.contains(&call.thread))
                && sites.as_ref().is_none_or(|it| it.contains(&call.site))
        };
        let folds_polls = !arguments.all;
        let selection = Selection { accepts: &accepts, objects: &wanted, until: to, folds_polls };
        let lines = Lines::new(model, arguments.thread_id);
        reader.for_each(&objects, selection, |line| {
            printed += 1;
            match (arguments.json, printed) {
                (true, _) => {
                    out.write_all(if printed == 1 { &b"\n"[..] } else { b",\n" })?;
                    Ok(serde_json::to_writer(&mut out, &json::Call::new(model, line))?)
                }
                (false, 1) => writeln!(out, "{}\n{}", lines.heading(), lines.of(&line)),
                (false, _) => writeln!(out, "{}", lines.of(&line)),
            }
        })?;
        let listed = model.call_number(model.part.first_dense);
        if !filters.call.is_empty() && filters.call.iter().all(|it| *it.end() < listed) {
            break;
        }
    }
    if arguments.json {
        writeln!(
            out,
            "\n],\"warnings\":{}}}",
            serde_json::to_string(&warnings.unwrap_or_default())?
        )?;
    }
    out.flush()?;
    unmatched.refuse()?;
    match (printed, calls) {
        (0, 0) => say("the trace holds no OpenCL call"),
        (0, all) if to == Ns::MAX && filters.call.is_empty() => say(&format!(
            "none of the trace's {} passes the filters",
            counted(all as usize, "call")
        )),
        (0, _) => say("none of the trace's calls passes the filters"),
        _ => {}
    }
    Ok(ExitCode::SUCCESS)
}

/// For each value of a flag, why it has stood for nothing in any batch so far.
#[derive(Default)]
struct Unmatched(IndexMap<(&'static str, usize), Option<anyhow::Error>>);

impl Unmatched {
    /// All that a flag's values stand for.
    fn each<T, Found>(
        &mut self,
        flag: &'static str,
        values: &[T],
        find: impl Fn(&T) -> Result<Vec<Found>>,
    ) -> Vec<Found> {
        let mut all = Vec::new();
        for (index, value) in values.iter().enumerate() {
            let error = find(value).map(|found| all.extend(found)).err();
            if self.0.get(&(flag, index)).is_none_or(Option::is_some) {
                self.0.insert((flag, index), error);
            }
        }
        all
    }

    /// The same; `None` if the flag is not given.
    fn any_of<T, Found: Hash + Eq>(
        &mut self,
        flag: &'static str,
        values: &[T],
        find: impl Fn(&T) -> Result<Vec<Found>>,
    ) -> Option<FxHashSet<Found>> {
        (!values.is_empty()).then(|| self.each(flag, values, find).into_iter().collect())
    }

    fn refuse(&mut self) -> Result<()> {
        self.0.values_mut().find_map(Option::take).map_or(Ok(()), Err)
    }
}

fn sites(model: &Model, pattern: &Pattern) -> Result<Vec<SiteId>> {
    let sites = model.sites.indices().filter(|&id| pattern.fits_site(&model.sites[id]));
    let sites = Vec::from_iter(sites);
    ensure!(!sites.is_empty(), "no call is made at {pattern}; `clweave calls` shows each place");
    Ok(sites)
}

/// A whole name means that function alone, though it may be a part of others.
fn functions(pattern: &Pattern) -> Result<Vec<Function>> {
    let (typed, all) = (pattern.to_string(), Function::ALL.iter().copied());
    let is_whole =
        |name: &str| [name, &name[2..]].iter().any(|it| it.eq_ignore_ascii_case(typed.trim()));
    let mut found = Vec::from_iter(all.clone().filter(|it| is_whole(it.name())));
    if found.is_empty() {
        found.extend(all.filter(|it| pattern.fits(it.name())));
    }
    ensure!(
        !found.is_empty(),
        "{typed} fits no OpenCL function that clweave records; for a function of the program, use --at"
    );
    Ok(found)
}

/// The system's ids come first, since an export's small ids may equal them in a container.
fn threads(model: &Model, text: &str) -> Result<Vec<ThreadId>> {
    let lower = text.trim().to_lowercase();
    let typed = lower.strip_prefix("thread ").unwrap_or(&lower);
    let is_printed = |&id: &ThreadId| {
        let thread = &model.threads[id];
        let labels = ThreadIds::value_variants().iter().map(|ids| ids.label(model, id));
        let forms = [thread.name.clone(), thread.tid.to_string(), format!("{:#x}", thread.pthread)];
        let mut forms = labels.chain(forms).map(|form| printable(&form).to_lowercase());
        forms.any(|form| form == typed || form == lower)
    };
    let mut found = Vec::from_iter(model.threads.indices().filter(is_printed));
    if found.is_empty() {
        found.extend(model.threads.indices().filter(|id| id.to_string() == typed));
    }
    let all = model.threads.indices().map(|id| ThreadIds::Os.label(model, id));
    ensure!(!found.is_empty(), "there is no thread {text}; the threads are {}", listed(all));
    Ok(found)
}

fn wanted(objects: &Objects, text: &str) -> Result<Vec<Wanted>> {
    let found = objects.typed(text);
    let examples = || listed(objects.examples());
    ensure!(
        !found.is_empty(),
        "there is no object {text}; name one as the log does: {}",
        examples()
    );
    Ok(found)
}
