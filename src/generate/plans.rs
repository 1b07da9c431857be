//! The graphs that a session replays. A prompt goes in padded chunks. From there each step feeds its own tokens back on
//! the GPU, one for each sequence that takes part, so the CPU only submits steps and reads tokens some way behind.

use std::cell::RefCell;
use std::rc::Rc;

use super::prompt::{self, Spot};
use super::sampler::{Method, SCORES, SETTINGS, Sampler, scores};
use crate::error::Result;
use crate::models::Model;
use crate::models::state::{Pass, Place, State, View};
use crate::models::vision::Standing;
use crate::runtime::Replay;
use crate::{DType, Tensor};

/// The tokens of so many steps are kept for each sequence, and read back at once.
pub const READ_WINDOW: usize = 32;

// The entries of a cursor. The position doubles as the counter of the random numbers, after the seed.
const TOKEN: isize = 0;
const END: isize = 1;
const SEED: isize = 2;
const POSITION: isize = 3;
const COORDINATE: isize = 4;
const CURSOR_LENGTH: usize = 5;
/// The next cursor is `cursor * KEPT + ADDED + token * CHOSEN`, which is one kernel.
const KEPT_ADDED_CHOSEN: [[i32; CURSOR_LENGTH]; 3] = [[0, 1, 1, 1, 1], [0, 1, 0, 1, 1], [1, 0, 0, 0, 0]];

/// The plan for a piece of a prompt.
#[derive(Clone, Copy, PartialEq)]
pub struct Chunk {
    pub size: usize,
    /// Whether it gives the last token's hidden vector.
    pub gives_hidden: bool,
    /// Their vectors are then a further argument.
    pub has_pictures: bool,
}

/// A plan's first argument names its sequences.
#[derive(Clone, Copy, PartialEq)]
pub enum PlanKey {
    /// Takes in a chunk: its tokens, their positions and three coordinates, its start and its end.
    Prefill(Chunk),
    /// Stores what cross-attention reads. The source's tensors are all its arguments.
    #[cfg_attr(not(target_arch = "wasm32"), allow(dead_code))]
    Source,
    /// Stores a cursor and the sampler's settings.
    Seek,
    /// Gives the logits after a cursor's token.
    Logits { source: Source },
    /// Chooses the token after each cursor's, and moves the cursors on.
    Step { source: Source, rows: usize, method: Method },
}

/// Where the hidden vector of a cursor's token comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// The token goes through the model, with a context of up to this length.
    Token { key_bound: usize },
    /// It ended a chunk, and the vector is an argument.
    Chunk,
}

/// A session's plans, and all that they write to.
pub struct Plans {
    pub model: Model,
    pub state: State,
    pub sampler: Sampler,
    /// For each sequence, what its next step starts from; see [`TOKEN`].
    pub cursors: Tensor,
    cursor_update: Tensor,
    /// A column with a ring for each sequence, of the tokens that its latest steps chose.
    pub chosen: Tensor,
    /// A row for each of `chosen`, where the answer is scored.
    pub scores: Tensor,
    pub replays: RefCell<Vec<(PlanKey, Rc<Replay>)>>,
}

impl Plans {
    pub fn new(model: &Model) -> Result<Self> {
        let (runtime, sequences) = (&model.runtime, model.state_layout.sequences);
        let integers = |rows: usize, width: usize| runtime.tensor(&vec![0; rows * width], &[rows, width]);
        Ok(Self {
            model: model.clone(),
            state: State::new(runtime, model.state_layout.clone())?,
            sampler: Sampler::new(runtime, sequences, model.info.vocab_size)?,
            cursors: integers(sequences, CURSOR_LENGTH)?,
            cursor_update: runtime
                .tensor(KEPT_ADDED_CHOSEN.as_flattened(), &[KEPT_ADDED_CHOSEN.len(), CURSOR_LENGTH])?,
            chosen: integers(sequences * READ_WINDOW, 1)?,
            scores: runtime.zeros(&[sequences * READ_WINDOW, SCORES], DType::F32)?,
            replays: RefCell::default(),
        })
    }

