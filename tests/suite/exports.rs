//! `export` in each format, read back by Perfetto's trace processor, Graphviz and DuckDB.

use crate::support::*;
use crate::tests::scenario::scenario;
use serde_json::{Value, json};
use std::io::Read;
use std::process::{Command, Stdio};

const SCENE: &str = "programs/view/scene.c";
const RELAY: &str = "programs/view/relay.c";

fn scene(options: &[&str], arguments: &[&str]) -> Recording {
    let script = [("TEST_DRIVER_COMMANDS", "add_one=4ms,*=1ms")];
    record_with(Driver::Test, options, &script, program(SCENE), arguments).succeeded()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

fn with<'a>(entries: &'a Value, key: &str, value: &str) -> Vec<&'a Value> {
    list(entries).iter().filter(|entry| entry[key] == value).collect()
}

/// Exports to `out` in the recording's folder, and gives what was said on stderr.
#[track_caller]
fn export(run: &TraceFile, format: &str, options: &[&str]) -> String {
    let output = run.run("export", &[&["--format", format, "-o", "out"], options].concat());
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stderr)
}

#[track_caller]
fn read_with(run: &TraceFile, reader: &mut Command) -> Value {
    serde_json::from_str(&succeed(reader.current_dir(run.folder.path()))).unwrap()
}

#[track_caller]
fn python(run: &TraceFile, mode: &str, argument: &str) -> Value {
    let script = repository("tests/programs/view/read_back.py");
    read_with(run, Command::new(tools().join("venv/bin/python")).arg(script).args([mode, argument]))
}

#[track_caller]
pub fn in_trace_processor(run: &TraceFile, format: &str, options: &[&str]) -> Value {
    export(run, format, options);
    python(run, "perfetto", "out")
}

#[track_caller]
fn perfetto(run: &TraceFile, options: &[&str]) -> Value {
    in_trace_processor(run, "perfetto", options)
}

/// Each arrow that Perfetto draws, with the `label` of its two slices. Both formats must agree.
#[track_caller]
fn arrows(run: &TraceFile, label: impl Fn(&Value) -> String) -> Vec<String> {
    let [perfetto, chrome] = ["perfetto", "chrome"].map(|format| {
        let trace = in_trace_processor(run, format, &[]);
        let arrow = |flow: &Value| format!("{} > {}", label(&flow["from"]), label(&flow["to"]));
        let mut arrows = Vec::from_iter(list(&trace["flows"]).iter().map(arrow));
        arrows.sort();
        arrows
    });
    assert_eq!(perfetto, chrome);
    perfetto
}

#[track_caller]
fn graphviz(run: &Recording, options: &[&str]) -> Value {
    export(run, "dot", options);
    read_with(run, Command::new("dot").args(["-Tjson", "out"]))
}

fn commands_in(graph: &Value) -> Vec<&str> {
    let names = list(&graph["objects"]).iter().filter_map(|object| object["name"].as_str());
    names.filter(|name| name.contains('#')).collect()
}

/// The lines that Graphviz draws in a node.
fn drawn_lines(graph: &Value, node: &str) -> Vec<String> {
    let operations = list(&with(&graph["objects"], "name", node)[0]["_ldraw_"]);
    operations.iter().filter_map(|it| it["text"].as_str().map(String::from)).collect()
}

#[test]
fn json_holds_objects_calls_commands_and_annotations() {
    let json = scene(&["--cpu-metrics", "cpu-time"], &[]).export();
    assert_eq!(json["schema"], 1);
    let lengths = ["processes", "contexts", "queues", "commands", "ranges", "callbacks"];
    assert_eq!(lengths.map(|name| list(&json[name]).len()), [1, 1, 3, 12, 3, 1]);
    assert_eq!(json["queues"][0]["label"], "upload");
    assert_eq!(json["queues"][2]["out_of_order"], true);
    assert_eq!(json["devices"][0]["clock"], "ok");
    assert_eq!(json["threads"][0]["tid"], json["processes"][0]["pid"]);
    assert!(json["threads"][0]["metrics"]["cpu-time"].as_u64() > Some(0));

    let kernel = with(&json["commands"], "id", "q1#0")[0];
    let index = |value: &Value| value.as_u64().unwrap() as usize;
    assert_eq!([&kernel["kind"], &kernel["name"]], ["kernel", "add_one"]);
    assert_eq!([&kernel["state"], &kernel["timing"]], ["complete", "measured"]);
    let times = ["queued", "submitted", "start", "end"].map(|time| index(&kernel[time]));
    assert!(times.is_sorted() && times[2] < times[3], "{kernel}");
    assert_eq!(kernel["global_size"], json!([256]));
    assert_eq!(json["memories"][index(&kernel["memories"][0])]["label"], "pixels");
    let call = &json["calls"][index(&kernel["call"])];
    assert_eq!(call["function"], "clEnqueueNDRangeKernel");
    assert_eq!(call["site"][0]["function"], "enqueue_kernel");

    let lists = with(&json["edges"], "kind", "wait_list");
    let ends = Value::from_iter(lists.iter().map(|edge| json!([edge["from"], edge["to"]])));
    assert_eq!(ends, json!([["q0#0", "q1#0"], ["q0#1", "q1#2"], ["q0#2", "q1#4"]]));
    let callback = &json["callbacks"][0];
    assert_eq!(callback["event"], "q2#2");
    assert_eq!(json["threads"][index(&callback["thread"])]["driver"], true);
}

