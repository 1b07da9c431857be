//! Lowering: the choice of kernels for each primitive, with the whole program in view. Needs no GPU.

mod argmax;
mod arrange;
mod attention;
mod attention_launch;
mod builder;
mod convert;
mod convolution;
mod few_tokens;
mod fourier;
mod lines;
mod matmul;
mod matrices;
mod matvec;
mod narrow;
mod norm;
mod orthogonalize;
mod pool;
mod random;
mod recurrence;
mod reduce;
mod resample;
mod rotate;
mod rows;
mod sample;
mod scatter;
mod solve;
mod sort;
mod splits;
mod tiles;
mod token_tiles;
mod transpose;
mod user;
mod view;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use self::matrices::THREADS as MATRIX_THREADS;
use self::matvec::InputNorm;
use self::view::{Derivation, Storage, View};
use super::compile::{KernelGraph, Target};
use super::segments;
use crate::DType;
use crate::error::Result;
use crate::graph::{Norm, Op, Primitive, Program, Read, Type, Window};

/// The kernels so far.
struct Lowering {
    target: Target,
    graph: RefCell<KernelGraph>,
    /// That of the op being lowered, which its kernels and errors bear.
    name: Cell<&'static str>,
    /// What [`View::derived`] has made so far.
    derived: RefCell<Vec<(Derivation, Storage, Window)>>,
}

/// A lowered program.
pub struct Lowered {
    /// Its inputs and outputs are the segments of the program's.
    pub graph: KernelGraph,
    /// For each output of the program, the count of elements in each of its segments.
    pub outputs: Vec<Vec<usize>>,
}

pub fn lower(program: &Program, target: Target) -> Result<Lowered> {
    let lowering = Lowering::new(target, "tensor");
    let mut storages: Vec<Storage> = Vec::with_capacity(program.values.len());
    let mut overwritten = vec![false; program.values.len()];
    for value in &program.values {
        let Some(op) = &value.op else {
            storages.push(lowering.input(&value.ty)?);
            continue;
        };
        let view = |read: &Read| lowering.view(storages[read.value].clone(), read.window.clone());
        let inputs: Vec<_> = value.reads.iter().map(view).collect();
        let is_product = matches!(op.primitive, Primitive::MatMul | Primitive::ExpertMatMul);
        let norm = (is_product && target.fusion).then(|| input_norm(program, &value.reads[0], &overwritten, &view));
        lowering.name.set(op.name);
        storages.push(lowering.primitive(&op.primitive, &inputs, &value.ty, norm.flatten())?);
        if op.primitive.is_write() {
            overwritten[value.reads[0].value] = true;
        }
    }
    let outputs = || program.outputs.iter().map(|&output| storages[output].iter());
    let mut graph = lowering.graph.take();
    graph.outputs = outputs().flatten().map(|segment| segment.holder.get()).collect();
    Ok(Lowered { graph, outputs: outputs().map(|it| it.map(|segment| segment.elements.len()).collect()).collect() })
}

/// Whether one op can be lowered.
pub fn check(op: &Op, inputs: &[(&Type, &Window)], result: &Type, target: Target) -> Result<()> {
    // These are most of all calls, and store nothing but their result.
    let fits = |ty| target.capabilities.fits_one_binding(ty);
    if op.primitive.is_elementwise()
        && !result.dtype.is_quantized()
        && fits(result)
        && inputs.iter().all(|it| fits(it.0))
    {
        return Ok(());
    }
    let lowering = Lowering::new(target, op.name);
    let views = inputs.iter().map(|&(ty, window)| Ok(lowering.view(lowering.input(ty)?, window.clone())));
    lowering.primitive(&op.primitive, &views.collect::<Result<Vec<_>>>()?, result, None).map(drop)
}

/// The RMS norm of which `read` sees whole rows, if that norm's own inputs are still there to be read in its place.
fn input_norm(program: &Program, read: &Read, overwritten: &[bool], view: &dyn Fn(&Read) -> View) -> Option<InputNorm> {
    let (value, layout) = (&program.values[read.value], &read.window.layout);
    let Primitive::Normalize { norm: Norm::RootMeanSquare, axis, eps, biased: false, .. } =
        value.op.as_ref()?.primitive
    else {
        return None;
    };
    let has_same_rows = layout.is_whole(value.ty.len()) && value.ty.shape[axis..] == [layout.width()];
    let is_intact = value.reads.iter().all(|read| !overwritten[read.value]);
    (has_same_rows && is_intact && layout.width() > 0 && value.ty.dtype == DType::F32).then(|| InputNorm {
        x: view(&value.reads[0]),
        gain: value.reads.get(1).map(view),
        eps: eps.0 as f32,
    })
}

