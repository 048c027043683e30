use crate::Version;
use alloc::string::String;

pub(crate) const INVALID_VALUE: i32 = -30;
const INVALID_PLATFORM: i32 = -32;
const INVALID_CONTEXT: i32 = -34;
const INVALID_COMMAND_QUEUE: i32 = -36;
pub(crate) const INVALID_EVENT_WAIT_LIST: i32 = -57;
pub(crate) const INVALID_EVENT: i32 = -58;
const INVALID_OPERATION: i32 = -59;

/// Why nothing, or not everything, was enqueued.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// OpenCL returned an error.
    #[error("{function} failed with OpenCL error {code}")]
    Call {
        /// The function.
        function: &'static str,
        /// Its error code.
        code: i32,
    },
    /// The queue was NULL.
    #[error("the queue is NULL")]
    NullQueue,
    /// A wait list's count disagrees with its pointer, or does not fit in 32 bits.
    #[error("a wait list needs both a count and a pointer, or neither")]
    WaitList,
    /// An event of one context means nothing in another.
    #[error(
        "the two queues belong to different contexts, and OpenCL cannot order those; \
         create both queues in one context, or wait on the host with clFinish"
    )]
    DifferentContexts,
    /// A platform's or device's version string could not be read.
    #[error(
        "the version string {0:?} does not begin with \"OpenCL MAJOR.MINOR\"; \
         force a form, or set CLWEAVE_SYNC_FORM to legacy or wait-list"
    )]
    UnreadableVersion(String),
    /// `CLWEAVE_SYNC_FORM` names no form.
    #[error("CLWEAVE_SYNC_FORM is {0:?}; set it to legacy or wait-list, or unset it")]
    UnknownForm(String),
    /// The wait-list form was forced on a platform that has no entry for it.
    #[error("the wait-list form needs OpenCL 1.2 and this platform is {0}; do not force it")]
    PlatformTooOld(Version),
    /// The loader lacks a function that is needed.
    #[error("the OpenCL loader does not export {0}; install a current one")]
    NotExported(&'static str),
    /// No loader could be opened.
    #[error("cannot open the OpenCL loader ({0}); install one, such as ocl-icd")]
    NoLoader(String),
}

impl Error {
    /// The OpenCL error code that the C functions return for it.
    pub fn code(&self) -> i32 {
        match self {
            Self::Call { code, .. } => *code,
            Self::NullQueue => INVALID_COMMAND_QUEUE,
            Self::WaitList => INVALID_EVENT_WAIT_LIST,
            Self::DifferentContexts => INVALID_CONTEXT,
            Self::UnreadableVersion(_) => INVALID_PLATFORM,
            Self::UnknownForm(_) => INVALID_VALUE,
            Self::PlatformTooOld(_) | Self::NotExported(_) | Self::NoLoader(_) => INVALID_OPERATION,
        }
    }
}

#[inline]
pub(crate) fn check(function: &'static str, code: i32) -> Result<(), Error> {
    if code == 0 { Ok(()) } else { Err(Error::Call { function, code }) }
}