#[test]
fn what_never_happened_has_no_time() {
    let run = record(Driver::Pocl, "cases/user_event_hang.c", &[]);
    let json = run.export();
    for command in list(&json["commands"]) {
        assert_eq!([&command["state"], &command["timing"]], ["unfinished", "none"]);
        assert!(command["start"].is_null() && command["end"].is_null());
    }
    let finish = with(&json["calls"], "function", "clFinish")[0];
    assert!(finish["end"].is_null() && finish["result"].is_null());
    assert!(json["user_events"][0]["set"].is_null());

    let slices = &perfetto(&run, &[])["slices"];
    let fill = with(slices, "name", "fill (unfinished)")[0];
    assert_eq!(fill["start"], fill["end"]);
    assert_eq!(with(slices, "name", "clFinish (unfinished)").len(), 1);
}

#[test]
fn perfetto_has_tracks_slices_flows_arguments_and_counters() {
    let run = scene(&["--cpu-metrics", "cpu-time"], &[]);
    let (json, trace) = (run.export(), perfetto(&run, &[]));
    for command in list(&json["commands"]) {
        let named = with(&trace["slices"], "name", command["name"].as_str().unwrap());
        let slice = named.iter().find(|slice| slice["args"]["command"] == command["id"]).unwrap();
        assert_eq!([&slice["start"], &slice["end"]], [&command["start"], &command["end"]]);
        assert_eq!(slice["args"]["call"], command["call"]);
    }
    assert_eq!(with(&trace["slices"], "track", "q0 upload").len(), 3);
    assert_eq!(with(&trace["tracks"], "name", "q2").len(), 2, "the fills overlap");
    assert_eq!(with(&trace["slices"], "name", "frame").len(), 3);

    let flows = |from: &str, to: &str| {
        let joins = |flow: &&Value| flow["from"]["name"] == from && flow["to"]["name"] == to;
        list(&trace["flows"]).iter().filter(joins).count()
    };
    assert_eq!([flows("write", "add_one"), flows("clEnqueueNDRangeKernel", "add_one")], [3, 3]);
    assert_eq!([flows("read", "clEnqueueReadBuffer returns"), flows("user event", "fill")], [3, 2]);
    assert_eq!(flows("marker", "event callback"), 1);

    let callback = with(&trace["slices"], "name", "event callback")[0];
    assert!(callback["track"].as_str().unwrap().ends_with("driver thread)"), "{callback}");
    assert!(list(&trace["tracks"]).iter().any(|it| it["tid"] == json["threads"][0]["tid"]));
    let counter = with(&trace["tracks"], "unit", "% of a core")[0];
    assert!(list(&counter["levels"]).iter().any(|level| level.as_f64() > Some(0.0)));

    let pthread = format!("{:#x}", json["threads"][0]["pthread"].as_u64().unwrap());
    assert!(!trace.to_string().contains(&pthread));
    export(&run, "perfetto", &["--thread-id", "pthread"]);
    assert!(text(&std::fs::read(run.folder.path().join("out")).unwrap()).contains(&pthread));
}

