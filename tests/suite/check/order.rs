//! Ordering rules that random programs do not reach.

use super::{outlines, scene, scene_with};
use crate::support::{Driver, record};
use clweave::graph::{EdgeKind, Graph};
use clweave::model::{CommandId, Event, Model, WaitTarget};

#[track_caller]
fn assert_acyclic(graph: &Graph) {
    assert_eq!(graph.topological().len(), graph.node_count());
    assert!(graph.edges().all(|edge| graph.rank(edge.from) < graph.rank(edge.to)));
}

/// Every guaranteed pair, as `q0#0<q0#1`.
fn ordered_pairs(model: &Model) -> Vec<String> {
    let graph = Graph::new(model);
    let pairs =
        model.commands.indices().flat_map(|a| model.commands.indices().map(move |b| (a, b)));
    let ordered = pairs.filter(|&(a, b)| graph.is_before(a, b));
    ordered.map(|(a, b)| format!("{}<{}", model.label(a), model.label(b))).collect()
}

#[test]
fn overlapping_calls_on_one_queue_are_only_observed() {
    let slow = [("TEST_DRIVER_COMMANDS", "*=1ms")];
    let recording = scene_with(Driver::Test, &[], &slow, "order.c", "one_queue_four_threads");
    let model = recording.model();
    let graph = Graph::new(&model);
    assert_acyclic(&graph);
    let start = |id: CommandId| model.commands[id].outcome.unwrap().times[2];
    let mut overlapping = 0;
    for a in model.commands.indices() {
        for b in model.commands.indices().filter(|&b| b != a) {
            let earlier = model.call_of(a).end().unwrap() <= model.call_of(b).start;
            assert_eq!(graph.is_before(a, b), earlier, "{a} and {b}");
            let follows = graph.has_path(graph.command(a), graph.command(b), |_| true);
            assert_eq!(follows, start(a) < start(b), "{a} and {b}");
            overlapping += usize::from(a < b && !earlier);
        }
    }
    assert!(overlapping > 0);
    assert_eq!(outlines(&recording), [""; 0]);
}

#[test]
fn a_callback_follows_its_event_and_precedes_what_it_releases() {
    for (driver, quirks) in [(Driver::Pocl, ""), (Driver::Test, "inline-callbacks")] {
        let environment = [("TEST_DRIVER_QUIRKS", quirks)];
        let recording =
            scene_with(driver, &[], &environment, "order.c", "callback_sets_user_event");
        assert_eq!(ordered_pairs(&recording.model()), ["q0#0<q1#0"]);
        assert_eq!(outlines(&recording), [""; 0]);
    }
}

#[test]
fn polls_and_other_threads_waits_guarantee_nothing() {
    for name in ["polled", "called_back", "joined"] {
        let model = scene(Driver::Pocl, "races.c", name).succeeded().model();
        let graph = Graph::new(&model);
        assert_eq!(ordered_pairs(&model), [""; 0], "{name}");
        assert!(graph.has_path(graph.command(0.into()), graph.command(1.into()), |_| true));
    }
}

#[test]
fn a_live_queue_may_switch_its_ordering() {
    let old = [("TEST_DRIVER_PLATFORMS", "OpenCL 1.0 old")];
    let model =
        scene_with(Driver::Test, &[], &old, "order.c", "switched_queue").succeeded().model();
    let expected = ["q0#0<q0#1", "q0#0<q0#2", "q0#0<q0#3", "q0#1<q0#3", "q0#2<q0#3"];
    assert_eq!(ordered_pairs(&model), expected);
}

#[test]
fn a_wait_that_returns_early_keeps_its_edge_and_makes_no_cycle() {
    let early = [("TEST_DRIVER_QUIRKS", "early-finish")];
    let model = scene_with(Driver::Test, &[], &early, "order.c", "set_after_finish").model();
    let graph = Graph::new(&model);
    assert_acyclic(&graph);
    assert_eq!(graph.edges().filter(|edge| edge.kind == EdgeKind::HostWait).count(), 2);
    assert_eq!(graph.diagnostics().sentences().len(), 1);
}

#[test]
fn a_scrambled_model_still_gives_a_dag_and_findings() {
    let recording = record(Driver::Pocl, "cases/crash_midrun.c", &[]);
    for seed in 0..300 {
        let (mut model, mut random) = (recording.model(), fastrand::Rng::with_seed(seed));
        let (calls, commands) = (model.calls.len(), model.commands.len());
        for _ in 0..6 {
            let [one, other] = [(); 2].map(|()| random.usize(..commands));
            let (call, wait) = (random.usize(..calls), random.usize(..model.waits.len()));
            match random.u8(..6) {
                0 => model.commands[one].wait_list = model.commands[other].wait_list,
                1 => model.calls[call].start = random.choice([i64::MIN, 0, i64::MAX]).unwrap(),
                2 => model.waits[wait].target = WaitTarget::Command(one.into()),
                3 => model.user_events[0].set = Some((call.into(), random.i32(-1..1))),
                4 => model.commands[one].out_of_order = true,
                _ => {
                    let (call, event) = (call.into(), Event::Command(one.into()));
                    model.polls.push(clweave::model::Poll { call, event, status: -1 });
                }
            }
        }
        let graph = Graph::new(&model);
        assert_acyclic(&graph);
        let checked = clweave::check::check(&model, &graph);
        assert!(checked.findings.iter().all(|it| it.count > 0 && !it.places.is_empty()));
    }
}
