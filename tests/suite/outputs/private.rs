//! Secrets are planted in a run, and looked for in the decoded outputs.

use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::io::Read;

const SECRETS: &str = "programs/view/secrets.c";
const TOKEN: &str = "hunter2token";
const OPTION: &str = "hunter2build";
const VALUE: &str = "5ec2e7c0ffee1234";

/// The page's markup, and all of its data inflated.
pub fn page(run: &Recording, options: &[&str]) -> String {
    inflated(text(
        &run.run("view", &[&["--no-open", "-o", "/dev/stdout"], options].concat()).stdout,
    ))
}

pub fn inflated(html: String) -> String {
    let mut data = Vec::new();
    for chunk in html.lines().filter(|line| line.starts_with("<script type=text/plain")) {
        let packed = BASE64_STANDARD.decode(chunk.split(['>', '<']).nth(2).unwrap()).unwrap();
        flate2::read::ZlibDecoder::new(&packed[..]).read_to_end(&mut data).unwrap();
    }
    html + &text(&data)
}

/// Every format keeps text as plain UTF-8.
fn export(run: &Recording, format: &str, options: &[&str]) -> String {
    text(&run.run("export", &[&["--format", format], options].concat()).stdout)
}

#[track_caller]
fn assert_shares(run: &Recording, options: &[&str], secret: &str, expected: [bool; 4]) {
    let [perfetto, chrome, dot] = ["perfetto", "chrome", "dot"].map(|it| export(run, it, options));
    let outputs = [page(run, options), perfetto, chrome, dot];
    assert!(outputs.iter().all(|output| output.contains("leaky")), "an output is missing");
    assert_eq!(outputs.map(|output| output.contains(secret)), expected, "{secret} {options:?}");
}

#[test]
fn arguments_options_and_values_are_shared_only_when_asked() {
    let run = record(Driver::Pocl, SECRETS, &[&format!("--token={TOKEN}")]).succeeded();
    for (secret, asked) in [
        (TOKEN, [true, true, false, false]),
        (OPTION, [true, false, false, false]),
        (VALUE, [true, false, false, false]),
    ] {
        assert_shares(&run, &[], secret, [false; 4]);
        assert_shares(&run, &["--with-arguments"], secret, asked);
    }
    assert!(page(&run, &[]).contains("arg_index = 99, arg_size = 8, arg_value = (left out"));
    assert!(export(&run, "json", &[]).contains(TOKEN));
    let check = text(&run.run("check", &[]).stdout);
    assert!(check.contains(OPTION) && check.contains(VALUE), "{check}");
}

#[test]
fn a_drivers_message_may_quote_anything() {
    let fails = [("TEST_DRIVER_COMMANDS", "leaky=fail")];
    let run = record_with(Driver::Test, &[], &fails, program(SECRETS), &["listen"]).succeeded();
    let message = "test driver: a command failed";
    assert_shares(&run, &[], message, [false; 4]);
    assert_shares(&run, &["--with-arguments"], message, [true, true, true, false]);
}

#[test]
fn a_command_line_in_one_word_is_cut_too() {
    let script = format!(r#"exec -a "app --token=a/{TOKEN}" "$0""#);
    let secrets = program(SECRETS);
    let run =
        record_with(Driver::Test, &[], &[], "bash", &["-c", &script, secrets.to_str().unwrap()]);
    assert!(export(&run, "json", &[]).contains(TOKEN));
    assert_shares(&run, &[], TOKEN, [false; 4]);
}
