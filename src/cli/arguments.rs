//! Reads the command line as people type it.

use super::Cli;
use super::time::is_unit;
use clap::error::ErrorKind;
use clap::{Arg, Command, CommandFactory, FromArgMatches};
use std::ffi::OsString;
use std::io::Read;
use std::path::Path;

/// Prints help or a mistake in usage, and exits, if that is what the words ask for.
pub fn parse(mut words: Vec<OsString>) -> anyhow::Result<Cli> {
    let any_case = |arg: Arg| match arg.get_action().takes_values() {
        true => arg.ignore_case(true),
        false => arg,
    };
    let mut all = Cli::command().mut_subcommands(|command| command.mut_args(any_case));
    if let Some(command) = words.get(1).and_then(|name| all.find_subcommand(name)) {
        join_units(command, &mut words);
    }
    let parsed = all.try_get_matches_from_mut(&words).and_then(|it| Cli::from_arg_matches(&it));
    parsed.map_err(|error| match missing_command(&error, &words[1..]) {
        Some(advice) => anyhow::anyhow!(advice),
        None => error.exit(),
    })
}

/// Makes one value of `--from 1.5 ms`, as a time that was copied from a report arrives.
fn join_units(command: &Command, words: &mut Vec<OsString>) {
    let runs_a_program = command.get_positionals().any(Arg::is_trailing_var_arg_set);
    let mut at = 2;
    while let Some(word) = words.get(at).map(|word| word.to_string_lossy().into_owned()) {
        if word == "--" || runs_a_program && !word.starts_with('-') {
            return;
        }
        let name = word.split('=').next().unwrap_or_default();
        let is_named = |arg: &&Arg| {
            arg.get_long().is_some_and(|long| name.strip_prefix("--") == Some(long))
                || arg.get_short().is_some_and(|short| name == format!("-{short}"))
        };
        let flag = command.get_arguments().find(is_named);
        at +=
            1 + usize::from(name == word && flag.is_some_and(|it| it.get_action().takes_values()));
        let is_time = flag.and_then(Arg::get_value_names).is_some_and(|names| names[0] == "TIME");
        if let Some([number, unit]) = words.get(at - 1..=at).filter(|_| is_time)
            && number.to_string_lossy().ends_with(|it: char| it.is_ascii_digit())
            && is_unit(&unit.to_string_lossy())
            && !Path::new(unit).is_file()
        {
            let unit = words.remove(at);
            words[at - 1].push(unit);
        }
    }
}

/// What to type instead of `clweave ./app` or `clweave run.clweave`.
fn missing_command(error: &clap::Error, words: &[OsString]) -> Option<String> {
    let words = words.strip_prefix(&["--".into()]).unwrap_or(words);
    let first = Path::new(words.first()?);
    let typed = first.to_string_lossy();
    let is_ours = Cli::command().find_subcommand(&*typed).is_some() || typed.starts_with('-');
    if is_ours
        || ![ErrorKind::InvalidSubcommand, ErrorKind::UnknownArgument].contains(&error.kind())
    {
        return None;
    }
    let line = Vec::from_iter(words.iter().map(|word| quoted(&word.to_string_lossy()))).join(" ");
    if is_trace(first) {
        return Some(format!("{typed} is a trace; to read it, run `clweave report {line}`"));
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let with_suffix = format!("{typed}{}", std::env::consts::EXE_SUFFIX);
    let is_installed =
        std::env::split_paths(&path).any(|folder| folder.join(&with_suffix).is_file());
    // `clweave whatis` is a slip of the finger, though there is such a program.
    let is_slip = Cli::command()
        .get_subcommands()
        .any(|command| strsim::damerau_levenshtein(command.get_name(), &typed.to_lowercase()) <= 1);
    let lead = match first.components().count() {
        2.. => "",
        _ if is_installed && !is_slip => "",
        _ if first.is_file() && cfg!(unix) => "./",
        _ if first.is_file() => "",
        _ => return None,
    };
    Some(format!("{typed} is not a command; to record it, run `clweave record -- {lead}{line}`"))
}

pub fn is_trace(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = || std::fs::File::open(path)?.take(16).read_to_end(&mut start);
    path.is_file() && { read }().is_ok() && start.starts_with(crate::trace::MAGIC)
}

/// A word as the user's shell would take it.
pub fn quoted(word: &str) -> String {
    match cfg!(windows) {
        true => format!("\"{word}\""),
        false => shlex::try_quote(word).unwrap_or_default().into(),
    }
}
