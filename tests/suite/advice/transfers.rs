//! The cures for transfers.

use super::*;

const PCIE_5: &str = "device gpu link=64000000000";
const DATA: &str = "
    data = clCreateBuffer size=50000000
    staging = clCreateBuffer size=50000000 CL_MEM_ALLOC_HOST_PTR
    clEnqueueMapBuffer first staging blocking pointer=pinned
    reader = clCreateKernel arguments=const,global
    clSetKernelArg reader data
    clSetKernelArg reader a arg_index=1
    writer = clCreateKernel arguments=global
    clSetKernelArg writer data
";

fn on(device: &str, text: &str) -> TraceFile {
    scenario(&[device, OBJECTS, DATA, text])
}

/// Some lines, once for each of so many steps.
fn steps(count: u64, lines: impl Fn(u64) -> String) -> String {
    (0..count).map(|step| lines(step).replace(';', "\n") + "\n").collect()
}

fn round_trips(device: &str, host: &str, length: &str) -> TraceFile {
    let step = format!(
        "clEnqueueWriteBuffer first data ptr={host} runs={length} @app.c:1;\
         clEnqueueNDRangeKernel first writer runs=4ms @app.c:2;\
         clEnqueueReadBuffer first data ptr={host} blocking runs={length} @app.c:3"
    );
    on(device, &steps(40, |_| step.clone()))
}

#[test]
fn pageable_memory_is_pinned() {
    let (slow, mended) =
        (round_trips(PCIE_5, "left", "10ms"), round_trips(PCIE_5, "pinned", "1ms"));
    let advice = assert_cures(&slow, &mended, "pin-memory", &[3, 1]);
    assert!(words(&advice).contains("they run at 4.66 GiB/s"), "{advice}");
}

#[test]
fn without_the_links_rate_no_gain_is_expected() {
    let advice =
        assert_first(&round_trips("device gpu link=0", "left", "10ms"), "pin-memory", &[3, 1]);
    assert_eq!(advice["expected_ns"], Value::Null);
}

#[test]
fn memory_is_not_pinned_if_it_is_shared_or_mapped_or_as_fast() {
    assert_never(&round_trips("device gpu", "left", "10ms"), "pin-memory");
    assert_never(&round_trips(PCIE_5, "pinned", "10ms"), "pin-memory");
    assert_never(&round_trips(PCIE_5, "left", "1200us"), "pin-memory");
}

#[test]
fn memory_that_is_sent_once_is_not_pinned() {
    let write = |step| {
        format!(
            "clEnqueueWriteBuffer first data blocking ptr={} runs=10ms @app.c:1",
            (step + 1) << 40
        )
    };
    assert_never(&on(PCIE_5, &steps(40, write)), "pin-memory");
}

fn frames(read: impl Fn(u64) -> String) -> TraceFile {
    let kernel = "clEnqueueNDRangeKernel first writer runs=5ms @app.c:1";
    let read = |step| format!("clEnqueueReadBuffer first data blocking {} @app.c:2", read(step));
    on(PCIE_5, &steps(40, |step| format!("{kernel};{}", read(step))))
}

#[test]
fn a_fresh_destination_is_reused() {
    let slow = frames(|_| "ptr=left fresh runs=30ms".into());
    assert_cures(&slow, &frames(|_| "ptr=left runs=5ms".into()), "reuse-host-memory", &[2]);
}

#[test]
fn results_that_are_all_kept_have_nothing_to_reuse() {
    let kept = frames(|step| format!("ptr={} fresh runs=30ms", (step + 1) << 40));
    assert_never(&kept, "reuse-host-memory");
}

fn maps(flags: &str, length: &str, written: &str) -> TraceFile {
    let step = format!(
        "clEnqueueMapBuffer first data blocking {flags} runs={length} pointer=view @app.c:1;\
         clEnqueueUnmapMemObject first data view {written} runs=5ms @app.c:2;\
         clEnqueueNDRangeKernel first reader runs=2ms @app.c:3"
    );
    on(PCIE_5, &steps(40, |_| step.clone()))
}

#[test]
fn a_map_that_is_overwritten_is_invalidated() {
    let slow = maps("CL_MAP_WRITE", "5ms", "written=0xffffffff");
    let mended = maps("CL_MAP_WRITE_INVALIDATE_REGION", "1us", "");
    assert_cures(&slow, &mended, "invalidate-map", &[1]);
    let unsampled = assert_first(&maps("CL_MAP_WRITE", "5ms", ""), "invalidate-map", &[1]);
    assert!(words(&unsampled).contains("does not show how much"), "{unsampled}");
    assert_eq!(unsampled["expected_ns"], Value::Null);
}

