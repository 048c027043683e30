//! Sets `whatif`'s prediction beside the result of really making the change.
//!
//! `cargo bench --bench whatif` runs it on a GPU if there is one, else on the first device. The
//! executable records itself and needs no other file, so it can be copied to a machine with no
//! cargo. It exits with 1 if a prediction is more than 10% off. The noise is the range of
//! the runs after the change; it needs a quiet machine.

#[allow(dead_code)]
#[path = "../examples/pipeline.rs"]
mod pipeline;

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::Parser;
use clweave::Analysis;
use clweave::explain::Explain;
use clweave::model::Ns;
use clweave::record::{Options, record};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device, get_all_devices,
};
use opencl3::event::Event;
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use serde_json::Value;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

/// With this variable set, the executable is the `clweave` command.
const AS_COMMAND: &str = "WHATIF_BENCH_AS_COMMAND";
const STEPS: usize = 60;
const GROUP: usize = 64;
const SOURCE: &str = "
#define CHURN(name) kernel void name(global uint *out, uint turns) { \
    uint x = get_global_id(0) + 1; \
    for (uint i = 0; i < turns; i++) x = (x ^ (x >> 15)) * 0x2c1b3c6du + i; \
    out[get_global_id(0)] = x; }
CHURN(heavy)
CHURN(light)";

#[derive(Parser)]
struct Arguments {
    /// How often to run each program, before and after; the medians are compared
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Be this program, instead of measuring them all
    #[arg(long, hide = true)]
    be: Option<Workload>,
    #[arg(long, hide = true)]
    changed: bool,
    /// The turns that take a millisecond, in a wide launch and in a narrow one
    #[arg(long, hide = true, num_args = 2)]
    turns: Vec<u32>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Workload {
    /// The device works while the host does; a kernel gets four times as fast, and then the host decides.
    Solver,
    /// A clFinish makes host and device take turns.
    Turns,
    /// A clFinish keeps small kernels on two queues apart.
    Queues,
    /// The example pipeline, with its needless clFinish.
    Pipeline,
}

fn main() -> Result<ExitCode> {
    if std::env::var_os(AS_COMMAND).is_some() {
        return Ok(clweave::run_command_line());
    }
    let arguments = Arguments::parse();
    if let Some(workload) = arguments.be {
        return be(workload, arguments.changed, &arguments.turns).map(|()| ExitCode::SUCCESS);
    }
    let turns = Bench::new()?.calibrate()?;
    println!(
        "{:<10}{:<24}{:>10}{:>11}{:>10}{:>8}{:>8}",
        "program", "change", "before", "predicted", "after", "error", "noise"
    );
    let mut worst: f64 = 0.0;
    for &workload in <Workload as clap::ValueEnum>::value_variants() {
        let spans = compare(workload, turns, arguments.runs)?;
        let [before, predicted, after] = spans.each_ref().map(|spans| spans[spans.len() / 2]);
        let noise = (spans[2][spans[2].len() - 1] - spans[2][0]) as f64 * 100.0 / after as f64;
        let error = (predicted - after) as f64 * 100.0 / after as f64;
        let change = if let Workload::Solver = workload {
            "--scale heavy=0.25"
        } else {
            "--without-wait clFinish"
        };
        let [before, predicted, after] =
            [before, predicted, after].map(|time| format!("{:.1} ms", time as f64 / 1e6));
        println!(
            "{:<10}{change:<24}{before:>10}{predicted:>11}{after:>10}{error:>+7.1}%{noise:>7.1}%",
            name(workload)
        );
        worst = worst.max(error.abs());
    }
    Ok(ExitCode::from(u8::from(worst > 10.0)))
}

fn name(workload: Workload) -> String {
    format!("{workload:?}").to_lowercase()
}

/// The spans before, as predicted and after, each in order, from runs that take turns.
fn compare(workload: Workload, turns: [u32; 2], runs: u32) -> Result<[Vec<Ns>; 3]> {
    let mut spans = [const { Vec::new() }; 3];
    let folder = tempfile::tempdir()?;
    let trace = folder.path().join("trace.clweave");
    // The first run fills the driver's kernel cache.
    recorded(workload, turns, false, &trace)?;
    for _ in 0..runs {
        let before = recorded(workload, turns, false, &trace)?;
        let predicted = predicted(workload, &trace)?;
        let found = [before, predicted, recorded(workload, turns, true, &trace)?];
        spans.iter_mut().zip(found).for_each(|(spans, span)| spans.push(span));
    }
    spans.iter_mut().for_each(|spans| spans.sort_unstable());
    Ok(spans)
}

fn ask(command: &str, trace: &Path, options: &[&str]) -> Result<Value> {
    let mut clweave = Command::new(std::env::current_exe()?);
    clweave.env(AS_COMMAND, "1").arg(command).arg(trace).args(options).arg("--json");
    let output = clweave.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command} failed: {}", output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn predicted(workload: Workload, trace: &Path) -> Result<Ns> {
    let prediction = match workload {
        Workload::Solver => ask("whatif", trace, &["--scale", "heavy=0.25"])?,
        _ => {
            let place = commonest_finish(&ask("report", trace, &[])?);
            ask("whatif", trace, &["--without-wait", &place.context("no clFinish has a line")?])?
        }
    };
    prediction["predicted_ns"].as_i64().context("whatif predicted nothing")
}

