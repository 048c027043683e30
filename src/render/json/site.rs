//! Call stacks.

use crate::model::{self, CallId, Model, SiteId};
use serde::{Serialize, Serializer};

/// A call stack, from the user's own line out to `main`, without libraries' frames.
#[derive(Default)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Site(#[cfg_attr(test, schemars(with = "Vec<Frame<'static>>"))] model::Site);

impl Site {
    pub fn new(site: &model::Site) -> Self {
        Self(site.clone())
    }

    pub fn of(model: &Model, site: SiteId) -> Self {
        Self::new(&model.sites[site])
    }

    pub fn of_call(model: &Model, call: CallId) -> Self {
        Self::new(model.site_of(call))
    }
}

impl Serialize for Site {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.0.to_main().map(|place| Frame::new(place.frame(), &self.0)))
    }
}

/// One function in a call stack. What is not known is null.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Frame<'a> {
    /// The source file.
    file: Option<&'a str>,
    /// The function's demangled name.
    function: Option<&'a str>,
    /// The line in `file`.
    line: Option<u32>,
    /// The executable or library.
    module: Option<&'a str>,
    /// The return address within `module`.
    offset: u64,
    /// On the user's own line only: the call's place as text shows it and flags take it.
    #[serde(skip_serializing_if = "Option::is_none")]
    place: Option<String>,
    /// On that line only, if it called a library: the library's function.
    #[serde(skip_serializing_if = "Option::is_none")]
    via: Option<&'a str>,
}

impl<'a> Frame<'a> {
    /// One of a site's frames.
    pub fn new(frame: &'a model::Frame, site: &'a model::Site) -> Self {
        let own = Some(site).filter(|it| it.user_frame().is_some_and(|it| std::ptr::eq(it, frame)));
        Self {
            place: own.map(ToString::to_string),
            via: own.and_then(model::Site::via),
            file: frame.file.as_deref(),
            function: frame.function.as_deref(),
            line: frame.line,
            module: frame.module.as_deref(),
            offset: frame.offset,
        }
    }
}
