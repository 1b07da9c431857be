//! What a caller asks of a device, and what the device says of itself.

/// What a runtime computes on. It never changes, and no op moves to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BackendKind {
    /// A GPU, through WebGPU.
    #[default]
    WebGpu,
    /// The calling thread, with no GPU or driver. In wasm it needs the workers of the npm package.
    Cpu,
}

/// Which GPU to use on a machine that has two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PowerPreference {
    /// The faster one.
    #[default]
    HighPerformance,
    /// The one that spares the battery.
    LowPower,
}

/// Settings for [`Runtime::new`](crate::Runtime::new). Start from the default, which is the fastest safe choice.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RuntimeOptions {
    /// What to compute on. The next three settings concern only a GPU.
    pub backend: BackendKind,
    /// Whether to use the optional WebGPU features that the adapter has.
    pub optional_features: bool,
    /// Whether to ask for the adapter's limits, rather than keep the ones that WebGPU promises everywhere.
    pub raised_limits: bool,
    /// Which GPU to use.
    pub power_preference: PowerPreference,
    /// Whether ops share kernels. Off, each op has its own dispatch, which helps in debugging.
    pub fusion: bool,
    /// Whether temporaries share memory.
    pub memory_reuse: bool,
}

impl Default for RuntimeOptions {
    fn default() -> Self {
        Self {
            backend: BackendKind::default(),
            optional_features: true,
            raised_limits: true,
            power_preference: PowerPreference::default(),
            fusion: true,
            memory_reuse: true,
        }
    }
}

/// The device behind a runtime.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// What it is.
    pub backend: BackendKind,
    /// The adapter's name natively. Empty in a browser, which tells it through the `GPUDevice`.
    pub name: String,
    /// The optional features in use, by their WebGPU and WGSL names.
    pub features: Vec<&'static str>,
    /// The limits in use. The CPU has none of them, and gives the largest numbers.
    pub capabilities: Capabilities,
}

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
    /// Whether `unpack2x16float` was seen to keep subnormals, which WGSL lets it flush.
    pub(crate) keeps_subnormal_halves: bool,
    pub(crate) matrices: Option<Matrices>,
}

/// Subgroup matrices of `f16` with `f32` sums, whose shared axis is 16 long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Matrices {
    /// Of the sums: 8 or 16 each.
    pub rows: usize,
    pub columns: usize,
    /// A driver may choose any size of subgroup between these.
    pub smallest_subgroup: usize,
    pub largest_subgroup: usize,
}

/// The limits that the WebGPU specification promises.
impl Default for Capabilities {
    fn default() -> Self {
        Self {
            max_binding_bytes: 128 << 20,
            max_storage_bindings: 8,
            max_workgroup_bytes: 16 << 10,
            max_workgroups: 65_535,
            packed_dots: false,
            keeps_subnormal_halves: false,
            matrices: None,
        }
    }
}

/// What a runtime holds now, and counts of what it has done since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Stats {
    /// GPU bytes that hold tensors.
    pub live_bytes: u64,
    /// All GPU bytes held: tensors, scratch memory, uniforms and buffers kept for reuse.
    pub reserved_bytes: u64,
    /// Pipelines in the cache.
    pub pipelines: u64,
    /// Pipelines compiled.
    pub pipelines_created: u64,
    /// Bind groups made.
    pub bind_groups_created: u64,
    /// Buffers made.
    pub buffers_created: u64,
    /// Kernel dispatches.
    pub dispatches: u64,
    /// Queue submissions.
    pub submits: u64,
    /// Copies of tensor data to the CPU.
    pub readbacks: u64,
}
