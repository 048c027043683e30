//! The small programs that are tried on a device.

use super::bench::{Bench, Call, step};
use super::inventory::gives;
use anyhow::{Result, ensure};
use opencl3::command_queue::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE};
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

pub fn transfer(bench: &Bench) -> Result<()> {
    let queue = bench.queue(0)?;
    bench.write(&queue, &[])?;
    bench.read(&queue, &[])
}

/// Passes data from one queue to another, with nothing but this call to order the two.
pub fn hand_over(bench: &Bench, call: Call) -> Result<()> {
    let (producer, consumer) = (bench.queue(0)?, bench.queue(0)?);
    let written = bench.late_write(&producer)?;
    if call.has_list() {
        step("clFlush", producer.flush())?;
        call.enqueue(&consumer, &[written.get()])?;
        return bench.read(&consumer, &[]);
    }
    let marker = call.enqueue(&producer, &[])?;
    step("clFlush", producer.flush())?;
    match marker {
        Some(marker) => bench.read(&consumer, &[marker.get()]),
        None => bench.read(&producer, &[]),
    }
}

pub fn out_of_order(bench: &Bench, marker: Call) -> Result<()> {
    let queue = bench.queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)?;
    bench.late_write(&queue)?;
    let marker = marker.enqueue(&queue, &[])?;
    bench.read(&queue, marker.as_ref().map(Event::get).as_slice())
}

/// Transfers, markers and barriers with pauses between them.
pub fn timed(bench: &Bench, markers: &[Call]) -> Result<()> {
    let (producer, consumer) =
        (bench.queue(CL_QUEUE_PROFILING_ENABLE)?, bench.queue(CL_QUEUE_PROFILING_ENABLE)?);
    let round = || -> Result<u64> {
        let written = bench.write(&producer, &[])?;
        step("clFlush", producer.flush())?;
        let list = [written.get()];
        for call in markers {
            call.enqueue(&consumer, if call.has_list() { &list } else { &[] })?;
        }
        bench.read(&consumer, &list)?;
        step("clFinish", producer.finish().and(consumer.finish()))?;
        std::thread::sleep(Duration::from_millis(2));
        Ok(written.profiling_command_end().unwrap_or(0))
    };
    let first = round()?;
    let last = (0..15).try_fold(first, |_, _| round())?;
    // A running clock that reads so little may have only 31 or 32 bits: stay to see it wrap.
    if first != last && last < 1 << 32 {
        std::thread::sleep(Duration::from_nanos((1 << 32) - last));
        (0..8).try_for_each(|_| round().map(drop))?;
    }
    Ok(())
}

#[derive(Serialize, Deserialize)]
pub struct Costs {
    pub call_ns: i64,
    pub command_ns: i64,
    /// How many commands the measurement made.
    pub commands: usize,
}

const BATCHES: usize = 20;

pub fn costs(bench: &Bench) -> Result<Costs> {
    const COMMANDS: usize = 100;
    let queue = bench.queue(0)?;
    let (call, command) = bench.cheapest(&queue)?;
    Ok(Costs {
        call_ns: fastest(5000, call, || Ok(()))?,
        command_ns: fastest(COMMANDS, command, || step("clFinish", queue.finish()))?,
        commands: BATCHES * COMMANDS,
    })
}

/// The time for one call in the fastest batch: the one that other work disturbed least.
fn fastest(count: usize, call: impl Fn() -> i32, finish: impl Fn() -> Result<()>) -> Result<i64> {
    (0..BATCHES).try_fold(i64::MAX, |best, _| {
        let began = Instant::now();
        for _ in 0..count {
            let status = call();
            ensure!(status == 0, gives(ClError(status)));
        }
        finish()?;
        Ok(best.min(began.elapsed().as_nanos() as i64 / count as i64))
    })
}