fn commonest_finish(report: &Value) -> Option<String> {
    let finishes = report["waits"].as_array()?.iter().filter(|it| it["function"] == "clFinish");
    let site = finishes.max_by_key(|it| it["count"].as_u64())?["site"].as_array()?;
    site.iter().find_map(|frame| {
        let file = Path::new(frame["file"].as_str()?).file_name()?.to_str()?;
        ["whatif.rs", "pipeline.rs"].contains(&file).then(|| format!("{file}:{}", frame["line"]))
    })
}

/// Records a run, and gives its span.
fn recorded(workload: Workload, turns: [u32; 2], changed: bool, trace: &Path) -> Result<Ns> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["--be", &name(workload), "--turns"]).args(turns.map(|turns| turns.to_string()));
    command.args(changed.then_some("--changed")).stdout(Stdio::null());
    let recorded = record(command, &Options::new(trace))?;
    ensure!(recorded.status.success(), "{} failed: {}", name(workload), recorded.status);
    Ok(Explain::new(&Analysis::open(recorded.path)?).span().length())
}

fn be(workload: Workload, changed: bool, turns: &[u32]) -> Result<()> {
    if let Workload::Pipeline = workload {
        let arguments =
            ["pipeline", "--frames", "100"].into_iter().chain(changed.then_some("--mended"));
        return pipeline::run(&pipeline::Options::parse_from(arguments));
    }
    let (bench, wide, narrow) = (Bench::new()?, turns[0], turns[1]);
    let host_work = |milliseconds| std::thread::sleep(Duration::from_millis(milliseconds));
    for _ in 0..STEPS {
        if let Workload::Solver = workload {
            bench.launch(0, &bench.heavy, bench.wide, if changed { wide * 2 } else { wide * 8 })?;
            bench.launch(0, &bench.light, bench.wide, wide)?;
            host_work(5);
            // SAFETY: the read blocks, and the buffer is longer than one word.
            unsafe { bench.queues[0].enqueue_read_buffer(&bench.buffers[0], 1, 0, &mut [0], &[])? };
            continue;
        }
        bench.launch(0, &bench.heavy, GROUP, narrow * 5)?;
        if !changed {
            bench.queues[0].finish()?;
        }
        match workload {
            Workload::Turns => host_work(4),
            _ => bench.launch(1, &bench.light, GROUP, narrow * 4)?.wait()?,
        }
    }
    Ok(bench.queues[0].finish()?)
}

struct Bench {
    device: Device,
    queues: [CommandQueue; 2],
    buffers: [Buffer<u32>; 2],
    heavy: Kernel,
    light: Kernel,
    /// The work-items that fill the device.
    wide: usize,
}

impl Bench {
    fn new() -> Result<Self> {
        let first = |kind| get_all_devices(kind).ok()?.first().copied();
        let device = Device::new(
            first(CL_DEVICE_TYPE_GPU).or(first(CL_DEVICE_TYPE_ALL)).context("no OpenCL device")?,
        );
        let context = Context::from_device(&device)?;
        let program = Program::create_and_build_from_source(&context, SOURCE, "")
            .map_err(|log| anyhow!(log))?;
        let units = device.max_compute_units()? as usize;
        // A CPU device is the host too, and `whatif` assumes that the host is not slowed.
        let on_cpu = device.dev_type()? & CL_DEVICE_TYPE_CPU != 0;
        let wide = GROUP * if on_cpu { units.max(2) - 1 } else { units * 16 };
        let queue = || CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE);
        // SAFETY: no host pointer is passed.
        let buffer =
            || unsafe { Buffer::create(&context, CL_MEM_READ_WRITE, wide, std::ptr::null_mut()) };
        let (heavy, light) =
            (Kernel::create(&program, "heavy")?, Kernel::create(&program, "light")?);
        Ok(Self {
            device,
            queues: [queue()?, queue()?],
            buffers: [buffer()?, buffer()?],
            heavy,
            light,
            wide,
        })
    }

    fn launch(&self, queue: usize, kernel: &Kernel, items: usize, turns: u32) -> Result<Event> {
        let mut launch = ExecuteKernel::new(kernel);
        launch.set_global_work_size(items).set_local_work_size(GROUP);
        // SAFETY: the arguments are the kernel's, and the buffer has a word for each work-item.
        let event = unsafe {
            launch
                .set_arg(&self.buffers[queue])
                .set_arg(&turns)
                .enqueue_nd_range(&self.queues[queue])?
        };
        self.queues[queue].flush()?;
        Ok(event)
    }

    /// The turns that take a millisecond, in a wide launch and in a narrow one.
    fn calibrate(&self) -> Result<[u32; 2]> {
        println!("device: {}", self.device.name()?);
        let turns_for = |items| -> Result<u32> {
            for turns in (4..28).map(|power| 1 << power) {
                let event = self.launch(0, &self.heavy, items, turns)?;
                event.wait()?;
                let length = event.profiling_command_end()? - event.profiling_command_start()?;
                if length > 40_000_000 {
                    return Ok((u64::from(turns) * 1_000_000 / length).max(1) as u32);
                }
            }
            Err(anyhow!("the device's clock does not work; run `clweave doctor`"))
        };
        Ok([turns_for(self.wide)?, turns_for(GROUP)?])
    }
}
