//! `--translate-legacy`: runs the OpenCL 1.1 marker calls as their 1.2 forms.

use crate::arguments::Arguments;
use crate::call::Call;
use crate::wire::{Function::*, Object, Role};
use opencl_sys::{CL_INVALID_EVENT, CL_INVALID_EVENT_WAIT_LIST};

/// Whether this is an old call that a driver must refuse with `CL_INVALID_VALUE`. Its 1.2 form would
/// not be: that needs no event, and takes an empty list for "everything".
#[inline(always)]
pub fn is_invalid(arguments: &Arguments) -> bool {
    match arguments.function() {
        clEnqueueMarker => arguments.event_out().is_null(),
        clEnqueueWaitForEvents => arguments.words(Role::List(Object::Event)).len() == 0,
        _ => false,
    }
}

/// Gives the result of a 1.2 form in the old call's terms.
pub fn translate_result(call: &mut Call) {
    if call.result == CL_INVALID_EVENT_WAIT_LIST {
        call.answer(CL_INVALID_EVENT);
    }
}
