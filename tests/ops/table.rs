//! Reads the case table, cases/*.txt. A row is an op's JavaScript name, its operands, and its settings:
//!
//! ```text
//! conv2d f32[n,3,9,9] f16[4,3,3,3] _ stride=2,1   `_` is an absent operand; `n` is 3, and 0 in the empty layout
//! log f32[8]~0.1..4                               random values in a range (floats default to -2..2)
//! pow f32[3]=-2,-1.5,0 2                          given values, repeated to fill the shape; a number operand
//! {abs|neg} {f32|i32}[8]                          one row for each combination; `{blocks}` is every block type
//! cholesky f32[4,4]+9                             random values, and so much more on the diagonal
//! eigh f32[4,4] @abs                              only the sizes of the results count
//! svdvals f32[2,2]=1 @values                       the gradient is not defined here, or `f32` cannot find it
//! argsort f32[2049] @sizes                        a row about sizes: contiguous only, which saves pipelines
//! ```

use weftml::DType;
use weftml::by_name::{Setting, Settings};

pub const FILES: [(&str, &str); 9] = [
    ("Elementwise", include_str!("cases/elementwise.txt")),
    ("Copies and shapes", include_str!("cases/arrange.txt")),
    ("Indexing", include_str!("cases/rows.txt")),
    ("Reductions and sorting", include_str!("cases/reduce.txt")),
    ("Norms", include_str!("cases/norm.txt")),
    ("Matrices", include_str!("cases/matrix.txt")),
    ("Sequences", include_str!("cases/sequence.txt")),
    ("Integers", include_str!("cases/integers.txt")),
    ("Images", include_str!("cases/image.txt")),
];

/// The rows whose results are PyTorch's own, as `fixtures/pytorch.txt` holds them. The others have an `f64` reference.
const PYTORCH_FILES: [&str; 5] = [
    include_str!("cases/pytorch/elementwise.txt"),
    include_str!("cases/pytorch/indexing.txt"),
    include_str!("cases/pytorch/layers.txt"),
    include_str!("cases/pytorch/linear_algebra.txt"),
    include_str!("cases/pytorch/signals.txt"),
];
const FROM_PYTORCH: &str = "From PyTorch";

#[derive(Clone, Debug, Default)]
pub struct Case {
    pub family: &'static str,
    pub text: String,
    pub op: String,
    pub operands: Vec<String>,
    pub settings: Vec<(String, String)>,
    pub is_about_sizes: bool,
    pub has_open_signs: bool,
    pub lacks_gradient: bool,
}

fn expand(line: &str) -> Vec<String> {
    let Some((before, rest)) = line.split_once('{') else { return vec![line.to_owned()] };
    let (choices, after) = rest.split_once('}').unwrap();
    let choices: Vec<&str> = match choices {
        "blocks" => DType::ALL.iter().filter(|dtype| dtype.is_quantized()).map(|dtype| dtype.name()).collect(),
        _ => choices.split('|').collect(),
    };
    choices.iter().flat_map(|choice| expand(&format!("{before}{choice}{after}"))).collect()
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (family, file) in FILES.into_iter().chain(PYTORCH_FILES.map(|file| (FROM_PYTORCH, file))) {
        for line in file.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            cases.extend(expand(line).iter().map(|row| Case { family, ..Case::parse(row) }));
        }
    }
    cases
}

pub fn numbers(list: &str) -> Option<Vec<f64>> {
    list.split(',').filter(|item| !item.is_empty()).map(|item| item.parse().ok()).collect()
}

/// The type and shape of an operand, and the text that says how to fill it. `None` for a number.
pub fn tensor_type(text: &str, n: usize) -> Option<(DType, Vec<usize>, &str)> {
    let (dtype, rest) = text.split_once('[')?;
    let (shape, fill) = rest.split_once(']').unwrap();
    let shape = numbers(&shape.replace('n', &n.to_string())).unwrap();
    Some((DType::from_name(dtype).unwrap(), shape.iter().map(|&size| size as usize).collect(), fill))
}

impl Case {
    pub fn parse(text: &str) -> Self {
        let mut words = text.split_whitespace();
        let mut case = Self { text: text.to_owned(), op: words.next().unwrap().to_owned(), ..Self::default() };
        for word in words {
            match word.split_once('=') {
                Some((key, value)) if !key.contains('[') => case.settings.push((key.to_owned(), value.to_owned())),
                _ if word == "@sizes" => case.is_about_sizes = true,
                _ if word == "@abs" => case.has_open_signs = true,
                _ if word == "@values" => case.lacks_gradient = true,
                _ => case.operands.push(word.to_owned()),
            }
        }
        case
    }

    pub fn has_reference(&self) -> bool {
        self.family != FROM_PYTORCH
    }

    pub fn is_number(&self, operand: usize) -> bool {
        self.operands[operand].parse::<f64>().is_ok()
    }

    pub fn can_be_empty(&self) -> bool {
        self.operands.iter().any(|text| text.contains("[n") || text.contains(",n,") || text.contains(",n]"))
    }

    pub fn settings(&self) -> Settings {
        let setting = |text: &str| match numbers(text) {
            Some(list) if text.contains(',') => Setting::Numbers(list),
            Some(list) => Setting::Number(list[0]),
            None => text.parse().map_or_else(|_| Setting::Text(text.to_owned()), Setting::Bool),
        };
        self.settings.iter().map(|(key, text)| (key.clone(), setting(text))).collect()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.settings.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub fn list(&self, key: &str) -> Option<Vec<f64>> {
        self.text(key).map(|text| numbers(text).unwrap())
    }

    pub fn number(&self, key: &str, default: f64) -> f64 {
        self.list(key).map_or(default, |list| list[0])
    }

    pub fn flag(&self, key: &str) -> bool {
        self.text(key) == Some("true")
    }

    /// A setting with one size for each of `count` axes, or one for all of them.
    pub fn sizes(&self, key: &str, count: usize, default: usize) -> Vec<usize> {
        let list = self.list(key).unwrap_or(vec![default as f64]);
        (0..count).map(|i| list[i % list.len()] as usize).collect()
    }

    pub fn dtype(&self, default: DType) -> DType {
        self.text("dtype").map_or(default, |name| DType::from_name(name).unwrap())
    }
}
