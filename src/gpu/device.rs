//! Opens a device, and says what it can do.

use std::rc::Rc;

use super::Gpu;
use super::faults::Faults;
use super::platform::{PACKED_DOTS, has_packed_dots, has_webgpu};
use crate::error::{Result, ensure, error};
use crate::graph::Capabilities;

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
    /// The adapter's name natively. Empty in a browser, which tells it through the `GPUDevice`.
    pub name: String,
    /// The optional features in use, by their WebGPU and WGSL names.
    pub features: Vec<&'static str>,
    /// The limits in use.
    pub capabilities: Capabilities,
}

impl Gpu {
    pub async fn open(options: &RuntimeOptions, allows_packed_dots: bool) -> Result<Rc<Self>> {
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
        let packed_dots = options.optional_features && allows_packed_dots && has_packed_dots(&instance, &adapter);
        let features = [(packed_dots, PACKED_DOTS), (timestamps, "timestamp-query")];
        let features = features.into_iter().filter_map(|(in_use, name)| in_use.then_some(name)).collect();
        let limits = if options.raised_limits { raised_limits(&adapter.limits()) } else { wgpu::Limits::defaults() };
        let capabilities = capabilities(&limits, packed_dots);
        let (device, queue) = adapter
            .request_device(&wgpu::DeviceDescriptor {
                label: Some("weft"),
                required_features: if timestamps { wgpu::Features::TIMESTAMP_QUERY } else { wgpu::Features::empty() },
                required_limits: limits,
                ..Default::default()
            })
            .await
            .map_err(|cause| error!(NoWebGpu, "the adapter gave no device: {cause}"))?;

        // On the web, `get_info` traps when the browser leaves a field out.
        let name = if cfg!(target_arch = "wasm32") { String::new() } else { adapter.get_info().name };
        Ok(Rc::new(Self {
            info: DeviceInfo { name, features, capabilities },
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
        max_storage_buffers_per_shader_stage: offered.max_storage_buffers_per_shader_stage.min(16),
        max_compute_workgroup_storage_size: offered.max_compute_workgroup_storage_size,
        ..wgpu::Limits::defaults()
    }
}

fn capabilities(limits: &wgpu::Limits, packed_dots: bool) -> Capabilities {
    // A read-back needs a buffer a little larger than its tensor, and byte counts must fit a wasm `isize`.
    let largest = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size.min(1 << 31) - 256);
    Capabilities {
        max_binding_bytes: largest / 256 * 256,
        max_storage_bindings: limits.max_storage_buffers_per_shader_stage as usize,
        max_workgroup_bytes: limits.max_compute_workgroup_storage_size as usize,
        max_workgroups: limits.max_compute_workgroups_per_dimension,
        packed_dots,
    }
}
