//! What the driver says a device and a kernel can do.

use super::{record, wanted};
use crate::call::Call;
use crate::driver::{Device, Kernel};
use crate::wire::Tag;
use crate::{lock, os};
use opencl_sys::*;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Default)]
pub struct Devices {
    /// Whether any has memory of its own.
    pub any_discrete: AtomicBool,
    /// The bytes a second of each link, by PCI address.
    links: Mutex<BTreeMap<[u32; 4], u64>>,
}

/// Follows each description of a device.
pub fn device(call: &Call, device: Device) {
    let Some(facts) = wanted() else { return };
    let Some(shares) = device.info::<u32>(CL_DEVICE_HOST_UNIFIED_MEMORY) else { return };
    let (devices, discrete) = (&facts.devices, shares == CL_FALSE);
    devices.any_discrete.fetch_or(discrete, Relaxed);
    let link = discrete.then(|| pci_address(device)).flatten().map_or(0, |address| {
        *lock(&devices.links).entry(address).or_insert_with(|| os::link_rate(address).unwrap_or(0))
    });
    record(call, Tag::DeviceMemory, &[device.value(), discrete.into(), link]);
}

/// Domain, bus, device and function.
fn pci_address(device: Device) -> Option<[u32; 4]> {
    let extensions = device.text(CL_DEVICE_EXTENSIONS);
    let mut names = extensions.split(|&byte| byte == b' ');
    names.any(|name| name == b"cl_khr_pci_bus_info").then(|| device.info(PCI_BUS_INFO))?
}

const PCI_BUS_INFO: u32 = 0x410f;

pub fn kernel(call: &Call, kernel: Kernel) {
    for device in kernel.built_for() {
        let ask = |name| kernel.group_info::<u64>(device, name);
        // OpenCL 1.0 lacks the multiple, and may tell the program's error callback so.
        let multiple = (device.platform().version() >= 11)
            .then(|| ask(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE));
        let Some(multiple) = multiple.flatten() else { continue };
        let [largest, local, private] =
            [CL_KERNEL_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_PRIVATE_MEM_SIZE]
                .map(ask);
        let required = kernel.group_info::<[u64; 3]>(device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
        if let (Some(largest), Some(local), Some(private), Some([x, y, z])) =
            (largest, local, private, required)
        {
            let (kernel, device) = (kernel.value(), device.value());
            let numbers = [kernel, device, multiple, largest, local, private, x, y, z];
            record(call, Tag::KernelLimits, &numbers);
        }
    }
}
