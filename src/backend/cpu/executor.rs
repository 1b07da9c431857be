//! Runs plans, at once and to their end.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::time::Instant;

use weftml_simd::{BadIndex, Region};

use super::faults::Faults;
use super::machine::{Allocation, Machine};
use super::plan::{Place, Plan};
use super::stored;
use crate::backend::{DispatchTime, Memory, Stats, bad_index};
use crate::error::{Result, ensure, error};

/// What is behind a [`Memory`].
pub struct Stored {
    /// An error where the run that should have made the value could not start.
    pub allocation: Result<Allocation>,
    pub faults: RefCell<Faults>,
}

impl Stored {
    /// Fails if the work that made the value did.
    pub fn check(&self) -> Result<&Allocation> {
        self.faults.borrow().report()?;
        self.allocation.as_ref().map_err(Clone::clone)
    }
}

#[derive(Default)]
pub struct Executor {
    pub machine: Rc<Machine>,
    /// As large as the largest plan so far has needed.
    scratch: RefCell<Option<Allocation>>,
    counts: Cell<Stats>,
    profile: RefCell<Option<Vec<DispatchTime>>>,
}

impl Executor {
    fn count(&self, change: impl FnOnce(&mut Stats)) {
        let mut counts = self.counts.get();
        change(&mut counts);
        self.counts.set(counts);
    }

    pub fn stats(&self) -> Stats {
        let (machine, allocated) = (&self.machine, self.machine.allocated_bytes());
        let scratch = self.scratch.borrow().as_ref().map_or(0, |scratch| scratch.region().len as u64);
        Stats {
            live_bytes: allocated.saturating_sub(scratch),
            reserved_bytes: allocated + machine.workspace_bytes(),
            buffers_created: machine.allocations_created(),
            ..self.counts.get()
        }
    }

    pub fn read(&self, stored: &Stored, bytes: Range<usize>) -> Result<Vec<u8>> {
        self.machine.check_usable()?;
        self.count(|counts| counts.readbacks += 1);
        stored.check()?.read(bytes)
    }

    pub fn start_profile(&self) -> Result<()> {
        self.machine.check_usable()?;
        let mut profile = self.profile.borrow_mut();
        ensure!(profile.is_none(), InvalidArgument, "profile: another profile is running; wait for it to finish");
        *profile = Some(Vec::new());
        Ok(())
    }

    pub fn finish_profile(&self) -> Result<Vec<DispatchTime>> {
        let times = self.profile.take().ok_or_else(|| error!(InvalidArgument, "no profile is running"))?;
        self.machine.check_usable().map(|()| times)
    }

    pub fn run(&self, plan: &Plan, inputs: &[Memory]) -> Vec<Memory> {
        let fresh = plan.fresh_bytes.iter().map(|&bytes| self.machine.allocate(bytes)).collect::<Result<Vec<_>>>();
        let prepared = fresh.and_then(|fresh| Ok((self.regions(plan, inputs, &fresh)?, fresh)));
        let with = |allocation| Rc::new(Stored { allocation, faults: RefCell::default() }) as Memory;
        let mut tensors = inputs.to_vec();
        match prepared {
            Ok((regions, fresh)) => {
                tensors.extend(fresh.into_iter().map(Ok).map(with));
                self.run_steps(plan, &regions, &tensors);
            }
            Err(error) => {
                tensors.extend(plan.fresh_bytes.iter().map(|_| with(Err(error.clone()))));
                let faults = Faults::of(error);
                for &tensor in &plan.outputs {
                    stored(&tensors[tensor]).faults.borrow_mut().inherit_until_reported(&faults);
                }
            }
        }
        plan.outputs.iter().map(|&tensor| tensors[tensor].clone()).collect()
    }

    /// Finds all the memory of a run before anything is written, and gives that of each slot.
    fn regions(&self, plan: &Plan, inputs: &[Memory], fresh: &[Allocation]) -> Result<Vec<Region>> {
        self.machine.reserve_workspace(plan.workspace_words)?;
        let (mut scratch, needed) = (self.scratch.borrow_mut(), plan.scratch_bytes + plan.constants.len() as u64);
        let kept = scratch.take().filter(|scratch| scratch.region().len as u64 >= needed);
        let scratch = scratch.insert(kept.map_or_else(|| self.machine.allocate(needed), Ok)?);
        scratch.write(plan.scratch_bytes as usize, &plan.constants);

        let in_scratch = |offset: u64| scratch.region().address + offset as usize;
        let region = |&(place, bytes): &(Place, u64)| match place {
            Place::Tensor(tensor) => match inputs.get(tensor) {
                Some(input) => stored(input).allocation.as_ref().map(Allocation::region).map_err(Clone::clone),
                None => Ok(fresh[tensor - inputs.len()].region()),
            },
            Place::Scratch(offset) => Ok(Region { address: in_scratch(offset), len: bytes as usize }),
            Place::Constant(offset) => {
                Ok(Region { address: in_scratch(plan.scratch_bytes + offset), len: bytes as usize })
            }
        };
        plan.slots.iter().map(region).collect()
    }

    fn run_steps(&self, plan: &Plan, regions: &[Region], tensors: &[Memory]) {
        let faults_of = |&(place, _): &(Place, u64)| match place {
            Place::Tensor(tensor) => Some(&stored(&tensors[tensor]).faults),
            _ => None,
        };
        let mut faults: Vec<_> =
            plan.slots.iter().map(|slot| faults_of(slot).map(|it| it.borrow().clone()).unwrap_or_default()).collect();
        let mut profile = self.profile.borrow_mut();
        for step in &plan.steps {
            let start = profile.is_some().then(Instant::now);
            // SAFETY: the tensors and the scratch memory outlive the run. Buffers that are in use together share no
            // bytes, and lowering copies whatever a write would otherwise read from its own target.
            let found = unsafe { self.machine.run(&step.launch, regions) };
            if let Some((times, start)) = profile.as_mut().zip(start) {
                times.push(DispatchTime { label: step.label(), milliseconds: start.elapsed().as_secs_f64() * 1e3 });
            }

            let mut behind = Faults::default();
            step.reads.iter().for_each(|&slot| behind.inherit(&faults[slot]));
            if let Some(BadIndex { index, bound }) = found {
                let index = index.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
                behind.inherit(&Faults::of(bad_index(&step.label(), index, bound)));
            }
            match plan.slots[step.writes].0 {
                Place::Tensor(tensor) if tensor < plan.input_count => {
                    faults[step.writes].inherit_until_reported(&behind)
                }
                _ => faults[step.writes].inherit(&behind),
            }
            if let Some(kept) = faults_of(&plan.slots[step.writes]) {
                kept.replace(faults[step.writes].clone());
            }
        }
        self.count(|counts| {
            counts.submits += 1;
            counts.dispatches += plan.steps.len() as u64;
        });
    }
}
