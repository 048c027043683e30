//! The diagnosis as a table.

use super::{Check, Diagnosis, MetricCheck};
use crate::render::width::Width;
use crate::render::words::printable;
use anstyle::{AnsiColor, Style};
use std::fmt::{Display, Formatter, Result};

const HEADING: Style = Style::new().bold();
const GOOD: Style = AnsiColor::Green.on_default();
const BAD: Style = AnsiColor::Red.on_default().bold();
const CURE: Style = AnsiColor::Cyan.on_default();

/// The text holds colour codes; write it through `anstream` to drop them off a terminal.
impl Display for Diagnosis {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        writeln!(out, "{HEADING}OpenCL{HEADING:#}")?;
        table(out, &self.checks)?;
        for (index, platform) in self.platforms.iter().enumerate() {
            let (name, version) = (printable(&platform.name), printable(&platform.version));
            writeln!(out, "\n{HEADING}Platform {index}: {name}{HEADING:#}\n  {version}")?;
            table(out, &platform.checks)?;
            for (place, device) in platform.devices.iter().enumerate() {
                let name = printable(&device.name);
                writeln!(out, "\n{HEADING}Device {index}.{place}: {name}{HEADING:#}")?;
                writeln!(
                    out,
                    "  {}; driver {}",
                    printable(&device.version),
                    printable(&device.driver)
                )?;
                table(out, &device.checks)?;
            }
        }
        writeln!(out, "\n{HEADING}CPU metrics, for `clweave record --cpu-metrics`{HEADING:#}")?;
        metrics(out, &self.metrics)
    }
}

fn table(out: &mut Formatter<'_>, checks: &[Check]) -> Result {
    let width = checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
    for check in checks {
        row(out, check, width, &check.detail)?;
        aside(out, width, "cure", check.cure.as_deref())?;
    }
    Ok(())
}

/// Metrics that fail alike share one cause and cure.
fn metrics(out: &mut Formatter<'_>, metrics: &[MetricCheck]) -> Result {
    let width = metrics.iter().map(|metric| metric.check.name.len()).max().unwrap_or(0);
    for alike in metrics.chunk_by(|one, next| one.check.detail == next.check.detail) {
        for MetricCheck { check, about, counters } in alike {
            row(out, check, width, &format!("{about} [{}]", counters.join(", ")))?;
        }
        let check = &alike[0].check;
        aside(out, width, "why", check.cure.as_ref().map(|_| check.detail.as_str()))?;
        aside(out, width, "cure", check.cure.as_deref())?;
    }
    Ok(())
}

fn row(out: &mut Formatter<'_>, check: &Check, width: usize, text: &str) -> Result {
    let (style, verdict) = if check.ok { (GOOD, "ok") } else { (BAD, "no") };
    write!(out, "  {style}{verdict}{style:#}  {:width$}  ", check.name)?;
    wrapped(out, width + 8, text)
}

fn aside(out: &mut Formatter<'_>, width: usize, label: &str, text: Option<&str>) -> Result {
    let Some(text) = text else { return Ok(()) };
    write!(out, "      {CURE}{:>width$}{CURE:#}  ", format!("{label}:"))?;
    wrapped(out, width + 8, text)
}

fn wrapped(out: &mut Formatter<'_>, indent: usize, text: &str) -> Result {
    let width = Width::default();
    let options = width.wrapping(width.prose().saturating_sub(indent));
    let text = textwrap::wrap(&printable(text), options).join(&format!("\n{:indent$}", ""));
    writeln!(out, "{text}")
}
