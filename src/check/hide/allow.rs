//! `--allow KIND` and `--allow KIND@PATTERN`.

use crate::check::{Finding, FindingKind};
use crate::model::{CallId, Model};
use crate::place::Pattern;
use clap::ValueEnum;
use std::fmt;

/// A kind of finding to hide, everywhere or at some places.
#[derive(Debug, Clone)]
pub struct Allow {
    pub kind: FindingKind,
    pattern: Option<Pattern>,
}

impl std::str::FromStr for Allow {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, pattern) = text.split_once('@').map_or((text, None), |it| (it.0, Some(it.1)));
        let kind = FindingKind::from_str(name.trim(), true).map_err(|_| {
            let kinds = Vec::from_iter(FindingKind::value_variants().iter().map(|it| it.name()));
            format!("give KIND or KIND@PATTERN, where KIND is one of {}", kinds.join(", "))
        })?;
        let (pattern, here) =
            (pattern.map(str::parse::<Pattern>).transpose()?, std::env::current_dir());
        Ok(Self { kind, pattern: pattern.map(|it| it.within(&here.unwrap_or_default())) })
    }
}

impl fmt::Display for Allow {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.kind.name())?;
        self.pattern.iter().try_for_each(|pattern| write!(out, "@{pattern}"))
    }
}

impl Allow {
    pub fn has_pattern(&self) -> bool {
        self.pattern.is_some()
    }

    /// One of a finding's calls is enough.
    pub(super) fn fits(&self, model: &Model, finding: &Finding) -> bool {
        let is_there = |pattern| finding.places.iter().any(|it| is_at(model, it.call, pattern));
        self.kind == finding.kind && self.pattern.as_ref().is_none_or(is_there)
    }
}

fn is_at(model: &Model, call: CallId, pattern: &Pattern) -> bool {
    let launch = model.command_of(call).filter(|&it| model.commands[it].kernel.is_some());
    let mut names = launch.into_iter().flat_map(|it| [model.name_of(it), model.shown_name_of(it)]);
    pattern.fits_site(model.site_of(call)) || names.any(|name| pattern.fits(name))
}
