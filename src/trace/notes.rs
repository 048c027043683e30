//! The records that a process logs about itself, which become its entry in the manifest.

use super::fields::{Bases, Fields, split_record};
use super::manifest::{Anchor, Manifest, ProcessEntry};
use super::module::ModuleFile;
use super::python::PythonCode;
use super::stacks::{StackId, StacksBuilder};
use super::symbols::Symbols;
use crate::diagnostic::{CounterFault, TraceNote};
use crate::wire::{Notice, Tag, Timing};
use rustc_hash::FxHashMap;

/// What one process's notes have said so far.
#[derive(Default)]
pub struct Notes {
    pub process: ProcessEntry,
    pub functions: Option<String>,
    modules: FxHashMap<u64, ModuleFile>,
    /// They share the modules' numbers.
    python: FxHashMap<u64, PythonCode>,
    /// By the shim's numbers. One of its nodes is several of ours where calls were inlined.
    nodes: FxHashMap<u64, StackId>,
}

impl Notes {
    pub fn read(
        &mut self,
        record: &[u8],
        manifest: &mut Manifest,
        symbols: &mut Symbols,
        stacks: &mut StacksBuilder,
    ) {
        let Some((tag, fields, _)) = split_record(record) else { return };
        let mut bases = Bases::default();
        let (mut fields, process) = (Fields::new(fields, &mut bases), &mut self.process);
        match Tag::numbered(tag) {
            Some(Tag::Process) => {
                let [_, timing, translated] = fields.numbers();
                let timing = Timing::MODES.into_iter().find(|&mode| mode as u64 == timing);
                process.timing = timing.unwrap_or(Timing::All).name().into();
                process.translated_legacy = translated != 0;
                process.host.name = fields.text().unwrap_or_default();
                process.argv = std::iter::from_fn(|| fields.text()).collect();
            }
            Some(Tag::Functions) => self.functions = fields.text(),
            Some(Tag::Clocks) => {
                let [monotonic, wall, boot] = fields.numbers();
                let boot_gap = boot.wrapping_sub(monotonic) as i64;
                let first = process.anchor.get_or_insert(Anchor { monotonic, wall, boot_gap });
                process.slept = boot_gap.saturating_sub(first.boot_gap);
                process.host.ids = fields.numbers().map(|id| id as u32);
            }
            Some(Tag::Origin) => {
                process.began = Some(fields.number());
                process.job = Some(fields.number() as u32).filter(|&pid| pid != 0);
                process.ancestors = fields.rest().into_iter().map(|pid| pid as u32).collect();
            }
            Some(Tag::Thread) => {
                let [number, tid, pthread] = fields.numbers();
                let thread = process.threads.entry(number as u32).or_default();
                (thread.tid, thread.pthread, thread.name) =
                    (tid, pthread, fields.text().unwrap_or_default());
            }
            Some(Tag::Module) => {
                self.modules.insert(fields.number(), ModuleFile::read(&mut fields));
            }
            Some(Tag::PythonCode) => {
                self.python.insert(fields.number(), PythonCode::read(&mut fields));
            }
            Some(Tag::DefaultStacks) => process.default_stacks = true,
            Some(Tag::Site) => self.read_site(&mut fields, symbols, stacks),
            Some(Tag::Notice) => manifest.diagnostics.push(notice(&mut fields)),
            _ => {}
        }
    }

    fn read_site(
        &mut self,
        fields: &mut Fields,
        symbols: &mut Symbols,
        stacks: &mut StacksBuilder,
    ) {
        let [site, caller, mut node] = fields.numbers();
        // If the note that made the caller is lost, the stack lacks its outer frames.
        let mut stack = self.nodes.get(&caller).copied().unwrap_or_default();
        for &[code, offset] in fields.rest().as_chunks().0 {
            let number = code.wrapping_sub(1);
            stack = match self.python.get(&number) {
                Some(code) => stacks.add(stack, [&code.frame(offset)]),
                None => stacks.add(stack, &*symbols.resolve(self.modules.get(&number), offset)),
            };
            self.nodes.insert(node, stack);
            node = node.wrapping_add(1);
        }
        self.process.sites.insert(site, stack);
    }
}

fn notice(fields: &mut Fields) -> TraceNote {
    let Some(notice) = Notice::numbered(fields.byte()) else { return TraceNote::Unknown };
    let mut text = || fields.text().unwrap_or_default();
    let unread = |counter, fault| TraceNote::CounterUnread { counter, fault };
    match notice {
        Notice::ProfilingRefused => TraceNote::ProfilingRefused,
        Notice::LastShortened => TraceNote::LastShortened,
        Notice::HostDataUnreadable => TraceNote::HostDataUnreadable,
        Notice::NoSweepThread => TraceNote::NoSweepThread { error: text() },
        Notice::PythonUnread => TraceNote::PythonUnread { version: text() },
        Notice::OwnLoader => TraceNote::OwnLoader,
        Notice::TooManyEntryPoints => {
            TraceNote::TooManyEntryPoints { function: text(), limit: text().parse().unwrap_or(0) }
        }
        Notice::ChildUnrecorded => {
            TraceNote::ChildUnrecorded { pid: text().parse().unwrap_or(0), error: text() }
        }
        Notice::HookFailed => TraceNote::HookFailed { error: text() },
        Notice::FunctionUnhooked => {
            TraceNote::FunctionUnhooked { function: text(), module: text(), error: text() }
        }
        Notice::CounterRefused => unread(text(), CounterFault::Refused { error: text() }),
        Notice::CounterDisplaced => unread(text(), CounterFault::Displaced),
        Notice::CounterClosed => unread(text(), CounterFault::Closed),
        Notice::CounterWithoutDescriptor => unread(text(), CounterFault::FewDescriptors),
        Notice::CounterOfEndedThread => unread(text(), CounterFault::ThreadEnded),
        Notice::CounterUnsupported => unread(text(), CounterFault::Unsupported),
    }
}
