//! Runs a program in one of the ways that are compared.

use crate::Options;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Instant, SystemTime};

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Alone,
    /// The program times every command itself.
    Floor,
    /// With this `--timing`.
    Clweave(&'static str),
    /// With `--paused`, and never started.
    Paused,
    Peer,
}

pub const AUTO: Way = Way::Clweave("auto");
pub const ALL: Way = Way::Clweave("all");
pub const SAMPLED: Way = Way::Clweave("sampled");
pub const OFF: Way = Way::Clweave("off");

impl Way {
    pub fn name(self) -> String {
        match self {
            Self::Alone => "alone".into(),
            Self::Floor => "floor".into(),
            Self::Clweave(timing) => format!("clweave, timing {timing}"),
            Self::Paused => "clweave, paused".into(),
            Self::Peer => "peer".into(),
        }
    }
}

/// What the workload says of itself.
pub struct Measured {
    pub ns_each: f64,
    pub peak_kib: f64,
    /// From the end of its `main` to the end of whatever started it.
    pub seconds_after: f64,
    pub device: String,
}

pub struct Bench<'a> {
    pub options: &'a Options,
    pub workload: PathBuf,
    clweave: PathBuf,
    folder: tempfile::TempDir,
}

/// Gives the command's stdout and its wall time in seconds.
pub fn succeed(command: &mut Command) -> (String, f64) {
    let start = Instant::now();
    let output =
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; run scripts/setup"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    (String::from_utf8_lossy(&output.stdout).into(), start.elapsed().as_secs_f64())
}

impl<'a> Bench<'a> {
    pub fn new(options: &'a Options) -> Self {
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        let absolute = |path| std::path::absolute(path).expect("there is a working folder");
        let workload = options.workload.as_ref().map(absolute).unwrap_or_else(|| {
            let (root, built) =
                (Path::new(env!("CARGO_MANIFEST_DIR")), folder.path().join("workload"));
            let mut compiler = Command::new("cc");
            compiler.current_dir(root).args([
                "-g",
                "-O2",
                "-Wall",
                "-Wextra",
                "-Werror",
                "-Itests/cases",
                "benches/recording/workload.c",
            ]);
            succeed(compiler.args(["-lOpenCL", "-lpthread", "-o"]).arg(&built));
            built
        });
        Self { options, workload, clweave: absolute(&options.clweave), folder }
    }

    /// The ways given, and the peer if there is one.
    pub fn with_peer(&self, ways: &[Way]) -> Vec<Way> {
        ways.iter().copied().chain(self.options.peer.as_ref().map(|_| Way::Peer)).collect()
    }

    /// `clweave ARGUMENTS`, where the last recording left its trace.
    pub fn clweave(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.clweave);
        command.current_dir(self.folder.path()).args(arguments);
        command
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn kept(&self, program: &str, timing: &str) -> PathBuf {
        let folder = self.options.keep.as_deref().unwrap_or(self.folder.path());
        std::path::absolute(folder.join(format!("{program}-{timing}.clweave")))
            .expect("there is a working folder")
    }

    /// Sets the last trace aside, if this way makes one.
    pub fn keep_trace(&self, program: &str, way: Way) {
        if let Way::Clweave(timing) = way {
            let kept = self.kept(program, timing);
            std::fs::copy(self.file("trace.clweave"), &kept)
                .unwrap_or_else(|error| panic!("{}: {error}", kept.display()));
        }
    }

    /// The report of a trace that was set aside.
    pub fn report(&self, program: &str, way: Way) -> serde_json::Value {
        let Way::Clweave(timing) = way else { panic!("{} makes no trace", way.name()) };
        let (json, _) =
            succeed(self.clweave(&["report", "--json"]).arg(self.kept(program, timing)));
        serde_json::from_str(&json).expect("it prints JSON")
    }

    pub fn trace_bytes(&self) -> f64 {
        self.folder.path().join("trace.clweave").metadata().expect("a trace was recorded").len()
            as f64
    }

    pub fn command(&self, way: Way, program: impl AsRef<OsStr>) -> Command {
        let mut command = match (way, &self.options.peer) {
            (Way::Clweave(timing), _) => self.clweave(&["record", "--timing", timing, "--"]),
            (Way::Paused, _) => self.clweave(&["record", "--paused", "--"]),
            (Way::Peer, Some(line)) => {
                let words = shlex::split(line)
                    .filter(|words| !words.is_empty())
                    .expect("--peer is a command line");
                let mut peer = Command::new(&words[0]);
                peer.args(&words[1..]);
                peer
            }
            _ => return Command::new(program),
        };
        command.arg(program);
        command
    }

    pub fn workload(&self, way: Way, kind: &str, count: u64, threads: u64) -> Measured {
        let mut command = self.command(way, &self.workload);
        command
            .args([kind, &count.to_string(), &threads.to_string()])
            .args((way == Way::Floor).then_some("floor"));
        let (output, _) = succeed(&mut command);
        let ended = SystemTime::UNIX_EPOCH.elapsed().expect("it is after 1970").as_secs_f64();
        let line = output
            .lines()
            .find_map(|line| line.strip_prefix("measured "))
            .expect("the workload reports");
        let words: Vec<_> = line.splitn(4, ' ').collect();
        let [ns_each, peak_kib, end] =
            [0, 1, 2].map(|place| words[place].parse::<f64>().expect("a number"));
        Measured { ns_each, peak_kib, seconds_after: ended - end / 1e9, device: words[3].into() }
    }

    /// Each way's median.
    pub fn interleaved(&self, ways: &[Way], measure: impl Fn(Way) -> f64) -> Vec<f64> {
        self.rounds(ways, measure).into_iter().map(median).collect()
    }

    /// Each way's runs. The ways take turns, in an order that shifts, so drift hits all alike.
    pub fn rounds<T: Clone>(&self, ways: &[Way], measure: impl Fn(Way) -> T) -> Vec<Vec<T>> {
        let mut figures = vec![Vec::new(); ways.len()];
        for round in 0..self.options.rounds.max(1) {
            for place in (0..ways.len()).map(|turn| (turn + round) % ways.len()) {
                figures[place].push(measure(ways[place]));
            }
        }
        figures
    }
}

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

/// A shared host slows a program by half for seconds at a time, which the least figure escapes.
pub fn least(figures: impl Iterator<Item = f64>) -> f64 {
    figures.fold(f64::INFINITY, f64::min)
}
