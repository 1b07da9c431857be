//! Loads and stores for every type and layout, so that a kernel sees only runs of lanes in row-major order.

use bytemuck::{CheckedBitPattern, NoUninit, Pod};

use crate::format::{narrow_bf16, narrow_f16, widen_bf16, widen_bf16s, widen_f16, widen_f16s};
use crate::lane::Lane;
use crate::memory::{Buffer, Memory};
use crate::{Format, Slot, blocks, math};

/// Twice the rank of a caller's tensor: `repeat` splits each axis in two.
pub const MAX_AXES: usize = 12;

/// Where each element of a tensor lies in a buffer, counted in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct View {
    pub slot: Slot,
    pub format: Format,
    /// The code book of an IQ type. Other types ignore it.
    pub book: Slot,
    pub offset: u32,
    /// How many of `axes` count. A view has at least one.
    pub rank: u32,
    /// Each size and stride, innermost first.
    pub axes: [[u32; 2]; MAX_AXES],
}

impl View {
    /// Stands for an optional input that is not given.
    pub const ABSENT: Self =
        Self { slot: 0, format: Format::F32, book: 0, offset: 0, rank: 0, axes: [[0; 2]; MAX_AXES] };

    pub(crate) fn open<'a>(&'a self, memory: Memory<'a>) -> Elements<'a> {
        Elements { view: self, buffer: memory.buffer(self.slot), memory }
    }

    pub(crate) fn open_if_present<'a>(&'a self, memory: Memory<'a>) -> Option<Elements<'a>> {
        (self.rank > 0).then(|| self.open(memory))
    }

    /// Where an element lies, and how many from there on are one stride apart.
    #[inline]
    fn locate(&self, index: usize) -> (usize, usize) {
        let (mut rest, mut place) = (index as u32, self.offset);
        let (outermost, inner) = self.axes[..self.rank as usize].split_last().expect("the view is present");
        for &[size, stride] in inner {
            place += rest % size * stride;
            rest /= size;
        }
        let column = if inner.is_empty() { rest } else { index as u32 % inner[0][0] };
        ((place + rest * outermost[1]) as usize, (self.axes[0][0] - column) as usize)
    }

    fn stride(&self) -> usize {
        self.axes[0][1] as usize
    }
}

/// A view with its memory. Indices count the view's elements in row-major order.
#[derive(Clone, Copy)]
pub(crate) struct Elements<'a> {
    view: &'a View,
    buffer: Buffer<'a>,
    memory: Memory<'a>,
}

impl<'a> Elements<'a> {
    pub fn get<T: Lane>(self, index: usize) -> T {
        let mut value = [T::default()];
        self.read(index, &mut value);
        value[0]
    }

    pub fn read<T: Lane>(self, mut first: usize, mut values: &mut [T]) {
        while !values.is_empty() {
            let (place, count) = self.view.locate(first);
            let (run, rest) = values.split_at_mut(count.min(values.len()));
            self.load(place, self.view.stride(), run);
            (first, values) = (first + count, rest);
        }
    }

    /// Reads every `step`th element.
    pub fn read_every<T: Lane>(self, mut first: usize, step: usize, mut values: &mut [T]) {
        while !values.is_empty() {
            let (place, count) = self.view.locate(first);
            let (run, rest) = values.split_at_mut(count.div_ceil(step).min(values.len()));
            self.load(place, self.view.stride() * step, run);
            (first, values) = (first + run.len() * step, rest);
        }
    }

