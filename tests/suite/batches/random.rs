//! Seeded scenarios with every kind of call, and with faults.

use fastrand::Rng;

const OBJECTS: &str = "
q0 = clCreateCommandQueue @app.c:1
q1 = clCreateCommandQueue @app.c:2
q2 = clCreateCommandQueue CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE @app.c:3
k0 = clCreateKernel arguments=const,write_only @app.c:4
k1 = clCreateKernel arguments=global,global @app.c:5
array h0
array h1
array h2
";

const BUFFERS: usize = 5;

struct Writer {
    rng: Rng,
    text: String,
    /// The events that the program holds.
    events: Vec<String>,
    names: usize,
}

impl Writer {
    /// Each sort of call comes from a few lines, so that findings repeat.
    fn call(&mut self, text: &str, sort: usize) {
        self.text += &format!("{text} @app.c:{}\n", 10 * sort + self.rng.usize(..2));
    }

    fn pick(&mut self, prefix: &str, count: usize) -> String {
        format!("{prefix}{}", self.rng.usize(..count))
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn create(&mut self, buffer: &str) {
        let flags = ["", "", "", "CL_MEM_READ_ONLY", "CL_MEM_ALLOC_HOST_PTR"][self.rng.usize(..5)];
        self.call(&format!("{buffer} = clCreateBuffer size=4096 {flags}"), 1);
    }

    fn enqueue(&mut self, text: &str, sort: usize) {
        let listed = self.rng.choice(&self.events).filter(|_| self.rng.bool()).cloned();
        let text = format!("{text} {} runs={}us", listed.unwrap_or_default(), self.rng.u32(1..40));
        if self.rng.u8(..3) > 0 {
            return self.call(&text, sort);
        }
        let event = self.name("e");
        self.call(&format!("{event} = {text}"), sort);
        self.events.push(event);
    }

    fn step(&mut self) {
        let (queue, kernel) = (self.pick("q", 3), self.pick("k", 2));
        let [buffer, other] = [(); 2].map(|()| self.pick("b", BUFFERS));
        let (array, blocking) = (self.pick("h", 3), ["", "blocking"][self.rng.usize(..2)]);
        let event = self.rng.choice(&self.events).cloned();
        match (self.rng.usize(..24), event) {
            (0..=4, _) => {
                self.call(&format!("clSetKernelArg {kernel} {buffer} arg_index=0"), 2);
                self.call(&format!("clSetKernelArg {kernel} {other} arg_index=1"), 2);
                self.enqueue(&format!("clEnqueueNDRangeKernel {queue} {kernel}"), 3);
            }
            (5 | 6, _) => self
                .enqueue(&format!("clEnqueueWriteBuffer {queue} {buffer} {array} {blocking}"), 4),
            (7 | 8, _) => {
                self.enqueue(&format!("clEnqueueReadBuffer {queue} {buffer} {array} {blocking}"), 5)
            }
            (9, _) => self.enqueue(&format!("clEnqueueFillBuffer {queue} {buffer}"), 6),
            (10, _) => self.enqueue(&format!("clEnqueueBarrierWithWaitList {queue}"), 7),
            (11, _) => {
                let at = self.name("p");
                let flag = ["CL_MAP_READ", "CL_MAP_WRITE"][self.rng.usize(..2)];
                self.call(
                    &format!("clEnqueueMapBuffer {queue} {buffer} blocking {flag} pointer={at}"),
                    8,
                );
                if self.rng.u8(..8) > 0 {
                    self.enqueue(&format!("clEnqueueUnmapMemObject {queue} {buffer} {at}"), 9);
                }
            }
            (12, _) => {
                if self.rng.u8(..4) > 0 {
                    self.call(&format!("clReleaseMemObject {buffer}"), 10);
                }
                self.create(&buffer);
            }
            (13, _) => {
                let gate = self.name("u");
                self.call(&format!("{gate} = clCreateUserEvent"), 11);
                self.call(&format!("clEnqueueFillBuffer {queue} {buffer} {gate} runs=5us"), 12);
                self.call(&format!("clEnqueueFillBuffer q2 {other} runs=5us"), 13);
                self.call(&format!("clSetUserEventStatus {gate}"), 14);
                self.call(&format!("clReleaseEvent {gate}"), 15);
            }
            (14, _) => self.call(&format!("clEnqueueFillBuffer {queue} {buffer} result=-30"), 16),
            (15, _) => self.call(&format!("clEnqueueBarrier {queue}"), 17),
            (16, _) => self.call(&format!("clFlush {queue}"), 18),
            (17 | 18, Some(event)) => self.call(&format!("clWaitForEvents {event}"), 19),
            (19 | 20, Some(event)) => {
                self.call(&format!("clReleaseEvent {event}"), 20);
                self.events.retain(|it| *it != event);
            }
            _ => self.call(&format!("clFinish {queue}"), 21),
        }
    }
}

pub fn text(seed: u64, steps: usize) -> String {
    let rng = Rng::with_seed(seed);
    let mut writer = Writer { rng, text: OBJECTS.into(), events: Vec::new(), names: 0 };
    (0..BUFFERS).for_each(|buffer| writer.create(&format!("b{buffer}")));
    (0..steps).for_each(|_| writer.step());
    writer.text + if seed.is_multiple_of(2) { "exit 0 leaking" } else { "" }
}