    /// The plan's place in `replays`.
    pub fn number(&self, key: PlanKey) -> usize {
        let mut replays = self.replays.borrow_mut();
        replays.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
            replays.push((key, Rc::new(Replay::new(&self.model.runtime))));
            replays.len() - 1
        })
    }

    pub fn run(&self, key: PlanKey, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let number = self.number(key);
        let replay = self.replays.borrow()[number].1.clone();
        replay.call(arguments, &mut |arguments| self.graph(key, arguments))
    }

    pub fn integers(&self, values: impl IntoIterator<Item = usize>) -> Result<Tensor> {
        let values: Vec<i32> = values.into_iter().map(|value| value as i32).collect();
        self.model.runtime.tensor(&values, &[values.len()])
    }

    /// The arguments of [`PlanKey::Prefill`].
    pub fn chunk(&self, sequence: usize, spots: &[Spot], size: usize) -> Result<Vec<Tensor>> {
        let (start, mut inputs) = (self.state.length(sequence), vec![self.model.info.context_length; 5 * size]);
        inputs[..size].fill(0);
        for (row, spot) in spots.iter().enumerate() {
            let [time, down, across] = spot.coordinates;
            for (part, value) in [spot.token as usize, start + row, time, down, across].into_iter().enumerate() {
                inputs[part * size + row] = value;
            }
        }
        inputs.extend([start, start + spots.len()]);
        Ok([self.integers([sequence])?, self.integers(inputs)?]
            .into_iter()
            .chain(prompt::vectors(spots, size)?)
            .collect())
    }

    /// The arguments of [`PlanKey::Seek`] that make a token the next to go through the model.
    pub fn cursor(&self, sequence: usize, next: Spot, seed: u32, settings: [f32; SETTINGS]) -> Result<Vec<Tensor>> {
        let position = self.state.length(sequence);
        let cursor =
            self.integers([next.token as usize, position + 1, seed as usize, position, next.coordinates[0]])?;
        Ok(vec![self.integers([sequence])?, cursor, self.model.runtime.tensor(&settings, &[SETTINGS])?])
    }

    pub fn graph(&self, key: PlanKey, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let sequences = &arguments[0];
        match key {
            PlanKey::Source => self.model.decoder()?.store_source(arguments, &self.state),
            PlanKey::Prefill(Chunk { size, gives_hidden, .. }) => {
                let last = self.chunk_graph(size, arguments)?;
                // With no result, the compiler drops all that follows the last write to the state.
                Ok(Vec::from_iter(gives_hidden.then_some(last)))
            }
            PlanKey::Seek => {
                self.cursors.set_rows(sequences, &arguments[1])?;
                self.sampler.settings.set_rows(sequences, &arguments[2]).map(|_| Vec::new())
            }
            PlanKey::Logits { source } => {
                Ok(vec![self.logits(source, &self.cursors.rows_at(sequences)?, arguments)?])
            }
            PlanKey::Step { source, method, .. } => self.step_graph(source, method, arguments).map(|()| Vec::new()),
        }
    }

    fn hidden(&self, tokens: &Tensor, pictures: Option<&Tensor>, place: Place) -> Result<Tensor> {
        let (decoder, vocab_size) = (self.model.decoder()?, self.model.info.vocab_size as i32);
        let embeddings = match pictures {
            None => decoder.embed(tokens)?,
            Some(vectors) => vectors
                .where_or(&tokens.ge(vocab_size)?.raised(1), &decoder.embed(&tokens.minimum(vocab_size - 1)?)?)?,
        };
        decoder.forward(&embeddings, &Pass::new(&self.state, tokens, place)?)
    }

    fn chunk_graph(&self, size: usize, arguments: &[Tensor]) -> Result<Tensor> {
        let (sequences, inputs, pictures) = (arguments[0].clone(), &arguments[1], arguments.get(2));
        let (part, standing) =
            (|nth: usize| inputs.narrowed(0, nth * size, size), pictures.map(|_| prompt::standing(&self.model)));
        let [start, end] = [0, 1].map(|nth| inputs.narrowed(0, 5 * size + nth, 1));
        let (last, key_bound) = (end.sub(&start)?.sub(1)?.maximum(0)?, self.model.info.context_length);
        let coordinates = (2..if standing == Some(Standing::Grid) { 5 } else { 3 }).map(part).collect();
        let view = if standing == Some(Standing::Mutual) { View::Mutual } else { View::Earlier };
        self.hidden(
            &part(0),
            pictures,
            Place { sequences, positions: part(1), coordinates, view, start, end, key_bound },
        )?
        .rows_at(&last)
    }

    fn logits(&self, source: Source, cursors: &Tensor, arguments: &[Tensor]) -> Result<Tensor> {
        let Source::Token { key_bound } = source else { return self.model.decoder()?.logits(&arguments[1]) };
        let (sequences, start, end) = (arguments[0].clone(), column(cursors, POSITION)?, column(cursors, END)?);
        let (positions, coordinates) = (start.clone(), vec![column(cursors, COORDINATE)?]);
        let place = Place { sequences, positions, coordinates, view: View::Earlier, start, end, key_bound };
        self.model.decoder()?.logits(&self.hidden(&column(cursors, TOKEN)?, None, place)?)
    }

    fn step_graph(&self, source: Source, method: Method, arguments: &[Tensor]) -> Result<()> {
        let (sequences, window) = (&arguments[0], READ_WINDOW as i32);
        let cursors = self.cursors.rows_at(sequences)?;
        let logits = self.logits(source, &cursors, arguments)?;
        let logits = self.model.decoder()?.constrain(&logits, &column(&cursors, TOKEN)?, &self.state)?;
        let tokens = self.sampler.choose(method, sequences, &logits, &cursors.slice(1, SEED, POSITION + 1, 1)?)?;
        let places = sequences.mul(window)?.add(&column(&cursors, POSITION)?.remainder(window)?)?;
        let row = |index: isize| self.cursor_update.slice(0, index, index + 1, 1);
        let next = cursors.mul(&row(0)?)?.add(&row(1)?)?.add(&tokens.mul(&row(2)?)?)?;
        if method.scored {
            self.scores.set_rows(&places, &scores(&logits, &tokens)?)?;
        }
        self.chosen.set_rows(&places, &tokens)?;
        self.cursors.set_rows(sequences, &next).map(drop)
    }
}

fn column(cursors: &Tensor, entry: isize) -> Result<Tensor> {
    cursors.slice(1, entry, entry + 1, 1)?.reshape(&[cursors.shape()[0]])
}
