//! Random programs of ops, views, writes, reads and compiled calls, against the same program on the reference.
//!
//! Every handle is 4 by 4 and every value a small whole number, so any two combine and results are exact.

use crate::program::{Machine, Operand, Step};
use crate::twin::Twin;
use crate::{Outcome, is_full, open, variable};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};
use weftml::{Runtime, Tensor};

const MAX_STEPS: usize = 32;
const UNARY: &[&str] = &[
    "neg",
    "relu",
    "clone",
    "cast dtype=f16",
    "cast dtype=f32",
    "cast dtype=i64",
    "cumsum axis=0",
    "roll shifts=1, axes=1,",
    "tril",
    "sort",
];
const BINARY: &[&str] = &["add", "sub", "mul", "maximum", "matmul"];

fn operand() -> impl Strategy<Value = Operand> {
    // A lean to recent handles makes chains.
    (prop_oneof![0..2usize, 0..12usize], prop::bool::weighted(0.25))
        .prop_map(|(age, is_transposed)| Operand { age, is_transposed })
}

/// The steps that a compiled function may hold.
fn traceable_step() -> impl Strategy<Value = Step> {
    let pair = || [operand(), operand()];
    prop_oneof![
        5 => (select(UNARY), operand()).prop_map(|(op, a)| Step::Unary(op, a)),
        4 => (select(BINARY), pair()).prop_map(|(op, pair)| Step::Binary(op, pair)),
        1 => pair().prop_map(Step::AddRow),
        1 => operand().prop_map(Step::GetRows),
        1 => pair().prop_map(Step::SetRows),
        2 => pair().prop_map(Step::Copy),
        2 => (pair(), 0..2usize, [0..2usize, 0..2]).prop_map(|(pair, axis, starts)| Step::CopyPart(pair, axis, starts)),
        4 => operand().prop_map(Step::Drop),
    ]
}

fn program() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        16 => traceable_step(),
        1 => operand().prop_map(Step::Read),
        1 => vec(traceable_step(), 1..5).prop_map(Step::Compile),
        4 => [operand(), operand()].prop_map(Step::CallCompiled),
    ];
    vec(step, 0..MAX_STEPS).prop_map(without_inexact_steps)
}

/// Leaves out each step that would make a value too large for f16 to hold exactly.
fn without_inexact_steps(steps: Vec<Step>) -> Vec<Step> {
    let mut kept = Vec::new();
    for step in steps {
        kept.push(step);
        let mut machine = Machine::<Twin>::new(&()).unwrap();
        if kept.iter().any(|step| machine.apply(step).is_err()) {
            kept.pop();
        }
    }
    kept
}

async fn compare(tensor: &Tensor, twin: &Twin) -> Outcome {
    let (found, expected) = (tensor.read::<f32>().await?, twin.array().values);
    let agree = found.iter().map(|&value| f64::from(value)).eq(expected.iter().copied());
    if agree { Ok(()) } else { Err(format!("read {found:?}, not {expected:?}").into()) }
}

async fn run(rt: &Runtime, steps: &[Step]) -> Outcome {
    let (mut tensors, mut twins) = (Machine::<Tensor>::new(rt)?, Machine::<Twin>::new(&())?);
    for step in steps {
        tensors.apply(step)?;
        twins.apply(step)?;
        if let Step::Read(operand) = step {
            compare(&tensors.operand(operand)?, &twins.operand(operand)?).await?;
        }
    }
    for (tensor, twin) in tensors.values().zip(twins.values()) {
        compare(tensor, twin).await?;
    }
    Ok(())
}

/// proptest's own loop is synchronous, and a browser cannot block on a read.
async fn check_and_shrink(rt: &Runtime, mut tree: impl ValueTree<Value = Vec<Step>>) -> Outcome {
    let mut smallest = None;
    loop {
        let steps = tree.current();
        let has_next = match run(rt, &steps).await {
            Ok(()) => smallest.is_some() && tree.complicate(),
            Err(failure) => {
                smallest = Some(steps.iter().fold(failure.to_string(), |text, step| format!("{text}\n{step:?}")));
                tree.simplify()
            }
        };
        if !has_next {
            return smallest.map_or(Ok(()), |report| Err(report.into()));
        }
    }
}

backend_test! {
    /// `WEFT_PROGRAMS` sets the count of programs, and `WEFT_SEED` (0 to 255) draws others.
    async fn random_programs_equal_the_reference() {
        let count = variable("WEFT_PROGRAMS").map_or(if is_full() { 40 } else { 6 }, |count| count.parse().unwrap());
        let seed = [variable("WEFT_SEED").map_or(0, |seed| seed.parse().unwrap()); 32];
        let mut runner = TestRunner::new_with_rng(Default::default(), TestRng::from_seed(RngAlgorithm::ChaCha, &seed));
        for (fusion, memory_reuse) in [(true, true), (true, false), (false, true), (false, false)] {
            let rt = open(|options| (options.fusion, options.memory_reuse) = (fusion, memory_reuse)).await;
            for _ in 0..count {
                if let Err(report) = check_and_shrink(&rt, program().new_tree(&mut runner).unwrap()).await {
                    panic!("with fusion {fusion} and memory reuse {memory_reuse}: {report}");
                }
            }
        }
    }
}
