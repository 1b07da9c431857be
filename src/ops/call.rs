//! Calls any op by its JavaScript name, so that arguments and options are checked in one place.

use super::FAMILIES;
use crate::error::{Error, Result, ensure, error};
use crate::graph::check_public_shape;
use crate::{Runtime, Tensor};

/// A value of an argument or option that is not a tensor.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Setting {
    /// Any number, whole ones included.
    Number(f64),
    /// A switch.
    Bool(bool),
    /// A type or another named choice.
    Text(String),
    /// A shape, axes or another list.
    Numbers(Vec<f64>),
}

/// Settings by name.
pub type Settings = Vec<(String, Setting)>;

/// What `#[ops]` makes of an `impl` block.
pub(super) struct Family {
    pub ops: &'static [Declaration],
    #[cfg(all(test, not(target_arch = "wasm32")))]
    pub about: super::generate::About,
}

/// What `#[op]` makes of a method.
pub(super) struct Declaration {
    pub name: &'static str,
    /// Takes every argument, refuses what is left over, and only then calls the method.
    pub run: fn(&mut Call) -> Result<Vec<Tensor>>,
    #[cfg(all(test, not(target_arch = "wasm32")))]
    pub describe: fn() -> super::generate::Signature,
}

fn declarations() -> impl Iterator<Item = &'static Declaration> {
    FAMILIES.iter().flat_map(|family| family.ops)
}

/// The names that [`call`] knows.
pub fn names() -> impl Iterator<Item = &'static str> {
    declarations().map(|op| op.name)
}

/// Calls an op with its tensors in order, `None` for one left out, and its other arguments and options by name.
pub fn call(runtime: &Runtime, name: &str, tensors: &[Option<Tensor>], settings: Settings) -> Result<Vec<Tensor>> {
    let op = declarations()
        .find(|op| op.name == name)
        .ok_or_else(|| error!(InvalidArgument, "there is no op named {name}"))?;
    let results = (op.run)(&mut Call { runtime, name: op.name, tensors: tensors.iter(), settings, known: Vec::new() });
    // The fault may have been found by one of the ops that this one is made of.
    let results = results.map_err(|error| match error.to_string().starts_with(&format!("{name}:")) {
        true => error,
        false => Error::new(error.code(), format!("{name}: {error}")),
    })?;
    results.iter().try_for_each(|result| check_public_shape(name, result.shape()))?;
    Ok(results)
}

/// The arguments of one call that have not been taken yet.
pub(super) struct Call<'a> {
    pub runtime: &'a Runtime,
    name: &'static str,
    tensors: std::slice::Iter<'a, Option<Tensor>>,
    settings: Settings,
    /// The settings that have been asked for.
    known: Vec<&'static str>,
}

impl<'a> Call<'a> {
    /// The tensor whose method the op is.
    pub fn receiver(&mut self) -> Result<&'a Tensor> {
        self.next_tensor().ok_or_else(|| self.missing("the tensor"))
    }

    pub fn next_tensor(&mut self) -> Option<&'a Tensor> {
        self.tensors.next().and_then(Option::as_ref)
    }

    pub fn remaining_tensors(&mut self) -> Vec<Tensor> {
        self.tensors.by_ref().flatten().cloned().collect()
    }

    pub fn setting(&mut self, key: &'static str) -> Option<Setting> {
        self.known.push(key);
        self.settings.iter().position(|(name, _)| name == key).map(|index| self.settings.remove(index).1)
    }

    pub fn require<T>(&self, argument: &str, given: Option<T>) -> Result<T> {
        given.ok_or_else(|| self.missing(argument))
    }

    /// Refuses what was not taken.
    pub fn finish(&mut self) -> Result<()> {
        let name = self.name;
        ensure!(self.remaining_tensors().is_empty(), InvalidArgument, "{name}: too many tensors");
        let Some((key, _)) = self.settings.first() else { return Ok(()) };
        let known = if self.known.is_empty() { "no options".into() } else { self.known.join(", ") };
        Err(error!(InvalidArgument, "{name}: unknown option {key}; it takes {known}"))
    }

    fn missing(&self, argument: &str) -> Error {
        error!(InvalidArgument, "{}: {argument} is missing", self.name)
    }

    pub fn mismatch(&self, key: &str, expected: &str, found: &Setting) -> Error {
        let found = match found {
            Setting::Number(number) => number.to_string(),
            Setting::Bool(switch) => switch.to_string(),
            Setting::Text(text) => format!("\"{text}\""),
            Setting::Numbers(list) => format!("[{}]", list.iter().map(f64::to_string).collect::<Vec<_>>().join(", ")),
        };
        error!(InvalidArgument, "{}: {key} must be {expected}, not {found}", self.name)
    }
}
