//! How a time changed between runs, and whether that is noise, in words.

use super::terminal::Printout;
use super::words::{counted, duration, number};
use crate::explain::{Change, Diff, Direction, Measure, NoiseBasis, Outcome, Times};

/// What makes a noisy comparison a better one.
const MORE_RUNS: &str = "record several runs a side with `--repeat 5`, on a quiet machine";

impl Measure {
    fn name(self) -> &'static str {
        match self {
            Self::Steady => "steady work",
            Self::Iteration => "median iteration",
            Self::Span => "span",
        }
    }
}

impl Direction {
    fn name(self) -> &'static str {
        match self {
            Self::Slower => "slower",
            Self::Faster => "faster",
            Self::WithinNoise => "within noise",
            Self::Unknown => "noise unknown",
        }
    }
}

/// The chosen measure in a sentence, what that rests on, and a table of all measures.
pub(super) fn print(out: &mut Printout, diff: &Diff, chosen: &Change) {
    let (old, new) = (chosen.old.median(), chosen.new.median());
    let name = chosen.measure.name();
    let is_comparable = diff.obstacles().is_empty();
    let mut text =
        format!("{} to {} ({})", duration(old), duration(new), super::diff::change(old, new));
    text.extend(
        is_comparable.then(|| format!(", {}. {}", chosen.direction().name(), basis(diff, chosen))),
    );
    out.paragraph(&format!("{}{}: ", name[..1].to_uppercase(), &name[1..]), &(text + "."));
    cautions(diff).iter().for_each(|text| out.paragraph("", text));
    out.gap();
    let headings = ["", ">old", "range", ">new", "range", ">change", ">noise", ""];
    out.table(&headings, diff.changes.iter().map(|it| row(it, is_comparable)), usize::MAX);
}

/// What a reader must know of the times that are compared.
fn cautions(diff: &Diff) -> Vec<String> {
    let mut all = Vec::new();
    for (side, merged) in ["old", "new"].into_iter().zip(diff.merged).filter(|it| it.1 > 1) {
        all.push(format!(
            "Each {} {side} iterations are compared as one, since they have the commands of one \
             on the other side.",
            number(merged)
        ));
    }
    if let Some(Change { old, new, .. }) = diff.change(Measure::Iteration) {
        let [old, new] = [old, new].map(|it| it.commands[it.typical_run()]);
        all.extend((old != new).then(|| {
            format!("An iteration has {}; it had {}.", counted(new, "command"), number(old))
        }));
    }
    let ([old, new], steady) = (diff.apart, diff.changes[0].old.median());
    all.extend(((new - old).abs() > (old + steady) / 5).then(|| {
        format!(
            "What is set apart from the loop went from {} to {}, without one-off compilation. Only \
             the span counts that.",
            duration(old),
            duration(new)
        )
    }));
    all.extend(diff.between.map(|gaps| {
        let [old, new] = gaps.map(duration);
        format!(
            "The time between or beside the loops grew from {old} to {new}, so the steady work counts it."
        )
    }));
    let recording = "The steady work and the iteration leave out what recording added.";
    all.extend(diff.unrecorded.then(|| recording.into()));
    all
}

fn row(change: &Change, is_comparable: bool) -> Vec<String> {
    let range = |times: &Times| match times.runs.len() {
        1 => String::new(),
        _ => format!("{} to {}", duration(times.least()), duration(times.most())),
    };
    let Change { measure, old, new, .. } = change;
    vec![
        measure.name().into(),
        duration(old.median()),
        range(old),
        duration(new.median()),
        range(new),
        super::diff::change(old.median(), new.median()),
        change
            .noise_that_way()
            .filter(|_| is_comparable)
            .map_or(String::new(), |noise| format!("{noise:.1}%")),
        if is_comparable { change.direction().name().into() } else { String::new() },
    ]
}

fn basis(diff: &Diff, change: &Change) -> String {
    let Change { old, new, .. } = change;
    let spread = match change.noise_that_way().zip(change.noise.map(|it| it.1)) {
        Some((noise, NoiseBasis::Runs)) => format!(
            "These are the medians of {} old and {} new runs, whose spread can explain {noise:.1}%",
            old.runs.len(),
            new.runs.len()
        ),
        Some((noise, NoiseBasis::Iterations)) => format!(
            "This rests on one run a side, and the spread of their iterations can explain \
             {noise:.1}%. Whole runs may differ more; `record --repeat 5` shows that"
        ),
        None if diff.change(Measure::Iteration).is_some() => {
            "This rests on one run a side, whose loop cannot show the noise of the rest; \
             `record --repeat 5` shows it"
                .into()
        }
        None => "This rests on one run a side, with no loop that could show its noise; \
                 `record --repeat 5` shows it"
            .into(),
    };
    let [old, new] = [old, new].map(|it| number(it.commands[it.typical_run()]));
    match change.follows_commands() {
        true => format!(
            "The number of commands went from {old} to {new}, which noise does not do. {spread}"
        ),
        false => spread,
    }
}

/// What a gate has to say of a change, if anything.
pub fn gate(change: &Change, limit: f64) -> Option<String> {
    let grew = match change.growth() {
        growth if growth < 0.0 => format!("shrank by {:.1}%", -growth),
        growth if growth.is_finite() => format!("grew by {growth:.1}%"),
        _ => format!("grew from nothing to {}", duration(change.new.median())),
    };
    let name = change.measure.name();
    let over = match limit < 0.0 {
        true => format!("the {name} {grew}, but had to shrink by {}%", -limit),
        false => format!("the {name} {grew}, over the limit of {limit}%"),
    };
    let noise = change.noise.map(|it| it.0);
    Some(match change.against(limit) {
        Outcome::Failed if change.direction() == Direction::Unknown => {
            format!("{over}; to tell that from noise, {MORE_RUNS}")
        }
        Outcome::Failed => over,
        Outcome::WithinNoise => format!(
            "warning: {over}, but that is within the noise of {:.1}%, so it passes; to see so \
             small a change, {MORE_RUNS}",
            noise?
        ),
        Outcome::TooNoisy => format!(
            "{over}, but noise can explain {:.0}%, so these runs prove nothing; {MORE_RUNS}",
            noise?
        ),
        Outcome::Passed | Outcome::NotComparable => {
            let most = change.most_growth().filter(|&most| most > limit)?;
            match most < 0.0 {
                true => format!(
                    "note: it passes, but with the noise the gain may be only {:.1}%",
                    -most
                ),
                false => format!(
                    "note: it passes, but the noise could hide a growth of up to {most:.1}%"
                ),
            }
        }
    })
}
