//! GPU time per dispatch, from timestamp queries.

use std::rc::Rc;

use super::Gpu;
use crate::backend::DispatchTime;
use crate::error::{Result, ensure, error};

/// Two timestamps each, within the 4,096 that a query set may hold.
const DISPATCHES_PER_SET: usize = 2048;
const BYTES_PER_DISPATCH: u64 = 2 * wgpu::QUERY_SIZE as u64;

#[derive(Default)]
pub struct Recording {
    sets: Vec<wgpu::QuerySet>,
    labels: Vec<String>,
}

impl Recording {
    pub fn time(&mut self, device: &wgpu::Device, label: &str) -> wgpu::ComputePassTimestampWrites<'_> {
        let (set, index) = (self.labels.len() / DISPATCHES_PER_SET, (self.labels.len() % DISPATCHES_PER_SET) as u32);
        self.labels.push(label.into());
        if index == 0 {
            self.sets.push(device.create_query_set(&wgpu::QuerySetDescriptor {
                label: Some("profile"),
                ty: wgpu::QueryType::Timestamp,
                count: 2 * DISPATCHES_PER_SET as u32,
            }));
        }
        wgpu::ComputePassTimestampWrites {
            query_set: &self.sets[set],
            beginning_of_pass_write_index: Some(2 * index),
            end_of_pass_write_index: Some(2 * index + 1),
        }
    }
}

impl Gpu {
    pub fn start_profile(&self) -> Result<()> {
        self.check_usable()?;
        ensure!(
            self.info.features.contains(&"timestamp-query"),
            Unsupported,
            "profile: the timestamp-query feature is not in use on this device"
        );
        let mut profile = self.profile.borrow_mut();
        ensure!(profile.is_none(), InvalidArgument, "profile: another profile is running; wait for it to finish");
        *profile = Some(Recording::default());
        Ok(())
    }

    pub fn finish_profile(self: &Rc<Self>) -> Result<impl Future<Output = Result<Vec<DispatchTime>>> + use<>> {
        let Recording { sets, labels } = self.profile.take().ok_or(error!(InvalidArgument, "no profile is running"))?;
        self.check_usable()?;
        let bytes = labels.len() as u64 * BYTES_PER_DISPATCH;
        let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
        let (resolved, times) = (self.create_buffer("profile", bytes, usage), self.allocate(bytes, None));
        let mut encoder = self.encoder("profile");
        for (index, (set, labels)) in sets.iter().zip(labels.chunks(DISPATCHES_PER_SET)).enumerate() {
            let offset = (index * DISPATCHES_PER_SET) as u64 * BYTES_PER_DISPATCH;
            encoder.resolve_query_set(set, 0..2 * labels.len() as u32, &resolved.raw, offset);
        }
        encoder.copy_buffer_to_buffer(&resolved.raw, 0, times.raw(), 0, bytes);
        self.submit(encoder);

        let (readback, tick) = (self.read(&times, 0..bytes, &[]), f64::from(self.queue.get_timestamp_period()) * 1e-6);
        Ok(async move {
            let readback = readback.await?;
            let spans =
                readback.bytes().chunks(BYTES_PER_DISPATCH as usize).map(bytemuck::pod_read_unaligned::<[u64; 2]>);
            let durations = spans.map(|[start, end]| end.saturating_sub(start) as f64 * tick);
            Ok(labels
                .into_iter()
                .zip(durations)
                .map(|(label, milliseconds)| DispatchTime { label, milliseconds })
                .collect())
        })
    }
}
