//! Encodes a picture a few tiles at a time, so that a page stays responsive and can give up in between.

use std::rc::Rc;

use super::prompt::Picture;
use crate::error::Result;
use crate::models::Model;
use crate::models::vision::{Pixels, Size, Tower};
use crate::runtime::Replay;
use crate::{BackendKind, Tensor};

/// They fill a GPU, and SigLIP's activations for them fit WebGPU's default limit on a binding.
const TILES_AT_ONCE: usize = 6;

pub struct Encoding {
    model: Model,
    replay: Rc<Replay>,
    grid: Size,
    /// Those that are still to be encoded.
    tiles: Tensor,
    vectors: Vec<Tensor>,
}

pub fn tower(model: &Model) -> Result<&dyn Tower> {
    Ok(&*model.network.vision.as_ref().map_err(Clone::clone)?.tower)
}

impl Encoding {
    /// `pixels` are the bytes of `[height, width, 4]`.
    pub fn new(model: &Model, replay: Rc<Replay>, pixels: &Tensor) -> Result<Self> {
        let grid = tower(model)?.lay_out([pixels.shape()[0], pixels.shape()[1]])?.grid;
        let tiles = tower(model)?.cut(&Pixels::opaque(pixels)?)?.contiguous()?;
        Ok(Self { model: model.clone(), replay, grid, tiles, vectors: Vec::new() })
    }

    fn next_tiles(&self) -> Result<[Tensor; 1]> {
        let most = if self.model.runtime.info().backend == BackendKind::Cpu { 1 } else { TILES_AT_ONCE };
        Ok([self.tiles.narrowed(0, 0, most.min(self.tiles.shape()[0])).copied("tiles")?])
    }

    fn graph(&self, tiles: &[Tensor]) -> Result<Vec<Tensor>> {
        Ok(vec![tower(&self.model)?.encode(&tiles[0])?])
    }

    /// Does a slice of the compiling that the next tiles need, and tells whether all is done.
    pub fn prepare(&self) -> Result<bool> {
        self.replay.prepare(&self.next_tiles()?, &mut |tiles| self.graph(tiles))
    }

    /// Submits the next tiles, and tells whether any are left.
    pub fn advance(&mut self) -> Result<bool> {
        let tiles = self.next_tiles()?;
        self.vectors.extend(self.replay.call(&tiles, &mut |tiles| self.graph(tiles))?);
        let (done, left) = (tiles[0].shape()[0], self.tiles.shape()[0] - tiles[0].shape()[0]);
        self.tiles = self.tiles.narrowed(0, done, left);
        Ok(left > 0)
    }

    pub fn finish(&self, id: u32) -> Result<Picture> {
        Ok(Picture { id, vectors: self.model.runtime.concat(&self.vectors, 0)?, grid: self.grid })
    }
}
