//! The gradients of every row of the table, against finite differences of the reference and against PyTorch.
//!
//! The loss is a random weighted sum of a row's results. Its slope along a random direction of each operand is compared,
//! and so is the curvature of the weighted sum of squares along all those directions at once.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use weftml::{DType, ErrorCode, Runtime, Tensor};

use crate::array::{Array, noise};
use crate::placing::Layout;
use crate::rows::{LAYOUTS, filter, operands, place, results};
use crate::table::{Case, cases, numbers};
use crate::{Outcome, is_full, open, reference};

/// Of a slope, as a share of the gradient's length, which is the size that such a slope typically has.
const TOLERANCE: f64 = 2e-5;
const STEP: f64 = 1e-8;
const MAX_ELEMENTS: usize = 40_000;
/// Nothing in these depends on their operands' values in a way that has a gradient.
const WITHOUT_GRADIENTS: [&str; 9] =
    ["setRows", "copyFrom", "cast", "histc", "zerosLike", "onesLike", "fullLike", "step", "floorDivide"];

/// Written by scripts/fixtures/pytorch_results.py: a row, its slopes, and its curvature if PyTorch has one.
static PYTORCH: LazyLock<HashMap<&str, [Vec<f64>; 2]>> = LazyLock::new(|| {
    let lines = include_str!("../fixtures/gradients.txt").lines().map(|line| line.split('\t').collect::<Vec<_>>());
    lines.map(|fields| (fields[0], [1, 2].map(|nth| numbers(fields[nth]).unwrap()))).collect()
});

fn signed_noise(seed: usize, len: usize) -> impl Iterator<Item = f64> {
    (0..len).map(move |index| 2.0 * noise(seed, index) - 1.0)
}

fn weights(result: usize, len: usize) -> impl Iterator<Item = f64> {
    signed_noise(50 + result, len)
}

fn direction(operand: usize, len: usize) -> impl Iterator<Item = f64> {
    signed_noise(80 + operand, len)
}

fn dot(x: &Tensor, values: impl Iterator<Item = f64>) -> weftml::Result<Tensor> {
    x.mul(&x.runtime().tensor(&values.map(|it| it as f32).collect::<Vec<_>>(), x.shape())?)?.sum(&[], false)
}

fn sum(rt: &Runtime, mut terms: impl Iterator<Item = weftml::Result<Tensor>>) -> weftml::Result<Tensor> {
    terms.try_fold(rt.scalar(0.0, DType::F32)?, |sum, term| sum.add(&term?))
}

/// The operands that gradients are taken for.
fn learned(case: &Case) -> Vec<usize> {
    (0..case.operands.len()).filter(|&nth| case.operands[nth].starts_with("f32[")).collect()
}

/// Given values may lie on a kink.
fn finite_differences(case: &Case, inputs: &[Option<Array>]) -> Option<Vec<f64>> {
    let loss = |nth: usize, step: f64| {
        let mut moved = inputs.to_vec();
        let values = &mut moved[nth].as_mut().unwrap().values;
        let len = values.len();
        values.iter_mut().zip(direction(nth, len)).for_each(|(value, along)| *value += step * along);
        let results = reference::evaluate(case, &moved).into_iter().enumerate().filter(|(_, it)| it.dtype.is_float());
        let terms = results.flat_map(|(nth, it)| weights(nth, it.values.len()).zip(it.values));
        terms.filter(|(_, value)| value.is_finite()).map(|(weight, value)| weight * value).sum::<f64>()
    };
    let is_smooth = case.has_reference() && learned(case).iter().all(|&nth| !case.operands[nth].contains('='));
    let slope = |nth: usize| {
        // Where every value is far from 0, a short step would be lost in rounding.
        let least = inputs[nth].as_ref().unwrap().values.iter().map(|it| it.abs()).reduce(f64::min);
        let step = STEP * least.unwrap_or(1.0).clamp(1.0, 1e4);
        (loss(nth, step) - loss(nth, -step)) / (2.0 * step)
    };
    is_smooth.then(|| learned(case).into_iter().map(slope).collect())
}

