//! The slow programs, and the cure that each one's mended form applies.

/// A file of `tests/cases` or `tests/apps` in one mode. Its other form is the mode `mended`.
pub struct Program {
    pub file: &'static str,
    pub mode: Option<&'static str>,
    pub cure: &'static str,
    /// Whether it is only worth running on a GPU.
    pub needs_gpu: bool,
}

impl Program {
    pub fn stem(&self) -> &'static str {
        self.file.split_once('.').map_or(self.file, |(stem, _)| stem)
    }

    pub fn name(&self) -> String {
        self.mode.map_or(self.stem().into(), |mode| format!("{}-{mode}", self.stem()))
    }

    pub fn is_python(&self) -> bool {
        self.file.ends_with(".py")
    }

    const fn mode(self, mode: &'static str) -> Self {
        Self { mode: Some(mode), ..self }
    }

    const fn on_gpu(self) -> Self {
        Self { needs_gpu: true, ..self }
    }
}

const fn slow(file: &'static str, cure: &'static str) -> Program {
    Program { file, mode: None, cure, needs_gpu: false }
}

pub const PROGRAMS: &[Program] = &[
    slow("needless_finish.c", "remove-wait"),
    slow("ordering_finish.c", "use-events"),
    slow("backed_up_waits.py", "wait-later"),
    slow("early_read.c", "wait-later"),
    slow("one_staging.c", "double-buffer"),
    slow("dropped_event.py", "keep-event"),
    slow("devices_in_turn.c", "run-together"),
    slow("one_queue.c", "run-together"),
    slow("late_flush.c", "flush"),
    slow("pageable.c", "pin-memory").on_gpu(),
    slow("round_trips.c", "pin-memory").on_gpu(),
    slow("cold_destination.c", "reuse-host-memory"),
    slow("write_map.c", "invalidate-map").on_gpu(),
    slow("row_writes.c", "batch-transfers"),
    slow("row_writes.c", "batch-transfers").mode("async"),
    slow("small_reads.c", "batch-transfers"),
    slow("same_upload.c", "upload-once"),
    slow("same_upload.c", "upload-once").mode("create"),
    slow("rebuild_loop.c", "build-once"),
    slow("rebuild_loop.c", "build-once").mode("context"),
    slow("fresh_objects.c", "reuse-objects"),
    slow("fresh_objects.c", "reuse-objects").mode("queue").on_gpu(),
    slow("narrow_groups.c", "work-group-size").on_gpu(),
    slow("narrow_groups.c", "work-group-size").mode("eight").on_gpu(),
    slow("few_items.c", "more-work-items"),
    slow("tiny_launches.c", "fewer-launches"),
    slow("backlog.c", "bound-backlog"),
    slow("plain_costs.c", "speed-up-kernel").mode("kernel"),
    slow("plain_costs.c", "speed-up-host").mode("host"),
    slow("plain_costs.c", "move-less").mode("read"),
];
