//! Runs the case table on the GPU.

use crate::accuracy::Tolerance;
use crate::array::Array;
use crate::placing::{Layout, Placed};
use crate::table::{Case, cases};
use crate::{Outcome, is_full, open, pytorch, reference};
use std::collections::HashSet;
use weftml::{DType, Runtime, Tensor, by_name};

pub const LAYOUTS: [Layout; 4] = [Layout::Contiguous, Layout::Strided, Layout::Misaligned, Layout::Aliased(3)];

/// An aligned offset past the 256 bytes by which bindings may start inside a buffer.
const FAR: usize = 260;

gpu_test! {
    async fn the_table_with_all_features() {
        run_table(&open(|_| {}).await, &mut |number, case| layouts_of_row(number, case, 0)).await;
    }

    async fn the_table_with_no_features_at_default_limits() {
        run_table(&open(crate::portable).await, &mut |number, case| layouts_of_row(number, case, 1)).await;
    }

    #[cfg(not(target_arch = "wasm32"))]
    async fn some_rows_with_unchecked_shaders() {
        // SAFETY: the rows are our own.
        let rt = unsafe { Runtime::new_unchecked(Default::default()) }.await.unwrap();
        let is_chosen = |number: usize| number.is_multiple_of(23) || filter().is_some();
        run_table(&rt, &mut |number, _| is_chosen(number).then_some(LAYOUTS[number % 4]).into_iter().collect()).await;
    }

    /// A layout costs a pipeline, so the runs above give each row only one, and a quick run takes a sample here.
    async fn every_op_in_every_layout() {
        let (mut seen, step) = (HashSet::new(), if is_full() { 1 } else { 16 });
        let mut is_chosen = |case: &Case| seen.insert(case.op.clone()) && seen.len().is_multiple_of(step);
        let mut layouts = |_, case: &Case| match is_chosen(case) || filter().is_some() {
            true if case.operands.len() > 1 => [&LAYOUTS[..], &[Layout::Aliased(0), Layout::Interleaved]].concat(),
            true => LAYOUTS.to_vec(),
            false => Vec::new(),
        };
        run_table(&open(crate::portable).await, &mut layouts).await;
    }
}

/// One layout, which differs from run to run. A quick run takes a sample, and the products of block types for their fast
/// path.
fn layouts_of_row(number: usize, case: &Case, run: usize) -> Vec<Layout> {
    let target = usize::from(cfg!(target_arch = "wasm32"));
    let has_fast_path =
        case.op.starts_with("linear") && case.inputs(3).iter().flatten().any(|input| input.dtype.is_quantized());
    let is_quick = (number + run + target).is_multiple_of(2) && (has_fast_path || number % 8 < 2);
    let is_taken = is_quick || is_full() || filter().is_some();
    is_taken.then_some(LAYOUTS[(number / 2 + number / 8 + number % 2 + target + 2 * run) % 4]).into_iter().collect()
}

/// `WEFT_ROWS=text` keeps only the rows that hold the text.
pub fn filter() -> Option<String> {
    crate::variable("WEFT_ROWS")
}

