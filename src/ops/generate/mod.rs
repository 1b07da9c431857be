//! Writes `js/ops/` and the tables of `docs/ops.md` from the declarations of the ops.
//!
//! It runs as a test, which fails when those files are stale. With `WEFT_UPDATE=1` it rewrites them.

mod manual;
mod typescript;

use std::fs;
use std::path::Path;

use super::FAMILIES;

const UPDATE: &str = "WEFT_UPDATE=1 cargo test --package weftml --lib generate";

/// Of a family.
pub struct About {
    pub module: &'static str,
    pub doc: &'static str,
    /// Otherwise its ops are methods of the runtime.
    pub is_on_tensors: bool,
}

/// Of an op.
pub struct Signature {
    pub doc: &'static str,
    pub ggml: &'static str,
    pub writes: bool,
    pub parameters: Vec<Parameter>,
    /// `None` for one tensor.
    pub results: Option<Interface>,
}

pub enum Parameter {
    Positional(Field),
    Option(Field),
    Options(Interface),
}

pub struct Interface {
    pub name: &'static str,
    pub doc: &'static str,
    pub members: Vec<Parameter>,
}

pub struct Field {
    pub name: &'static str,
    pub doc: &'static str,
    pub kind: Kind,
    pub is_optional: bool,
    /// As Rust spells it; empty for the type's own.
    pub default: &'static str,
}

/// How a value reaches the op, with its type in TypeScript.
#[derive(Clone, Copy)]
pub enum Kind {
    Tensor(&'static str),
    Tensors,
    Setting(&'static str),
}

impl Parameter {
    pub fn tensor(name: &'static str, doc: &'static str) -> Self {
        Self::Option(Field { name, doc, kind: Kind::Tensor("Tensor"), is_optional: false, default: "" })
    }
}

/// The keys of an options object, those of its interfaces included.
fn options(parameters: &[Parameter]) -> Vec<&Field> {
    let keys = parameters.iter().flat_map(|parameter| match parameter {
        Parameter::Positional(_) => Vec::new(),
        Parameter::Option(field) => vec![field],
        Parameter::Options(interface) => options(&interface.members),
    });
    keys.collect()
}

impl Signature {
    fn positional(&self) -> impl Iterator<Item = &Field> {
        self.parameters.iter().filter_map(|it| if let Parameter::Positional(field) = it { Some(field) } else { None })
    }
}

impl Field {
    fn typescript(&self) -> &'static str {
        match self.kind {
            Kind::Setting(_) if self.name == "shape" => "Shape",
            Kind::Tensor(name) | Kind::Setting(name) => name,
            Kind::Tensors => "readonly Tensor[]",
        }
    }

    /// As JavaScript spells it, where it needs saying.
    fn default(&self) -> Option<String> {
        let rust = self.default.replace([' ', '_'], "");
        match rust.as_str() {
            "" => self.typescript().split(" | ").next().filter(|first| first.starts_with('\'')).map(String::from),
            "isize::MAX" => Some("Infinity".into()),
            _ => Some(match rust.strip_prefix("DType::") {
                Some(dtype) => format!("'{}'", dtype.to_lowercase()),
                None => rust.trim_end_matches(".0").into(),
            }),
        }
    }
}

#[test]
fn the_generated_files_are_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut files: Vec<_> =
        typescript::files().into_iter().map(|(name, text)| (root.join("js/ops").join(name), text)).collect();
    let page = root.join("docs/ops.md");
    files.push((page.clone(), manual::with_tables(&fs::read_to_string(page).unwrap())));

    let on_disk = fs::read_dir(root.join("js/ops")).unwrap().map(|entry| entry.unwrap().path());
    let strays: Vec<_> = on_disk.filter(|path| files.iter().all(|(known, _)| known != path)).collect();
    files.retain(|(path, text)| fs::read_to_string(path).ok().as_ref() != Some(text));
    if std::env::var_os("WEFT_UPDATE").is_some() {
        strays.iter().for_each(|path| fs::remove_file(path).unwrap());
        return files.iter().for_each(|(path, text)| fs::write(path, text).unwrap());
    }
    let stale: Vec<_> = files.iter().map(|(path, _)| path).chain(&strays).collect();
    assert!(stale.is_empty(), "{stale:?} are stale; run `{UPDATE}`");
}

/// Every op of ggml that Weft promises, among them all of its WebGPU back end's.
const GGML_OPS: &str = "
    ABS SGN NEG STEP TANH ELU RELU SIGMOID GELU GELU_QUICK GELU_ERF SILU HARDSWISH HARDSIGMOID EXP EXPM1 SOFTPLUS
    XIELU FLOOR CEIL ROUND TRUNC REGLU GEGLU SWIGLU SWIGLU_OAI GEGLU_ERF GEGLU_QUICK ADD ADD_ID SUB MUL DIV SQR SQRT
    LOG SIN COS SUM SUM_ROWS CUMSUM ARGMAX REPEAT CONCAT NORM RMS_NORM L2_NORM MUL_MAT MUL_MAT_ID SCALE SET CPY CONT
    GET_ROWS SET_ROWS DIAG SOFT_MAX CLAMP IM2COL CONV_2D CONV_2D_DW UPSCALE PAD ARGSORT TOP_K TRI FILL SSM_CONV
    SSM_SCAN SOLVE_TRI GATED_DELTA_NET ROPE FLASH_ATTN_EXT DUP ADD1 ACC MEAN COUNT_EQUAL GROUP_NORM OUT_PROD
    DIAG_MASK_INF DIAG_MASK_ZERO CONV_TRANSPOSE_1D CONV_TRANSPOSE_2D CONV_3D POOL_1D POOL_2D PAD_REFLECT_1D ROLL
    ARANGE TIMESTEP_EMBEDDING LEAKY_RELU CROSS_ENTROPY_LOSS";

#[test]
fn the_promised_ops_of_ggml_are_declared() {
    let declarations = FAMILIES.iter().flat_map(|family| family.ops);
    let declared: Vec<_> = declarations.flat_map(|op| (op.describe)().ggml.split(", ")).collect();
    let missing: Vec<_> = GGML_OPS.split_whitespace().filter(|name| !declared.contains(name)).collect();
    assert_eq!((GGML_OPS.split_whitespace().count(), missing), (93, Vec::new()));
}
