//! Compares results with PyTorch's own, for the rows that have no `f64` reference.

use std::collections::HashMap;
use std::sync::LazyLock;

use weftml::{DType, Tensor};

use crate::Outcome;
use crate::accuracy::Tolerance;
use crate::array::{Array, noise};
use crate::table::{Case, numbers};

/// Of a larger result, so many values are kept.
const MAX_VALUES: usize = 48;

/// Written by scripts/fixtures/pytorch_results.py: a row and its `n`, then for each result its kind, shape and values.
static RESULTS: LazyLock<HashMap<(&str, &str), Vec<&str>>> = LazyLock::new(|| {
    let lines = include_str!("../fixtures/pytorch.txt").lines().map(|line| line.split('\t').collect::<Vec<_>>());
    lines.map(|fields| ((fields[0], fields[1]), fields[2..].to_vec())).collect()
});

fn kind(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool => "bool",
        _ if dtype.is_float() => "float",
        _ => "integer",
    }
}

pub async fn check(case: &Case, n: usize, inputs: &[Option<Array>], results: &[Tensor]) -> Outcome {
    let key = (&case.text[..], &n.to_string()[..]);
    let pinned = RESULTS.get(&key).ok_or("run scripts/fixtures/pytorch_results.py")?.clone();
    assert_eq!(3 * results.len(), pinned.len(), "{}", case.text);
    for (result, pinned) in results.iter().zip(pinned.chunks(3)) {
        let shape: Vec<usize> = numbers(pinned[1]).unwrap().iter().map(|&size| size as usize).collect();
        if (kind(result.dtype()), result.shape()) != (pinned[0], &shape) {
            return Err(format!("gave {result:?}, not {} {shape:?}", pinned[0]).into());
        }
        let all = Array::from_bytes(&shape, result.dtype(), &result.read_bytes().await?).values;
        let sample = (0..MAX_VALUES).map(|nth| all[(noise(7, nth) * all.len() as f64) as usize]);
        let found = if all.len() > MAX_VALUES { sample.collect() } else { all };
        let [found, expected] =
            [found, numbers(pinned[2]).unwrap()].map(|it| Array::new(&[it.len()], result.dtype(), it));
        Tolerance::of(case, inputs, result.dtype()).check(&found.bytes(), &expected)?;
    }
    Ok(())
}
