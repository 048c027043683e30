//! Writes a run as a trace file, with the shim's own encoder. Nothing else here knows the layout.

#[allow(dead_code)]
#[path = "../../../shim/src/log/fields.rs"]
mod fields;

use super::run::{Argument, Output, Process, Record, Run};
use clweave::trace::{Packer, StackId, StacksBuilder};
use clweave::wire::*;
use fields::{Bases, Fields};
use opencl_sys::{CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU};
use serde_json::{Value, json};

/// Ticks are nanoseconds, on a machine that started this long before the scenario.
const BOOT: u64 = 1_000_000_000_000;

impl Run {
    pub fn encode(&self) -> Vec<u8> {
        let (stacks, sites) = self.stack_tree();
        let (mut chunks, mut entries) = (Vec::new(), Vec::new());
        for (process, index) in self.processes.iter().zip(0..) {
            let mut entry = entry(process, &sites);
            for (thread, number) in process.threads.iter().zip(0..) {
                let mut sequence = 0;
                for records in
                    thread.records.chunk_by(|_, next| !matches!(next.1, Record::Lost { .. }))
                {
                    sequence += u32::from(matches!(records[0].1, Record::Lost { .. }));
                    let header = BlockHeader::chunk(number, sequence);
                    chunks.push((BlockHeader { process: index, ..header }, chunk(records)));
                    sequence += 1;
                }
                let tid = process.pid + number;
                entry["threads"][number.to_string()] = json!({
                    "tid": tid, "pthread": tid << 12, "name": thread.name, "chunks": sequence,
                });
            }
            entries.push(entry);
        }
        let metrics = Vec::from_iter(self.cpu_time.then_some("cpu-time"));
        let manifest = json!({
            "host": "example", "metrics": metrics, "counters": metrics, "processes": entries,
            "function_tables": [function_table()], "stacks": stacks,
        });
        let mut file = Vec::new();
        let mut packer = Packer::new(&mut file, manifest.to_string().as_bytes()).unwrap();
        chunks.into_iter().for_each(|(header, records)| packer.add(header, &records).unwrap());
        packer.finish().unwrap();
        file
    }

    /// The manifest's tree of stacks, and each site's node in it.
    fn stack_tree(&self) -> (Value, Value) {
        let (mut tree, mut sites) = (StacksBuilder::default(), json!({}));
        for (site, stack) in self.stacks.iter().enumerate() {
            sites[site.to_string()] = json!(tree.add(StackId::default(), stack));
        }
        (json!(tree.finish()), sites)
    }
}

fn entry(process: &Process, sites: &Value) -> Value {
    let [first, end] = [process.first_record(), process.end].map(|time| BOOT + time);
    json!({
        "pid": process.pid, "argv": [process.name], "timing": process.timing.name(),
        "ending": process.ending, "exit_code": process.exit_code, "sites": sites,
        "clock": [[first, first], [end, end]], "last_seen": end, "began": BOOT + process.start,
        "ancestors": process.ancestors, "reaped": process.reaped.map(|time| BOOT + time),
    })
}

fn chunk(records: &[(u64, Record)]) -> Vec<u8> {
    let (mut bytes, mut bases) = (Vec::new(), Bases::default());
    let mut room = vec![0; LIVE_SIZE];
    bases.tick = BOOT + records[0].0;
    let begin =
        [bases.tick, if let Record::Lost { enqueues } = records[0].1 { enqueues } else { 0 }, 0];
    let mut write = |tag: Tag, time: u64, fill: &dyn Fn(&mut Fields)| {
        let length = Fields::record(&mut room, &mut bases, tag, |fields| {
            if (Tag::Enter as u8..Tag::Stack as u8).contains(&(tag as u8)) {
                fields.time(BOOT + time);
            }
            fill(fields);
        });
        bytes.extend(&room[..length]);
    };
    write(Tag::Begin, 0, &|fields| numbers(fields, &begin));
    for (time, record) in records {
        encode(record, |tag, fill| write(tag, *time, fill));
    }
    bytes
}

fn numbers(fields: &mut Fields, numbers: &[u64]) {
    numbers.iter().for_each(|&number| fields.number(number));
}

