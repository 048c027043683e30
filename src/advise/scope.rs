//! What every rule is given: the span, and the means to price a change to it.

use super::Gain;
use crate::explain::{Basis, Changes, Explain, PathCosts, Replayer, Span, SteadyWork, WaitLine};
use crate::model::{Command, CommandId, Model, Ns, Site, SiteId};

pub struct Scope<'a> {
    pub explain: &'a Explain<'a>,
    pub model: &'a Model,
    pub span: Span,
    /// The span's length without compilation, and without what recording added.
    pub steady: Ns,
    /// The least saving that is worth advice.
    pub least: Ns,
    pub path: &'a PathCosts,
    /// The lines that wait in the span, the longest first.
    pub waits: &'a [WaitLine],
    /// `None` if the commands have no times.
    pub replayer: Option<Replayer<'a>>,
    /// From a time in a replay, which is always without recording, to a part of `steady`.
    stretch: f64,
    /// Whether any call has a line of the user's.
    has_user: bool,
}

impl<'a> Scope<'a> {
    pub fn new(explain: &'a Explain, work: &'a SteadyWork, waits: &'a [WaitLine]) -> Self {
        let (model, span, path) = (&explain.analysis().model, work.span, &work.path);
        let steady = path.work();
        let stretch = steady.max(1) as f64 / (steady - work.added_left_in).max(1) as f64;
        let has_user = model.sites.iter().any(Site::is_users);
        let replayer = (explain.basis() != Basis::NeedsTimes).then(|| Replayer::new(explain, span));
        Self {
            explain,
            model,
            span,
            steady,
            least: (steady / 100).max(1),
            path,
            waits,
            replayer,
            stretch,
            has_user,
        }
    }

    pub fn is_worth_saying(&self, gain: &Gain) -> bool {
        gain.expected.unwrap_or(gain.most) >= self.least
    }

    /// Whether a user could change a place. Nobody can on a library's own thread.
    pub fn is_in_reach(&self, site: SiteId) -> bool {
        !self.has_user || self.model.sites[site].is_users()
    }

    /// The commands that were enqueued in the span, or ended in it.
    pub fn commands(&self) -> impl Iterator<Item = (CommandId, &'a Command)> + Clone {
        let (model, clock, span) = (self.model, &self.explain.analysis().clock, self.span);
        let all = model.commands.iter_enumerated();
        let begun = all.take_while(move |&(id, _)| model.call_of(id).start <= span.end);
        let trace = self.explain.last_trace();
        begun.filter(move |&(id, _)| {
            clock.placed(id).end >= span.start && model.is_in_trace(model.call_of(id).thread, trace)
        })
    }

    /// Those that are replayed, for a change to every command. In a long span they are far fewer.
    pub fn replayed(&self) -> impl Iterator<Item = CommandId> {
        self.replayer.iter().flat_map(Replayer::commands)
    }

    /// How long a command ran, less what timing it added.
    pub fn length(&self, command: CommandId) -> Ns {
        self.explain.command_length(command)
    }

    /// How much shorter a replay with some changes is; 0 without times.
    pub fn saving(&self, changes: &Changes) -> Ns {
        self.replayer.as_ref().map_or(0, |it| (it.saving(changes) as f64 * self.stretch) as Ns)
    }

    /// The gain of a change that saves `most` at best.
    pub fn gain(&self, most: Ns, expected: Option<Ns>) -> Gain {
        let expected = expected.map(|it| it.clamp(0, self.steady.max(0)));
        let most = most.min(self.steady).max(expected.unwrap_or(0));
        Gain {
            most,
            expected,
            rank: expected.unwrap_or(most),
            whole: self.steady,
            competes: false,
            is_conditional: false,
        }
    }

    /// The gain of a change that lets things run at the same time.
    pub fn overlap_gain(&self, changes: &Changes, most: Ns) -> Gain {
        let Some(replayer) = &self.replayer else { return self.gain(0, None) };
        let saving = replayer.saving(changes).min(most);
        let gain = self.gain(replayer.unshared_saving(changes).min(most), Some(saving));
        let Some((commands, cores)) = replayer.load_on_host() else { return gain };
        // The cores must still do all that the commands and the host did.
        let (host, known) = self.host_load();
        let room = (self.steady - commands.saturating_add(host) / Ns::from(cores)).max(0);
        match saving - room {
            lost if lost < self.steady / 20 => gain,
            _ if known => Gain { competes: true, ..self.gain(gain.most, Some(room)) },
            _ => Gain { expected: None, rank: saving.midpoint(room), competes: true, ..gain },
        }
    }

    /// The time for which the threads on the critical path were on a processor there, and whether
    /// that was measured. If not, they are taken never to have slept.
    fn host_load(&self) -> (Ns, bool) {
        let costs = self.path.costs.iter();
        let host = costs.filter(|it| it.cause.category() == crate::explain::Category::Host);
        host.fold((0, !self.model.counters.is_empty()), |(sum, known), cost| {
            (sum + (cost.time as f64 * cost.cpu.share().unwrap_or(1.0)) as Ns, known)
        })
    }
}
