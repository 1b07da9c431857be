//! The steps of a random program, and a machine that takes them on tensors or on their reference twins.

use crate::Outcome;
use crate::array::{Array, noise};
use crate::table::Case;
use std::rc::Rc;
use weftml::{DType, Runtime, Tensor, by_name};

/// A handle, counted back from the newest.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub age: usize,
    pub is_transposed: bool,
}

#[derive(Clone, Debug)]
pub enum Step {
    Unary(&'static str, Operand),
    Binary(&'static str, [Operand; 2]),
    /// Broadcasts one row of the second.
    AddRow([Operand; 2]),
    GetRows(Operand),
    SetRows([Operand; 2]),
    Copy([Operand; 2]),
    /// Copies three lines along an axis, from and to these starts.
    CopyPart([Operand; 2], usize, [usize; 2]),
    /// Values with no handle are the ones that fuse and share memory.
    Drop(Operand),
    Read(Operand),
    /// A function of two arguments, which captures every handle and returns its newest.
    Compile(Vec<Step>),
    /// Calls the latest function.
    CallCompiled([Operand; 2]),
}

pub type Function<V> = Rc<dyn Fn(&[V]) -> Outcome<V>>;

pub trait Value: Clone + 'static {
    type Context: Clone;

    fn upload(context: &Self::Context, array: Array) -> Outcome<Self>;
    /// `op` is a row of the case table with no operands.
    fn call(context: &Self::Context, op: &str, operands: &[Self]) -> Outcome<Self>;
    fn compile(context: &Self::Context, function: Function<Self>) -> Function<Self>;
    fn lines(&self, axis: usize, start: usize, len: usize, step: usize) -> Outcome<Self>;
    fn transposed(&self) -> Outcome<Self>;
}

impl Value for Tensor {
    type Context = Runtime;

    fn upload(rt: &Runtime, array: Array) -> Outcome<Self> {
        Ok(rt.tensor_from_bytes(&array.bytes(), &array.shape, array.dtype, "")?)
    }

    fn call(rt: &Runtime, op: &str, operands: &[Self]) -> Outcome<Self> {
        let (case, operands) = (Case::parse(op), operands.iter().cloned().map(Some).collect::<Vec<_>>());
        Ok(by_name::call(rt, &case.op, &operands, case.settings())?.remove(0))
    }

    fn compile(rt: &Runtime, function: Function<Self>) -> Function<Self> {
        let compiled = rt.compile(move |arguments: &[Tensor]| {
            Ok(vec![function(arguments).map_err(|error| *error.downcast::<weftml::Error>().unwrap())?])
        });
        Rc::new(move |arguments| Ok(compiled.call(arguments)?.remove(0)))
    }

    fn lines(&self, axis: usize, start: usize, len: usize, step: usize) -> Outcome<Self> {
        Ok(self.slice(axis as isize, start as isize, (start + (len - 1) * step + 1) as isize, step)?)
    }

    fn transposed(&self) -> Outcome<Self> {
        Ok(self.transpose(0, 1)?)
    }
}

#[derive(Clone)]
pub struct Machine<V: Value> {
    context: V::Context,
    /// What the first three handles are overlapping views of.
    base: V,
    indices: V,
    handles: Vec<V>,
    function: Option<Function<V>>,
}

impl<V: Value> Machine<V> {
    pub fn new(context: &V::Context) -> Outcome<Self> {
        let random = |shape: &[usize]| {
            let values = (0..shape.iter().product()).map(|i| (noise(shape[0], i) * 5.0).floor());
            V::upload(context, Array::new(shape, DType::F32, values.collect()))
        };
        let base = random(&[9, 8])?;
        let view = |row, column, step| base.lines(0, row, 4, step)?.lines(1, column, 4, 3 - step);
        let handles = vec![view(0, 0, 1)?, view(1, 1, 2)?, view(2, 0, 2)?, random(&[4, 4])?];
        let indices = V::upload(context, Array::new(&[4], DType::I32, vec![2.0, 0.0, 2.0, 3.0]))?;
        Ok(Self { context: context.clone(), base, indices, handles, function: None })
    }

    /// Everything that can still be read, newest first.
    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.handles.iter().rev().chain([&self.base])
    }

    fn position(&self, operand: &Operand) -> usize {
        self.handles.len() - 1 - operand.age % self.handles.len()
    }

    pub fn operand(&self, operand: &Operand) -> Outcome<V> {
        let handle = &self.handles[self.position(operand)];
        if operand.is_transposed { handle.transposed() } else { Ok(handle.clone()) }
    }

    pub fn apply(&mut self, step: &Step) -> Outcome {
        let (get, indices) = (|operand| self.operand(operand), self.indices.clone());
        let call = |op, operands: &[V]| V::call(&self.context, op, operands);
        let result = match step {
            Step::Unary(op, a) => call(op, &[get(a)?])?,
            Step::Binary(op, [a, b]) => call(op, &[get(a)?, get(b)?])?,
            Step::AddRow([a, b]) => call("add", &[get(a)?, get(b)?.lines(0, 1, 1, 1)?])?,
            Step::GetRows(a) => call("getRows", &[get(a)?, indices])?,
            Step::SetRows([a, b]) => return call("setRows", &[get(a)?, indices, get(b)?]).map(drop),
            Step::Copy([a, b]) => return call("copyFrom", &[get(a)?, get(b)?]).map(drop),
            Step::CopyPart([a, b], axis, [to, from]) => {
                return call("copyFrom", &[get(a)?.lines(*axis, *to, 3, 1)?, get(b)?.lines(*axis, *from, 3, 1)?])
                    .map(drop);
            }
            Step::CallCompiled([a, b]) => match &self.function {
                Some(function) => function(&[get(a)?, get(b)?])?,
                None => return Ok(()),
            },
            Step::Compile(body) => {
                self.function = Some(V::compile(&self.context, self.function_of(body.clone())));
                return Ok(());
            }
            Step::Drop(a) if self.handles.len() > 3 => {
                self.handles.remove(self.position(a));
                return Ok(());
            }
            Step::Drop(_) | Step::Read(_) => return Ok(()),
        };
        self.handles.push(result);
        Ok(())
    }

    fn function_of(&self, body: Vec<Step>) -> Function<V> {
        let captured = self.clone();
        Rc::new(move |arguments| {
            let mut machine = captured.clone();
            machine.handles.extend_from_slice(arguments);
            body.iter().try_for_each(|step| machine.apply(step))?;
            Ok(machine.handles.pop().unwrap())
        })
    }
}
