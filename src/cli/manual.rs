//! `clweave man` and `clweave completions`, both made from the definitions behind `--help`.

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use std::io::Write;
use std::process::ExitCode;

pub const MAN_EXAMPLES: &str = "Examples:
  clweave man | man -l -
  clweave man > ~/.local/share/man/man1/clweave.1";

const EXIT_STATUS: &str = "record exits as the program did. If SIGINT, SIGQUIT, SIGTERM or SIGHUP ended it, record \
    dies by that signal; for any other it exits with 128 plus the signal. It exits with 2 if the trace \
    cannot be written or its logs were removed. \
    check exits with 1 on an error-level finding, and diff when the run grew past the limit. \
    Short of that, check exits with 2 if the trace is empty or incomplete or its PROGRAM failed, and diff --fail-over \
    does if the runs are not comparable or too noisy to judge. \
    Wrong usage, a refused option and an unreadable trace give 2. Otherwise the status is 0.";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(clweave completions bash)
  clweave completions zsh > ~/.zfunc/_clweave
  clweave completions fish > ~/.config/fish/completions/clweave.fish")]
pub struct Completions {
    /// The shell to write them for
    shell: Shell,
}

fn visible_commands(all: &Command) -> impl Iterator<Item = &Command> {
    all.get_subcommands().filter(|command| !command.is_hide_set())
}

pub fn completions(Completions { shell }: Completions, all: &Command) -> Result<ExitCode> {
    // clap_complete would offer the hidden commands, and panic on a closed pipe.
    let command = Command::new("clweave").version(env!("CARGO_PKG_VERSION"));
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut command.subcommands(visible_commands(all)),
        "clweave",
        &mut script,
    );
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

/// One page, with a section for each command.
pub fn man(all: Command) -> Result<ExitCode> {
    let mut all = all.disable_help_subcommand(true);
    all.build();
    let out = &mut std::io::stdout().lock();
    let page = Man::new(all.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    write_examples(&all, "SH", out)?;
    for command in visible_commands(&all) {
        let about = command.get_long_about().or(command.get_about()).unwrap_or_default();
        let title = format!("CLWEAVE {}", command.get_name().to_uppercase());
        Roff::new()
            .control("SH", [title.as_str()])
            .text([roman(about.to_string())])
            .to_writer(out)?;
        let (part, mut sections) = (Man::new(command.clone()), Vec::new());
        part.render_synopsis_section(&mut sections)?;
        part.render_options_section(&mut sections)?;
        out.write_all(String::from_utf8(sections)?.replace("\n.SH ", "\n.SS ").as_bytes())?;
        write_examples(command, "SS", out)?;
    }
    Roff::new().control("SH", ["EXIT STATUS"]).text([roman(EXIT_STATUS)]).to_writer(out)?;
    Ok(ExitCode::SUCCESS)
}

/// The lines that follow `Examples:` at the end of a command's help.
fn examples(command: &Command) -> Vec<String> {
    let help = command.get_after_help().unwrap_or_default().to_string();
    let lines = help.lines().skip_while(|line| *line != "Examples:").skip(1);
    lines.map(|line| line.trim().into()).collect()
}

fn write_examples(command: &Command, heading: &str, out: &mut dyn Write) -> std::io::Result<()> {
    let mut roff = Roff::new();
    roff.control(heading, ["EXAMPLES"]).control("EX", []);
    for line in examples(command) {
        roff.text([roman(line)]);
    }
    roff.control("EE", []).to_writer(out)
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::CommandFactory;

    #[test]
    fn every_command_has_examples_that_parse() {
        let all = crate::cli::Cli::command();
        for command in visible_commands(&all).chain([&all]) {
            let lines = examples(command);
            let typed: Vec<_> =
                lines.iter().filter_map(|it| Some(&it[it.find("clweave ")?..])).collect();
            assert!(!typed.is_empty(), "{} has no example", command.get_name());
            for line in typed {
                // A remark follows two spaces.
                let own = line.split("  ").flat_map(|it| it.split([')', '>', '|'])).next().unwrap();
                let parsed = all.clone().try_get_matches_from(shlex::split(own).unwrap());
                parsed.unwrap_or_else(|error| panic!("{line}\n{error}"));
            }
        }
    }
}
