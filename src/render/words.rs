//! Numbers and names as people read them.

use crate::metrics::{Metric, Value};
use crate::model::{CallId, Model, Ns, ThreadId};

/// Text from the traced program, made safe for a terminal: control characters and the marks
/// that reorder a line appear as escapes.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                shown.extend(character.escape_unicode())
            }
            _ if character.is_control() => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
}

/// Three significant digits in the first unit that keeps the number under `step`.
fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value.abs() >= step - 0.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    let decimals = match value.abs() {
        _ if unit == 0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$} {}", units[unit])
}

/// `12.3 ms`.
pub fn duration(ns: Ns) -> String {
    scaled(ns as f64, 1000.0, &["ns", "µs", "ms", "s"])
}

/// `4.00 MiB`.
pub fn bytes(bytes: u64) -> String {
    scaled(bytes as f64, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

/// `20,002`.
pub fn number(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", self::number(number / 1000), number % 1000),
    }
}

/// `a, b and c`.
pub fn listed(items: impl Iterator<Item = String>) -> String {
    match &Vec::from_iter(items)[..] {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        only => only.concat(),
    }
}

/// `1 queue`, `3 queues`, `2 processes`.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with('s') || noun.ends_with("sh") || noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", number(count))
}

/// A thread's total of a CPU metric: `12.3 ms`, `20,002`, `1.52 per cycle` or `not read`.
pub fn metric_value(metric: &Metric, value: Option<Value>) -> String {
    match value {
        Some(Value::Time(ns)) => duration(ns.try_into().unwrap_or(Ns::MAX)),
        Some(Value::Count(count)) => number(count as usize),
        Some(Value::Ratio(ratio)) => format!("{ratio:.2} {}", metric.level_unit()),
        None => "not read".into(),
    }
}

/// Which number stands for a thread.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ThreadIds {
    /// The system's id, as `top -H` shows it
    #[default]
    Os,
    /// What pthread_self() gives
    Pthread,
}

impl ThreadIds {
    /// `worker (4242)`, marked if the thread is the driver's. The name is not yet escaped.
    pub fn label(self, model: &Model, thread: ThreadId) -> String {
        let thread = &model.threads[thread];
        let mut owner = String::from(if thread.driver { ", driver thread" } else { "" });
        owner.extend(model.processes[thread.process].trace_label().map(|it| format!(", {it}")));
        match self {
            Self::Os => format!("{} ({}{owner})", thread.name, thread.tid),
            Self::Pthread => format!("{} ({:#x}{owner})", thread.name, thread.pthread),
        }
    }

    /// Who made a call, with what the program's annotations add:
    /// `call 9 by app (4242), in "frame" > "draw", on queue "upload", using "image"`. Not yet escaped.
    pub fn origin(self, model: &Model, call: CallId) -> String {
        const SHOWN: usize = 4;
        let mut text = format!(
            "call {} by {}",
            model.call_number(call),
            self.label(model, model.calls[call].thread)
        );
        let mut add = |lead: &str, joint: &str, names: Vec<&String>| {
            let quoted: Vec<_> =
                names.iter().take(SHOWN).map(|name| format!("\"{name:.60}\"")).collect();
            let more =
                if names.len() > quoted.len() { format!("{joint}...") } else { String::new() };
            text.extend(
                (!names.is_empty()).then(|| format!(", {lead} {}{more}", quoted.join(joint))),
            );
        };
        add(
            "in",
            " > ",
            model.ranges_around(call).take(SHOWN + 1).map(|range| &range.name).collect(),
        );
        if let Some(command) = model.command_of(call).map(|id| &model.commands[id]) {
            add("on queue", "", model.queues[command.queue].label.iter().collect());
            let used = model.access_sets[command.accesses].iter();
            add(
                "using",
                ", ",
                used.filter_map(|it| model.memories[it.memory].label.as_ref()).collect(),
            );
        }
        text
    }
}
