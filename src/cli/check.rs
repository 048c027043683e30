//! `clweave check`.

use super::arguments::is_trace;
use super::open::{DEFAULT_TRACE, Input, Selecting, with_spinner};
use super::record::{Running, record_once, say};
use crate::batches::Read;
use crate::check::hide::{Allow, Baseline, Hidden};
use crate::check::{Checked, Conclusion, FindingKind, Gap};
use crate::model::{ALL_TIME, Model};
use crate::record::{Stacks, Timing, die_by_interrupt, was_interrupted};
use crate::render::width::Width;
use crate::render::words::{ThreadIds, counted};
use crate::render::{findings, json};
use anyhow::Result;
use clap::ValueEnum;
use clap::builder::{PossibleValue, TypedValueParser};
use std::ffi::{OsStr, OsString};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "\
The exit status is 1 if a finding is an error. Otherwise it is 2 if the trace is empty or lacks
calls, a process was not seen to end, or PROGRAM failed; and else 0.

Examples:
  clweave check
  clweave check -- ./app input.dat                  record with the deep options, then check
  clweave check run.clweave --deny possible-race --allow leak@third_party/
  clweave check --json > known.json
  clweave check --baseline known.json --sarif -- ./tests > clweave.sarif")]
pub struct Arguments {
    /// A trace file, or a folder of logs
    #[arg(default_value = DEFAULT_TRACE, conflicts_with = "program")]
    trace: PathBuf,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Print the findings as SARIF 2.1.0, for a code host or an editor
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
    /// Hide the findings in this output of an earlier `check --json`
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Hide a kind of finding; with a pattern, only at the paths, modules, functions or lines that fit
    #[arg(long, value_name = "KIND[@PATTERN]", value_delimiter = ',', value_parser = Allowed, hide_possible_values = true)]
    allow: Vec<Allow>,
    /// Make a kind of finding an error, so that the exit status is 1
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    deny: Vec<FindingKind>,
    /// Which number stands for a thread
    #[arg(long, value_name = "ID", value_enum, default_value_t)]
    thread_id: ThreadIds,
    /// Record this program with the deep options, and check its trace
    #[arg(last = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
    #[command(flatten, next_help_heading = "With a PROGRAM")]
    running: Running,
    #[command(flatten)]
    selecting: Selecting,
}

/// Parses an [`Allow`], and offers the kinds to shells.
#[derive(Clone)]
struct Allowed;

