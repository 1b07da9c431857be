//! Calls any op by its JavaScript name, so that arguments and options are checked in one place.

use super::FAMILIES;
use crate::error::{Error, Result, ensure, error};
use crate::graph::MAX_ELEMENTS;
use crate::{DType, Runtime, Tensor};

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

pub(super) type Entry = (&'static str, fn(&mut Call) -> Result<Vec<Tensor>>);

/// A row of `OPS` for an op with one result.
macro_rules! entry {
    ($name:expr, |$call:ident| $result:expr) => {
        ($name, |$call: &mut $crate::ops::call::Call| $crate::ops::call::alone($result))
    };
}
pub(super) use entry;

pub(super) fn alone(result: Result<Tensor>) -> Result<Vec<Tensor>> {
    Ok(vec![result?])
}

/// The names that [`call`] knows.
pub fn names() -> impl Iterator<Item = &'static str> {
    FAMILIES.iter().copied().flatten().map(|(name, _)| *name)
}

/// Calls an op with its tensors in order, `None` for one left out, and its other arguments and options by name.
pub fn call(runtime: &Runtime, name: &str, tensors: &[Option<Tensor>], settings: Settings) -> Result<Vec<Tensor>> {
    let entry = FAMILIES.iter().copied().flatten().find(|(known, _)| *known == name);
    let &(name, run) = entry.ok_or_else(|| error!(InvalidArgument, "there is no op named {name}"))?;
    let mut call = Call { runtime, name, tensors: tensors.iter(), settings, known: Vec::new() };
    let results = run(&mut call)?;
    call.finish()?;
    Ok(results)
}

/// The arguments of one call. Each getter takes its argument; any left at the end are errors.
pub(super) struct Call<'a> {
    pub runtime: &'a Runtime,
    pub name: &'static str,
    tensors: std::slice::Iter<'a, Option<Tensor>>,
    settings: Settings,
    known: Vec<&'static str>,
}

/// A type that a setting can be read as.
pub(super) trait FromSetting: Sized {
    const EXPECTED: &str;
    fn from_setting(setting: &Setting) -> Option<Self>;
}

