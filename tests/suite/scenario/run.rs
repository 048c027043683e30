//! What a recording of a scenario holds. Times are nanoseconds from the scenario's start.

use clweave::trace::Ending;
use clweave::wire::{ArgumentUse, CallbackKind, Function, Object, Timing};

pub struct Run {
    /// Those that called OpenCL, in the order of their first calls.
    pub processes: Vec<Process>,
    /// By site number, innermost first.
    pub stacks: Vec<Vec<crate::trace::Frame>>,
    pub cpu_time: bool,
}

pub struct Process {
    pub name: String,
    pub pid: u32,
    pub ancestors: Vec<u32>,
    pub timing: Timing,
    pub start: u64,
    pub end: u64,
    pub reaped: Option<u64>,
    pub ending: Ending,
    pub exit_code: Option<i32>,
    pub threads: Vec<Thread>,
}

impl Process {
    /// `NEVER` if it has none.
    pub fn first_record(&self) -> u64 {
        let firsts = self.threads.iter().filter_map(|thread| thread.records.first());
        firsts.map(|&(time, _)| time).min().unwrap_or(super::schedule::NEVER)
    }
}

pub struct Thread {
    pub name: String,
    pub records: Vec<(u64, Record)>,
}

pub enum Record {
    Enter {
        function: Function,
        site: u64,
        arguments: Vec<Argument>,
    },
    Exit {
        result: i32,
        outputs: Vec<Output>,
    },
    CallbackEnter {
        kind: CallbackKind,
        registration: u64,
        status: i32,
    },
    CallbackExit,
    TimingCost(u64),
    Spent(u64),
    Sampling,
    Outcome {
        command: (u32, u64),
        status: i32,
        times: [u64; 4],
    },
    Sample {
        thread: u32,
        cpu_time: u64,
    },
    Label(Object, u64, String),
    RangeBegin(String),
    RangeEnd,
    Device {
        handle: u64,
        name: String,
        cpu: bool,
        units: u64,
    },
    Context(u64, Vec<u64>),
    Kernel {
        handle: u64,
        name: String,
        uses: Vec<ArgumentUse>,
    },
    /// A record that is only numbers.
    Fact(clweave::wire::Tag, Vec<u64>),
    /// A chunk is missing here, after this many enqueues of the thread.
    Lost {
        enqueues: u64,
    },
}

/// A number, a handle, a list of either, or a text. Without any it is 0 or NULL.
#[derive(Clone, Default)]
pub struct Argument {
    pub numbers: Vec<u64>,
    pub text: Option<String>,
}

pub enum Output {
    Handle(Object, u64),
    Pointer(u64),
    Status(i32),
}
