//! The types that an op's parameters and results may have.

use std::ops::Deref;

use super::call::{Call, Setting};
#[cfg(all(test, not(target_arch = "wasm32")))]
use super::generate::{Interface, Kind};
use crate::error::Result;
use crate::graph::MAX_ELEMENTS;
use crate::{DType, Operand, Tensor};

pub(super) trait Argument<'a>: Sized {
    #[cfg(all(test, not(target_arch = "wasm32")))]
    const KIND: Kind;

    /// `None` if it was left out.
    fn take(call: &mut Call<'a>, name: &'static str) -> Result<Option<Self>>;
}

/// See `#[derive(Options)]`.
pub(super) trait Options: Sized {
    fn take(call: &mut Call) -> Result<Self>;

    #[cfg(all(test, not(target_arch = "wasm32")))]
    fn describe() -> Interface;
}

/// One tensor, a list of them, or a struct with `#[derive(Results)]`.
pub(super) trait Results {
    fn into_tensors(self) -> Vec<Tensor>;

    #[cfg(all(test, not(target_arch = "wasm32")))]
    fn describe() -> Option<Interface> {
        None
    }
}

impl Results for Tensor {
    fn into_tensors(self) -> Vec<Tensor> {
        vec![self]
    }
}

impl Results for Vec<Tensor> {
    fn into_tensors(self) -> Self {
        self
    }
}

/// A list that may be given as one number.
#[derive(Clone, Debug, Default)]
pub(super) struct OneOrMore<T>(Vec<T>);

pub(super) type Axes = OneOrMore<isize>;
pub(super) type Sizes = OneOrMore<usize>;

impl<T> Deref for OneOrMore<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> From<OneOrMore<T>> for Vec<T> {
    fn from(list: OneOrMore<T>) -> Self {
        list.0
    }
}

macro_rules! tensors {
    ($($type:ty, $kind:expr, |$call:ident| $value:expr;)*) => {$(
        impl<'a> Argument<'a> for $type {
            #[cfg(all(test, not(target_arch = "wasm32")))]
            const KIND: Kind = $kind;

            fn take($call: &mut Call<'a>, _: &'static str) -> Result<Option<Self>> {
                Ok($value)
            }
        }
    )*};
}

tensors! {
    &'a Tensor, Kind::Tensor("Tensor"), |call| call.next_tensor();
    Tensor, Kind::Tensor("Tensor"), |call| call.next_tensor().cloned();
    Operand<'a>, Kind::Tensor("Tensor | number | bigint"), |call| call.next_tensor().map(Into::into);
    Vec<Tensor>, Kind::Tensors, |call| Some(call.remaining_tensors());
}

/// Each row has the Rust type, the TypeScript type, the words for a value that fits, and how a setting is read.
macro_rules! settings {
    ($($type:ty, $typescript:expr, $expected:expr, $($pattern:pat => $value:expr),+;)*) => {$(
        impl $crate::ops::argument::Argument<'_> for $type {
            #[cfg(all(test, not(target_arch = "wasm32")))]
            const KIND: $crate::ops::generate::Kind = $crate::ops::generate::Kind::Setting($typescript);

            fn take(call: &mut $crate::ops::call::Call, name: &'static str) -> $crate::Result<Option<Self>> {
                let Some(setting) = call.setting(name) else { return Ok(None) };
                let value = match &setting {
                    $($pattern => $value,)+
                    _ => None,
                };
                value.map(Some).ok_or_else(|| call.mismatch(name, $expected, &setting))
            }
        }
    )*};
}
pub(super) use settings;

/// Declares an enum whose values a call gives by name. The first is the default.
macro_rules! choices {
    ($(#[$doc:meta])* $visibility:vis $type:ident { $first:ident = $first_name:literal $(, $variant:ident = $name:literal)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        $visibility enum $type {
            #[doc = concat!("`'", $first_name, "'` in JavaScript.")]
            #[default]
            $first,
            $(#[doc = concat!("`'", $name, "'` in JavaScript.")] $variant),*
        }

        $crate::ops::argument::settings! {
            $type,
            concat!("'", $first_name, "'" $(, " | '", $name, "'")*),
            concat!("one of ", $first_name $(, ", ", $name)*),
            $crate::ops::Setting::Text(text) => match text.as_str() {
                $first_name => Some(Self::$first),
                $($name => Some(Self::$variant),)*
                _ => None,
            };
        }
    };
}
pub(super) use choices;

const WHOLE_NUMBERS: &str = "a list of whole numbers";
const SIZES: &str = "a list of whole numbers from 0 to 2147483647";

settings! {
    f64, "number", "a number", Setting::Number(number) => Some(*number);
    f32, "number", "a number", Setting::Number(number) => Some(*number as f32);
    usize, "number", "a whole number from 0 to 2147483647", Setting::Number(number) => size(number);
    isize, "number", "a whole number", Setting::Number(number) => whole(number);
    bool, "boolean", "true or false", Setting::Bool(switch) => Some(*switch);
    String, "string", "a string", Setting::Text(text) => Some(text.clone());
    DType, "DType", "a type, such as \"f32\" or \"q8_0\"", Setting::Text(name) => DType::from_name(name);
    Vec<f32>, "readonly number[]", "a list of numbers",
        Setting::Numbers(list) => Some(list.iter().map(|&number| number as f32).collect());
    Vec<usize>, "readonly number[]", SIZES, Setting::Numbers(list) => list.iter().map(size).collect();
    Vec<isize>, "readonly number[]", WHOLE_NUMBERS, Setting::Numbers(list) => list.iter().map(whole).collect();
    Sizes, "Sizes", SIZES,
        Setting::Number(number) => size(number).map(|size| OneOrMore(vec![size])),
        Setting::Numbers(list) => list.iter().map(size).collect::<Option<_>>().map(OneOrMore);
    Axes, "Axes", WHOLE_NUMBERS,
        Setting::Number(number) => whole(number).map(|axis| OneOrMore(vec![axis])),
        Setting::Numbers(list) => list.iter().map(whole).collect::<Option<_>>().map(OneOrMore);
}

/// Saturates, so that a bound such as `Infinity` means the end of an axis.
fn whole(&number: &f64) -> Option<isize> {
    (number.trunc() == number).then_some(number as i32 as isize)
}

pub(super) fn size(&number: &f64) -> Option<usize> {
    (number.trunc() == number && (0.0..=MAX_ELEMENTS as f64).contains(&number)).then_some(number as usize)
}
