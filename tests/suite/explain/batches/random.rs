//! Random programs with phases, as scenarios.

use fastrand::Rng;
use std::fmt::Write;

/// One round of a start-up. It does not block, since only a short call pins a clock exactly.
pub const LOAD: &str = "input = clCreateBuffer size=1000000
clEnqueueWriteBuffer first input runs=2ms @app.c:3
clFinish first @app.c:4
";

/// One line of a loop's body. A length in it varies from round to round.
struct Line {
    text: String,
    microseconds: u32,
}

/// The body of a loop on two queues, whose lines begin at some number.
fn body(random: &mut Rng, queues: [&str; 2], first_line: usize) -> Vec<Line> {
    let event = format!("event{first_line}");
    let mut texts =
        vec![format!("{event} = clEnqueueNDRangeKernel {} slow runs=LENGTH", queues[0])];
    for _ in 0..random.usize(1..6) {
        let queue = queues[random.usize(..2)];
        texts.push(match random.u8(..10) {
            0 => format!("clEnqueueNDRangeKernel {queue} quick runs=LENGTH"),
            1 => format!("clEnqueueNDRangeKernel {queue} quick {event} runs=LENGTH"),
            2 => format!("clEnqueueWriteBuffer {queue} b runs=LENGTH"),
            3 => format!("clEnqueueReadBuffer {queue} a blocking runs=LENGTH"),
            4 => format!("clEnqueueMarkerWithWaitList {queue} {event}"),
            5 => format!("clFinish {queue}"),
            6 => format!("clWaitForEvents {event}"),
            7 => format!("clFlush {queue}"),
            _ => "work LENGTH".into(),
        });
    }
    let line = |(text, number): (String, usize)| Line {
        text: if text.starts_with("work") { text } else { format!("{text} @app.c:{number}") },
        microseconds: random.u32(50..3_000),
    };
    texts.into_iter().zip(first_line..).map(line).collect()
}

/// A loop, unrolled, in which now and then a round is slow.
fn rounds(random: &mut Rng, queues: [&str; 2], first_line: usize, indent: &str) -> String {
    let (body, is_marked) = (body(random, queues, first_line), random.u8(..5) == 0);
    let (mut text, inner) = (String::new(), if is_marked { "    " } else { "" });
    for _ in 0..random.usize(40..120) {
        if is_marked {
            writeln!(text, "{indent}range step{first_line}").unwrap();
        }
        let factor = if random.u8(..30) == 0 { 8.0 } else { 1.0 };
        for Line { text: line, microseconds } in &body {
            let length = f64::from(*microseconds) * factor * (0.9 + random.f64() / 5.0);
            let line = line.replace("LENGTH", &format!("{}ns", (length * 1e3) as u64));
            writeln!(text, "{indent}{inner}{line}").unwrap();
        }
    }
    for (queue, number) in queues.iter().zip(first_line + 8..) {
        writeln!(text, "{indent}clFinish {queue} @app.c:{number}").unwrap();
    }
    text
}

/// It uses the objects that all of these tests have.
pub fn program(seed: u64) -> String {
    let (random, mut text) = (&mut Rng::with_seed(seed), String::new());
    for _ in 0..[0, 2, 90][random.usize(..3)] {
        text += LOAD;
    }
    let has_worker = random.u8(..4) == 0;
    if has_worker {
        text += "third = clCreateCommandQueue\nthread worker\n";
        text += &rounds(random, ["third"; 2], 100, "    ");
    }
    for phase in 1..=random.usize(1..3) {
        text += &rounds(random, ["first", "second"], 20 * phase, "");
        text += ["", "work 80ms\n"][random.usize(..2)];
    }
    if has_worker {
        text += "join worker\n";
    }
    text + "clEnqueueReadBuffer first a blocking runs=5ms @app.c:90\n"
}
