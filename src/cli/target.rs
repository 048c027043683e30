//! The commands that `why`, `export --around` and `whatif --scale` are asked about.

use super::chosen::{Chosen, How, Several, slowest};
use super::record::say;
use crate::explain::Explain;
use crate::graph::{Node, NodeId};
use crate::model::{ALL_TIME, CallId, CommandId, Matches, Model, NameId, Ns};
use crate::place::sites_at;
use crate::render::words::{counted, number};
use anyhow::{Context, Result, bail, ensure};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

/// The choices that a refusal lists.
const CHOICES: usize = 8;

/// The command that an id, a name or a place means. Where that took a choice, a note says which.
pub fn find_command(explain: &Explain, text: &str) -> Result<CommandId> {
    Ok(choose(explain, text)?.announce(&explain.analysis().model))
}

/// The same among the commands of one batch, with no note yet.
pub fn choose(explain: &Explain, text: &str) -> Result<Chosen> {
    let model = &explain.analysis().model;
    // `q2#41 (blur)`, as sentences have it.
    let id = text.split(" (").next().unwrap_or(text).trim().to_lowercase();
    if let Some(command) = model.find_command(&id) {
        ensure!(model.owns(model.commands[command].call), "{id} was enqueued outside the window");
        return Ok(Chosen { command, how: How::Exactly(None) });
    }
    let (name, program) = split_program(model, text);
    let Matches { names, whole } = model.names_matching(name);
    let mut found = None;
    if !whole {
        found = by_id(explain, &id)?;
    }
    if !whole && found.is_none() && (names.is_empty() || is_callers_name(model, text)) {
        found = by_place(explain, text)?;
    }
    if found.is_none() && names.is_empty() {
        found = by_other_call(model, text)?;
    }
    found.map_or_else(|| by_name(explain, name, &names, program), Ok)
}

/// `blur@2` is the kernel `blur` of program 2, as `report --by kernel` numbers them.
pub fn split_program<'a>(model: &Model, text: &'a str) -> (&'a str, Option<usize>) {
    let parts = text.rsplit_once('@').and_then(|(name, it)| Some((name, it.trim().parse().ok()?)));
    let parts = parts.filter(|_| !model.names_matching(text).whole);
    parts.map_or((text, None), |(name, program)| (name, Some(program)))
}

/// The commands of a name, or those of one program. A note says if they are of several programs.
pub fn commands_named(
    explain: &Explain,
    name: NameId,
    program: Option<usize>,
) -> Result<Vec<CommandId>> {
    let (model, mut launches) = (&explain.analysis().model, explain.launches_by_program(name));
    let shown = model.shown_name(name);
    let choices = listed(launches.keys().map(|program| format!("{shown}@{program}")));
    if let Some(program) = program {
        let missing =
            || format!("program {program} launches no {shown}; the choices are {choices}");
        return launches.remove(&program).with_context(missing);
    }
    // Each batch of a long trace asks again.
    static SAID: AtomicBool = AtomicBool::new(false);
    if launches.len() > 1 && !SAID.swap(!model.part.is_only(), Ordering::Relaxed) {
        say(&format!(
            "note: {} have a kernel {shown}, and all are meant; for one, as `report --by kernel` \
             numbers them, give {choices}",
            counted(launches.len(), "program")
        ));
    }
    Ok(model.commands.indices().filter(|&id| model.commands[id].name == name).collect())
}

/// Whether a text is all of a host function's name, which counts for more than part of a kernel's.
fn is_callers_name(model: &Model, text: &str) -> bool {
    model.sites.iter().any(|site| site.brief(str::to_owned) == text)
}

