//! The one pipeline cache. A shader's text holds its kernel, specialisation and bindings, so the text is the key.

use std::rc::Rc;

use super::Gpu;
use super::foreign::Objection;
use crate::backend::Lru;
use crate::backend::webgpu::compile::Step;

/// Several models' worth: one takes some tens.
const MAX_PIPELINES: usize = 512;

pub type PipelineCache = Lru<Rc<str>, Rc<Pipeline>, MAX_PIPELINES>;

pub struct Pipeline {
    pub raw: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    /// For a caller's own shader.
    pub objection: Option<Objection>,
}

impl Gpu {
    pub(super) fn pipeline(&self, step: &Step) -> Rc<Pipeline> {
        let mut cache = self.pipelines.borrow_mut();
        cache.get(&step.shader).unwrap_or_else(|| {
            let pipeline = Rc::new(match step.foreign {
                None => self.create_pipeline(step),
                Some(_) => {
                    let (pipeline, objection) = self.in_quarantine(step.ops[0], || self.create_pipeline(step));
                    Pipeline { objection: Some(objection), ..pipeline }
                }
            });
            cache.insert(step.shader.clone(), pipeline.clone(), 1);
            pipeline
        })
    }

    fn shader_module(&self, descriptor: wgpu::ShaderModuleDescriptor) -> wgpu::ShaderModule {
        if cfg!(target_arch = "wasm32") || !self.trusts_shaders.get() {
            return self.device.create_shader_module(descriptor);
        }
        let mut checks = wgpu::ShaderRuntimeChecks::checked();
        checks.force_loop_bounding = false;
        // Kernels load past the ends of tensors and discard the values. Only these drivers confine such loads themselves.
        checks.bounds_checks =
            !matches!(self.device.adapter_info().backend, wgpu::Backend::Vulkan | wgpu::Backend::Dx12);
        // SAFETY: the caller of `Runtime::new_unchecked` has accepted that the kernels are trusted.
        unsafe { self.device.create_shader_module_trusted(descriptor, checks) }
    }

    fn create_pipeline(&self, step: &Step) -> Pipeline {
        let label = Some(step.label.as_str());
        let entries = layout_entries(step);
        let layout =
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let pipeline_layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: 0,
        });
        let source = wgpu::ShaderSource::Wgsl((*step.shader).into());
        let raw = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&pipeline_layout),
            module: &self.shader_module(wgpu::ShaderModuleDescriptor { label, source }),
            entry_point: Some("main"),
            compilation_options: Default::default(),
            cache: None,
        });
        self.counters.update(|stats| stats.pipelines_created += 1);
        Pipeline { raw, layout, objection: None }
    }
}

/// The bind group layout of a step: the uniforms, then the storage bindings.
pub fn layout_entries(step: &Step) -> Vec<wgpu::BindGroupLayoutEntry> {
    let storage = step.bindings.iter().map(|it| wgpu::BufferBindingType::Storage { read_only: !it.writable });
    (0..)
        .zip(std::iter::once(wgpu::BufferBindingType::Uniform).chain(storage))
        .map(|(binding, ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
            count: None,
        })
        .collect()
}
