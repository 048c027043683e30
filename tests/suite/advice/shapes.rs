//! The cures for the shape of a launch.

use super::*;

const GPU: &str = "device gpu units=100";

fn launches(device: &str, kernel: &str, [global, local]: [u64; 2], length: &str) -> TraceFile {
    let text = format!(
        "
        queue = clCreateCommandQueue
        step = clCreateKernel lanes=32 {kernel}
        repeat 40
            clEnqueueNDRangeKernel queue step global_work_size={global} local_work_size={local} \
                runs={length} @app.c:1
        clFinish queue @app.c:2
        "
    );
    scenario(&[device, &text])
}

#[test]
fn narrow_groups_are_widened() {
    let slow = launches(GPU, "", [1 << 20, 4], "8ms");
    let advice =
        assert_cures(&slow, &launches(GPU, "", [1 << 20, 64], "1ms"), "work-group-size", &[1]);
    assert!(words(&advice).contains("A group of 4 leaves 28 of 32 lanes empty"), "{advice}");
}

#[test]
fn local_memory_is_to_be_checked_first() {
    let slow = launches(GPU, "local_bytes=4096", [1 << 20, 4], "8ms");
    let advice = assert_first(&slow, "work-group-size", &[1]);
    assert!(words(&advice).contains("uses local memory"), "{advice}");
    assert_eq!(advice["expected_ns"], Value::Null);
}

#[test]
fn groups_stay_if_they_are_required_or_few_or_on_a_cpu() {
    assert_never(&launches(GPU, "required=4", [1 << 20, 4], "8ms"), "work-group-size");
    assert_never(&launches(GPU, "", [800, 4], "8ms"), "work-group-size");
    assert_never(&launches("device host cpu", "", [1 << 20, 4], "8ms"), "work-group-size");
}

#[test]
fn a_small_launch_gets_more_work_items() {
    let advice = assert_first(&launches(GPU, "", [512, 256], "8ms"), "more-work-items", &[1]);
    assert!(
        words(&advice).contains("512 work-items in 2 groups, for a device with 100"),
        "{advice}"
    );
}

#[test]
fn a_task_a_short_launch_and_a_full_one_do_not() {
    assert_never(&launches(GPU, "", [1, 1], "8ms"), "more-work-items");
    assert_never(&launches(GPU, "", [512, 256], "20us"), "more-work-items");
    assert_never(&launches(GPU, "", [25_600, 256], "8ms"), "more-work-items");
}
