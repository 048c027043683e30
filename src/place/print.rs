//! The forms in which a place is printed. [`sites_at`](super::sites_at) understands each.

use super::names::{Position, unlined_function};
use super::typed::is_end_of;
use super::{Place, Site};
use std::fmt;
use std::path::Path;

/// Its [name](Place::name).
impl fmt::Display for Place<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.place().map_or("an unknown place", Place::name))
    }
}

impl Site {
    /// For tables and sentences. Without a line the function is named, cut by `shorten`, and
    /// stands alone if it is whole and holds no other place.
    pub(crate) fn brief(&self, shorten: impl Fn(&str) -> String) -> String {
        let unlined = self.place().and_then(|it| Some((it.index, unlined_function(it.frame())?)));
        let Some((frame, function)) = unlined else { return self.to_string() };
        match shorten(function) {
            shown if shown == function && self.places.names.is_alone_in_function(frame) => shown,
            shown => format!("{self} in {shown}"),
        }
    }
}

impl Place<'_> {
    /// With the path that an editor would open from a folder, if that means this place alone.
    pub fn openable_from(self, folder: &Path) -> String {
        let longer = self.frame().source_line().map(|(path, line)| {
            let near = Path::new(path).strip_prefix(folder).ok();
            let near = near.filter(|_| folder.parent().is_some()).and_then(Path::to_str);
            format!("{}{}", near.unwrap_or(path), Position::Line(line))
        });
        longer.filter(|it| is_end_of(self.name(), it)).unwrap_or_else(|| self.to_string())
    }

    /// `main.c:12 in upload`: one form of this place, and then its function.
    pub fn with_function(self, form: &str) -> String {
        match &self.frame().function {
            Some(function) => format!("{form} in {function}"),
            None => form.into(),
        }
    }
}
