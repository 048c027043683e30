//! The timeline of a million commands: its size, and the time to open it and to draw a frame.
//! `web/tools/bench.js` does the work in Chromium; this hands it a release build.

use std::process::Command;

fn main() {
    for (program, arguments) in [("npm", &["ci", "--silent"][..]), ("node", &["tools/bench.js"])] {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/web"));
        let status = command.env("CLWEAVE", env!("CARGO_BIN_EXE_clweave")).status();
        assert!(status.is_ok_and(|status| status.success()), "{program} failed; run scripts/setup");
    }
}
