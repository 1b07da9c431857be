//! Finds the memory for a run of a plan, and hands the run to the machine.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use weftml_simd::Region;

use super::faults::{self, Faults, SharedFaults};
use super::machine::{Allocation, Machine, Report, Run};
use super::plan::{Place, Plan};
use super::stored;
use crate::backend::memory::padded;
use crate::backend::{DispatchTime, Memory, Stats};
use crate::error::{Error, Result, ensure, error};

/// What is behind a [`Memory`].
pub struct Stored {
    /// An error where the run that should have made the value could not start.
    pub allocation: Result<Allocation>,
    /// Complete once the work so far is done.
    pub faults: SharedFaults,
}

impl Stored {
    pub fn memory(allocation: Result<Allocation>) -> Memory {
        Rc::new(Self { allocation, faults: SharedFaults::default() })
    }
}

/// Filled as the runs finish.
pub type Profile = Rc<RefCell<Vec<DispatchTime>>>;

pub struct Executor {
    pub machine: Rc<Machine>,
    /// The temporaries, the constants and the host's room, as large as the largest plan so far has needed.
    scratch: RefCell<Option<Allocation>>,
    counts: Cell<Stats>,
    profile: RefCell<Option<Profile>>,
}

impl Executor {
    pub fn new(machine: Rc<Machine>) -> Self {
        Self { machine, scratch: RefCell::default(), counts: Cell::default(), profile: RefCell::default() }
    }

    pub fn count(&self, change: impl FnOnce(&mut Stats)) {
        let mut counts = self.counts.get();
        change(&mut counts);
        self.counts.set(counts);
    }

    pub fn stats(&self) -> Stats {
        let (machine, allocated) = (&self.machine, self.machine.allocated_bytes());
        let scratch = self.scratch.borrow().as_ref().map_or(0, |scratch| scratch.region().len as u64);
        Stats {
            live_bytes: allocated.saturating_sub(scratch),
            reserved_bytes: allocated.max(machine.host.kept_bytes()),
            ..self.counts.get()
        }
    }

    pub fn start_profile(&self) -> Result<()> {
        self.machine.check_usable()?;
        let mut profile = self.profile.borrow_mut();
        ensure!(profile.is_none(), InvalidArgument, "profile: another profile is running; wait for it to finish");
        *profile = Some(Profile::default());
        Ok(())
    }

    pub fn finish_profile(&self) -> Result<Profile> {
        self.profile.take().ok_or_else(|| error!(InvalidArgument, "no profile is running"))
    }

    pub fn run(&self, plan: &Rc<Plan>, inputs: &[Memory]) -> Vec<Memory> {
        let fresh = plan.fresh_bytes.iter().map(|&bytes| self.machine.allocate(bytes)).collect::<Result<Vec<_>>>();
        let prepared = fresh.and_then(|fresh| Ok((self.regions(plan, inputs, &fresh)?, fresh)));
        let mut tensors = inputs.to_vec();
        match prepared {
            Ok(((slots, room), fresh)) => {
                tensors.extend(fresh.into_iter().map(Ok).map(Stored::memory));
                self.submit(plan, &slots, room, &tensors);
            }
            Err(error) => {
                tensors.extend(plan.fresh_bytes.iter().map(|_| Stored::memory(Err(error.clone()))));
                self.fail(plan.outputs.iter().map(|&tensor| &tensors[tensor]), error);
            }
        }
        plan.outputs.iter().map(|&tensor| tensors[tensor].clone()).collect()
    }

    /// Finds all the memory of a run before anything is written, and gives that of each slot and the host's room.
    fn regions(&self, plan: &Plan, inputs: &[Memory], fresh: &[Allocation]) -> Result<(Vec<Region>, Region)> {
        self.machine.check_usable()?;
        let (room_at, room_bytes) =
            (plan.scratch_bytes + padded(plan.constants.len() as u64), self.machine.host.room_for(plan));
        let (mut scratch, needed) = (self.scratch.borrow_mut(), room_at.saturating_add(room_bytes));
        let kept = scratch.take().filter(|scratch| scratch.region().len as u64 >= needed);
        let scratch = scratch.insert(kept.map_or_else(|| self.machine.allocate(needed), Ok)?);
        if !plan.constants.is_empty() {
            scratch.write(plan.scratch_bytes as usize, &plan.constants);
        }

        let in_scratch = |offset: u64, bytes: u64| Region {
            address: scratch.region().address + offset as usize,
            len: bytes as usize,
        };
        let region = |&(place, bytes): &(Place, u64)| match place {
            Place::Tensor(tensor) => match inputs.get(tensor) {
                Some(input) => stored(input).allocation.as_ref().map(Allocation::region).map_err(Clone::clone),
                None => Ok(fresh[tensor - inputs.len()].region()),
            },
            Place::Scratch(offset) => Ok(in_scratch(offset, bytes)),
            Place::Constant(offset) => Ok(in_scratch(plan.scratch_bytes + offset, bytes)),
        };
        Ok((plan.slots.iter().map(region).collect::<Result<_>>()?, in_scratch(room_at, room_bytes)))
    }

    fn submit(&self, plan: &Rc<Plan>, slots: &[Region], room: Region, tensors: &[Memory]) {
        let faults: Vec<_> = tensors.iter().map(|tensor| stored(tensor).faults.clone()).collect();
        let (kept_plan, profile) = (plan.clone(), self.profile.borrow().clone());
        let run = Run { plan, slots, room, is_timed: profile.is_some() };
        let done = Box::new(move |report: Result<Report>| {
            // A machine that has failed fails every read itself.
            let Ok(report) = report else { return };
            faults::spread(&kept_plan, &faults, &report.bad_indices);
            if let Some(profile) = profile {
                let times = kept_plan.steps.iter().zip(report.milliseconds);
                let times = times.map(|(step, milliseconds)| DispatchTime { label: step.label(), milliseconds });
                profile.borrow_mut().extend(times);
            }
        });
        // SAFETY: the tensors and the scratch memory are live. Buffers that are in use together share no bytes, and
        // lowering copies whatever a write would otherwise read from its own target.
        unsafe { self.machine.host.run(run, done) };
        self.count(|counts| {
            counts.submits += 1;
            counts.dispatches += plan.steps.len() as u64;
        });
    }

    /// Marks the outputs of a run that could not start, in its turn.
    fn fail<'a>(&self, outputs: impl Iterator<Item = &'a Memory>, error: Error) {
        let (outputs, faults): (Vec<_>, _) = (outputs.map(|it| stored(it).faults.clone()).collect(), Faults::of(error));
        let mark = move |_| outputs.iter().for_each(|output| output.borrow_mut().inherit_until_reported(&faults));
        self.machine.host.after(Box::new(mark));
    }
}
