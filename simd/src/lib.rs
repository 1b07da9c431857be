//! The kernels of Weft's CPU back end. This crate is part of `weftml`, and has no stable interface of its own.
//!
//! It has no allocator, no atomics and no state, so that it can be a wasm module of its own over a shared memory.
//! A [`Launch`] is plain data. It names its buffers by slot, and each run gives the [`Region`] of memory behind each
//! slot. Its work is a count of items that write different bytes, so any ranges of them may run at the same time.

#![no_std]
// In wasm, `weftml` only describes launches. It is spared the time of compiling their kernels.
#![cfg_attr(all(target_arch = "wasm32", not(feature = "module")), allow(dead_code, unused_imports))]

mod blocks;
mod fields;
mod format;
mod kernels;
mod lane;
mod math;
mod memory;
#[cfg(all(feature = "module", target_arch = "wasm32"))]
mod module;
mod sliding;
mod vector;
mod view;

pub use fields::copy_fields;
pub use format::Format;
pub use kernels::*;
pub use memory::{Region, Slot};
pub use sliding::Sliding;
pub use view::{MAX_AXES, View};
