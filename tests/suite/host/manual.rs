//! Help, completions and the man page.

use super::assert_has;
use crate::support::{CLWEAVE, succeed};
use std::process::Command;

const COMMANDS: [&str; 14] = [
    "record",
    "report",
    "why",
    "whatif",
    "check",
    "calls",
    "diff",
    "view",
    "export",
    "doctor",
    "demo",
    "shim-path",
    "completions",
    "man",
];

fn clweave(arguments: &[&str]) -> String {
    succeed(Command::new(CLWEAVE).args(arguments))
}

#[test]
fn every_help_has_examples() {
    let help = clweave(&["--help"]);
    assert_has(&help, &[&COMMANDS[..], &["Examples:"]].concat());
    for command in COMMANDS {
        let help = clweave(&[command, "--help"]);
        assert_has(help.split_once("Examples:").unwrap().1, &[&format!("clweave {command}")]);
    }
}

#[test]
fn bash_completes_commands_options_and_metrics() {
    let complete = |line: &str| {
        let script = r#"eval "$("$0" completions bash)"
            COMP_WORDS=(clweave $1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _clweave clweave "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo -n "${COMPREPLY[*]}""#;
        succeed(Command::new("bash").args(["-c", script, CLWEAVE, line]))
    };
    assert_eq!(complete("doc"), "doctor");
    assert_eq!(complete("pro"), "");
    assert_eq!(complete("record --cpu"), "--cpu-metrics");
    assert_eq!(complete("record --cpu-metrics cpu"), "cpu-time");
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert_has(&clweave(&["completions", shell]), &["cpu-metrics"]);
    }
}

#[test]
fn the_man_page_has_every_command() {
    let page = clweave(&["man"]);
    for command in COMMANDS {
        assert_has(&page, &[&format!(".SH \"CLWEAVE {}\"", command.to_uppercase())]);
    }
    assert_has(
        &page,
        &[".TH clweave 1", r"\-\-cpu\-metrics", "EXIT STATUS", r"clweave record \-\- ./app"],
    );
    assert!(!page.contains("PROBE") && !page.contains('\x1b'));
}
