//! Finds what repeats in a sequence of steps.
//!
//! A frequent command that recurs for long is the *anchor*: it comes once in each iteration. Steps
//! that come only between some of its occurrences are either irregular, as a norm every tenth
//! round is, or show a loop around it. Then one of them becomes the anchor.

use super::steps::{Sort, Step};
use crate::explain::statistics::median;
use crate::model::Ns;

/// What comes less often than this does not repeat.
pub const FEWEST_ITERATIONS: usize = 3;
const DEEPEST_NESTING: usize = 6;
/// A program's first or last few rounds may be a warm-up or a check of the result.
const MOST_ODD_ROUNDS: usize = 3;

/// Some steps, in the order of their calls.
#[derive(Clone, Copy)]
pub(super) struct Sequence<'a> {
    pub steps: &'a [Step],
    /// The sort of each token.
    pub tokens: &'a [Sort],
    /// Whether the run goes on after them, as it does after a batch.
    pub is_open: bool,
}

/// What tells the iterations of a loop apart, so that a later batch can cut them alike.
#[derive(Debug, Clone)]
pub(super) struct Pattern<Token> {
    /// The innermost anchor, and then that of each loop around it.
    pub anchors: Vec<Token>,
    /// What leads up to the last of those in an iteration.
    pub leads: Vec<Token>,
    /// What recurs in the iterations.
    pub body: Vec<Token>,
    /// The most steps from that anchor to the end of its iteration.
    pub tail: usize,
}

impl<Token> Pattern<Token> {
    /// The same in other terms. All but the anchors may be missing there.
    pub fn map<T>(&self, new: impl Fn(&Token) -> Option<T>) -> Option<Pattern<T>> {
        let [leads, body] =
            [&self.leads, &self.body].map(|it| it.iter().filter_map(&new).collect());
        let anchors = self.anchors.iter().map(&new).collect::<Option<_>>()?;
        Some(Pattern { anchors, leads, body, tail: self.tail })
    }
}

/// In which of the parts of a sequence a token occurs.
#[derive(Clone, Copy, Default)]
struct Presence {
    count: usize,
    first: usize,
    last: usize,
}

