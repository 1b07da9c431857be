//! Gradients, in reverse over what the runtime recorded.
//!
//! Each primitive has one rule, which is written in ops. So a backward pass is a graph like any other: it is lazy, fused
//! and replayed, and has gradients of its own. Gradients are `f32` until they reach their tensors.

mod arithmetic;
mod pictures;
mod rules;
mod sequences;
mod sum;

use self::sum::Sum;
use crate::error::{Result, ensure};
use crate::runtime::Recording;
use crate::{DType, Runtime, Tensor};

/// One for each of some tensors, or `None` where it is zero or not wanted.
type Gradients = Vec<Option<Tensor>>;

type Function<'a> = dyn FnMut(&[Tensor]) -> Result<Tensor> + 'a;

/// How a result depends on one value.
#[derive(Clone, Default)]
struct Dependence {
    gradient: Sum,
    /// An op with no gradient, through which the result also depends on it.
    blocked_by: Option<&'static str>,
}

impl Runtime {
    /// The one value that `function` gives for some tensors, and its gradient with respect to each of them.
    ///
    /// A tensor that the value does not depend on gets zeros. It is an error if the value depends on one only through
    /// ops that have no gradient, or if the function writes in place.
    pub fn value_and_grad(
        &self,
        tensors: &[Tensor],
        mut function: impl FnMut(&[Tensor]) -> Result<Tensor>,
    ) -> Result<(Tensor, Vec<Tensor>)> {
        for dtype in tensors.iter().map(Tensor::dtype) {
            ensure!(
                dtype.is_float(),
                InvalidArgument,
                "grad: a tensor of {dtype} has no gradient; cast it to f32, or pass it as a later argument"
            );
        }
        let (value, recording) = self.record(tensors, &mut function)?;
        ensure!(
            value.len() == 1,
            InvalidArgument,
            "grad: the function must give a scalar, not shape {:?}; use sum or mean",
            value.shape()
        );
        let dependences = backward(&recording, tensors.len(), &value, &self.ones(value.shape(), DType::F32)?)?;
        let gradients = tensors.iter().zip(dependences).map(|(tensor, Dependence { gradient, blocked_by })| {
            match (gradient.total(tensor)?, blocked_by) {
                (Some(gradient), _) => gradient.converted("grad", tensor.dtype()),
                (None, None) => self.zeros(tensor.shape(), tensor.dtype()),
                (None, Some(op)) => Err(rules::no_gradient(op)),
            }
        });
        Ok((value, gradients.collect::<Result<_>>()?))
    }
}

/// The gradients of some tensors, given that of what `function` makes of them. A rule can so state its primitive in ops.
fn pull_back(tensors: &[Tensor], gradient: &Tensor, function: &mut Function) -> Result<Gradients> {
    let (result, recording) = gradient.runtime().record(tensors, function)?;
    let dependences = backward(&recording, tensors.len(), &result, gradient)?;
    tensors.iter().zip(dependences).map(|(tensor, it)| it.gradient.total(tensor)).collect()
}

/// How `result`, whose own gradient is given, depends on the first `count` entries.
fn backward(recording: &Recording, count: usize, result: &Tensor, gradient: &Tensor) -> Result<Vec<Dependence>> {
    let entries = &recording.entries;
    // The other entries are there only for an enclosing recording.
    let mut is_ours = vec![true; count];
    for entry in &entries[count..] {
        is_ours.push(entry.inputs.iter().any(|input| recording.source_of(input).is_some_and(|it| is_ours[it])));
    }
    let source = |tensor: &Tensor| recording.source_of(tensor).filter(|&it| is_ours[it]);
    let mut dependences = vec![Dependence::default(); entries.len()];
    if let Some(last) = source(result) {
        dependences[last].gradient.add(result, gradient)?;
    }

    for (index, entry) in entries.iter().enumerate().skip(count).rev() {
        let Dependence { gradient, mut blocked_by } = std::mem::take(&mut dependences[index]);
        let sources: Vec<_> = entry.inputs.iter().map(source).collect();
        let gradient = gradient.total(&entry.output)?;
        if entry.output.dtype().is_whole() && (gradient.is_some() || blocked_by.is_some()) {
            blocked_by = Some(entry.op.name);
        } else if let Some(gradient) = gradient {
            let wanted: Vec<_> = entry
                .inputs
                .iter()
                .zip(&sources)
                .map(|(it, source)| source.is_some() && !it.dtype().is_whole())
                .collect();
            let gradients =
                if wanted.contains(&true) { rules::gradients(entry, &gradient, &wanted)? } else { Vec::new() };
            for (nth, (input, source)) in entry.inputs.iter().zip(&sources).enumerate() {
                match (source, gradients.get(nth)) {
                    (Some(source), _) if input.dtype().is_whole() => {
                        dependences[*source].blocked_by = Some(entry.op.name)
                    }
                    (Some(source), Some(Some(gradient))) => dependences[*source].gradient.add(input, gradient)?,
                    _ => {}
                }
            }
        }
        for &source in sources.iter().flatten() {
            dependences[source].blocked_by = blocked_by.or(dependences[source].blocked_by);
        }
    }
    dependences.truncate(count);
    Ok(dependences)
}
