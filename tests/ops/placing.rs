//! Puts operands on the GPU as awkward views, among guard bytes.

use crate::array::Array;
use weftml::{DType, Result, Runtime, Tensor};

/// NaN in every float type and -1 as an index, so a kernel that lets a guard into its result fails too.
const GUARD: u8 = 0xff;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Contiguous,
    /// Axes in reverse order, with every other element along the last.
    Strided,
    /// From element 1, with one spare element after each row.
    Misaligned,
    /// Operands of one type share a storage; those with like values overlap, this many elements apart.
    /// A block type starts from row 9.
    Aliased(usize),
    /// Operands of one type share a storage, taking its elements in turn.
    Interleaved,
    /// Contiguous, with `n` = 0.
    Empty,
}

/// A view and its storage. A unit is one element, or one row of a block type.
#[derive(Clone)]
pub struct Placed {
    pub view: Tensor,
    storage: Tensor,
    /// The storage's bytes as uploaded.
    bytes: Vec<u8>,
    unit_bytes: usize,
    /// The unit of the storage that each unit of the view is.
    units: Vec<usize>,
}

fn counting(shape: &[usize]) -> Array {
    Array::new(shape, DType::I32, (0..shape.iter().product()).map(|i: usize| i as f64).collect())
}

impl Placed {
    /// With `contents` of `None`, the view holds guard bytes too.
    pub fn new(rt: &Runtime, shape: &[usize], dtype: DType, contents: Option<&[u8]>, layout: Layout) -> Result<Self> {
        let (outer, row) = shape.split_at(shape.len() - usize::from(dtype.is_quantized()));
        let (mut stored, step) = (outer.to_vec(), if layout == Layout::Strided { 2 } else { 1 });
        let is_view = matches!(layout, Layout::Strided | Layout::Misaligned) && !outer.is_empty();
        let last = outer.len().saturating_sub(1);
        if is_view {
            stored[last] = stored[last] * step + 1;
        }
        let transposed = is_view && step == 2;
        if transposed {
            stored.swap(0, last);
        }
        let mut places = counting(&stored);
        if transposed {
            places = places.transpose(0, last);
        }
        if is_view {
            places = places.slice(last, 1, outer[last], step);
        }

        let (len, unit_bytes) = (stored.iter().product::<usize>(), dtype.file_row_bytes(row.iter().product()) as usize);
        let (head, tail) = (if matches!(layout, Layout::Aliased(_)) { 9 } else { 0 }, if is_view { 5 } else { 0 });
        let units: Vec<usize> = places.values.iter().map(|&unit| head + unit as usize).collect();
        let mut bytes = vec![GUARD; (head + len + tail) * unit_bytes];
        for (unit, data) in units.iter().zip(contents.unwrap_or_default().chunks(unit_bytes.max(1))) {
            bytes[unit * unit_bytes..][..unit_bytes].copy_from_slice(data);
        }
        let storage = rt.tensor_from_bytes(&bytes, &[&[head + len + tail], row].concat(), dtype, "")?;
        let mut view = storage.slice(0, head as isize, (head + len) as isize, 1)?.reshape(&[&stored, row].concat())?;
        if transposed {
            view = view.transpose(0, last as isize)?;
        }
        if is_view {
            view = view.slice(last as isize, 1, isize::MAX, step)?;
        }
        Ok(Self { view, storage, bytes, unit_bytes, units })
    }

    /// Views of one storage of a plain type, each every `step`th element from its start. The later array wins
    /// where they overlap.
    pub fn together(rt: &Runtime, arrays: &[(&Array, usize)], step: usize) -> Result<Vec<Self>> {
        let (dtype, unit_bytes) = (arrays[0].0.dtype, arrays[0].0.dtype.block_bytes());
        let len = arrays.iter().map(|(array, start)| start + step * array.values.len()).max().unwrap() + 5;
        let mut bytes = vec![GUARD; len * unit_bytes];
        for (array, start) in arrays {
            for (i, element) in array.bytes().chunks(unit_bytes).enumerate() {
                bytes[(start + i * step) * unit_bytes..][..unit_bytes].copy_from_slice(element);
            }
        }
        let storage = rt.tensor_from_bytes(&bytes, &[len], dtype, "")?;
        let place = |&(array, start): &(&Array, usize)| {
            let end = start + step * array.values.len();
            let view = storage.slice(0, start as isize, end as isize, step)?.reshape(&array.shape)?;
            Ok(Self {
                view,
                storage: storage.clone(),
                bytes: bytes.clone(),
                unit_bytes,
                units: (start..end).step_by(step).collect(),
            })
        };
        arrays.iter().map(place).collect()
    }

    fn within(&self, bytes: &[u8]) -> Vec<u8> {
        self.units.iter().flat_map(|unit| &bytes[unit * self.unit_bytes..][..self.unit_bytes]).copied().collect()
    }

    pub fn uploaded(&self) -> Vec<u8> {
        self.within(&self.bytes)
    }

    /// The view's bytes now, and whether all the others are as they were.
    pub async fn read(&self) -> Result<(Vec<u8>, bool)> {
        let mut bytes = self.storage.read_bytes().await?;
        let inside = self.within(&bytes);
        for range in self.units.iter().map(|unit| unit * self.unit_bytes..(unit + 1) * self.unit_bytes) {
            bytes[range.clone()].copy_from_slice(&self.bytes[range]);
        }
        Ok((inside, bytes == self.bytes))
    }
}
