//! Finds the processes that a program has left running, by the folder of logs in their environment.
//! Adopting them as a subreaper would change their parent, and oblige this process to reap them.

use super::is_running;
use crate::record::missing::Survivor;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

/// By their ids.
pub fn survivors(logs: &Path) -> BTreeMap<u32, Survivor> {
    let variable = [crate::wire::OUTPUT.as_bytes(), b"=", logs.as_os_str().as_bytes()].concat();
    let since = start_time(std::process::id());
    // Older processes are left alone: reading the memory of one that hangs in a driver would hang.
    let is_ours = |&pid: &u32| {
        start_time(pid) >= since
            && environment(pid).split(|&byte| byte == 0).any(|it| it == variable)
    };
    let (mut seen, mut found) = (BTreeSet::new(), BTreeMap::new());
    // A daemon forks twice, and each parent may be gone by the time that it is looked at.
    for _ in 0..3 {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        for pid in pids.filter(|&pid| seen.insert(pid)).filter(is_ours) {
            let name = String::from_utf8_lossy(&read(pid, "comm")).trim_end().into();
            let maps = String::from_utf8_lossy(&read(pid, "maps")).into_owned();
            let has_opencl = maps.is_empty() || maps.contains("/libOpenCL");
            found.insert(pid, Survivor { name, has_opencl });
        }
    }
    found
}

fn read(pid: u32, file: &str) -> Vec<u8> {
    std::fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default()
}

fn start_time(pid: u32) -> Option<u64> {
    let stat = read(pid, "stat");
    // Field 22, counted from the end of the name, which is field 2.
    String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(19)?.parse().ok()
}

fn environment(pid: u32) -> Vec<u8> {
    let first = read(pid, "environ");
    if !first.is_empty() || !is_running(pid) {
        return first;
    }
    // In the midst of `exec` a process has neither an environment nor a command line.
    for _ in 0..500 {
        if !read(pid, "cmdline").is_empty() || !is_running(pid) {
            break;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    read(pid, "environ")
}
