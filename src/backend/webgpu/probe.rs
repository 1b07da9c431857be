//! Known-answer checks of the optional shader features, since drivers get them wrong now and then.

use std::rc::Rc;

use super::compile::{Form, Grid, Kernel, KernelGraph, Param, Target, Value, compile};
use super::gpu::{Executable, Gpu, Trusted};
use super::lower::MATRIX_THREADS;
use super::shader_file::shader;
use crate::DType;
use crate::backend::Sliced;
use crate::error::Result;

/// The signed bytes 127, -128, -1 and 2, and the sum of their squares.
const BYTES: i32 = 0x02ff_807f;
const SQUARES: i32 = 127 * 127 + 128 * 128 + 1 + 4;

/// The target with what the checks have learnt, and the device as new. If a feature fails, gives what to trust without it.
pub async fn confirm(gpu: &Rc<Gpu>, mut target: Target) -> std::result::Result<Target, Trusted> {
    let (packed_dots, matrices) = (target.capabilities.packed_dots, target.capabilities.matrices.is_some());
    if packed_dots {
        let answer = answer(gpu, &target, packed_dots_check()).await.ok().filter(|answer| answer[0] / 2 == SQUARES);
        target.capabilities.keeps_subnormal_halves =
            answer.ok_or(Trusted { packed_dots: false, matrices })?[0] % 2 == 1;
    }
    if matrices && answer(gpu, &target, matrices_check()).await != Ok(vec![1; MATRIX_THREADS]) {
        return Err(Trusted { packed_dots, matrices: false });
    }
    gpu.reset();
    Ok(target)
}

pub fn packed_dots_check() -> KernelGraph {
    graph(Form::Indexed(shader!("kernels/probe")), vec![("bytes", BYTES.into()), ("least_half", 1usize.into())], 1)
}

pub fn matrices_check() -> KernelGraph {
    // Two factors with lines of three `vec4`s, and their sums with lines of five.
    let grid = Grid::new(1, MATRIX_THREADS).with_scratch(16 * (3 + 3 + 5)).with_matrices();
    graph(Form::Launch(shader!("kernels/probe_matrices"), grid), Vec::new(), MATRIX_THREADS)
}

fn graph(form: Form, params: Vec<(&'static str, Param)>, len: usize) -> KernelGraph {
    let kernel =
        Kernel { name: "probe", form, ports: Vec::new(), constants: Vec::new(), params, checks_indices: false };
    let value = Value { kernel: Some(kernel), reads: Vec::new(), dtype: DType::I32, len };
    KernelGraph { values: vec![value], outputs: vec![0], ..KernelGraph::default() }
}

async fn answer(gpu: &Rc<Gpu>, target: &Target, graph: KernelGraph) -> Result<Vec<i32>> {
    let executable = Executable::new(Sliced::new(compile(&graph, target)).finish()?);
    let result = gpu.read(&gpu.run(&executable, Vec::new())[0], 0..graph.values[0].bytes(), &[]).await?;
    Ok(result.bytes().chunks(size_of::<i32>()).map(bytemuck::pod_read_unaligned).collect())
}
