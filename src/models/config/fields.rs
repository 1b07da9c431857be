//! Checked access to settings. A file is untrusted, so each value passes a rule, and a failure names its key.

use std::ops::RangeInclusive;

use serde_json::{Map, Value};

use crate::error::{Error, Result, ensure, error};

/// What a setting may be.
pub trait Rule {
    type Output;

    fn read(&self, value: &Value) -> Option<Self::Output>;

    /// The words for what passes.
    fn expected(&self) -> String;
}

impl Rule for RangeInclusive<usize> {
    type Output = usize;

    fn read(&self, value: &Value) -> Option<usize> {
        let whole = value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0)?;
        Some(whole as usize).filter(|whole| self.contains(whole))
    }

    fn expected(&self) -> String {
        match *self.end() {
            usize::MAX => format!("a whole number of at least {}", self.start()),
            end => format!("a whole number from {} to {end}", self.start()),
        }
    }
}

impl Rule for RangeInclusive<f64> {
    type Output = f64;

    fn read(&self, value: &Value) -> Option<f64> {
        value.as_f64().filter(|number| self.contains(number))
    }

    fn expected(&self) -> String {
        format!("a number from {} to {}", self.start(), self.end())
    }
}

pub struct Text;

impl Rule for Text {
    type Output = String;

    fn read(&self, value: &Value) -> Option<String> {
        value.as_str().map(String::from)
    }

    fn expected(&self) -> String {
        "a string".into()
    }
}

pub struct Flag;

impl Rule for Flag {
    type Output = bool;

    fn read(&self, value: &Value) -> Option<bool> {
        value.as_bool()
    }

    fn expected(&self) -> String {
        "true or false".into()
    }
}

pub struct ListOf<R>(pub R);

impl<R: Rule> Rule for ListOf<R> {
    type Output = Vec<R::Output>;

    fn read(&self, value: &Value) -> Option<Self::Output> {
        value.as_array()?.iter().map(|item| self.0.read(item)).collect()
    }

    fn expected(&self) -> String {
        format!("an array in which each item is {}", self.0.expected())
    }
}

/// A size that GGUF may state for each layer. It reads as the largest.
pub struct Largest(pub RangeInclusive<usize>);

impl Rule for Largest {
    type Output = usize;

    fn read(&self, value: &Value) -> Option<usize> {
        let Some(sizes) = ListOf(0..=*self.0.end()).read(value) else { return self.0.read(value) };
        sizes.into_iter().max().filter(|size| self.0.contains(size))
    }

    fn expected(&self) -> String {
        self.0.expected()
    }
}

/// Pairs of a usual key and an architecture's own spelling of it.
pub type Aliases = &'static [(&'static str, &'static str)];

/// A short account of a value, for a message.
pub fn describe(value: &Value) -> String {
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("an array of length {}", items.len()),
        Value::Object(_) => "an object".into(),
        scalar => scalar.to_string(),
    }
}

pub fn quoted(text: &str) -> String {
    const SHOWN_CHARACTERS: usize = 40;
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => Value::from(format!("{}…", &text[..end])).to_string(),
        None => Value::from(text).to_string(),
    }
}

/// The keys of an object from a file. `null` counts as absent, and a wrong value is `BadFile`.
#[derive(Clone)]
pub struct Fields<'a> {
    /// How messages name the file.
    pub label: &'a str,
    path: String,
    values: Option<&'a Map<String, Value>>,
    aliases: Aliases,
}

impl<'a> Fields<'a> {
    pub fn new(label: &'a str, value: &'a Value) -> Result<Self> {
        ensure!(value.is_object(), BadFile, "{label}: the top level must be an object");
        Ok(Self { label, path: String::new(), values: value.as_object(), aliases: &[] })
    }

    pub fn with_aliases(&self, aliases: Aliases) -> Self {
        Self { aliases, ..self.clone() }
    }

    /// The key as this file has it.
    fn spelling<'k>(&self, key: &'k str) -> &'k str {
        let is_used = |alias: &str| self.values.is_some_and(|values| values.contains_key(alias));
        self.aliases.iter().find(|(usual, alias)| *usual == key && is_used(alias)).map_or(key, |(_, alias)| alias)
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.values.into_iter().flat_map(|values| values.keys().map(String::as_str))
    }

    /// For the few keys to which `null` is not the same as being absent.
    pub fn is_null(&self, key: &str) -> bool {
        self.values.and_then(|values| values.get(key)).is_some_and(Value::is_null)
    }

    pub fn raw(&self, key: &str) -> Option<&'a Value> {
        self.values?.get(self.spelling(key)).filter(|value| !value.is_null())
    }

    pub fn get<R: Rule>(&self, key: &str, rule: R) -> Result<Option<R::Output>> {
        let read = |value| rule.read(value).ok_or_else(|| self.mismatch(key, &rule.expected(), value));
        self.raw(key).map(read).transpose()
    }

    pub fn need<R: Rule>(&self, key: &str, rule: R) -> Result<R::Output> {
        self.get(key, rule)?.ok_or_else(|| self.missing(key))
    }

    /// A setting that is either one for all layers, or a list.
    pub fn of_layer(&self, key: &str, layer: usize, rule: RangeInclusive<usize>) -> Result<Option<usize>> {
        if !self.raw(key).is_some_and(Value::is_array) {
            return self.get(key, rule);
        }
        let found = self.need(key, ListOf(rule))?.get(layer).copied();
        found.map(Some).ok_or_else(|| self.missing(&format!("{key}[{layer}]")))
    }

    /// A nested object; an empty one if it is absent.
    pub fn child(&self, key: &str) -> Result<Self> {
        let object = |value: &'a Value| value.as_object().ok_or_else(|| self.mismatch(key, "an object", value));
        let values = self.raw(key).map(object).transpose()?;
        Ok(Self { label: self.label, path: format!("{}{key}.", self.path), values, aliases: &[] })
    }

    /// Refuses a setting that would change the arithmetic, and that no supported model uses.
    pub fn only(&self, key: &str, supported: impl Into<Value>) -> Result<()> {
        let supported = supported.into();
        match self.raw(key).filter(|found| **found != supported) {
            Some(found) => {
                Err(error!(Unsupported, "{}: {key} is {}, which is not supported", self.label, describe(found)))
            }
            None => Ok(()),
        }
    }

    /// `what` is a kind of thing, such as "activation".
    pub fn unsupported(&self, what: &str, name: &str) -> Error {
        error!(Unsupported, "{}: the {what} {} is not supported", self.label, quoted(name))
    }

    pub fn missing(&self, key: &str) -> Error {
        error!(BadFile, "{}: {}{key} is missing", self.label, self.path)
    }

    fn mismatch(&self, key: &str, expected: &str, value: &Value) -> Error {
        let key = self.spelling(key);
        error!(BadFile, "{}: {}{key} must be {expected}, but is {}", self.label, self.path, describe(value))
    }
}
