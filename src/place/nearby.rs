//! The place of a call that was recorded without its callers, inside a library.

use super::{Site, folders};
use crate::trace::file_name;
use std::sync::Arc;

/// All that is certain of such a call. Even between two calls from one line, another line may have
/// made it.
pub enum Nearby {
    /// It follows a call from this place on its thread.
    After(Site),
    /// It comes before its thread's first call with a line of the user's, which is this.
    Before(Site),
    /// Its thread has no such call, so only the library is known.
    Nothing,
}

impl Site {
    /// The same stack, shown by what lies near it.
    pub(crate) fn near(&self, nearby: Nearby) -> Self {
        Self { nearby: Some(Arc::new(nearby)), vague: true, ..self.clone() }
    }

    /// Whether it is shown by what lies near it, and not by a frame of its own.
    pub(crate) fn is_only_near(&self) -> bool {
        self.nearby.is_some()
    }

    /// How such a site is shown, if `show` shows its neighbour.
    pub(super) fn shown_as_near(&self, show: impl Fn(&Self) -> String) -> Option<String> {
        Some(match self.nearby.as_deref()? {
            Nearby::After(site) => show(site) + " or later",
            Nearby::Before(site) => show(site) + " or earlier",
            Nearby::Nothing => self.library()?,
        })
    }

    /// The Python package that holds its line, or else the module's file.
    fn library(&self) -> Option<String> {
        let module = self.user_frame()?.module.as_deref()?;
        let path = folders::plain(module);
        let package = path.rsplit_once("-packages/").and_then(|it| it.1.split(['/', '.']).next());
        Some(match package.unwrap_or(file_name(module)) {
            name if name.starts_with("libffi") => "a call through ctypes or cffi".into(),
            name => name.into(),
        })
    }
}
