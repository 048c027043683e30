//! Runs the rules on each batch of a trace, and adds up what they find.
//!
//! A rule counts an instance in the one batch that can [decide](Facts::is_due) it. The rules about
//! the end of a run have only the last batch, in which their evidence has been kept.

use super::facts::Facts;
use super::race::Searched;
use super::*;
use crate::analysis::both;
use crate::model::{CommandId, Ids, Rows, holds_ids};
use rustc_hash::FxHashMap;

type Rule = fn(&Facts) -> Vec<Finding>;

/// Each rule but those on races and hangs, and whether it needs the end of the run.
const RULES: [(Rule, bool); 18] = [
    (crash::find, true),
    (failed_command::find, false),
    (host_data::find, false),
    (flush::find, false),
    (failed_call::find, false),
    (use_after_release::find, false),
    (freed_in_use::find, false),
    (argument_race::find, false),
    (blocking_in_callback::find, false),
    (access_mismatch::find, false),
    (uninitialized_read::find, false),
    (shared_host_pointer::find, false),
    (missing_map::find, false),
    (missing_unmap::find, true),
    (early_times::find, false),
    (unfinished::find, true),
    (leak::find, true),
    (deprecated::find, false),
];

#[derive(Default)]
pub(crate) struct Checker {
    findings: Vec<Finding>,
    searched: Searched,
    unknown_memory: Option<(CommandId, usize)>,
    calls: usize,
    commands: usize,
    unawaited: usize,
}

impl Checker {
    pub fn add(&mut self, model: &Model, graph: &Graph) {
        let facts = Facts::new(model, graph);
        let rules = RULES.into_iter().filter(|&(_, needs_end)| model.part.is_last || !needs_end);
        let others = || Vec::from_iter(rules.flat_map(|(rule, _)| rule(&facts)));
        let (others, (mut findings, searched)) = both(others, || race::find(&facts));
        findings.extend(others);
        if model.part.is_last {
            findings.extend(hang::find(&facts, hang::Program::Ended, |_| true));
        }
        // A crash or a hang lasts from its calls to the end of its process.
        findings.retain(|it| {
            let (from, to) = model.part.window;
            let meets = |it: &LabelledCall| {
                model.calls[it.call].start < to && from <= model.process_of(it.call).last_seen
            };
            !matches!(it.kind, FindingKind::Crash | FindingKind::Hang)
                || it.places.iter().all(meets)
        });
        unseen::doubt_absences(&facts, &mut findings);
        self.merge(findings);
        self.searched.add(searched);

        let own = || model.commands.indices().filter(|&id| model.owns(facts.call(id)));
        for id in own().filter(|&id| !model.memory_is_known(id)) {
            self.unknown_memory.get_or_insert((id, 0)).1 += 1;
        }
        self.commands += own().count();
        self.calls += model.calls_owned();
        self.unawaited = unfinished::count_unawaited(&facts);
    }

    fn merge(&mut self, findings: Vec<Finding>) {
        self.findings.retain(|it| it.key != Key::Recounted);
        let known = FxHashMap::from_iter(self.findings.iter().map(|it| it.key).zip(0_usize..));
        for finding in findings {
            let index = match finding.key {
                Key::EarlierFailure => self.findings.iter().rposition(|it| {
                    it.kind == FindingKind::FailedCommand && it.key != Key::SignOfFailure
                }),
                key => known.get(&key).copied(),
            };
            match index.map(|index| &mut self.findings[index]) {
                None => self.findings.push(finding),
                Some(_) if finding.key == Key::SignOfFailure => {}
                Some(kept) if finding.is_better_than(kept) => {
                    *kept = Finding { count: kept.count + finding.count, ..finding }
                }
                Some(kept) => kept.count += finding.count,
            }
        }
    }

    /// `model` is the batch that was added last.
    pub fn finish(mut self, model: &Model) -> Checked {
        let is_failure = |it: &Finding| it.kind == FindingKind::FailedCommand;
        let has_root =
            self.findings.iter().any(|it| is_failure(it) && it.key != Key::SignOfFailure);
        self.findings.retain(|it| match it.kind {
            FindingKind::MissingFlush => flush::stands(model, it),
            FindingKind::UseAfterRelease => use_after_release::stands(model, it),
            _ => !has_root || it.key != Key::SignOfFailure,
        });
        let mut checked = Checked {
            findings: repeats::fold(model, library::gather(model, self.findings)),
            diagnostics: self.searched.diagnostics(),
            calls: self.calls,
            commands: self.commands,
            unawaited: self.unawaited,
            ..Checked::default()
        };
        coverage::add(model, self.unknown_memory, &mut checked);
        checked.sort();
        checked
    }
}

impl Ids for Checker {
    fn ids(&mut self, rows: &mut Rows) {
        self.findings.retain(|it| it.key != Key::Recounted);
        self.findings.ids(rows);
        self.unknown_memory.ids(rows);
    }
}

holds_ids! {
    Finding { commands, places }
    LabelledCall { call }
}
