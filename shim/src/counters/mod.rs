//! Reads a thread's CPU counters. The shim and clweave both compile this, so that what is tried
//! before a program starts is what runs inside it.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod perf;

#[cfg(target_os = "linux")]
pub use linux::Reader;

/// Why a counter has no value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Fault {
    /// The system refused, with this error number.
    Refused(i32),
    /// The processor did not count for the whole time.
    Displaced,
    /// The program closed the counter's file descriptor.
    Closed,
    /// The counter would take a file descriptor that the program may need.
    FewDescriptors,
    /// The thread was gone before it could be read.
    Gone,
    /// This system has no such counter.
    #[cfg(not(target_os = "linux"))]
    Unsupported,
}

impl Fault {
    #[cfg(target_os = "linux")]
    fn last() -> Self {
        Self::Refused(std::io::Error::last_os_error().raw_os_error().unwrap_or(0))
    }
}

/// Windows has no perf events, and counts a thread's time in ticks too long to explain a gap.
#[cfg(not(target_os = "linux"))]
pub struct Reader(usize);

#[cfg(not(target_os = "linux"))]
impl Reader {
    pub fn open(counters: &[crate::wire::Counter]) -> Self {
        Self(counters.len())
    }

    pub fn read(&self, each: impl FnMut(Result<u64, Fault>)) {
        std::iter::repeat_n(Err(Fault::Unsupported), self.0).for_each(each);
    }
}
