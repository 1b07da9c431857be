//! The frame of a decoder: a table of embeddings, blocks, a norm, and a table that gives the logits.

use super::{Linear, Norm};
use crate::Tensor;
use crate::error::{Result, error};
use crate::models::config::Sizes;
use crate::models::load::{Builder, Weight};
use crate::models::state::Pass;
use crate::models::{Decoder, Network};

/// Takes `[tokens, width]` to the same shape.
pub trait Layer {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor>;
}

/// Each takes the result of the one before.
impl<L: Layer> Layer for Vec<L> {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        self.iter().try_fold(x.clone(), |x, layer| layer.forward(&x, pass))
    }
}

/// A layer whose result is added to its input.
pub struct Residual {
    before: Option<Norm>,
    layer: Box<dyn Layer>,
    pub after: Option<Norm>,
}

impl Residual {
    pub fn new(before: Norm, layer: impl Layer + 'static) -> Self {
        Self { before: Some(before), ..Self::unnormed(layer) }
    }

    /// For a layer that has norms of its own.
    pub fn unnormed(layer: impl Layer + 'static) -> Self {
        Self { before: None, layer: Box::new(layer), after: None }
    }

    pub fn followed_by(self, norm: Norm) -> Self {
        Self { after: Some(norm), ..self }
    }
}

impl Layer for Residual {
    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let normed = |norm: &Option<Norm>, x: &Tensor| norm.as_ref().map_or_else(|| Ok(x.clone()), |it| it.forward(x));
        x.add(&normed(&self.after, &self.layer.forward(&normed(&self.before, x)?, pass)?)?)
    }
}

/// A layer that mixes tokens, then one that takes each by itself.
pub type Block = Vec<Residual>;

/// What lies before and after the blocks.
pub struct Tables {
    embeddings: Weight,
    norm: Norm,
    /// A model that is made to embed may lack it.
    output: Option<Linear>,
    pub embedding_scale: Option<f32>,
    pub logit_softcap: Option<f32>,
}

impl Tables {
    /// `tied` is whether the config makes the two tables one. If it does not say, the files do, by holding one or two.
    pub fn new(builder: &mut Builder, sizes: &Sizes, tied: Option<bool>, norm: Norm) -> Result<Self> {
        let &Sizes { vocabulary, width, .. } = sizes;
        let (embeddings, output) = if tied.unwrap_or(!builder.has("output")) {
            // A tied table may have been saved under either name, or under both.
            let name = if builder.has("output") && !builder.has("token_embd") { "output" } else { "token_embd" };
            let table = builder.weight(name, &[vocabulary, width])?;
            builder.pass_over("output");
            (table.clone(), Some(Linear { weight: table, bias: builder.optional_bias("output", vocabulary)? }))
        } else {
            let (table, is_needed) =
                (builder.weight("token_embd", &[vocabulary, width])?, !builder.has_sentence_modules());
            (
                table,
                (is_needed || builder.has("output"))
                    .then(|| Linear::new(builder, "output", width, vocabulary))
                    .transpose()?,
            )
        };
        Ok(Self { embeddings, norm, output, embedding_scale: None, logit_softcap: None })
    }

    pub fn embed(&self, tokens: &Tensor) -> Result<Tensor> {
        let rows = self.embeddings.get()?.get_rows(tokens)?;
        self.embedding_scale.map_or_else(|| Ok(rows.clone()), |scale| rows.mul(scale))
    }

    pub fn logits(&self, hidden: &Tensor) -> Result<Tensor> {
        let output =
            self.output.as_ref().ok_or_else(|| error!(Unsupported, "this model embeds, and generates no text"))?;
        let logits = output.forward(&self.norm.forward(hidden)?)?;
        self.logit_softcap.map_or_else(|| Ok(logits.clone()), |cap| logits.div(cap)?.tanh()?.mul(cap))
    }
}

pub struct Stack {
    tables: Tables,
    body: Box<dyn Layer>,
}

impl Stack {
    pub fn network(tables: Tables, body: impl Layer + 'static) -> Network {
        Network::of_decoder(Self { tables, body: Box::new(body) })
    }
}

impl Decoder for Stack {
    fn embed(&self, tokens: &Tensor) -> Result<Tensor> {
        self.tables.embed(tokens)
    }

    fn forward(&self, embeddings: &Tensor, pass: &Pass) -> Result<Tensor> {
        self.body.forward(embeddings, pass)
    }

    fn logits(&self, hidden: &Tensor) -> Result<Tensor> {
        self.tables.logits(hidden)
    }

    fn normed(&self, hidden: &Tensor) -> Result<Tensor> {
        self.tables.norm.forward(hidden)
    }
}
