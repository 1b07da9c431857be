//! A window that slides over three axes: depth, height and width. Unused axes have size 1.

use core::array::from_fn;
use core::ops::Range;

use crate::lane::Lane;
use crate::view::Elements;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Sliding {
    /// Of the picture, without its padding.
    pub size: [usize; 3],
    pub kernel: [usize; 3],
    pub stride: [usize; 3],
    pub padding: [usize; 3],
    pub dilation: [usize; 3],
    /// How many windows fit.
    pub places: [usize; 3],
}

fn unravel(index: usize, [_, height, width]: [usize; 3]) -> [usize; 3] {
    [index / (height * width), index / width % height, index % width]
}

impl Sliding {
    pub(crate) fn pixel_count(&self) -> usize {
        self.size.iter().product()
    }

    pub(crate) fn tap_count(&self) -> usize {
        self.kernel.iter().product()
    }

    pub(crate) fn place_count(&self) -> usize {
        self.places.iter().product()
    }

    /// Where a window's first tap lies, which may be outside the picture.
    pub(crate) fn corner(&self, place: usize) -> [i64; 3] {
        let place = unravel(place, self.places);
        from_fn(|axis| place[axis] as i64 * self.stride[axis] as i64 - self.padding[axis] as i64)
    }

    /// The pixel under one tap of each of some windows, or `usize::MAX` where there is none.
    #[inline(always)]
    pub(crate) fn pixels<const COUNT: usize>(&self, corners: &[[i64; 3]; COUNT], tap: usize) -> [usize; COUNT] {
        let tap = unravel(tap, self.kernel);
        from_fn(|nth| {
            let pixel = (0..3).try_fold(0, |pixel, axis| {
                let along = (corners[nth][axis] + tap[axis] as i64 * self.dilation[axis] as i64) as u64;
                (along < self.size[axis] as u64).then(|| pixel * self.size[axis] + along as usize)
            });
            pixel.unwrap_or(usize::MAX)
        })
    }

    /// Visits each run of `places` at which a tap lies on the picture, counted from the first of them, with the pixel
    /// at its start. The pixels of a run are `stride[2]` apart.
    pub(crate) fn for_each_run(&self, tap: usize, places: Range<usize>, mut visit: impl FnMut(Range<usize>, usize)) {
        let tap = unravel(tap, self.kernel);
        let shift = |axis: usize| (tap[axis] * self.dilation[axis]) as i64 - self.padding[axis] as i64;
        let pixel = |axis: usize, place: usize| place as i64 * self.stride[axis] as i64 + shift(axis);
        let first_column_at = |pixel: i64| ((pixel - shift(2)).max(0) as u64).div_ceil(self.stride[2] as u64) as usize;
        let inside = first_column_at(0)..first_column_at(self.size[2] as i64);

        let mut place = places.start;
        while place < places.end {
            let [layer, row, column] = unravel(place, self.places);
            let count = (self.places[2] - column).min(places.end - place);
            let (z, y) = (pixel(0, layer), pixel(1, row));
            let (start, end) = (column.max(inside.start), (column + count).min(inside.end));
            if start < end && (0..self.size[0] as i64).contains(&z) && (0..self.size[1] as i64).contains(&y) {
                let first = place - places.start + start - column;
                let line = z as usize * self.size[1] + y as usize;
                visit(first..first + end - start, line * self.size[2] + pixel(2, start) as usize);
            }
            place += count;
        }
    }

    /// Reads part of a line of the patches `[planes * taps, places]`, with `padding` outside the picture.
    pub(crate) fn read_patches<T: Lane>(&self, x: Elements, line: usize, first: usize, padding: T, values: &mut [T]) {
        let first_pixel = line / self.tap_count() * self.pixel_count();
        values.fill(padding);
        self.for_each_run(line % self.tap_count(), first..first + values.len(), |run, pixel| {
            x.read_every(first_pixel + pixel, self.stride[2], &mut values[run]);
        });
    }
}