impl Lowering {
    fn new(target: Target, name: &'static str) -> Rc<Self> {
        Rc::new(Self { target, graph: RefCell::default(), name: Cell::new(name), derived: RefCell::default() })
    }

    fn input(&self, ty: &Type) -> Result<Storage> {
        let shapes = self.target.capabilities.segment_shapes(self.name.get(), ty)?;
        let parts = shapes.into_iter().map(|shape| {
            let value = self.given(&Window::dense(&shape, ty.dtype));
            self.graph.borrow_mut().inputs.push(value);
            (shape[0] * shape[1], Cell::new(value))
        });
        Ok(segments::in_order(parts).into())
    }

    /// Adds the kernels of a primitive, and gives the storage of its result: for a write, that of its target.
    fn primitive(
        self: &Rc<Self>,
        primitive: &Primitive,
        inputs: &[View],
        result: &Type,
        norm: Option<InputNorm>,
    ) -> Result<Storage> {
        let (x, shape, dtype) = (|| &inputs[0], &result.shape[..], result.dtype);
        let lowered = match *primitive {
            Primitive::Write => return x().write(&inputs[1].coalesced()?).map(|()| x().storage()),
            Primitive::SetRows => return x().set_rows(&inputs[1], &inputs[2]).map(|()| x().storage()),
            Primitive::Fill(number) => self.fill(number, result),
            Primitive::Map(ref expr) => {
                let inputs = inputs.iter().map(View::coalesced).collect::<Result<Vec<_>>>()?;
                self.map(expr.clone(), &inputs, shape, dtype)
            }
            Primitive::Cast => x().coalesced()?.cast(dtype),
            Primitive::GetRows => x().get_rows(&inputs[1], shape),
            Primitive::Gather { axis, checked } => x().gather(axis, &inputs[1], checked, dtype),
            Primitive::Scatter { axis, fold } => x().scatter(axis, &inputs[1], &inputs[2], fold, dtype),
            Primitive::Concat { axis } => arrange::concat(inputs, axis, dtype),
            Primitive::Shift { axis, by, edge } => x().shift(axis, by, edge, result),
            Primitive::Reduce { fold, ref axes } => x().reduce(fold, axes, dtype),
            Primitive::Scan { axis, fold } => x().scan(axis, fold, dtype),
            Primitive::ArgMax { axis } => x().argmax(axis),
            Primitive::ArgSort { descending } => x().argsort(shape[shape.len() - 1], descending),
            Primitive::Normalize { norm, axis, eps, weighted, biased } => {
                x().normalize(axis, norm, eps.0 as f32, optional(&inputs[1..], [weighted, biased]), dtype)
            }
            Primitive::Softmax { axis, log } => x().softmax(axis, log, dtype),
            Primitive::Sample => x().sample(&inputs[1], &inputs[2]),
            Primitive::Random { draw } => x().random(draw, result),
            Primitive::MatMul => x().matmul(&inputs[1], dtype, norm.as_ref()),
            Primitive::ExpertMatMul => x().expert_matmul(&inputs[1], &inputs[2], norm.as_ref()),
            Primitive::SolveTriangular { upper, unit_diagonal } => x().solve(&inputs[1], upper, unit_diagonal),
            Primitive::Orthogonalize => x().orthogonalize(),
            Primitive::Fourier(transform) => x().fourier(transform, shape),
            Primitive::Convolution { ref geometry, groups } => x().convolve(&inputs[1], geometry, groups, result),
            Primitive::TransposedConvolution { ref geometry, groups } => {
                x().convolve_transposed(&inputs[1], geometry, groups, result)
            }
            Primitive::Pool { ref geometry, pooling } => x().pool(geometry, pooling, result),
            Primitive::Unfold { ref geometry } => x().patches(geometry, 0..geometry.place_count(), dtype),
            Primitive::OverlapAdd { ref geometry } => x().overlap_add(geometry, result),
            Primitive::Resample(resampling) => x().resample(resampling, result),
            Primitive::Rotate(ref rotation) => x().rotate(&inputs[1], rotation, dtype),
            Primitive::Attention(ref rules) => attention::attend(inputs, rules),
            Primitive::Recurrence { rule, scale } => recurrence::recur(inputs, rule, scale.0 as f32, shape),
            Primitive::User(ref kernel) => self.user_kernel(kernel, inputs, result),
        }?;
        Ok(if lowered.is_whole() { lowered } else { lowered.cast(dtype)? }.storage())
    }
}

/// Spreads some inputs over the places that have one.
fn optional<const COUNT: usize>(inputs: &[View], present: [bool; COUNT]) -> [Option<&View>; COUNT] {
    let mut inputs = inputs.iter();
    present.map(|is_present| is_present.then(|| inputs.next()).flatten())
}
