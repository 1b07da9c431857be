//! One value for each place of a sliding window.

use super::View;
use super::reduce::identity;
use crate::DType;
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::{Expr, Fold, Geometry, MAX_ELEMENTS, Pooling, Type};

/// A window of more taps is cheaper one axis at a time, although each pass is stored.
const MAX_TAPS: usize = 25;

impl View {
    pub fn pool(&self, geometry: &Geometry, pooling: Pooling, result: &Type) -> Result<Self> {
        if geometry.tap_count() <= MAX_TAPS {
            return self.pool_windows(geometry, pooling, result.dtype);
        }
        let between = if result.dtype.is_float() { DType::F32 } else { result.dtype };
        let mut x = self.clone();
        for axis in 0..geometry.size.len() {
            let dtype = if axis + 1 == geometry.size.len() { result.dtype } else { between };
            let (taps, is_padded) = (geometry.kernel[axis], geometry.padding[axis] > 0);
            x = match taps > MAX_TAPS
                && !is_padded
                && x.len().saturating_mul(taps) / geometry.stride[axis] < MAX_ELEMENTS / 2
            {
                true => x.fold_windows(geometry, axis, pooling, dtype),
                false => x.pool_windows(&geometry.along(axis), pooling, dtype),
            }?;
        }
        Ok(x)
    }

    /// With one thread for each window.
    fn pool_windows(&self, geometry: &Geometry, pooling: Pooling, dtype: DType) -> Result<Self> {
        (self.each_window("x", geometry, dtype))
            .flag("MAX", pooling == Pooling::Max)
            .flag("COUNT_PADDING", pooling == Pooling::Mean { counts_padding: true })
            .param("initial", identity(if pooling == Pooling::Max { Fold::Max } else { Fold::Sum }, dtype))
            .indexed(shader!("kernels/pool"), &[&self.shape[..2], &geometry.places].concat(), dtype)
    }

    /// With no padding, the windows along an axis are the rows of a view, which teams of threads can share.
    fn fold_windows(&self, geometry: &Geometry, axis: usize, pooling: Pooling, dtype: DType) -> Result<Self> {
        let mut windows = self.sliced(axis + 2, 0, geometry.places[axis], geometry.stride[axis]);
        let shape = windows.shape.clone();
        windows.shape.push(geometry.kernel[axis]);
        windows.strides.push(self.strides[axis + 2] * geometry.dilation[axis]);
        let windows = self.with_layout(windows);
        let folded = match pooling {
            Pooling::Max => windows.fold_rows(Fold::Max, dtype)?,
            _ => windows.fold_rows(Fold::Sum, DType::F32)?.map(&[], Expr::Input(0) / windows.width() as f32, dtype)?,
        };
        folded.reshape(&shape)
    }
}