impl<'a> Call<'a> {
    pub fn optional(&mut self) -> Option<&'a Tensor> {
        self.tensors.next().and_then(Option::as_ref)
    }

    pub fn tensor(&mut self, argument: &str) -> Result<&'a Tensor> {
        self.optional().ok_or_else(|| self.missing(argument))
    }

    /// All the tensors that remain.
    pub fn rest(&mut self) -> Vec<Tensor> {
        self.tensors.by_ref().flatten().cloned().collect()
    }

    pub fn option<T: FromSetting>(&mut self, key: &'static str) -> Result<Option<T>> {
        let Some(setting) = self.take(key) else { return Ok(None) };
        T::from_setting(&setting).map(Some).ok_or_else(|| self.mismatch(key, T::EXPECTED, &setting))
    }

    pub fn or<T: FromSetting>(&mut self, key: &'static str, default: T) -> Result<T> {
        Ok(self.option(key)?.unwrap_or(default))
    }

    pub fn required<T: FromSetting>(&mut self, key: &'static str) -> Result<T> {
        self.option(key)?.ok_or_else(|| self.missing(key))
    }

    /// A list that may be given as one number, and is empty if absent.
    pub fn list<T>(&mut self, key: &'static str) -> Result<Vec<T>>
    where
        Vec<T>: FromSetting,
    {
        if let Some((_, setting)) = self.settings.iter_mut().find(|(name, _)| name == key)
            && let Setting::Number(number) = *setting
        {
            *setting = Setting::Numbers(vec![number]);
        }
        self.or(key, Vec::new())
    }

    /// One of some named values; the first if the setting is absent.
    pub fn choice<T: Copy>(&mut self, key: &'static str, choices: &[(&str, T)]) -> Result<T> {
        let Some(setting) = self.take(key) else { return Ok(choices[0].1) };
        let found = choices.iter().find(|(name, _)| matches!(&setting, Setting::Text(text) if text == name));
        let names = || choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        found.map(|&(_, value)| value).ok_or_else(|| self.mismatch(key, &format!("one of {}", names()), &setting))
    }

    // The commonest signatures. Sharing their code keeps the wasm small.

    pub fn unary(&mut self, op: fn(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
        op(self.tensor("x")?)
    }

    pub fn binary(&mut self, op: fn(&Tensor, &Tensor) -> Result<Tensor>) -> Result<Tensor> {
        op(self.tensor("x")?, self.tensor("other")?)
    }

    pub fn reduction(&mut self, op: fn(&Tensor, &[isize], bool) -> Result<Tensor>) -> Result<Tensor> {
        op(self.tensor("x")?, &self.list("axis")?, self.or("keepdim", false)?)
    }

    /// Refuses what was not taken. An op that writes calls this first, so that a refused call changes nothing.
    pub fn finish(&mut self) -> Result<()> {
        let name = self.name;
        ensure!(self.rest().is_empty(), InvalidArgument, "{name}: too many tensors");
        let Some((key, _)) = self.settings.first() else { return Ok(()) };
        let known = if self.known.is_empty() { "no options".into() } else { self.known.join(", ") };
        Err(error!(InvalidArgument, "{name}: unknown option {key}; it takes {known}"))
    }

    fn take(&mut self, key: &'static str) -> Option<Setting> {
        self.known.push(key);
        self.settings.iter().position(|(name, _)| name == key).map(|index| self.settings.remove(index).1)
    }

    fn missing(&self, argument: &str) -> Error {
        error!(InvalidArgument, "{}: {argument} is missing", self.name)
    }

    fn mismatch(&self, key: &str, expected: &str, found: &Setting) -> Error {
        let found = match found {
            Setting::Number(number) => number.to_string(),
            Setting::Bool(switch) => switch.to_string(),
            Setting::Text(text) => format!("\"{text}\""),
            Setting::Numbers(list) => format!("[{}]", list.iter().map(f64::to_string).collect::<Vec<_>>().join(", ")),
        };
        error!(InvalidArgument, "{}: {key} must be {expected}, not {found}", self.name)
    }
}

macro_rules! from_setting {
    ($($type:ty, $expected:literal, $pattern:pat => $value:expr;)*) => {
        $(impl FromSetting for $type {
            const EXPECTED: &str = $expected;
            fn from_setting(setting: &Setting) -> Option<Self> {
                if let $pattern = setting { $value } else { None }
            }
        })*
    };
}

from_setting! {
    f64, "a number", Setting::Number(number) => Some(*number);
    f32, "a number", Setting::Number(number) => Some(*number as f32);
    usize, "a whole number from 0 to 2147483647", Setting::Number(number) => size(*number);
    isize, "a whole number", Setting::Number(number) => whole(*number);
    bool, "true or false", Setting::Bool(switch) => Some(*switch);
    DType, "a type, such as \"f32\" or \"q8_0\"", Setting::Text(name) => DType::from_name(name);
    Vec<f32>, "a list of numbers", Setting::Numbers(list) => Some(list.iter().map(|&it| it as f32).collect());
    Vec<usize>, "a list of whole numbers from 0 to 2147483647", Setting::Numbers(list) => list.iter().map(|&it| size(it)).collect();
    Vec<isize>, "a list of whole numbers", Setting::Numbers(list) => list.iter().map(|&it| whole(it)).collect();
}

/// Saturates, so that a bound such as `Infinity` means the end of an axis.
fn whole(number: f64) -> Option<isize> {
    (number.trunc() == number).then_some(number as i32 as isize)
}

fn size(number: f64) -> Option<usize> {
    (number.trunc() == number && (0.0..=MAX_ELEMENTS as f64).contains(&number)).then_some(number as usize)
}
