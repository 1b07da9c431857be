//! Runs the case table on the GPU.

use crate::accuracy::Tolerance;
use crate::array::Array;
use crate::placing::{Layout, Placed};
use crate::table::{Case, cases};
use crate::{Outcome, open, reference};
use std::collections::HashSet;
use weftml::{DType, Runtime, Tensor, ops};

const LAYOUTS: [Layout; 4] = [Layout::Contiguous, Layout::Strided, Layout::Misaligned, Layout::Aliased(3)];

/// An aligned offset past the 256 bytes by which bindings may start inside a buffer.
const FAR: usize = 260;

gpu_test! {
    async fn every_row_with_all_features() {
        run_table(&open(|_| {}).await, &mut |number, _| vec![LAYOUTS[number % 4]]).await;
    }

    async fn every_row_with_no_features_at_default_limits() {
        // Natively, the driver's cache serves the shaders of the run above.
        let turn = if cfg!(target_arch = "wasm32") { 3 } else { 0 };
        run_table(&open(crate::portable).await, &mut |number, _| vec![LAYOUTS[(number + turn) % 4]]).await;
    }

    /// A layout costs a pipeline, so the runs above give each row only one.
    #[cfg_attr(target_arch = "wasm32", ignore = "slow on SwiftShader; run it with --include-ignored")]
    async fn every_op_in_every_layout() {
        let mut seen = HashSet::new();
        let mut layouts = |_, case: &Case| match seen.insert(case.op.clone()) || filter().is_some() {
            true => [&LAYOUTS[..], &[Layout::Aliased(0)][..usize::from(case.operands.len() > 1)]].concat(),
            false => Vec::new(),
        };
        run_table(&open(crate::portable).await, &mut layouts).await;
    }
}

/// `WEFT_ROWS=text` keeps only the rows that hold the text.
fn filter() -> Option<String> {
    std::env::var("WEFT_ROWS").ok()
}

/// Runs each row in the layouts chosen from its number, and empty too if it can be. Reports every failure.
async fn run_table(rt: &Runtime, choose: &mut dyn FnMut(usize, &Case) -> Vec<Layout>) {
    let (wanted, mut failures, mut count) = (filter().unwrap_or_default(), Vec::new(), 0);
    for (number, case) in cases().iter().enumerate().filter(|(_, case)| case.text.contains(&wanted)) {
        let mut layouts = choose(number, case);
        if case.large {
            layouts = vec![Layout::Contiguous; layouts.len().min(1)];
        }
        layouts.extend((case.can_be_empty() && !layouts.is_empty()).then_some(Layout::Empty));
        for layout in layouts {
            count += 1;
            if let Err(failure) = run(rt, case, layout).await {
                failures.push(format!("{} ({layout:?}): {failure}", case.text));
            }
        }
    }
    assert!(count > 0 && failures.is_empty(), "{} of {count} runs failed:\n{}", failures.len(), failures.join("\n"));
}

/// Uploads the operands that are tensors. Aliasing changes their values, so `inputs` is updated.
fn place(rt: &Runtime, case: &Case, inputs: &mut [Option<Array>], layout: Layout) -> Outcome<Vec<Option<Placed>>> {
    let mut placed = vec![None; inputs.len()];
    let tensors: Vec<usize> = (0..inputs.len()).filter(|&i| inputs[i].is_some() && !case.is_number(i)).collect();
    for &first in &tensors {
        let array = inputs[first].clone().unwrap();
        match layout {
            _ if placed[first].is_some() => {}
            Layout::Aliased(shift) if !array.dtype.is_quantized() => {
                let sharers: Vec<_> =
                    tensors.iter().filter(|&&i| inputs[i].as_ref().unwrap().dtype == array.dtype).collect();
                let fill = |i: usize| case.operands[i].split_once(']').unwrap().1;
                let room = inputs.iter().flatten().map(|it| it.values.len()).max().unwrap() + shift * sharers.len();
                let starts = sharers.iter().enumerate().map(|(nth, &&i)| {
                    let like = sharers.iter().position(|&&other| fill(other) == fill(i)).unwrap();
                    (inputs[i].as_ref().unwrap(), FAR + like * room + (nth - like) * shift)
                });
                for (&i, view) in sharers.iter().copied().zip(Placed::together(rt, &starts.collect::<Vec<_>>())?) {
                    inputs[i] = Some(Array::from_bytes(view.view.shape(), array.dtype, &view.uploaded()));
                    placed[i] = Some(view);
                }
            }
            _ => placed[first] = Some(Placed::new(rt, &array.shape, array.dtype, Some(&array.bytes()), layout)?),
        }
    }
    Ok(placed)
}

pub async fn run(rt: &Runtime, case: &Case, layout: Layout) -> Outcome {
    let mut inputs = case.inputs(if layout == Layout::Empty { 0 } else { 3 });
    let placed = place(rt, case, &mut inputs, layout)?;
    let operand = |i: usize| match (&placed[i], &inputs[i]) {
        (None, Some(number)) => {
            rt.number(number.values[0], inputs[0].as_ref().map_or(DType::F32, |x| x.dtype)).map(Some)
        }
        (placed, _) => Ok(placed.as_ref().map(|it| it.view.clone())),
    };
    let tensors: Vec<Option<Tensor>> = (0..inputs.len()).map(operand).collect::<weftml::Result<_>>()?;
    let results = ops::call(rt, &case.op, &tensors, case.settings())?;
    let expected = reference::evaluate(case, &inputs);
    assert_eq!(results.len(), expected.len(), "{}", case.text);

    let (first, is_alone) = (placed.first().cloned().flatten(), results.len() == 1);
    for (result, expected) in results.iter().zip(&expected) {
        if (result.shape(), result.dtype()) != (&expected.shape, expected.dtype) {
            return Err(format!("gave {result:?}, not {} {:?}", expected.dtype, expected.shape).into());
        }
        let is_like = |x: &&Placed| is_alone && (x.view.shape(), x.view.dtype()) == (result.shape(), result.dtype());
        let in_place = matches!(case.op.as_str(), "setRows" | "copyFrom");
        // A new result is stored among guard bytes, or over its own input.
        let target = match layout {
            _ if in_place => first.clone(),
            Layout::Aliased(_) => first.as_ref().filter(is_like).cloned(),
            Layout::Strided | Layout::Misaligned => {
                Some(Placed::new(rt, result.shape(), result.dtype(), None, layout)?)
            }
            _ => None,
        };
        let (bytes, guards_hold) = match target {
            Some(target) if in_place => target.read().await?,
            Some(target) => target.view.copy_from(result).map(|_| target.read())?.await?,
            None => (result.read_bytes().await?, true),
        };
        Tolerance::of(case, &inputs, expected.dtype).check(&bytes, expected)?;
        if !guards_hold {
            return Err("bytes outside the result were written".into());
        }
    }
    Ok(())
}
