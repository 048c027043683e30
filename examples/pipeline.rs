//! Frames pass through three queues: upload, compute and download. Three frames can be in flight,
//! so the stages could overlap, but one needless wait keeps them apart. `--mended` leaves it out.
//!
//! ```text
//! cargo build --release --examples
//! clweave record -- target/release/examples/pipeline
//! clweave report
//! ```
//!
//! `clweave demo` runs this same file.

// A program of your own would depend on the clweave-annotate crate.
#[path = "../annotate/src/lib.rs"]
mod annotate;

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::{Parser, value_parser};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device, get_all_devices,
};
use opencl3::event::Event;
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{
    Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_COPY_HOST_PTR,
    CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, ClMem,
};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};
use std::ptr::null_mut;
use std::time::Instant;

#[derive(Parser)]
pub struct Options {
    /// Leave out the needless clFinish
    #[arg(long)]
    pub mended: bool,
    /// How many frames to process
    #[arg(long, default_value_t = 32, value_parser = value_parser!(u32).range(1..))]
    frames: u32,
    /// The size of a frame in KiB; a simulator such as Oclgrind wants a small one
    #[arg(long, default_value_t = 4096, value_parser = value_parser!(u32).range(4..=65536))]
    kib: u32,
}

/// Frames in flight.
const SLOTS: usize = 3;
/// The source repeats after this many words, so the host can work out any result cheaply.
const PERIOD: usize = 1024;
/// Words in one of the kernel's vectors.
const VECTOR: usize = 16;

const SOURCE: &str = "
kernel void scramble(global const uint16 *in, global uint16 *out,
                     uint count, uint share, uint passes)
{
    uint first = get_global_id(0) * share;
    for (uint i = first; i < min(first + share, count); i++) {
        uint16 words = in[i];
        for (uint pass = 0; pass < passes; pass++)
            words = (words ^ (words >> 15)) * 0x2c1b3c6du;
        out[i] = words;
    }
}";

fn main() -> Result<()> {
    run(&Options::parse())
}

/// Runs the pipeline on a GPU if there is one, else on the first device.
pub fn run(options: &Options) -> Result<()> {
    let first = |kind| get_all_devices(kind).ok()?.first().copied();
    let device = first(CL_DEVICE_TYPE_GPU).or_else(|| first(CL_DEVICE_TYPE_ALL));
    let device = Device::new(device.context("no OpenCL device; run `clweave doctor`")?);
    anstream::println!("device: {}", device.name()?);

    let mut pipeline = Pipeline::new(&device, options.kib as usize * 256 / PERIOD * PERIOD)?;
    let frames = options.frames as usize;
    let began = Instant::now();
    for frame in 0..frames {
        let _range = annotate::range("frame");
        pipeline.deliver(frame % SLOTS)?;
        pipeline.submit(frame)?;
        if !options.mended {
            // The flaw: `deliver` already waits for a frame before it is read.
            pipeline.download.finish()?;
        }
    }
    for frame in frames..frames + SLOTS {
        pipeline.deliver(frame % SLOTS)?;
    }
    anstream::println!("{frames} frames verified in {:.1?}", began.elapsed());
    pipeline.close()
}

struct Pipeline {
    upload: CommandQueue,
    compute: CommandQueue,
    download: CommandQueue,
    kernel: Kernel,
    launch: Launch,
    slots: Vec<Slot>,
    /// Frame N is a window on this, N vectors along.
    source: Pinned,
    /// A frame's worth for each slot.
    results: Pinned,
    /// The first two periods of `source`, scrambled.
    expected: Vec<u32>,
    words: usize,
}

/// The device memory of one frame in flight.
struct Slot {
    input: Buffer<u32>,
    output: Buffer<u32>,
    /// The frame's number, and its download.
    pending: Option<(usize, Event)>,
}

impl Pipeline {
    fn new(device: &Device, words: usize) -> Result<Self> {
        let context = Context::from_device(device)?;
        let queue = |name| -> Result<_> {
            let queue = CommandQueue::create_default(&context, 0)?;
            annotate::name_queue(queue.get(), name);
            Ok(queue)
        };
        let buffer = |name: String, flags| -> Result<_> {
            // SAFETY: no host pointer is passed.
            let buffer = unsafe { Buffer::<u32>::create(&context, flags, words, null_mut())? };
            annotate::name_memory(buffer.get(), &name);
            Ok(buffer)
        };
        let slot = |slot| -> Result<_> {
            let input = buffer(format!("input {slot}"), CL_MEM_READ_ONLY)?;
            let output = buffer(format!("output {slot}"), CL_MEM_WRITE_ONLY)?;
            Ok(Slot { input, output, pending: None })
        };
        let (upload, compute, download) = (queue("upload")?, queue("compute")?, queue("download")?);
        let program = Program::create_and_build_from_source(&context, SOURCE, "")
            .map_err(|log| anyhow!("the kernel does not build: {log}"))?;
        let kernel = Kernel::create(&program, "scramble")?;
        let launch = Launch::new(device, &kernel, words / VECTOR)?;
        let slots = (0..SLOTS).map(slot).collect::<Result<_>>()?;

        let period: Vec<u32> = (1..=PERIOD as u32).collect();
        let scramble = |word| {
            (0..launch.passes)
                .fold(word, |word: u32, _| (word ^ (word >> 15)).wrapping_mul(0x2c1b3c6d))
        };
        let expected = period.iter().copied().map(scramble).collect::<Vec<_>>().repeat(2);
        let mut source = Pinned::new(&context, period.repeat(words / PERIOD + 1))?;
        let mut results = Pinned::new(&context, vec![0; words * SLOTS])?;
        source.map(&upload)?;
        results.map(&download)?;
        Ok(Self {
            upload,
            compute,
            download,
            kernel,
            launch,
            slots,
            source,
            results,
            expected,
            words,
        })
    }

