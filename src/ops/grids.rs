//! Tensors whose values follow from their places.

use std::f32::consts::TAU;

use weftml_macros::ops;

use super::argument::choices;
use crate::error::{Result, ensure};
use crate::graph::{Binary, Expr, MAX_RANK, Unary};
use crate::{DType, Runtime, Tensor};

choices!(
    /// Whether the first two vectors of a grid run down and across, or across and down.
    pub Indexing { Matrix = "ij", Cartesian = "xy" }
);

/// Grids and windows. These are methods of the runtime.
#[ops(gives = Float)]
impl Runtime {
    /// A matrix with ones on its diagonal. It is square unless `columns` is given.
    #[op]
    pub fn eye(
        &self,
        rows: usize,
        columns: Option<usize>,
        #[arg(default = DType::F32)] dtype: DType,
    ) -> Result<Tensor> {
        let is_diagonal = Expr::Coordinate(0).equals(Expr::Coordinate(1));
        self.tabulate("eye", &[rows, columns.unwrap_or(rows)], DType::Bool, is_diagonal)?.cast(dtype)
    }

    /// `steps` evenly spaced values, from `start` to exactly `end`.
    #[op]
    pub fn linspace(
        &self,
        start: f64,
        end: f64,
        steps: usize,
        #[arg(default = DType::F32)] dtype: DType,
    ) -> Result<Tensor> {
        ensure!(start.is_finite() && end.is_finite(), InvalidArgument, "linspace: {start} and {end} must be finite");
        let (last, index) = (steps.max(2) as i64 - 1, Expr::Coordinate(0));
        let from =
            |origin: f64, index: Expr| index.cast(DType::F32) * ((end - start) / last as f64) as f32 + origin as f32;
        let value = index.clone().above(last / 2).select(from(end, index.clone() - last), from(start, index));
        self.tabulate("linspace", &[steps], DType::F32, value)?.cast(dtype)
    }

    /// `base` to the power of a `linspace`.
    #[op]
    pub fn logspace(
        &self,
        start: f64,
        end: f64,
        steps: usize,
        #[arg(option, default = 10.0)] base: f32,
    ) -> Result<Tensor> {
        let power = Expr::from(base).combine(Binary::Pow, Expr::Input(0));
        self.linspace(start, end, steps, DType::F32)?.map("logspace", &[], power, DType::F32)
    }

    /// Each of some vectors as a view over the grid that they span.
    #[op(overloaded, gives = Any)]
    pub fn meshgrid(&self, tensors: &[Tensor], #[arg(option, default)] indexing: Indexing) -> Result<Vec<Tensor>> {
        ensure!(
            (1..=MAX_RANK).contains(&tensors.len()) && tensors.iter().all(|it| it.rank() <= 1 && it.runtime() == self),
            InvalidArgument,
            "meshgrid: needs 1 to {MAX_RANK} vectors of this runtime, not {tensors:?}"
        );
        let place =
            |nth: usize| if indexing == Indexing::Cartesian && nth < 2 && tensors.len() > 1 { 1 - nth } else { nth };
        let shape: Vec<_> = (0..tensors.len()).map(|axis| tensors[place(axis)].len()).collect();
        tensors.iter().enumerate().map(|(nth, vector)| vector.along("meshgrid", place(nth), &shape)).collect()
    }

    /// A raised cosine. A periodic window, as `stft` wants, is a symmetric one without its last value.
    #[op]
    pub fn hann_window(&self, length: usize, #[arg(option, default = true)] periodic: bool) -> Result<Tensor> {
        self.cosine_window("hannWindow", length, periodic, [0.5, 0.5, 0.0])
    }

    /// Hamming's window.
    #[op]
    pub fn hamming_window(&self, length: usize, #[arg(option, default = true)] periodic: bool) -> Result<Tensor> {
        self.cosine_window("hammingWindow", length, periodic, [0.54, 0.46, 0.0])
    }

    /// Blackman's window.
    #[op]
    pub fn blackman_window(&self, length: usize, #[arg(option, default = true)] periodic: bool) -> Result<Tensor> {
        self.cosine_window("blackmanWindow", length, periodic, [0.42, 0.5, 0.08])
    }

    fn cosine_window(&self, op: &'static str, length: usize, periodic: bool, [a, b, c]: [f32; 3]) -> Result<Tensor> {
        let period = length as f32 - f32::from(!periodic);
        let wave = |turns: f32| (Expr::Coordinate(0).cast(DType::F32) * (turns * TAU / period)).apply(Unary::Cos);
        self.tabulate(op, &[length], DType::F32, if length == 1 { 1.into() } else { wave(2.0) * c - wave(1.0) * b + a })
    }
}
