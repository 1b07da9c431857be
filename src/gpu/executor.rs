//! Runs plans. A replay over the same buffers creates nothing: it only encodes and submits.

use std::cell::RefCell;
use std::num::NonZeroU64;
use std::rc::Rc;

use super::buffers::Buffer;
use super::faults::Doubt;
use super::pipelines::Pipeline;
use super::{Allocation, Gpu};
use crate::compile::{Place, Plan, Step, padded};

/// About the multiply-adds of one submission. Long work is cut so that watchdogs stay quiet and pages keep drawing.
const WORK_PER_SUBMISSION: u64 = 1 << 34;
/// A step remembers its bind group for this many assignments of buffers.
const BIND_GROUPS_PER_STEP: usize = 32;

/// A plan, and the GPU objects made for it so far.
pub struct Executable {
    pub plan: Plan,
    loaded: RefCell<Option<Loaded>>,
}

struct Loaded {
    generation: u32,
    uniforms: Rc<Buffer>,
    steps: Vec<LoadedStep>,
}

struct LoadedStep {
    pipeline: Rc<Pipeline>,
    uniform_offset: u64,
    /// By the ids of their buffers. The last is the one in use.
    bind_groups: Vec<(Vec<u64>, wgpu::BindGroup)>,
}

impl Executable {
    pub fn new(plan: Plan) -> Self {
        Self { plan, loaded: RefCell::default() }
    }
}

impl Gpu {
    /// Submits a plan, and gives the memory of its fresh outputs.
    pub fn run(self: &Rc<Self>, executable: &Executable, inputs: &[Rc<Allocation>]) -> Vec<Rc<Allocation>> {
        let plan = &executable.plan;
        let fresh: Vec<_> = plan.fresh_bytes.iter().map(|&bytes| Rc::new(self.allocate(bytes, None))).collect();
        let slot = |slot: usize| inputs.get(slot).unwrap_or_else(|| &fresh[slot - inputs.len()]);
        self.pass_on_doubts(plan, inputs, &mut plan.output_slots.iter().map(|&it| (&**slot(it), it < inputs.len())));
        if plan.steps.is_empty() {
            return fresh;
        }

        let arenas: Vec<_> =
            plan.arena_bytes.iter().enumerate().map(|(index, &bytes)| self.arena(index, bytes)).collect();
        let status = self.status_buffer();
        let buffer_of = |place: Place| match place {
            Place::Slot(index) => &*slot(index).buffer,
            Place::Arena(index) => &*arenas[index],
            Place::Status => &*status,
        };

        // Only new objects can fail, so a pure replay is spared the cost of error scopes.
        let mut watch = None;
        let mut loaded = executable.loaded.borrow_mut();
        loaded.take_if(|loaded| loaded.generation != self.generation.get());
        let loaded = loaded.get_or_insert_with(|| {
            watch = self.watch();
            self.load(plan)
        });
        for (step, state) in plan.steps.iter().zip(&mut loaded.steps) {
            let ids = || step.bindings.iter().map(|binding| buffer_of(binding.place).id);
            if let Some(found) = state.bind_groups.iter().rposition(|(known, _)| known.iter().copied().eq(ids())) {
                state.bind_groups[found..].rotate_left(1);
                continue;
            }
            watch = watch.or_else(|| self.watch());
            if state.bind_groups.len() == BIND_GROUPS_PER_STEP {
                state.bind_groups.remove(0);
            }
            let bind_group = self.create_bind_group(step, state, &loaded.uniforms, &buffer_of);
            state.bind_groups.push((ids().collect(), bind_group));
        }
        self.encode(&plan.steps, &loaded.steps);
        fresh
    }