    /// Enqueues a frame's three stages, each waiting for the one before.
    fn submit(&mut self, frame: usize) -> Result<()> {
        let Slot { input, output, pending } = &mut self.slots[frame % SLOTS];
        // SAFETY: nothing writes the source, and the slot's last frame has been delivered.
        // Both stay mapped until `close`.
        let (source, result) = unsafe {
            let result = self.results.part(frame % SLOTS * self.words, self.words);
            (&*self.source.part(frame * VECTOR % PERIOD, self.words), &mut *result)
        };
        // SAFETY: `source` outlives the transfer, and is as long as the buffer.
        let uploaded =
            unsafe { self.upload.enqueue_write_buffer(input, CL_NON_BLOCKING, 0, source, &[])? };
        self.upload.flush()?;

        let Launch { vectors, share, passes, items, group } = self.launch;
        let mut launch = ExecuteKernel::new(&self.kernel);
        launch.set_global_work_size(items).set_local_work_size(group).set_wait_event(&uploaded);
        // SAFETY: the arguments are the kernel's, and each buffer holds `vectors` vectors.
        let computed = unsafe {
            launch.set_arg(input).set_arg(output).set_arg(&vectors).set_arg(&share);
            launch.set_arg(&passes).enqueue_nd_range(&self.compute)?
        };
        self.compute.flush()?;

        let after = [computed.get()];
        // SAFETY: `result` is not read until `deliver` has waited for this transfer.
        let downloaded = unsafe {
            self.download.enqueue_read_buffer(output, CL_NON_BLOCKING, 0, result, &after)?
        };
        self.download.flush()?;
        *pending = Some((frame, downloaded));
        Ok(())
    }

    /// Waits for the frame in a slot, if there is one, and checks it.
    fn deliver(&mut self, slot: usize) -> Result<()> {
        let Some((frame, downloaded)) = self.slots[slot].pending.take() else { return Ok(()) };
        downloaded.wait()?;
        // SAFETY: the download is complete.
        let result = unsafe { &*self.results.part(slot * self.words, self.words) };
        let expected = &self.expected[frame * VECTOR % PERIOD..][..PERIOD];
        // Reading every word would take the host longer than a GPU takes over the whole frame.
        let mut samples = result.rchunks(PERIOD).step_by(16);
        ensure!(samples.all(|sample| sample == expected), "frame {frame} came back wrong");
        Ok(())
    }

    fn close(self) -> Result<()> {
        self.source.unmap(&self.upload)?;
        self.results.unmap(&self.download)
    }
}

/// A launch that takes about as long as the two transfers, on either kind of device.
#[derive(Clone, Copy)]
struct Launch {
    vectors: u32,
    /// Vectors for each work item.
    share: u32,
    passes: u32,
    items: usize,
    group: usize,
}

impl Launch {
    fn new(device: &Device, kernel: &Kernel, vectors: usize) -> Result<Self> {
        let group = kernel.get_work_group_size(device.id())?.min(64);
        let (groups, passes) = if device.dev_type()? & CL_DEVICE_TYPE_CPU == 0 {
            (vectors.div_ceil(group), 1024)
        } else {
            // A CPU has no copy engines, so half of its cores are left for the transfers.
            let cores = device.max_compute_units()?.div_ceil(2);
            (cores as usize, 16 * cores)
        };
        let items = groups * group;
        let share = vectors.div_ceil(items) as u32;
        Ok(Self { vectors: vectors as u32, share, passes, items, group })
    }
}

/// Host memory that the driver has allocated, which a GPU can copy while it computes.
struct Pinned {
    buffer: Buffer<u32>,
    mapped: *mut u32,
}

impl Pinned {
    fn new(context: &Context, mut words: Vec<u32>) -> Result<Self> {
        let flags = CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;
        // SAFETY: the driver copies `words` before it returns.
        let buffer =
            unsafe { Buffer::create(context, flags, words.len(), words.as_mut_ptr().cast())? };
        Ok(Self { buffer, mapped: null_mut() })
    }

    fn map(&mut self, queue: &CommandQueue) -> Result<()> {
        let (flags, size, mut start) =
            (CL_MAP_READ | CL_MAP_WRITE, self.buffer.size()?, null_mut());
        // SAFETY: the range is the whole buffer.
        unsafe {
            queue.enqueue_map_buffer(&self.buffer, CL_BLOCKING, flags, 0, size, &mut start, &[])?
        };
        self.mapped = start.cast();
        Ok(())
    }

    fn part(&self, first: usize, words: usize) -> *mut [u32] {
        std::ptr::slice_from_raw_parts_mut(self.mapped.wrapping_add(first), words)
    }

    fn unmap(self, queue: &CommandQueue) -> Result<()> {
        // SAFETY: this is the pointer that `map` got, and nothing uses it any more.
        unsafe { queue.enqueue_unmap_mem_object(self.buffer.get(), self.mapped.cast(), &[])? };
        Ok(queue.finish()?)
    }
}
