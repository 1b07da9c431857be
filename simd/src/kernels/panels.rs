//! The right side of a product, packed in the order in which the inner loop reads it.

use core::array::from_fn;
use core::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use wide::i32x4;

use super::pieces;
use crate::Sliding;
use crate::blocks::ROWS;
use crate::lane::Lane;
use crate::vector::{LINE, Line, transpose};
use crate::view::Elements;

/// The depth that is packed at a time. It is a whole number of blocks of any type.
pub(super) const DEPTH: usize = 256;

/// Some columns, line by line. Those past the last column hold anything. The spare lines keep panels from competing
/// for the same sets of a cache.
pub(super) type Panel<T> = [Line<T>; DEPTH + 2];

/// How the right side of a product is read.
#[derive(Clone, Copy, Debug)]
#[repr(C, u32)]
pub enum RightSide {
    /// `[batches, depth, columns]`.
    Rows,
    /// `[batches, columns, depth]`, as weights are stored.
    Columns,
    /// The same, where each column is whole blocks.
    BlockColumns,
    /// `[batches, channels, pixels]`, whose patches are the rows. It is dense, and `f32` or `i64`.
    Patches(Sliding),
}

impl RightSide {
    pub(super) fn pack<T: Lane>(
        &self,
        b: Elements,
        [batch, depth, width]: [usize; 3],
        depths: Range<usize>,
        columns: Range<usize>,
        panels: &mut [Panel<T>],
    ) {
        if let Self::Rows = self {
            return pack_rows(b, depths.map(|at| (batch * depth + at) * width + columns.start), columns.len(), panels);
        }
        for (panel, columns) in panels.iter_mut().zip(pieces(columns, LINE)) {
            let panel = &mut panel[..depths.len()];
            let columns: Line<usize> = from_fn(|nth| (columns.start + nth).min(columns.end - 1));
            let starts = || columns.map(|column| (batch * width + column) * depth + depths.start);
            match self {
                _ if panel.is_empty() => {}
                Self::Patches(sliding) => {
                    let len = depth / sliding.tap_count() * sliding.pixel_count();
                    pack_patches(sliding, b.lanes(batch * len, len), depths.start, columns, panel);
                }
                Self::BlockColumns => {
                    for (side, starts) in starts().as_chunks::<ROWS>().0.iter().enumerate() {
                        b.blocks().pack(starts.map(|start| b.place(start)), cast_slice_mut(panel), side);
                    }
                }
                _ => pack_columns(b, starts(), panel),
            }
        }
    }
}

fn pack_rows<T: Lane>(b: Elements, starts: impl Iterator<Item = usize>, width: usize, panels: &mut [Panel<T>]) {
    let mut row = [T::default(); DEPTH];
    for (at, start) in starts.enumerate() {
        b.read(start, &mut row[..width]);
        panels.iter_mut().zip(row.as_chunks().0).for_each(|(panel, &line)| panel[at] = line);
    }
}

fn pack_columns<T: Lane>(b: Elements, starts: Line<usize>, panel: &mut [Line<T>]) {
    let mut columns = [[T::default(); DEPTH]; LINE];
    columns.iter_mut().zip(starts).for_each(|(column, start)| b.read(start, &mut column[..panel.len()]));
    // Floats are turned four by four.
    let turned = if size_of::<T>() == size_of::<i32>() { panel.len() / 4 * 4 } else { 0 };
    let (front, rest) = panel.split_at_mut(turned);
    for (nth, lines) in cast_slice_mut::<_, [[[i32; 4]; 2]; 4]>(front).iter_mut().take(DEPTH / 4).enumerate() {
        for side in 0..2 {
            let four = |column: usize| i32x4::new(cast_slice(&columns[4 * side + column])[nth]);
            let square = transpose([four(0), four(1), four(2), four(3)]);
            lines.iter_mut().zip(square).for_each(|(line, four)| line[side] = four.to_array());
        }
    }
    rest.iter_mut().zip(turned..DEPTH).for_each(|(line, at)| *line = from_fn(|nth| columns[nth][at]));
}

/// A tap lies on the same pixels of every plane, so they are found once for all its lines.
fn pack_patches<T: Lane>(sliding: &Sliding, planes: &[T], first: usize, places: Line<usize>, panel: &mut [Line<T>]) {
    let (taps, plane_len, corners) = (sliding.tap_count(), sliding.pixel_count(), places.map(|it| sliding.corner(it)));
    for at in 0..taps.min(panel.len()) {
        let pixels = sliding.pixels(&corners, (first + at) % taps);
        let lines = panel[at..].iter_mut().step_by(taps);
        if plane_len == 0 {
            lines.for_each(|line| *line = Line::default());
            continue;
        }
        let lines = lines.zip(planes[(first + at) / taps * plane_len..].chunks_exact(plane_len));
        match pixels[0] {
            start if start < plane_len && (1..LINE).all(|nth| pixels[nth] == start + nth) => {
                lines.for_each(|(line, plane)| line.copy_from_slice(&plane[start..start + LINE]));
            }
            _ => lines
                .for_each(|(line, plane)| *line = from_fn(|nth| plane.get(pixels[nth]).copied().unwrap_or_default())),
        }
    }
}
