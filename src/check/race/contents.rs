//! What the rest of a run suggests about whether a kernel writes an argument that nothing declares
//! read-only. It proves nothing either way, so it only ranks a `possible-race`.

use super::accesses;
use super::detect::Pair;
use crate::check::Likelihood;
use crate::check::facts::Facts;
use crate::check::memory::may_touch_anything;
use crate::model::{Access, CommandId, Kind, MemoryId, MemoryKind, Mode, Model, NameId};
use rustc_hash::FxHashMap;

/// How many later reads are tried for one of the bytes in question.
const READS_TRIED: usize = 16;

/// A kernel, and which of its memory arguments the object is. Kernels that swap input and output
/// write an object through one of them only.
type Writer = (NameId, usize);

/// What happens to one object's bytes, in the order of the enqueues.
#[derive(Default)]
struct Uses<'a> {
    /// The transfers and maps that take its contents out.
    reads: Vec<(CommandId, &'a Access)>,
    /// Those that put contents in.
    fills: Vec<CommandId>,
    /// The first that puts data in, as a fill with a pattern does not.
    upload: Option<CommandId>,
    /// Whether it is mapped after a kernel has had it, so that the host may read it.
    is_mapped_later: bool,
    /// The first three that may write it: a race has two at most. Each has its first launch.
    writers: Vec<(Writer, CommandId)>,
}

pub struct Contents<'a> {
    uses: FxHashMap<MemoryId, Uses<'a>>,
    /// Whether the trace shows every command and all that it touches.
    is_whole: bool,
}

#[derive(Clone, Copy)]
pub enum Hint {
    /// Only these kernels can give the object any contents. The command reads them.
    OnlySource(Option<CommandId>),
    /// The command reads it afterwards, and only these kernels can have changed it.
    ReadBack(CommandId),
    /// The command reads it afterwards, but this kernel may write it too.
    ReadAfterOther(CommandId, NameId),
    /// The host filled it, by the command or at its creation, and never takes it back.
    Input(Option<CommandId>),
}

/// Whether a batch has every use of a pair's object from the pair on, and a sample of each before.
pub fn shows_all_uses(model: &Model, pair: &Pair) -> bool {
    let root = model.memories[pair.accesses[0].memory].root;
    let memory = &model.memories[root];
    // A view may outlive its parent, so only an object that the pair names itself is over.
    let is_over = memory.released.is_some() && pair.accesses.iter().all(|it| it.memory == root);
    (model.part.is_last || is_over)
        && !memory.has_lost_uses
        && model.commands[pair.commands[0]].call >= model.part.first_dense
}

