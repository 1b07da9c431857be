//! Holds the declarations to what they claim.

#[allow(dead_code, clippy::duplicate_mod, reason = "the rest is for running the rows")]
#[path = "../../../tests/ops/table.rs"]
mod table;

use super::{FAMILIES, Gives};
use crate::{BackendKind, DType, Runtime, RuntimeOptions, by_name};

/// Every op of ggml but those that call back into the CPU.
const GGML_OPS: &str = "
    ABS SGN NEG STEP TANH ELU RELU SIGMOID GELU GELU_QUICK GELU_ERF SILU HARDSWISH HARDSIGMOID EXP EXPM1 SOFTPLUS
    XIELU FLOOR CEIL ROUND TRUNC REGLU GEGLU SWIGLU SWIGLU_OAI GEGLU_ERF GEGLU_QUICK ADD ADD_ID SUB MUL DIV SQR SQRT
    LOG SIN COS SUM SUM_ROWS CUMSUM ARGMAX REPEAT CONCAT NORM RMS_NORM L2_NORM MUL_MAT MUL_MAT_ID SCALE SET CPY CONT
    GET_ROWS SET_ROWS DIAG SOFT_MAX CLAMP IM2COL CONV_2D CONV_2D_DW UPSCALE PAD ARGSORT TOP_K TRI FILL SSM_CONV
    SSM_SCAN SOLVE_TRI GATED_DELTA_NET ROPE FLASH_ATTN_EXT DUP ADD1 ACC MEAN COUNT_EQUAL GROUP_NORM OUT_PROD
    DIAG_MASK_INF DIAG_MASK_ZERO CONV_TRANSPOSE_1D CONV_TRANSPOSE_2D CONV_3D POOL_1D POOL_2D PAD_REFLECT_1D ROLL
    ARANGE TIMESTEP_EMBEDDING LEAKY_RELU CROSS_ENTROPY_LOSS RESHAPE VIEW PERMUTE TRANSPOSE IM2COL_3D WIN_PART
    WIN_UNPART GET_REL_POS ADD_REL_POS RWKV_WKV6 RWKV_WKV7 GATED_LINEAR_ATTN REPEAT_BACK SILU_BACK RMS_NORM_BACK
    GET_ROWS_BACK SOFT_MAX_BACK ROPE_BACK IM2COL_BACK POOL_2D_BACK FLASH_ATTN_BACK CROSS_ENTROPY_LOSS_BACK
    OPT_STEP_ADAMW OPT_STEP_SGD";

#[test]
fn the_page_of_ops_covers_those_of_ggml() {
    let page = include_str!("../../../docs/ops.md");
    let words: Vec<_> = page.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
    let missing: Vec<_> = GGML_OPS.split_whitespace().filter(|name| !words.contains(name)).collect();
    assert_eq!(missing, [""; 0]);
}

/// A type whose values are read into the same array.
fn read_as(dtype: DType) -> DType {
    match dtype {
        DType::Bool => DType::U8,
        _ if dtype.is_whole() => dtype,
        _ => DType::F32,
    }
}

#[test]
fn each_row_gives_the_array_that_its_op_declares() {
    let options = RuntimeOptions { backend: BackendKind::Cpu, ..Default::default() };
    let (rt, mut wrong) = (pollster::block_on(Runtime::new(options)).unwrap(), Vec::new());
    for case in table::cases() {
        let op = FAMILIES.iter().flat_map(|family| family.ops).find(|op| op.name == case.op).unwrap();
        let tensors = case.operands.iter().map(|text| match table::tensor_type(text, 3) {
            Some((dtype, shape, _)) => rt.zeros(&shape, dtype).ok(),
            None => rt.number(text.parse().ok()?, DType::I32).ok(),
        });
        let (signature, tensors) = ((op.describe)(), tensors.collect::<Vec<_>>());
        let results = by_name::call(&rt, op.name, &tensors, case.settings()).expect(&case.text);
        let own = tensors.first().and_then(Option::as_ref).map(|it| read_as(it.dtype()));
        let declared = match (signature.dtype(), signature.gives) {
            (Some(field), _) => {
                let default = field.default().and_then(|name| DType::from_name(name.trim_matches('\'')));
                case.text("dtype").and_then(DType::from_name).or(default).map(read_as)
            }
            (_, Gives::Same) => own,
            (_, Gives::Promoted) => own.filter(|&it| it == DType::F32),
            (_, Gives::Float) => Some(DType::F32),
            (_, Gives::Bool) => Some(DType::U8),
            (_, Gives::I32) => Some(DType::I32),
            (_, Gives::I64) => Some(DType::I64),
            (_, Gives::Any) => None,
        };
        let is_wrong = declared.zip(results.first()).is_some_and(|(declared, it)| declared != read_as(it.dtype()));
        wrong.extend(is_wrong.then_some(case.text));
    }
    assert_eq!(wrong, [""; 0]);
}
