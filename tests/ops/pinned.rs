//! Holds the CPU reference to PyTorch and libggml, through digests of their results for the rows of the table.

use crate::array::{Array, noise};
use crate::reference;
use crate::table::{Case, cases, numbers};

/// Written by scripts/fixtures/references.py: a row, then for each result its shape and its digest.
const DIGESTS: &str = include_str!("../fixtures/references.txt");

/// A random weighted sum. Values are compressed first, so that a huge one does not hide the rest.
fn digest(array: &Array) -> f64 {
    let compress = |x: f64| if x.is_nan() { 200.0 } else { f64::from(x as f32).asinh().clamp(-100.0, 100.0) };
    array.values.iter().enumerate().map(|(i, &x)| compress(x) * (0.5 + noise(99, i))).sum()
}

#[test]
fn the_reference_agrees_with_pytorch_and_libggml() {
    let mut failures = Vec::new();
    for line in DIGESTS.lines() {
        let fields: Vec<&str> = line.split('\t').collect();
        let case = Case::parse(fields[0]);
        let results = reference::evaluate(&case, &case.inputs(3));
        assert_eq!(1 + 2 * results.len(), fields.len(), "{line}");
        for (result, pinned) in results.iter().zip(fields[1..].chunks(2)) {
            let shape: Vec<usize> = numbers(pinned[0]).unwrap().iter().map(|&size| size as usize).collect();
            let wrapped = (!result.dtype.is_float() && !result.dtype.is_quantized()).then(|| result.rounded());
            let error = (digest(wrapped.as_ref().unwrap_or(result)) - pinned[1].parse::<f64>().unwrap()).abs();
            if result.shape != shape || error > 2e-6 * (result.values.len() as f64).sqrt() {
                failures
                    .push(format!("{}: shape {:?} for {shape:?}, digest off by {error:e}", case.text, result.shape));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Ops with no rows: the layouts are made of the views, fills are `full`, and some results are random.
const TESTED_OTHERWISE: &str = "reshape transpose permute slice zeros ones detach \
    sample rand randn randLike randnLike randint randperm dropout bernoulli multinomial";

#[test]
fn every_op_has_rows() {
    let cases = cases();
    for op in weftml::by_name::names().filter(|op| !TESTED_OTHERWISE.split(' ').any(|it| it == *op)) {
        assert!(cases.iter().any(|case| case.op == op), "no row calls {op}");
    }
}

#[test]
fn every_op_is_pinned() {
    for case in cases().into_iter().filter(Case::has_reference) {
        let is_pinned = DIGESTS.lines().any(|line| line.split(' ').next() == Some(&case.op));
        assert!(is_pinned, "add {} to scripts/fixtures/references.py and run it", case.op);
    }
}
