//! The CPU in Chrome: the package's own workers and kernels, which `npm test` bundles for this page.

use wasm_bindgen::prelude::*;
use weftml::{Runtime, RuntimeOptions};

#[wasm_bindgen(inline_js = "export async function start(threads, relaxed) {
    const { openMachine } = await import('/js/wasm/machine/open.js');
    const { machine, features } = await openMachine(threads, relaxed);
    if (features.includes('relaxed-simd') !== relaxed) throw new Error('the wrong kernels were chosen');
    return machine;
}")]
extern "C" {
    #[wasm_bindgen(catch)]
    async fn start(threads: usize, relaxed: bool) -> Result<JsValue, JsValue>;
}

/// With optional features, relaxed SIMD on three threads, which divide few sizes evenly. Else plain SIMD on one.
pub async fn open(options: RuntimeOptions) -> Runtime {
    let threads = if options.optional_features { 3 } else { 1 };
    Runtime::on_workers(start(threads, options.optional_features).await.expect("the workers start"), options)
}
