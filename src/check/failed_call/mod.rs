//! `failed-call`: calls that returned an error, with the cause where the trace proves one. The
//! failures that follow from another are part of its finding.

mod builds;
mod images;
mod kernels;
mod launches;
mod memory;
mod objects;
mod platforms;

use super::facts::Facts;
use super::{Finding, FindingKind, LabelledCall};
use crate::model::decode::{self, error_name, has_no_error_code, parameter};
use crate::model::{CallId, DeviceId, Failure, FailureCause, Function, Model, Ns, Request, SiteId};
use crate::place::MadeBy;
use indexmap::{IndexMap, IndexSet};
use opencl_sys::*;
use rustc_hash::FxHashMap;

/// How many lines a finding names at which later calls failed.
const CONSEQUENCES: usize = 6;

/// What the trace says of one failure.
#[derive(Default)]
struct Explanation {
    /// What is proven to be wrong.
    cause: Option<String>,
    help: String,
    notes: Vec<String>,
    /// Whether to note the memory that the process held, which is slow to count.
    shows_held: bool,
}

impl Explanation {
    fn because(cause: impl Into<String>, help: impl Into<String>) -> Self {
        Self { cause: Some(cause.into()), ..Self::unproven(help) }
    }

    fn unproven(help: impl Into<String>) -> Self {
        Self { help: help.into(), ..Self::default() }
    }

    fn with_held(self) -> Self {
        Self { shows_held: true, ..self }
    }

    /// Its cause without the numbers, which may differ among the repeats of one fault.
    fn gist(self) -> Option<String> {
        let is_word = |it: &&str| !it.starts_with(|first: char| first.is_ascii_digit());
        Some(self.cause?.split(' ').filter(is_word).collect())
    }

    fn noting(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }
}

/// The calls that failed after a root, by line, function and error: the first, and how many.
type Consequences<'a> = IndexMap<(SiteId, Function, i32), (&'a Failure, usize)>;

/// Tells apart the causes of one error at one stack. The driver is asked about only the first few.
#[derive(Default)]
struct Gists<'a>(IndexMap<&'a Request, Option<String>>);

impl<'a> Gists<'a> {
    fn of(&mut self, model: &Model, failure: &'a Failure) -> Option<String> {
        if let Some(cause) = &failure.cause {
            return objects::gist(model, failure, cause);
        }
        let own = || explain(model, failure)?.gist();
        if !failure.answers.is_empty() {
            let gist = own();
            self.0.insert(&failure.request, gist.clone());
            return gist;
        }
        let Some((_, first)) = self.0.first() else { return own() };
        match self.0.get(&failure.request) {
            Some(same) => same.clone(),
            None => memory::explain(model, failure).and_then(Explanation::gist).or(first.clone()),
        }
    }
}

pub fn find(facts: &Facts) -> Vec<Finding> {
    let model = facts.model;
    let (mut findings, mut groups) = (Vec::new(), FxHashMap::default());
    let mut gists = FxHashMap::<_, Gists>::default();
    let mut roots = FxHashMap::<CallId, usize>::default();
    let mut consequences = FxHashMap::<usize, Consequences>::default();
    for failure in model.failures.iter().filter(|it| is_ours(facts, it)) {
        let Failure { call, error, .. } = *failure;
        let function = model.calls[call].function;
        if let Some(&root) = failure.follows.and_then(|root| roots.get(&root)) {
            let key = (model.line_of(call), function, error);
            consequences.entry(root).or_default().entry(key).or_insert((failure, 0)).1 +=
                failure.count;
            continue;
        }
        let kernel = failure.request.kernel.map(|it| model.kernels[it].name);
        let cause = failure.cause.as_ref().map(std::mem::discriminant);
        let key = (model.stack_of(call), function, error, cause, kernel, failure.request.index);
        let gist = gists.entry(key).or_default().of(model, failure);
        let index = *groups.entry((key, gist)).or_insert_with(|| {
            findings.push(describe(facts, failure));
            findings.len() - 1
        });
        findings[index].count += failure.count;
        builds::add_logs(model, failure, &mut findings[index].logs);
        roots.insert(call, index);
    }
    for (root, consequences) in consequences {
        add_consequences(facts, &mut findings[root], &consequences);
    }
    findings
}

/// A wait that reports a failed command belongs to that command's finding, and a use of a released
/// object has a rule of its own.
fn is_ours(facts: &Facts, failure: &Failure) -> bool {
    facts.model.part.is_in_window(facts.start(failure.call))
        && facts.model.waits.binary_search_by_key(&failure.call, |wait| wait.call).is_err()
        && !super::use_after_release::reports(facts, failure.call)
}

fn explain(model: &Model, failure: &Failure) -> Option<Explanation> {
    let topics = [
        objects::explain,
        platforms::explain,
        builds::explain,
        kernels::explain,
        launches::explain,
        images::explain,
        memory::explain,
    ];
    topics.into_iter().find_map(|explain| explain(model, failure))
}