/// A queue, a call, or one of the host's nodes such as `return:12`.
fn by_id(explain: &Explain, id: &str) -> Result<Option<Chosen>> {
    let (model, graph) = (&explain.analysis().model, &explain.analysis().graph);
    let numbered = |prefix| id.strip_prefix(prefix)?.trim().parse::<usize>().ok();
    let missing = || match model.part.is_last {
        true => format!("there is no command {id}; the trace has {}", id_ranges(model)),
        false => format!("there is no command {id} up to the end of the window"),
    };
    if id.split_once('#').is_some_and(|it| it.0.trim_matches(['q', ' ']).parse::<u32>().is_ok()) {
        bail!(missing());
    }
    if let Some(queue) = numbered("q") {
        let commands = model.queues.raw.get(queue).map_or(&[][..], |queue| &queue.commands);
        let slowest = slowest(explain, commands.iter().copied(), &format!("on {id}"));
        return slowest.with_context(missing).map(Some);
    }
    let call = numbered("call");
    if call.is_none() && !id.contains(':') {
        return Ok(None);
    }
    let row = call.and_then(|number| model.numbered_call(number));
    let is_meant = |node: &Node| match (call, node) {
        (Some(_), Node::Command(_) | Node::WaitReturn(_) | Node::Poll(_)) => {
            node.call(model) == row
        }
        (None, Node::Command(_)) | (Some(_), _) => false,
        (None, _) => node.label(model).to_string() == id,
    };
    let mut nodes = (0..graph.node_count()).map(|index| graph.node(NodeId::new(index)));
    let is_owned = |node: &Node| node.call(model).is_none_or(|call| model.owns(call));
    Ok(match nodes.find(is_meant).filter(is_owned) {
        Some(Node::Command(command) | Node::Enqueue(command)) => {
            Some(Chosen { command, how: How::Exactly(Some(format!("the command of {id}"))) })
        }
        Some(node) => {
            let (command, words) = awaited(explain, node, id)?;
            Some(Chosen { command, how: How::Exactly(Some(words)) })
        }
        None if call.is_some() => {
            let part =
                if model.part.window == ALL_TIME { "of this trace" } else { "in the window" };
            bail!("{id} is no enqueue or wait {part}")
        }
        None => None,
    })
}

/// The nearest command that a step of the host came after.
fn awaited(explain: &Explain, node: Node, what: &str) -> Result<(CommandId, String)> {
    let model = &explain.analysis().model;
    let node = if let Node::WaitEntry(wait) = node { Node::WaitReturn(wait) } else { node };
    let earlier = |&node: &Node| Some(explain.last_dependency(node)?.node);
    // A wait that found its commands done follows its own entry, and still names them.
    let graph = &explain.analysis().graph;
    let done = |node| explain.analysis().clock.done(model, node);
    let named =
        graph.incoming(graph.id(node)).map(|edge| graph.last_of(graph.node(edge.from), done));
    let polling = node.call(model).and_then(|call| model.poll_loop(call));
    let named = named.chain(polling.into_iter().flat_map(|it| &it.pending).map(|it| it.0.into()));
    let last =
        named.filter(|it| it.command().is_some()).max_by_key(|&it| done(it).unwrap_or(Ns::MAX));
    let command = std::iter::successors(last.or(Some(node)), earlier).find_map(Node::command);
    let command = command.with_context(|| format!("{what} waited for no command"))?;
    Ok((command, format!("the last command before {what}")))
}

/// The slowest command that was enqueued at a place, or else what the longest wait there was for.
fn by_place(explain: &Explain, text: &str) -> Result<Option<Chosen>> {
    let model = &explain.analysis().model;
    let enqueues = model.commands.iter().map(|command| command.call);
    let is_there = at_place(model, enqueues.chain(model.waits.iter().map(|it| it.call)), text)?;
    let commands = model.commands.indices().filter(|&id| is_there(model.commands[id].call));
    if let Some(slowest) = slowest(explain, commands, &format!("from {text}")) {
        return Ok(Some(slowest));
    }
    let waits = model.waits.iter_enumerated().filter(|it| is_there(it.1.call));
    let longest = waits.map(|(id, wait)| (length(model, wait.call), Reverse(id))).max();
    let Some((length, Reverse(wait))) = longest else { return Ok(None) };
    let what = format!("the end of the longest wait at {text}");
    let (command, words) = awaited(explain, Node::WaitReturn(wait), &what)?;
    Ok(Some(Chosen { command, how: How::ByCall { is_wait: true, length, words } }))
}