    /// As many floats as `spare` has room for, which holds them unless they can be used where they lie.
    pub fn floats<'b>(self, first: usize, spare: &'b mut [f32]) -> &'b [f32]
    where
        'a: 'b,
    {
        if self.view.format == Format::F32 && self.view.stride() == 1 && !spare.is_empty() {
            let (place, count) = self.view.locate(first);
            if count >= spare.len() {
                return self.buffer.slice(place, spare.len());
            }
        }
        self.read(first, spare);
        spare
    }

    /// The dot product of `x` with as many elements. `spare` has room for them.
    pub fn dot(self, first: usize, x: &[f32], spare: &mut [f32]) -> f32 {
        if x.is_empty() {
            return 0.0;
        }
        let (place, count) = self.view.locate(first);
        let (is_one_run, halves) = (self.view.stride() == 1 && count >= x.len(), || self.buffer.slice(place, x.len()));
        match self.view.format {
            Format::F16 if is_one_run => math::widening_dot(x, halves(), widen_f16s),
            Format::BF16 if is_one_run => math::widening_dot(x, halves(), widen_bf16s),
            _ => math::dot(x, self.floats(first, spare)),
        }
    }

    /// Elements of a dense view whose format is the lane's own.
    pub fn lanes<T: Lane>(self, first: usize, count: usize) -> &'a [T] {
        self.buffer.slice(self.view.offset as usize + first, count)
    }

    /// Where an element lies in its buffer.
    pub fn place(self, index: usize) -> usize {
        self.view.locate(index).0
    }

    pub fn blocks(self) -> blocks::Stored<'a> {
        let book = if blocks::has_book(self.view.format) { self.memory.table(self.view.book) } else { &[][..] };
        blocks::Stored { format: self.view.format, buffer: self.buffer, book }
    }

    pub fn set<T: Lane>(self, index: usize, value: T) {
        self.write(index, &[value]);
    }

    /// A block type takes only whole blocks.
    pub fn write<T: Lane>(self, mut first: usize, mut values: &[T]) {
        while !values.is_empty() {
            let (place, count) = self.view.locate(first);
            let (run, rest) = values.split_at(count.min(values.len()));
            self.store(place, run);
            (first, values) = (first + count, rest);
        }
    }

    fn load<T: Lane>(self, place: usize, stride: usize, values: &mut [T]) {
        let run = Run { buffer: self.buffer, place, stride };
        match self.view.format {
            Format::F32 => run.load(values, T::from_f32),
            Format::F16 if stride == 1 => {
                let (bits, last_bits) = self.buffer.slice(place, values.len()).as_chunks();
                let (eights, last) = values.as_chunks_mut();
                eights.iter_mut().zip(bits).for_each(|(eight, &bits)| *eight = widen_f16s(bits).map(T::from_f32));
                last.iter_mut().zip(last_bits).for_each(|(value, &bits)| *value = T::from_f32(widen_f16(bits)));
            }
            Format::F16 => run.load(values, |bits| T::from_f32(widen_f16(bits))),
            Format::BF16 => run.load(values, |bits| T::from_f32(widen_bf16(bits))),
            Format::Bool => run.load(values, |byte: u8| T::from_i64((byte != 0).into())),
            Format::U8 => run.load(values, |value: u8| T::from_i64(value.into())),
            Format::I8 => run.load(values, |value: i8| T::from_i64(value.into())),
            Format::U32 => run.load(values, |value: u32| T::from_i64(value.into())),
            Format::I32 => run.load(values, |value: i32| T::from_i64(value.into())),
            Format::I64 => run.load(values, T::from_i64),
            _ => self.blocks().load(place, stride, values),
        }
    }

    fn store<T: Lane>(self, place: usize, values: &[T]) {
        let run = Run { buffer: self.buffer, place, stride: self.view.stride() };
        match self.view.format {
            Format::F32 => run.store(values, T::to_f32),
            Format::F16 => run.store(values, |value| narrow_f16(value.to_f32())),
            Format::BF16 => run.store(values, |value| narrow_bf16(value.to_f32())),
            Format::Bool => run.store(values, |value| u8::from(value != T::default())),
            Format::U8 | Format::I8 => run.store(values, |value| value.to_i64() as u8),
            Format::U32 | Format::I32 => run.store(values, |value| value.to_i64() as u32),
            Format::I64 => run.store(values, T::to_i64),
            _ => self.blocks().store(place, values),
        }
    }
}

/// Plain elements that are one stride apart.
struct Run<'a> {
    buffer: Buffer<'a>,
    place: usize,
    stride: usize,
}

impl Run<'_> {
    #[inline(always)]
    fn load<S: Pod, T: Copy>(self, values: &mut [T], widen: impl Fn(S) -> T) {
        let one = |nth: usize| widen(self.buffer.slice(self.place + nth * self.stride, 1)[0]);
        match self.stride {
            0 => values.fill(one(0)),
            1 => {
                let stored = self.buffer.slice(self.place, values.len());
                values.iter_mut().zip(stored).for_each(|(value, &stored)| *value = widen(stored));
            }
            _ => values.iter_mut().enumerate().for_each(|(nth, value)| *value = one(nth)),
        }
    }

    #[inline(always)]
    fn store<S: Pod, T: Copy>(self, values: &[T], narrow: impl Fn(T) -> S) {
        if self.stride == 1 {
            return self.buffer.fill(self.place, values.len(), |stored| {
                stored.iter_mut().zip(values).for_each(|(stored, &value)| *stored = narrow(value));
            });
        }
        for (nth, &value) in values.iter().enumerate() {
            self.buffer.fill(self.place + nth * self.stride, 1, |stored| stored[0] = narrow(value));
        }
    }
}