fn describe(facts: &Facts, failure: &Failure) -> Finding {
    let (model, Failure { call: id, error, .. }) = (facts.model, failure);
    let (function, call) = (facts.function(*id), &model.calls[*id]);
    let Explanation { cause, help, mut notes, shows_held } = explain(model, failure)
        .unwrap_or_else(|| Explanation::unproven(general_help(function, *error)));
    if shows_held {
        notes.extend(memory::held(model, failure));
    }
    let mut message = match call.result() {
        Some(0) | None => format!("the build that {function} began failed"),
        _ if has_no_error_code(call.function) => format!("{function} returned NULL"),
        _ => format!("{function} failed with {}", error_name(*error)),
    };
    message.extend(cause.map(|cause| format!(": {cause}")));
    let help = facts.library(*id).filter(|_| !is_beyond_call(model, failure)).map_or(help, |via| {
        format!(
            "{via} made this call: check what you pass to it, and whether it reports an error. If \
             it reports none and its results are right, it may expect the failure"
        )
    });
    let arguments: Vec<_> =
        failure.arguments.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    let finding = Finding::new(FindingKind::FailedCall, message, help)
        .noting((!arguments.is_empty()).then(|| format!("arguments: {}", arguments.join(", "))))
        .noting(notes)
        .noting(facts.driver_said(*id, call.start, call.end().unwrap_or(Ns::MAX)));
    match failure.cause {
        Some(FailureCause::Released { by, .. }) => finding.at(by, "released here"),
        Some(FailureCause::AlreadySet(by)) => finding.at(by, "first set here"),
        _ => finding,
    }
    .at(*id, "this call failed")
}

/// Whether the cure may be the user's even if a library made the call: the user may have made the
/// objects or written the source, and an earlier kernel or the machine may be the cause.
fn is_beyond_call(model: &Model, failure: &Failure) -> bool {
    let errors = [
        CL_OUT_OF_RESOURCES,
        CL_INVALID_COMMAND_QUEUE,
        CL_PLATFORM_NOT_FOUND_KHR,
        CL_DEVICE_NOT_FOUND,
    ];
    errors.contains(&failure.error)
        || match failure.cause {
            Some(FailureCause::Released { by, .. }) => model.site_of(by).made_by() == MadeBy::User,
            Some(FailureCause::OtherContext { .. }) => true,
            _ => false,
        }
}

fn add_consequences(facts: &Facts, finding: &mut Finding, consequences: &Consequences) {
    let Some(&(first, _)) = consequences.values().next() else { return };
    let what = |failure: &Failure| match &failure.cause {
        Some(cause @ (FailureCause::Null { .. } | FailureCause::NoSuchObject { .. })) => {
            format!(": {}", objects::cause(facts.model, failure, cause).cause.unwrap_or_default())
        }
        _ => String::new(),
    };
    let result = |it: &Failure| decode::failure(facts.model.calls[it.call].function, it.error);
    let label = format!("then this failed with {}{}", result(first), what(first));
    finding.places.push(LabelledCall { call: first.call, label });
    let total: usize = consequences.values().map(|it| it.1).sum();
    if total == 1 {
        return;
    }
    finding.notes.push(format!("{total} later failures lead back to this one"));
    for &(failure, count) in consequences.values().take(CONSEQUENCES) {
        let (function, error) = (facts.function(failure.call), result(failure));
        let times = if count == 1 { String::new() } else { format!(", {count} times") };
        let site = facts.model.site_of(failure.call);
        finding.notes.push(format!("then {function} at {site}: {error}{times}"));
    }
    let more = consequences.len().saturating_sub(CONSEQUENCES);
    finding.notes.extend((more > 0).then(|| format!("and at {more} more")));
}

/// The largest of the devices' answers to a query, if `wanted` is above them all.
fn limit_passed(failure: &Failure, query: u32, wanted: u64) -> Option<u64> {
    let limit = failure.answers_to(query).map(|it| it.number()).max()?;
    (limit != 0 && wanted > limit).then_some(limit)
}

/// For each device that was asked, its answers to these queries, as a note.
fn limits(model: &Model, failure: &Failure, queries: &[u32]) -> Vec<String> {
    let mut by_device = IndexMap::<_, Vec<_>>::new();
    for answer in failure.answers.iter().filter(|it| queries.contains(&it.name)) {
        let value = match &answer.numbers[..] {
            [one] => one.to_string(),
            several => format!("{several:?}"),
        };
        let name = parameter(answer.name.into());
        by_device.entry(answer.device).or_default().push(format!("{name} = {value}"));
    }
    let note = |(device, limits): (Option<DeviceId>, Vec<String>)| {
        let device = device.map_or("the device", |it| &model.devices[it].name);
        format!("on {device}: {}", limits.join(", "))
    };
    IndexSet::<_>::from_iter(by_device.into_iter().map(note)).into_iter().collect()
}

fn general_help(function: &str, error: i32) -> String {
    match error {
        CL_OUT_OF_RESOURCES | CL_INVALID_COMMAND_QUEUE => {
            "some drivers say this after an earlier kernel touched memory out of bounds; a clFinish \
             after each launch shows which"
        }
        CL_OUT_OF_HOST_MEMORY => {
            "the driver could not allocate on the host: look for objects that are never released, \
             and at `ulimit -v`"
        }
        CL_DEVICE_NOT_AVAILABLE => {
            "see whether another process holds the device, and whether `clweave doctor` can use it"
        }
        CL_INVALID_DEVICE => {
            "pass a device that clGetDeviceIDs gave and, if there is a context, that belongs to it"
        }
        CL_INVALID_PLATFORM => "pass a platform that clGetPlatformIDs gave",
        CL_INVALID_BINARY => {
            "a binary suits only the device and driver version that made it: build from source again"
        }
        CL_INVALID_PROGRAM_EXECUTABLE => "build the program for this device first",
        _ => return format!("compare the arguments with the errors that OpenCL lists for {function}"),
    }
    .into()
}
