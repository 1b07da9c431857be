//! Einstein's notation, as a series of matrix products.

use weftml_macros::ops;

use super::operands::number_type;
use crate::error::{Result, ensure, error};
use crate::graph::{Layout, check_public_shape};
use crate::sorting::sort_by_key;
use crate::{Runtime, Tensor};

const OP: &str = "einsum";
/// The choice of the next product looks at every pair.
const MAX_OPERANDS: usize = 32;

/// A letter's byte, or for the axes under `...` a small number that counts from the last.
type Label = u8;

/// A tensor with a different label for each axis, none of which has size 1.
struct Term {
    tensor: Tensor,
    labels: Vec<Label>,
}

/// The size of each label.
struct Sizes([usize; 128]);

/// Contractions. This is a method of the runtime.
#[ops(gives = Any)]
impl Runtime {
    /// The sum of products that an equation such as `'bij,bjk->bik'` describes. It may have `...`, and lack `->`.
    #[op(name = "einsum", overloaded)]
    fn einsum_of(&self, equation: String, tensors: &[Tensor]) -> Result<Tensor> {
        self.einsum(&equation, tensors)
    }

    /// The sum of products that an equation such as `bij,bjk->bik` describes. It may have `...`, and lack `->`.
    pub fn einsum(&self, equation: &str, tensors: &[Tensor]) -> Result<Tensor> {
        let text: String = equation.split_whitespace().collect();
        let (inputs, output) =
            text.split_once("->").map_or((&text[..], None), |(inputs, output)| (inputs, Some(output)));
        let (count, given) = (inputs.split(',').count(), tensors.len());
        ensure!(count == given, InvalidArgument, "{OP}: '{equation}' has {count} operands, but {given} were given");
        ensure!(count <= MAX_OPERANDS, Unsupported, "{OP}: {count} operands are more than the limit of {MAX_OPERANDS}");

        let (mut sizes, mut terms, mut used) = (Sizes([1; 128]), Vec::new(), Vec::new());
        let dtype = number_type(tensors.iter().fold(tensors[0].dtype(), |dtype, it| dtype.promote(it.dtype())));
        for (text, tensor) in inputs.split(',').zip(tensors) {
            let labels =
                parse(text, tensor.rank().saturating_sub(text.bytes().filter(u8::is_ascii_alphabetic).count()))?;
            ensure!(
                labels.len() == tensor.rank(),
                InvalidArgument,
                "{OP}: '{text}' does not fit shape {:?}",
                tensor.shape()
            );
            terms.push(sizes.term(tensor, &labels)?);
            used.extend(labels);
        }
        let output = result_labels(output, used)?;
        check_public_shape(OP, &sizes.of(&output))?;

        while terms.len() > 1 {
            let kept = |pair: (usize, usize)| {
                let others = terms.iter().enumerate().filter(|(index, _)| ![pair.0, pair.1].contains(index));
                others.flat_map(|(_, term)| term.labels.clone()).chain(output.clone()).collect::<Vec<_>>()
            };
            let result_len = |&(a, b): &(usize, usize)| {
                let (kept, mut labels) = (kept((a, b)), [&terms[a].labels[..], &terms[b].labels].concat());
                sort_by_key(&mut labels, &|&label| label.into());
                labels.dedup();
                sizes.len(&among(&labels, |label| kept.contains(label)))
            };
            let pair =
                (1..terms.len()).flat_map(|b| (0..b).map(move |a| (a, b))).min_by_key(result_len).unwrap_or((0, 1));
            let (kept, second) = (kept(pair), terms.remove(pair.1));
            terms[pair.0] = terms[pair.0].times(&second, &kept, &sizes)?;
        }
        terms[0].summed_to(&output)?.in_order(&output).converted(OP, dtype)?.reshaped(&sizes.of(&output))
    }
}

/// One side of a comma, where `...` stands for `hidden` axes.
fn parse(text: &str, hidden: usize) -> Result<Vec<Label>> {
    let (before, after, hidden) =
        text.split_once("...").map_or((text, "", 0), |(before, after)| (before, after, hidden));
    ensure!(
        before.bytes().chain(after.bytes()).all(|byte| byte.is_ascii_alphabetic()),
        InvalidArgument,
        "{OP}: '{text}' must be letters, with at most one '...'"
    );
    Ok(before.bytes().chain((0..hidden as Label).rev()).chain(after.bytes()).collect())
}

