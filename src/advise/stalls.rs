//! Finds the waits that keep work from overlapping. One wait may only hand the blocking on to the
//! next, so lines are tried alone and together.

use super::lines::next_of_thread;
use super::{Advice, Cure, Evidence, Gain, Ranked, Scope};
use super::{bound_backlog, double_buffer, keep_event, remove_wait, run_together};
use super::{reuse_objects, use_events, wait_later};
use crate::Analysis;
use crate::check::{Needs, Purpose, Races, Reliance};
use crate::explain::{Cause, Changes, Chief, Order, WaitLine};
use crate::model::{
    CallId, CommandId, Event, Function, Kind, Model, Ns, SiteId, WaitId, WaitTarget,
};
use crate::place::MadeBy;

/// How many lines are tried alone, and how many together.
const MOST_ALONE: usize = 5;
const MOST_TOGETHER: usize = 12;
/// How many stalls are searched for races, which takes as long as `check` does.
const MOST_JUDGED: usize = 3;
const FEW_WAITS: usize = 64;
/// So many rounds in flight are no pile.
const MOST_AHEAD: usize = 3;

type Fits = fn(&Scope, &Stall) -> bool;

/// The first that fits names a stall.
const CURES: [(Cure, Fits); 6] = [
    (Cure::KeepEvent, keep_event::cures),
    (Cure::RunTogether, run_together::cures),
    (Cure::RemoveWait, remove_wait::cures),
    (Cure::UseEvents, use_events::cures),
    (Cure::DoubleBuffer, double_buffer::cures),
    (Cure::WaitLater, wait_later::cures),
];

/// Waits that keep work from overlapping.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stall {
    /// Their lines, in the order of their first waits.
    pub lines: Vec<Line>,
    /// What the program may need them for.
    pub needs: Needs,
    /// Whether most of the gain comes from queues that would run side by side.
    pub parts_queues: bool,
    /// A line that sends host data to another queue after one of them has delivered some.
    pub relay: Option<SiteId>,
    /// Whether commands would pile up without them, since the device is slower than the host.
    pub holds_host_back: bool,
    /// If so, what would suffer from that.
    pub pile: Option<Pile>,
}

/// Why the host must not run far ahead.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pile {
    /// A rarer wait, which recurs as if by the clock, would block behind all the commands.
    Before(Function, SiteId),
    /// The memory that a line makes for each round lives until its commands are done.
    Memory(SiteId),
}

impl Stall {
    /// Whether another batch of the trace shows a greater need for its waits.
    pub(super) fn is_needed_more_in(&self, Analysis { model, graph, .. }: &Analysis) -> bool {
        let waits =
            waits_of(model, |key| self.lines.iter().any(|it| (it.function, it.site) == key));
        let mut needs = Needs::of(model, graph, &waits, Races::Search);
        // One wait after the last round serves for the end.
        needs.reliances.retain(|it| it.0 != Reliance::LastWait);
        needs.seen_purpose() > self.needs.seen_purpose()
            || !needs.races.is_empty() && self.needs.races.is_empty()
    }

    /// A library's hidden wait for its own transfer goes with the call that is named anyway.
    fn leave_out_implied_lines(&mut self) {
        let is_named = self.lines.iter().any(|it| it.maker == Maker::Library);
        self.lines.retain(|it| !is_named || it.maker != Maker::LibraryDestructor);
        for line in self.lines.iter_mut().filter(|it| it.maker == Maker::LibraryDestructor) {
            line.maker = Maker::Library;
        }
    }
}

/// One line of a stall.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Line {
    /// The blocking function.
    pub function: Function,
    /// The line.
    pub site: SiteId,
    /// How often it waits in the span.
    pub count: usize,
    /// Who asked for the wait.
    pub maker: Maker,
}

impl Line {
    /// Whether the program or a library wrote it.
    pub fn is_written(&self) -> bool {
        !matches!(self.maker, Maker::Destructor(_))
    }
}

/// Who asked for a wait.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Maker {
    /// The user's own code.
    User,
    /// A library, as part of something else.
    Library,
    /// A binding, on destroying the event of the transfer at this line.
    Destructor(SiteId),
    /// The same, for a transfer whose event a library never hands out.
    LibraryDestructor,
}

/// Some lines, and what a replay without them saves.
struct Trial<'a> {
    lines: Vec<&'a WaitLine>,
    saving: Ns,
}