impl Sequence<'_> {
    /// The token of the most frequent command among those that recur for longest.
    pub fn anchor(&self) -> Option<usize> {
        #[derive(Clone, Copy, Default)]
        struct Seen {
            count: usize,
            first: Ns,
            last: Ns,
            longest_gap: Ns,
        }
        let mut seen = vec![Seen::default(); self.tokens.len()];
        for step in self.steps {
            let it = &mut seen[step.token()];
            match it.count {
                0 => it.first = step.at,
                _ => it.longest_gap = it.longest_gap.max(step.at - it.last),
            }
            (it.last, it.count) = (step.at, it.count + 1);
        }
        // One more use at start-up must not make a token seem to last.
        let reach = |token: usize| seen[token].last - seen[token].first - seen[token].longest_gap;
        let recurring = |sort| {
            let (seen, all) = (&seen, 0..self.tokens.len());
            all.filter(move |&it| self.tokens[it] == sort && seen[it].count >= FEWEST_ITERATIONS)
        };
        let widest = |sort| recurring(sort).map(reach).max();
        let sorts = [Sort::Kernel, Sort::Transfer, Sort::Marker];
        let most = sorts.into_iter().filter_map(widest).max()?;
        // Phases share their transfers more often than their kernels.
        let sort = sorts.into_iter().find(|&sort| widest(sort).is_some_and(|it| it >= most / 8))?;
        let least = widest(sort)? / 2;
        recurring(sort).filter(|&it| reach(it) >= least).rev().max_by_key(|&it| seen[it].count)
    }

    /// Where each iteration of the anchor's loop begins, and where the last one ends.
    pub fn iterations(&self, anchor: usize) -> (Vec<usize>, Pattern<usize>) {
        let (mut anchors, mut nested) = (self.places_of(anchor), vec![anchor]);
        for _ in 0..DEEPEST_NESTING {
            let Some(outer) = self.outer_anchors(&anchors) else { break };
            nested.push(self.token(outer[0]));
            anchors = outer;
        }
        let leads = self.leads(&anchors);
        let mut pattern = Pattern { anchors: nested, leads, body: Vec::new(), tail: 1 };
        (self.trim(self.cuts(&anchors, &mut pattern), true), pattern)
    }

    /// The same for a loop that began before these steps, if they have any of it.
    pub fn resume(&self, pattern: &mut Pattern<usize>) -> Option<Vec<usize>> {
        let mut anchors = self.places_of(pattern.anchors[0]);
        for &token in &pattern.anchors[1..] {
            let mut outer = self.places_of(token);
            outer.dedup_by_key(|&mut at| anchors.partition_point(|&inner| inner <= at));
            anchors = outer;
        }
        anchors.first()?;
        let cuts = self.cuts(&anchors, pattern);
        Some(if anchors.len() < FEWEST_ITERATIONS { cuts } else { self.trim(cuts, false) })
    }

    fn places_of(&self, token: usize) -> Vec<usize> {
        (0..self.steps.len()).filter(|&at| self.token(at) == token).collect()
    }

    /// For each token, whether it is one of these.
    fn set_of(&self, tokens: &[usize]) -> Vec<bool> {
        let mut set = vec![false; self.tokens.len()];
        tokens.iter().for_each(|&token| set[token] = true);
        set
    }

    fn token(&self, at: usize) -> usize {
        self.steps[at].token()
    }

    /// For each token, its presence in the parts that lie between these cuts.
    fn presence(&self, cuts: &[usize]) -> Vec<Presence> {
        let mut all = vec![Presence::default(); self.tokens.len()];
        for (part, ends) in cuts.windows(2).enumerate() {
            for step in &self.steps[ends[0]..ends[1]] {
                let it = &mut all[step.token()];
                if it.count == 0 {
                    *it = Presence { count: 1, first: part, last: part };
                } else if it.last < part {
                    (it.count, it.last) = (it.count + 1, part);
                }
            }
        }
        all
    }

    /// The anchors of the loop around that of these, if there is one.
    fn outer_anchors(&self, anchors: &[usize]) -> Option<Vec<usize>> {
        // Part 0 is what leads up to the first anchor, and part `rounds` begins at the last.
        let (rounds, room) = (anchors.len(), gaps(anchors).max()?);
        let before = anchors[0].saturating_sub(room - 1);
        let after = (anchors[rounds - 1] + room).min(self.steps.len());
        let cuts = [&[before], anchors, &[after]].concat();
        let presence = self.presence(&cuts);
        let in_body = |it: &Presence| it.count * 5 > rounds * 4;
        let spread = |it: &Presence| {
            let reach = it.last - it.first;
            it.count >= FEWEST_ITERATIONS && reach * 2 >= rounds && reach * 2 >= (it.count - 1) * 3
        };
        let those = |test: &dyn Fn(&Presence) -> bool| {
            Vec::from_iter((0..presence.len()).filter(|&token| test(&presence[token])))
        };
        let most =
            presence.iter().filter(|it| !in_body(it) && spread(it)).map(|it| it.count).max()?;
        let extras = those(&|it| !in_body(it) && spread(it) && it.count + 1 >= most);
        let heads = |&&it: &&usize| presence[it].first == 0 && presence[it].last < rounds;
        let head = extras.iter().find(heads);
        // Where the end is not seen, what does not lead up to the loop is taken to follow it.
        let tail = extras.iter().find(|&&it| match self.is_open {
            true => presence[it].first > 0,
            false => presence[it].last == rounds,
        });
        let outer = *head.or(tail).unwrap_or(&extras[0]);

        let find = |part: usize| (cuts[part]..cuts[part + 1]).find(|&at| self.token(at) == outer);
        let (parts, found): (Vec<_>, Vec<_>) =
            (0..=rounds).filter_map(|part| Some((part, find(part)?))).unzip();
        let period = median(gaps(&parts))?;
        let regular =
            gaps(&parts).filter(|&gap| gap == period).count() * 5 >= (parts.len() - 1) * 4;
        let body = those(&in_body);
        let is_batch = body.len() == 1 && extras.iter().all(|&it| self.tokens[it] != Sort::Kernel);
        // Diagnostics may launch as much as stages do. But they come in few rounds, of a loop that
        // waits in each or goes on after them.
        let stages = self.stages(anchors, &presence, in_body);
        let waits = body.iter().any(|&it| self.tokens[it] == Sort::Wait);
        let encloses = match (head, tail) {
            _ if regular && period <= 3 || stages * 5 > rounds => true,
            (Some(_), Some(_)) => true,
            (None, None) => false,
            _ => is_batch || stages > 0 && !waits || self.outweighs(&cuts, &parts, period),
        };
        encloses.then_some(found)
    }

    /// How many rounds launch kernels that recur but not in every round, if those make most of the
    /// launches. The anchor may then be only a helper of the stages of something larger.
    fn stages(
        &self,
        anchors: &[usize],
        all: &[Presence],
        in_body: impl Fn(&Presence) -> bool,
    ) -> usize {
        let recurs = |&token: &usize| {
            self.tokens[token] == Sort::Kernel && all[token].count >= FEWEST_ITERATIONS
        };
        let (mut stages, mut own, mut launches) = (0, 0, 0);
        for ends in anchors.windows(2) {
            let kernels = (ends[0]..ends[1]).map(|at| self.token(at)).filter(recurs);
            let count = kernels.clone().filter(|&token| !in_body(&all[token])).count();
            stages += usize::from(count > 0);
            own += count;
            launches += kernels.count();
        }
        if own * 2 > launches { stages } else { 0 }
    }

    /// Whether what some parts have beyond the others takes far longer than the rounds between.
    fn outweighs(&self, cuts: &[usize], parts: &[usize], period: usize) -> bool {
        let inner = 1..cuts.len() - 2;
        let time = |part: usize| self.steps[cuts[part + 1]].at - self.steps[cuts[part]].at;
        let plain = median(inner.clone().filter(|it| parts.binary_search(it).is_err()).map(time));
        let full = median(parts.iter().copied().filter(|it| inner.contains(it)).map(time));
        plain.zip(full).is_some_and(|(plain, full)| (full - plain) / 3 / period as Ns > plain)
    }

    /// An iteration begins with whatever led up to the first anchor and leads up to the next too.
    fn leads(&self, anchors: &[usize]) -> Vec<usize> {
        let first = anchors[0];
        let common = |pair: &[usize]| {
            let own = (0..first).rev().zip((pair[0] + 1..pair[1]).rev());
            own.take_while(|&(one, other)| self.token(one) == self.token(other)).count()
        };
        let lead = anchors.windows(2).take(3).map(common).max().unwrap_or(0);
        // A wait ends what came before it, be that an iteration or the start-up.
        let waits =
            (first - lead..first).take_while(|&at| self.tokens[self.token(at)] == Sort::Wait);
        (first - lead + waits.count()..first).map(|at| self.token(at)).collect()
    }

    /// Adds to the pattern what these iterations show of its body and its tail.
    fn cuts(&self, anchors: &[usize], pattern: &mut Pattern<usize>) -> Vec<usize> {
        let (first, last) = (anchors[0], anchors[anchors.len() - 1]);
        let leads = self.set_of(&pattern.leads);
        let lead_of = |earliest: usize, anchor: usize| {
            (earliest..anchor).rev().take_while(|&at| leads[self.token(at)]).count()
        };
        let later = anchors.windows(2).map(|pair| pair[1] - lead_of(pair[0] + 1, pair[1]));
        let mut cuts = Vec::from_iter(std::iter::once(first).chain(later));
        let longest_lead = anchors.iter().zip(&cuts).map(|(anchor, cut)| anchor - cut).max();
        let longest_lead =
            longest_lead.filter(|_| anchors.len() > 1).unwrap_or(pattern.leads.len());
        cuts[0] -= lead_of(first.saturating_sub(longest_lead), first);

        let longest_tail = anchors.iter().zip(&cuts[1..]).map(|(anchor, cut)| cut - anchor).max();
        pattern.tail = pattern.tail.max(longest_tail.unwrap_or(1));
        let (presence, known) = (self.presence(&cuts), self.set_of(&pattern.body));
        let recurs = |token: usize| presence[token].count > 1 || known[token];
        pattern.body = (0..self.tokens.len()).filter(|&token| recurs(token)).collect();
        let tail = (last..self.steps.len()).take(pattern.tail);
        cuts.push(last + tail.take_while(|&at| recurs(self.token(at))).count().max(1));
        cuts
    }

    /// Leaves out the rounds at either end that only share the anchor with the loop. `is_new` says
    /// that it begins in these steps.
    fn trim(&self, mut cuts: Vec<usize>, is_new: bool) -> Vec<usize> {
        let (presence, rounds) = (self.presence(&cuts), cuts.len() - 1);
        let in_body =
            |token: usize| presence[token].count * 2 > rounds && self.tokens[token] != Sort::Wait;
        let body = (0..presence.len()).filter(|&token| in_body(token)).count();
        let tokens_of = |round: usize| (cuts[round]..cuts[round + 1]).map(|at| self.token(at));
        let is_partial = |&round: &usize| {
            let mut own = Vec::from_iter(tokens_of(round).filter(|&token| in_body(token)));
            own.sort_unstable();
            own.dedup();
            own.len() * 2 <= body
        };
        let one_off =
            |token: usize| presence[token].count == 1 && self.tokens[token] != Sort::Build;
        let has_one_off = |round: usize| tokens_of(round).any(one_off);
        // Where most rounds have something of their own, as generated kernels do, it says nothing.
        let is_rare = (0..rounds).filter(|&round| has_one_off(round)).count() * 2 < rounds;
        let near = if is_rare { (rounds / 8).clamp(1, MOST_ODD_ROUNDS) } else { 0 };
        let odd_start = (0..near).rfind(|&round| has_one_off(round)).map_or(0, |round| round + 1);
        let start = odd_start + (odd_start..rounds).take_while(is_partial).count();
        let start = if is_new { start } else { 0 };
        if self.is_open && cuts[rounds] == self.steps.len() {
            return cuts.split_off(start);
        }
        // What follows the loop ends up in the round before a last use of the anchor.
        let odd_end = (rounds - near - usize::from(is_rare)..rounds).find(|&it| has_one_off(it));
        let end = odd_end.map_or(rounds, |round| round + 1).max(start);
        let end = end - (start..end).rev().take_while(is_partial).count();
        if let Some(round) = odd_end.filter(|&round| round + 1 == end) {
            let own = tokens_of(round).take_while(|&token| !one_off(token)).count();
            cuts[end] = cuts[round] + own.max(1);
        }
        cuts.truncate(end + 1);
        cuts.drain(..start);
        cuts
    }
}