#[test]
fn a_map_that_is_read_or_partly_written_is_not() {
    assert_never(&maps("CL_MAP_WRITE", "5ms", "written=0xfffffffe"), "invalidate-map");
    assert_never(&maps("CL_MAP_READ CL_MAP_WRITE", "5ms", ""), "invalidate-map");
}

fn rows(count: u64, size: u64, offset: fn(u64) -> u64) -> TraceFile {
    let write = |row| {
        let (offset, length) = (offset(row), 2000 + size / 10);
        format!(
            "clEnqueueWriteBuffer first data blocking ptr=left offset={offset} size={size} \
             delay=20us runs={length}ns @app.c:1"
        )
    };
    let table = steps(count, write) + "clEnqueueNDRangeKernel first reader runs=1ms @app.c:2";
    on("device gpu", &(steps(10, |_| table.clone()) + "clFinish first @app.c:3"))
}

#[test]
fn small_transfers_are_merged_as_their_layout_allows() {
    let (slow, mended) = (rows(100, 500, |row| row * 500), rows(1, 50_000, |_| 0));
    let adjacent = assert_cures(&slow, &mended, "batch-transfers", &[1]);
    assert!(words(&adjacent).contains("100 in a row, of 500 B each"), "{adjacent}");
    assert!(words(&adjacent).contains("side by side"), "{adjacent}");
    assert!(words(&adjacent).contains("must then lie in one host array"), "{adjacent}");
    let strided = assert_first(&rows(100, 500, |row| row * 512), "batch-transfers", &[1]);
    assert!(words(&strided).contains("clEnqueueWriteBufferRect"), "{strided}");
    let scattered = advice(&rows(100, 500, |row| row * row * 512));
    let scattered = scattered.iter().find(|it| it["cure"] == "batch-transfers").unwrap();
    assert!(words(scattered).contains("scattered"), "{scattered}");
}

#[test]
fn transfers_to_one_place_or_large_ones_are_not() {
    assert_never(&rows(100, 500, |_| 0), "batch-transfers");
    assert_never(&rows(20, 1 << 20, |row| row << 20), "batch-transfers");
}

/// `also` comes before each upload, and `prints` gives each one's fingerprints.
fn uploads(kernel: &str, also: &str, prints: impl Fn(u64) -> Option<String>) -> TraceFile {
    let step = |step| {
        let upload = prints(step)
            .map(|it| format!("clEnqueueWriteBuffer first data ptr=left {it} runs=5ms @app.c:1"));
        format!(
            "{also};{};clEnqueueNDRangeKernel first {kernel} runs=5ms @app.c:2;\
             clEnqueueReadBuffer first a ptr=right blocking @app.c:3",
            upload.unwrap_or_default()
        )
    };
    on("device gpu", &steps(60, step))
}

fn same(step: u64) -> Option<String> {
    Some(if [1, 4, 16].contains(&step) { "sample=7 whole=8" } else { "sample=7" }.into())
}

#[test]
fn the_same_bytes_are_uploaded_once() {
    let mended = uploads("reader", "", |step| same(step).filter(|_| step == 0));
    let advice = assert_cures(&uploads("reader", "", same), &mended, "upload-once", &[1]);
    assert!(words(&advice).contains("60 writes seem to send the same 47.7 MiB"), "{advice}");
    assert!(words(&advice).contains("3 were compared in full and the rest only by"), "{advice}");
    let proven = uploads("reader", "", |_| Some("sample=7 whole=8".into()));
    let proven = assert_first(&proven, "upload-once", &[1]);
    assert!(words(&proven).ends_with("Every byte was compared."), "{proven}");
}

#[test]
fn an_upload_stays_if_anything_may_have_changed_either_end() {
    for also in [
        "clEnqueueFillBuffer second data",
        "clEnqueueMigrateMemObjects second data",
        "clEnqueueReadBuffer first b ptr=left",
        "lost",
        "clGetExtensionFunctionAddressForPlatform func_name=clEnqueueWorkTEST",
    ] {
        assert_never(&uploads("reader", also, same), "upload-once");
    }
    assert_never(&uploads("writer", "", same), "upload-once");
    let changes_late = |step| Some(format!("sample={}", step / 59));
    assert_never(&uploads("reader", "", changes_late), "upload-once");
    let changes_unsampled = |step| Some(format!("sample=7 whole={step}"));
    assert_never(&uploads("reader", "", changes_unsampled), "upload-once");
}

