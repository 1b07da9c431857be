//! Cuts the tokens of `x·wᵀ` into tiles that each meet one matrix of weights, for `lib/token_tiles.wgsl`.

use super::View;
use super::builder::Builder;
use super::matvec::Experts;
use crate::DType;
use crate::backend::webgpu::compile::Grid;
use crate::backend::webgpu::shader_file::shader;
use crate::error::Result;
use crate::graph::{Number, Type};

pub(super) struct TokenTiles<'a> {
    x: &'a View,
    weight: &'a View,
    experts: Option<Experts<'a>>,
    matrices: usize,
    outputs: usize,
}

impl<'a> TokenTiles<'a> {
    /// Each matrix of `weight` takes an equal share of the rows of `x`, unless `experts` choose.
    pub fn new(x: &'a View, weight: &'a View, experts: Option<Experts<'a>>) -> Self {
        let stacked = || (weight.outer_shape(2).iter().product(), weight.shape[weight.rank() - 2]);
        let (matrices, outputs) = experts.map_or_else(stacked, |it| (it.count, it.outputs));
        Self { x, weight, experts, matrices, outputs }
    }

    /// The tokens of a matrix, on average.
    pub fn height(&self) -> usize {
        self.x.row_count().div_ceil(self.matrices)
    }

    pub fn work(&self) -> u64 {
        self.x.len() as u64 * self.outputs as u64
    }

    pub fn result_shape(&self) -> Vec<usize> {
        [self.x.outer_shape(1), &[self.outputs]].concat()
    }

    /// Gives a kernel its weights and sizes, and tells how many tiles there are of so many tokens and outputs.
    pub fn declare(&self, kernel: Builder, tokens: usize, outputs: usize) -> Result<(Builder, usize)> {
        let kernel = kernel.input("w", self.weight).reread(true);
        let (kernel, tiles) = match self.experts {
            None => (kernel.param("height", self.height()), self.matrices * self.height().div_ceil(tokens)),
            Some(Experts { ids, count, .. }) => {
                let tiles = ids.len() / tokens + count;
                let routes = ids.derived("routes", [count, tokens], &|| routes(ids, count, tokens, tiles))?;
                (kernel.int_input("routes", &routes).int_input("ids", ids).reread(true), tiles)
            }
        };
        let column_tiles = self.outputs.div_ceil(outputs);
        let kernel = (kernel.flag("EXPERTS", self.experts.is_some()))
            .flag("BLOCKS", self.weight.window.has_whole_block_rows())
            .flag("VEC4S", self.outputs.is_multiple_of(4))
            .constant("TOKENS", tokens)
            .param("tokens", self.x.row_count())
            .param("depth", self.x.width())
            .param("width", self.outputs)
            .param("first_row", self.experts.map_or(0, |it| it.first_row))
            .param("held_rows", self.weight.row_count())
            .param("tiles", tiles)
            .param("column_tiles", column_tiles);
        Ok((kernel, (tiles * column_tiles).max(1)))
    }
}

/// The token in each slot of tiles that go to one expert each, or -1.
fn routes(ids: &View, experts: usize, tile: usize, tiles: usize) -> Result<View> {
    let order = ids.reshape(&[ids.len()])?.argsort(ids.len(), false)?;
    let routes = ids.lowering.fill(Number::Integer(-1), &Type::new(&[tiles * tile], DType::I32))?;
    (ids.kernel().int_input("order", &order).int_input("ids", ids).reread(true))
        .checks_indices(true)
        .constant("TOKENS", tile)
        .param("tokens", ids.len())
        .param("experts", experts)
        .write(shader!("kernels/route"), Grid::each(ids.len()), &routes)?;
    Ok(routes)
}
