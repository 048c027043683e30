//! Where a program may order or do work that its trace does not show.

use super::{CallId, CommandId};

/// Each list is in order.
#[derive(Debug, Clone, Default)]
pub struct Unseen {
    /// The functions that the program looked up, and that are not recorded.
    pub functions: Vec<Unrecorded>,
    /// The commands that another API or device may wait for.
    pub signals: Vec<CommandId>,
    /// The commands that may wait for another API or device.
    pub waits: Vec<CommandId>,
    /// The blocking frees that may also have waited for a command whose memory is not known.
    pub frees: Vec<CallId>,
}

/// A function whose calls are not in the trace. Only its name tells what it may do.
#[derive(Debug, Clone)]
pub struct Unrecorded {
    /// Its first look-up in any process, since a forked child keeps the address.
    pub lookup: CallId,
    /// Its C name.
    pub name: String,
}

impl Unrecorded {
    /// Whether a function is known to give no order and no object. Khronos's extension loader
    /// looks all these up, whatever the program calls.
    pub fn is_inert(name: &str) -> bool {
        const STARTS: [&str; 12] = [
            // These only fill a command buffer, whose memory is never known.
            "clCommand",
            "clUpdateMutableCommands",
            "clCancelCommands",
            "clTerminateContext",
            "clSetContentSizeBuffer",
            "clSetPerfHint",
            "clLogMessages",
            "clIcd",
            "clGetICDLoaderInfo",
            "clGetLayerInfo",
            "clInitLayer",
            "clDeinitLayer",
        ];
        STARTS.iter().any(|start| name.starts_with(start))
    }

    /// Whether it may enqueue, flush, wait, or change what a launch touches.
    fn may_do_work(&self) -> bool {
        const HARMLESS: [&str; 4] = ["clGet", "clCreate", "clRetain", "clRelease"];
        !Self::is_inert(&self.name) && !HARMLESS.iter().any(|start| self.name.starts_with(start))
    }

    /// Whether it may end the life of an object.
    pub fn may_release(&self) -> bool {
        self.name.starts_with("clRelease") || self.name.contains("Free")
    }
}

impl Unseen {
    /// The functions that may enqueue, flush, wait, or change what a launch touches.
    pub fn working(&self) -> impl Iterator<Item = &Unrecorded> {
        self.functions.iter().filter(|function| function.may_do_work())
    }

    /// Those of them that the program may have called before a call.
    pub fn working_before(&self, call: CallId) -> impl Iterator<Item = &Unrecorded> {
        self.working().take_while(move |function| function.lookup < call)
    }
}
