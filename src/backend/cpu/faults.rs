//! Brings a failure to the values that depend on it, and to no others.

use std::cell::Cell;
use std::rc::Rc;

use crate::error::{Error, Result};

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
