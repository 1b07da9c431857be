//! Copies bytes to the CPU, along with the verdict on the work that made them.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use futures_channel::oneshot;
use futures_util::FutureExt;

use super::buffers::{Buffer, STAGING};
use super::checks::LOG_BYTES;
use super::faults::{self, Doubt, Verdict};
use super::{Allocation, Gpu};
use crate::backend::memory::padded;
use crate::error::Result;

/// A buffer of the log of bad indices, then data.
struct Staging {
    buffer: Rc<Buffer>,
    gpu: Rc<Gpu>,
    mapped: Cell<bool>,
}

impl Staging {
    fn view(&self, range: Range<u64>) -> Result<wgpu::BufferView> {
        self.gpu.faults.loss().map_or(Ok(()), |reason| Err(super::lost(&reason)))?;
        self.buffer.raw.get_mapped_range(range).map_err(|_| super::lost("a read-back failed"))
    }

    /// Browsers map buffers on their own; natively someone must wait for the queue.
    async fn wait(&self, submission: Option<wgpu::SubmissionIndex>, mapping: oneshot::Receiver<bool>) {
        let waited = self.gpu.device.poll(wgpu::PollType::Wait { submission_index: submission, timeout: None });
        self.mapped.set((cfg!(target_arch = "wasm32") || waited.is_ok()) && mapping.await == Ok(true));
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if self.mapped.get() {
            self.buffer.raw.unmap();
            self.gpu.release(Some(&self.buffer));
        }
        self.gpu.reads_in_flight.set(self.gpu.reads_in_flight.get() - 1);
        if self.gpu.disposed.get() {
            self.gpu.dispose();
        }
    }
}

/// Bytes that have arrived, still in their mapped buffer.
pub struct Readback {
    // Dropped before the buffer is unmapped.
    view: wgpu::BufferView,
    range: Range<usize>,
    _staging: Rc<Staging>,
}

impl Readback {
    pub fn bytes(&self) -> &[u8] {
        &self.view[self.range.clone()]
    }

    /// The same bytes without passing through the wasm heap. Valid while `self` lives.
    #[cfg(target_arch = "wasm32")]
    pub fn js_bytes(&self) -> js_sys::Uint8Array {
        self.view.as_uint8array().subarray(self.range.start as u32, self.range.end as u32)
    }
}

impl Gpu {
    /// Submits the copy at once. An empty range only waits for the tensor and reports its faults.
    pub fn read(
        self: &Rc<Self>,
        source: &Allocation,
        bytes: Range<u64>,
        also_judged: &[Rc<Allocation>],
    ) -> impl Future<Output = Result<Readback>> + use<> {
        let watch = self.watch();
        // Never empty: a browser drops an empty copy, and would then map the buffer without waiting for the queue.
        let words = bytes.start / 4 * 4..bytes.end.max(4).next_multiple_of(4);
        let length = words.end - words.start;
        let buffer = self.reuse_buffer("read-back", padded(LOG_BYTES + length), STAGING);
        let mut encoder = self.encoder("read-back");
        encoder.copy_buffer_to_buffer(source.raw(), words.start, &buffer.raw, LOG_BYTES, length);
        let log = self.faults.epoch.borrow().log.take();
        if !log.is_empty() {
            self.fetch_log(&mut encoder, &log, &buffer.raw);
        }
        let submission = self.submit(encoder);
        let (sender, mapping) = oneshot::channel();
        buffer.raw.map_async(wgpu::MapMode::Read, .., move |result| sender.send(result.is_ok()).unwrap_or(()));
        drop(watch);

        self.counters.update(|stats| stats.readbacks += u64::from(!bytes.is_empty()));
        self.reads_in_flight.set(self.reads_in_flight.get() + 1);
        let staging = Rc::new(Staging { buffer, gpu: self.clone(), mapped: Cell::new(false) });
        let (epoch, scopes) = self.faults.end_epoch();
        let judged = staging.clone();
        let verdict = async move {
            judged.wait(submission, mapping).await;
            let refused = faults::first_error(scopes).await;
            if refused.is_some() {
                judged.gpu.forget_cached_objects();
            }
            let unmapped = (!judged.mapped.get()).then(|| super::lost("a read-back failed"));
            let gpu = judged.gpu.faults.loss().map(|reason| super::lost(&reason)).or(refused).or(unmapped);
            let entries = (gpu.is_none() && !log.is_empty()).then(|| judged.view(0..LOG_BYTES).ok()).flatten();
            let (bad_indices, mut indices) = (entries.map(|bytes| log.faults(&bytes)).unwrap_or_default(), Vec::new());
            for (entries, objection) in log.objections {
                indices.extend(objection.await.map(|error| (entries, error)));
            }
            Verdict { indices: [indices, bad_indices].concat(), gpu }
        };
        epoch.verdict.get_or_init(|| verdict.boxed_local().shared());

        let mut doubts = source.doubts.borrow().clone();
        for other in also_judged {
            other.doubts.borrow().iter().for_each(|doubt| doubt.add_to(&mut doubts));
        }
        doubts.push(Doubt { epoch, entries: 0, until_reported: false });
        async move {
            let mut fault = None;
            for doubt in &doubts {
                fault = fault.or(doubt.fault().await);
            }
            fault.map_or(Ok(()), Err)?;
            let skipped = (bytes.start - words.start) as usize;
            let view = staging.view(LOG_BYTES..LOG_BYTES + length)?;
            Ok(Readback { view, range: skipped..skipped + (bytes.end - bytes.start) as usize, _staging: staging })
        }
    }
}
