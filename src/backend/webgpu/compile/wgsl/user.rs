//! The dispatch of a caller's own shader. Its declarations go after the caller's text, so that lines keep their numbers.

use super::{Setting, Step, Width};
use crate::backend::webgpu::compile::Scalar;
use crate::backend::webgpu::compile::bindings::{self, Access};
use crate::graph::UserKernel;

pub fn write_step(&Setting { fusion, placement, report_of, .. }: &Setting, root: usize, user: &UserKernel) -> Step {
    let (reads, name) = (&fusion.graph.values[root].reads, fusion.kernel(root).name);
    let accesses = reads.iter().enumerate().map(|(port, read)| {
        let (place, start) = placement.locate(read.value);
        Access { place, bytes: start..start + read.window.byte_range().end, writes: port == 0 }
    });
    let accesses: Vec<_> = accesses.collect();
    let (mut bindings, assigned) = bindings::resolve(&accesses);

    // The shapes are uniforms, so that a new one costs no pipeline.
    let (mut text, mut fields, mut uniform) = (format!("{}\n", user.source), String::new(), Vec::new());
    let arrays = ["output"].into_iter().chain(user.inputs.iter().map(String::as_str));
    for (((array, read), access), index) in arrays.zip(reads).zip(&accesses).zip(assigned) {
        // Exactly, so that `arrayLength` is the tensor's size.
        bindings[index].size = access.bytes.end - access.bytes.start;
        let mode = if bindings[index].writable { "read_write" } else { "read" };
        let element = Scalar::of(read.window.dtype).name(Width::One);
        text += &format!("@group(0) @binding({}) var<storage, {mode}> {array}: array<{element}>;\n", index + 1);
        fields += &format!("{array}: vec4u, ");
        uniform.extend((0..4).map(|axis| read.window.layout.shape.get(axis).map_or(1, |&size| size as u32)));
    }
    text += &format!("struct Shapes {{ {fields}}}\n@group(0) @binding(0) var<uniform> shapes: Shapes;\n");
    let work = fusion.graph.values[root].len as u64;
    Step {
        label: name.into(),
        ops: vec![name],
        shader: text.into(),
        uniform,
        bindings,
        workgroups: user.workgroups,
        work,
        foreign: Some(report_of[root]),
    }
}
