//! A report's advice.

use crate::advise::{self, Cure, Evidence};
use crate::check::{Needs, Purpose};
use crate::explain::Category;
use crate::model::Ns;
use crate::render::advice::text;
use crate::render::json::site::Site;
use crate::render::json::waits::Protected;
use crate::render::report::Results;
use serde::Serialize;

/// A change that is worth making.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Advice {
    /// What to do.
    cure: Cure,
    /// What it would make shorter, or take out.
    kind: AdviceKind,
    /// For a wait that should go or move, what it is there for; otherwise null.
    purpose: Option<Purpose>,
    /// For such a wait, all that the program may need it for, other than to order commands; otherwise null.
    protects: Option<Vec<Protected>>,
    /// The change in words.
    text: String,
    /// The most that it could save.
    saving_ns: Ns,
    /// What it should save; null where the trace cannot tell.
    expected_ns: Option<Ns>,
    /// The steady work, of which the savings are parts.
    steady_ns: Ns,
    /// The lines to change.
    sites: Vec<Site>,
}

/// What a change is about.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum AdviceKind {
    /// A wait of the host.
    Wait,
    /// A part of the critical path.
    #[serde(untagged)]
    Part(Category),
}

impl Advice {
    pub fn new(results: &Results, advice: &advise::Ranked) -> Self {
        let model = advice.model(results.model());
        let needs = if let Evidence::Stall(it) = &advice.evidence { Some(&it.needs) } else { None };
        Self {
            cure: advice.cure,
            kind: advice.part.map_or(AdviceKind::Wait, AdviceKind::Part),
            purpose: needs.map(Needs::purpose),
            protects: needs.map(|needs| Protected::list(model, needs)),
            text: text(model, advice, results.thread_ids),
            saving_ns: advice.gain.most,
            expected_ns: advice.gain.expected,
            steady_ns: advice.gain.whole,
            sites: advice.sites.iter().map(|&site| Site::of(model, site)).collect(),
        }
    }
}