fn gaps(places: &[usize]) -> impl Iterator<Item = usize> {
    places.windows(2).map(|pair| pair[1] - pair[0])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::CallId;

    /// A capital is a kernel, `.` a wait and any other letter a transfer. Spaces only help to read.
    fn iterations(text: &str) -> Vec<String> {
        let text = text.replace(' ', "");
        let sort = |letter: u8| match letter {
            b'A'..=b'Z' => Sort::Kernel,
            b'.' => Sort::Wait,
            _ => Sort::Transfer,
        };
        let tokens = Vec::from_iter((0..128).map(sort));
        let step =
            |(at, letter): (usize, u8)| Step::new(CallId::new(at), None, letter.into(), at as Ns);
        let steps = Vec::from_iter(text.bytes().enumerate().map(step));
        let sequence = Sequence { steps: &steps, tokens: &tokens, is_open: false };
        let cuts = sequence.anchor().map(|it| sequence.iterations(it).0).unwrap_or_default();
        cuts.windows(2).map(|ends| text[ends[0]..ends[1]].to_owned()).collect()
    }

    #[test]
    fn an_iteration_begins_where_the_loop_does() {
        assert_eq!(iterations("mu wKr. wKr. wKr. wKr. x."), ["wKr."; 4]);
        assert_eq!(iterations("KL."), [""; 0]);
    }

    #[test]
    fn a_step_every_tenth_round_is_part_of_that_round() {
        for body in ["K", "K.", "wKLr"] {
            for offset in [0, 4, 9] {
                let round = |at| format!("{body}{}", if at % 10 == offset { "Nn" } else { "" });
                let rounds = Vec::from_iter((0..50).map(round));
                assert_eq!(iterations(&format!("u{}x", rounds.concat())), rounds);
            }
        }
    }

    #[test]
    fn steps_on_both_sides_of_a_loop_make_an_outer_one() {
        let rounds = [7, 12, 9, 20, 8].map(|count| format!("uA{}Br", "Kd".repeat(count)));
        assert_eq!(iterations(&format!("m{}x", rounds.concat())), rounds);
    }

    #[test]
    fn a_batch_and_its_wait_are_one_iteration() {
        for round in ["KKKKKKKK.", "wwwwwwwwK."] {
            assert_eq!(iterations(&round.repeat(6)), [round; 6]);
        }
    }

    #[test]
    fn a_command_may_come_twice_in_an_iteration() {
        for round in ["DrAADrB", "KKLL", "KLKM"] {
            assert_eq!(iterations(&round.repeat(9)), [round; 9]);
        }
    }

    #[test]
    fn a_helper_that_every_stage_uses_does_not_make_each_stage_an_iteration() {
        let round = format!("ABFFF{}PQRSTUVW", "FHIJKFLM".repeat(5));
        assert_eq!(iterations(&format!("u{}", round.repeat(6))), [&*round; 6]);
    }

    #[test]
    fn a_helper_may_run_several_times_for_each_stage() {
        for round in ["FG.FG.FG.FG.PQRSTUVWPQRSTUVW", "FFFFFFPQRSTUVW."] {
            assert_eq!(iterations(&format!("u{}", round.repeat(12))), [round; 12]);
        }
    }

    #[test]
    fn a_rare_checkpoint_of_many_steps_is_part_of_its_round() {
        for checkpoint in ["r".repeat(100), "rstuv".repeat(20), "NMP".repeat(25)] {
            let round = |at| format!("K.{}", if at % 30 == 10 { &checkpoint } else { "" });
            let rounds = Vec::from_iter((0..100).map(round));
            assert_eq!(iterations(&rounds.concat()), rounds);
        }
    }

    #[test]
    fn uses_of_the_anchor_outside_the_loop_are_left_out() {
        assert_eq!(iterations(&format!("K.mu{}xyK.", "K.".repeat(20))), ["K."; 20]);
        assert_eq!(iterations(&format!("KKKKKK{}", "KLM.".repeat(20))), ["KLM."; 20]);
    }
}
