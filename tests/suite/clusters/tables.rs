//! Parquet and CSV, of several ranks, of a window, and in batches.

use super::*;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::Path;

/// Every file under a folder, by its path there.
fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let all = crate::tests::outputs::replacing::files(folder).into_iter();
    all.map(|(path, bytes)| (path.strip_prefix(folder).unwrap().into(), bytes)).collect()
}

#[test]
fn the_manuals_queries_run_in_duckdb() {
    let marked = |runs| {
        let step =
            steps(1, runs, 10).replace("repeat 1", "range step").replace("\n    ", "\n        ");
        format!("repeat 20\n    {step}")
    };
    let job = Job::new().with(rank(0), &marked(2)).with(Place { host: 1, ..rank(1) }, &marked(8));
    job.text("export --format parquet -o tables");
    let manual = std::fs::read_to_string(repository("docs/clusters.md")).unwrap();
    let queries = manual.split("```sql").skip(1).map(|it| it.split("```").next().unwrap());
    let found = job.sql(&Vec::from_iter(queries));
    assert_eq!(found.len(), 3);
    assert_eq!(found[0], json!([["step", "app.c:11", 40.0, 160.0, 1]]));
    let waits =
        json!([[1, "clFinish", "app.c:12", 20, 160.0], [0, "clFinish", "app.c:12", 20, 40.0]]);
    assert_eq!(found[1], waits);
    assert_eq!(found[2], json!([[1, 20, 6.0]]));
}

#[test]
fn parquet_has_the_rows_of_csv_with_types() {
    let script = [("TEST_DRIVER_COMMANDS", "*=1ms"), ("OMPI_COMM_WORLD_RANK", "5")];
    let (options, scene) = (["--cpu-metrics", "cpu-time"], program("programs/view/scene.c"));
    let run = record_with(Driver::Test, &options, &script, scene, &["=größe\n2"]).succeeded();
    let job = Job::new().with_file(&std::fs::read(&run.trace).unwrap());
    let job = job.with(Place::default(), &steps(3, 1, 2)).with(Place::default(), "");
    job.text("export -o out.csv");
    job.text("export -o out.parquet");

    let tables = Vec::from_iter(files(&job.path("out.csv")).into_keys());
    let counts = tables.iter().flat_map(|file| {
        let name = file.file_stem().unwrap().to_str().unwrap();
        [format!("'out.csv/{name}.csv'"), format!("'out.parquet/{name}/*/*.parquet'")].map(|table| {
            format!(
                "select (select list(column_name order by column_name) from (describe from {table})), \
                 list([trace::int, rank::int] order by trace) from {table}"
            )
        })
    });
    let counts = Vec::from_iter(counts);
    let found = job.sql(&Vec::from_iter(counts.iter().map(String::as_str)));
    tables
        .iter()
        .zip(found.chunks(2))
        .for_each(|(name, both)| assert_eq!(both[0], both[1], "{name:?}"));

    let found = job.sql(&[
        "select id, blocking, \"end\" - start, global_size, local_size, memories, typeof(start) \
         from 'out.parquet/commands/*/*.parquet' where rank = 5 and id = 'q1#0'",
        "select argv[2] from 'out.parquet/processes/*/*.parquet' where rank = 5",
        "select label from 'out.parquet/queues/*/*.parquet' where rank = 5 and id = 0",
        "select total from 'out.parquet/metrics/*/*.parquet' where thread = 0",
    ]);
    let export = run.export();
    let kernel = list(&export["commands"]).iter().find(|it| it["id"] == "q1#0").unwrap();
    let length = kernel["end"].as_i64().unwrap() - kernel["start"].as_i64().unwrap();
    assert_eq!(
        found[0],
        json!([["q1#0", false, length, [256], null, kernel["memories"], "BIGINT"]])
    );
    assert_eq!(found[1..3], [json!([["=größe\n2"]]), json!([["=größe\n2"]])]);
    assert_eq!(found[3][0][0].as_f64(), export["metrics"][0]["total"].as_f64());
}

