//! The cures for when nothing more exact is known, and how they rank.

use super::*;

#[test]
fn each_names_what_takes_the_time() {
    for (cure, step, lines) in [
        ("speed-up-kernel", "clEnqueueNDRangeKernel first on_a runs=5ms @app.c:1", &[1][..]),
        ("move-less", "clEnqueueCopyBuffer first a b runs=5ms @app.c:1", &[1]),
        ("fewer-launches", "clEnqueueNDRangeKernel first on_a takes=9us runs=2us @app.c:1", &[1]),
        ("speed-up-host", "clEnqueueFillBuffer first a @app.c:1\n    work 5ms", &[1, 1]),
    ] {
        let trace = run(&format!("repeat 200\n    {step}\nclFinish first @app.c:2"));
        let first = assert_first(&trace, cure, lines);
        assert!(points(&first, "saving_ns") > 95.0, "{first}");
        assert_eq!((&first["expected_ns"], advice(&trace).len() <= 2), (&Value::Null, true));
    }
}

#[test]
fn an_enqueue_that_a_cpu_device_displaces_is_not_blamed() {
    let text = "
        repeat 40
            clEnqueueNDRangeKernel first on_a takes=3ms runs=4ms @app.c:1
            clFinish first @app.c:2
            work 1ms
    ";
    let all = advice(&scenario(&["device host cpu", OBJECTS, text]));
    assert!(!all.is_empty() && all.iter().all(|it| !words(it).contains("less often")), "{all:#?}");
}

#[test]
fn fewer_launches_cannot_save_the_kernels_work() {
    let trace = run("
        repeat 200
            clEnqueueNDRangeKernel first on_a takes=9us runs=90us @app.c:1
            clFinish first @app.c:2
    ");
    let launches = advice(&trace).into_iter().find(|it| it["cure"] == "fewer-launches").unwrap();
    assert!(points(&launches, "saving_ns") < 25.0, "{launches}");
}

#[test]
fn a_faster_host_gains_only_until_the_device_decides() {
    let trace = run("
        repeat 40
            clEnqueueNDRangeKernel first on_a runs=3ms @app.c:1
            work 4ms
        clFinish first @app.c:2
    ");
    let host = assert_first(&trace, "speed-up-host", &[1, 1]);
    assert!((24.0..27.0).contains(&points(&host, "saving_ns")), "{host}");
}

#[test]
fn an_exact_cure_ranks_above_a_general_one_unless_it_is_trifling() {
    for (host, cures) in
        [("2ms", ["remove-wait", "speed-up-kernel"]), ("300us", ["speed-up-kernel", "remove-wait"])]
    {
        let mut found = advice(&run(&format!(
            "
            repeat 40
                work {host}
                clEnqueueNDRangeKernel first on_a runs=10ms @app.c:1
                clFinish first @app.c:2
            clFinish first @app.c:3
            "
        )));
        found.retain(|it| it["cure"] != "speed-up-host");
        assert_eq!(Vec::from_iter(found.iter().map(|it| &it["cure"])), cures);
    }
}

#[test]
fn code_between_two_calls_of_a_library_may_be_the_users() {
    let trace = run("
        repeat 20
            work 10ms
            clEnqueueNDRangeKernel first on_a runs=1ms @/venv/site-packages/lib/ops.py:8:apply @app.py:2
            clEnqueueReadBuffer first a blocking @/venv/site-packages/lib/ops.py:9:apply @app.py:2
    ");
    let advice = assert_first(&trace, "speed-up-host", &[2, 2]);
    let said = "in or around app.py:2 via lib.ops.apply. It is the library's, or yours";
    assert!(words(&advice).contains(said), "{advice}");
}

#[test]
fn the_way_to_the_exit_is_no_code_to_shorten() {
    let ending_at = |place: &str| {
        let launch = "clEnqueueNDRangeKernel first on_a runs=1ms @app.c:1";
        let trace = run(&format!("{launch}\nwork 50ms\nclFinish first @{place}"));
        advice(&trace).iter().any(|it| it["cure"] == "speed-up-host")
    };
    assert_eq!(
        ["app.c:2", "/usr/lib/libblas.so+0x10 @/usr/lib/libblas.so+0x90"].map(ending_at),
        [true, false]
    );
}
