//! `why --json`.

use super::site_json;
use crate::explain::{Basis, Dependency, Step};
use crate::graph::Node;
use crate::render::why::Why;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

impl Why<'_> {
    fn step_json(&self, step: Step) -> Value {
        let (model, node, times) = (self.model(), step.node, self.times(step.node));
        let other = |other: &Dependency| json!({ "node": other.node.label(model), "edge": other.kind.name(), "slack_ns": step.slack(other) });
        let command = if let Node::Command(id) = node { Some(id) } else { None };
        json!({
            "node": node.label(model),
            "what": command.map_or_else(|| self.what(node), |id| model.shown_name_of(id).into()),
            "start": times.map(|it| it.0),
            "end": times.map(|it| it.1),
            "timing": command.map(|id| self.explain.analysis().clock.quality(id)),
            "call": node.call(model),
            "thread": self.explain.thread_of(node),
            "site": node.call(model).map_or(json!([]), |call| site_json(model.site_of(call))),
            "edge": step.last.map(|last| last.kind.name()),
            "delay_ns": self.delay_of(&step),
            "others": Value::from_iter(step.others.iter().map(other)),
        })
    }
}

/// A chain may have millions of steps, so they are written as they are found.
struct Chain<'a>(&'a Why<'a>);

impl Serialize for Chain<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.0.explain.why(self.0.command).map(|step| self.0.step_json(step)))
    }
}

impl Serialize for Why<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Document<'a> {
            basis: Basis,
            chain: Chain<'a>,
        }
        Document { basis: self.explain.basis(), chain: Chain(self) }.serialize(out)
    }
}
