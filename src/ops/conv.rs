//! Convolutions.

use weftml_macros::ops;

use super::operands::{common_type_of, number_type};
use super::window::{Sliding, per_axis, placed_geometry, unplaced_geometry};
use crate::error::{Result, ensure};
use crate::graph::{MAX_ELEMENTS, Primitive};
use crate::{DType, Tensor};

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

/// The options as a call by name gives them.
mod named {
    use weftml_macros::Options;

    use crate::ops::argument::Sizes;
    use crate::ops::window::SlidingOptions;

    /// Options of the convolutions.
    #[derive(Options)]
    pub struct ConvOptions {
        #[arg(options)]
        sliding: SlidingOptions,
        /// Into how many independent groups the channels fall: all of them for a depthwise convolution.
        #[arg(default = 1)]
        groups: usize,
    }

    /// Options of the transposed convolutions.
    #[derive(Options)]
    pub struct ConvTransposeOptions {
        #[arg(options)]
        conv: ConvOptions,
        /// Added to the end of each of the result's spatial axes.
        #[arg(default)]
        output_padding: Sizes,
    }

    impl From<ConvOptions> for super::ConvOptions {
        fn from(ConvOptions { sliding, groups }: ConvOptions) -> Self {
            Self { sliding: sliding.into(), groups, output_padding: Vec::new() }
        }
    }

    impl From<ConvTransposeOptions> for super::ConvOptions {
        fn from(ConvTransposeOptions { conv, output_padding }: ConvTransposeOptions) -> Self {
            Self { output_padding: output_padding.into(), ..conv.into() }
        }
    }
}

/// Convolutions.
#[ops]
impl Tensor {
    /// Convolves `[batch, in, length]` with a weight of `[out, in / groups, size]`.
    #[op]
    pub fn conv1d(
        &self,
        weight: &Tensor,
        bias: Option<&Tensor>,
        #[arg(options, from = named::ConvOptions)] options: &ConvOptions,
    ) -> Result<Self> {
        self.conv("conv1d", 1, weight, bias, options)
    }

    /// Convolves `[batch, in, height, width]` with a weight of `[out, in / groups, height, width]`.
    #[op(ggml = "CONV_2D, CONV_2D_DW")]
    pub fn conv2d(
        &self,
        weight: &Tensor,
        bias: Option<&Tensor>,
        #[arg(options, from = named::ConvOptions)] options: &ConvOptions,
    ) -> Result<Self> {
        self.conv("conv2d", 2, weight, bias, options)
    }

    /// Convolves `[batch, in, depth, height, width]` with a weight of `[out, in / groups, depth, height, width]`.
    #[op(ggml = "CONV_3D")]
    pub fn conv3d(
        &self,
        weight: &Tensor,
        bias: Option<&Tensor>,
        #[arg(options, from = named::ConvOptions)] options: &ConvOptions,
    ) -> Result<Self> {
        self.conv("conv3d", 3, weight, bias, options)
    }

    /// The transpose of `conv1d`, with a weight of `[in, out / groups, size]`.
    #[op(ggml = "CONV_TRANSPOSE_1D")]
    pub fn conv_transpose1d(
        &self,
        weight: &Tensor,
        bias: Option<&Tensor>,
        #[arg(options, from = named::ConvTransposeOptions)] options: &ConvOptions,
    ) -> Result<Self> {
        self.conv_transpose("convTranspose1d", 1, weight, bias, options)
    }

    /// The transpose of `conv2d`, with a weight of `[in, out / groups, height, width]`.
    #[op(ggml = "CONV_TRANSPOSE_2D")]
    pub fn conv_transpose2d(
        &self,
        weight: &Tensor,
        bias: Option<&Tensor>,
        #[arg(options, from = named::ConvTransposeOptions)] options: &ConvOptions,
    ) -> Result<Self> {
        self.conv_transpose("convTranspose2d", 2, weight, bias, options)
    }

    /// The transpose of `conv3d`, with a weight of `[in, out / groups, depth, height, width]`.
    #[op]
    pub fn conv_transpose3d(
        &self,
        weight: &Tensor,
        bias: Option<&Tensor>,
        #[arg(options, from = named::ConvTransposeOptions)] options: &ConvOptions,
    ) -> Result<Self> {
        self.conv_transpose("convTranspose3d", 3, weight, bias, options)
    }

