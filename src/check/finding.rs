//! Findings as data. Their text may quote the traced program, so each output must escape it.

use super::Gap;
use crate::diagnostic::Diagnostics;
use crate::model::{CallId, CommandId, ThreadId};

/// The kinds of finding; `docs/findings.md` describes each.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, clap::ValueEnum,
)]
#[cfg_attr(test, derive(schemars::JsonSchema, ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// The program was blocked when it ended
    Hang,
    /// The program died by a fault or an abort
    Crash,
    /// An object was used after the program's last release of it
    UseAfterRelease,
    /// SVM or USM was freed while a command may have been using it
    FreedInUse,
    /// A command ended with an error
    FailedCommand,
    /// Two unordered commands touch the same bytes, and one writes
    Race,
    /// Host memory changed under a pending write
    HostDataChanged,
    /// A thread launched with an argument that another thread overwrote
    ArgumentRace,
    /// A race, depending on what a kernel touches
    PossibleRace,
    /// The host waited for work on a queue that nobody flushed
    MissingFlush,
    /// A callback made a blocking call
    BlockingInCallback,
    /// An argument's qualifier contradicts its object's flags
    AccessMismatch,
    /// A command read memory that nothing can have written
    UninitializedRead,
    /// Two memory objects were in use over the same host memory
    SharedHostPointer,
    /// Nothing brought back the results in a CL_MEM_USE_HOST_PTR buffer
    MissingMap,
    /// A map has no unmap
    MissingUnmap,
    /// A call returned an error
    FailedCall,
    /// Commands were in flight at exit
    Unfinished,
    /// Objects were never released
    Leak,
    /// A call has a newer form
    DeprecatedCall,
}

impl FindingKind {
    /// The name that outputs and flags use.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Hang => "hang",
            Self::Crash => "crash",
            Self::UseAfterRelease => "use-after-release",
            Self::FreedInUse => "freed-in-use",
            Self::FailedCommand => "failed-command",
            Self::Race => "race",
            Self::HostDataChanged => "host-data-changed",
            Self::ArgumentRace => "argument-race",
            Self::PossibleRace => "possible-race",
            Self::MissingFlush => "missing-flush",
            Self::BlockingInCallback => "blocking-in-callback",
            Self::AccessMismatch => "access-mismatch",
            Self::UninitializedRead => "uninitialized-read",
            Self::SharedHostPointer => "shared-host-pointer",
            Self::MissingMap => "missing-map",
            Self::MissingUnmap => "missing-unmap",
            Self::FailedCall => "failed-call",
            Self::Unfinished => "unfinished",
            Self::Leak => "leak",
            Self::DeprecatedCall => "deprecated-call",
        }
    }

    /// How much it matters, unless a rule knows better.
    pub(crate) const fn severity(self) -> Severity {
        match self {
            Self::Hang | Self::Crash | Self::FailedCommand | Self::Race | Self::HostDataChanged => {
                Severity::Error
            }
            Self::UseAfterRelease | Self::FreedInUse => Severity::Error,
            Self::DeprecatedCall => Severity::Note,
            _ => Severity::Warning,
        }
    }
}

/// How much a finding matters; the worst sorts first.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[cfg_attr(test, derive(schemars::JsonSchema, ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The program is wrong.
    Error,
    /// It may be wrong, or wrong on another driver.
    Warning,
    /// Worth knowing.
    Note,
}

impl Severity {
    /// The name that outputs use.
    pub const fn name(self) -> &'static str {
        ["error", "warning", "note"][self as usize]
    }
}

/// One fault. Repeats at the same lines are one finding, which describes the first of the worst.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of fault it is.
    pub kind: FindingKind,
    /// How much it matters.
    pub severity: Severity,
    /// What is wrong, in one line.
    pub message: String,
    /// What would mend it.
    pub help: String,
    /// How often it happened: in objects for a leak, in calls for a call or a hang, in
    /// processes for a crash, and otherwise in commands.
    pub count: usize,
    /// The commands of the first instance, cause first.
    pub commands: Vec<CommandId>,
    /// The calls of the first instance, cause first. Only a crash before any call has none.
    pub(crate) places: Vec<LabelledCall>,
    /// Further facts, a line each.
    pub(crate) notes: Vec<String>,
    /// For a hang, the blocked thread.
    pub(crate) thread: Option<ThreadId>,
    /// For a library's own fault, what its instances share at all of the user's lines.
    pub(crate) inside: Option<String>,
    /// For a failed build, what the compiler said.
    pub(crate) logs: Vec<BuildLog>,
    /// What ranks it among those of its kind.
    pub(crate) likelihood: Likelihood,
    /// If it stands for several that differ in their callers, each of those.
    pub(crate) parts: Vec<Finding>,
    /// What it shares with its repeats in other batches.
    pub(super) key: Key,
    /// Whether its likelihood waits for the rest of the run.
    pub(super) is_provisional: bool,
}

