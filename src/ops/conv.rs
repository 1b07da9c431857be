//! Convolutions, as matrix products over patches that are never stored.

use super::call::{Call, Entry, entry};
use super::elementwise::common_float_type;
use super::tiles::tiled_product;
use super::window::{Geometry, Sliding, per_axis};
use crate::error::{Result, ensure};
use crate::graph::{MAX_ELEMENTS, Scalar, check_shape, shader};
use crate::{DType, Tensor};

pub(super) const OPS: &[Entry] = &[
    entry!("conv1d", |call| convolve(call, Tensor::conv1d)),
    entry!("conv2d", |call| convolve(call, Tensor::conv2d)),
    entry!("conv3d", |call| convolve(call, Tensor::conv3d)),
    entry!("convTranspose1d", |call| convolve(call, Tensor::conv_transpose1d)),
    entry!("convTranspose2d", |call| convolve(call, Tensor::conv_transpose2d)),
    entry!("ssmConv", |call| call.tensor("x")?.ssm_conv(call.tensor("weight")?)),
];

fn convolve(
    call: &mut Call,
    op: fn(&Tensor, &Tensor, Option<&Tensor>, &ConvOptions) -> Result<Tensor>,
) -> Result<Tensor> {
    let output_padding = if call.name.contains("Transpose") { call.list("outputPadding")? } else { Vec::new() };
    let options = ConvOptions { sliding: Sliding::from_call(call)?, groups: call.or("groups", 1)?, output_padding };
    op(call.tensor("x")?, call.tensor("weight")?, call.optional(), &options)
}

/// Settings for the convolutions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConvOptions {
    /// Stride, padding and dilation.
    pub sliding: Sliding,
    /// Into how many independent groups the channels fall: 1 by default, and all of them for a depthwise convolution.
    pub groups: usize,
    /// Added to the end of each spatial axis of a transposed convolution's result.
    pub output_padding: Vec<usize>,
}

impl Default for ConvOptions {
    fn default() -> Self {
        Self { sliding: Sliding::default(), groups: 1, output_padding: Vec::new() }
    }
}

impl Tensor {
    /// Convolves `[batch, in, length]` with a weight of `[out, in / groups, size]`.
    pub fn conv1d(&self, weight: &Tensor, bias: Option<&Tensor>, options: &ConvOptions) -> Result<Self> {
        self.conv("conv1d", 1, weight, bias, options)
    }

    /// Convolves `[batch, in, height, width]` with a weight of `[out, in / groups, height, width]`.
    pub fn conv2d(&self, weight: &Tensor, bias: Option<&Tensor>, options: &ConvOptions) -> Result<Self> {
        self.conv("conv2d", 2, weight, bias, options)
    }

    /// Convolves `[batch, in, depth, height, width]` with a weight of `[out, in / groups, depth, height, width]`.
    pub fn conv3d(&self, weight: &Tensor, bias: Option<&Tensor>, options: &ConvOptions) -> Result<Self> {
        self.conv("conv3d", 3, weight, bias, options)
    }

    /// The transpose of [`conv1d`](Self::conv1d), with a weight of `[in, out / groups, size]`.
    pub fn conv_transpose1d(&self, weight: &Tensor, bias: Option<&Tensor>, options: &ConvOptions) -> Result<Self> {
        self.conv_transpose("convTranspose1d", 1, weight, bias, options)
    }

    /// The transpose of [`conv2d`](Self::conv2d), with a weight of `[in, out / groups, height, width]`.
    pub fn conv_transpose2d(&self, weight: &Tensor, bias: Option<&Tensor>, options: &ConvOptions) -> Result<Self> {
        self.conv_transpose("convTranspose2d", 2, weight, bias, options)
    }

    /// Mamba's convolution of `[batch, channels, time]` with taps of `[channels, size]`, as `[batch, time, channels]`.
    pub fn ssm_conv(&self, weight: &Tensor) -> Result<Self> {
        let shape = weight.shape();
        ensure!(shape.len() == 2, InvalidArgument, "ssmConv: the weight must be [channels, size], not {shape:?}");
        let options = ConvOptions { groups: shape[0], ..ConvOptions::default() };
        let taps = weight.reshaped(&[shape[0], 1, shape[1]])?;
        self.conv("ssmConv", 1, &taps, None, &options)?.transpose(1, 2)?.copied("ssmConv")
    }

    fn conv(
        &self,
        op: &'static str,
        axes: usize,
        weight: &Self,
        bias: Option<&Self>,
        options: &ConvOptions,
    ) -> Result<Self> {
        let (groups, filters) = (options.groups, weight.shape());
        self.check_filters(op, axes, weight, groups, false)?;
        let geometry = Geometry::new(op, self, axes, &filters[2..], &options.sliding)?;
        let shape = [&[self.shape()[0], filters[0]], &geometry.places[..]].concat();
        check_shape(op, &shape)?;
        let result = if filters[1] == 1 && groups > 1 {
            let op =
                geometry.start(op, self, Scalar::Float).input("weight", weight).reread(true).flag("WEIGHTED", true);
            let op = op.constant("CHANNELS", filters[0].max(1)).constant("MULTIPLIER", (filters[0] / groups).max(1));
            op.param("initial", 0f32).indexed(shader!("pool"), &shape, DType::F32)?
        } else {
            let matrices = weight.reshaped(&[groups, filters[0] / groups, filters[1] * geometry.tap_count()])?;
            self.times_patches(op, &matrices, &geometry)?.reshaped(&shape)?
        };
        result.plus_bias(op, bias, common_float_type(self, &[Some(weight), bias]))
    }