pub fn find(scope: &Scope) -> Vec<Advice> {
    let mut needless = Vec::new();
    let trials = Vec::from_iter(trials(scope).into_iter().take(MOST_JUDGED));
    let tried = Vec::from_iter(trials.iter().flat_map(|trial| trial.lines.iter().copied()));
    let all = trials.into_iter().filter_map(|it| advice(scope, it, &tried, &mut needless));
    let mut all = Vec::from_iter(all);
    all.sort_by_key(|advice| -advice.gain.rank);
    let mut kept = Vec::<Advice>::new();
    for advice in all {
        let within = |better: &Advice| advice.sites.iter().all(|site| better.sites.contains(site));
        // A part of a better change is worth saying only if it is the easier one, and only one.
        let is_easy = matches!(advice.cure, Cure::RemoveWait | Cure::UseEvents);
        let wider = Vec::from_iter(kept.iter().filter(|better| within(better)));
        if wider.is_empty() || is_easy && kept.len() == 1 && wider[0].cure != advice.cure {
            kept.push(advice);
        }
    }
    kept
}

/// The waits of some advice, if they cost a fifth of the time and the host can do without them.
pub fn deciding(model: &Model, advice: &Ranked) -> Option<(Chief, Ns)> {
    let Evidence::Stall(stall) = &advice.evidence else { return None };
    let cost = advice.gain.expected.unwrap_or(advice.gain.rank);
    let is_named = |it: &&Line| advice.cure == Cure::KeepEvent || it.is_written();
    let lines = stall.lines.iter().filter(is_named).map(|it| (it.function, it.site)).collect();
    let needless = stall.needs.purpose() == Purpose::Needless && stall.pile.is_none();
    let can_change = !advice.gain.is_conditional && !advice.is_librarys(model);
    (can_change && cost >= advice.gain.whole / 5)
        .then_some((Chief::Waits { lines, needless }, cost))
}

/// Whether the host may well be unable to go on without the waits.
fn may_be_bound(cure: Cure, stall: &Stall) -> bool {
    match cure {
        Cure::WaitLater | Cure::DoubleBuffer => stall.needs.is_only_signal(),
        Cure::RunTogether => stall.relay.is_some(),
        _ => false,
    }
}

fn without(lines: &[&WaitLine], order: Order) -> Changes {
    let without_waits = lines.iter().flat_map(|line| line.waits.iter().copied()).collect();
    Changes { without_waits, order, ..Changes::default() }
}

/// The sets of lines that are worth taking out, the best first.
fn trials<'a>(scope: &Scope<'a>) -> Vec<Trial<'a>> {
    let trial =
        |lines: Vec<_>| Trial { saving: scope.saving(&without(&lines, Order::ByData)), lines };
    let lines = scope.waits.iter().take(4 * MOST_TOGETHER);
    let lines =
        lines.filter(|line| scope.is_in_reach(line.site) && !is_used_at_once(scope.model, line));
    // Something that the trace does not show ends such a loop, such as a time limit.
    let is_vain = |&wait: &WaitId| scope.model.polls_in_vain(scope.model.waits[wait].call);
    let lines = lines.filter(|line| !line.waits.iter().any(is_vain));
    let lines = lines.filter(|line| !oversleeps(scope, line));
    let lines = Vec::from_iter(lines.filter(|line| !bound_backlog::paces(scope, line)));
    let long = lines.iter().filter(|line| line.blocked >= scope.least).take(MOST_ALONE);
    let mut trials = Vec::from_iter(long.map(|&line| trial(vec![line])));
    // A line that waits once, as at the end, is no part of a pattern.
    let repeated = lines.into_iter().filter(|line| line.waits.len() > 1).take(MOST_TOGETHER);
    let repeated = Vec::from_iter(repeated);
    let without_results = repeated.iter().copied().filter(|line| !delivers(scope.model, line));
    let mut groups = vec![Vec::from_iter(without_results), repeated];
    groups.dedup_by_key(|group| group.len());
    for group in groups.into_iter().filter(|group| group.len() > 1) {
        let best = trials.iter().map(|it| it.saving).max().unwrap_or(0);
        let mut joint = trial(group);
        if joint.saving < scope.least.max(best + best / 4) {
            continue;
        }
        let enough = joint.saving - joint.saving / 10;
        for index in (0..joint.lines.len()).rev() {
            let fewer = trial([&joint.lines[..index], &joint.lines[index + 1..]].concat());
            joint = if fewer.saving >= enough { fewer } else { joint };
        }
        trials.push(joint);
    }
    trials.retain(|it| it.saving >= scope.least);
    trials.sort_by_key(|it| -it.saving);
    trials
}

