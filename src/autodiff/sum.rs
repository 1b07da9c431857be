//! Adds up the gradient of a value from those of its views.

use crate::error::Result;
use crate::graph::{Expr, Fold, Layout};
use crate::sorting::sort_by_key;
use crate::{DType, Tensor};

const OP: &str = "grad";

/// Each view with its gradient. No view is a broadcast, and its axes are in the order of memory.
#[derive(Clone, Default)]
pub struct Sum(Vec<(Layout, Tensor)>);

/// Gradients of some columns, side by side, where the value is seen as rows of `pitch`.
struct Strip {
    pitch: usize,
    end: usize,
    pieces: Vec<Tensor>,
}

impl Sum {
    pub fn add(&mut self, view: &Tensor, gradient: &Tensor) -> Result<()> {
        let mut layout = view.window.layout.clone();
        let mut order: Vec<_> = (0..layout.rank()).collect();
        let repeated = order.iter().filter(|&&axis| layout.strides[axis] == 0 && layout.shape[axis] > 1);
        let repeated: Vec<_> = repeated.map(|&axis| axis as isize).collect();
        let gradient = if repeated.is_empty() { gradient.clone() } else { gradient.sum(&repeated, true)? };
        layout.shape = gradient.shape().to_vec();
        sort_by_key(&mut order, &|&axis| !(layout.strides[axis] as u64));
        self.0.push((layout.permuted(&order), gradient.permuted(&order)));
        Ok(())
    }

    /// In the shape of `value`, which is dense; `None` if nothing was added.
    pub fn total(mut self, value: &Tensor) -> Result<Option<Tensor>> {
        let (rt, len) = (value.runtime(), value.len());
        let zeros = |shape: &[usize]| rt.zeros(shape, DType::F32);
        let (mut terms, mut strips) = (Vec::new(), Vec::<Strip>::new());
        sort_by_key(&mut self.0, &|(layout, _)| layout.offset as u64);
        for (layout, gradient) in self.0 {
            if layout.len() == 0 {
                terms.push(zeros(&[len])?);
            } else if layout.is_whole(len) {
                terms.push(gradient);
            } else if let Some((pitch, width)) = columns_of(&layout, len) {
                let place =
                    strips.iter().position(|it| it.pitch == pitch && it.end <= layout.offset).unwrap_or(strips.len());
                strips.extend((place == strips.len()).then(|| Strip { pitch, end: 0, pieces: Vec::new() }));
                strips[place].pad_to(layout.offset, value)?;
                strips[place].pieces.push(gradient.reshaped(&[len / pitch, width])?);
                strips[place].end += width;
            } else if overlaps(&layout) {
                let places = rt.tabulate(OP, &[len], DType::I32, Expr::Coordinate(0))?.with_layout(layout);
                terms.push(zeros(&[len])?.folded(OP, 0, &places.flattened()?, &gradient.flattened()?, Fold::Sum)?);
            } else {
                terms.push(zeros(&[len])?.with_part(OP, layout, &gradient)?);
            }
        }
        for mut strip in strips {
            strip.pad_to(strip.pitch, value)?;
            terms.push(rt.concat(&strip.pieces, 1)?);
        }
        let mut terms = terms.iter().map(|term| term.reshaped(value.shape()));
        terms.next().map(|first| terms.try_fold(first?, |sum, term| sum.add(&term?))).transpose()
    }
}

impl Strip {
    fn pad_to(&mut self, column: usize, value: &Tensor) -> Result<()> {
        if column > self.end {
            self.pieces.push(value.runtime().zeros(&[value.len() / self.pitch, column - self.end], DType::F32)?);
        }
        self.end = column;
        Ok(())
    }
}

/// The length of the rows of which a view is some columns, as a slice of one axis is, and the count of those.
fn columns_of(layout: &Layout, len: usize) -> Option<(usize, usize)> {
    let (width, rows, pitch) = match layout.collapsed()[..] {
        [(width, 1)] => (width, 1, len),
        [(rows, pitch)] => (1, rows, pitch),
        [(width, 1), (rows, pitch)] => (width, rows, pitch),
        _ => return None,
    };
    (rows.checked_mul(pitch) == Some(len) && layout.offset + width <= pitch).then_some((pitch, width))
}

/// Whether an element may appear twice, as in the frames of a signal.
fn overlaps(layout: &Layout) -> bool {
    let mut reach = 0;
    layout.collapsed().into_iter().any(|(size, stride)| {
        reach += (size - 1) * stride;
        reach - (size - 1) * stride >= stride
    })
}
