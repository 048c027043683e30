//! Small questions to the system.

use std::ffi::CStr;

/// Puts `errno` back when dropped, so that the shim's own system calls leave no mark.
pub struct Errno(i32);

impl Errno {
    #[inline]
    pub fn keep() -> Self {
        // SAFETY: the thread's own `errno`.
        Self(unsafe { *libc::__errno_location() })
    }
}

impl Drop for Errno {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { *libc::__errno_location() = self.0 }
    }
}

/// Nanoseconds since the machine started, the time that it spent suspended included.
pub fn since_boot() -> u64 {
    super::machine::read_clock(libc::CLOCK_BOOTTIME)
}

/// Whether the kernel vouches for the cycle counter. It checks that the cores agree and that the
/// rate holds, and keeps time by something slower if not, whatever the processor promises.
pub fn trusts_counter() -> Option<bool> {
    let read = |name| {
        let path = format!("/sys/devices/system/clocksource/clocksource0/{name}_clocksource");
        std::fs::read_to_string(path).unwrap_or_default()
    };
    let is_listed = || read("available").split_whitespace().any(|name| name == "tsc");
    match read("current").trim() {
        "tsc" | "arch_sys_counter" => Some(true),
        // A guest may prefer its hypervisor's clock to a counter that it has no quarrel with.
        "kvm-clock" | "xen" | "hyperv_clocksource_tsc_page" if is_listed() => None,
        _ => Some(false),
    }
}

/// The system's id for this thread, and its pthread id.
pub fn thread_ids() -> (u64, u64) {
    // SAFETY: neither call has a precondition.
    unsafe { (libc::syscall(libc::SYS_gettid) as u64, libc::pthread_self()) }
}

pub fn own_thread_name() -> Vec<u8> {
    let mut name = [0_u8; 17];
    // SAFETY: the kernel writes at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_bytes().into()
}

pub fn thread_name(tid: u64) -> Option<Vec<u8>> {
    let mut line = std::fs::read(format!("/proc/self/task/{tid}/comm")).ok()?;
    line.pop();
    Some(line)
}

pub fn command_line() -> Vec<Vec<u8>> {
    let line = std::fs::read("/proc/self/cmdline").unwrap_or_default();
    line.split_inclusive(|&byte| byte == 0)
        .map(|word| word.strip_suffix(&[0]).unwrap_or(word).into())
        .collect()
}

/// The line of `/proc/self/maps` that covers an address, from its rights on.
pub(super) fn mapping_at(maps: &[u8], address: usize) -> Option<&[u8]> {
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let space = line.iter().position(|&byte| byte == b' ')?;
        let (start, end) = str::from_utf8(&line[..space]).ok()?.split_once('-')?;
        let [start, end] = [start, end].map(|text| usize::from_str_radix(text, 16).ok());
        (start?..end?).contains(&address).then_some(&line[space + 1..])
    })
}

/// Stores words in tables of function addresses, which are often read-only. A word that cannot be
/// stored stays as it is.
pub(super) fn overwrite(words: &[(usize, usize)]) {
    let maps = if words.is_empty() {
        Vec::new()
    } else {
        std::fs::read("/proc/self/maps").unwrap_or_default()
    };
    let rights_at = |address| str::from_utf8(mapping_at(&maps, address)?.get(..3)?).ok();
    // SAFETY: no precondition.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    for &(address, word) in words {
        // SAFETY: the callers pass aligned slots of live tables, and the page gets its rights back.
        let (protect, store) = unsafe {
            (
                |rights| libc::mprotect((address & !(page_size - 1)) as _, page_size, rights) == 0,
                || (address as *mut usize).write_volatile(word),
            )
        };
        match rights_at(address) {
            Some("rw-" | "rwx") => store(),
            Some("r--") if protect(libc::PROT_READ | libc::PROT_WRITE) => {
                store();
                protect(libc::PROT_READ);
            }
            _ => {}
        }
    }
}

/// The nanoseconds for which this thread has run.
pub fn thread_cpu_time() -> u64 {
    super::machine::read_clock(libc::CLOCK_THREAD_CPUTIME_ID)
}
