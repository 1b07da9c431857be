//! A model on its way to the GPU: what to fetch, and where each tensor goes.

use std::collections::HashMap;
use std::rc::Rc;

use super::builder::Declared;
use super::{Builder, Handling, ModelFiles};
use crate::error::{Result, ensure, error};
use crate::models::config::Sizes;
use crate::models::state::{LARGEST_CHUNK, StateKind, StateLayout, tensor_bytes};
use crate::models::vision::Vision;
use crate::models::{Body, Head, LoadOptions, Model, ModelInfo, Network};
use crate::{DType, Runtime, Tensor};

/// The types that `quantize` converts to.
const QUANTIZE_TYPES: [DType; 7] =
    [DType::F16, DType::Q8_0, DType::Q5_1, DType::Q5_0, DType::Q4_1, DType::Q4_0, DType::IQ4_NL];

pub struct Loader {
    pub info: ModelInfo,
    pub network: Rc<Network>,
    state_layout: Rc<StateLayout>,
    weights: Vec<Declared>,
    /// The tensors still to come, by the files' names: which weight each is, and which expert of it.
    awaited: HashMap<String, (usize, usize)>,
}

impl Loader {
    /// Checks the model, with no GPU.
    pub fn new(files: &ModelFiles, options: &LoadOptions) -> Result<Self> {
        Self::build(files, options, false)
    }

    /// The model over weights that have a shape and a type but no memory, to learn its shaders from. Layers that would
    /// add no shader are left out, since tracing them would take time from the load.
    pub fn placeholder_model(runtime: &Runtime, files: &ModelFiles, options: &LoadOptions) -> Result<Model> {
        let loader = Self::build(files, options, true)?;
        for declared in &loader.weights {
            declared.fill(runtime.zeros(&declared.shape, declared.dtype)?);
        }
        Ok(loader.model(runtime))
    }

    fn build(files: &ModelFiles, options: &LoadOptions, skips_repeated_layers: bool) -> Result<Self> {
        let LoadOptions { kv_type, quantize, .. } = *options;
        ensure!(
            matches!(kv_type, DType::F16 | DType::Q8_0),
            InvalidArgument,
            "kv_type must be f16 or q8_0, not {kv_type}"
        );
        if let Some(dtype) = quantize.filter(|dtype| !QUANTIZE_TYPES.contains(dtype)) {
            let known = QUANTIZE_TYPES.map(DType::name).join(", ");
            return Err(error!(InvalidArgument, "quantize must be one of {known}, not {dtype}"));
        }
        let (architecture, config) = files.identify(options)?;
        let mut builder = Builder::new(architecture, config.format, files, options);
        builder.skips_repeated_layers = skips_repeated_layers;
        let (sizes, mut network) = (architecture.build)(&config, &mut builder)?;
        let generates = matches!(network.body, Body::Decoder(_));
        if generates && builder.states.iter().all(|kind| matches!(kind, StateKind::Kv { .. })) {
            network.head = Head::of_decoder(&config, &mut builder, sizes.width);
        }
        if let Some(new) = architecture.vision_of(&config) {
            network.vision = Vision::attempt(&config, &mut builder, sizes.width, new);
        }
        builder.check_all_accounted_for()?;
        ensure!(
            options.parallel == 1 || generates,
            InvalidArgument,
            "parallel is for models that generate text, and this one is an encoder"
        );
        Ok(Self::from_parts(architecture.name, &sizes, network, builder))
    }

    pub fn from_parts(architecture: &'static str, sizes: &Sizes, network: Network, builder: Builder) -> Self {
        let (weights, sequences) = (builder.weights, builder.options.parallel);
        let state_layout = StateLayout { context: sizes.context, sequences, kinds: builder.states };
        let mut awaited = HashMap::new();
        for (index, declared) in weights.iter().enumerate() {
            awaited.extend(declared.sources.iter().enumerate().map(|(expert, name)| (name.clone(), (index, expert))));
        }
        let weight_bytes: u64 = weights.iter().map(|it| tensor_bytes(&it.shape, it.dtype)).sum();
        let info = ModelInfo {
            architecture,
            context_length: sizes.context,
            max_context_length: sizes.max_context,
            embedding_size: sizes.width,
            vocab_size: sizes.vocabulary,
            layers: sizes.layers,
            gpu_bytes: weight_bytes + state_layout.bytes() + working_bytes(sizes, sequences),
        };
        Self { info, network: Rc::new(network), state_layout: Rc::new(state_layout), weights, awaited }
    }

