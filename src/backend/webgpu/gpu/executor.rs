//! Runs plans. A replay over the same buffers creates nothing: it only encodes and submits.

use std::cell::RefCell;
use std::num::NonZeroU64;
use std::rc::Rc;

use super::buffers::{Buffer, Demand, STORAGE};
use super::checks::Entries;
use super::faults::Doubt;
use super::pipelines::Pipeline;
use super::{Allocation, Gpu};
use crate::backend::memory::padded;
use crate::backend::webgpu::compile::{Checks, Place, Plan, Step};

/// About the multiply-adds of one submission. Long work is cut so that watchdogs stay quiet and pages keep drawing.
const WORK_PER_SUBMISSION: u64 = 1 << 34;
/// A step remembers its bind group for this many assignments of buffers.
const BIND_GROUPS_PER_STEP: usize = 32;

/// A plan, and the GPU objects made for it so far.
pub struct Executable {
    pub plan: Plan,
    demand: Rc<Demand>,
    loaded: RefCell<Option<Loaded>>,
}

struct Loaded {
    generation: u32,
    uniforms: Rc<Buffer>,
    tables: Vec<Rc<Buffer>>,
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
        Self { demand: Demand::of(&plan), plan, loaded: RefCell::default() }
    }
}

impl Gpu {
    /// Submits a plan, given the memory of its inputs, and gives that of its outputs.
    pub fn run(self: &Rc<Self>, executable: &Executable, mut slots: Vec<Rc<Allocation>>) -> Vec<Rc<Allocation>> {
        let plan = &executable.plan;
        self.expect(&executable.demand);
        slots.extend(plan.fresh_bytes.iter().map(|&bytes| Rc::new(self.allocate(bytes, None))));
        let reports = &plan.checks.reports;
        let logs = !reports.is_empty() && !plan.steps.is_empty();
        let first_entry = logs.then(|| self.faults.epoch.borrow().log.borrow_mut().reserve(reports));
        self.pass_on_doubts(plan, &slots, first_entry);
        if !plan.steps.is_empty() {
            self.dispatch(executable, &slots, first_entry.unwrap_or(0));
        }
        plan.output_slots.iter().map(|&slot| slots[slot].clone()).collect()
    }

    fn dispatch(&self, executable: &Executable, slots: &[Rc<Allocation>], first_entry: usize) {
        let plan = &executable.plan;
        let arenas: Vec<_> =
            plan.arena_bytes.iter().enumerate().map(|(index, &bytes)| self.arena(index, bytes)).collect();
        let [status, _] = self.status_buffers();

        // Only new objects can fail, so a pure replay is spared the cost of error scopes.
        let mut watch = None;
        let mut loaded = executable.loaded.borrow_mut();
        loaded.take_if(|loaded| loaded.generation != self.generation.get());
        let loaded = loaded.get_or_insert_with(|| {
            watch = self.watch();
            self.load(plan)
        });
        let buffer_of = |place: Place| match place {
            Place::Slot(index) => &*slots[index].buffer,
            Place::Arena(index) => &*arenas[index],
            Place::Table(index) => &*loaded.tables[index],
            Place::Status => &*status,
        };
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
        self.encode(plan, &loaded.steps, first_entry);
    }

    /// An error of the GPU in this run or behind any input spoils every output; a bad index, only its dependants.
    fn pass_on_doubts(&self, plan: &Plan, slots: &[Rc<Allocation>], first_entry: Option<usize>) {
        let Checks { reports, dependants } = &plan.checks;
        let this_run = Doubt { epoch: self.faults.epoch.borrow().clone(), entries: 0, until_reported: false };
        let own = first_entry.iter().flat_map(|&first| (first..).zip(reports));
        // For each epoch, its entries with the outputs that they reach.
        let mut doubts = vec![(this_run, own.map(|(entry, report)| (1 << entry, report.spoils)).collect::<Vec<_>>())];
        for (input, &outputs) in slots.iter().zip(dependants) {
            let mut inherited = input.doubts.borrow_mut();
            inherited.retain(|doubt| !doubt.is_cleared());
            for doubt in inherited.iter() {
                let known = doubts.iter().position(|(known, _)| known.is_like(doubt)).unwrap_or_else(|| {
                    doubts.push((doubt.clone(), Vec::new()));
                    doubts.len() - 1
                });
                match doubts[known].1.last_mut() {
                    Some((entries, reached)) if *entries == doubt.entries => reached.extend(outputs),
                    _ => doubts[known].1.push((doubt.entries, outputs)),
                }
            }
        }
        for (output, &slot) in plan.output_slots.iter().enumerate() {
            for (doubt, reaches) in &doubts {
                let reaching = reaches.iter().filter(|(_, outputs)| outputs.contains(output));
                let entries = reaching.fold(0, |all: Entries, (entries, _)| all | entries);
                let until_reported = doubt.until_reported || slot < plan.input_count;
                Doubt { epoch: doubt.epoch.clone(), entries, until_reported }
                    .add_to(&mut slots[slot].doubts.borrow_mut());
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
        let filled = |label, bytes: &[u8], usage| {
            let buffer = self.create_buffer(label, padded(bytes.len() as u64), usage);
            self.queue.write_buffer(&buffer.raw, 0, bytes);
            buffer
        };
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let uniforms = filled("plan uniforms", bytemuck::cast_slice(&words), usage);
        let tables =
            plan.tables.iter().map(|words| filled("plan table", bytemuck::cast_slice(words), STORAGE)).collect();
        Loaded { generation: self.generation.get(), uniforms, tables, steps }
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

    /// `first_entry` is where in the log the plan's reports go, or 0 if they stay in the status buffer.
    fn encode(&self, Plan { steps, checks, .. }: &Plan, states: &[LoadedStep], first_entry: usize) {
        self.counters.update(|stats| stats.dispatches += steps.len() as u64);
        let mut first = 0;
        for (index, (step, state)) in steps.iter().zip(states).enumerate() {
            // A shader that may be invalid would take the rest of its submission with it.
            let objection = state.pipeline.objection.as_ref().filter(|it| it.peek() != Some(&None));
            let Some((report, objection)) = step.foreign.zip(objection) else { continue };
            self.submit_steps(&steps[first..index], &states[first..index], None);
            first = index + 1;
            drop(
                self.in_quarantine(step.ops[0], || {
                    self.submit_steps(&steps[index..first], &states[index..first], None)
                }),
            );
            self.faults
                .epoch
                .borrow()
                .log
                .borrow_mut()
                .objections
                .push((1 << (first_entry + report), objection.clone()));
        }
        self.submit_steps(
            &steps[first..],
            &states[first..],
            (first_entry > 0).then_some((first_entry, checks.reports.len())),
        );
    }

    /// Then moves so many reports to the log, from some entry on.
    fn submit_steps(&self, steps: &[Step], states: &[LoadedStep], mut reports: Option<(usize, usize)>) {
        let mut profile = self.profile.borrow_mut();
        let mut remaining = steps.iter().zip(states).peekable();
        while remaining.peek().is_some() || reports.is_some() {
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
                    pass.dispatch_workgroups(step.workgroups[0], step.workgroups[1], step.workgroups[2]);
                    work += step.work;
                    if timed || work >= WORK_PER_SUBMISSION {
                        break;
                    }
                }
            }
            if let Some((first_entry, count)) = reports.take_if(|_| remaining.peek().is_none()) {
                self.log_reports(&mut encoder, first_entry, count);
            }
            self.submit(encoder);
        }
    }
}
