//! A tensor's twin on the reference: it has views and writes, and nothing is lazy or compiled.

use crate::array::Array;
use crate::program::{Function, Value};
use crate::table::Case;
use crate::{Outcome, reference};
use std::cell::RefCell;
use std::rc::Rc;
use weftml::DType;

/// f16 holds every whole number up to here.
const LARGEST_EXACT: f64 = 2048.0;

#[derive(Clone)]
pub struct Twin {
    storage: Rc<RefCell<Array>>,
    /// Where each element lies in the storage.
    places: Array,
}

impl Twin {
    pub fn array(&self) -> Array {
        let storage = self.storage.borrow();
        self.places.map(storage.dtype, |place| storage.values[place as usize])
    }
}

impl Value for Twin {
    type Context = ();

    fn upload(_: &(), array: Array) -> Outcome<Self> {
        let places = Array::new(&array.shape, DType::I32, (0..array.values.len()).map(|i| i as f64).collect());
        Ok(Self { storage: Rc::new(RefCell::new(array.rounded())), places })
    }

    fn call(_: &(), op: &str, operands: &[Self]) -> Outcome<Self> {
        let inputs: Vec<_> = operands.iter().map(|twin| Some(twin.array())).collect();
        let case = Case { operands: vec![String::new(); inputs.len()], ..Case::parse(op) };
        let result = reference::evaluate(&case, &inputs).remove(0);
        if result.values.iter().any(|value| value.abs() > LARGEST_EXACT) {
            return Err("a value is too large to be exact".into());
        }
        if !matches!(op, "copyFrom" | "setRows") {
            return Self::upload(&(), result);
        }
        for (&place, value) in operands[0].places.values.iter().zip(result.values) {
            operands[0].storage.borrow_mut().values[place as usize] = value;
        }
        Ok(operands[0].clone())
    }

    fn compile(_: &(), function: Function<Self>) -> Function<Self> {
        function
    }

    fn lines(&self, axis: usize, start: usize, len: usize, step: usize) -> Outcome<Self> {
        Ok(Self { places: self.places.slice(axis, start, len, step), ..self.clone() })
    }

    fn transposed(&self) -> Outcome<Self> {
        Ok(Self { places: self.places.transpose(0, 1), ..self.clone() })
    }
}