    /// Whether a tensor, by its file's name, is still to be fetched.
    pub fn wants(&self, name: &str) -> bool {
        self.awaited.contains_key(name)
    }

    /// Takes a tensor as its file holds it. A matrix is converted at once, so that the original is not kept.
    pub fn add(&mut self, name: &str, tensor: Tensor) -> Result<()> {
        let place = self.awaited.remove(name);
        let (index, expert) = place.ok_or_else(|| error!(InvalidArgument, "the model does not wait for {name}"))?;
        let declared = &self.weights[index];
        let transposes = matches!(declared.handling, Handling::Transposed);
        let tensor = if transposes { tensor.transpose(-1, -2)?.contiguous()? } else { tensor };
        if tensor.rank() < declared.shape.len() {
            return declared.add_expert(expert, &tensor);
        }
        let converts = tensor.dtype() != declared.dtype;
        let tensor = if converts { tensor.cast(declared.dtype)? } else { tensor };
        if (converts || transposes) && tensor.rank() > 1 {
            tensor.submit()?;
        }
        declared.fill(if let Handling::Mapped(map) = declared.handling { map(&tensor)? } else { tensor });
        Ok(())
    }

    /// Waits for the GPU, and fails if it could not take a weight.
    pub async fn finish(self, runtime: Runtime) -> Result<Model> {
        if let Some(name) = self.awaited.keys().min() {
            return Err(error!(BadFile, "tensor {name} never arrived"));
        }
        let tensors = self.weights.iter().map(|declared| declared.weight.get()).collect::<Result<Vec<_>>>()?;
        let ready = runtime.ready(&tensors);
        for (declared, tensor) in self.weights.iter().zip(&tensors) {
            if matches!(declared.handling, Handling::Factors) {
                let factors: Vec<f32> = tensor.read().await?;
                let valid = factors.iter().all(|factor| *factor > 0.0 && factor.is_finite());
                ensure!(valid, BadFile, "the factors in tensor {} are not all positive numbers", declared.sources[0]);
                declared.weight.slot.factors.get_or_init(|| factors);
            }
        }
        ready.await?;
        Ok(self.model(&runtime))
    }

    fn model(self, runtime: &Runtime) -> Model {
        Model { runtime: runtime.clone(), info: self.info, network: self.network, state_layout: self.state_layout }
    }
}

impl Declared {
    fn fill(&self, tensor: Tensor) -> &Tensor {
        self.weight.slot.tensor.get_or_init(|| tensor)
    }

    /// Writes one expert's matrix into the stack of all of them.
    fn add_expert(&self, expert: usize, matrix: &Tensor) -> Result<()> {
        let (runtime, rows, width) = (matrix.runtime(), matrix.shape()[0], matrix.shape()[1]);
        let stack = match self.weight.slot.tensor.get() {
            Some(stack) => stack,
            None => self.fill(runtime.zeros(&self.shape, self.dtype)?),
        };
        let places: Vec<i32> = (expert * rows..(expert + 1) * rows).map(|row| row as i32).collect();
        stack.reshape(&[self.shape[0] * rows, width])?.set_rows(&runtime.tensor(&places, &[rows])?, matrix)?;
        stack.submit()
    }
}

/// An estimate of the activations of the largest chunk: three vectors of the model's width and two of the widest kind
/// for each token, and the logits with the sampler's penalties for each sequence.
fn working_bytes(sizes: &Sizes, sequences: usize) -> u64 {
    let per_token = 3 * sizes.width as u64 + 2 * sizes.inner.max(sizes.heads * sizes.head_size) as u64;
    let values = sizes.context.min(LARGEST_CHUNK) as u64 * per_token + (2 * sequences * sizes.vocabulary) as u64;
    values * size_of::<f32>() as u64
}
