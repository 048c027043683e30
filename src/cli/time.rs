//! Times on the command line: `1.5s`, `20ms`, `2min`, `1h 30min`.

use super::record::say;
use crate::model::Ns;
use std::time::Duration;

/// A moment in a trace. A bare whole number is nanoseconds, as in the JSON.
pub fn moment(text: &str) -> Result<Ns, String> {
    let text = tidied(text);
    if text.contains(',') {
        return Err("a comma could be read two ways; write 1.5s or 1500ms".into());
    }
    let ns = nanoseconds(&text, "ns").ok_or("give a time such as 1.5s, 20ms or 300us")?;
    if text.parse::<f64>().is_ok() && (text.contains('.') || ns.fract() != 0.0) {
        return Err(format!("it has no unit; write {text}s, {text}ms, {text}us or {text}ns"));
    }
    Ok(ns.round() as Ns)
}

/// Says so if `--from 2` is likely to be meant as seconds: nothing happens so soon in any trace.
pub fn note_if_tiny(flag: &str, moment: Option<Ns>) {
    if let Some(ns @ 1..1000) = moment {
        say(&format!("note: {flag} is {ns} nanoseconds; for another unit write {ns}s or {ns}ms"));
    }
}

/// How long something may take. A bare number is seconds.
pub fn limit(text: &str) -> Result<Duration, &'static str> {
    let ns = nanoseconds(&tidied(text), "s");
    let limit = ns.and_then(|ns| Duration::try_from_secs_f64(ns / 1e9).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("give a time above 0, such as 5s or 200ms")
}

/// The same, or 0.
pub fn delay(text: &str) -> Result<Duration, &'static str> {
    match nanoseconds(&tidied(text), "s") {
        Some(0.0) => Ok(Duration::ZERO),
        _ => limit(text).map_err(|_| "give a time such as 30s or 2min"),
    }
}

/// Whether a word is a unit as clweave prints them.
pub fn is_unit(word: &str) -> bool {
    ["ns", "us", "ms", "s", "min"].contains(&&*tidied(word))
}

/// In lower case, with either sign for micro as `u`, and without the `~` of an estimate.
fn tidied(text: &str) -> String {
    text.trim().trim_start_matches('~').to_lowercase().replace(['\u{b5}', '\u{3bc}'], "u")
}

fn nanoseconds(text: &str, default_unit: &str) -> Option<f64> {
    let parse = |text: &str| Some(humantime::parse_duration(text).ok()?.as_nanos() as f64);
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let unit = if unit.is_empty() { default_unit } else { unit };
    // humantime refuses numbers that scripts print, such as `1e-05`, `.5` and `0.30000000000000004`.
    match number.trim().parse::<f64>() {
        Ok(number) => Some(number * parse(&format!("1{unit}"))?).filter(|ns| ns.is_finite()),
        Err(_) => parse(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_takes_any_unit_and_any_form_of_number() {
        for (text, ns) in [
            ("1500", 1500),
            ("2.5ns", 3),
            ("300 µs", 300_000),
            ("300\u{a0}\u{3bc}S", 300_000),
            (" ~1.50 MS ", 1_500_000),
            ("2M", 120_000_000_000),
            ("1e9", 1_000_000_000),
            ("-20ms", -20_000_000),
            ("1e-05s", 10_000),
            ("0.30000000000000004s", 300_000_000),
            ("1.5min", 90_000_000_000),
            ("1min 30s", 90_000_000_000),
        ] {
            assert_eq!(moment(text), Ok(ns), "{text}");
        }
        for text in
            ["", "soon", "s", "5 parsecs", "inf", "NaN", "1e400s", "1.5", "2.0", "1e-3", "1,5s"]
        {
            assert!(moment(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_limit_is_above_zero_and_in_seconds_unless_it_has_a_unit() {
        for (text, ms) in [("5", 5000), (".2", 200), ("200ms", 200), ("2min", 120_000)] {
            assert_eq!(limit(text), Ok(Duration::from_millis(ms)), "{text}");
        }
        for text in ["0", "0s", "-1", "1e300"] {
            assert!(limit(text).is_err(), "{text}");
        }
    }
}
