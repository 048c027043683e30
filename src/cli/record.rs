//! `clweave record` and `clweave shim-path`.

use super::open::DEFAULT_TRACE;
use super::recorded::{suggest_next, summarise};
use super::repeat::{Series, Step};
use crate::metrics::{Metric, Selection};
use crate::record::{Error, Options, Recorded, Recording, Stacks, Timing, die_if_interrupted};
use crate::render::width::Width;
use crate::render::words::{ThreadIds, printable};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressStyle};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

const EXAMPLES: &str = "\
Examples:
  clweave record -- ./app input.dat
  clweave record --timing all -o run.clweave -- python3 train.py
  clweave record --cpu-metrics cpu-time,page-faults -- ./app
  clweave record --delay 30s --duration 2s -- ./app
  clweave record --last 10s -- ./app
  clweave record --repeat 5 -o main.clweave -- ./app
  mpirun -n 4 clweave record -o '{rank}.clweave' -- ./solver";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    running: Running,
    /// Device times for as many commands as fit the budget, for all, for about one in 16, or for none
    #[arg(long, default_value = "auto", value_parser = timing_parser())]
    timing: Timing,
    /// What --timing auto may add to the run [default: 5]
    #[arg(long, value_name = "PERCENT", value_parser = budget, allow_negative_numbers = true)]
    budget: Option<f64>,
    /// Run the program this often, into TRACE.1.clweave and so on, for `diff --old ... --new ...`
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    repeat: Option<u32>,
    /// How much of each call's stack to keep
    #[arg(long, value_enum, default_value_t)]
    stacks: Stacks,
    /// Which number stands for a thread in what --hang-after says
    #[arg(long, value_name = "ID", value_enum, default_value_t)]
    thread_id: ThreadIds,
    /// CPU figures for each thread, such as cpu-time or ipc; `clweave doctor` lists the names
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = MetricName, hide_possible_values = true)]
    cpu_metrics: Vec<String>,
    /// Look for changes under a pending write in every byte of its host memory, not in a sample
    #[arg(long)]
    watch_host_data: bool,
    /// Build with -cl-kernel-arg-info, so that `check` knows which arguments a kernel only reads
    #[arg(long)]
    kernel_arg_info: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
}

/// The flags of every command that runs a program.
#[derive(clap::Args)]
pub struct Running {
    /// The trace to write; {pid}, {host} and {rank} expand, and an earlier one is kept as TRACE.old
    #[arg(short, long, value_name = "TRACE", default_value = DEFAULT_TRACE, requires = "program")]
    output: PathBuf,
    /// When a call has blocked this long, such as 5s, say what it waits for; the program runs on
    #[arg(long, value_name = "TIME", value_parser = super::time::limit, requires = "program")]
    hang_after: Option<Duration>,
    /// Begin to record this long after the program's start
    #[arg(long, value_name = "TIME", value_parser = super::time::delay, requires = "program")]
    delay: Option<Duration>,
    /// Record only for this long; the program runs on
    #[arg(long, value_name = "TIME", value_parser = super::time::limit, requires = "program")]
    duration: Option<Duration>,
    /// Record nothing until `clweave start PID`, or clweave_start() in the program
    #[arg(long, conflicts_with = "delay", requires = "program")]
    paused: bool,
    /// Keep only this much of the end of the run, however long that is and however it ends
    #[arg(long, value_name = "TIME", value_parser = super::time::limit, requires = "program")]
    last: Option<Duration>,
    /// Run clEnqueueMarker, clEnqueueBarrier and clEnqueueWaitForEvents as their 1.2 forms
    #[arg(long, requires = "program")]
    translate_legacy: bool,
    /// Stop recording when the logs reach this size, such as 500M or 2GiB [default: 16GiB]
    #[arg(long, value_name = "SIZE", value_parser = size, requires = "program")]
    max_size: Option<u64>,
    /// The most unfinished commands of a process to keep for their times [default: 65536]
    #[arg(long, value_name = "COUNT", requires = "program")]
    max_held_events: Option<u64>,
}

/// What `--hang-after` and `--thread-id` say.
type Watch = Option<(Duration, ThreadIds)>;

impl Running {
    pub fn options(&self) -> anyhow::Result<Options> {
        anyhow::ensure!(
            self.output != Path::new("-"),
            "a trace cannot go to standard output, which is the program's; give -o a file's name"
        );
        let mut options = Options::new(&self.output);
        options.translate_legacy = self.translate_legacy;
        options.max_size = self.max_size.unwrap_or(options.max_size);
        options.max_held_events = self.max_held_events.unwrap_or(options.max_held_events);
        (options.paused, options.delay) = (self.paused, self.delay.filter(|it| !it.is_zero()));
        (options.duration, options.last) = (self.duration, self.last);
        options.outlive_interrupts = true;
        Ok(options)
    }

    pub fn watch(&self, thread_ids: ThreadIds) -> Watch {
        self.hang_after.map(|limit| (limit, thread_ids))
    }
}

fn timing_parser() -> impl TypedValueParser<Value = Timing> {
    let names = Timing::MODES.map(Timing::name);
    PossibleValuesParser::new(names)
        .map(|name| Timing::named(&name.to_lowercase()).unwrap_or_default())
}

/// Offers the metrics' names to shells, and leaves the judging of one to the library.
#[derive(Clone)]
struct MetricName;

impl TypedValueParser for MetricName {
    type Value = String;

    fn parse_ref(
        &self,
        _: &clap::Command,
        _: Option<&clap::Arg>,
        name: &OsStr,
    ) -> Result<String, clap::Error> {
        Ok(name.to_string_lossy().into())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue>>> {
        Some(Box::new(Metric::all().iter().map(|it| PossibleValue::new(it.name).help(it.about))))
    }
}

fn budget(text: &str) -> Result<f64, &'static str> {
    crate::wire::parse_budget(text).ok_or("give a percentage of 0 or more, such as 5 or 2.5%")
}

