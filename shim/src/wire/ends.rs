//! The file in which every process that has the shim notes the ends that it sees: those of the
//! children that it reaps, and its own `_exit`.

use super::{u32_at, u64_at};

/// Its name in the folder of logs. It is a row of [`SeenEnd`]s, each appended by one write.
pub const ENDS_FILE: &str = "ends";

/// The end of one process.
#[derive(Debug, Clone, Copy)]
pub struct SeenEnd {
    /// The process.
    pub pid: u32,
    /// Its exit code, or minus the signal that ended it.
    pub status: i32,
    /// When this was seen, on the monotonic clock.
    pub monotonic: u64,
}

impl SeenEnd {
    /// Its length: the fields in order.
    pub const SIZE: usize = 16;

    /// Its bytes.
    pub fn encode(&self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        bytes[..4].copy_from_slice(&self.pid.to_le_bytes());
        bytes[4..8].copy_from_slice(&self.status.to_le_bytes());
        bytes[8..].copy_from_slice(&self.monotonic.to_le_bytes());
        bytes
    }

    /// The end that these bytes hold.
    pub fn decode(bytes: &[u8; Self::SIZE]) -> Self {
        Self { pid: u32_at(bytes, 0), status: u32_at(bytes, 4) as i32, monotonic: u64_at(bytes, 8) }
    }
}
