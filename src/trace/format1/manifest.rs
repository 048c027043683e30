//! Its manifest. That may be hundreds of megabytes of repeated frames, so it is read as a stream.

use crate::diagnostic::{Effect, TraceNote};
use crate::trace::blocks::Block;
use crate::trace::file::FileBytes;
use crate::trace::manifest::{self as new, Ending, ThreadEntry};
use crate::trace::parts::Parts;
use crate::trace::stacks::{StackId, Stacks, StacksBuilder};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::sync::Arc;

#[derive(Deserialize)]
struct Manifest {
    host: String,
    rank: Option<u32>,
    metrics: Vec<String>,
    counters: Vec<String>,
    notes: Vec<String>,
    warnings: Vec<String>,
    processes: Vec<Process>,
}

#[derive(Deserialize)]
struct Process {
    pid: u32,
    argv: Vec<String>,
    timing: String,
    translated_legacy: bool,
    ending: Ending,
    clock: [(u64, u64); 2],
    last_seen: u64,
    stop_tick: Option<u64>,
    damaged: bool,
    threads: BTreeMap<u32, ThreadEntry>,
    #[serde(deserialize_with = "sites")]
    sites: Sites,
}

/// One process's tree, and each site's stack in it.
type Sites = (Stacks, Vec<(u64, StackId)>);

#[derive(Deserialize)]
struct Site {
    frames: Vec<Frame>,
}

#[derive(Deserialize)]
struct Frame {
    function: Option<Arc<str>>,
    file: Option<Arc<str>>,
    line: Option<u32>,
    module: Option<Arc<str>>,
    offset: u64,
}

pub fn read(parts: &Parts, files: &[FileBytes]) -> Option<new::Manifest> {
    let json = Joined { parts: &parts.0, files, current: Cursor::default() };
    let Manifest { host, rank, metrics, counters, notes, warnings, processes } =
        serde_json::from_reader(BufReader::new(json)).ok()?;
    let mut stacks = StacksBuilder::default();
    let processes = processes.into_iter().map(|old| process(old, &mut stacks)).collect();
    Some(new::Manifest {
        host,
        rank,
        metrics,
        counters,
        diagnostics: warnings.into_iter().map(warning).chain(notes.into_iter().map(note)).collect(),
        processes,
        function_tables: vec![super::FUNCTIONS.into()],
        stacks: stacks.finish().into(),
        ..new::Manifest::default()
    })
}

fn process(old: Process, stacks: &mut StacksBuilder) -> new::ProcessEntry {
    let (own_tree, sites) = old.sites;
    let moved = |(site, stack)| {
        (site, stacks.add(StackId::default(), Vec::from_iter(own_tree.frames(stack))))
    };
    new::ProcessEntry {
        pid: old.pid,
        argv: old.argv,
        timing: old.timing,
        translated_legacy: old.translated_legacy,
        ending: old.ending,
        clock: old.clock,
        last_seen: old.last_seen,
        stop_tick: old.stop_tick,
        damaged: old.damaged,
        threads: old.threads,
        sites: sites.into_iter().map(moved).collect(),
        ..new::ProcessEntry::default()
    }
}

/// Puts each site into a tree as soon as it is parsed.
fn sites<'de, D: Deserializer<'de>>(input: D) -> Result<Sites, D::Error> {
    struct EachSite;

    impl<'de> Visitor<'de> for EachSite {
        type Value = Sites;

        fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
            out.write_str("sites by their numbers")
        }

        fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Sites, M::Error> {
            let (mut stacks, mut sites) = (StacksBuilder::default(), Vec::new());
            while let Some((number, Site { frames })) = map.next_entry()? {
                let frames =
                    frames.into_iter().map(|Frame { function, file, line, module, offset }| {
                        crate::trace::Frame {
                            function,
                            file,
                            line,
                            module,
                            offset,
                            ..Default::default()
                        }
                    });
                sites.push((number, stacks.add(StackId::default(), &Vec::from_iter(frames))));
            }
            Ok((stacks.finish(), sites))
        }
    }

    input.deserialize_map(EachSite)
}

/// Reads parts one after another.
struct Joined<'a> {
    parts: &'a [&'a Block],
    files: &'a [FileBytes],
    current: Cursor<Cow<'a, [u8]>>,
}

impl Read for Joined<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.current.fill_buf()?.is_empty()
            && let Some(part) = self.parts.split_off_first()
        {
            self.current = Cursor::new(part.plain(self.files).ok_or(io::ErrorKind::InvalidData)?);
        }
        self.current.read(into)
    }
}

/// It stored its notes and warnings as sentences.
fn note(text: String) -> TraceNote {
    // Typed where a check says the same, so that a report does not say it twice.
    let signal = text.strip_prefix("The program that clweave started was ended by signal ");
    match signal.and_then(|rest| rest.strip_suffix('.')?.parse().ok()) {
        Some(signal) => TraceNote::ProgramKilled { signal },
        None if text == "No OpenCL call was recorded." => TraceNote::NoCalls,
        None => TraceNote::Sentence { text, effect: Effect::Limit },
    }
}

/// One of its warnings. All but one are about missing calls.
fn warning(text: String) -> TraceNote {
    let only_times = text.contains("have no measured times");
    let effect = if only_times { Effect::TimesLost } else { Effect::CallsLost };
    TraceNote::Sentence { text, effect }
}