    /// `[groups, out, depth]` times the patches, as `[batch, groups, out, places]`.
    fn times_patches(&self, op: &'static str, matrices: &Self, geometry: &Geometry) -> Result<Self> {
        let (lines, places) = ([self.shape()[0], matrices.shape()[0], matrices.width()], geometry.place_count());
        let product = |patches: &Self, inline| {
            let patches = patches.reshaped(&[&lines[..], &[patches.width()]].concat())?;
            tiled_product(op, matrices, &patches, DType::F32, [false, inline])
        };
        if geometry.tap_count() == 1 && geometry.places == geometry.size && geometry.padding.iter().all(|&it| it == 0) {
            return product(&self.reshaped(&[lines[0], self.shape()[1], places])?, false);
        }
        // The patches are stored if they cannot be fused, so each run of places must fit a binding.
        check_shape(op, &lines)?;
        let most = self.runtime().rows_per_binding(op, lines.iter().product(), DType::F32)?;
        let run = places.div_ceil(places.div_ceil(most)).next_multiple_of(4).min(most);
        let runs = (0..places).step_by(run).map(|first| first..places.min(first + run));
        let parts = runs.map(|run| product(&geometry.patches(op, self, run, DType::F32)?, true));
        match &parts.collect::<Result<Vec<_>>>()?[..] {
            [whole] => Ok(whole.clone()),
            parts => self.runtime().concat(parts, -1),
        }
    }

    fn conv_transpose(
        &self,
        op: &'static str,
        axes: usize,
        weight: &Self,
        bias: Option<&Self>,
        options: &ConvOptions,
    ) -> Result<Self> {
        let (groups, filters) = (options.groups, weight.shape());
        self.check_filters(op, axes, weight, groups, true)?;
        let mut geometry = Geometry::unplaced(op, self, axes, &filters[2..], &options.sliding)?;
        for (axis, extra) in per_axis(op, "outputPadding", &options.output_padding, axes, 0)?.into_iter().enumerate() {
            let reach =
                (geometry.places[axis] as i64 - 1) * geometry.stride[axis] as i64 + geometry.span(axis) + extra as i64;
            let size = reach - 2 * geometry.padding[axis] as i64;
            ensure!(
                size > 0 && reach <= MAX_ELEMENTS as i64,
                InvalidArgument,
                "{op}: the result would have size {size}"
            );
            geometry.size[axis] = size as usize;
        }
        let (batch, inputs) = (self.shape()[0], filters[0] / groups);
        let matrices = weight.reshaped(&[groups, inputs, filters[1] * geometry.tap_count()])?.transpose(1, 2)?;
        let pixels = self.reshaped(&[batch, groups, inputs, geometry.place_count()])?;
        let taps = tiled_product(op, &matrices, &pixels, DType::F32, [false, false])?;
        let shape = [&[batch, filters[1] * groups], &geometry.size[..]].concat();
        let result = geometry.start(op, &taps, Scalar::Float).indexed(shader!("overlap_add"), &shape, DType::F32)?;
        result.plus_bias(op, bias, common_float_type(self, &[Some(weight), bias]))
    }

    fn check_filters(&self, op: &str, axes: usize, weight: &Self, groups: usize, transposed: bool) -> Result<()> {
        let (input, filters, rank) = (self.shape(), weight.shape(), axes + 2);
        let layout = if transposed { "[in, out / groups, ...]" } else { "[out, in / groups, ...]" };
        ensure!(
            [input.len(), filters.len()] == [rank; 2]
                && (1..=filters[0]).contains(&groups)
                && filters[0].is_multiple_of(groups)
                && input[1] == if transposed { filters[0] } else { filters[1] * groups },
            InvalidArgument,
            "{op}: with {groups} groups, the input {input:?} and weight {filters:?} must be [batch, in, ...] and \
             {layout}, of rank {rank}"
        );
        Ok(())
    }

    fn plus_bias(&self, op: &'static str, bias: Option<&Self>, dtype: DType) -> Result<Self> {
        bias.map_or(Ok(self.clone()), |bias| self.add(&bias.per_channel(op, self)?))?.as_type(op, dtype)
    }

    /// A vector as one value for each channel of `x`, which is `[batch, channels, ...]`.
    pub(super) fn per_channel(&self, op: &str, x: &Self) -> Result<Self> {
        let (channels, shape) = (x.shape()[1], self.shape());
        ensure!(shape == [channels], InvalidArgument, "{op}: a weight or bias must be [{channels}], not {shape:?}");
        self.reshaped(&[shape, &vec![1; x.rank() - 2]].concat())
    }
}
