//! Keeps the tables of docs/ops.md equal to the case table. `WEFT_UPDATE=1` rewrites them.

use crate::table::{Case, FILES, cases};
use weftml::{DType, by_name};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/ops.md");
const MARK: &str = "<!-- Generated from tests/ops/cases by `WEFT_UPDATE=1 cargo test --test ops docs`. -->\n";

/// Every op of ggml that Weft promises, among them all of its WebGPU backend's.
const GGML_OPS: &str = "
    ABS SGN NEG STEP TANH ELU RELU SIGMOID GELU GELU_QUICK GELU_ERF SILU HARDSWISH HARDSIGMOID EXP EXPM1 SOFTPLUS
    XIELU FLOOR CEIL ROUND TRUNC REGLU GEGLU SWIGLU SWIGLU_OAI GEGLU_ERF GEGLU_QUICK ADD ADD_ID SUB MUL DIV SQR SQRT
    LOG SIN COS SUM SUM_ROWS CUMSUM ARGMAX REPEAT CONCAT NORM RMS_NORM L2_NORM MUL_MAT MUL_MAT_ID SCALE SET CPY CONT
    GET_ROWS SET_ROWS DIAG SOFT_MAX CLAMP IM2COL CONV_2D CONV_2D_DW UPSCALE PAD ARGSORT TOP_K TRI FILL SSM_CONV
    SSM_SCAN SOLVE_TRI GATED_DELTA_NET ROPE FLASH_ATTN_EXT DUP ADD1 ACC MEAN COUNT_EQUAL GROUP_NORM OUT_PROD
    DIAG_MASK_INF DIAG_MASK_ZERO CONV_TRANSPOSE_1D CONV_TRANSPOSE_2D CONV_3D POOL_1D POOL_2D PAD_REFLECT_1D ROLL
    ARANGE TIMESTEP_EMBEDDING LEAKY_RELU CROSS_ENTROPY_LOSS";

/// Ops with no rows: the layouts are made of the views, fills are `full`, and the sampler's results are random.
const TESTED_OTHERWISE: [&str; 8] = ["reshape", "transpose", "permute", "slice", "expand", "zeros", "ones", "sample"];

fn distinct<'a>(items: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let items: Vec<&str> = items.filter(|item| !item.is_empty()).collect();
    items.iter().enumerate().filter(|(i, item)| !items[..*i].contains(item)).map(|(_, item)| *item).collect()
}

fn types(rows: &[&Case]) -> String {
    let named = |dtype: &&DType| {
        let is_operand = |row: &Case| row.operands.iter().any(|text| text.starts_with(&format!("{dtype}[")));
        rows.iter().any(|row| is_operand(row) || row.text("dtype") == Some(dtype.name()))
    };
    let (blocks, plain): (Vec<&DType>, Vec<&DType>) = DType::ALL.iter().filter(named).partition(|it| it.is_quantized());
    let has_all = blocks.len() == DType::ALL.iter().filter(|it| it.is_quantized()).count();
    let blocks = if has_all { vec!["every block type"] } else { blocks.iter().map(|it| it.name()).collect() };
    plain.iter().map(|it| it.name()).chain(blocks).collect::<Vec<_>>().join(", ")
}

fn tables() -> String {
    let (cases, mut text) = (cases(), String::new());
    for (family, _) in FILES {
        text += &format!("\n### {family}\n\n| Op | ggml | Tested types |\n|---|---|---|\n");
        for op in distinct(cases.iter().filter(|case| case.family == family).map(|case| case.op.as_str())) {
            let rows: Vec<&Case> = cases.iter().filter(|case| case.op == op).collect();
            text +=
                &format!("| `{op}` | {} | {} |\n", distinct(rows.iter().map(|row| row.ggml)).join(", "), types(&rows));
        }
    }
    text
}

#[test]
fn the_op_tables_are_current() {
    let page = std::fs::read_to_string(PATH).unwrap();
    let current = [page.split_once(MARK).unwrap().0, MARK, &tables()].concat();
    if std::env::var_os("WEFT_UPDATE").is_some() {
        return std::fs::write(PATH, current).unwrap();
    }
    assert!(page == current, "docs/ops.md is stale; run `WEFT_UPDATE=1 cargo test --test ops docs`");
}

#[test]
fn every_op_has_rows() {
    let cases = cases();
    assert_eq!(GGML_OPS.split_whitespace().count(), 93);
    for name in GGML_OPS.split_whitespace() {
        assert!(cases.iter().any(|case| case.ggml == name), "no row covers {name}");
    }
    for op in by_name::names().filter(|op| !TESTED_OTHERWISE.contains(op)) {
        assert!(cases.iter().any(|case| case.op == op), "no row calls {op}");
    }
}
