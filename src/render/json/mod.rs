//! The documents that `--json` prints, as types of their own: an analysis can change its types
//! without changing what scripts read.
//!
//! The schemas in `docs/schemas` derive from these types, and their descriptions from the doc
//! comments. So write those for a user of the JSON.

mod calls;
mod check;
mod diff;
mod ranks;
mod report;
mod site;
mod stream;
mod totals;
mod waits;
mod whatif;
mod why;

pub(crate) use calls::Call;
#[cfg(test)]
pub(crate) use calls::Calls;
pub(crate) use check::Check;
pub(crate) use diff::Comparison;
pub(crate) use ranks::{Reports, Summary, TraceReport};
pub(crate) use report::Report;
pub(super) use site::Frame;
pub(crate) use stream::{Later, Stream};
pub(crate) use whatif::WhatIf;
pub(crate) use why::Chain;

use crate::metrics::{Value, recorded};
use crate::model::{Model, ThreadId};
use std::collections::BTreeMap;

/// A thread's total of each recorded CPU metric, by name.
pub(super) type MetricTotals = BTreeMap<&'static str, Option<Value>>;

pub(super) fn metric_totals(model: &Model, thread: ThreadId) -> MetricTotals {
    recorded(model).map(|it| (it.metric.name, it.total(thread))).collect()
}