    /// Mamba's convolution of `[batch, channels, time]` with a weight of `[channels, size]`, as `[batch, time, channels]`.
    #[op(ggml = "SSM_CONV")]
    pub fn ssm_conv(&self, weight: &Tensor) -> Result<Self> {
        let shape = weight.shape();
        ensure!(shape.len() == 2, InvalidArgument, "ssmConv: the weight must be [channels, size], not {shape:?}");
        let options = ConvOptions { groups: shape[0], ..ConvOptions::default() };
        let taps = weight.reshaped(&[shape[0], 1, shape[1]])?;
        self.conv("ssmConv", 1, &taps, None, &options)?.transpose(1, 2)?.copied("ssmConv")
    }

    pub(crate) fn conv(
        &self,
        op: &'static str,
        axes: usize,
        weight: &Self,
        bias: Option<&Self>,
        options: &ConvOptions,
    ) -> Result<Self> {
        let (groups, filters) = (options.groups, weight.shape());
        self.check_filters(op, axes, weight, groups, false)?;
        ensure!(
            options.output_padding.iter().all(|&size| size == 0),
            InvalidArgument,
            "{op}: only a transposed convolution has output padding"
        );
        let (x, sliding) = self.padded_to_keep_size(op, &filters[2..], &options.sliding)?;
        let geometry = placed_geometry(op, x.shape(), axes, &filters[2..], &sliding)?;
        let shape = [&[self.shape()[0], filters[0]], &geometry.places[..]].concat();
        x.filtered(op, Primitive::Convolution { geometry, groups }, weight, bias, &shape)
    }

    pub(crate) fn conv_transpose(
        &self,
        op: &'static str,
        axes: usize,
        weight: &Self,
        bias: Option<&Self>,
        options: &ConvOptions,
    ) -> Result<Self> {
        let (groups, filters) = (options.groups, weight.shape());
        self.check_filters(op, axes, weight, groups, true)?;
        let mut geometry = unplaced_geometry(op, self.shape(), axes, &filters[2..], &options.sliding)?;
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
        let shape = [&[self.shape()[0], filters[1] * groups], &geometry.size[..]].concat();
        self.filtered(op, Primitive::TransposedConvolution { geometry, groups }, weight, bias, &shape)
    }

    /// Carries out `keeps_size`. A window that spans an even count needs one more zero at the end than at the start.
    fn padded_to_keep_size(&self, op: &'static str, kernel: &[usize], sliding: &Sliding) -> Result<(Self, Sliding)> {
        let (mut x, mut plain) = (self.clone(), Sliding { keeps_size: false, ..sliding.clone() });
        if sliding.keeps_size {
            let geometry = unplaced_geometry(op, self.shape(), kernel.len(), kernel, &plain)?;
            ensure!(
                plain.padding.is_empty() && plain.stride.iter().all(|&step| step == 1),
                InvalidArgument,
                "{op}: padding 'same' needs a stride of 1"
            );
            for (axis, &size) in geometry.size.iter().enumerate() {
                let total = (geometry.span(axis) - 1).min(MAX_ELEMENTS as i64) as usize;
                x = x.resized(op, axis + 2, size + total % 2)?;
                plain.padding.push(total / 2);
            }
        }
        Ok((x, plain))
    }

    /// A narrow float is rounded once, after the bias.
    fn filtered(
        &self,
        op: &'static str,
        primitive: Primitive,
        weight: &Self,
        bias: Option<&Self>,
        shape: &[usize],
    ) -> Result<Self> {
        let dtype = number_type(common_type_of(self, &[Some(weight), bias]));
        let sum_type = if dtype.is_whole() { dtype } else { DType::F32 };
        self.runtime().apply(op, primitive, &[self, weight], shape, sum_type)?.plus_bias(op, bias, dtype)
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

    /// Adds a value to each channel, and gives the result as `dtype`.
    pub(crate) fn plus_bias(&self, op: &'static str, bias: Option<&Self>, dtype: DType) -> Result<Self> {
        bias.map_or(Ok(self.clone()), |bias| self.add(&bias.per_channel(op, self)?))?.as_type(op, dtype)
    }

    /// A vector as one value for each channel of `x`, which is `[batch, channels, ...]`.
    pub(crate) fn per_channel(&self, op: &str, x: &Self) -> Result<Self> {
        ensure!(x.rank() >= 2, InvalidArgument, "{op}: shape {:?} must be [batch, channels, ...]", x.shape());
        let (channels, shape) = (x.shape()[1], self.shape());
        ensure!(shape == [channels], InvalidArgument, "{op}: a weight or bias must be [{channels}], not {shape:?}");
        self.reshaped(&[shape, &vec![1; x.rank() - 2]].concat())
    }
}
