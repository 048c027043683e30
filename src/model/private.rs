//! What the program was given, as against what it did. It may hold secrets.

use super::Model;
use crate::trace::file_name;

const LEFT_OUT: &str = "(left out; see --with-arguments)";

/// The arguments of OpenCL calls that hold the program's own data, by their names in the API table.
const DATA: [&str; 3] = ["options", "arg_value", "param_value"];

impl Model {
    /// Drops command lines but for the program's name, build options, the values of kernel
    /// arguments, and the driver's messages and build logs, which may quote those or a source. Whatever is then made from the
    /// model cannot hold them, so call this before writing a page or an export for others.
    pub(crate) fn forget_arguments(&mut self) {
        for process in &mut self.processes {
            // A program that sets its title makes one word of its whole command line.
            let program = process.argv.first().and_then(|word| word.split(" -").next());
            process.argv = Vec::from_iter(program.map(|path| file_name(path).into()));
        }
        for (name, value) in self.failures.iter_mut().flat_map(|failure| &mut failure.arguments) {
            if DATA.contains(name) && value != "NULL" {
                *value = LEFT_OUT.into();
            }
        }
        for answer in self.failures.iter_mut().flat_map(|failure| &mut failure.answers) {
            if answer.name == opencl_sys::CL_PROGRAM_BUILD_LOG {
                (answer.text, answer.numbers) = (LEFT_OUT.into(), Vec::new());
            }
        }
        for message in self.callbacks.iter_mut().filter_map(|callback| callback.message.as_mut()) {
            *message = LEFT_OUT.into();
        }
    }
}
