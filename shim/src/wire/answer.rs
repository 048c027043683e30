//! The names of the [answers](super::Tag::Answer) for which OpenCL has no query of its own. Any
//! other answer is named by its query, such as `CL_DEVICE_LOCAL_MEM_SIZE`.

/// The image that was asked for: its type, width, height, depth, layers and row pitch.
pub const IMAGE_SHAPE: u32 = 1;
/// The channel order and type of each format that such an image may have.
pub const IMAGE_FORMATS: u32 = 2;
/// A kernel's next parameter: its type, a space and its name; its address qualifier.
pub const PARAMETER: u32 = 3;
/// A registered driver: its file, library and error, with a NUL between them; its [`DriverState`].
pub const DRIVER: u32 = 4;
/// Where drivers are registered; whether `OCL_ICD_VENDORS` says so.
pub const DRIVER_FOLDER: u32 = 5;

/// How far a registered driver gets in a process that has no platform.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DriverState {
    /// Its file names no library.
    Unnamed = 0,
    /// Its library cannot be loaded.
    Unloadable = 1,
    /// Its library can.
    Loaded = 2,
}
