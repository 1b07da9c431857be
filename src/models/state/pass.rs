//! One run of a model over some tokens of a sequence, or over one token each of several.

use super::{Ring, State, StateKind};
use crate::Tensor;
use crate::error::{Result, error};

/// Which tokens a token attends to.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    Earlier,
    /// Also the later ones of the pass.
    Mutual,
    /// The earlier ones of its own text, of so many that lie end to end. Nothing is stored.
    OwnText(usize),
}

/// Where the tokens stand in the context. These are tensors, so that one plan serves every place.
pub struct Place {
    /// The numbers of the sequences. `start` and `end` have an entry for each.
    pub sequences: Tensor,
    /// One for each token. Padding follows the tokens, and has the length of the context for its position.
    pub positions: Tensor,
    /// What RoPE takes for the positions: one tensor, or three where a picture's tokens have rows and columns.
    pub coordinates: Vec<Tensor>,
    pub view: View,
    /// The first token's position.
    pub start: Tensor,
    /// The last token's position plus one.
    pub end: Tensor,
    /// A bound on `end`, from which attention chooses how to divide its work.
    pub key_bound: usize,
}

/// The tokens' places in a ring, which all layers with that ring share.
pub(super) struct RingPlace {
    ring: Ring,
    /// The row that each token writes.
    pub rows: Tensor,
    /// The rows that each token reads.
    pub visible: Tensor,
    /// The rows that a convolution reads, which is of one sequence.
    pub span: Tensor,
}

pub struct Pass<'a> {
    pub(super) state: &'a State,
    /// For models that look them up in more than one table.
    pub tokens: Tensor,
    pub(super) place: Place,
    /// The row that each token writes in a cache of the whole context.
    pub(super) rows: Tensor,
    rings: Vec<RingPlace>,
}

impl<'a> Pass<'a> {
    /// Call it right after embedding the tokens: the rings' indices then share that dispatch.
    pub fn new(state: &'a State, tokens: &Tensor, place: Place) -> Result<Self> {
        let sequences = place.sequences.clone();
        let among_all = |rows: &Tensor, each: usize| match state.layout.sequences {
            1 => Ok(rows.clone()),
            _ => rows.add(&sequences.mul(each as i32 + 1)?),
        };
        let rows = among_all(&place.positions, state.layout.context)?;
        let mut pass = Self { state, tokens: tokens.clone(), place, rows, rings: Vec::new() };
        for ring in state.layout.kinds.iter().filter_map(StateKind::ring) {
            if !pass.rings.iter().any(|known| known.ring == ring) {
                let rows = ring.row_of(pass.positions())?.where_or(&pass.is_token()?, ring.rows() as i32)?;
                let visible = ring.visible(pass.positions(), ring.rows().min(pass.place.key_bound))?;
                let span = ring.span(&pass.place.start.slice(0, 0, 1, 1)?, rows.len(), ring.rows() + 1)?;
                pass.rings.push(RingPlace { ring, rows: among_all(&rows, ring.rows())?, visible, span });
            }
        }
        Ok(pass)
    }

    pub fn positions(&self) -> &Tensor {
        &self.place.positions
    }

    pub fn coordinates(&self) -> &[Tensor] {
        &self.place.coordinates
    }

    /// Of a table with a row for each position. That of padding may lie past it.
    pub fn rows_of(&self, table: &Tensor) -> Result<Tensor> {
        table.get_rows(&self.positions().minimum(table.height() as i32 - 1)?)
    }

    /// `[tokens]`, false for padding.
    pub fn is_token(&self) -> Result<Tensor> {
        self.positions().lt(self.state.layout.context as i32)
    }

    pub(super) fn in_ring(&self, ring: Ring) -> Result<&RingPlace> {
        let found = self.rings.iter().find(|known| known.ring == ring);
        found.ok_or_else(|| error!(InvalidArgument, "a layer was run with the state of another model"))
    }
}
