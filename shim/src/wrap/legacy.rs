//! `--translate-legacy`: runs the OpenCL 1.1 marker calls as their 1.2 forms.

use crate::call::Call;
use crate::wire::Function::*;
use opencl_sys::{CL_INVALID_EVENT, CL_INVALID_EVENT_WAIT_LIST};

/// The call that the program made.
#[derive(Clone, Copy)]
pub struct Original {
    /// The old wait refuses an empty list, which the new barrier takes for "everything".
    pub lacks_list: bool,
}

/// Turns a legacy call into its replacement, if the loader has that.
pub fn translate(call: &mut Call) -> Option<Original> {
    let [_, second, third, ..] = call.arguments;
    let (replacement, arguments) = match call.function {
        clEnqueueMarker => (clEnqueueMarkerWithWaitList, [0, 0, second]),
        clEnqueueBarrier => (clEnqueueBarrierWithWaitList, [0, 0, 0]),
        clEnqueueWaitForEvents => (clEnqueueBarrierWithWaitList, [second, third, 0]),
        _ => return None,
    };
    call.target = call.route.target(replacement)?;
    call.arguments[1..4].copy_from_slice(&arguments);
    let function = std::mem::replace(&mut call.function, replacement);
    let lacks_list = function == clEnqueueWaitForEvents && (second as u32 == 0 || third == 0);
    Some(Original { lacks_list })
}

impl Original {
    /// Gives the result in the old call's terms.
    pub fn translate_result(self, call: &mut Call) {
        if call.result == CL_INVALID_EVENT_WAIT_LIST {
            call.answer(CL_INVALID_EVENT);
        }
    }
}