/// How a batch's finding adds to those of earlier batches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// With a hash of its rule and of what that tells instances apart by.
    Repeats(u64),
    /// Each batch finds it anew, with all its repeats so far.
    Recounted,
    /// Failed commands that follow from one of an earlier batch.
    EarlierFailure,
    /// All that suggests a failed command. The first counts, if no such command is known.
    SignOfFailure,
}

/// What a compiler said of a build that failed. It may quote the source.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema, ts_rs::TS))]
pub struct BuildLog {
    /// The names of the devices for which it said this.
    pub devices: Vec<String>,
    /// The log, of several lines.
    pub text: String,
    /// How much of a very long log was not recorded.
    #[cfg_attr(test, ts(type = "number"))]
    pub bytes_left_out: u64,
}

impl BuildLog {
    /// How many different logs one finding keeps.
    pub(super) const MOST: usize = 4;

    /// Whether it says the same but for places, which differ from one build of a source to the
    /// next: a driver names a temporary file, or counts its programs.
    pub(super) fn says(&self, text: &str) -> bool {
        let tells = |word: &&str| !(word.contains(':') && word.contains(char::is_numeric));
        self.text.split_whitespace().filter(tells).eq(text.split_whitespace().filter(tells))
    }
}

/// What the rest of the trace suggests of a fault that it does not prove; the likeliest sorts first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Likelihood {
    Higher,
    #[default]
    Unknown,
    Lower,
}

/// A call that takes part in a finding.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LabelledCall {
    /// The call; [`Model::site_of`](crate::model::Model::site_of) gives its stack.
    pub call: CallId,
    /// Its part, in a few words.
    pub label: String,
}

impl Finding {
    pub(super) fn new(kind: FindingKind, message: String, help: impl Into<String>) -> Self {
        Self {
            kind,
            severity: kind.severity(),
            message,
            help: help.into(),
            count: 0,
            commands: Vec::new(),
            places: Vec::new(),
            notes: Vec::new(),
            thread: None,
            inside: None,
            logs: Vec::new(),
            likelihood: Likelihood::default(),
            parts: Vec::new(),
            key: Key::Recounted,
            is_provisional: false,
        }
    }

    /// Whether it should describe the repeats of an earlier one.
    pub(super) fn is_better_than(&self, earlier: &Self) -> bool {
        (self.is_provisional, self.likelihood) < (earlier.is_provisional, earlier.likelihood)
    }

    /// The worst sorts first.
    pub(super) fn rank(&self) -> (Severity, FindingKind, Likelihood) {
        (self.severity, self.kind, self.likelihood)
    }

    pub(super) fn at(mut self, call: CallId, label: impl Into<String>) -> Self {
        self.places.push(LabelledCall { call, label: label.into() });
        self
    }

    pub(super) fn about(mut self, commands: impl IntoIterator<Item = CommandId>) -> Self {
        self.commands.extend(commands);
        self
    }

    pub(super) fn noting(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }
}

/// What a check comes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema, ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Conclusion {
    /// No finding is an error, and everything was checked.
    Passed,
    /// No finding is an error, but the notes name what could not be checked.
    PassedWithLimits,
    /// No finding is an error, but the trace has a [`Gap`] that could hide one.
    Incomplete,
    /// A finding is an error.
    Failed,
}

/// The result of checking a trace. An empty trace has no findings either, so a test should ask
/// [`passed`](Self::passed).
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Checked {
    /// The findings, worst first.
    pub findings: Vec<Finding>,
    /// What could not be checked, as sentences.
    pub notes: Vec<String>,
    /// Why the trace cannot vouch for its run, if it cannot.
    pub gap: Option<Gap>,
    /// The `notes` as data.
    pub(crate) diagnostics: Diagnostics,
    /// How many calls were checked.
    pub(crate) calls: usize,
    /// How many commands were.
    pub(crate) commands: usize,
    /// How many commands the calls after the trace's last window could still race with.
    pub(crate) unawaited: usize,
}

impl Checked {
    /// What the findings, the gap and the notes come to.
    pub(crate) fn conclusion(&self) -> Conclusion {
        if self.count(Severity::Error) > 0 {
            Conclusion::Failed
        } else if self.gap.is_some() {
            Conclusion::Incomplete
        } else if self.diagnostics.is_empty() {
            Conclusion::Passed
        } else {
            Conclusion::PassedWithLimits
        }
    }

    /// Whether `clweave check` would exit with 0: there is no error and no gap.
    pub fn passed(&self) -> bool {
        matches!(self.conclusion(), Conclusion::Passed | Conclusion::PassedWithLimits)
    }

    /// Makes the findings of these kinds errors.
    pub(crate) fn deny(&mut self, kinds: &[FindingKind]) {
        for finding in self.findings.iter_mut().filter(|finding| kinds.contains(&finding.kind)) {
            finding.severity = Severity::Error;
        }
        self.sort();
    }

    /// How many findings have this severity.
    pub(crate) fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    pub(super) fn sort(&mut self) {
        self.findings.sort_by_key(Finding::rank);
    }
}
