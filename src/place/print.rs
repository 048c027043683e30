//! The forms in which a place is printed. [`sites_at`](super::sites_at) understands each.

use super::names::Position;
use super::typed::is_end_of;
use super::{DESTRUCTOR, Place, Site};
use std::fmt;
use std::path::Path;

/// Its [name](Place::name).
impl fmt::Display for Place<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// `gpu.cpp:51 via clblast::Gemm from main.cpp:20`, with the last two parts only where they apply.
impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(text) = self.without_line(Self::to_string) {
            return out.write_str(&text);
        }
        out.write_str(self.place().map_or("an unknown place", Place::name))?;
        self.via().map_or(Ok(()), |via| write!(out, " via {via}"))?;
        self.callers().try_for_each(|caller| write!(out, " from {caller}"))
    }
}

impl Site {
    /// For tables and sentences: with functions' names cut by `shorten`, and with the function
    /// of a line that is only an offset in a module.
    pub(crate) fn brief(&self, shorten: impl Fn(&str) -> String) -> String {
        self.shortened(&shorten)
    }

    /// The whole text of a site whose own line would tell the user nothing.
    pub(super) fn without_line(&self, show: impl Fn(&Self) -> String) -> Option<String> {
        self.shown_as_near(show).or_else(|| self.is_bare_destructor().then(|| DESTRUCTOR.into()))
    }

    fn shortened(&self, shorten: &dyn Fn(&str) -> String) -> String {
        if let Some(text) = self.without_line(|site| site.shortened(shorten)) {
            return text;
        }
        let Some(place) = self.place() else { return self.to_string() };
        let name = |place: Place| match place.places.names.is_in_function(place.index) {
            true => shorten(place.name()),
            false => place.to_string(),
        };
        let mut text = name(place);
        if place.frame().source_line().is_none() && !self.places.names.is_in_function(place.index) {
            text.extend(place.function().map(|function| format!(" in {}", shorten(function))));
        }
        text.extend(self.via().map(|via| format!(" via {}", shorten(via))));
        text.extend(self.callers().map(|caller| format!(" from {}", name(caller))));
        text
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

    /// `main.c:12 in upload`: one form of this place, and then its function, unless that is in it.
    pub fn with_function(self, form: &str) -> String {
        let function = match self.frame().language {
            crate::trace::Language::Python => self.frame().function.as_deref(),
            _ => self.function(),
        };
        match function.filter(|_| !self.places.names.is_in_function(self.index)) {
            Some(function) => format!("{form} in {function}"),
            None => form.into(),
        }
    }
}