impl TypedValueParser for Allowed {
    type Value = Allow;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<Allow, clap::Error> {
        str::parse::<Allow>.parse_ref(command, flag, text)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue>>> {
        Some(Box::new(
            FindingKind::value_variants().iter().filter_map(ValueEnum::to_possible_value),
        ))
    }
}

const DEEP_OPTIONS: &str = "\
    recording with the deep options: every byte under a pending write is compared, every call has \
    its whole stack, every command's status is read, and builds get -cl-kernel-arg-info, which \
    shows what a kernel only reads. The program runs slower and may compile anew, so take times \
    from `clweave record`";

pub fn run(mut arguments: Arguments) -> Result<ExitCode> {
    let mut everywhere = arguments.allow.iter().filter(|it| !it.has_pattern());
    if let Some(allow) = everywhere.find(|it| arguments.deny.contains(&it.kind)) {
        anyhow::bail!("{allow} is both allowed and denied; leave out one of the two");
    }
    // Before the program runs, which may take long.
    arguments.selecting.times()?;
    let baseline = arguments.baseline.as_deref().map(Baseline::read).transpose()?;
    // `--` also just ends the options.
    if matches!(&arguments.program[..], [only] if is_trace(only.as_ref())) {
        arguments.trace = arguments.program.remove(0).into();
    }
    let mut program_failed = false;
    if !arguments.program.is_empty() {
        let mut options = arguments.running.options()?;
        (options.watch_host_data, options.kernel_arg_info) = (true, true);
        (options.stacks, options.timing) = (Stacks::Full, Timing::All);
        let mut command = super::record::command(&arguments.program);
        if arguments.json || arguments.sarif {
            command.stdout(std::io::stderr());
        }
        say(DEEP_OPTIONS);
        match record_once(command, &options, arguments.running.watch(arguments.thread_id))? {
            Ok(recorded) => {
                (arguments.trace, program_failed) = (recorded.path, !recorded.status.success())
            }
            Err(code) => return Ok(ExitCode::from(code)),
        }
    }

    let mut input = Input::new(&arguments.trace, &arguments.selecting)?;
    input.reading.to_end = true;
    let (analysis, mut checked) = match input.fold(|| (), |_, _| {})? {
        Read::One(analysis) => {
            let checked = with_spinner("checking", || analysis.check());
            (analysis.into(), checked)
        }
        Read::Many { last, checked, .. } => (last, checked),
    };
    anyhow::ensure!(
        checked.calls > 0 || !checked.findings.is_empty() || input.reading.window == ALL_TIME,
        "{}: no call began in that window, so nothing was checked; `clweave report` gives the run's times",
        input.name
    );
    // Its own status goes nowhere else, and what it did not reach was not checked.
    checked.gap = checked.gap.or(program_failed.then_some(Gap::ProgramFailed));
    let hidden = Hidden::take_from(&mut checked, &analysis.model, baseline, &arguments.allow);
    checked.deny(&arguments.deny);

    match print(&arguments, &analysis.model, &checked, &hidden) {
        // A reader that has seen enough must not turn a failed check into a pass.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ if was_interrupted() => die_by_interrupt(),
        _ => Ok(ExitCode::from(match checked.conclusion() {
            Conclusion::Passed | Conclusion::PassedWithLimits => 0,
            Conclusion::Failed => 1,
            Conclusion::Incomplete => 2,
        })),
    }
}

fn print(
    arguments: &Arguments,
    model: &Model,
    checked: &Checked,
    hidden: &Hidden,
) -> std::io::Result<()> {
    let say_notes = || {
        let notes = checked.notes.iter().cloned().chain(findings::notes_on_hiding(hidden));
        notes.for_each(|note| say(&format!("note: {note}")));
    };
    let last = format!(
        "Checked {} and {}: {}{}.",
        counted(checked.calls, "call"),
        counted(checked.commands, "command"),
        findings::summary(checked),
        findings::count_hidden(hidden),
    );
    if !arguments.json && !arguments.sarif {
        let (mut out, width) = (anstream::stdout(), Width::default());
        let text = findings::text(model, &checked.findings, arguments.thread_id);
        write!(out, "{}", width.fit(&text))?;
        // Next to the last line, which they qualify.
        say_notes();
        return writeln!(out, "{}", width.fit(&last));
    }
    // The document goes to a file, and a job's log should still say why it failed.
    let is_gate = arguments.sarif || !arguments.program.is_empty() || hidden.baseline.is_some();
    if is_gate {
        checked.findings.iter().for_each(|finding| say(&findings::headline(model, finding)));
    }
    say_notes();
    if is_gate || !hidden.findings.is_empty() {
        say(&last);
    }
    let trace = &arguments.trace;
    let document = match arguments.sarif {
        true => serde_json::to_string_pretty(&findings::sarif(model, checked, hidden, trace)),
        false => serde_json::to_string_pretty(&json::Check::new(model, checked, hidden)),
    };
    writeln!(std::io::stdout(), "{}", in_ascii(&document?))
}

/// The same JSON. Windows PowerShell would save any other character in the wrong code page.
fn in_ascii(json: &str) -> String {
    let mut ascii = String::with_capacity(json.len());
    for unit in json.encode_utf16() {
        match unit {
            ..0x80 => ascii.push(unit as u8 as char),
            _ => ascii += &format!("\\u{unit:04x}"),
        }
    }
    ascii
}