impl<'a> Contents<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut all = FxHashMap::<_, Uses>::default();
        for (id, command) in model.commands.iter_enumerated() {
            for (slot, access, root) in accesses(model, id) {
                let uses = all.entry(root).or_default();
                uses.is_mapped_later |= command.kind == Kind::Map && !uses.writers.is_empty();
                match (command.kind, access.mode) {
                    (Kind::Kernel, Mode::Read) | (Kind::Unmap, _) => {}
                    (Kind::Kernel, _) => {
                        let writer = (command.name, slot);
                        if uses.writers.len() < 3 && uses.writers.iter().all(|it| it.0 != writer) {
                            uses.writers.push((writer, id));
                        }
                    }
                    (_, Mode::Read) => uses.reads.push((id, access)),
                    (kind, _) => {
                        uses.fills.push(id);
                        uses.upload = uses.upload.or((kind != Kind::Fill).then_some(id));
                    }
                }
            }
        }
        let is_whole = !model.lost_calls()
            && !model.has_pauses()
            && model.unseen.working().next().is_none()
            && model.unseen.signals.is_empty()
            && model.unseen.waits.is_empty()
            && !model.commands.indices().any(|id| may_touch_anything(model, id));
        Self { uses: all, is_whole }
    }

    pub fn hint(&self, facts: &Facts, pair: &Pair) -> Option<Hint> {
        let (model, [first, second]) = (facts.model, pair.commands);
        let root = model.memories[pair.accesses[0].memory].root;
        let (memory, uses) = (&model.memories[root], self.uses.get(&root)?);
        let maker = facts.function(memory.created?);
        let is_imported = maker.starts_with("clCreateFrom") || maker.starts_with("clImport");
        (self.is_whole && !is_imported).then_some(())?;
        let is_ours = |writer: &Writer| {
            pair.commands.into_iter().zip(pair.accesses).any(|(id, access)| {
                let command = &model.commands[id];
                let passed = model.access_sets[command.accesses].get(writer.1);
                command.name == writer.0 && passed == Some(access)
            })
        };
        let other = uses.writers.iter().find(|it| !is_ours(&it.0));
        let next_fill = uses.fills.get(uses.fills.partition_point(|&it| it <= first));
        let later = &uses.reads[uses.reads.partition_point(|it| it.0 < second)..];
        let meets = |read: &Access| {
            let (from, to) = (read.region.offset, read.region.end());
            pair.accesses.iter().all(|it| from < it.region.end() && it.region.offset < to)
        };
        let read = later.iter().take(READS_TRIED).find(|it| meets(it.1)).map(|it| it.0);
        let read = read.filter(|read| next_fill.is_none_or(|fill| fill > read));
        // The host can read and write these with no command.
        let is_hosts = memory.uses_host_pointer || memory.kind == MemoryKind::Shared;
        let is_filled = is_hosts || memory.copies_host_data || !uses.fills.is_empty();
        let upload = uses.upload.filter(|&it| it < first);
        let is_input = (upload.is_some() || memory.copies_host_data)
            && !(is_hosts || uses.is_mapped_later || !uses.reads.is_empty())
            && facts.exited_whole(facts.call(second));
        match (read, other) {
            (_, None) if !is_filled => Some(Hint::OnlySource(read)),
            (Some(read), None) => Some(Hint::ReadBack(read)),
            (Some(read), Some(&((other, _), launch))) if launch < read => {
                Some(Hint::ReadAfterOther(read, other))
            }
            // A later enqueue may still run first, unless the read is known to be done.
            (Some(read), Some(&(_, launch))) => {
                let done = facts.all_known_done()[read.index()];
                (done <= model.call_of(launch).start).then_some(Hint::ReadBack(read))
            }
            (None, _) => is_input.then_some(Hint::Input(upload)),
        }
    }
}

impl Hint {
    pub fn likelihood(self) -> Likelihood {
        match self {
            Self::OnlySource(_) | Self::ReadBack(_) => Likelihood::Higher,
            Self::ReadAfterOther(..) => Likelihood::Unknown,
            Self::Input(_) => Likelihood::Lower,
        }
    }

    /// What ends the headline.
    pub fn clause(self) -> &'static str {
        match self {
            Self::OnlySource(_) => ", and nothing else fills it",
            Self::ReadBack(_) => ", and it is read afterwards with no other writer",
            Self::ReadAfterOther(..) => "",
            Self::Input(_) => ", but it is uploaded and never read back",
        }
    }

    pub fn note(self, facts: &Facts, object: &str) -> String {
        let at = |id| format!("{} at {}", facts.describe(id), facts.model.site_of(facts.call(id)));
        match self {
            Self::OnlySource(read) => format!(
                "a write is likely: no transfer or other kernel can fill {object}, so without one \
                 {} undefined bytes",
                read.map_or("it holds only".into(), |read| format!("{} gets", at(read)))
            ),
            Self::ReadBack(read) => format!(
                "a write is likely: {} is enqueued later and takes the contents of {object}, and no \
                 transfer in between or other kernel can have changed them",
                at(read)
            ),
            Self::ReadAfterOther(read, other) => format!(
                "{} is enqueued later and takes the contents of {object}, but another launch, of \
                 `{}`, may have written them",
                at(read),
                facts.model.kernel_name(other)
            ),
            Self::Input(upload) => format!(
                "a write is less likely: {object} is filled {} and never read back, like an input; \
                 but kernels can still pass data through it",
                upload.map_or("at its creation".into(), |upload| format!("by {}", at(upload)))
            ),
        }
    }
}
