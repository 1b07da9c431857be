//! Seeded random programs of ops, views, writes and reads, against the same program on the CPU.
//!
//! Every handle is 4 by 4 and every value a small whole number, so any two combine and results are exact.

use crate::array::{Array, noise};
use crate::table::Case;
use crate::{Outcome, open, reference};
use std::cell::RefCell;
use std::rc::Rc;
use weftml::{DType, Runtime, Tensor, by_name};

const STEPS: usize = 24;
/// Each op with its count of operands.
const OPS: [(&str, usize); 14] = [
    ("add", 2),
    ("sub", 2),
    ("mul", 2),
    ("maximum", 2),
    ("matmul", 2),
    ("neg", 1),
    ("relu", 1),
    ("clone", 1),
    ("cast dtype=f16", 1),
    ("cast dtype=f32", 1),
    ("cumsum axis=0", 1),
    ("roll shifts=1, axes=1,", 1),
    ("tril", 1),
    ("sort", 1),
];

gpu_test! {
    async fn random_graphs_equal_the_reference() {
        let count = crate::variable("WEFT_GRAPHS").map_or(8, |count| count.parse().unwrap());
        for (fusion, memory_reuse) in [(true, true), (true, false), (false, true), (false, false)] {
            let rt = open(|options| (options.fusion, options.memory_reuse) = (fusion, memory_reuse)).await;
            for seed in 0..count {
                let mut program = Program { rt: &rt, seed, draws: 0, handles: Vec::new(), log: Vec::new() };
                if let Err(failure) = program.run().await {
                    panic!("seed {seed}, fusion {fusion}, reuse {memory_reuse}: {failure}\n{}", program.log.join("\n"));
                }
            }
        }
    }
}

/// A tensor and its twin on the CPU: a storage, and the place in it of each element.
#[derive(Clone)]
struct Twin {
    tensor: Tensor,
    storage: Rc<RefCell<Vec<f64>>>,
    places: Array,
}

impl Twin {
    fn new(tensor: Tensor, array: Array) -> Self {
        let places = Array::new(&array.shape, DType::I32, (0..array.values.len()).map(|i| i as f64).collect());
        Self { tensor, storage: Rc::new(RefCell::new(array.rounded().values)), places }
    }

    fn array(&self) -> Array {
        self.places.map(self.tensor.dtype(), |place| self.storage.borrow()[place as usize])
    }

    fn slice(&self, axis: usize, start: usize, len: usize, step: usize) -> Outcome<Self> {
        let tensor = self.tensor.slice(axis as isize, start as isize, (start + (len - 1) * step + 1) as isize, step)?;
        Ok(Self { tensor, places: self.places.slice(axis, start, len, step), storage: self.storage.clone() })
    }

    async fn check(&self) -> Outcome {
        let (found, expected) = (self.tensor.read::<f32>().await?, self.array().values);
        let agree = found.iter().zip(&expected).all(|(&value, &right)| f64::from(value) == right);
        if agree { Ok(()) } else { Err(format!("read {found:?}, not {expected:?}").into()) }
    }
}

struct Program<'a> {
    rt: &'a Runtime,
    seed: usize,
    draws: usize,
    handles: Vec<Twin>,
    log: Vec<String>,
}

impl Program<'_> {
    fn draw(&mut self, count: usize) -> usize {
        self.draws += 1;
        (noise(self.seed, self.draws) * count as f64) as usize
    }

    fn upload(&mut self, shape: &[usize], dtype: DType, count: usize) -> Outcome<Twin> {
        let array = Array::from_fn(shape, dtype, |_| self.draw(count) as f64);
        Ok(Twin::new(self.rt.tensor_from_bytes(&array.bytes(), shape, dtype, "")?, array))
    }

    /// One of the handles, with a lean to recent ones so that chains form.
    fn operand(&mut self) -> Outcome<Twin> {
        let index = self.draw(self.handles.len()).max(self.draw(self.handles.len()));
        let (twin, turned) = (self.handles[index].clone(), self.draw(4) == 0);
        self.log.push(format!("  operand {index}, turned {turned}"));
        if !turned {
            return Ok(twin);
        }
        Ok(Twin { tensor: twin.tensor.transpose(0, 1)?, places: twin.places.transpose(0, 1), ..twin })
    }

    /// Runs an op on both sides, unless its values would grow too large to be exact.
    fn call(&mut self, text: &str, operands: &[Twin]) -> Outcome {
        let inputs: Vec<_> = operands.iter().map(|twin| Some(twin.array())).collect();
        let case = Case { operands: vec![String::new(); inputs.len()], ..Case::parse(text) };
        let expected = reference::evaluate(&case, &inputs).remove(0);
        if expected.values.iter().any(|value| value.abs() > 2000.0) {
            return Ok(());
        }
        let tensors: Vec<_> = operands.iter().map(|twin| Some(twin.tensor.clone())).collect();
        let result = by_name::call(self.rt, &case.op, &tensors, case.settings())?.remove(0);
        self.log.push(format!("{text} with {} handles", self.handles.len()));
        if !matches!(text, "copyFrom" | "setRows") {
            self.handles.push(Twin::new(result, expected));
            return Ok(());
        }
        for (&place, value) in operands[0].places.values.iter().zip(expected.values) {
            operands[0].storage.borrow_mut()[place as usize] = value;
        }
        Ok(())
    }

    async fn run(&mut self) -> Outcome {
        let base = self.upload(&[9, 8], DType::F32, 5)?;
        for _ in 0..3 {
            let (row, column, step) = (self.draw(3), self.draw(2), 1 + self.draw(2));
            self.handles.push(base.slice(0, row, 4, step)?.slice(1, column, 4, 3 - step)?);
        }
        let dense = self.upload(&[4, 4], DType::F32, 5)?;
        self.handles.push(dense);

        for _ in 0..STEPS {
            let (a, b) = (self.operand()?, self.operand()?);
            match self.draw(20) {
                0..2 => self.call("copyFrom", &[a, b])?,
                2..4 => {
                    let (axis, to, from) = (self.draw(2), self.draw(2), self.draw(2));
                    self.call("copyFrom", &[a.slice(axis, to, 3, 1)?, b.slice(axis, from, 3, 1)?])?;
                }
                4 => self.upload(&[4], DType::I32, 4).and_then(|indices| self.call("setRows", &[a, indices, b]))?,
                5 => self.upload(&[4], DType::I32, 4).and_then(|indices| self.call("getRows", &[a, indices]))?,
                6 => self.call("add", &[a, b.slice(0, 1, 1, 1)?])?,
                7 => a.check().await?,
                // Values with no handle are the ones that fuse and share memory.
                8..12 if self.handles.len() > 3 => {
                    let index = self.draw(self.handles.len() - 1);
                    self.log.push(format!("drop {index}"));
                    self.handles.remove(index);
                }
                _ => {
                    let (text, count) = OPS[self.draw(OPS.len())];
                    self.call(text, &[a, b][..count])?;
                }
            }
        }
        for twin in self.handles.iter().rev().chain([&base]) {
            twin.check().await?;
        }
        Ok(())
    }
}
