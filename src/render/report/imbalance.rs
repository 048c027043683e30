//! How evenly the ranks of a job share its work, as text.

use super::ranks::Several;
use crate::explain::ranks::{Imbalance, Kernel, LeftOut, Tally, Work};
use crate::model::{Ns, Spellings};
use crate::render::terminal::{Printout, moment, percent};
use crate::render::words::{counted, duration, listed, number};

/// A part of the time that is under one in this many is not worth a table.
const NEGLIGIBLE: Ns = 50;

pub(super) struct Text<'a> {
    pub all: &'a Several,
    pub imbalance: &'a Imbalance<'a>,
}

impl Text<'_> {
    fn label(&self, rank: usize) -> &str {
        &self.all.rows[rank].source.label
    }

    /// `4 ranks`.
    fn count(&self, count: usize) -> String {
        let are_ranks = self.all.rows.iter().all(|it| it.source.rank.is_some());
        counted(count, if are_ranks { "rank" } else { "trace" })
    }

    fn work(&self) -> &'static str {
        match self.imbalance.work {
            Work::Device => "device time",
            Work::Blocked => "waiting in OpenCL",
        }
    }

    fn lead(&self, heading: &str) -> String {
        format!("{heading}{}: ", if self.imbalance.is_estimate { " (an estimate)" } else { "" })
    }

    pub fn total(&self, out: &mut Printout) {
        let (all, total) = (self.imbalance, self.imbalance.total);
        let [least, mean, most] = [total.least, total.mean(), total.most].map(duration);
        let (count, work) = (self.count(total.ranks()), self.work());
        let mut text = match total.is_even() {
            true => {
                format!("In all, the {count} have about as much {work} each: {least} to {most}.")
            }
            false => format!(
                "Of {count}, {} has the most {work}: {most}, against a mean of {mean} and {least} on \
                 {}. Its excess over the mean is {} of the run.",
                self.label(total.most_on()),
                self.label(all.idlest()),
                percent(total.excess(), all.length.most)
            ),
        };
        if all.work == Work::Blocked {
            text += " Device times would say more; record every rank with --timing auto.";
        }
        for (cause, why) in
            [(LeftOut::NoCommands, "no kernel or transfer"), (LeftOut::LostCalls, "missing calls")]
        {
            let ranks = (0..all.ranks.len()).filter(|&it| all.ranks[it].left_out == Some(cause));
            text.extend(self.some(ranks).map(|ranks| format!(" Left out, with {why}: {ranks}.")));
        }
        out.paragraph(&self.lead("Imbalance"), &text);
    }

    /// `rank 1, rank 5, rank 6 and 20 more`.
    fn some(&self, mut ranks: impl Iterator<Item = usize>) -> Option<String> {
        let mut few = Vec::from_iter(ranks.by_ref().take(3).map(|it| self.label(it).to_owned()));
        few.extend(
            Some(ranks.count()).filter(|&more| more > 0).map(|it| format!("{} more", number(it))),
        );
        (!few.is_empty()).then(|| listed(few.into_iter()))
    }

    /// Which ranks have a loop, and how their loops differ in count and pace.
    fn loops(&self) -> String {
        let all = self.imbalance;
        let (counts, medians) = (all.counts, all.medians);
        let who = match (counts.ranks(), all.total.ranks()) {
            (0, _) => return "No loop was found.".into(),
            (1, _) => return format!("Only {} has a loop.", self.label(counts.most_on())),
            (some, of) if some == of => format!("The {}", self.count(of)),
            (some, of) => format!("{} of the {}", number(some), self.count(of)),
        };
        let pace = match medians.is_even() {
            true => format!("of about {} each", duration(medians.mean())),
            false => format!(
                "with a median from {} on {} to {} on {}",
                duration(medians.least),
                self.label(all.rank_with(medians.least, |it| Some(it.main_loop?.1))),
                duration(medians.most),
                self.label(medians.most_on())
            ),
        };
        format!("{who} have {} iterations, {pace}.", range(counts))
    }

    pub fn iterations(&self, out: &mut Printout, rows: usize) {
        let (all, work) = (self.imbalance, self.work());
        let (mut text, (excess, length)) = (self.loops(), all.excess_in_steps());
        let compared = all.steps.first().map_or(0, |it| it.length.ranks());
        if compared < all.counts.ranks() && all.counts.ranks() > 1 {
            text += &match compared {
                0 => " They are not compared one by one, which takes two equal counts of up to a million.".into(),
                _ => format!(
                    " Only the {} with {} are compared one by one.",
                    self.count(compared),
                    number(all.steps.len())
                ),
            };
        }
        let busiest = all.most_often_busiest().filter(|_| excess >= length / NEGLIGIBLE);
        match busiest {
            Some((rank, times)) => {
                text += &format!(
                    " In each, the busiest has on average {} more {work} than the mean: {} in all, \
                     or {} of the loop. That is {} in {} of the {}.",
                    duration(excess / all.steps.len() as Ns),
                    duration(excess),
                    percent(excess, length),
                    self.label(rank),
                    number(times),
                    number(all.steps.len())
                )
            }
            None if compared > 0 => {
                text += &format!(" Uneven {work} within them is under 2% of the loop.")
            }
            None => {}
        }
        text += match all.is_in_step() {
            true => {
                " They keep pace, as ranks that wait for each other do. Such a wait shows as host \
                 time, so uneven host code cannot be seen."
            }
            false => " A wait for another rank shows as host time.",
        };
        out.paragraph(&self.lead("Iterations"), &text);
        if busiest.is_some() {
            out.gap();
            self.step_table(out, rows);
        }
    }

    fn step_table(&self, out: &mut Printout, rows: usize) {
        let least =
            if self.imbalance.work == Work::Device { ">device: least" } else { ">blocked: least" };
        let headings = ["Most uneven", ">length", least, ">mean", ">most", "on", "when"];
        let steps = self.imbalance.uneven_steps().into_iter().take(rows).map(|(index, step)| {
            let mut cells = vec![format!("#{index}"), duration(step.length.most)];
            cells.extend(self.cells(step.work(self.imbalance.work), ""));
            cells.push(format!(
                "--from {} --to {}",
                moment(step.span.start),
                moment(step.span.end)
            ));
            cells
        });
        out.table(&headings, steps, rows);
    }

    /// The least, the mean, the most, and who has that.
    fn cells(&self, time: Tally, mark: &str) -> [String; 4] {
        let [least, mean, most] =
            [time.least, time.mean(), time.most].map(|it| format!("{mark}{}", duration(it)));
        [least, mean, most, if time.is_even() { "" } else { self.label(time.most_on()) }.into()]
    }

    pub fn kernels(&self, out: &mut Printout, rows: usize) {
        let all = self.imbalance;
        let headings =
            ["Kernel or transfer", ">ranks", ">count", ">least", ">mean", ">most", "on", ">excess"];
        let names = Spellings::among(all.kernels.iter().map(|it| &it.name));
        let row = |it: &Kernel| {
            let ranks = if it.ranks < all.total.ranks() { number(it.ranks) } else { String::new() };
            let mut cells = vec![names.shown(&it.name).into(), ranks, range(it.count)];
            if all.work == Work::Device {
                let mark = if it.is_estimate { "~" } else { "" };
                cells.extend(self.cells(it.time, mark));
                cells.push(format!("{mark}{}", duration(it.time.excess())));
            }
            cells.resize(headings.len(), String::new());
            cells
        };
        out.table(&headings, all.kernels.iter().map(row), rows);
    }
}

/// `40`, or `38 to 40`.
fn range(counts: Tally) -> String {
    let [least, most] = [counts.least, counts.most].map(|it| number(it as usize));
    if least == most { most } else { format!("{least} to {most}") }
}