#[test]
fn a_rerun_replaces_all_of_its_own_files_and_no_others() {
    let mut job = Job::of([1, 2, 3].map(|runs| steps(3, runs, 5)));
    job.text("export -o out.parquet");
    let out = job.path("out.parquet");
    std::fs::copy(out.join("calls/rank=2/part-0.parquet"), out.join("calls/rank=2/kept.parquet"))
        .unwrap();
    std::fs::write(out.join("edges/rank=2/part-7.parquet"), "mine").unwrap();
    let before = files(&out);

    let mut limited = Command::new("sh");
    limited.current_dir(&job.folder).args([
        "-c",
        "ulimit -f 1; $0 export 0 -o out.parquet",
        CLWEAVE,
    ]);
    assert_says(&text(&limited.output().unwrap().stderr), "too large");
    assert_says(&text(&job.run("export missing -o out.parquet").stderr), "does not exist");
    assert!(files(&out) == before);

    job.names.truncate(1);
    job.text("export -o out.parquet");
    let others = files(&out).into_keys().filter(|it| !it.ends_with("rank=0/part-0.parquet"));
    assert_eq!(
        Vec::from_iter(others),
        ["calls/rank=2/kept.parquet", "edges/rank=2/part-7.parquet"].map(Path::new)
    );
    assert!(!out.join("calls/rank=1").exists());

    std::fs::write(out.join("commands/rank=0/part-0.parquet"), "mine").unwrap();
    let before = files(&out);
    assert_says(
        &text(&job.run("export -o out.parquet").stderr),
        "part-0.parquet: it is not an earlier output",
    );
    assert!(files(&out) == before);
}

/// Objects that come and go, events across queues, callbacks, polls, and what stays open throughout.
const BUSY: &str = "
    other = clCreateCommandQueue
    held = clCreateCommandQueue
    kept = clCreateBuffer
    gate = clCreateUserEvent
    clEnqueueFillBuffer held kept gate runs=1ms @app.c:3
    clFlush held
    range all
        repeat 30
            range round
                fresh = clCreateBuffer size=64
                filled = clEnqueueFillBuffer other fresh runs=1ms @app.c:10
                clFlush other
                done = clEnqueueNDRangeKernel queue step filled runs=2ms @app.c:11
                clFlush queue
                repeat 5
                    clGetEventInfo done @app.c:12
                clWaitForEvents done @app.c:13
                clReleaseEvent filled
                clReleaseEvent done
                clReleaseMemObject fresh
    label kept late
    clSetUserEventStatus gate
    clFinish held @app.c:20
";

#[test]
fn batches_give_the_rows_of_a_whole_read() {
    let job = Job::of([BUSY]);
    let tables = |batch: &str| {
        succeed(job.command("export -o out.csv").env("CLWEAVE_BATCH", batch));
        let sorted = |bytes: &[u8]| {
            let mut rows = Vec::from_iter(text(bytes).lines().map(String::from));
            // A reading that has tried a cut also lists the empty stack, which no call has.
            rows.retain(|row| !row.ends_with(",[],0,0"));
            rows.sort();
            rows
        };
        Vec::from_iter(files(&job.path("out.csv")).into_iter().map(|it| (it.0, sorted(&it.1))))
    };
    let whole = tables("");
    for batch in ["1", "4", "15"] {
        for ((name, found), (_, wanted)) in tables(batch).iter().zip(&whole) {
            let lacking = |all: &[String], other: &[String]| {
                Vec::from_iter(all.iter().filter(|it| !other.contains(it)).cloned())
            };
            let (extra, missing) = (lacking(found, wanted), lacking(wanted, found));
            assert!(found == wanted, "{name:?} by {batch}: {extra:#?} for {missing:#?}");
        }
    }
    for format in ["json", "perfetto", "chrome", "dot"] {
        let mut export = job.command(&format!("export --format {format} -o refused"));
        assert_says(&text(&export.env("CLWEAVE_BATCH", "4").output().unwrap().stderr), "--from");
        assert!(!job.path("refused").exists());
    }
}

#[test]
fn every_format_holds_the_same_window() {
    let job = Job::of([steps(20, 8, 10)]);
    let (window, wanted) = ("--from 55ms --to 79ms", ["q0#5", "q0#6", "q0#7"]);
    let all = job.json(&format!("export --format json {window}"));
    let texts = |rows: &[Value], key| Vec::from_iter(rows.iter().map(|it| it[key].clone()));
    assert_eq!(texts(list(&all["commands"]), "id"), wanted);
    assert_eq!(
        texts(list(&all["calls"]), "function"),
        ["clEnqueueNDRangeKernel", "clFinish"].repeat(3)
    );
    assert_eq!(all["calls"][0]["id"], all["commands"][0]["call"]);

    for batch in ["", "1"] {
        succeed(
            job.command(&format!("export -o out.parquet {window}")).env("CLWEAVE_BATCH", batch),
        );
        let found =
            job.sql(&["select list(id order by id) from 'out.parquet/commands/*/*.parquet'"]);
        assert_eq!(found, [json!([[wanted]])]);
    }
    let file = TraceFile::new(&std::fs::read(job.path("0")).unwrap());
    for format in ["perfetto", "chrome"] {
        let trace = crate::tests::exports::in_trace_processor(
            &file,
            format,
            &Vec::from_iter(window.split(' ')),
        );
        let kernels = list(&trace["slices"]).iter().filter(|it| it["name"] == "step");
        assert_eq!(Vec::from_iter(kernels.map(|it| it["args"]["command"].clone())), wanted);
        assert_eq!(list(&trace["flows"]).len(), 6);
    }
}
