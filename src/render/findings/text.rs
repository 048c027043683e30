//! Findings for a terminal: message, source snippets and a `help:` line.

use super::source::Sources;
use crate::check::{BuildLog, Checked, Finding, FindingKind, LabelledCall, Severity};
use crate::model::Model;
use crate::place::Place;
use crate::render::no_lines::why_no_lines;
use crate::render::width::Width;
use crate::render::words::{ThreadIds, counted, printable};
use annotate_snippets::{AnnotationKind, Element, Level, Origin, Renderer, Snippet};
use textwrap::core::display_width;

/// How many callers are shown, except for a failed call, which shows all.
const CALLERS: usize = 5;
/// How many lines of a build log are shown.
const LOG_LINES: usize = 40;
/// The columns round a quoted line that its number and the renderer's signs take.
const GUTTER: usize = 12;

/// Each finding, followed by an empty line. The text is coloured: print it through `anstream`.
pub fn text(model: &Model, findings: &[Finding], threads: ThreadIds) -> String {
    let mut sources = Sources::new(model);
    let mut text = String::new();
    let columns = Width::default().columns();
    let renderer = columns.map_or(Renderer::styled(), |it| Renderer::styled().term_width(it));
    for finding in findings {
        let mut elements = Vec::new();
        for place in &finding.places {
            elements.extend(snippet(model, place, &mut sources, columns));
            elements.extend(callers(model, finding.kind, place).map(note));
        }
        let thread = finding.thread.map(|it| format!("thread {}", threads.label(model, it)));
        let origins = finding.commands.iter().take(2).map(|&it| {
            format!("{} is {}", model.label(it), threads.origin(model, model.commands[it].call))
        });
        let alone = finding.places.first().filter(|_| finding.commands.is_empty());
        let notes = thread.or(alone.map(|place| threads.origin(model, place.call))).into_iter();
        let notes =
            notes.chain(origins).chain(finding.notes.iter().cloned()).chain(repeats(finding));
        elements.extend(notes.map(|text| note(printable(&text))));
        elements.extend(finding.logs.iter().map(build_log).map(note));
        elements.push(Level::HELP.message(printable(&finding.help)).into());
        let title = level(finding.severity).primary_title(printable(&finding.message));
        text += &renderer.render(&[title.id(finding.kind.name()).elements(elements)]);
        text += "\n\n";
    }
    let places = findings.iter().flat_map(|finding| &finding.places);
    let causes = why_no_lines(model, places.map(|place| model.site_of(place.call)));
    text.extend(causes.into_iter().map(|cause| cause + "\n"));
    text
}

/// `2 errors, 1 warning`, or `no findings`, and whether that is the whole story.
pub fn summary(checked: &Checked) -> String {
    let counts =
        [Severity::Error, Severity::Warning, Severity::Note].map(|it| (checked.count(it), it));
    let present = counts.into_iter().filter(|&(count, _)| count > 0);
    let parts: Vec<_> = present.map(|(count, severity)| counted(count, severity.name())).collect();
    let found = if parts.is_empty() { "no findings".into() } else { parts.join(", ") };
    match checked.gap {
        Some(gap) if parts.is_empty() => format!("incomplete, because {gap}"),
        Some(gap) => format!("{found}; incomplete, because {gap}"),
        None if checked.notes.is_empty() => found,
        None => format!("{found} in what could be checked"),
    }
}

/// One finding in one plain line, with its first place.
pub fn headline(model: &Model, finding: &Finding) -> String {
    let (severity, kind) = (finding.severity.name(), finding.kind.name());
    let place = finding.places.first().map(|place| format!(" ({})", model.site_of(place.call)));
    printable(&format!("{severity}[{kind}]: {}{}", finding.message, place.unwrap_or_default()))
}

fn level(severity: Severity) -> Level<'static> {
    match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    }
}

fn note(text: String) -> Element<'static> {
    Level::NOTE.message(text).into()
}