/// Whether a loop that polls spends most of its time after its events are done. Shorter pauses cure that.
fn oversleeps(scope: &Scope, line: &WaitLine) -> bool {
    let late = scope.path.costs.iter().find(|it| it.cause == Cause::LatePoll(line.site));
    late.is_some_and(|it| it.time > line.blocked / 2)
}

/// Whether a line is a blocking map that is unmapped before anything else is enqueued: all that
/// the host does in between may be its use.
fn is_used_at_once(model: &Model, line: &WaitLine) -> bool {
    let WaitTarget::Command(id) = model.waits[line.waits[0]].target else { return false };
    let is_unmap = |next: CommandId| model.commands[next].kind == Kind::Unmap;
    model.commands[id].kind == Kind::Map && next_of_thread(model, id).is_some_and(is_unmap)
}

/// Whether lines that stay wait for each of a line's queues every few of its waits, and so keep its
/// thread from running ahead. A user may obey all the advice, so of the other lines that were `tried`
/// only those stay that the host needs.
fn is_backed_up(
    scope: &Scope,
    line: &WaitLine,
    removed: &[&WaitLine],
    tried: &[&WaitLine],
) -> bool {
    let model = scope.model;
    let queues = |line: &WaitLine| match model.waits[line.waits[line.waits.len() / 2]].target {
        WaitTarget::Queue(queue) => vec![queue],
        WaitTarget::Command(id) => vec![model.commands[id].queue],
        WaitTarget::Events(list) => Vec::from_iter(model.events(list).iter().filter_map(|it| {
            if let &Event::Command(id) = it { Some(model.commands[id].queue) } else { None }
        })),
    };
    let stays = |other: &&WaitLine| {
        let stretch = |wait: &WaitId| other.waits.partition_point(|it| it < wait);
        let mut stretches = line.waits.chunk_by(|one, next| stretch(one) == stretch(next));
        let is_in = |lines: &[&WaitLine]| lines.iter().any(|it| it.waits[0] == other.waits[0]);
        other.waits.len() > 1
            && other.thread(model) == line.thread(model)
            && !is_in(removed)
            && stretches.all(|waits| waits.len() <= MOST_AHEAD)
            && !(is_in(tried) && is_free(&glance(scope, &[other])))
    };
    let bounded = Vec::from_iter(scope.waits.iter().filter(stays).flat_map(queues));
    let is_bounded = |queue: &_| bounded.contains(queue) && !model.queues[*queue].out_of_order;
    !bounded.is_empty() && queues(line).iter().all(is_bounded)
}

/// Whether a line is a blocking read or map.
fn delivers(model: &Model, line: &WaitLine) -> bool {
    matches!(model.waits[line.waits[0]].target, WaitTarget::Command(id)
        if matches!(model.commands[id].kind, Kind::Read | Kind::Map))
}

fn advice(
    scope: &Scope,
    trial: Trial,
    tried: &[&WaitLine],
    needless: &mut Vec<WaitId>,
) -> Option<Advice> {
    let Trial { mut lines, saving } = trial;
    lines.sort_by_key(|line| line.waits[0]);
    let blocked = lines.iter().fold(0, |sum, line| line.blocked.saturating_add(sum));
    let changes = without(&lines, Order::ByData);
    let mut gain = scope.overlap_gain(&changes, blocked);
    // In the replay the first round has nothing to overlap with; in the program it may.
    let rounds = lines.iter().map(|line| line.waits.len()).min().unwrap_or(1).max(2) as Ns;
    gain.most =
        (gain.most + gain.most / (rounds - 1)).min(blocked).min(scope.steady).max(gain.most);
    let holds_host_back = blocked - saving > (scope.steady - saving) / 5
        && !lines.iter().all(|line| is_backed_up(scope, line, &lines, tried));
    let frame = || lines.iter().find_map(|line| bound_backlog::frame_around(scope, line));
    let pile = || frame().or_else(|| reuse_objects::passing_memory(scope).map(Pile::Memory));
    let mut stall = Stall {
        pile: holds_host_back.then(pile).flatten(),
        relay: None,
        needs: Needs::default(),
        parts_queues: scope.saving(&without(&lines, Order::Kept)) < saving / 2,
        holds_host_back,
        lines: Vec::from_iter(lines.iter().map(|line| Line {
            function: line.function,
            site: line.site,
            count: line.waits.len(),
            maker: maker(scope.model, line),
        })),
    };
    stall.leave_out_implied_lines();
    // What a few of the waits deliver can show that the search for races is not worth making.
    let glance = glance(scope, &lines);
    scope.is_worth_saying(&named(scope, stall.clone(), glance, gain).gain).then_some(())?;
    Some(Advice {
        changes: Some(changes),
        ..named(scope, stall, needs(scope, &lines, needless), gain)
    })
}

