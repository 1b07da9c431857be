//! The state of the random numbers: a seed and a count of draws. Both stay on the host, and reach kernels as data, so
//! a plan serves every draw and a compiled function draws what its ops would have drawn one by one.

use std::rc::Rc;

use super::node::{Node, State};
use super::storage::Storage;
use super::{Runtime, Tensor};
use crate::DType;
use crate::error::{Result, ensure};
use crate::graph::{Primitive, Type};

#[derive(Clone, Copy)]
pub struct Seed {
    value: u64,
    draws: u32,
}

/// The draws of a compiled function, and the key that each call renews.
pub struct Draws {
    key: Rc<Storage>,
    count: u32,
}

impl Seed {
    /// One that differs from run to run.
    pub fn arbitrary() -> Self {
        #[cfg(target_arch = "wasm32")]
        let value = js_sys::Math::random().to_bits();
        #[cfg(not(target_arch = "wasm32"))]
        let value = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ());
        Self { value, draws: 0 }
    }
}

impl Runtime {
    /// Starts the random numbers afresh. A seed gives the same uniform bits on every back end.
    pub fn manual_seed(&self, seed: u64) -> Result<()> {
        ensure!(
            !self.is_tracing(),
            InvalidArgument,
            "manualSeed: inside a compiled function it would act only once; call it outside"
        );
        self.0.seed.set(Seed { value: seed, draws: 0 });
        Ok(())
    }

    /// Uniform `u32` words, or `f32` from the standard normal distribution.
    pub(crate) fn draw(&self, op: &'static str, shape: &[usize], dtype: DType) -> Result<Tensor> {
        let traced = self.0.trace.borrow_mut().as_mut().map(|trace| {
            let draws = trace.draws.get_or_insert_with(|| {
                let key = Node::new(self.tick(), Rc::new(Type::new(&[3], DType::I32)), State::Placeholder);
                Draws { key: Storage::new(key, None), count: 0 }
            });
            draws.count += 1;
            (Tensor::whole(self, draws.key.clone()), draws.count - 1)
        });
        let (key, draw) = match traced {
            Some(traced) => traced,
            None => (self.key_for(1)?, 0),
        };
        self.apply(op, Primitive::Random { draw }, &[&key], shape, dtype)
    }

    /// Runs work whose draws are never used, and so must not count.
    pub(crate) fn without_draws<T>(&self, work: impl FnOnce() -> T) -> T {
        let (seed, result) = (self.0.seed.get(), work());
        self.0.seed.set(seed);
        result
    }

    pub(super) fn renew(&self, draws: &Draws) -> Result<()> {
        draws.key.version.replace(self.key_for(draws.count)?.storage.node());
        Ok(())
    }

    fn key_for(&self, count: u32) -> Result<Tensor> {
        let Seed { value, draws } = self.0.seed.get();
        self.0.seed.set(Seed { value, draws: draws.wrapping_add(count) });
        self.tensor(&[value as i32, (value >> 32) as i32, draws as i32], &[3])
    }
}
