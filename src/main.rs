//! The `clweave` command.

fn main() -> std::process::ExitCode {
    clweave::run_command_line()
}