/// Without an arrow, they are the axes under `...`, and then the letters that are used once, in order.
fn result_labels(text: Option<&str>, mut used: Vec<Label>) -> Result<Vec<Label>> {
    sort_by_key(&mut used, &|&label| label.into());
    let hidden = used.iter().rfind(|label| !label.is_ascii_alphabetic()).map_or(0, |&last| usize::from(last) + 1);
    let uses = |labels: &[Label], label: &Label| labels.iter().filter(|&it| it == label).count();
    let Some(text) = text else {
        return Ok(
            [parse("...", hidden)?, among(&used, |it| it.is_ascii_alphabetic() && uses(&used, it) == 1)].concat()
        );
    };
    let labels = parse(text, hidden)?;
    ensure!(
        labels.iter().all(|label| used.contains(label) && uses(&labels, label) == 1),
        InvalidArgument,
        "{OP}: each letter of the result '{text}' must be there once, and in some operand"
    );
    Ok(labels)
}

fn among(labels: &[Label], test: impl Fn(&Label) -> bool) -> Vec<Label> {
    labels.iter().copied().filter(test).collect()
}

impl Sizes {
    fn of(&self, labels: &[Label]) -> Vec<usize> {
        labels.iter().map(|&label| self.0[usize::from(label)]).collect()
    }

    fn len(&self, labels: &[Label]) -> usize {
        self.of(labels).into_iter().fold(1, usize::saturating_mul)
    }

    /// Notes an operand's sizes. A repeated label takes the diagonal, and an axis of size 1 broadcasts by going.
    fn term(&mut self, tensor: &Tensor, given: &[Label]) -> Result<Term> {
        let Layout { shape, strides, offset } = &tensor.window.layout;
        let (mut labels, mut layout) = (Vec::new(), Layout { offset: *offset, ..Layout::dense(&[]) });
        for ((&label, &size), &stride) in given.iter().zip(shape).zip(strides).filter(|((_, size), _)| **size != 1) {
            let known = std::mem::replace(&mut self.0[usize::from(label)], size);
            if known != 1 && known != size {
                let name = if label.is_ascii_alphabetic() { char::from(label).into() } else { "...".to_owned() };
                return Err(error!(InvalidArgument, "{OP}: '{name}' has size {known}, but {size} in shape {shape:?}"));
            }
            if let Some(axis) = labels.iter().position(|&it| it == label) {
                layout.strides[axis] += stride;
            } else {
                labels.push(label);
                layout.shape.push(size);
                layout.strides.push(stride);
            }
        }
        Ok(Term { tensor: tensor.with_layout(layout), labels })
    }
}

impl Term {
    fn summed_to(&self, kept: &[Label]) -> Result<Self> {
        let gone: Vec<_> = (0..).zip(&self.labels).filter(|(_, it)| !kept.contains(it)).map(|(axis, _)| axis).collect();
        let tensor = if gone.is_empty() { self.tensor.clone() } else { self.tensor.sum(&gone, false)? };
        Ok(Self { tensor, labels: among(&self.labels, |label| kept.contains(label)) })
    }

    /// `order` holds all its labels, and perhaps others.
    fn in_order(&self, order: &[Label]) -> Tensor {
        let axes = order.iter().filter_map(|label| self.labels.iter().position(|it| it == label));
        self.tensor.permuted(&axes.collect::<Vec<_>>())
    }

    /// The product, summed over the labels that are not kept.
    fn times(&self, other: &Self, kept: &[Label], sizes: &Sizes) -> Result<Self> {
        let (a, b) =
            (self.summed_to(&[kept, &other.labels].concat())?, other.summed_to(&[kept, &self.labels].concat())?);
        let [batch, depth] =
            [true, false].map(|is_kept| among(&a.labels, |it| b.labels.contains(it) && kept.contains(it) == is_kept));
        let (rows, columns) =
            (among(&a.labels, |it| !b.labels.contains(it)), among(&b.labels, |it| !a.labels.contains(it)));
        let matrices = |term: &Self, down: &[Label], across: &[Label]| {
            let outer = if batch.is_empty() { Vec::new() } else { vec![sizes.len(&batch)] };
            term.in_order(&[&batch, down, across].concat())
                .reshaped(&[outer, vec![sizes.len(down), sizes.len(across)]].concat())
        };
        let (a, b) = (matrices(&a, &rows, &depth)?, matrices(&b, &depth, &columns)?);
        let (product, labels) =
            (if depth.is_empty() { a.mul(&b)? } else { a.matmul(&b)? }, [batch, rows, columns].concat());
        Ok(Self { tensor: product.reshaped(&sizes.of(&labels))?, labels })
    }
}