/// What the host needs of the first few waits of some lines, races aside.
fn glance(scope: &Scope, lines: &[&WaitLine]) -> Needs {
    let few = lines.iter().flat_map(|line| line.waits.iter().take(FEW_WAITS).copied());
    let mut few = Vec::from_iter(few);
    few.sort_unstable();
    Needs::of(scope.model, &scope.explain.analysis().graph, &few, Races::KeptApart)
}

fn is_free(needs: &Needs) -> bool {
    needs.races.is_empty() && needs.reliances.iter().all(|it| it.0 == Reliance::LastWait)
}

/// The cure for a stall whose waits have these needs.
fn named(scope: &Scope, stall: Stall, needs: Needs, mut gain: Gain) -> Advice {
    let stall = Stall { relay: run_together::relay(scope, &needs), needs, ..stall };
    let cure =
        CURES.iter().find(|(_, fits)| fits(scope, &stall)).map_or(Cure::WaitLater, |it| it.0);
    gain.is_conditional = may_be_bound(cure, &stall);
    if gain.is_conditional {
        let meanwhile = wait_later::other_work(scope);
        gain.expected = gain.expected.filter(|_| cure != Cure::RunTogether);
        let is_at_once = || !wait_later::collects_results(scope, &stall.needs);
        if cure == Cure::WaitLater && meanwhile < gain.rank && is_at_once() {
            (gain.expected, gain.rank) = (Some(meanwhile), meanwhile);
        }
    }
    let by_library = |line: &Line| line.maker == Maker::Library;
    let is_mixed = stall.lines.iter().any(by_library) && !stall.lines.iter().all(by_library);
    let doubtful = gain.is_conditional || is_mixed;
    Advice {
        cure,
        part: None,
        sites: stall.lines.iter().map(|line| line.site).collect(),
        gain: Gain { rank: gain.rank / if doubtful { 2 } else { 1 }, ..gain },
        evidence: Evidence::Stall(stall),
        changes: None,
    }
}

/// A change to a line changes all its waits, those outside the span too. And a user may obey all
/// the advice, while two waits can each be needless only thanks to the other. So waits are
/// `needless` only together with those already called that.
fn needs(scope: &Scope, lines: &[&WaitLine], needless: &mut Vec<WaitId>) -> Needs {
    let (model, graph) = (scope.model, &scope.explain.analysis().graph);
    let waits = waits_of(model, |key| lines.iter().any(|it| (it.function, it.site) == key));
    let judge = |waits: &[WaitId]| Needs::of(model, graph, waits, Races::Search);
    let mut needs = judge(&waits);
    let mut all = [&waits[..], needless].concat();
    all.sort_unstable();
    all.dedup();
    if is_free(&needs) && all.len() > waits.len() {
        needs = judge(&all);
    }
    if is_free(&needs) {
        *needless = all;
    }
    needs
}

/// All the waits of the lines that are wanted.
fn waits_of(model: &Model, is_wanted: impl Fn((Function, SiteId)) -> bool) -> Vec<WaitId> {
    let key = |call: CallId| (model.calls[call].function, model.line_of(call));
    model.whole_waits().filter(|&wait| is_wanted(key(model.waits[wait].call))).collect()
}

fn maker(model: &Model, line: &WaitLine) -> Maker {
    let awaited = match model.waits[line.waits[0]].target {
        WaitTarget::Events(list) => model.events(list),
        _ => &[],
    };
    match (model.sites[line.site].made_by(), awaited) {
        (MadeBy::Destructor, &[Event::Command(id)]) => {
            let transfer = model.line_of(model.commands[id].call);
            match model.sites[transfer].made_by() {
                MadeBy::Library => Maker::LibraryDestructor,
                _ => Maker::Destructor(transfer),
            }
        }
        (MadeBy::Library | MadeBy::Destructor, _) => Maker::Library,
        (MadeBy::User | MadeBy::Unknown, _) => Maker::User,
    }
}
