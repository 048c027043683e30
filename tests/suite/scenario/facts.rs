//! The words for what the shim finds out for the sake of advice.

use super::parse::{Result, Words};
use super::run::{Output, Record};
use clweave::wire::Tag;

/// What is recorded between a call's start and its return.
pub fn within(words: &mut Words) -> Result<Option<Record>> {
    let written = words.number("written")?.map(|it| Record::Fact(Tag::MapWritten, vec![it as u64]));
    Ok(words.flag("fresh").then(|| Record::Fact(Tag::AbsentPages, vec![1, 1])).or(written))
}

/// What is recorded after its return. A kernel's limits are those on `device`.
pub fn after(made: Option<u64>, device: Option<u64>, words: &mut Words) -> Result<Option<Record>> {
    let mut number = |name| Ok(words.number(name)?.map(i64::cast_unsigned));
    let [code, sample, whole, lanes, local, required]: [Result<_>; 6] =
        ["code", "sample", "whole", "lanes", "local_bytes", "required"].map(&mut number);
    let fact = match (code?, sample?, lanes?, made.zip(device)) {
        (Some(code), ..) => (Tag::ProgramCode, vec![code, words.flag("includes").into()]),
        (_, Some(sample), ..) => (Tag::Upload, [sample].into_iter().chain(whole?).collect()),
        (_, _, Some(lanes), Some((kernel, device))) => {
            let (local, required) = (local?.unwrap_or(0), required?.unwrap_or(0));
            (Tag::KernelLimits, vec![kernel, device, lanes, 1024, local, 0, required])
        }
        _ => return Ok(None),
    };
    Ok(Some(Record::Fact(fact.0, fact.1)))
}

pub fn made(outputs: &[Output]) -> Option<u64> {
    match outputs.first()? {
        &Output::Handle(_, handle) => Some(handle),
        _ => None,
    }
}