fn encode(record: &Record, mut write: impl FnMut(Tag, &dyn Fn(&mut Fields))) {
    match record {
        Record::Enter { function, site, arguments } => write(Tag::Enter, &|fields| {
            fields.function(*function as u16);
            fields.number(*site);
            let roles = function.signature().roles.iter();
            roles.zip(arguments).for_each(|(role, value)| argument(fields, role.coding(), value));
        }),
        Record::Exit { result, outputs } => write(Tag::Exit, &|fields| {
            fields.signed((*result).into());
            for output in outputs {
                let (kind, value) = match *output {
                    Output::Handle(object, handle) => (HandleType::of(object), handle),
                    Output::Pointer(address) => (HandleType::POINTER, address),
                    Output::Status(status) => (HandleType::STATUS, status as u64),
                };
                fields.byte(kind.0);
                fields.handle(kind, value);
            }
        }),
        Record::CallbackEnter { kind, registration, status } => {
            write(Tag::CallbackEnter, &|fields| {
                numbers(fields, &[*kind as u64, *registration]);
                fields.signed((*status).into());
                fields.text(None);
            })
        }
        Record::TimingCost(ns) => write(Tag::TimingCost, &|fields| fields.number(ns + 1)),
        Record::Spent(ns) => write(Tag::Spent, &|fields| fields.number(*ns)),
        Record::Sampling => write(Tag::Sampling, &|_| {}),
        Record::CallbackExit => write(Tag::CallbackExit, &|_| {}),
        Record::Outcome { command, status, times } => write(Tag::Outcome, &|fields| {
            fields.command(command.0, command.1);
            fields.signed((*status).into());
            fields.device_times(*times);
        }),
        Record::Sample { thread, cpu_time } => {
            write(Tag::Sample, &|fields| numbers(fields, &[(*thread).into(), cpu_time + 1]))
        }
        Record::Label(object, handle, text) => write(Tag::Label, &|fields| {
            numbers(fields, &[HandleType::of(*object).0.into(), *handle]);
            fields.text(Some(text.as_bytes()));
        }),
        Record::RangeBegin(name) => {
            write(Tag::RangeBegin, &|fields| fields.text(Some(name.as_bytes())))
        }
        Record::RangeEnd => write(Tag::RangeEnd, &|_| {}),
        Record::Device { handle, name, cpu, units } => write(Tag::Device, &|fields| {
            numbers(fields, &[*handle, if *cpu { CL_DEVICE_TYPE_CPU } else { CL_DEVICE_TYPE_GPU }]);
            for text in [name, "OpenCL 3.0", "1.0", "Scenario", "OpenCL 3.0"] {
                fields.text(Some(text.as_bytes()));
            }
            fields.number(*units);
        }),
        Record::Context(handle, devices) => write(Tag::Context, &|fields| {
            fields.number(*handle);
            numbers(fields, devices);
        }),
        Record::Kernel { handle, name, uses } => write(Tag::Kernel, &|fields| {
            fields.number(*handle);
            fields.text(Some(name.as_bytes()));
            fields.number(uses.len() as u64);
            uses.iter().for_each(|&used| fields.number(used as u64));
        }),
        Record::Fact(tag, list) => write(*tag, &|fields| numbers(fields, list)),
        Record::Lost { .. } => {}
    }
}

fn argument(fields: &mut Fields, coding: Coding, Argument { numbers: list, text }: &Argument) {
    let (first, length) =
        (list.first().copied().unwrap_or(0), list.len() as u64 + u64::from(!list.is_empty()));
    match coding {
        Coding::Nothing => {}
        Coding::Narrow => fields.number((first as u32).into()),
        Coding::Wide | Coding::Presence => fields.number(first),
        Coding::Handle(kind) => fields.handle(kind, first),
        Coding::Handles(kind) => {
            fields.number(length);
            list.iter().for_each(|&handle| fields.handle(kind, handle));
        }
        Coding::Numbers => {
            fields.number(length);
            numbers(fields, list);
        }
        Coding::Text => fields.text(text.as_deref().map(str::as_bytes)),
    }
}
