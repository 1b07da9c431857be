//! Brings GPU failures to the calls that they spoil. Left alone, WebGPU would give silent zeros.
//!
//! The work between two read-backs is an epoch. The read-back that ends it also fetches its verdict: the first GPU
//! error, and the indices out of range. A tensor keeps a doubt for each epoch that it depends on until that
//! epoch proves sound, and a read waits for them all.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};

use super::Gpu;
use super::checks::{Entries, Log};
use crate::error::{Error, error};

pub type ScopeResult = LocalBoxFuture<'static, Option<wgpu::Error>>;

#[derive(Clone, Default)]
pub struct Verdict {
    pub gpu: Option<Error>,
    pub indices: Vec<(Entries, Error)>,
}

#[derive(Default)]
pub struct Epoch {
    pub log: RefCell<Log>,
    pub verdict: OnceCell<Shared<LocalBoxFuture<'static, Verdict>>>,
    /// Whether a read has failed with the GPU's error, and the entries with which one has.
    reported: Cell<(bool, Entries)>,
}

#[derive(Clone)]
pub struct Doubt {
    pub epoch: Rc<Epoch>,
    /// The entries of the epoch's log that concern this tensor.
    pub entries: Entries,
    /// For tensors written in place. A table outlives one bad write, so it is not failed for ever.
    pub until_reported: bool,
}

impl Doubt {
    fn fault_in(&self, verdict: &Verdict) -> Option<Error> {
        let (gpu_is_excused, excused) = if self.until_reported { self.epoch.reported.get() } else { (false, 0) };
        let index = verdict.indices.iter().find(|(entry, _)| entry & self.entries & !excused != 0);
        verdict.gpu.as_ref().filter(|_| !gpu_is_excused).or(index.map(|(_, error)| error)).cloned()
    }

    pub fn is_cleared(&self) -> bool {
        self.epoch.verdict.get().and_then(Shared::peek).is_some_and(|verdict| self.fault_in(verdict).is_none())
    }

    /// The fault to report, once the epoch's verdict is in.
    pub async fn fault(&self) -> Option<Error> {
        let fault = self.fault_in(&self.epoch.verdict.get()?.clone().await)?;
        self.epoch.reported.set((true, self.epoch.reported.get().1 | self.entries));
        Some(fault)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.epoch, &other.epoch) && self.until_reported == other.until_reported
    }

    pub fn add_to(&self, doubts: &mut Vec<Doubt>) {
        match doubts.iter_mut().find(|known| known.is_like(self)) {
            Some(known) => known.entries |= self.entries,
            None => doubts.push(self.clone()),
        }
    }
}

pub struct Faults {
    pub epoch: RefCell<Rc<Epoch>>,
    /// The error scopes of this epoch that have not answered cleanly yet, oldest first.
    scopes: RefCell<VecDeque<ScopeResult>>,
    watching: Cell<bool>,
    loss: Arc<OnceLock<String>>,
}

impl Faults {
    pub fn listen(device: &wgpu::Device) -> Self {
        let loss = Arc::new(OnceLock::new());
        let on_loss = loss.clone();
        device.set_device_lost_callback(move |_, message| drop(on_loss.set(message)));
        // Natively the default is to panic. What escapes the scopes is a later use of an object that already failed.
        #[cfg(not(target_arch = "wasm32"))]
        device.on_uncaptured_error(Arc::new(drop));
        Self { epoch: RefCell::default(), scopes: RefCell::default(), watching: Cell::new(false), loss }
    }

    pub fn loss(&self) -> Option<String> {
        self.loss.get().cloned()
    }

    pub fn end_epoch(&self) -> (Rc<Epoch>, VecDeque<ScopeResult>) {
        (self.epoch.take(), self.scopes.take())
    }
}

/// Catches the errors of the calls made while it lives. Never held across an `await`: scopes must nest.
pub struct Watch<'a> {
    faults: &'a Faults,
    scopes: Vec<wgpu::ErrorScopeGuard>,
}

impl Gpu {
    /// `None` inside another watch.
    pub(super) fn watch(&self) -> Option<Watch<'_>> {
        let filters = [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::OutOfMemory];
        let scopes = || filters.into_iter().map(|filter| self.device.push_error_scope(filter)).collect();
        (!self.faults.watching.replace(true)).then(|| Watch { faults: &self.faults, scopes: scopes() })
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let mut pending = self.faults.scopes.borrow_mut();
        while let Some(answer) = pending.front_mut().and_then(FutureExt::now_or_never) {
            if answer.is_some() {
                *pending = VecDeque::from([std::future::ready(answer).boxed_local()]);
                break;
            }
            pending.pop_front();
        }
        // Running out of memory comes first, since the validation errors beside it are its effects.
        pending.extend(self.scopes.drain(..).rev().map(|scope| scope.pop().boxed_local()));
        self.faults.watching.set(false);
    }
}

pub async fn first_error(scopes: VecDeque<ScopeResult>) -> Option<Error> {
    for scope in scopes {
        match scope.await {
            None => {}
            Some(wgpu::Error::OutOfMemory { .. }) => {
                return Some(error!(OutOfMemory, "the GPU is out of memory; dispose tensors, or use a smaller model"));
            }
            Some(wgpu::Error::Validation { description, .. } | wgpu::Error::Internal { description, .. }) => {
                return Some(error!(Gpu, "the GPU refused the work: {description}"));
            }
        }
    }
    None
}
