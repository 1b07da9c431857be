//! What layers declare their weights and their state to. Each weight is matched with the files' headers at once, so
//! a model that does not fit its config is refused before any of it is downloaded.

use std::collections::HashMap;

use super::{ModelFiles, Weight, names};
use crate::error::{Error, Result, ensure, error};
use crate::formats::{PIECE_MARK, TensorInfo};
use crate::models::LoadOptions;
use crate::models::architecture::Architecture;
use crate::models::config::{Format, has_modules};
use crate::models::state::StateKind;
use crate::{DType, Tensor};

/// What happens to a weight as it loads. A vector always becomes `f32`.
#[derive(Clone, Copy)]
pub enum Handling {
    /// A float matrix takes the type of `quantize`.
    Quantizable,
    /// Likewise, and the file has its last two axes the other way round.
    Transposed,
    /// A small table whose errors would reach every token.
    Exact,
    Mapped(fn(&Tensor) -> Result<Tensor>),
    /// Positive numbers that the CPU needs.
    Factors,
}

impl Handling {
    /// From a shape in the file to that on the GPU, or back.
    fn oriented(self, shape: &[usize]) -> Vec<usize> {
        match (self, shape) {
            (Self::Transposed, [outer @ .., rows, columns]) => [outer, &[*columns, *rows]].concat(),
            _ => shape.to_vec(),
        }
    }
}

/// A weight that a layer has asked for.
pub(super) struct Declared {
    pub weight: Weight,
    pub shape: Vec<usize>,
    /// Its type on the GPU.
    pub dtype: DType,
    pub handling: Handling,
    /// The files' names for it: one, or one for each expert of a stack.
    pub sources: Vec<String>,
}

struct Stored<'a> {
    label: &'a str,
    tensor: &'a TensorInfo,
    expert: Option<usize>,
    /// Whether a layer has asked for it, or has said that it does without.
    accounted_for: bool,
}

pub struct Builder<'a> {
    architecture: &'a Architecture,
    format: Format,
    files: &'a ModelFiles,
    pub(super) options: &'a LoadOptions,
    stored: Vec<Stored<'a>>,
    /// Indices into `stored`, by GGUF name.
    by_name: HashMap<String, Vec<usize>>,
    /// The start of the names of the layer that is being built.
    prefix: String,
    /// Leaves out layers that would run the same shaders as an earlier one.
    pub(super) skips_repeated_layers: bool,
    pub(super) weights: Vec<Declared>,
    pub(super) states: Vec<StateKind>,
}

impl<'a> Builder<'a> {
    /// In an expected shape, any size but 0.
    pub const ANY_SIZE: usize = usize::MAX;

    pub fn new(
        architecture: &'a Architecture,
        format: Format,
        files: &'a ModelFiles,
        options: &'a LoadOptions,
    ) -> Self {
        let (mut stored, mut by_name) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (label, tensor) in files.tensors() {
            let (whole, piece) = tensor.name.split_at(tensor.name.find(PIECE_MARK).unwrap_or(tensor.name.len()));
            let (name, expert) = match format {
                Format::Gguf => Some((names::with_kind(whole, "weight"), None)),
                Format::Checkpoint => names::gguf_name(architecture, whole),
            }
            .unzip();
            if let Some(name) = name {
                by_name.entry(name + piece).or_default().push(stored.len());
            }
            stored.push(Stored { label, tensor, expert: expert.flatten(), accounted_for: false });
        }
        let (prefix, weights, states) = Default::default();
        Self {
            architecture,
            format,
            files,
            options,
            stored,
            by_name,
            prefix,
            skips_repeated_layers: false,
            weights,
            states,
        }
    }

    pub fn is_gguf(&self) -> bool {
        self.format == Format::Gguf
    }

    pub fn kv_type(&self) -> DType {
        self.options.kv_type
    }

    /// Whether the files have `stem.weight`.
    pub fn has(&self, stem: &str) -> bool {
        self.by_name.contains_key(&self.full_name(stem, "weight"))
    }

    /// The shape that the files give `stem.weight`.
    pub fn shape(&self, stem: &str) -> Option<&[usize]> {
        Some(&self.stored[self.by_name.get(&self.full_name(stem, "weight"))?[0]].tensor.shape)
    }

