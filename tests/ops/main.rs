//! The ops against a CPU reference: natively with `cargo test`, and in Chrome with `wasm-pack test`.

/// Declares async tests for either target, in which `open` opens a back end. With no adapter WebGPU's fail.
macro_rules! test_on {
    ($backend:ident $($(#[$meta:meta])* async fn $name:ident() $body:block)+) => {$(
        $(#[$meta])*
        #[cfg(target_arch = "wasm32")]
        #[wasm_bindgen_test::wasm_bindgen_test]
        async fn $name() {
            crate::BACKEND.set(weftml::BackendKind::$backend);
            $body
        }

        $(#[$meta])*
        #[cfg(not(target_arch = "wasm32"))]
        #[test]
        fn $name() {
            crate::BACKEND.set(weftml::BackendKind::$backend);
            pollster::block_on(async $body)
        }
    )+};
}

macro_rules! gpu_test {
    ($($tests:tt)+) => { test_on! { WebGpu $($tests)+ } };
}

macro_rules! cpu_test {
    ($($tests:tt)+) => { test_on! { Cpu $($tests)+ } };
}

/// Declares tests that run on the CPU too, as `name::on_the_cpu`.
macro_rules! backend_test {
    ($($(#[$meta:meta])* async fn $name:ident() $body:block)+) => {$(
        gpu_test! { $(#[$meta])* async fn $name() $body }

        mod $name {
            use super::*;

            cpu_test! { async fn on_the_cpu() $body }
        }
    )+};
}

mod accuracy;
mod array;
mod behaviour;
mod blocks;
mod cpu;
mod gradients;
mod graphs;
mod integers;
mod laziness;
#[cfg(target_arch = "wasm32")]
mod matrices;
mod operands;
mod pinned;
mod placing;
mod program;
mod pytorch;
mod random;
mod reference;
mod refusals;
mod rows;
mod sampling;
mod sizes;
mod table;
mod twin;
#[cfg(target_arch = "wasm32")]
mod uniformity;
#[cfg(target_arch = "wasm32")]
mod workers;

use std::cell::Cell;

use weftml::{BackendKind, Runtime, RuntimeOptions};

#[cfg(target_arch = "wasm32")]
wasm_bindgen_test::wasm_bindgen_test_configure!(run_in_browser);

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

thread_local! {
    /// What `open` opens. Tests that run at once have threads of their own.
    static BACKEND: Cell<BackendKind> = Cell::default();
}

async fn open(adjust: impl FnOnce(&mut RuntimeOptions)) -> Runtime {
    let mut options = RuntimeOptions::default();
    options.backend = BACKEND.get();
    adjust(&mut options);
    #[cfg(target_arch = "wasm32")]
    if options.backend == BackendKind::Cpu {
        return workers::open(options).await;
    }
    #[cfg(target_arch = "wasm32")]
    uniformity::check_shaders_with_writable_inputs();
    Runtime::new(options).await.expect("the tests need a GPU adapter")
}

/// What WebGPU, or WebAssembly, promises on every device.
fn portable(options: &mut RuntimeOptions) {
    (options.optional_features, options.raised_limits) = (false, false);
}

/// Whether this is `npm test -- full`, which runs the long sweeps. A browser has no environment, so the build reads it.
fn is_full() -> bool {
    option_env!("WEFT_FULL").is_some()
}

/// A variable of the environment, or in a browser of the page.
fn variable(name: &str) -> Option<String> {
    #[cfg(target_arch = "wasm32")]
    return js_sys::Reflect::get(&js_sys::global(), &name.into()).ok()?.as_string();
    #[cfg(not(target_arch = "wasm32"))]
    std::env::var(name).ok()
}
