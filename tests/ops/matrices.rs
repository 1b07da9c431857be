//! The kernels that use subgroup matrices, in Chrome. No software adapter has those, so WGSL stands in for them, with
//! subgroups of any size. On a GPU that has them, the op table itself runs the real ones.

use crate::placing::Layout;
use crate::table::Case;
use crate::{is_full, open, rows};
use wasm_bindgen::prelude::*;
use weftml::{DType, Runtime};

const FEATURE: &str = "chromium-experimental-subgroup-matrix";
const EMULATION: &str = include_str!("emulated_matrices.wgsl");

#[wasm_bindgen(inline_js = r#"export function emulate(wgsl, feature, M, N, size, least, most) {
    const { requestDevice } = GPUAdapter.prototype;
    GPUAdapter.prototype.requestDevice = async function (descriptor) {
        const device = await requestDevice.call(this, descriptor);
        const subgroupMatrixConfigs = [{ componentType: 'f16', resultComponentType: 'f32', M, N, K: 16 }];
        const adapterInfo = { subgroupMatrixConfigs, subgroupMinSize: least, subgroupMaxSize: most };
        Object.defineProperty(device, 'features', { value: new Set([...device.features, feature]) });
        Object.defineProperty(device, 'adapterInfo', { value: adapterInfo });
        const sizes = `const MATRIX_ROWS = ${M}u; const MATRIX_COLUMNS = ${N}u; const SUBGROUP_SIZE = ${size}u;`;
        device.createShaderModule = ({ code }) => GPUDevice.prototype.createShaderModule.call(device, {
            code: code.replace(/^enable f16;[^]*var<private> subgroup: u32;/, sizes + wgsl)
                .replace('@builtin(subgroup_id) id_of_subgroup: u32,', '')
                .replace('= id_of_subgroup;', `= lane / ${size}; subgroup_lane = lane % ${size};`),
        });
        return device;
    };
    return () => (GPUAdapter.prototype.requestDevice = requestDevice);
}"#)]
extern "C" {
    fn emulate(
        wgsl: &str,
        feature: &str,
        rows: u32,
        columns: u32,
        size: u32,
        least: u32,
        most: u32,
    ) -> js_sys::Function;
}

/// The rows and columns of a matrix; then the size of the subgroups, and the least and most that the adapter names.
async fn open_emulated(wgsl: &str, [rows, columns, size, least, most]: [u32; 5]) -> Runtime {
    let restore = emulate(wgsl, FEATURE, rows, columns, size, least, most);
    let rt = open(|options| options.raised_limits = false).await;
    restore.call0(&JsValue::NULL).unwrap();
    rt
}

const ROWS: [&str; 9] = [
    "linear f32[37,96]~-1e6..1e6 q8_0[131,96]",
    "attention f32[1,4,17,24] f16[1,1,37,24] f16[1,1,37,20] _ i32[]=35 causal=true",
    "linear f32[130,67] f16[9,67] f32[9]",
    "linear f32[20,32] mxfp4[5,32]",
    "linear f32[17,768] q4_k[19,768]",
    "linear f32[37,64]=1e5,0,0,0 f16[3,64]=1e-3",
    "matmul f16[2,20,40] f16[2,40,20]",
    "linearExperts f32[30,2,64] q4_0[3,19,64] i32[30,2]~0..3",
    "attention f32[1,1,40,80]~-1e5..1e5 f16[1,1,33,80]~-2e-5..2e-5 f16[1,1,33,80] bool[1,33] _ _ f32[1]",
];

gpu_test! {
    async fn subgroup_matrices_give_the_reference_with_subgroups_of_any_size() {
        let devices = [[16, 16, 32, 32, 32], [8, 8, 4, 4, 4], [16, 16, 128, 128, 128], [8, 16, 16, 8, 32], [16, 8, 64, 32, 64]];
        for (nth, device) in devices.into_iter().enumerate().take(if is_full() { devices.len() } else { 1 }) {
            let rt = open_emulated(EMULATION, device).await;
            assert!(rt.info().features.contains(&FEATURE), "{device:?}");
            for row in ROWS.iter().take(if is_full() && nth == 0 { ROWS.len() } else { 2 }) {
                rows::run(&rt, &Case::parse(row), Layout::Contiguous).await.unwrap_or_else(|it| panic!("{row} on {device:?}: {it}"));
            }
        }
    }

    async fn only_narrow_types_use_subgroup_matrices_and_only_if_they_work() {
        let wrong = EMULATION.replace("right.by_rows);", "false);");
        for (wgsl, works) in [(EMULATION, true), (&wrong[..], false), ("not WGSL", false)] {
            let rt = open_emulated(wgsl, [16, 16, 32, 32, 32]).await;
            let uses_them = |dtype| {
                let product = rt.ones(&[64, 64], DType::F32).unwrap().linear(&rt.ones(&[64, 64], dtype).unwrap(), None);
                rt.explain(&[product.unwrap()]).unwrap().dispatches.iter().any(|it| it.shader.contains("subgroupMatrix"))
            };
            assert_eq!([DType::F16, DType::F32, DType::BF16].map(uses_them), [works, false, false]);
            assert_eq!(rt.info().features.contains(&FEATURE), works);
            assert!(rt.info().features.contains(&"packed_4x8_integer_dot_product") || cfg!(target_vendor = "apple"));
        }
    }
}