/// The slope along the direction of each learned operand, and the length of its gradient.
async fn slopes(case: &Case, gradients: &[Tensor]) -> Outcome<Vec<(f64, f64)>> {
    let mut slopes = Vec::new();
    gradients[0].runtime().ready(gradients).await?;
    for (nth, gradient) in learned(case).into_iter().zip(gradients) {
        let values: Vec<f64> = gradient.read::<f32>().await?.into_iter().map(f64::from).collect();
        let slope = values.iter().zip(direction(nth, values.len())).map(|(value, along)| value * along).sum();
        slopes.push((slope, values.iter().map(|value| value * value).sum::<f64>().sqrt()));
    }
    Ok(slopes)
}

fn compare(what: &str, found: &[(f64, f64)], expected: &[f64], tolerance: f64) -> Outcome {
    // A gradient that cancels to zero still has the rounding errors of its terms.
    match found.iter().zip(expected).all(|((slope, length), right)| (slope - right).abs() <= tolerance * (length + 0.1))
    {
        true => Ok(()),
        false => Err(format!("{what}: {found:?}, not {expected:?}").into()),
    }
}

async fn check(rt: &Runtime, case: &Case, layout: Layout, checks_curvature: bool) -> Outcome<bool> {
    let mut inputs = case.inputs(if layout == Layout::Empty { 0 } else { 3 });
    let given = operands(rt, &place(rt, case, &mut inputs, layout)?, &inputs)?;
    let tensors: Vec<_> = learned(case).into_iter().map(|nth| given[nth].clone().unwrap()).collect();
    let loss = |tracked: &[Tensor], power: usize| {
        let mut given = given.clone();
        learned(case).into_iter().zip(tracked).for_each(|(nth, tensor)| given[nth] = Some(tensor.clone()));
        let floats = results(rt, case, &given)?.into_iter().enumerate().filter(|(_, it)| it.dtype().is_float());
        sum(
            rt,
            floats.map(|(nth, it)| dot(&if power == 2 { it.square()? } else { it.clone() }, weights(nth, it.len()))),
        )
    };
    let found = slopes(case, &rt.value_and_grad(&tensors, |it| loss(it, 1))?.1).await?;
    let (differences, pinned) = (finite_differences(case, &inputs), PYTORCH.get(&case.text[..]));
    if let Some(expected) = &differences {
        compare("against finite differences", &found, expected, TOLERANCE)?;
    }
    let Some([expected, curvature]) = pinned.filter(|_| layout != Layout::Empty) else {
        return Ok(differences.is_some());
    };
    compare("against PyTorch", &found, expected, TOLERANCE)?;
    if checks_curvature && !curvature.is_empty() {
        let slope = |tracked: &[Tensor]| {
            let gradients = rt.value_and_grad(tracked, |it| loss(it, 2))?.1;
            sum(rt, learned(case).into_iter().zip(gradients).map(|(nth, it)| dot(&it, direction(nth, it.len()))))
        };
        let found = slopes(case, &rt.value_and_grad(&tensors, slope)?.1).await?;
        let together = found.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        compare("the curvature", &[together], curvature, 5.0 * TOLERANCE)?;
    }
    Ok(true)
}

