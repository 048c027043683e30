//! Waits that clweave calls needless are taken out, and the naive model finds no new hazard.

use super::program::{Action, Mix, Program};
use super::{Closure, naive, record, shifted};
use crate::support::Driver;
use clweave::check::{Needs, Purpose, Races};
use clweave::graph::Graph;
use clweave::model::WaitId;
use std::collections::BTreeMap;

/// `run` in `random.h` ends each program with a `clFinish` on each queue.
const CLOSING_WAITS: usize = 4;

/// Whether, without these steps, new commands race, and whether the host loses a right. A driver
/// may or may not return early from a blocking write, so both are tried.
fn hazards(program: &Program, removed: &[usize]) -> [bool; 2] {
    let without = program.changed(|at, action| {
        if removed.contains(&at) {
            *action = Action::Flush(0);
        }
    });
    let trusting = |program: &Program| Closure::new(program, &program.steps, true);
    let orders = [trusting, naive::sure_order].map(|order| (order(program), order(&without)));
    let races = |(before, after): &(_, _)| {
        !naive::races(&without, after).is_subset(&naive::races(program, before))
    };
    let loses = |(before, after): &(_, _)| {
        !naive::host_rights(program, before).is_subset(&naive::host_rights(&without, after))
    };
    [orders.iter().any(races), orders.iter().any(loses)]
}

#[test]
fn taking_out_needless_waits_adds_no_hazard() {
    let seeds = shifted(300..340);
    let mix = Mix { rectangles: false, waits: true, extras: false };
    let programs: Vec<_> = seeds.clone().map(|seed| Program::new(seed, mix)).collect();
    let model = record(Driver::Test, "off", &programs, seeds.start).succeeded().model();
    let graph = Graph::new(&model);

    let blocks = |&wait: &WaitId| model.poll_loop(model.waits[wait].call).is_none();
    let blocking = Vec::from_iter(model.waits.indices().filter(blocks));

    let (mut first, mut purposes, mut busy) = (0, BTreeMap::<_, usize>::new(), 0);
    for (seed, program) in seeds.zip(&programs) {
        let steps = (0..program.steps.len()).filter(|&at| program.steps[at].action.blocks());
        let waits: Vec<_> = steps.zip(blocking[first..].iter().copied()).collect();
        first += waits.len() + CLOSING_WAITS;
        let judge = |chosen: &[(usize, WaitId)]| {
            let (steps, ids): (Vec<_>, Vec<_>) = chosen.iter().copied().unzip();
            let needs = Needs::of(&model, &graph, &ids, Races::Search);
            let context = format!("seed {seed}, steps {steps:?} of {program:#?}\n{needs:#?}");
            if steps.iter().any(|&at| matches!(program.steps[at].action, Action::Enqueue { .. })) {
                assert!(needs.purpose() >= Purpose::Protects, "{context}");
                return needs.purpose();
            }
            let [races, loses] = hazards(program, &steps);
            assert!(!races || !needs.races.is_empty(), "a race is missed: {context}");
            assert!(!loses || needs.purpose() >= Purpose::Protects, "unprotected: {context}");
            let plain = |step: &super::program::Step| {
                step.thread == 0 && !matches!(step.action, Action::Poll(_))
            };
            // Other threads and polls are rightly distrusted, which the naive model does not do.
            if program.steps.iter().all(plain) {
                assert_eq!(races, !needs.races.is_empty(), "a race is invented: {context}");
            }
            needs.purpose()
        };
        let mut needless = Vec::new();
        for &wait in &waits {
            let purpose = judge(&[wait]);
            *purposes.entry(purpose).or_default() += 1;
            if purpose == Purpose::Needless {
                needless.push(wait);
                let covers = |id| graph.covering_wait(id) == Some(wait.1);
                busy += usize::from(model.commands.indices().any(covers));
            }
        }
        judge(&needless);
    }
    assert_eq!(blocking.len(), first);
    for purpose in [Purpose::Needless, Purpose::Orders, Purpose::Protects, Purpose::Delivers] {
        assert!(purposes[&purpose] >= 10, "{purposes:?}");
    }
    assert!(busy >= 5, "only {busy} of the needless waits covered a command: {purposes:?}");
}
