//! Lowering: the launches for each primitive.

mod builder;
mod chain;
mod copies;
mod fuse;
mod indexing;
mod instructions;
mod products;
mod rows;
mod sequence;
mod windows;

use self::builder::{Builder, Operand};
use self::chain::Chain;
use self::fuse::Role;
use super::plan::{Buffer, Lowered};
use crate::error::{Result, error};
use crate::graph::{Expr, Op, Primitive, Program, Read, Type, Window};

pub fn lower(program: &Program, fusion: bool, threads: usize) -> Result<Lowered> {
    let (roles, mut builder) = (fuse::roles(program, fusion), Builder { threads, ..Builder::default() });
    let mut buffers: Vec<Option<usize>> = Vec::with_capacity(program.values.len());
    for (index, value) in program.values.iter().enumerate() {
        let operand = |read: &Read| Operand {
            buffer: buffers[read.value].expect("what is not fused is stored"),
            window: read.window.clone(),
        };
        buffers.push(match (&value.op, roles[index]) {
            (None, _) => Some(builder.input(&value.ty)),
            (_, Role::Fused) => None,
            (Some(op), role) => {
                builder.name = op.name;
                let is_write = op.primitive.is_write();
                let out = if is_write { operand(&value.reads[0]) } else { builder.temporary(&value.ty)? };
                if role == Role::EndsChain {
                    builder.store(Chain::ending_at(index, program, &roles, &operand), &out)?;
                } else {
                    builder.primitive(&op.primitive, &value.reads.iter().map(operand).collect::<Vec<_>>(), &out)?;
                }
                Some(out.buffer)
            }
        });
    }
    let outputs = program.outputs.iter().map(|&output| buffers[output].expect("an output is stored")).collect();
    Ok(Lowered { outputs, ..builder.lowered })
}

/// Whether one op can be lowered.
pub fn check(op: &Op, inputs: &[(&Type, &Window)], result: &Type) -> Result<()> {
    let mut builder = Builder { name: op.name, threads: 1, ..Builder::default() };
    let inputs: Vec<_> =
        inputs.iter().map(|&(ty, window)| Operand { buffer: builder.input(ty), window: window.clone() }).collect();
    let out = if op.primitive.is_write() { inputs[0].clone() } else { builder.temporary(result)? };
    builder.primitive(&op.primitive, &inputs, &out)
}

impl Builder {
    fn input(&mut self, ty: &Type) -> usize {
        self.buffer(Buffer::Input(ty.dtype.file_row_bytes(ty.len())))
    }

    /// `out` is the dense result, or the target of a write.
    fn primitive(&mut self, primitive: &Primitive, inputs: &[Operand], out: &Operand) -> Result<()> {
        let x = || &inputs[0];
        match *primitive {
            Primitive::Fill(number) => {
                // Blocks whose bytes are all zero hold zeros, in every type.
                let out = if out.dtype().is_quantized() { out.bytes(self.name)? } else { out.clone() };
                self.store(Chain::of(self.name, &Expr::Constant(number), &[], &out), &out)
            }
            Primitive::Map(ref expr) => self.store(Chain::of(self.name, expr, inputs, out), out),
            Primitive::Cast => self.copy(x(), out),
            Primitive::Write => self.copy(&inputs[1], out),
            Primitive::Concat { axis } => self.concat(inputs, axis, out),
            Primitive::GetRows => self.get_rows(x(), &inputs[1], out),
            Primitive::SetRows => self.set_rows(&inputs[1], &inputs[2], out),
            Primitive::Gather { axis, .. } => self.gather(x(), axis, &inputs[1], out),
            Primitive::Scatter { axis, fold } => self.scatter(inputs, axis, fold, out),
            Primitive::Shift { axis, by, edge } => self.shift(x(), axis, by, edge, out),
            Primitive::Reduce { fold, ref axes } => self.reduce(x(), fold, axes, out),
            Primitive::Scan { axis, fold } => self.scan(&x().moved_last(&[axis]), fold, &out.moved_last(&[axis])),
            Primitive::ArgMax { axis } => self.argmax(&x().moved_last(&[axis]), out),
            Primitive::ArgSort { descending } => self.argsort(x(), descending, out),
            Primitive::Normalize { norm, axis, eps, weighted, biased } => {
                let inputs: Vec<_> = inputs.iter().map(|input| input.moved_last(&[axis])).collect();
                let scaling = optional(&inputs[1..], [weighted, biased]);
                self.normalize(&inputs[0], norm, eps.0 as f32, scaling, &out.moved_last(&[axis]))
            }
            Primitive::Softmax { axis, log } => self.softmax(&x().moved_last(&[axis]), log, &out.moved_last(&[axis])),
            Primitive::Sample => self.sample(x(), &inputs[1], &inputs[2], out),
            Primitive::Random { draw } => self.random(x(), draw, out),
            Primitive::MatMul => self.matmul(x(), &inputs[1], out),
            Primitive::ExpertMatMul => self.matvec(x(), &inputs[1], Some(&inputs[2]), out),
            Primitive::SolveTriangular { upper, unit_diagonal } => {
                self.solve(x(), &inputs[1], upper, unit_diagonal, out)
            }
            Primitive::Orthogonalize => self.orthogonalize(x(), out),
            Primitive::Fourier(transform) => self.fourier(x(), transform, out),
            Primitive::Convolution { ref geometry, groups } => self.convolve(x(), &inputs[1], geometry, groups, out),
            Primitive::TransposedConvolution { ref geometry, groups } => {
                self.convolve_transposed(x(), &inputs[1], geometry, groups, out)
            }
            Primitive::Pool { ref geometry, pooling } => self.pool(x(), geometry, pooling, out),
            Primitive::Unfold { ref geometry } => self.unfold(x(), geometry, out),
            Primitive::OverlapAdd { ref geometry } => self.overlap_add(x(), geometry, out),
            Primitive::Resample(resampling) => self.resample(x(), resampling, out),
            Primitive::Rotate(ref rotation) => self.rotate(x(), &inputs[1], rotation, out),
            Primitive::Attention(ref rules) => self.attend(inputs, rules, out),
            Primitive::Recurrence { rule, scale } => self.recur(inputs, rule, scale.0 as f32, out),
            Primitive::User(_) => {
                Err(error!(Unsupported, "{}: this runtime is on the CPU, which runs no WGSL", self.name))
            }
        }
    }
}

/// Spreads some inputs over the places that have one.
fn optional<const COUNT: usize>(inputs: &[Operand], present: [bool; COUNT]) -> [Option<&Operand>; COUNT] {
    let mut inputs = inputs.iter();
    present.map(|is_present| is_present.then(|| inputs.next()).flatten())
}
