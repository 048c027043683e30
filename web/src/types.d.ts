// Generated from src/render/page/meta.rs; do not edit.

export type Advice = {
/**
 * `Up to 378 ms (30%), expect 28%`.
 */
worth: string, remark: Remark, preview: Preview | null,
/**
 * Why the program may gain less than the preview shows.
 */
doubt: string | null, };

/**
 * How a slot is drawn. Slots that are drawn alike share one.
 */
export type Appearance = { name: string,
/**
 * A key of `STYLES` in theme.js.
 */
style: string, state: ItemState, };

export type Bar = { appearance: Appearance, span: Span,
/**
 * Whether it belongs to the iteration that the preview is about.
 */
own: boolean, };

/**
 * What a compiler said of a build that failed. It may quote the source.
 */
export type BuildLog = {
/**
 * The names of the devices for which it said this.
 */
devices: Array<string>,
/**
 * The log, of several lines.
 */
text: string,
/**
 * How much of a very long log was not recorded.
 */
bytes_left_out: number, };

/**
 * What a check comes to.
 */
export type Conclusion = "passed" | "passed-with-limits" | "incomplete" | "failed";

export type EdgeKind = { name: string,
/**
 * A key of `ARROWS` in theme.js.
 */
style: string,
/**
 * Whether it leaves its source's start, not its end.
 */
fromStart: boolean,
/**
 * Whether it reaches its target's end, not its start.
 */
toEnd: boolean, };

/**
 * A run of which the page holds only some parts.
 */
export type Excerpt = { span: Span,
/**
 * With `--from` and `--to`, this makes the page of any other part.
 */
command: string, };

export type Finding = { kind: FindingKind, severity: Severity, message: string, help: string, count: number, notes: Array<string>, logs: Array<BuildLog>, places: Array<FindingPlace>,
/**
 * All that takes part, cause first.
 */
target: Target | null, };

/**
 * The kinds of finding; `docs/findings.md` describes each.
 */
export type FindingKind = "hang" | "crash" | "use-after-release" | "freed-in-use" | "failed-command" | "race" | "host-data-changed" | "argument-race" | "possible-race" | "missing-flush" | "blocking-in-callback" | "access-mismatch" | "uninitialized-read" | "shared-host-pointer" | "missing-map" | "missing-unmap" | "failed-call" | "unfinished" | "leak" | "deprecated-call";

export type FindingPlace = { remark: Remark, label: string, };

/**
 * The objects of one line that were held at a peak.
 */
export type Holder = { place: Remark, objects: number, bytes: number, };

/**
 * How far an item's times can be believed, and how it ended.
 */
export type ItemState = "plain" | "inferred" | "untimed" | "unfinished" | "failed";

export type KernelRow = { name: string,
/**
 * The demangled name, if there is one, and the driver's.
 */
fullNames: Array<string>, style: string, count: number, total: number | null,
/**
 * Whether `total` includes times that were not measured.
 */
estimated: boolean,
/**
 * Whether the lengths are near the driver's floor, and so are upper limits.
 */
upperLimit: boolean, median: number | null, p99: number | null, typical: Target | null,
/**
 * The length of the longest command that was measured.
 */
longest: number | null,
/**
 * The longest command.
 */
slowest: Target | null, bytes: number, };

export type Lane = { title: string, detail: string,
/**
 * The words that other outputs have for its queue or thread.
 */
aliases: Array<string>,
/**
 * A heading holds the deeper lanes that follow it.
 */
heading: boolean, depth: number,
/**
 * For a counter, the value that fills its row; `detail` is the unit.
 */
full: number | null, };

/**
 * The calls of one place that do one thing.
 */
export type LineRow = { place: string,
/**
 * Of its commands, or of its blocking function.
 */
name: string, count: number, device: number | null,
/**
 * Whether `device` includes times that were not measured.
 */
estimated: boolean, bytes: number, blocked: number | null,
/**
 * Whether one of them never returned.
 */
hangs: boolean, typical: Target | null, };

/**
 * What the columns of bars are about.
 */
export type Loop = {
/**
 * The bars cover it without gap or overlap.
 */
span: Span,
/**
 * Among several traces, the one that it is in.
 */
trace: string | null, median: number,
/**
 * The index of the first bar's iteration. A window may leave some out.
 */
first: number,
/**
 * An iteration that takes longer is slow; null if the trace cannot tell.
 */
slowAbove: number | null, };

/**
 * The most memory that was asked for at once on some devices.
 */
export type MemoryPeak = { remark: Remark, bytes: number, holders: Array<Holder>, };

/**
 * All that is not a column of numbers.
 *
 * An item is a thing with identity: commands come first, then calls, then the rest (callbacks,
 * user events, ranges, losses). A slot is one shape in one row of a layout, and names an item.
 */
