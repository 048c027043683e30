//! What the records show to be missing or out of the ordinary.

use super::{Wording, cause};
use crate::diagnostic::{ModelNote, Windows};
use crate::render::words::counted;
use crate::trace::signal_name;

pub fn wording(note: &ModelNote) -> Wording {
    match *note {
        ModelNote::RecordsMissing { spans } => cause(format!(
            "Records are missing in {spans} of the threads' spans; counts are too low, and objects \
             made there appear as unknown or as an earlier one at the same address"
        )),
        ModelNote::UnknownFunctions(ref names) => cause(format!(
            "This clweave does not know {}, so it cannot tell what those calls did",
            names.join(", ")
        ))
        .cure("open the trace with the version that recorded it"),
        ModelNote::Killed { pid, signal } => {
            cause(format!("Process {pid} was ended by {}", signal_name(signal)))
                .cure("the trace holds what it had done until then")
        }
        ModelNote::NoExitHandlers { pid } => cause(format!(
            "Process {pid} ran no exit handlers: it was killed, called _exit or exec, or was still \
             running"
        )),
        ModelNote::Windows(Windows { count, lacks_start, lacks_end }) => {
            let ends = match (lacks_start, lacks_end) {
                (true, true) => ", without its start and its end",
                (true, false) => ", without its start",
                (false, true) => ", without its end",
                (false, false) => "",
            };
            let windows = count.map_or("only windows".into(), |it| counted(it, "window"));
            cause(format!("The trace holds {windows} of the run{ends}"))
        }
        ModelNote::LegacyTranslated => {
            cause("Legacy marker calls ran as their OpenCL 1.2 forms (--translate-legacy)")
                .cure("the trace shows the calls that the program made")
        }
        ModelNote::AbandonedCalls(count) => cause(format!(
            "The program left {count} of its calls by a longjmp or an exception. Such a call waits \
             for nothing, and is shown as lasting until clweave noticed"
        )),
        ModelNote::NamedUnknownObject => {
            cause("An annotation named a queue or buffer that is not in the trace")
                .cure("name objects after creating them and before releasing them")
        }
        ModelNote::UnopenedRange => cause("A range was ended on a thread that had none open")
            .cure("end each range on the thread that began it"),
        ModelNote::UnknownObjects { contexts, queues, memories, kernels, events } => {
            let counts = [
                (contexts, "unknown context"),
                (queues, "unknown queue"),
                (memories, "unknown memory object"),
                (kernels, "unknown kernel"),
                (events, "unknown event"),
            ];
            let used = counts.into_iter().filter(|&(count, _)| count > 0);
            cause(format!(
                "The program used {}: made outside OpenCL or by a call that is not in the trace, \
                 or used after their last release",
                Vec::from_iter(used.map(|(count, noun)| counted(count, noun))).join(", ")
            ))
        }
        ModelNote::UnrecordedFunctions(ref names) => cause(format!(
            "The program asked for extension functions that clweave does not record: {}{}",
            names.join(", "),
            match names.iter().any(|name| name.starts_with("clEnqueue")) {
                true =>
                    ". The time of their commands shows as idle time or as the driver's latency",
                false => "",
            }
        )),
        ModelNote::EventsMerged { events } => cause(format!(
            "The program held on to very many events. Where it names one of the oldest {}, all long \
             complete, that is shown as the first event of its line and queue",
            crate::render::words::number(events)
        )),
        ModelNote::MetricsCutShort => cause(
            "Where a process did not exit normally or its records stop, the CPU metrics of its \
             running threads stop at their last OpenCL call in the trace",
        ),
        ModelNote::MetricsMissing { threads } => cause(format!(
            "The CPU metrics of {threads} of the threads are missing: their records were lost, or \
             their process was started without CLWEAVE_COUNTERS"
        )),
    }
}