#[test]
fn uploads_that_nothing_reads_are_a_test_of_bandwidth() {
    assert_never(&uploads("on_a", "", same), "upload-once");
}

#[test]
fn a_new_buffer_that_gets_the_same_write_is_made_once() {
    let tables = |uses: &str| {
        let step = format!(
            "table = clCreateBuffer;\
             clEnqueueWriteBuffer first table ptr=left sample=7 whole=8 runs=5ms @app.c:1;\
             clSetKernelArg {uses} table;clEnqueueNDRangeKernel first {uses} runs=5ms;\
             clEnqueueReadBuffer first a ptr=right blocking;clReleaseMemObject table"
        );
        on("device gpu", &steps(40, |_| step.clone()))
    };
    let advice = assert_first(&tables("reader"), "upload-once", &[1]);
    assert!((points(&advice, "expected_ns") - 49.0).abs() < 2.0, "{advice}");
    assert_never(&tables("writer"), "upload-once");
}

#[test]
fn a_buffer_with_the_same_bytes_is_made_once() {
    let tables = |uses: &str, content: fn(u64) -> u64| {
        let step = |step| {
            let content = content(step);
            format!(
                "table = clCreateBuffer CL_MEM_COPY_HOST_PTR size=40000000 sample={content} \
                 whole={content} takes=5ms @app.c:1;\
                 clSetKernelArg {uses} table;clEnqueueNDRangeKernel first {uses} runs=5ms;\
                 clEnqueueReadBuffer first a ptr=right blocking;clReleaseMemObject table"
            )
        };
        on("device gpu", &steps(40, step))
    };
    let advice = assert_first(&tables("reader", |_| 7), "upload-once", &[1]);
    assert!((points(&advice, "expected_ns") - 49.0).abs() < 2.0, "{advice}");
    assert_never(&tables("writer", |_| 7), "upload-once");
    assert_never(&tables("reader", |step| step / 10), "upload-once");
}

#[test]
fn copies_are_adjacent_only_if_their_sources_are_too() {
    let merged = |source: fn(u64) -> u64| {
        let copy = |row| {
            let (from, to) = (source(row), row * 8);
            format!(
                "clEnqueueCopyBuffer first data a src_offset={from} dst_offset={to} size=8 delay=20us @app.c:1"
            )
        };
        let table = steps(100, copy) + "clEnqueueNDRangeKernel first reader runs=1ms @app.c:2";
        let trace = on("device gpu", &(steps(10, |_| table.clone()) + "clFinish first @app.c:3"));
        advice(&trace).into_iter().find(|it| it["cure"] == "batch-transfers").unwrap()
    };
    assert!(words(&merged(|row| row * 8)).contains("side by side"));
    assert!(words(&merged(|row| row * row * 8)).contains("scattered"));
}

#[test]
fn copies_that_read_what_others_write_are_not_merged() {
    let moved_by = |slots: u64| {
        let copy = |row: u64| {
            let (from, to) = ((row + slots) * 8, row * 8);
            format!(
                "clEnqueueCopyBuffer first a a src_offset={from} dst_offset={to} size=8 delay=20us @app.c:1"
            )
        };
        let shift = steps(50, copy) + "clEnqueueNDRangeKernel first reader runs=100us @app.c:2";
        on("device gpu", &(steps(10, |_| shift.clone()) + "clFinish first @app.c:3"))
    };
    assert_never(&moved_by(1), "batch-transfers");
    assert_first(&moved_by(50), "batch-transfers", &[1]);
}

#[test]
fn merging_a_librarys_transfers_may_save_its_code_too_and_leaves_its_kernel() {
    let place = "@/venv/site-packages/lib/ops.py:9:apply @app.py:1";
    let read = |row: u64| {
        format!(
            "work 60us\nclEnqueueReadBuffer first data blocking offset={} size=8 {place}",
            row * 8
        )
    };
    let round = steps(100, read)
        + &format!("clEnqueueNDRangeKernel first reader runs=6ms {place}\nclFinish first {place}");
    let trace = on("device gpu", &steps(10, |_| round.clone()));
    let merge = assert_first(&trace, "batch-transfers", &[1]);
    // The 60 µs may as well be the user's own work, which stays.
    assert!(merge["expected_ns"].is_null(), "{merge}");
    assert!((48.0..55.0).contains(&points(&merge, "saving_ns")), "{merge}");
    assert!(advice(&trace).iter().any(|it| it["cure"] == "speed-up-kernel"));
}