export type Meta = {
/**
 * One, unless the trace is too large for a page. Each has its own items and columns.
 */
parts: Array<Part>, loop: Loop | null,
/**
 * Null if the page holds all that it speaks of.
 */
excerpt: Excerpt | null, title: string, counts: string, verdict: Remark, advice: Array<Advice>,
/**
 * What the report says of the loop and of what is set apart: a heading and its sentences.
 */
phases: Array<[string, Array<Remark>]>,
/**
 * The time that the verdict is about, such as "the time of the loop".
 */
decided: string,
/**
 * The critical path of the steady work.
 */
shares: Array<Share>, kernels: Array<KernelRow>, lines: Array<LineRow>, memory: Array<MemoryPeak>, queues: Array<string>, queueWaits: Array<QueueWait>, findings: Array<Finding>, conclusion: Conclusion,
/**
 * The end of `clweave check`'s last line.
 */
checkSummary: string,
/**
 * Those of the notes that say what could not be checked.
 */
unchecked: Array<string>, notes: Array<string>,
/**
 * How several traces were put on one time axis.
 */
axis: Array<string>,
/**
 * Of several traces, the one that the verdict and the advice are about, such as `rank 3`.
 */
lastTrace: string | null,
/**
 * What casts doubt on every result.
 */
warnings: Array<string>,
/**
 * The view to open with.
 */
view: ViewName,
/**
 * What the verdict is about.
 */
steadySpan: Span,
/**
 * The stretch that all the figures are of, if the user chose one.
 */
window: Span | null, };

/**
 * An item that is neither a command nor a call.
 */
export type OtherItem = { id: string, about: string | null,
/**
 * The call that made it.
 */
call: number | null, };

/**
 * A stretch of the run, with all that happened in it.
 */
export type Part = {
/**
 * Why the page holds it.
 */
title: string,
/**
 * Null for the whole trace.
 */
span: Span | null,
/**
 * Whether its model reaches the end of the trace. If not, what is unfinished may end later.
 */
isLast: boolean,
/**
 * The times to show first.
 */
firstSpan: Span, lanes: Array<Lane>, rows: RowsByView, appearances: Array<Appearance>, edgeKinds: Array<EdgeKind>,
/**
 * What can hold up a command that is ready.
 */
delays: Array<string>, frames: Array<string>,
/**
 * For each stack, the indices of its frames from the user's line outwards.
 */
sites: Array<Array<number>>,
/**
 * Each place once, as text prints it.
 */
places: Array<Place>,
/**
 * For each stack, the index of its place.
 */
placeOf: Array<number>,
/**
 * Names of error codes.
 */
errors: Record<number, string>,
/**
 * The calls that only stand for ones from before a recorded window, and have no times.
 */
earlierCalls: Array<number>, workSizes: Array<string>, accesses: Array<string>,
/**
 * The items after the calls.
 */
others: Array<OtherItem>, };

export type Place = { text: string,
/**
 * The library function that its line called.
 */
via: string | null, };

/**
 * One part of the run as it is and as it would be. Time 0 is the end of the iteration before.
 */
export type Preview = {
/**
 * The index of the iteration that it is about, if it is about one and that is known.
 */
iteration: number | null,
/**
 * How many iterations the lengths are the mean of; 0 if it is all the steady work.
 */
averaged: number,
/**
 * The times to draw.
 */
span: Span, before: Schedule, after: Schedule, };

export type PreviewRow = {
/**
 * Empty for a further row of the same lane.
 */
title: string, bars: Array<Bar>, };

export type QueueWait = { producer: number,
/**
 * Null for the host.
 */
waiter: number | null, count: number, };

/**
 * Something that is said, and where it can be seen.
 */
export type Remark = { text: string, target: Target | null, };

/**
 * Slots in `path` and `idle` rows only refer to their item; the others but `host` and `command` hold a level.
 */
export type Role = "path" | "host" | "command" | "idle" | "counter" | "memory";

export type RowData = { lane: number, role: Role, slots: number, };

export type RowsByView = { time: Array<RowData>, order: Array<RowData>, };

export type Schedule = {
/**
 * Of the mean iteration, or of the steady work.
 */
length: number,
/**
 * When each iteration is done.
 */
ends: Array<number>, rows: Array<PreviewRow>, };

/**
 * How much a finding matters; the worst sorts first.
 */
export type Severity = "error" | "warning" | "note";

/**
 * The critical path's time under one name.
 */
export type Share = { appearance: Appearance, ns: number, typical: Target | null, };

/**
 * A start and an end.
 */
export type Span = [number, number];

/**
 * What a link brings into view.
 */
export type Target = {
/**
 * The part that holds the items; null if there are none.
 */
part: number | null,
/**
 * All that takes part. The first is selected.
 */
items: Array<number>,
/**
 * A stretch to show as well.
 */
span: Span | null, };

export type ViewName = "time" | "order";
