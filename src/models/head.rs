//! What makes one result of a text's vectors: an embedding, or a score for each label.

use super::config::{Config, ListOf, Pooling, SentenceEmbedding, Text, dense_modules};
use super::layers::{Activation, Linear, Norm};
use super::load::Builder;
use crate::Tensor;
use crate::error::{Error, Result, ensure, error};

/// The module that gives a classifier's scores.
const SCORES: &str = "cls.output";

/// A projection, with what follows it.
pub struct Dense {
    pub linear: Linear,
    pub activation: Option<Activation>,
    pub norm: Option<Norm>,
}

/// How an architecture's classifier pools, and its layer before the scores.
pub type Pooler<'a> = &'a dyn Fn(&mut Builder) -> Result<(Pooling, Dense)>;

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Head {
    #[serde(skip)]
    pub pooling: Pooling,
    #[serde(skip)]
    layers: Vec<Dense>,
    /// The length of a result.
    size: usize,
    /// `None` for a classifier.
    embedding: Option<SentenceEmbedding>,
    labels: Vec<String>,
    /// Whether each label has a probability of its own.
    is_multi_label: bool,
}

impl Head {
    /// The inner error is why the model has no use, though it loads.
    pub fn of_encoder(config: &Config, builder: &mut Builder, width: usize, pooler: Pooler) -> Result<Result<Self>> {
        // A model that names a pooling was trained to embed, whatever head it has kept from before.
        let pooling = SentenceEmbedding::read_pooling(config)?;
        if pooling.is_none() && builder.has_module(&[config.key(("cls", "classifier"))]) {
            let unusable =
                |cause: Error| error!(Unsupported, "this model is a cross-encoder or a classifier, and {cause}");
            return Ok(builder
                .attempt(&mut |builder| Self::classifier(config, builder, width, pooler))
                .map_err(unusable));
        }
        if pooling.is_none() && builder.has_module(&["qa_outputs"]) {
            return Ok(Err(error!(Unsupported, "this model is for question answering, with a head that finds spans")));
        }
        Self::embedding(config, builder, width, pooling.unwrap_or_default()).map(Ok)
    }

    pub fn of_decoder(config: &Config, builder: &mut Builder, width: usize) -> Result<Self> {
        let pooling = SentenceEmbedding::read_pooling(config)?;
        let refusal = || error!(Unsupported, "this model generates text, and its files name no pooling for embeddings");
        builder.attempt(&mut |builder| Self::embedding(config, builder, width, pooling.ok_or_else(refusal)?))
    }

    fn embedding(config: &Config, builder: &mut Builder, width: usize, pooling: Pooling) -> Result<Self> {
        let (mut layers, mut size) = (Vec::new(), width);
        for (nth, (outputs, activation)) in dense_modules(config.files)?.into_iter().enumerate() {
            let linear = Linear::new(builder, &format!("dense.{nth}"), size, outputs)?;
            layers.push(Dense { linear, activation, norm: None });
            size = outputs;
        }
        let embedding = Some(SentenceEmbedding::read(config)?);
        Ok(Self { pooling, layers, size, embedding, labels: Vec::new(), is_multi_label: false })
    }

    fn classifier(config: &Config, builder: &mut Builder, width: usize, pooler: Pooler) -> Result<Self> {
        for class in config.fields.get("architectures", ListOf(Text))?.unwrap_or_default() {
            let is_of_parts = class.ends_with("TokenClassification") || class.ends_with("MultipleChoice");
            ensure!(!is_of_parts, Unsupported, "{class} is not supported");
        }
        let ((pooling, dense), names) = (pooler(builder)?, config.fields.child("id2label")?);
        let size = builder.shape(SCORES).and_then(|shape| shape.first().copied()).unwrap_or(1).max(1);
        let scores = Dense { linear: Linear::new(builder, SCORES, width, size)?, activation: None, norm: None };
        let label = |id: usize| Ok(names.get(&id.to_string(), Text)?.unwrap_or_else(|| format!("LABEL_{id}")));
        let labels = (0..size).map(label).collect::<Result<_>>()?;
        let is_multi_label = config.fields.raw("problem_type").is_some_and(|it| it == "multi_label_classification");
        Ok(Self { pooling, layers: vec![dense, scores], size, embedding: None, labels, is_multi_label })
    }

    /// Takes the pooled vectors.
    pub fn forward(&self, pooled: Tensor) -> Result<Tensor> {
        self.layers.iter().try_fold(pooled, |x, Dense { linear, activation, norm }| {
            let x = linear.forward(&x)?;
            let x = activation.map_or(Ok(x.clone()), |activation| activation.forward(&x))?;
            norm.as_ref().map_or(Ok(x.clone()), |norm| norm.forward(&x))
        })
    }
}
