//! A known-answer check of the optional shader features, since drivers get them wrong now and then.

use std::rc::Rc;

use super::compile::{Form, Kernel, KernelGraph, Target, Value, compile};
use super::gpu::{Executable, Gpu};
use super::shader_file::shader;
use crate::DType;
use crate::backend::Sliced;
use crate::error::Result;

/// The signed bytes 127, -128, -1 and 2, and the sum of their squares.
const BYTES: i32 = 0x02ff_807f;
const SQUARES: i32 = 127 * 127 + 128 * 128 + 1 + 4;

/// The target with what the check has learnt, or `None` if its packed dot products are wrong. The device is left as new.
pub async fn confirm(gpu: &Rc<Gpu>, mut target: Target) -> Option<Target> {
    if target.capabilities.packed_dots {
        let answer = answer(gpu, &target).await;
        gpu.reset();
        target.capabilities.keeps_subnormal_halves = answer.ok().filter(|answer| answer / 2 == SQUARES)? % 2 == 1;
    }
    Some(target)
}

pub fn graph() -> KernelGraph {
    let kernel = Kernel {
        name: "probe",
        form: Form::Indexed(shader!("kernels/probe")),
        ports: Vec::new(),
        constants: Vec::new(),
        params: vec![("bytes", BYTES.into()), ("least_half", 1usize.into())],
        checks_indices: false,
    };
    let value = Value { kernel: Some(kernel), reads: Vec::new(), dtype: DType::I32, len: 1 };
    KernelGraph { values: vec![value], outputs: vec![0], ..KernelGraph::default() }
}

async fn answer(gpu: &Rc<Gpu>, target: &Target) -> Result<i32> {
    let executable = Executable::new(Sliced::new(compile(&graph(), target)).finish()?);
    let result = gpu.read(&gpu.run(&executable, Vec::new())[0], 0..size_of::<i32>() as u64, &[]).await?;
    Ok(bytemuck::pod_read_unaligned(result.bytes()))
}