fn size(text: &str) -> Result<u64, String> {
    // A thread's first chunk must fit, and a few notes.
    const LEAST: u64 = 90_000;
    match parse_size::parse_size(text) {
        Ok(size @ LEAST..) => Ok(size),
        Ok(_) => Err("nothing fits in so little; give at least 100K".into()),
        Err(error) => Err(format!("{error}; give a size such as 500M or 2GiB")),
    }
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let mut options = arguments.running.options()?;
    options.timing = arguments.timing;
    anyhow::ensure!(
        arguments.budget.is_none() || arguments.timing == Timing::Auto,
        "--timing {} has no budget; leave out one of the two options",
        arguments.timing.name()
    );
    options.budget = arguments.budget.unwrap_or(options.budget);
    options.stacks = arguments.stacks;
    options.cpu_metrics = Selection::new(arguments.cpu_metrics)?;
    options.watch_host_data = arguments.watch_host_data;
    options.kernel_arg_info = arguments.kernel_arg_info;
    let series = arguments.repeat.map(|count| Series::new(options.output.clone(), count));
    let mut series = series.transpose()?;
    let watch = arguments.running.watch(arguments.thread_id);
    loop {
        if let Some(series) = &mut series {
            options.output = series.begin()?;
        }
        if let Some(code) = run_once(&arguments.program, &options, watch, series.as_mut())? {
            // `ExitCode` has eight bits, and a Windows program's code has 32.
            std::process::exit(code)
        }
    }
}

/// Gives the status to exit with, unless the series goes on.
fn run_once(
    program: &[OsString],
    options: &Options,
    watch: Watch,
    series: Option<&mut Series>,
) -> anyhow::Result<Option<i32>> {
    let mut recording = match start(command(program), options)? {
        Ok(recording) => recording,
        Err(code) => return Ok(Some(code.into())),
    };
    if options.paused {
        let pid = std::process::id();
        say(&format!("paused until clweave_start() in the program, or `clweave start {pid}`"));
    }
    series.iter().for_each(|series| series.started(&recording));
    let status = wait(&mut recording, options, watch)?;
    let recorded = finish(recording).inspect_err(|error| say(&error.to_string())).ok();
    recorded.iter().for_each(|recorded| summarise(recorded, options, true));
    let code = recorded.as_ref().map_or(2, Recorded::exit_code);
    let step = series.map(|series| series.after(recorded.as_ref()));
    match (step, &recorded) {
        (Some(Step::Again), _) => return Ok(None),
        (Some(Step::Interrupted), _) if code == 0 => crate::record::die_by_interrupt(),
        (None | Some(Step::Failed), Some(recorded)) => suggest_next(recorded),
        _ => {}
    }
    die_if_interrupted(status);
    Ok(Some(code))
}

/// Records a run whose times do not matter. If the program cannot start, gives the status to exit
/// with.
pub fn record_once(
    command: Command,
    options: &Options,
    watch: Watch,
) -> anyhow::Result<Result<Recorded, u8>> {
    let mut recording = match start(command, options)? {
        Ok(recording) => recording,
        Err(code) => return Ok(Err(code)),
    };
    wait(&mut recording, options, watch)?;
    let recorded = finish(recording)?;
    summarise(&recorded, options, false);
    Ok(Ok(recorded))
}

pub fn command(program: &[OsString]) -> Command {
    let mut command = Command::new(locate(&program[0]));
    command.args(&program[1..]);
    command
}

/// If the program cannot start, says why and gives the status that a shell would.
fn start(command: Command, options: &Options) -> Result<Result<Recording, u8>, Error> {
    match Recording::start(command, options) {
        Err(ref error @ Error::Start { ref cause, .. }) => {
            say(&error.to_string());
            Ok(Err(if cause.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 }))
        }
        started => started.map(Ok),
    }
}

fn wait(
    recording: &mut Recording,
    options: &Options,
    watch: Watch,
) -> Result<std::process::ExitStatus, Error> {
    if let Some((limit, thread_ids)) = watch {
        if options.starts_paused() || options.duration.is_some() {
            say(
                "--hang-after sees only calls that begin while recording is on; use --last to watch a whole run",
            );
        }
        super::hang::watch(recording, limit, thread_ids)?;
    }
    recording.status()
}

/// Windows looks for a program in the current folder first, and `Command` does not.
fn locate(program: &OsStr) -> PathBuf {
    let here = Path::new(".").join(program);
    let found = || here.is_file() || here.with_added_extension("exe").is_file();
    if cfg!(windows) && Path::new(program).file_name() == Some(program) && found() {
        here
    } else {
        program.into()
    }
}

fn finish(recording: Recording) -> Result<Recorded, Error> {
    /// Fewer chunks than this are packed before a bar could be read.
    const WORTH_A_BAR: u64 = 1000;
    let style = ProgressStyle::with_template("clweave: packing {bar:30} {percent}%");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
    let recorded = recording.finish(&|done, total| {
        if total >= WORTH_A_BAR {
            bar.set_length(total);
            bar.set_position(done);
        }
    });
    bar.finish_and_clear();
    recorded
}

/// One write for each line, since MPI ranks share a stderr; and a closed one must not change the
/// exit code.
pub fn say(line: &str) {
    let text = Width::of_stderr().fit(&format!("clweave: {}\n", printable(line)));
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn print_shim_path() -> anyhow::Result<ExitCode> {
    let path = crate::record::shim_path()?;
    std::io::stdout().write_all(&[path.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}
