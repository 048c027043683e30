//! Which of several commands a name or a place stands for, over all the batches of a trace.

use super::record::say;
use crate::clock::Quality;
use crate::explain::Explain;
use crate::graph::State;
use crate::model::{CommandId, Model, Ns};
use crate::render::words::counted;
use std::cmp::Reverse;

/// A text that fits several names or places. No batch can settle that.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Several(pub String);

pub struct Chosen {
    pub command: CommandId,
    pub how: How,
}

pub enum How {
    /// By an id; with words, if that was not the command's own.
    Exactly(Option<String>),
    /// Of `count` commands, which are all `which`.
    Slowest { rank: Rank, count: usize, which: String },
    /// By the longest call at a place that enqueues nothing.
    ByCall { is_wait: bool, length: Ns, words: String },
}

/// Whether it never finished, and its measured length.
type Rank = (bool, Option<Ns>);

/// The one that ran longest. One that never finished is slower than any, and an estimate counts
/// only where nothing was measured.
pub fn slowest(
    explain: &Explain,
    commands: impl Iterator<Item = CommandId>,
    which: &str,
) -> Option<Chosen> {
    let (analysis, model) = (explain.analysis(), &explain.analysis().model);
    let is_stuck = |id| model.part.is_last && analysis.graph.state(id) == State::Unfinished;
    let is_there = |id: CommandId| model.part.is_in_window(model.call_of(id).start);
    let commands = Vec::from_iter(commands.filter(|&id| is_there(id)));
    let is_owned = |&&id: &&CommandId| model.owns(model.commands[id].call);
    let rank = |&id: &CommandId| {
        let times =
            analysis.clock.times(id).filter(|_| analysis.clock.quality(id) == Quality::Measured);
        ((is_stuck(id), times.map(|it| it.end - it.start)), Reverse(id))
    };
    // Only the last batch shows that one never finished.
    let candidates = commands.iter().filter(|id| is_owned(id) || is_stuck(**id));
    let (rank, Reverse(command)) = candidates.map(rank).max()?;
    let count = commands.iter().filter(is_owned).count();
    Some(Chosen { command, how: How::Slowest { rank, count, which: which.into() } })
}

impl Chosen {
    /// Whether no later batch can have a better one.
    pub fn is_final(&self) -> bool {
        matches!(self.how, How::Exactly(_))
    }

    /// Counts the commands of a later batch too, and says whether its choice takes this one's place.
    pub fn yields_to(&mut self, later: &mut Self) -> bool {
        match (&mut self.how, &mut later.how) {
            (
                How::Slowest { rank, count, which },
                How::Slowest { rank: other, count: more, which: same },
            ) if which == same => {
                *count += *more;
                *more = *count;
                other > rank
            }
            (
                How::ByCall { is_wait, length, .. },
                How::ByCall { is_wait: waits, length: other, .. },
            ) => (waits, other) > (is_wait, length),
            (How::Slowest { .. }, How::ByCall { .. }) => false,
            // A later batch knows more names.
            _ => true,
        }
    }

    /// Gives the command. Where that took a choice, a note says which.
    pub fn announce(self, model: &Model) -> CommandId {
        let words = match self.how {
            How::Exactly(words) => words,
            How::ByCall { words, .. } => Some(words),
            How::Slowest { rank, count, which } => {
                let all = format!("{} {which}", counted(count, "command"));
                Some(match (count, rank) {
                    (1, _) => format!("the only command {which}"),
                    (_, (true, _)) => format!("the first that never finished, of {all}"),
                    (_, (_, Some(_))) => format!("the slowest of {all}"),
                    _ => format!("the first of {all}, since none has measured times"),
                })
            }
        };
        words.inspect(|it| say(&format!("note: {} is {it}", model.label(self.command))));
        self.command
    }
}
