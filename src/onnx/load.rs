//! Puts a program's constants in place, a piece at a time.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use super::host::{self, Array};
use super::program::{Constant, Program, SMALL_LEN};
use super::run::Segments;
use super::value::Value;
use crate::backend::Shortcut;
use crate::error::{Result, error};
use crate::formats::onnx::{Data, Element, Source, StoredTensor};
use crate::{Runtime, Tensor, Upload};

/// A multiple of 8, so that a piece of any type starts at a byte.
const PIECE_LEN: usize = 1 << 18;

/// A program with its weights.
pub struct Model {
    pub program: Program,
    pub(super) device: Runtime,
    pub(super) host: Runtime,
    /// By id.
    pub(super) constants: Vec<Option<Value>>,
    pub(super) segments: RefCell<Segments>,
}

/// The model's file, and those beside it by their paths.
pub struct Files<'a> {
    pub model: &'a dyn Source,
    pub external: &'a [(String, Box<dyn Source>)],
}

impl Files<'_> {
    /// Some elements of a tensor, as a vector.
    pub fn part(&self, tensor: &StoredTensor, elements: Range<usize>) -> Result<Array> {
        let (element, count) = (tensor.element, elements.len());
        let (start, end) = (element.bytes(elements.start), element.bytes(elements.end));
        let bytes = match &tensor.data {
            Data::Parsed(bytes) => bytes[start as usize..end as usize].to_vec(),
            Data::File(path, range) => {
                let file = self.external.iter().find(|it| it.0 == *path).map_or(self.model, |it| &*it.1);
                let refusal =
                    || error!(BadFile, "{path} is cut short: the tensor {} ends at byte {}", tensor.name, range.end);
                (range.end <= file.len())
                    .then(|| file.read(range.start + start..range.start + end))
                    .ok_or_else(refusal)?
            }
        };
        Ok(Array { dtype: element.dtype(), shape: vec![count], bytes: element.decode(bytes, count)? })
    }

    pub fn array(&self, tensor: &StoredTensor) -> Result<Array> {
        Ok(Array { shape: tensor.shape.clone(), ..self.part(tensor, 0..tensor.len())? })
    }
}

impl Program {
    /// The paths of the files that its weights lie in, other than the model's own.
    pub fn external_files(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for constant in self.values.iter().filter_map(|value| value.constant.as_ref()) {
            let tensors = match constant {
                Constant::Plain(tensor) => [Some(tensor), None, None],
                Constant::Packed(packed) => [Some(&packed.codes), Some(&packed.scales), packed.zero_points.as_ref()],
            };
            for tensor in tensors.into_iter().flatten() {
                match &tensor.data {
                    Data::File(path, _) if !path.is_empty() && !paths.contains(path) => paths.push(path.clone()),
                    _ => {}
                }
            }
        }
        paths
    }
}

pub struct Loader {
    model: Model,
    /// That of the next constant, with how many of its elements or packed rows it has had, and its factor.
    upload: Option<(Upload, usize, f32)>,
}

impl Loader {
    pub fn new(program: Program, device: &Runtime) -> Self {
        let (device, host) = (device.clone(), host::open());
        Self {
            model: Model { program, device, host, constants: Vec::new(), segments: RefCell::default() },
            upload: None,
        }
    }

    /// Uploads about a megabyte. Tells whether all is done.
    pub fn advance(
        &mut self,
        external: &[(String, Box<dyn Source>)],
        model: &dyn Source,
        shortcut: Shortcut,
    ) -> Result<bool> {
        let files = Files { model, external };
        let Model { program, device, host, constants, .. } = &mut self.model;
        while let Some(facts) = program.values.get_mut(constants.len()) {
            let value = match &facts.constant {
                None => None,
                Some(Constant::Plain(tensor)) if tensor.len() <= if facts.is_wanted { SMALL_LEN } else { 1 } => {
                    Some(Value::Tensor(files.array(tensor)?.on(host)?, tensor.element))
                }
                Some(Constant::Plain(tensor)) => {
                    let begin = || Ok((device.upload(&tensor.shape, tensor.element.dtype(), &tensor.name)?, 0, 1.0));
                    let (mut upload, start, _) = self.upload.take().map_or_else(begin, Result::Ok)?;
                    if start < tensor.len() {
                        let end = tensor.len().min(start + PIECE_LEN);
                        upload.write_through(&files.part(tensor, start..end)?.bytes, shortcut)?;
                        self.upload = Some((upload, end, 1.0));
                        return Ok(false);
                    }
                    Some(Value::Tensor(upload.finish()?, tensor.element))
                }
                Some(Constant::Packed(packed)) => {
                    let begin = || {
                        Ok((device.upload(&packed.shape, packed.dtype, &packed.codes.name)?, 0, packed.factor(&files)?))
                    };
                    let ((mut upload, start, factor), [rows, width]) =
                        (self.upload.take().map_or_else(begin, Result::Ok)?, packed.shape);
                    if start < rows {
                        let end = rows.min(start + (4 * PIECE_LEN).div_ceil(width));
                        upload.write_through(&packed.blocks(&files, start..end, factor)?, shortcut)?;
                        self.upload = Some((upload, end, factor));
                        return Ok(false);
                    }
                    let parts = [upload.finish()?, Array::of_floats(&[], &[factor]).on(host)?];
                    Some(Value::List(Rc::new(parts.map(|part| Value::Tensor(part, Element::FLOAT)).to_vec())))
                }
            };
            facts.constant = None;
            constants.push(value);
        }
        Ok(true)
    }

    /// The model, once the device has taken all its weights.
    pub async fn finish(self) -> Result<Model> {
        let mut weights: Vec<Tensor> = Vec::new();
        for value in self.model.constants.iter().flatten() {
            value.outline(&self.model.host, &mut weights)?;
        }
        self.model.device.ready(&weights).await?;
        Ok(self.model)
    }
}