/// Gives the ops that some expected value was there for, and those that were tried.
async fn check_table(rt: &Runtime, every: usize, checks_curvature: bool) -> [HashSet<String>; 2] {
    let (wanted, mut failures, mut ops) = (filter(), Vec::new(), [HashSet::new(), HashSet::new()]);
    for (number, case) in cases().iter().enumerate() {
        let is_chosen = wanted.as_ref().map_or(number.is_multiple_of(every), |text| case.text.contains(text));
        if !is_chosen || learned(case).is_empty() || WITHOUT_GRADIENTS.contains(&&case.op[..]) {
            continue;
        }
        let values: Vec<_> = case.inputs(3).into_iter().flatten().flat_map(|it| it.values).collect();
        let all_below = |bound: f64| values.iter().all(|value| value.abs() < bound);
        if case.lacks_gradient || values.len() > MAX_ELEMENTS || !all_below(1e30) {
            continue;
        }
        let layouts = [LAYOUTS[number % 3]].into_iter().chain(case.can_be_empty().then_some(Layout::Empty));
        for layout in layouts {
            // The curvature is that of squares, which must fit an `f32`.
            match check(rt, case, layout, checks_curvature && all_below(1e15)).await {
                Ok(is_checked) => ops[usize::from(!is_checked)].extend([case.op.clone()]),
                Err(failure) => failures.push(format!("{} ({layout:?}): {failure}", case.text)),
            }
        }
    }
    assert!(failures.is_empty() && !ops[0].is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
    ops
}

gpu_test! {
    /// The rules are the same on each back end, so a quick run takes a sample.
    async fn the_table_has_the_right_gradients() {
        check_table(&open(crate::portable).await, if is_full() { 1 } else { 23 }, false).await;
    }
}

cpu_test! {
    async fn every_op_has_the_right_gradients_and_their_gradients() {
        let rt = open(|_| {}).await;
        let [checked, tried] = check_table(&rt, 1, true).await;
        for case in cases().iter().filter(|case| tried.contains(&case.op) && !checked.contains(&case.op)) {
            let mut inputs = case.inputs(3);
            let given = operands(&rt, &place(&rt, case, &mut inputs, Layout::Contiguous).unwrap(), &inputs).unwrap();
            assert!(results(&rt, case, &given).unwrap().iter().all(|it| !it.dtype().is_float()), "{} is not checked", case.text);
        }
    }
}

backend_test! {
    async fn what_has_no_gradient_is_an_error_that_names_it() {
        let rt = open(|_| {}).await;
        let x = rt.ones(&[2, 32], DType::F32).unwrap();
        type Loss<'a> = &'a dyn Fn(&Tensor) -> weftml::Result<Tensor>;
        let cases: [(&str, Loss); 6] = [
            ("argmax", &|x| x.argmax(-1)?.cast(DType::F32)),
            ("gt", &|x| rt.ones(&[32], DType::F32)?.masked_fill(&x.gt(0)?, 2)),
            ("cast", &|x| x.cast(DType::I32)),
            ("cast to q8_0", &|x| x.cast(DType::Q8_0)?.add(x)),
            ("copyFrom", &|x| x.copy()?.copy_from(0)),
            ("setRows", &|x| rt.zeros(&[4, 32], DType::F32)?.set_rows(&rt.tensor(&[0, 1], &[2])?, x)),
        ];
        for (name, function) in cases {
            let error = rt.value_and_grad(std::slice::from_ref(&x), |it| function(&it[0])?.sum(&[], false)).unwrap_err();
            assert!(error.code() == ErrorCode::InvalidArgument && error.to_string().contains(name), "{name}: {error}");
        }
        assert_eq!(x.copy_from(3).unwrap().read::<f32>().await.unwrap(), [3.0; 64]);
    }

    async fn a_gradient_passes_a_table_larger_than_one_binding() {
        let rt = open(crate::portable).await;
        let table = rt.full(&[1 << 15, 1025], 0.5, DType::F32).unwrap();
        let x = rt.ones(&[1, 1025], DType::F32).unwrap();
        let (_, gradients) = rt.value_and_grad(&[x], |it| it[0].linear(&table, None)?.sum(&[], false)).unwrap();
        assert_eq!(gradients[0].read::<f32>().await.unwrap(), [16384.0; 1025]);
    }
}

gpu_test! {
    async fn the_gradient_of_attention_needs_memory_in_proportion_to_the_length() {
        let rt = open(|_| {}).await;
        let scratch = |tokens| {
            let x = rt.ones(&[1, 2, tokens, 16], DType::F32).unwrap();
            let loss = |it: &[Tensor]| it[0].attention(&it[1], &it[2], &Default::default())?.square()?.sum(&[], false);
            rt.explain(&rt.value_and_grad(&[x.clone(), x.clone(), x], loss).unwrap().1).unwrap().scratch_bytes
        };
        let (short, long, scores) = (scratch(2048), scratch(4096), 2 * 4096 * 4096 * 4);
        assert!(long < scores / 4 && long < 3 * short, "{short} and {long} bytes");
    }
}
