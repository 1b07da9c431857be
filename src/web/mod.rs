//! The wasm-bindgen exports that the TypeScript in `js/` wraps.

use wasm_bindgen::prelude::*;

#[wasm_bindgen(start)]
fn start() {
    console_error_panic_hook::set_once();
}
