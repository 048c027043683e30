//! A comparison of two runs as text.

use super::terminal::{Printout, percent, place};
use super::words::{duration, number};
use crate::explain::{Basis, Category, Change, Diff, Pair, Profile, Subject};
use crate::model::{Ns, Spellings};
use std::collections::BTreeMap;

const ROWS: usize = 8;

/// The comparison, styled: print it through `anstream`. Unless `whole`, long tables are cut.
pub fn text(diff: &Diff, chosen: &Change, whole: bool) -> String {
    let (old, new, rows) = (diff.old, diff.new, if whole { usize::MAX } else { ROWS });
    let mut out = Printout::default();
    for obstacle in diff.obstacles() {
        out.item("Not comparable: ", &format!("{obstacle}."));
    }
    super::change::print(&mut out, diff, chosen);
    out.gap();
    if diff.runs.iter().any(|side| side.len() > 1) {
        let text = format!("{} and {}, whose steady work is the median.", old.trace, new.trace);
        out.item("Compared below: ", &text);
    }
    if old.devices == new.devices {
        new.devices.iter().for_each(|device| out.item("Device: ", &device.to_string()));
    }
    match old.basis.max(new.basis) {
        Basis::Measured => {}
        Basis::Estimated => out.paragraph("", "Commands' times are estimates: some are inferred."),
        Basis::NeedsTimes => out.paragraph(
            "",
            "Comparing commands' times and overlap needs times, and a trace has none.",
        ),
    }
    out.gap();
    let timed = old.basis.max(new.basis) != Basis::NeedsTimes;
    out.table(
        &["Whole span", ">old", ">new", ">change"],
        totals(old, new, timed).into_iter(),
        usize::MAX,
    );
    let mut lines_of = BTreeMap::<&Subject, usize>::new();
    diff.lines.iter().for_each(|pair| *lines_of.entry(pair.subject).or_default() += 1);
    let split = diff.lines.iter().filter(|pair| lines_of[pair.subject] > 1).copied().collect();
    let tables = [
        ("Command", &diff.names, timed),
        ("Command by line", &split, timed),
        ("Host wait", &diff.waits, true),
        ("Cross-queue wait", &diff.queue_waits, false),
    ];
    for (title, pairs, timed) in tables {
        out.gap();
        let headings =
            [title, "where", ">old count", ">new count", ">old time", ">new time", ">change"];
        out.table(&headings, pairs.iter().map(|pair| row(diff, pair, timed)), rows);
    }
    out.finish()
}

pub(super) fn change(old: Ns, new: Ns) -> String {
    match (old, new - old) {
        (_, 0) => "same".into(),
        (0, _) => "new".into(),
        (_, grown) => format!("{:+.1}%", grown as f64 * 100.0 / old as f64),
    }
}

fn totals(old: &Profile, new: &Profile, timed: bool) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for (category, (old, new)) in Category::ALL.into_iter().zip(old.path.into_iter().zip(new.path))
    {
        if old + new > 0 {
            rows.push(vec![
                format!("critical path: {}", category.name()),
                duration(old),
                duration(new),
                change(old, new),
            ]);
        }
    }
    if timed && old.overlap.share().or(new.overlap.share()).is_some() {
        let [old, new] = [old, new].map(|it| percent(it.overlap.overlapped, it.overlap.transfer));
        rows.push(vec!["overlap of transfers with kernels".into(), old, new, String::new()]);
    }
    let counts = |it: &Profile| [it.counts.calls, it.counts.commands, it.counts.cross_queue_edges];
    for (name, (old, new)) in ["calls", "commands", "cross-queue edges"]
        .into_iter()
        .zip(counts(old).into_iter().zip(counts(new)))
    {
        rows.push(vec![name.into(), number(old), number(new), change(old as Ns, new as Ns)]);
    }
    rows
}

fn row(diff: &Diff, pair: &Pair, timed: bool) -> Vec<String> {
    let sides = [pair.old, pair.new];
    let line = match sides.map(|entry| entry?.site.as_ref().map(place)) {
        [Some(old), Some(new)] if old != new => format!("{new} (was {old})"),
        [old, new] => new.or(old).unwrap_or_default(),
    };
    let mut row = vec![diff.name(pair.subject, Spellings::shown), line];
    row.extend(sides.map(|entry| number(entry.map_or(0, |entry| entry.count))));
    row.extend(
        sides.map(|entry| {
            entry.filter(|_| timed).map_or(String::new(), |entry| duration(entry.time))
        }),
    );
    row.push(match sides {
        [Some(old), Some(new)] if timed => change(old.time, new.time),
        [Some(old), Some(new)] => change(old.count as Ns, new.count as Ns),
        _ => status(pair).into(),
    });
    row
}

pub(super) fn status(pair: &Pair) -> &'static str {
    match (pair.old, pair.new) {
        (None, _) => "new",
        (_, None) => "vanished",
        _ => "kept",
    }
}
