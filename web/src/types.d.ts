// Generated from src/render/page/meta.rs; do not edit.

/**
 * How a slot is drawn. Slots that are drawn alike share one.
 */
export type Appearance = { name: string,
/**
 * A key of `STYLES` in theme.js.
 */
style: string, state: ItemState, };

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

export type Finding = { kind: FindingKind, severity: Severity, message: string, help: string, count: number, notes: Array<string>, logs: Array<BuildLog>, places: Array<FindingPlace>,
/**
 * All that takes part, cause first.
 */
items: Array<number>, };

/**
 * The kinds of finding; `docs/findings.md` describes each.
 */
export type FindingKind = "hang" | "crash" | "use-after-release" | "freed-in-use" | "failed-command" | "race" | "host-data-changed" | "argument-race" | "possible-race" | "missing-flush" | "blocking-in-callback" | "access-mismatch" | "uninitialized-read" | "shared-host-pointer" | "missing-map" | "missing-unmap" | "failed-call" | "unfinished" | "leak" | "deprecated-call";

export type FindingPlace = { item: number, site: string, label: string, };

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
upperLimit: boolean, median: number | null, p99: number | null, bytes: number, };

export type Lane = { title: string, detail: string,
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
estimated: boolean, bytes: number, blocked: number | null, };

/**
 * All that is not a column of numbers.
 *
 * An item is a thing with identity: commands come first, then calls, then the rest (callbacks,
 * user events, ranges, losses). A slot is one shape in one row of a layout, and names an item.
 */
export type Meta = { lanes: Array<Lane>, rows: RowsByView, appearances: Array<Appearance>, edgeKinds: Array<EdgeKind>, frames: Array<string>,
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
errors: Record<number, string>, workSizes: Array<string>, accesses: Array<string>,
/**
 * The items after the calls.
 */
others: Array<OtherItem>, title: string, counts: string, verdict: string, advice: Array<string>,
/**
 * What the report says of the loop and of what is set apart: a heading and its text.
 */
phases: Array<[string, string]>,
/**
 * What the verdict is about, such as "the loop", unless that is the whole run.
 */
subject: string | null,
/**
 * The critical path of the steady work.
 */
shares: Array<Share>, kernels: Array<KernelRow>, lines: Array<LineRow>, queues: Array<string>, queueWaits: Array<QueueWait>, findings: Array<Finding>, conclusion: Conclusion,
/**
 * The end of `clweave check`'s last line.
 */
checkSummary: string,
/**
 * Those of the notes that say what could not be checked.
 */
unchecked: Array<string>, notes: Array<string>,
/**
 * What casts doubt on every result.
 */
warnings: Array<string>,
/**
 * The view to open with.
 */
view: ViewName,
/**
 * The times to show first.
 */
firstSpan: Span, };

/**
 * An item that is neither a command nor a call.
 */
export type OtherItem = { id: string, about: string | null,
/**
 * The call that made it.
 */
call: number | null, };

export type Place = { text: string,
/**
 * The library function that its line called.
 */
via: string | null, };

export type QueueWait = { producer: number,
/**
 * Null for the host.
 */
waiter: number | null, count: number, };

/**
 * Slots in `path` and `idle` rows only refer to their item; a `counter` slot holds a level.
 */
export type Role = "path" | "host" | "command" | "idle" | "counter";

export type RowData = { lane: number, role: Role, slots: number, };

export type RowsByView = { time: Array<RowData>, order: Array<RowData>, };

/**
 * How much a finding matters; the worst sorts first.
 */
export type Severity = "error" | "warning" | "note";

/**
 * The critical path's time under one name.
 */
export type Share = { name: string, style: string, ns: number, };

/**
 * A start and an end.
 */
export type Span = [number, number];

export type ViewName = "time" | "order";
