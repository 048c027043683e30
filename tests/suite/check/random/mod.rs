//! Seeded random programs, really run, against a naive model of the rules.
//! `CLWEAVE_SEED=N` starts from another seed.

mod extras;
mod naive;
mod program;
mod source;
mod waits;

use crate::support::{Driver, Recording, compile, record_with, repository, test_on};
use clweave::check::{Finding, check};
use clweave::graph::{EdgeKind, Graph};
use clweave::model::{CommandId, Model};
use naive::Closure;
use program::{Action, Mix, Program};
use std::collections::BTreeSet;
use std::ops::Range;

fn shifted(seeds: Range<u64>) -> Range<u64> {
    let shift = std::env::var("CLWEAVE_SEED").map_or(0, |seed| seed.parse::<u64>().unwrap());
    seeds.start + shift..seeds.end + shift
}

fn run(driver: Driver, timing: &str, extras: bool, seeds: Range<u64>) {
    let mix = Mix { rectangles: driver != Driver::Test, waits: false, extras };
    let seeds = shifted(seeds);
    let programs: Vec<_> = seeds.clone().map(|it| Program::new(it, mix)).collect();
    let model = record(driver, timing, &programs, seeds.start).succeeded().model();
    let graph = Graph::new(&model);
    assert_eq!(graph.diagnostics().sentences(), [""; 0]);

    let (mut first, mut races, mut listed) = (0, BTreeSet::new(), 0);
    for (seed, program) in seeds.zip(&programs) {
        let commands: Vec<_> = program.commands().into_iter().zip(first..).collect();
        first += commands.len();
        compare_order(&graph, program, &commands, seed);
        races.extend(expected_races(program, &commands));
        listed += commands.iter().map(|&(step, _)| listed_commands(program, step)).sum::<usize>();
    }
    assert_eq!(model.commands.len(), first);
    assert_eq!(graph.edges().filter(|edge| edge.kind == EdgeKind::WaitList).count(), listed);

    let mut found = found_races(&model, &graph);
    // Intel's runtime does return early from some blocking writes, which proves those races.
    for &(first, second, _) in races.iter().filter(|it| it.2 == "possible-race") {
        let write =
            |id: usize| model.commands.raw[id].blocking && model.name_of(id.into()) == "write";
        if driver == Driver::Intel
            && (write(first) || write(second))
            && found.remove(&(first, second, "race"))
        {
            found.insert((first, second, "possible-race"));
        }
    }
    assert_eq!(&races - &found, BTreeSet::new(), "missed");
    assert_eq!(&found - &races, BTreeSet::new(), "invented");
    assert!(races.len() > programs.len());
}

fn write_source(programs: &[Program], seed: u64) -> String {
    let source = format!("{}/check_random_{seed}.c", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&source, source::source(programs)).unwrap();
    source
}

fn record(driver: Driver, timing: &str, programs: &[Program], seed: u64) -> Recording {
    let (name, source) = (format!("check_random_{seed}"), write_source(programs, seed));
    let include = format!("-I{}", repository("tests/cases").display());
    let program = compile(&source, &name, &["-O0", &include, "-lOpenCL"]);
    record_with(driver, &["--timing", timing], &[], program, &[])
}

/// `commands` pairs each step that is a command with its id.
fn compare_order(graph: &Graph, program: &Program, commands: &[(usize, usize)], seed: u64) {
    let [guaranteed, observed] = [false, true].map(|it| Closure::new(program, &program.steps, it));
    for &(a, first) in commands {
        for &(b, second) in commands {
            let (first, second) = (CommandId::new(first), CommandId::new(second));
            let path = graph.has_path(graph.command(first), graph.command(second), |_| true);
            assert_eq!(
                [graph.is_before(first, second), path],
                [guaranteed.is_before(a, b), observed.is_before(a, b)],
                "seed {seed}, steps {a} and {b} of {program:#?}"
            );
        }
    }
}

fn listed_commands(program: &Program, step: usize) -> usize {
    let Action::Enqueue { list, .. } = &program.steps[step].action else { return 0 };
    list.iter().filter(|&&it| matches!(program.steps[it].action, Action::Enqueue { .. })).count()
}

type Race = (usize, usize, &'static str);

fn expected_races(program: &Program, commands: &[(usize, usize)]) -> Vec<Race> {
    let id = |step| commands.iter().find(|it| it.0 == step).unwrap().1;
    let anyway = naive::races(program, &Closure::new(program, &program.steps, true));
    let race = |race @ (a, b, kind)| {
        (id(a), id(b), if anyway.contains(&race) { kind } else { "possible-race" })
    };
    naive::races(program, &naive::sure_order(program)).into_iter().map(race).collect()
}

fn found_races(model: &Model, graph: &Graph) -> BTreeSet<Race> {
    let findings = check(model, graph).findings.into_iter();
    let races = findings.filter(|finding| finding.kind.name().ends_with("race"));
    let race = |finding: Finding| {
        let pair = [finding.commands[0], finding.commands[1]];
        // A finding may name an unmap, where the naive model names its map.
        let map_of = |id| model.mappings.iter().find(|it| it.unmap == Some(id)).map(|it| it.map);
        let [a, b] = pair.map(|id| map_of(id).filter(|map| !pair.contains(map)).unwrap_or(id));
        (a.min(b).index(), a.max(b).index(), finding.kind.name())
    };
    races.map(race).collect()
}

test_on!(order_and_races_on_a_real_driver: Intel);
fn order_and_races_on_a_real_driver(driver: Driver) {
    run(driver, "all", false, 0..40);
}

#[test]
fn order_and_races_on_the_test_driver() {
    run(Driver::Test, "all", false, 100..200);
}

#[test]
fn order_and_races_without_times() {
    run(Driver::Test, "off", false, 200..240);
}

#[test]
fn order_and_races_with_maps_callbacks_and_semaphores() {
    run(Driver::Test, "all", true, 400..500);
}

#[test]
fn pauses_at_random_points_invent_no_finding() {
    let (seeds, mix) = (shifted(600..620), Mix { rectangles: false, waits: true, extras: true });
    let programs = Vec::from_iter(seeds.clone().map(|it| Program::new(it, mix)));
    let lengths = ["4 3", "15 3", "15 15", "40 4", "150 6"];
    let settings = lengths.map(|lengths| format!("{} {lengths}", seeds.start));
    let source = write_source(&programs, seeds.start);
    let flags = ["-O0", "-DSAME_EVERY_RUN"];
    let [whole, found] = crate::tests::part::assert_no_new_finding(&source, &flags, &settings);
    assert!(found > whole / 4, "{found} of {whole}");
}