fn length(model: &Model, call: CallId) -> Ns {
    let call = &model.calls[call];
    let open = if model.part.is_last { Ns::MAX } else { model.part.batch.1 - call.start };
    call.end().map_or(open, |end| end - call.start)
}

/// For a place that neither enqueues nor waits: the next command of the thread that made the
/// longest call there, or else its last.
fn by_other_call(model: &Model, text: &str) -> Result<Option<Chosen>> {
    let is_there = at_place(model, model.calls.indices(), text)?;
    let calls = model.calls.indices().filter(|&id| is_there(id));
    let Some((length, Reverse(longest))) = calls.map(|id| (length(model, id), Reverse(id))).max()
    else {
        return Ok(None);
    };
    let call = &model.calls[longest];
    let what = format!("the longest {} at {text}, which enqueues nothing", call.function.name());
    let mut own = model.commands.indices().filter(|&id| model.call_of(id).thread == call.thread);
    let next = own.clone().find(|&id| model.commands[id].call > longest);
    let next = next.map(|id| (id, format!("the first command after {what}")));
    let chosen =
        next.or_else(|| Some((own.next_back()?, format!("the last command before {what}"))));
    let (command, words) =
        chosen.with_context(|| format!("{text} enqueues nothing, and nor does its thread"))?;
    Ok(Some(Chosen { command, how: How::ByCall { is_wait: false, length, words } }))
}

/// A test for whether one of some calls is at a typed place.
fn at_place(
    model: &Model,
    calls: impl Iterator<Item = CallId>,
    text: &str,
) -> Result<impl Fn(CallId) -> bool> {
    let site = |call: CallId| model.calls[call].site.index();
    let mut candidates = BTreeSet::new();
    candidates.extend(calls.map(site));
    match sites_at(&model.sites.raw, &candidates, text.trim()) {
        Ok(sites) => Ok(move |call| sites.contains(&site(call)) && model.owns(call)),
        Err(choices) => {
            bail!(Several(format!("{text} fits several places; give one of: {}", listed(choices))))
        }
    }
}

fn by_name(
    explain: &Explain,
    text: &str,
    names: &[NameId],
    program: Option<usize>,
) -> Result<Chosen> {
    let model = &explain.analysis().model;
    if names.len() > 1 {
        let choices = names.iter().map(|&name| model.shown_name(name));
        bail!(Several(format!("{text:?} fits several names; give one of: {}", listed(choices))));
    }
    let mut chosen = None;
    if let [name] = *names {
        let number = program.map(|program| format!("@{program}")).unwrap_or_default();
        let which = format!("named {}{number}", model.shown_name(name));
        chosen = slowest(explain, commands_named(explain, name, program)?.into_iter(), &which);
    }
    chosen.with_context(|| {
        let sites = BTreeSet::from_iter(model.commands.iter().map(|it| model.line_of(it.call)));
        format!(
            "no command{} has the id, name or place {text:?}; the ids are {}; the names are {}; \
             the places are {}",
            if model.part.window == ALL_TIME { "" } else { " in the window" },
            id_ranges(model),
            listed(model.names_like(text)),
            listed(sites.into_iter().map(|site| &model.sites[site]))
        )
    })
}

fn id_ranges(model: &Model) -> String {
    let lasts =
        model.queues.iter_enumerated().filter_map(|(id, it)| Some((id, it.commands.last()?)));
    listed(lasts.map(|(queue, &last)| match model.commands[last].index {
        0 => model.label(last).to_string(),
        _ => format!("{queue}#0 to {}", model.label(last)),
    }))
}

pub fn listed(choices: impl IntoIterator<Item: ToString>) -> String {
    let mut choices = choices.into_iter();
    let few = Vec::from_iter(choices.by_ref().take(CHOICES).map(|it| it.to_string())).join(", ");
    match choices.count() {
        _ if few.is_empty() => "none".into(),
        0 => few,
        more => format!("{few} and {} more", number(more)),
    }
}
