//! What flows between nodes, and the account of it under which traces are kept.

use std::rc::Rc;

use super::host::Array;
use crate::error::{Result, error};
use crate::formats::onnx::Element;
use crate::graph::{Binary, Expr};
use crate::{Runtime, Tensor};

#[derive(Clone)]
pub enum Value {
    /// On the host or on the device, in the type that holds the element.
    Tensor(Tensor, Element),
    /// A sequence, or an optional value as a list of one or none.
    List(Rc<Vec<Value>>),
}

/// A value, but for the elements that are on the device.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Outline {
    Known(Array, Element),
    OnDevice(Vec<usize>, Element),
    List(Vec<Outline>),
}

impl Value {
    /// Converts the tensor, and wraps it round if the element is narrower than the type that holds it.
    pub fn typed(op: &'static str, tensor: &Tensor, element: Element) -> Result<Self> {
        let mut tensor = tensor.as_type(op, element.dtype())?;
        if let Some((least, most)) = element.narrow_range().map(|range| range.into_inner()) {
            let wrapped = (Expr::Input(0) - least).combine(Binary::And, most - least) + least;
            tensor = tensor.map(op, &[], wrapped, tensor.dtype())?;
        }
        Ok(Self::Tensor(tensor, element))
    }

    pub fn tensor(&self) -> Result<(&Tensor, Element)> {
        match self {
            Self::Tensor(tensor, element) => Ok((tensor, *element)),
            Self::List(_) => Err(error!(InvalidArgument, "a sequence stands where a tensor must")),
        }
    }

    pub fn is_on(&self, runtime: &Runtime) -> bool {
        match self {
            Self::Tensor(tensor, _) => tensor.runtime() == runtime,
            Self::List(items) => items.iter().all(|item| item.is_on(runtime)),
        }
    }

    /// Adds its tensors of the device to `tensors`.
    pub fn outline(&self, host: &Runtime, tensors: &mut Vec<Tensor>) -> Result<Outline> {
        Ok(match self {
            Self::Tensor(tensor, element) if self.is_on(host) => Outline::Known(Array::of(tensor)?, *element),
            Self::Tensor(tensor, element) => {
                tensors.push(tensor.clone());
                Outline::OnDevice(tensor.shape().to_vec(), *element)
            }
            Self::List(items) => {
                Outline::List(items.iter().map(|it| it.outline(host, tensors)).collect::<Result<_>>()?)
            }
        })
    }
}

impl Outline {
    /// The inverse of [`Value::outline`].
    pub fn filled(&self, host: &Runtime, tensors: &mut std::slice::Iter<Tensor>) -> Result<Value> {
        Ok(match self {
            Self::Known(array, element) => Value::Tensor(array.on(host)?, *element),
            Self::OnDevice(_, element) => Value::Tensor(tensors.next().expect("it has its tensors").clone(), *element),
            Self::List(items) => {
                Value::List(Rc::new(items.iter().map(|it| it.filled(host, tensors)).collect::<Result<_>>()?))
            }
        })
    }
}
