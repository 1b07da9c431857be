//! Plans and their times, as shown to people.

/// What the compiler made of a graph. Labels and buffer names are for people, and may change between releases.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlanSummary {
    /// In the order in which they run.
    pub dispatches: Vec<DispatchSummary>,
    /// The memory that temporaries share.
    pub scratch_bytes: u64,
}

/// One dispatch of a plan.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct DispatchSummary {
    /// Its name in profiles and GPU errors.
    pub label: String,
    /// The ops fused into it.
    pub ops: Vec<&'static str>,
    /// Its count of workgroups; on the CPU, of independent items.
    pub workgroups: u32,
    /// Its storage bindings.
    pub bindings: Vec<BindingSummary>,
    /// The generated WGSL. Empty on the CPU.
    pub shader: String,
}

/// One storage binding of a dispatch.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct BindingSummary {
    /// Such as `input 0`, `output 0`, `scratch 0`, `table 0` or `status`.
    pub buffer: String,
    /// In bytes.
    pub offset: u64,
    /// In bytes.
    pub size: u64,
    /// Whether it is bound for writing.
    pub writable: bool,
    /// How many tensors share it: more than one where their ranges were merged.
    pub operands: usize,
}

/// One dispatch of a profile.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct DispatchTime {
    /// The ops that the dispatch ran.
    pub label: String,
    /// Its time on the device. Browsers may round timestamps.
    pub milliseconds: f64,
}
