//! A chain of elementwise values as one list of instructions.

use std::collections::BTreeMap;

use super::builder::Operand;
use super::fuse::Role;
use super::instructions::{Code, Typed};
use crate::graph::{Expr, Primitive, Program, Read};

pub struct Chain {
    pub code: Code,
    /// The names of its ops, in program order.
    pub ops: Vec<&'static str>,
    pub result: Typed,
}

impl Chain {
    /// One expression, in the shape and type of `out`.
    pub fn of(op: &'static str, expr: &Expr, inputs: &[Operand], out: &Operand) -> Self {
        let mut code = Code::default();
        let inputs: Vec<_> = inputs.iter().map(|input| code.load(input)).collect();
        let result = code.for_store(expr, &inputs, &out.shape, out.dtype());
        Self { code, ops: vec![op], result }
    }

    /// A value with the fused values behind it.
    pub fn ending_at(end: usize, program: &Program, roles: &[Role], operand: &dyn Fn(&Read) -> Operand) -> Self {
        let mut walk = Walk { program, roles, operand, code: Code::default(), done: BTreeMap::new() };
        let result = walk.value(end);
        let names = walk.done.keys().chain([&end]).filter_map(|&index| Some(program.values[index].op.as_ref()?.name));
        Self { ops: names.filter(|&name| name != "number").collect(), code: walk.code, result }
    }
}

struct Walk<'a> {
    program: &'a Program,
    roles: &'a [Role],
    operand: &'a dyn Fn(&Read) -> Operand,
    code: Code,
    /// The fused values so far.
    done: BTreeMap<usize, Typed>,
}

impl Walk<'_> {
    fn value(&mut self, index: usize) -> Typed {
        let value = &self.program.values[index];
        let primitive = &value.op.as_ref().expect("a chain holds no input").primitive;
        let reads = &value.reads[usize::from(primitive.is_write())..];
        let inputs: Vec<_> = reads.iter().map(|read| self.read(read)).collect();
        let expr = match primitive {
            Primitive::Map(expr) => expr,
            Primitive::Fill(number) => &Expr::Constant(*number),
            _ => &Expr::Input(0),
        };
        self.code.for_store(expr, &inputs, &value.ty.shape, value.ty.dtype)
    }

    fn read(&mut self, read: &Read) -> Typed {
        if self.roles[read.value] != Role::Fused {
            return self.code.load(&(self.operand)(read));
        }
        if let Some(&known) = self.done.get(&read.value) {
            return known;
        }
        // It loses what a store would have, so that fusion changes no result.
        let exact = self.value(read.value);
        let narrowed = self.code.narrow(exact, read.window.dtype);
        self.done.insert(read.value, narrowed);
        narrowed
    }
}
