//! What wgpu cannot be asked in the same way in a browser and natively.

use crate::backend::Matrices;

pub const MATRICES: &str = "chromium-experimental-subgroup-matrix";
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

/// The largest that the device has of the kind that the kernels use.
#[cfg(target_arch = "wasm32")]
pub fn matrices_of(device: &wgpu::Device) -> Option<Matrices> {
    use wasm_bindgen::{JsCast, JsValue};

    let device: JsValue = device.as_webgpu()?.clone().into();
    let size = |object: &JsValue, key| field(object, key).as_f64().map(|size| size as usize);
    let (info, features) = (field(&device, "adapterInfo"), field(&device, "features"));
    features.unchecked_into::<js_sys::Set>().has(&MATRICES.into()).then_some(())?;
    let (smallest_subgroup, largest_subgroup) = (size(&info, "subgroupMinSize")?, size(&info, "subgroupMaxSize")?);
    let configs = js_sys::try_iter(&field(&info, "subgroupMatrixConfigs")).ok()??.flatten().filter_map(|config| {
        let is_mixed = field(&config, "componentType") == "f16" && field(&config, "resultComponentType") == "f32";
        let (rows, columns) = (size(&config, "M")?, size(&config, "N")?);
        let fits = is_mixed && size(&config, "K")? == 16 && matches!((rows, columns), (8 | 16, 8 | 16));
        fits.then_some(Matrices { rows, columns, smallest_subgroup, largest_subgroup })
    });
    configs.max_by_key(|it| it.rows * it.columns)
}

/// wgpu's own are of another kind.
#[cfg(not(target_arch = "wasm32"))]
pub fn matrices_of(_: &wgpu::Device) -> Option<Matrices> {
    None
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
    ["navigator"].iter().chain(path).fold(js_sys::global().into(), |object, key| field(&object, key))
}

#[cfg(target_arch = "wasm32")]
fn field(object: &wasm_bindgen::JsValue, key: &str) -> wasm_bindgen::JsValue {
    js_sys::Reflect::get(object, &key.into()).unwrap_or_default()
}
