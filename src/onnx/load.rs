//! Puts a program's constants in place, a piece at a time.

use std::cell::RefCell;
use std::rc::Rc;

use super::constant::{Files, Packing};
use super::host::{self, Array};
use super::program::{Id, Program, SMALL_LEN};
use super::run::Segments;
use super::value::Value;
use crate::backend::Shortcut;
use crate::error::Result;
use crate::formats::onnx::{Data, Element};
use crate::{Runtime, Tensor, Upload};

/// A program with its weights.
pub struct Model {
    pub program: Program,
    pub(super) device: Runtime,
    pub(super) host: Runtime,
    /// By id. One of a block type is a list of it and of its remainder.
    pub(super) constants: Vec<Option<Value>>,
    pub(super) segments: RefCell<Segments>,
}

impl Program {
    /// The paths of the files that its weights lie in, other than the model's own.
    pub fn external_files(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for tensor in self.values.iter().filter_map(|value| value.constant.as_ref()).flat_map(|it| it.tensors()) {
            match &tensor.data {
                Data::File(path, _) if !path.is_empty() && !paths.contains(path) => paths.push(path.clone()),
                _ => {}
            }
        }
        paths
    }
}

pub struct Loader {
    model: Model,
    /// That of the next constant, with how many of its elements it has had, and its remainder.
    upload: Option<(Upload, usize, f32)>,
    /// Those that are still to be made dense by columns.
    right_sides: Vec<Id>,
}

impl Loader {
    pub fn new(program: Program, device: &Runtime) -> Self {
        let (device, host) = (device.clone(), host::open());
        let model = Model { program, device, host, constants: Vec::new(), segments: RefCell::default() };
        Self { model, upload: None, right_sides: Vec::new() }
    }

    /// Uploads a piece. Tells whether all is done.
    pub fn advance(&mut self, files: &Files, shortcut: Shortcut) -> Result<bool> {
        let Model { program, device, host, constants, .. } = &mut self.model;
        while let Some(facts) = program.values.get_mut(constants.len()) {
            let Some(constant) = &facts.constant else {
                constants.push(None);
                continue;
            };
            let (stored, ty) = (&constant.tensor, constant.ty());
            let value = if !ty.dtype.is_quantized() && ty.len() <= if facts.is_wanted { SMALL_LEN } else { 1 } {
                Value::Tensor(files.array(stored)?.on(host)?, stored.element)
            } else {
                let (mut upload, start, remainder) = match self.upload.take() {
                    Some(begun) => begun,
                    None => (device.upload(&ty.shape, ty.dtype, &stored.name)?, 0, constant.remainder(files)?),
                };
                if start < ty.len() {
                    let (bytes, end) = constant.piece(files, start, remainder)?;
                    upload.write_through(&bytes, shortcut)?;
                    self.upload = Some((upload, end, remainder));
                    return Ok(false);
                }
                self.right_sides.extend(matches!(constant.packing, Packing::Columns).then_some(constants.len()));
                let weight = Value::Tensor(upload.finish()?, stored.element);
                let remainder = Value::Tensor(Array::of_floats(&[], &[remainder]).on(host)?, Element::FLOAT);
                if ty.dtype.is_quantized() { Value::List(Rc::new(vec![weight, remainder])) } else { weight }
            };
            facts.constant = None;
            constants.push(Some(value));
        }
        Ok(true)
    }

    /// The model, once the device has taken all its weights. Whatever went by the shortcut must have been submitted.
    pub async fn finish(mut self) -> Result<Model> {
        for id in self.right_sides {
            if let Some(Value::Tensor(weight, _)) = &mut self.model.constants[id] {
                *weight = weight.transposed().copied("transpose")?.transposed();
                weight.submit()?;
            }
        }
        let mut weights: Vec<Tensor> = Vec::new();
        for value in self.model.constants.iter().flatten() {
            value.outline(&self.model.host, &mut weights)?;
        }
        self.model.device.ready(&weights).await?;
        Ok(self.model)
    }
}
