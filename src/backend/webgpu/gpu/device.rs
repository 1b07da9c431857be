//! Opens a device, and says what it can do.

use std::rc::Rc;

use super::Gpu;
use super::checks::LOG_BYTES;
use super::faults::Faults;
use super::platform::{MATRICES, PACKED_DOTS, has_packed_dots, has_webgpu, matrices_of};
use crate::backend::memory::ALIGNMENT;
use crate::backend::{BackendKind, Capabilities, DeviceInfo, PowerPreference, RuntimeOptions};
use crate::error::{Result, ensure, error};

/// Fusion gains little from more bindings than this, and drivers compile such shaders slowly.
const MAX_STORAGE_BINDINGS: u32 = 16;
/// Byte counts must fit a wasm `isize`.
const MAX_BUFFER_BYTES: u64 = 1 << 31;

/// The optional shader features that have failed no check.
#[derive(Clone, Copy)]
pub struct Trusted {
    pub packed_dots: bool,
    pub matrices: bool,
}

impl Gpu {
    pub async fn open(options: &RuntimeOptions, trusted: Trusted) -> Result<Rc<Self>> {
        ensure!(
            has_webgpu(),
            NoWebGpu,
            "navigator.gpu is missing: WebGPU needs a browser that has it, and a page served over HTTPS or from localhost"
        );
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
        descriptor.flags.remove(wgpu::InstanceFlags::DEBUG);
        let power_preference = match options.power_preference {
            PowerPreference::HighPerformance => wgpu::PowerPreference::HighPerformance,
            PowerPreference::LowPower => wgpu::PowerPreference::LowPower,
        };
        let instance = wgpu::Instance::new(descriptor);
        let adapter = instance
            .request_adapter(&wgpu::RequestAdapterOptions { power_preference, ..Default::default() })
            .await
            .map_err(|_| error!(NoWebGpu, "there is no GPU adapter; check the GPU driver and hardware acceleration"))?;

        let timestamps = options.optional_features && adapter.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        let packed_dots = options.optional_features && trusted.packed_dots && has_packed_dots(&instance, &adapter);
        // `js/request-device.ts` adds subgroup matrices to a request for `f16`, since wgpu cannot name them.
        let wants_matrices = cfg!(target_arch = "wasm32") && options.optional_features && trusted.matrices;
        let mut required_features = wgpu::Features::empty();
        required_features
            .set(wgpu::Features::SHADER_F16, wants_matrices && adapter.features().contains(wgpu::Features::SHADER_F16));
        required_features.set(wgpu::Features::TIMESTAMP_QUERY, timestamps);
        let limits = if options.raised_limits { raised_limits(&adapter.limits()) } else { wgpu::Limits::defaults() };
        let capabilities = capabilities(&limits, packed_dots);
        let (device, queue) = adapter
            .request_device(&wgpu::DeviceDescriptor {
                label: Some("weft"),
                required_features,
                required_limits: limits,
                ..Default::default()
            })
            .await
            .map_err(|cause| error!(NoWebGpu, "the adapter gave no device: {cause}"))?;

        let matrices = matrices_of(&device).filter(|_| wants_matrices);
        let capabilities = Capabilities { matrices, ..capabilities };
        let features = [(packed_dots, PACKED_DOTS), (matrices.is_some(), MATRICES), (timestamps, "timestamp-query")];
        let features = features.into_iter().filter_map(|(in_use, name)| in_use.then_some(name)).collect();
        // On the web, `get_info` traps when the browser leaves a field out.
        let name = if cfg!(target_arch = "wasm32") { String::new() } else { adapter.get_info().name };
        Ok(Rc::new(Self {
            info: DeviceInfo { backend: BackendKind::WebGpu, name, features, capabilities },
            faults: Faults::listen(&device),
            device,
            queue,
            counters: Rc::default(),
            buffers: Default::default(),
            pipelines: Default::default(),
            profile: Default::default(),
            generation: Default::default(),
            disposed: Default::default(),
            trusts_shaders: Default::default(),
            reads_in_flight: Default::default(),
        }))
    }
}

fn raised_limits(offered: &wgpu::Limits) -> wgpu::Limits {
    wgpu::Limits {
        max_buffer_size: offered.max_buffer_size,
        max_storage_buffer_binding_size: offered.max_storage_buffer_binding_size,
        max_storage_buffers_per_shader_stage: offered.max_storage_buffers_per_shader_stage.min(MAX_STORAGE_BINDINGS),
        max_compute_workgroup_storage_size: offered.max_compute_workgroup_storage_size,
        ..wgpu::Limits::defaults()
    }
}

fn capabilities(limits: &wgpu::Limits, packed_dots: bool) -> Capabilities {
    // A read-back's buffer holds the status before the tensor.
    let largest_buffer = limits.max_buffer_size.min(MAX_BUFFER_BYTES);
    let largest = limits.max_storage_buffer_binding_size.min(largest_buffer - LOG_BYTES);
    Capabilities {
        max_binding_bytes: largest / ALIGNMENT * ALIGNMENT,
        max_storage_bindings: limits.max_storage_buffers_per_shader_stage as usize,
        max_workgroup_bytes: limits.max_compute_workgroup_storage_size as usize,
        max_workgroups: limits.max_compute_workgroups_per_dimension,
        packed_dots,
        ..Capabilities::default()
    }
}
