//! Which outputs a bad index spoils: those that depend on the kernel that found it, and no others.

use super::KernelGraph;

/// The reports of one run. Kernels that spoil the same outputs share one, and so do all those past the last.
pub const REPORTS: usize = 8;
/// Whether an index was out of range, the index and its bound.
pub const REPORT_BYTES: u64 = size_of::<[i32; 3]>() as u64;
pub const STATUS_BYTES: u64 = REPORTS as u64 * REPORT_BYTES;

/// A set of a plan's outputs. Outputs 128 apart count as one, which can only make a fault reach further.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outputs(u128);

impl Outputs {
    fn only(output: usize) -> Self {
        Self(1 << (output % u128::BITS as usize))
    }

    pub fn extend(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn contains(self, output: usize) -> bool {
        self.0 & Self::only(output).0 != 0
    }
}

#[derive(Clone, Debug)]
pub struct Report {
    /// The ops that may make it.
    pub ops: Vec<&'static str>,
    pub spoils: Outputs,
}

#[derive(Clone, Debug)]
pub struct Checks {
    pub reports: Vec<Report>,
    /// For each input, the outputs that depend on it.
    pub dependants: Vec<Outputs>,
}

/// Also gives, for each value that checks indices, its place among the reports.
pub fn trace(graph: &KernelGraph) -> (Checks, Vec<usize>) {
    let mut dependants = vec![Outputs::default(); graph.values.len()];
    for (output, &value) in graph.outputs.iter().enumerate() {
        dependants[value].extend(Outputs::only(output));
    }
    let (mut reports, mut report_of) = (Vec::<Report>::new(), vec![0; graph.values.len()]);
    for (index, value) in graph.values.iter().enumerate().rev() {
        let spoils = dependants[index];
        value.reads.iter().for_each(|read| dependants[read.value].extend(spoils));
        let Some(kernel) = value.kernel.as_ref().filter(|kernel| kernel.checks_indices && spoils.0 != 0) else {
            continue;
        };
        let place = reports.iter().position(|it| it.spoils == spoils).unwrap_or(reports.len().min(REPORTS - 1));
        if place == reports.len() {
            reports.push(Report { ops: Vec::new(), spoils });
        }
        reports[place].spoils.extend(spoils);
        if !reports[place].ops.contains(&kernel.name) {
            reports[place].ops.insert(0, kernel.name);
        }
        report_of[index] = place;
    }
    (Checks { reports, dependants: graph.inputs.iter().map(|&input| dependants[input]).collect() }, report_of)
}
