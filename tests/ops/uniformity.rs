//! A load from a read-only buffer is uniform, and one from a writable buffer is not. An input is bound as either,
//! depending on the rest of the plan, so Chrome is made to check each shader's barriers with every input writable.

use wasm_bindgen::prelude::*;

#[wasm_bindgen(inline_js = r#"let createShaderModule;
export function check_shaders_with_writable_inputs() {
    createShaderModule ??= GPUDevice.prototype.createShaderModule;
    GPUDevice.prototype.createShaderModule = function (descriptor) {
        if (/Barrier|UniformLoad/.test(descriptor.code))
            createShaderModule.call(this, { code: descriptor.code.replaceAll('<storage, read>', '<storage, read_write>') });
        return createShaderModule.call(this, descriptor);
    };
}"#)]
extern "C" {
    /// The runtime's error scope catches a refusal, and fails the work that the shader is for.
    pub fn check_shaders_with_writable_inputs();
}
