//! What must hold of the analysis of every trace, worked out here in another way.

use clweave::Analysis;
use clweave::explain::{Explain, Span};
use clweave::graph::{Node, State};
use clweave::model::{Model, Ns, QueueId};

/// Analyses a model, and checks the result.
#[track_caller]
pub fn sound(model: Model) -> Analysis {
    let analysis = Analysis::new(model);
    assert_times_follow_the_graph(&analysis);
    let explain = Explain::new(&analysis);
    let (span, segments) = (explain.span(), explain.critical_path());
    let end = segments.iter().try_fold(span.start, |at, it| (it.start == at).then_some(it.end));
    assert_eq!(end, Some(span.end), "{segments:?}");
    let third = span.length() / 3;
    for span in [span, span.clip(span.start + third, span.end - third)] {
        assert_eq!(
            explain.path_costs(span).costs.iter().map(|it| it.time).sum::<Ns>(),
            span.length()
        );
        for queue in analysis.model.queues.indices() {
            let ([time], busy) =
                (explain.queue_times(queue, [&[span]]), busy(&analysis, queue, span));
            assert_eq!(
                (time.busy, time.idle.iter().sum()),
                (busy, span.length() - busy),
                "{queue}"
            );
        }
    }
    if let Some(found) = explain.main_loop() {
        let (steady, mut all) = (explain.steady_span(), found.iterations.iter());
        let end =
            all.try_fold(found.span.start, |at, it| (it.span.start == at).then_some(it.span.end));
        assert_eq!(end, Some(found.span.end), "{found:?}");
        let order =
            [span.start, steady.start.max(found.span.start), found.span.end, steady.end, span.end];
        assert!(order.is_sorted(), "{order:?}");
        let work = |part| explain.path_costs(part).work();
        assert_eq!(
            explain.steady_work(),
            explain.judged(steady).into_iter().map(work).sum::<i64>()
        );
    }
    analysis
}

#[track_caller]
fn assert_times_follow_the_graph(Analysis { model, graph, clock, .. }: &Analysis) {
    for id in model.commands.indices() {
        let times = clock.placed(id);
        let order =
            [model.call_of(id).start, times.queued, times.submitted, times.start, times.end];
        assert!(order.is_sorted(), "{}: {order:?}", model.label(id));
    }
    for edge in graph.edges().filter(|edge| edge.kind.is_guaranteed()) {
        let (from, to) = (graph.node(edge.from), graph.node(edge.to));
        let begins = match to {
            Node::Command(id) => Some(clock.placed(id).start),
            Node::WaitReturn(wait) if clock.is_disproved(wait) => None,
            _ => clock.done(model, to),
        };
        if let (Some(ends), Some(begins)) = (clock.done(model, from), begins) {
            assert!(ends <= begins, "{from:?} ends at {ends}, and {to:?} begins at {begins}");
        }
    }
}

/// How long some command of the queue runs, by counting starts and ends.
fn busy(analysis: &Analysis, queue: QueueId, span: Span) -> Ns {
    let commands = analysis.model.queues[queue].commands.iter();
    let ran = commands.filter(|&&id| analysis.graph.state(id) != State::Unfinished);
    let times = ran.map(|&id| analysis.clock.placed(id));
    let mut changes: Vec<_> = times.flat_map(|it| [(it.start, 1), (it.end, -1)]).collect();
    changes.sort_unstable();
    let (mut running, mut busy) = (0, 0);
    for pair in changes.windows(2) {
        running += pair[0].1;
        busy += if running > 0 { span.share(pair[0].0, pair[1].0) } else { 0 };
    }
    busy
}
