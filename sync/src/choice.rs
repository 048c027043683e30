//! Which calls a queue gets, and why.

use crate::system::variable;
use crate::{Error, Version};
use alloc::boxed::Box;
use once_cell::race::OnceBox;

/// The two sets of calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    /// `clEnqueueMarker`, `clEnqueueBarrier` and `clEnqueueWaitForEvents`.
    Legacy,
    /// `clEnqueueMarkerWithWaitList` and `clEnqueueBarrierWithWaitList`.
    WaitList,
}

/// Why a form was chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// Platform and device are OpenCL 1.2 or later, and the loader exports the new calls.
    Supported {
        /// The platform's version.
        platform: Version,
        /// The device's version.
        device: Version,
    },
    /// The platform is older than OpenCL 1.2.
    OldPlatform(Version),
    /// The platform is new enough, but the device is not.
    OldDevice(Version),
    /// Both are new enough, but the loader does not export the new calls.
    OldLoader,
    /// The caller forced it.
    Forced,
    /// `CLWEAVE_SYNC_FORM` forced it.
    Environment,
}

/// A form and the reason for it. It prints as `legacy: the platform is OpenCL 1.1`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Choice {
    /// The calls that are used.
    pub form: Form,
    /// Why.
    pub reason: Reason,
}

const FIRST_WITH_WAIT_LISTS: Version = Version { major: 1, minor: 2 };

impl Choice {
    /// Chooses from a platform's and a device's version strings.
    pub(crate) fn new(
        forced: Option<Form>,
        platform: &str,
        device: &str,
        loader_is_new: bool,
    ) -> Result<Self, Error> {
        let forced = match forced {
            Some(form) => Some(Self { form, reason: Reason::Forced }),
            None => form_in_environment()?.map(|form| Self { form, reason: Reason::Environment }),
        };
        let platform = platform.parse::<Version>();
        if let Some(choice) = forced {
            return match platform {
                // The loader would jump through an entry that the driver does not have.
                Ok(old) if old < FIRST_WITH_WAIT_LISTS && choice.form == Form::WaitList => {
                    Err(Error::PlatformTooOld(old))
                }
                _ => Ok(choice),
            };
        }
        let (platform, device) = (platform?, device.parse()?);
        let (form, reason) = if platform < FIRST_WITH_WAIT_LISTS {
            (Form::Legacy, Reason::OldPlatform(platform))
        } else if device < FIRST_WITH_WAIT_LISTS {
            (Form::Legacy, Reason::OldDevice(device))
        } else if !loader_is_new {
            (Form::Legacy, Reason::OldLoader)
        } else {
            (Form::WaitList, Reason::Supported { platform, device })
        };
        Ok(Self { form, reason })
    }
}

fn form_in_environment() -> Result<Option<Form>, Error> {
    static FORM: OnceBox<Result<Option<Form>, Error>> = OnceBox::new();
    let read = || match &*variable(c"CLWEAVE_SYNC_FORM") {
        "" => Ok(None),
        "legacy" => Ok(Some(Form::Legacy)),
        "wait-list" => Ok(Some(Form::WaitList)),
        other => Err(Error::UnknownForm(other.into())),
    };
    FORM.get_or_init(|| Box::new(read())).clone()
}

impl core::fmt::Display for Form {
    fn fmt(&self, out: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        out.write_str(match self {
            Self::Legacy => "legacy",
            Self::WaitList => "wait-list",
        })
    }
}

impl core::fmt::Display for Reason {
    fn fmt(&self, out: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        match self {
            Self::Supported { platform, device } => {
                write!(out, "the platform is {platform} and the device is {device}")
            }
            Self::OldPlatform(version) => write!(out, "the platform is {version}"),
            Self::OldDevice(version) => write!(out, "the device is {version}"),
            Self::OldLoader => out.write_str("the loader does not export the OpenCL 1.2 calls"),
            Self::Forced => out.write_str("the caller forced it"),
            Self::Environment => out.write_str("CLWEAVE_SYNC_FORM forced it"),
        }
    }
}

impl core::fmt::Display for Choice {
    fn fmt(&self, out: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(out, "{}: {}", self.form, self.reason)
    }
}