/// Its lines, from a little before its first error if that would not be among them.
pub(super) fn build_log(log: &BuildLog) -> String {
    let lines = Vec::from_iter(log.text.lines());
    let error = lines.iter().position(|it| it.to_lowercase().contains("error:")).unwrap_or(0);
    let first = if error < LOG_LINES / 2 || lines.len() <= LOG_LINES { 0 } else { error - 2 };
    let shown = lines[first..].iter().take(LOG_LINES);
    let hidden = lines.len() - shown.len();
    let mut text = printable(&format!("the build log for {}:", log.devices.join(" and ")));
    // The bar keeps a line of the log from passing for one of ours.
    text.extend(shown.map(|it| format!("\n| {}", printable(&it.replace('\t', "    ")))));
    text.extend(
        (hidden > 0).then(|| format!("\nand {} that --json has", counted(hidden, "more line"))),
    );
    let cut = log.bytes_left_out as usize;
    text.extend((cut > 0).then(|| format!("\nand {} not recorded", counted(cut, "byte"))));
    text
}

fn repeats(finding: &Finding) -> Option<String> {
    let count = |noun| counted(finding.count, noun);
    (finding.count > 1).then(|| match finding.kind {
        FindingKind::Leak if finding.inside.is_some() => {
            format!("{} like this are never released", count("object"))
        }
        FindingKind::Leak => format!("{} created here are never released", count("object")),
        FindingKind::FailedCommand => format!("{} failed in all", count("command")),
        FindingKind::Unfinished => format!("{} from here in all", count("command")),
        FindingKind::Crash => format!("{} crashed this way", count("process")),
        FindingKind::Hang => format!("{} are blocked this way", count("call")),
        _ => format!("this happened {}; the first is shown", count("time")),
    })
}

/// The user's line with the call underlined, or just where it is if its text is not known.
fn snippet<'a>(
    model: &'a Model,
    place: &LabelledCall,
    sources: &mut Sources<'a>,
    columns: Option<usize>,
) -> Vec<Element<'static>> {
    let (site, label) = (model.site_of(place.call), printable(&place.label));
    let at = site.place().filter(|_| !site.is_only_near());
    let (at, line) = match (at, at.and_then(|it| sources.line(it.frame()))) {
        (Some(at), Some(Ok(line))) => (at, line),
        (at, line) => {
            let location = at.map_or_else(|| printable(&site.to_string()), location);
            let mut elements = vec![
                Origin::path(location).into(),
                Level::NOTE.with_name("here").message(label).into(),
            ];
            let unquoted = line.and_then(Result::err);
            elements
                .extend(unquoted.map(|it| Level::NOTE.with_name("not quoted").message(it).into()));
            return elements;
        }
    };
    let function = model.calls[place.call].function.name();
    let span = match line.find(function) {
        Some(start) => start..start + function.len(),
        None => {
            // The renderer cuts a long line to fit, but never its underlined part.
            let start = line.len() - line.trim_start().len();
            let taken = GUTTER + display_width(&line[..start]) + display_width(&label);
            let room = columns.map_or(usize::MAX, |it| it.saturating_sub(taken).max(1));
            start..line[start..].char_indices().nth(room).map_or(line.len(), |(at, _)| start + at)
        }
    };
    // The snippet adds the line itself.
    let shown = printable(&openable(at));
    let path = shown.rsplit_once(':').map(|(path, _)| path.to_owned());
    let snippet = Snippet::source(line)
        .path(path)
        .line_start(at.frame().line.unwrap_or(1) as usize)
        .annotation(AnnotationKind::Primary.span(span).label(label));
    vec![snippet.into()]
}

/// The library function that the user's line called, and the line's callers as far as `main`.
fn callers(model: &Model, kind: FindingKind, place: &LabelledCall) -> Option<String> {
    let site = Some(model.site_of(place.call)).filter(|site| !site.is_only_near())?;
    let callers = Vec::from_iter(site.to_main().skip(1));
    let via =
        site.place().zip(site.via()).map(|(line, via)| printable(&format!("{line} via {via}")));
    let shown = if kind == FindingKind::FailedCall { callers.len() } else { CALLERS };
    let from = callers.iter().take(shown).map(|&it| format!("called from {}", location(it)));
    let mut lines = Vec::from_iter(via.into_iter().chain(from));
    if callers.len() > shown {
        lines.push(format!("and {} that --json lists", counted(callers.len() - shown, "frame")));
    }
    Some(lines.join("\n")).filter(|text| !text.is_empty())
}

/// `src/main.c:12 in upload`, or `app+0x11f0`.
fn location(place: Place) -> String {
    printable(&place.with_function(&openable(place)))
}

fn openable(place: Place) -> String {
    place.openable_from(&std::env::current_dir().unwrap_or_default())
}