#[test]
fn every_arrow_points_from_cause_to_effect() {
    let trace = scenario(&["
        first = clCreateCommandQueue
        second = clCreateCommandQueue
        data = clCreateBuffer size=4096
        blur = clCreateKernel arguments=global
        clSetKernelArg blur data
        gate = clCreateUserEvent
        filled = clEnqueueFillBuffer first data gate runs=1ms delay=1ms
        marked = clEnqueueMarkerWithWaitList second filled runs=0ms
        blurred = clEnqueueNDRangeKernel second blur marked runs=2ms
        clSetUserEventStatus gate
        clWaitForEvents blurred
        clEnqueueReadBuffer second data blocking runs=1ms delay=1ms
        clFinish first
    "]);
    let found = arrows(&trace, |slice| slice["name"].as_str().unwrap().into());
    let expected = [
        "blur > clWaitForEvents returns",
        "clEnqueueFillBuffer > fill",
        "clEnqueueMarkerWithWaitList > marker",
        "clEnqueueNDRangeKernel > blur",
        "clEnqueueReadBuffer > read",
        "clSetUserEventStatus > user event is set",
        "fill > clFinish returns",
        "fill > marker",
        "marker > blur",
        "read > clEnqueueReadBuffer returns",
        "user event > fill",
    ];
    assert_eq!(found, expected);
}

#[test]
fn every_wait_between_markers_is_a_flow_whatever_their_times() {
    for driver in [Driver::Pocl, Driver::Rusticl] {
        let run = record(driver, RELAY, &["300", "markers"]).succeeded();
        let found = arrows(&run, |slice| match slice["args"]["state"].is_null() {
            true => slice["name"].as_str().unwrap().into(),
            false => slice["args"]["command"].as_str().unwrap().into(),
        });
        let id = |index: usize| format!("q{}#{}", index % 3, index / 3);
        let hops = (1..300).map(|index| format!("{} > {}", id(index - 1), id(index)));
        let enqueues = (0..300).map(|index| format!("clEnqueueMarkerWithWaitList > {}", id(index)));
        let wait = format!("{} > clWaitForEvents returns", id(299));
        let mut expected = Vec::from_iter(hops.chain(enqueues).chain([wait]));
        expected.sort();
        assert_eq!(found, expected, "{driver:?}");
    }
}

#[test]
fn chrome_flows_end_inside_their_slices() {
    let run = scene(&["--cpu-metrics", "cpu-time"], &[]);
    export(&run, "chrome", &[]);
    let ask = |query: &str| {
        let events = "select unnest(traceEvents, max_depth := 2) from read_json('out')";
        python(&run, "sql", &format!("with events as ({events}) {query}"))
    };
    let hops = ask("
        select source.args.command, target.args.command from events s
        join events f on f.ph = 'f' and f.id = s.id
        join events source on source.ph = 'X' and source.tid = s.tid
            and s.ts >= source.ts and s.ts < source.ts + source.dur
        join events target on target.ph = 'X' and target.tid = f.tid
            and f.ts >= target.ts and f.ts < target.ts + target.dur
        where s.ph = 's' and s.name = 'wait list' order by 1");
    assert_eq!(hops, json!([["q0#0", "q1#0"], ["q0#1", "q1#2"], ["q0#2", "q1#4"]]));
    let totals = ask("
        select round(sum(dur) filter (name = 'add_one') / 1000), count(*) filter (ph = 'C') > 0,
            count(*) filter (args.name = 'q0 upload') from events");
    assert_eq!(totals, json!([[12.0, true, 1]]));
}

#[test]
fn dot_draws_the_whole_or_a_part() {
    let run = record(Driver::Test, RELAY, &["1200"]).succeeded();
    assert!(export(&run, "dot", &[]).contains("drawing 1,000 commands and leaving out 200"));
    let near = graphviz(&run, &["--around", "q1#7", "--depth", "1"]);
    assert_eq!(commands_in(&near), ["q0#7", "q1#6", "q1#7", "q1#8", "q2#7"]);

    let run = scene(&[], &[]);
    let whole = graphviz(&run, &[]);
    assert_eq!(commands_in(&whole).len(), 12);
    assert_eq!(with(&whole["edges"], "tooltip", "wait list").len(), 3);
    assert_eq!(with(&whole["edges"], "tooltip", "user event").len(), 2);
    assert_eq!(with(&whole["objects"], "label", "q0 upload").len(), 1);
    let start = with(&run.export()["commands"], "id", "q1#2")[0]["start"].as_f64().unwrap();
    let [from, to] = [1.0, 2.0].map(|ms| format!("{}ms", start / 1e6 + ms));
    assert_eq!(commands_in(&graphviz(&run, &["--from", &from, "--to", &to])), ["q1#2"]);
}

#[test]
fn duckdb_joins_the_tables_of_several_ranks() {
    let ranks = [("0", "3"), ("1", "6")].map(|(rank, commands)| {
        let rank = [("OMPI_COMM_WORLD_RANK", rank)];
        record_with(Driver::Pocl, &[], &rank, program(RELAY), &[commands]).succeeded()
    });
    export(&ranks[0], "csv", &[ranks[1].trace.to_str().unwrap()]);
    let query = "
        select c.rank, c.name, k.function, k.caller, count(*), sum(c.end - c.start) > 0
        from 'out/commands.csv' c join 'out/calls.csv' k on (k.trace, k.id) = (c.trace, c.call)
        where c.kind = 'kernel' group by all order by 1";
    let row = |rank, count| {
        json!([rank, "add_one", "clEnqueueNDRangeKernel", "enqueue_kernel", count, true])
    };
    assert_eq!(python(&ranks[0], "sql", query), json!([row(0, 1), row(1, 2)]));
    for (name, _) in ranks[0].export().as_object().unwrap().iter().filter(|it| it.1.is_array()) {
        assert!(ranks[0].folder.path().join(format!("out/{name}.csv")).exists(), "{name}");
    }
}

#[test]
fn csv_has_metrics_and_no_formulas() {
    let run = scene(&["--cpu-metrics", "cpu-time"], &["=cmd|' /c calc'!A1"]);
    export(&run, "csv", &[]);
    let label = python(&run, "sql", "select label from 'out/queues.csv' where id = 0");
    assert_eq!(label, json!([["'=cmd|' /c calc'!A1"]]));
    let total = python(&run, "sql", "select metric, total from 'out/metrics.csv' where thread = 0");
    assert_eq!(total, json!([["cpu-time", run.export()["threads"][0]["metrics"]["cpu-time"]]]));
}

#[test]
fn odd_names_stay_text() {
    let run = record(Driver::Pocl, "cases/odd_names.c", &[]).succeeded();
    let file = r#"it's "<i>naïve" & \odd.c"#;
    assert_eq!(run.export()["commands"][0]["name"], "größe_核");
    assert_eq!(with(&perfetto(&run, &[])["slices"], "name", "größe_核").len(), 1);
    let chrome = run.json("export", &["--format", "chrome"]);
    assert_eq!(with(&chrome["traceEvents"], "name", "größe_核").len(), 1);

    let graph = graphviz(&run, &[]);
    assert_eq!(drawn_lines(&graph, "q0#0")[0], "größe_核");
    let read = format!("call {}", run.export()["commands"][1]["call"]);
    assert!(drawn_lines(&graph, &read)[2].contains(r#""<b>\&\t\né"#), "{graph}");

    std::fs::remove_file(run.folder.path().join("out")).unwrap();
    export(&run, "csv", &[]);
    let query =
        "select c.name, k.file from 'out/commands.csv' c join 'out/calls.csv' k on k.id = c.call";
    let rows = python(&run, "sql", query);
    assert_eq!(rows[0][0], "größe_核");
    assert!(rows[0][1].as_str().unwrap().ends_with(file), "{rows}");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let run = record(Driver::Test, RELAY, &["3000"]).succeeded();
    for format in ["json", "perfetto", "chrome", "dot"] {
        let mut clweave = Command::new(CLWEAVE);
        clweave.arg("export").arg(&run.trace).args(["--format", format]);
        let mut child = clweave.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 16]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{format}: {}", text(&output.stderr));
        assert!(!text(&output.stderr).contains("pipe"));
    }
}

#[test]
fn wrong_usage_is_refused_and_costs_nothing() {
    let run = record(Driver::Test, RELAY, &["3"]).succeeded();
    let refusals: [(&str, &[&str], &str); 8] = [
        ("export", &["--format", "json", "-o", "trace.clweave"], "is the trace itself"),
        ("view", &["--no-open", "-o", "./trace.clweave"], "is the trace itself"),
        ("view", &["--no-open", "-o", "missing/page.html"], "cannot write missing/page.html"),
        ("export", &["--format", "parquet", "-o", "-"], "cannot go to standard output"),
        ("export", &["--format", "json", "--limit", "9"], "only --format dot takes"),
        ("export", &["--format", "dot", "--around", "q9#9"], "q9#9"),
        ("export", &["--format", "dot", "--from", "2s", "--to", "1s"], "--from"),
        ("export", &["--format", "csv", "-o", "trace.clweave"], "cannot write tables"),
    ];
    for (command, arguments, cause) in refusals {
        let output = run.run(command, arguments);
        assert_eq!(output.status.code(), Some(2), "{arguments:?}");
        assert!(text(&output.stderr).contains(cause), "{}", text(&output.stderr));
    }
    assert_eq!(list(&run.export()["commands"]).len(), 3);
}

#[test]
fn perfetto_has_every_poll_inside_its_loop() {
    let polls = program("programs/check/polls.c");
    let run = record_with(Driver::Test, &[], &[], polls, &["spin", "200"]).succeeded();
    let (export, trace) = (run.export(), perfetto(&run, &[]));
    let times = |it: &&Value| [&it["start"], &it["end"]].map(|time| time.as_i64().unwrap());
    let listed = with(&export["calls"], "function", "clGetEventInfo");
    let slices = with(&trace["slices"], "name", "clGetEventInfo");
    assert_eq!(listed.len(), 200);
    assert!(slices.iter().map(times).eq(listed.iter().map(times)));
    assert_eq!(times(&with(&trace["slices"], "name", "polling")[0])[0], times(&listed[0])[0]);
}