    pub fn has_sentence_modules(&self) -> bool {
        has_modules(self.files)
    }

    /// Builds a part whose names start with `prefix`.
    pub fn within<T>(&mut self, prefix: &str, build: &mut dyn FnMut(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.prefix.len();
        self.prefix += prefix;
        let built = build(self);
        self.prefix.truncate(outer);
        built
    }

    /// Builds a part that the model can do without. If that fails, none of its weights is fetched.
    pub fn attempt<T>(&mut self, build: &mut dyn FnMut(&mut Self) -> Result<T>) -> Result<T> {
        let before = self.weights.len();
        build(self).inspect_err(|_| self.weights.truncate(before))
    }

    /// Whether the files have a tensor in one of these modules.
    pub fn has_module(&self, modules: &[&str]) -> bool {
        self.stored.iter().any(|stored| names::is_within(&stored.tensor.name, modules))
    }

    /// Leaves in the files whatever they hold of a module or a layer.
    pub fn pass_over(&mut self, stem: &str) {
        let start = format!("{}{stem}.", self.prefix);
        for &index in self.by_name.iter().filter(|(name, _)| name.starts_with(&start)).flat_map(|(_, all)| all) {
            self.stored[index].accounted_for = true;
        }
    }

    pub fn weight(&mut self, stem: &str, shape: &[usize]) -> Result<Weight> {
        self.weight_with(stem, shape, Handling::Quantizable)
    }

    pub fn weight_with(&mut self, stem: &str, shape: &[usize], handling: Handling) -> Result<Weight> {
        self.declare(&self.full_name(stem, "weight"), shape, handling)
    }

    /// A matrix that may be too large for one tensor, as runs of its rows.
    pub fn pieces(&mut self, stem: &str, [rows, width]: [usize; 2]) -> Result<Vec<Weight>> {
        let name = self.full_name(stem, "weight");
        let (mut pieces, mut left) = (Vec::new(), rows);
        while left > 0 {
            let piece = format!("{name}{PIECE_MARK}{}", pieces.len());
            let found = self.by_name.get(&piece).and_then(|all| self.stored[all[0]].tensor.shape.first());
            let (name, count) = found.map_or((&name, rows), |&count| (&piece, count.clamp(1, left)));
            pieces.push(self.declare(name, &[count, width], Handling::Quantizable)?);
            left = left.saturating_sub(count);
        }
        Ok(pieces)
    }

    pub fn bias(&mut self, stem: &str, size: usize) -> Result<Weight> {
        self.declare(&self.full_name(stem, "bias"), &[size], Handling::Exact)
    }

    pub fn optional_bias(&mut self, stem: &str, size: usize) -> Result<Option<Weight>> {
        self.by_name.contains_key(&self.full_name(stem, "bias")).then(|| self.bias(stem, size)).transpose()
    }

    /// Gives the state's index in every session.
    pub fn state(&mut self, kind: StateKind) -> usize {
        self.states.push(kind);
        self.states.len() - 1
    }

    /// The index of the latest state of this kind.
    pub fn earlier_state(&self, kind: &StateKind) -> Result<usize> {
        let found = self.states.iter().rposition(|known| known == kind);
        found.ok_or_else(|| error!(BadFile, "{}: a layer shares a cache that no earlier one fills", self.files.label()))
    }

    /// Builds `count` layers. Inside `build`, names are those after `blk.N.`.
    pub fn layers<L>(&mut self, count: usize, mut build: impl FnMut(&mut Self, usize) -> Result<L>) -> Result<Vec<L>> {
        let (mut layers, mut seen) = (Vec::new(), Vec::new());
        let outer = self.prefix.clone();
        for index in 0..count {
            self.prefix = format!("{outer}blk.{index}.");
            let (first_weight, first_state) = (self.weights.len(), self.states.len());
            let layer = build(self, index)?;
            // The first and the last layer fuse with what lies outside the stack.
            if self.skips_repeated_layers && index > 0 && index < count - 1 {
                let types: Vec<_> =
                    self.weights[first_weight..].iter().map(|it| (it.dtype, it.shape.clone())).collect();
                let signature = (types, self.states[first_state..].to_vec());
                if seen.contains(&signature) {
                    self.weights.truncate(first_weight);
                    self.states.truncate(first_state);
                    continue;
                }
                seen.push(signature);
            }
            layers.push(layer);
        }
        self.prefix = outer;
        Ok(layers)
    }

    /// Refuses a tensor that no layer asked for: a model that ran without it would most likely be wrong.
    pub(super) fn check_all_accounted_for(&self) -> Result<()> {
        let is_stray =
            |it: &&Stored| !it.accounted_for && !names::is_known_to_be_unused(self.architecture, &it.tensor.name);
        let Some(Stored { label, tensor: TensorInfo { name, .. }, .. }) = self.stored.iter().find(is_stray) else {
            return Ok(());
        };
        Err(match name.rsplit('.').next().is_some_and(|kind| kind.contains("scale")) {
            true => error!(
                Unsupported,
                "{label}: tensor {name} is a scale apart from its weights, as in NVFP4 files, which is not supported"
            ),
            false => error!(BadFile, "{label}: tensor {name} has no place in the model that the config describes"),
        })
    }

    fn full_name(&self, stem: &str, kind: &str) -> String {
        names::with_kind(&format!("{}{stem}", self.prefix), kind)
    }

    fn missing(&self, what: &str, name: &str) -> Error {
        error!(BadFile, "{}: {what}the tensor that GGUF calls {name} is missing", self.files.label())
    }

    fn declare(&mut self, name: &str, shape: &[usize], handling: Handling) -> Result<Weight> {
        let indices = self.by_name.get(name).ok_or_else(|| self.missing("", name))?;
        let first = &self.stored[indices[0]];
        let (is_stack, dtype) = (first.expert.is_some(), self.gpu_type(first.tensor, handling));
        let whole_shape = if is_stack { shape.to_vec() } else { handling.oriented(&first.tensor.shape) };
        let mut sources = vec![None; if is_stack { shape[0] } else { 1 }];
        for &index in indices {
            let Stored { label, tensor, expert, .. } = self.stored[index];
            check_tensor(label, tensor, &handling.oriented(if expert.is_some() { &shape[1..] } else { shape }))?;
            let fits = expert.is_some() == is_stack && self.gpu_type(tensor, handling) == dtype;
            let Some(source @ None) = sources.get_mut(expert.unwrap_or(0)).filter(|_| fits) else {
                return Err(error!(
                    BadFile,
                    "{label}: tensor {} does not fit with the others that make up {name}", tensor.name
                ));
            };
            *source = Some(tensor.name.clone());
            self.stored[index].accounted_for = true;
        }
        let sources = sources.into_iter().collect::<Option<_>>().ok_or_else(|| self.missing("an expert of ", name))?;
        let weight = Weight::default();
        self.weights.push(Declared { weight: weight.clone(), shape: whole_shape, dtype, handling, sources });
        Ok(weight)
    }

    fn gpu_type(&self, tensor: &TensorInfo, handling: Handling) -> DType {
        let [_, .., width] = handling.oriented(&tensor.shape)[..] else { return DType::F32 };
        let converts = matches!(handling, Handling::Quantizable | Handling::Transposed) && tensor.dtype.is_float();
        self.options.quantize.filter(|it| converts && width.is_multiple_of(it.block_len())).unwrap_or(tensor.dtype)
    }
}

fn check_tensor(label: &str, TensorInfo { name, shape, dtype, .. }: &TensorInfo, expected: &[usize]) -> Result<()> {
    let expected_size = |(axis, &size): (usize, &usize)| match size {
        Builder::ANY_SIZE => shape.get(axis).map_or(1, |&found| found.max(1)),
        size => size,
    };
    let expected: Vec<_> = expected.iter().enumerate().map(expected_size).collect();
    ensure!(
        *shape == expected,
        BadFile,
        "{label}: tensor {name} has shape {shape:?}, but the config gives {expected:?}"
    );
    ensure!(
        dtype.is_float() || dtype.is_quantized(),
        Unsupported,
        "{label}: tensor {name} has type {dtype}, which is not a weight type"
    );
    Ok(())
}
