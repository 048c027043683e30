//! The source lines that ran, and why some cannot be shown.

use crate::model::{Frame, Model};
use crate::render::words::printable;
use std::collections::{HashMap, HashSet};

type Lines = Result<Vec<String>, &'static str>;

pub struct Sources<'a> {
    model: &'a Model,
    /// By module and file.
    read: HashMap<(Option<&'a str>, &'a str), Lines>,
    explained: HashSet<(&'a str, &'static str)>,
}

impl<'a> Sources<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, read: HashMap::new(), explained: HashSet::new() }
    }

    /// A frame's line, made safe for a terminal, or why it is not quoted. `None` if it has none,
    /// or if that has been said of its file.
    pub fn line(&mut self, frame: &'a Frame) -> Option<Result<String, &'static str>> {
        let (module, (file, line)) = (frame.module.as_deref(), frame.source_line()?);
        let lines = self.read.entry((module, file)).or_insert_with(|| self.model.source_of(frame));
        match lines {
            Ok(lines) => {
                let line = lines.get((line as usize).checked_sub(1)?)?.trim_end();
                (!line.is_empty()).then(|| Ok(printable(&line.replace('\t', "    "))))
            }
            Err(why) => self.explained.insert((file, *why)).then_some(Err(*why)),
        }
    }
}
