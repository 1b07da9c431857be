//! Brings a failure to the values that depend on it, and to no others.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use weftml_simd::BadIndex;

use super::plan::{Place, Plan};
use crate::backend::bad_index;
use crate::error::{Error, Result};

/// Those of one tensor. Work that is waiting holds these, and not the tensor's memory.
pub type SharedFaults = Rc<RefCell<Faults>>;

struct Cause {
    error: Error,
    is_reported: Cell<bool>,
}

/// The first failures behind a value. One of each kind is enough to fail a read, so a long loop piles none up.
#[derive(Clone, Default)]
pub struct Faults {
    lasting: Option<Rc<Cause>>,
    /// For tensors written in place. A table outlives one bad write, so it is not failed for ever.
    until_reported: Option<Rc<Cause>>,
}

impl Faults {
    pub fn of(error: Error) -> Self {
        Self { lasting: Some(Rc::new(Cause { error, is_reported: Cell::new(false) })), until_reported: None }
    }

    fn unreported(&self) -> Option<&Rc<Cause>> {
        self.until_reported.as_ref().filter(|cause| !cause.is_reported.get())
    }

    /// Takes on the faults of a value that this one is computed from.
    pub fn inherit(&mut self, source: &Self) {
        self.lasting = self.lasting.take().or_else(|| source.lasting.clone());
        self.until_reported = self.unreported().or(source.unreported()).cloned();
    }

    /// Takes on the faults of what is written into this value.
    pub fn inherit_until_reported(&mut self, source: &Self) {
        let unreported = source.lasting.as_ref().filter(|cause| !cause.is_reported.get());
        self.until_reported = self.unreported().or(unreported).or(source.unreported()).cloned();
    }

    /// Fails if there is a fault, which then counts as reported.
    pub fn report(&self) -> Result<()> {
        self.lasting.as_ref().or(self.unreported()).map_or(Ok(()), |cause| {
            cause.is_reported.set(true);
            Err(cause.error.clone())
        })
    }
}

/// Follows a finished run step by step, from the faults of its tensors and its bad indices to those of its outputs.
pub fn spread(plan: &Plan, tensors: &[SharedFaults], bad_indices: &[(usize, BadIndex)]) {
    let kept = |slot: usize| match plan.slots[slot].0 {
        Place::Tensor(tensor) => Some((&tensors[tensor], tensor < plan.input_count)),
        _ => None,
    };
    let mut faults: Vec<_> =
        (0..plan.slots.len()).map(|slot| kept(slot).map(|(it, _)| it.borrow().clone()).unwrap_or_default()).collect();
    let mut bad_indices = bad_indices.iter().peekable();
    for (number, step) in plan.steps.iter().enumerate() {
        let mut behind = Faults::default();
        step.reads.iter().for_each(|&slot| behind.inherit(&faults[slot]));
        if let Some(&(_, BadIndex { index, bound })) = bad_indices.next_if(|(step, _)| *step == number) {
            behind.inherit(&Faults::of(bad_index(&step.label(), index, bound)));
        }
        let (written, kept) = (&mut faults[step.writes], kept(step.writes));
        match kept {
            Some((_, true)) => written.inherit_until_reported(&behind),
            _ => written.inherit(&behind),
        }
        if let Some((kept, _)) = kept {
            kept.replace(written.clone());
        }
    }
}
