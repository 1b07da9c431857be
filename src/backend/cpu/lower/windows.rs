//! Pictures. A convolution is a matrix product over patches that are never stored.

use weftml_simd::{self as simd, Depthwise, Launch, OverlapAdd, Pool, Resample, RightSide, Sliding, Unfold};

use super::builder::{Builder, Operand};
use crate::DType;
use crate::error::Result;
use crate::graph::{Filter, Geometry, Layout, Pooling, Resampling, Taps, Type};

fn sliding(geometry: &Geometry) -> Sliding {
    let three = |sizes: &[usize], unused| {
        std::array::from_fn(|axis| (axis + sizes.len()).checked_sub(3).map_or(unused, |axis| sizes[axis]))
    };
    Sliding {
        size: three(&geometry.size, 1),
        kernel: three(&geometry.kernel, 1),
        stride: three(&geometry.stride, 1),
        padding: three(&geometry.padding, 0),
        dilation: three(&geometry.dilation, 1),
        places: three(&geometry.places, 1),
    }
}

impl Builder {
    /// The same view for each picture of a batch.
    fn for_each_picture(&self, weight: &Operand, x: &Operand) -> Result<Operand> {
        weight.expand(self.name, &[&x.shape[..1], &weight.shape].concat())
    }

    pub fn convolve(
        &mut self,
        x: &Operand,
        weight: &Operand,
        geometry: &Geometry,
        groups: usize,
        out: &Operand,
    ) -> Result<()> {
        let (outputs, inputs, weights) = (weight.shape[0] / groups, weight.shape[1], self.for_each_picture(weight, x)?);
        if inputs == 1 && groups > 1 {
            return self.each_window(x, Some(&weights), geometry, simd::Pooling::Weighted, out);
        }
        let sizes = [x.shape[0] * groups, outputs, inputs * geometry.tap_count(), geometry.place_count()];
        if geometry.is_pointwise() {
            return self.product(&weights, x, RightSide::Rows, sizes, out);
        }
        let lane = if out.dtype().is_whole() { DType::I64 } else { DType::F32 };
        let x = if x.is_dense() && x.dtype() == lane { x.clone() } else { self.converted(x, lane)? };
        self.product(&weights, &x, RightSide::Patches(sliding(geometry)), sizes, out)
    }

    pub fn convolve_transposed(
        &mut self,
        x: &Operand,
        weight: &Operand,
        geometry: &Geometry,
        groups: usize,
        out: &Operand,
    ) -> Result<()> {
        let (inputs, lines) = (weight.shape[0] / groups, weight.shape[1] * geometry.tap_count());
        let grouped = Layout {
            shape: [&[groups, inputs], &weight.shape[1..]].concat(),
            strides: [&[inputs * weight.strides[0]], &weight.strides[..]].concat(),
            offset: weight.offset,
        };
        let weights = self.for_each_picture(&weight.with_layout(grouped).moved_last(&[1]), x)?;
        let taps = self.temporary(&Type::new(&[x.shape[0], groups, lines, geometry.place_count()], out.dtype()))?;
        self.product(&weights, x, RightSide::Rows, [x.shape[0] * groups, lines, inputs, taps.width()], &taps)?;
        self.overlap_add(&taps, geometry, out)
    }

    pub fn overlap_add(&mut self, patches: &Operand, geometry: &Geometry, out: &Operand) -> Result<()> {
        let (planes, sliding, patches) = (out.shape[0] * out.shape[1], sliding(geometry), self.read(patches)?);
        self.launch(out, |out| OverlapAdd { patches, out, planes, sliding })
    }

    pub fn pool(&mut self, x: &Operand, geometry: &Geometry, pooling: Pooling, out: &Operand) -> Result<()> {
        let pooling = match pooling {
            Pooling::Max => simd::Pooling::Max,
            Pooling::Mean { counts_padding: false } => simd::Pooling::Mean,
            Pooling::Mean { counts_padding: true } => simd::Pooling::MeanWithPadding,
        };
        self.each_window(x, None, geometry, pooling, out)
    }

    fn each_window(
        &mut self,
        x: &Operand,
        weight: Option<&Operand>,
        geometry: &Geometry,
        pooling: simd::Pooling,
        out: &Operand,
    ) -> Result<()> {
        let (planes, multiplier) = (out.shape[0] * out.shape[1], out.shape[1] / x.shape[1].max(1));
        let (sliding, x, weight) = (sliding(geometry), self.read(x)?, self.read_optional(weight)?);
        self.launch(out, |out| {
            let pool = Pool { x, weight, out, planes, multiplier, sliding, pooling };
            Depthwise::new(pool).map_or(Launch::from(pool), Launch::from)
        })
    }

    pub fn unfold(&mut self, x: &Operand, geometry: &Geometry, out: &Operand) -> Result<()> {
        let (planes, sliding, x) = (x.shape[0] * x.shape[1], sliding(geometry), self.read(x)?);
        self.launch(out, |out| Unfold { x, out, planes, sliding })
    }

    pub fn resample(&mut self, x: &Operand, resampling: Resampling, out: &Operand) -> Result<()> {
        let ([outer, len, inner], size) = (out.around(resampling.axis), x.shape[resampling.axis]);
        let (taps, antialias) = (resampling.taps(size, len), resampling.options.antialias);
        let Taps { step, origin, unit, reach, narrowing, sharpness } = taps;
        let filter = match resampling.options.filter {
            Filter::Nearest => simd::Filter::Nearest,
            Filter::Linear => simd::Filter::Linear,
            Filter::Lanczos => simd::Filter::Lanczos,
            Filter::Cubic => simd::Filter::Cubic(sharpness),
        };
        let (x, reach) = (self.read(x)?, reach.into());
        self.launch(out, |out| Resample {
            x,
            out,
            outer,
            size,
            len,
            inner,
            step,
            origin,
            unit,
            filter,
            reach,
            narrowing,
            antialias,
        })
    }
}
