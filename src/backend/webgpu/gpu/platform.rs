//! What wgpu cannot be asked in the same way in a browser and natively.

pub const PACKED_DOTS: &str = "packed_4x8_integer_dot_product";

/// Metal has no instruction for packed dot products. There WGSL has them only as several multiplications, which would
/// be more work than the floats that they replace.
#[cfg(target_arch = "wasm32")]
pub fn has_packed_dots(_: &wgpu::Instance, _: &wgpu::Adapter) -> bool {
    use wasm_bindgen::JsCast;

    // A browser does not name its backend, but only these platforms have Metal.
    let platform = from_navigator(&["platform"]).as_string().unwrap_or_default();
    // wgpu's own query traps in a browser that lacks the list.
    let listed = from_navigator(&["gpu", "wgslLanguageFeatures"]);
    !(platform.starts_with("Mac") || platform.starts_with("iP"))
        && listed.is_object()
        && listed.unchecked_into::<js_sys::Set>().has(&PACKED_DOTS.into())
}

#[cfg(not(target_arch = "wasm32"))]
pub fn has_packed_dots(instance: &wgpu::Instance, adapter: &wgpu::Adapter) -> bool {
    adapter.get_info().backend != wgpu::Backend::Metal
        && instance.wgsl_language_features().contains(wgpu::WgslLanguageFeatures::Packed4x8IntegerDotProduct)
}

#[cfg(target_arch = "wasm32")]
pub fn has_webgpu() -> bool {
    from_navigator(&["gpu"]).is_object()
}

#[cfg(not(target_arch = "wasm32"))]
pub fn has_webgpu() -> bool {
    true
}

/// `undefined` if any step of the path is missing.
#[cfg(target_arch = "wasm32")]
fn from_navigator(path: &[&str]) -> wasm_bindgen::JsValue {
    let get = |object, key: &&str| js_sys::Reflect::get(&object, &(*key).into()).unwrap_or_default();
    ["navigator"].iter().chain(path).fold(js_sys::global().into(), get)
}
