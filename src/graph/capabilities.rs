//! What kernel choice and planning need to know of a device.

/// The limits that a runtime works within. The default is what WebGPU promises on every device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// The most bytes in one storage binding. Larger tensors are stored in segments.
    pub max_binding_bytes: u64,
    /// The most storage bindings in one dispatch. Fusion stops here.
    pub max_storage_bindings: usize,
    /// The most workgroup memory of one kernel, in bytes.
    pub max_workgroup_bytes: usize,
    /// The most workgroups along one axis of a dispatch.
    pub max_workgroups: u32,
    /// Whether kernels may use WGSL's packed dot products.
    pub(crate) packed_dots: bool,
}

impl Default for Capabilities {
    fn default() -> Self {
        Self {
            max_binding_bytes: 128 << 20,
            max_storage_bindings: 8,
            max_workgroup_bytes: 16 << 10,
            max_workgroups: 65_535,
            packed_dots: false,
        }
    }
}