/// Runs each row in the layouts chosen from its number, and empty too if it can be. Reports every failure.
pub async fn run_table(rt: &Runtime, choose: &mut dyn FnMut(usize, &Case) -> Vec<Layout>) {
    let (wanted, mut failures, mut count) = (filter().unwrap_or_default(), Vec::new(), 0);
    for (number, case) in cases().iter().enumerate().filter(|(_, case)| case.text.contains(&wanted)) {
        let mut layouts = choose(number, case);
        if case.is_about_sizes {
            layouts = vec![Layout::Contiguous; layouts.len().min(1)];
        }
        if !case.has_reference() {
            // Operands that share a storage have other values than PyTorch was given.
            let apart = |layout| if LAYOUTS[..3].contains(&layout) { layout } else { Layout::Strided };
            layouts = layouts.into_iter().map(apart).collect();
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

/// The first element of each operand in a shared storage, and the step between its elements.
fn starts(case: &Case, sharers: &[(usize, Array)], layout: Layout) -> (Vec<usize>, usize) {
    let Layout::Aliased(shift) = layout else { return ((0..sharers.len()).collect(), sharers.len()) };
    let fill = |nth: usize| case.operands[sharers[nth].0].split_once(']').unwrap().1;
    let room = sharers.iter().map(|(_, array)| array.values.len()).max().unwrap() + shift * sharers.len();
    let start = |nth: usize| {
        let like = (0..=nth).find(|&other| fill(other) == fill(nth)).unwrap();
        FAR + like * room + (nth - like) * shift
    };
    ((0..sharers.len()).map(start).collect(), 1)
}

/// Uploads the operands that are tensors. Aliasing changes their values, so `inputs` is updated.
pub fn place(rt: &Runtime, case: &Case, inputs: &mut [Option<Array>], layout: Layout) -> Outcome<Vec<Option<Placed>>> {
    let mut placed = vec![None; inputs.len()];
    let tensors = (0..inputs.len()).filter(|&i| !case.is_number(i)).filter_map(|i| Some((i, inputs[i].clone()?)));
    let tensors: Vec<(usize, Array)> = tensors.collect();
    for (first, array) in &tensors {
        if array.dtype.is_quantized() || !matches!(layout, Layout::Aliased(_) | Layout::Interleaved) {
            placed[*first] = Some(Placed::new(rt, &array.shape, array.dtype, Some(&array.bytes()), layout)?);
        } else if placed[*first].is_none() {
            let sharers: Vec<_> = tensors.iter().filter(|(_, other)| other.dtype == array.dtype).cloned().collect();
            let (starts, step) = starts(case, &sharers, layout);
            let arrays: Vec<_> = sharers.iter().map(|(_, array)| array).zip(starts).collect();
            for ((i, array), view) in sharers.iter().zip(Placed::together(rt, &arrays, step)?) {
                inputs[*i] = Some(Array::from_bytes(&array.shape, array.dtype, &view.uploaded()));
                placed[*i] = Some(view);
            }
        }
    }
    Ok(placed)
}

/// Each operand as an op takes it.
pub fn operands(
    rt: &Runtime,
    placed: &[Option<Placed>],
    inputs: &[Option<Array>],
) -> weftml::Result<Vec<Option<Tensor>>> {
    let operand = |i: usize| match (&placed[i], &inputs[i]) {
        (None, Some(number)) => {
            rt.number(number.values[0], inputs[0].as_ref().map_or(DType::F32, |x| x.dtype)).map(Some)
        }
        (placed, _) => Ok(placed.as_ref().map(|it| it.view.clone())),
    };
    (0..inputs.len()).map(operand).collect()
}

pub fn results(rt: &Runtime, case: &Case, operands: &[Option<Tensor>]) -> weftml::Result<Vec<Tensor>> {
    let results = by_name::call(rt, &case.op, operands, case.settings())?;
    if case.has_open_signs { results.iter().map(Tensor::abs).collect() } else { Ok(results) }
}

pub async fn run(rt: &Runtime, case: &Case, layout: Layout) -> Outcome {
    let n = if layout == Layout::Empty { 0 } else { 3 };
    let mut inputs = case.inputs(n);
    let placed = place(rt, case, &mut inputs, layout)?;
    let results = results(rt, case, &operands(rt, &placed, &inputs)?)?;
    if !case.has_reference() {
        return pytorch::check(case, n, &inputs, &results).await;
    }
    let expected = reference::evaluate(case, &inputs);
    assert_eq!(results.len(), expected.len(), "{}", case.text);

    let is_alone = results.len() == 1;
    for (result, expected) in results.iter().zip(&expected) {
        if (result.shape(), result.dtype()) != (&expected.shape, expected.dtype) {
            return Err(format!("gave {result:?}, not {} {:?}", expected.dtype, expected.shape).into());
        }
        let is_like = |x: &&Placed| is_alone && (x.view.shape(), x.view.dtype()) == (result.shape(), result.dtype());
        let in_place = matches!(case.op.as_str(), "setRows" | "copyFrom");
        // A new result is stored among guard bytes, or over its first or last input.
        let target = match layout {
            _ if in_place => placed[0].clone(),
            Layout::Aliased(_) => placed.iter().flatten().find(is_like).cloned(),
            Layout::Interleaved => placed.iter().flatten().rfind(is_like).cloned(),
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
