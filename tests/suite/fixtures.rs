//! Traces that earlier versions wrote give the results that they gave. `tests/fixtures/README.md`
//! says what each holds.

use crate::support::snapshot::assert_snapshot;
use crate::support::{TraceFile, text};
use serde_json::Value;

/// A fixture, with what to ask `why` and `whatif` about.
pub struct Fixture {
    pub name: &'static str,
    pub command: &'static str,
    pub scaled: &'static str,
    pub wait: &'static str,
}

macro_rules! fixtures {
    ($($test:ident: $name:literal $command:literal $scaled:literal $wait:literal,)*) => {
        pub const ALL: &[Fixture] = &[$($test::FIXTURE),*];
        $(mod $test {
            pub const FIXTURE: super::Fixture =
                super::Fixture { name: $name, command: $command, scaled: $scaled, wait: $wait };

            #[test]
            fn gives_what_it_gave() {
                FIXTURE.compare();
            }
        })*
    };
}

fixtures! {
    everything: "version-1" "q0#5" "add_one" "everything.c:54",
    nvidia_user_event: "nvidia-user-event" "q0#5" "add_one" "everything.c:54",
    nvidia_semaphores: "nvidia-semaphores" "q1#1" "fill" "case.h:119",
    crash: "crash" "q0#10" "fill" "case.h:119",
    hang: "hang" "q1#0" "fill" "user_event_hang.c:36",
    children: "children" "q0#3" "fill" "case.h:119",
    sampled: "sampled" "q1#19" "add_one" "ticks.c:26",
    annotated: "annotated" "q1#1" "fill" "annotated.c:26",
    host_data: "host-data" "q0#2" "write" "host_data_reuse.c:29",
}

impl Fixture {
    /// The trace, with another beside it for `diff`.
    pub fn open(&self) -> TraceFile {
        TraceFile::fixture(self.name).beside("other.clweave", &TraceFile::fixture("version-1"))
    }

    /// The commands that have both a text and a JSON form.
    pub fn questions(&self) -> [String; 6] {
        [
            "report".into(),
            "check".into(),
            format!("why {}", self.command),
            format!("whatif --scale {}=0.5", self.scaled),
            format!("whatif --without-wait {}", self.wait),
            "diff other.clweave --fail-over 5".into(),
        ]
    }

    fn compare(&self) {
        let (file, questions) = (self.open(), self.questions());
        let results = [
            ("text", file.transcript(&questions)),
            ("json", file.transcript(&questions.map(|line| line + " --json"))),
            ("exports", exports(&file)),
        ];
        for (form, result) in results {
            assert_snapshot(&format!("fixtures/{}-{form}", self.name), &result);
        }
    }
}

/// A long output as its length, its checksum and its first rows.
fn digest(name: &str, rows: &[String], shown: usize) -> String {
    let checksum = crc32fast::hash(rows.join("\n").as_bytes());
    let first: String = rows.iter().take(shown).map(|row| format!("  {row}\n")).collect();
    format!("{name}: {} rows, checksum {checksum:08x}\n{first}", rows.len())
}

fn digest_json(format: &str, mut document: Value) -> String {
    document.sort_all_objects();
    let entry = |(key, value): (&String, &Value)| match value.as_array() {
        Some(list) => {
            let rows: Vec<_> = list.iter().map(Value::to_string).collect();
            digest(&format!("{format} {key}"), &rows, 2)
        }
        None => format!("{format} {key}: {value}\n"),
    };
    document.as_object().unwrap().iter().map(entry).collect()
}

fn exports(file: &TraceFile) -> String {
    let lines = |bytes: &[u8]| text(bytes).lines().map(String::from).collect::<Vec<_>>();
    let mut all = digest_json("json", file.export());
    all += &digest_json("chrome", file.json("export", &["--format", "chrome"]));
    all += &digest("dot", &lines(&file.run("export", &["--format", "dot"]).stdout), 0);
    let perfetto = file.run("export", &["--format", "perfetto"]).stdout;
    all += &format!(
        "perfetto: {} bytes, checksum {:08x}\n",
        perfetto.len(),
        crc32fast::hash(&perfetto)
    );

    // The tables hold the trace's path as it was given.
    file.transcript(&["export --format csv -o tables"]);
    let tables = file.folder.path().join("tables").read_dir().unwrap();
    let mut tables: Vec<_> = tables.map(|table| table.unwrap().path()).collect();
    tables.sort();
    for table in tables {
        let name = table.file_name().unwrap().to_str().unwrap();
        all += &digest(name, &lines(&std::fs::read(&table).unwrap()), 2);
    }
    all
}
