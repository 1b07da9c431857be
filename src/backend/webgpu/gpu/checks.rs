//! Keeps apart the bad indices of the runs between two read-backs.
//!
//! Kernels report to the status buffer, and each run's reports then move to entries of a log. The first entries stand
//! for the status buffer itself, where reports pile up once the log is full: a fault may then reach further than it
//! should, but is never missed.

use super::Gpu;
use super::foreign::Objection;
use crate::backend::bad_index;
use crate::backend::webgpu::compile::{REPORT_BYTES, REPORTS, Report, STATUS_BYTES};
use crate::error::Error;

/// A set of entries of the log.
pub type Entries = u64;

pub const LOG_BYTES: u64 = Entries::BITS as u64 * REPORT_BYTES;

/// What the CPU knows of the log.
#[derive(Default)]
pub struct Log {
    /// The ops behind each entry so far.
    ops: Vec<Vec<&'static str>>,
    is_full: bool,
    /// Entries that stand for foreign work.
    pub objections: Vec<(Entries, Objection)>,
}

impl Log {
    pub fn is_empty(&self) -> bool {
        self.ops.is_empty()
    }

    /// Gives the first of the entries for a run's reports.
    pub fn reserve(&mut self, reports: &[Report]) -> usize {
        let next = self.ops.len().max(REPORTS);
        self.is_full |= next + reports.len() > Entries::BITS as usize;
        let first = if self.is_full { 0 } else { next };
        self.ops.resize(next.max(first + reports.len()), Vec::new());
        for (ops, report) in self.ops[first..].iter_mut().zip(reports) {
            let unlisted: Vec<_> = report.ops.iter().filter(|op| !ops.contains(op)).collect();
            ops.extend(unlisted);
        }
        first
    }

    /// An entry that no kernel reports to.
    #[cfg(target_arch = "wasm32")]
    pub fn reserve_for(&mut self, objection: Objection) -> Entries {
        let entries = 1 << self.reserve(&[Report { ops: Vec::new(), spoils: Default::default() }]);
        self.objections.push((entries, objection));
        entries
    }

    /// The entries that hold a bad index, given the log's bytes.
    pub fn faults(&self, bytes: &[u8]) -> Vec<(Entries, Error)> {
        let entries = self.ops.iter().zip(bytes.chunks(REPORT_BYTES as usize)).enumerate();
        let fault = |(entry, (ops, report)): (usize, (&Vec<&str>, &[u8]))| {
            let [found, index, count]: [i32; 3] = bytemuck::pod_read_unaligned(report);
            (found != 0 && !ops.is_empty()).then(|| (1 << entry, bad_index(&ops.join(" or "), index, count as usize)))
        };
        entries.filter_map(fault).collect()
    }
}

impl Gpu {
    /// Moves a run's reports to the entries that `reserve` gave.
    pub(super) fn log_reports(&self, encoder: &mut wgpu::CommandEncoder, first: usize, count: usize) {
        let [status, log] = self.status_buffers();
        encoder.copy_buffer_to_buffer(
            &status.raw,
            0,
            &log.raw,
            first as u64 * REPORT_BYTES,
            count as u64 * REPORT_BYTES,
        );
        encoder.clear_buffer(&status.raw, 0, Some(STATUS_BYTES));
    }

    /// Copies the log to the start of a buffer.
    pub(super) fn fetch_log(&self, encoder: &mut wgpu::CommandEncoder, log: &Log, target: &wgpu::Buffer) {
        if log.is_full {
            self.log_reports(encoder, 0, REPORTS);
        }
        encoder.copy_buffer_to_buffer(&self.status_buffers()[1].raw, 0, target, 0, LOG_BYTES);
    }
}