    /// Outputs, each with whether it was written in place, depend on this run and on all that its inputs did.
    fn pass_on_doubts(
        &self,
        plan: &Plan,
        inputs: &[Rc<Allocation>],
        outputs: &mut dyn Iterator<Item = (&Allocation, bool)>,
    ) {
        let epoch = self.faults.epoch.borrow().clone();
        for op in &plan.index_checkers {
            let mut checkers = epoch.index_checkers.borrow_mut();
            if !checkers.contains(op) {
                checkers.push(op);
            }
        }
        let mut doubts = vec![Doubt { epoch, indices: !plan.index_checkers.is_empty(), until_reported: false }];
        for input in inputs {
            let mut inherited = input.doubts.borrow_mut();
            inherited.retain(|doubt| !doubt.is_cleared());
            inherited.iter().for_each(|doubt| doubt.add_to(&mut doubts));
        }
        for (output, in_place) in outputs {
            for doubt in &doubts {
                Doubt { until_reported: doubt.until_reported || in_place, ..doubt.clone() }
                    .add_to(&mut output.doubts.borrow_mut());
            }
        }
    }

    fn load(&self, plan: &Plan) -> Loaded {
        let mut words: Vec<u32> = Vec::new();
        let mut steps = Vec::with_capacity(plan.steps.len());
        for step in &plan.steps {
            let uniform_offset = words.len() as u64 * 4;
            steps.push(LoadedStep { pipeline: self.pipeline(step), uniform_offset, bind_groups: Vec::new() });
            words.extend(&step.uniform);
            words.resize(padded(words.len() as u64 * 4) as usize / 4, 0);
        }
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let uniforms = self.create_buffer("plan uniforms", words.len() as u64 * 4, usage);
        self.queue.write_buffer(&uniforms.raw, 0, bytemuck::cast_slice(&words));
        Loaded { generation: self.generation.get(), uniforms, steps }
    }

    fn create_bind_group<'a>(
        &self,
        step: &Step,
        state: &LoadedStep,
        uniforms: &'a Buffer,
        buffer_of: &dyn Fn(Place) -> &'a Buffer,
    ) -> wgpu::BindGroup {
        let uniform = (uniforms, state.uniform_offset, step.uniform.len() as u64 * 4);
        let storage = step.bindings.iter().map(|binding| (buffer_of(binding.place), binding.offset, binding.size));
        let entries: Vec<_> = (0..)
            .zip(std::iter::once(uniform).chain(storage))
            .map(|(binding, (buffer, offset, size))| {
                let range = wgpu::BufferBinding { buffer: &buffer.raw, offset, size: NonZeroU64::new(size) };
                wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(range) }
            })
            .collect();
        self.counters.update(|stats| stats.bind_groups_created += 1);
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some(&step.label),
            layout: &state.pipeline.layout,
            entries: &entries,
        })
    }

    fn encode(&self, steps: &[Step], states: &[LoadedStep]) {
        self.counters.update(|stats| stats.dispatches += steps.len() as u64);
        let mut profile = self.profile.borrow_mut();
        let mut remaining = steps.iter().zip(states).peekable();
        while remaining.peek().is_some() {
            let mut encoder = self.encoder("plan");
            let mut work = 0;
            while let Some((first, _)) = remaining.peek().filter(|_| work < WORK_PER_SUBMISSION) {
                // Timestamps belong to passes, so a profile has one pass a dispatch.
                let timestamp_writes = profile.as_mut().map(|recording| recording.time(&self.device, &first.label));
                let timed = timestamp_writes.is_some();
                let mut pass =
                    encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some("plan"), timestamp_writes });
                for (step, state) in remaining.by_ref() {
                    pass.set_pipeline(&state.pipeline.raw);
                    pass.set_bind_group(0, state.bind_groups.last().map(|(_, bind_group)| bind_group), &[]);
                    pass.dispatch_workgroups(step.workgroups[0], step.workgroups[1], 1);
                    work += step.work;
                    if timed || work >= WORK_PER_SUBMISSION {
                        break;
                    }
                }
            }
            self.submit(encoder);
        }
    }
}
