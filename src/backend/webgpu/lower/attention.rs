//! Scaled dot-product attention that never stores its scores.

use super::attention_launch::{Launch, MAX_DECODE_TOKENS, MAX_HEAD_SIZE, Sizes};
use super::builder::Builder;
use super::{View, optional};
use crate::DType;
use crate::backend::webgpu::compile::Scalar;
use crate::backend::webgpu::shader_file::shader;
use crate::error::{Result, ensure};
use crate::graph::{Attention, Real};

/// Stands for no window: further than any key, yet a position can still be added to it in an `i32`.
const NO_WINDOW: usize = 1 << 30;

pub(super) fn attend(inputs: &[View], rules: &Attention) -> Result<View> {
    let (q, k, value_size) = (&inputs[0].shape, &inputs[1].shape, inputs[2].width());
    let sizes =
        Sizes { batches: q[0], heads: q[1], key_heads: k[1], tokens: q[2], keys: k[2], key_size: q[3], value_size };
    ensure!(
        [sizes.key_size, value_size].iter().all(|size| (1..=MAX_HEAD_SIZE).contains(size)),
        Unsupported,
        "attention: head sizes must be from 1 to {MAX_HEAD_SIZE}, but are {} and {value_size}",
        sizes.key_size
    );
    let matrices = inputs[0].capabilities().matrices.filter(|_| inputs[1..3].iter().all(|it| it.dtype() == DType::F16));
    let Launch { kernel: shader, grid, constants, blocks, splits } = Launch::choose(&sizes, matrices);
    let kernel = declare(inputs, rules, &sizes).constant("SPLITS", splits).param("blocks", blocks);
    let kernel = constants.into_iter().fold(kernel, |kernel, (name, value)| kernel.constant(name, value));

    let shape = [sizes.batches, sizes.tokens, sizes.heads, value_size];
    if splits == 1 {
        return kernel.launch(shader, grid, &shape, DType::F32);
    }
    // A split's sum is followed by a `vec4` with its largest score and its total weight.
    let parts_shape = [inputs[0].row_count(), splits, value_size.next_multiple_of(4) + 4];
    let parts = kernel.launch(shader, grid, &parts_shape, DType::F32)?;
    (parts.kernel().named("mergeSplits").input("parts", &parts).reread(true))
        .constant("SPLITS", splits)
        .constant("VALUE_SIZE", value_size)
        .flag("VEC4S", value_size.is_multiple_of(4))
        .indexed(shader!("kernels/attention_merge"), &shape, DType::F32)
}

/// The inputs and rules that all the kernels share, for `lib/attention_rules.wgsl`.
fn declare(inputs: &[View], rules: &Attention, sizes: &Sizes) -> Builder {
    let present = [rules.has_mask, rules.has_key_length, rules.has_query_start, rules.has_sinks, rules.has_sources];
    let [mask, key_length, query_start, sinks, sources] = optional(&inputs[3..], present);
    let float = |value: Option<Real>| value.map_or(0.0, |value| value.0 as f32);
    // With many queries a thread loads its own one after another, which is slow if each has to be computed.
    let kernel = inputs[0].kernel().input("q", &inputs[0]).reread(sizes.tokens > MAX_DECODE_TOKENS);
    (kernel.input("k", &inputs[1]).reread(true).input("v", &inputs[2]).reread(true))
        .optional("mask", "MASKED", mask, Scalar::Float)
        .optional("length", "LENGTH", key_length, Scalar::Int)
        .optional("position", "POSITION", query_start, Scalar::Int)
        .optional("sinks", "SINKS", sinks, Scalar::Float)
        .optional("sources", "SOURCES", sources, Scalar::Int)
        .checks_indices(rules.has_key_length)
        .flag("KEEPING_MASK", mask.is_some_and(|mask| mask.dtype() == DType::Bool))
        .flag("CAUSAL", rules.causal)
        .flag("SOFTCAP", rules.softcap.is_some())
        .flag("ALIBI", rules.alibi.is_some())
        .flag("VEC4S", sizes.value_size.is_multiple_of(4))
        .constant("KEY_SIZE", sizes.key_size)
        .constant("KEY_VEC4S", sizes.key_size.div_ceil(4))
        .constant("VALUE_VEC4S", sizes.value_size.div_ceil(4))
        .constant("HEADS", sizes.heads.max(1))
        .constant("KEY_HEADS", sizes.key_heads)
        .constant("GROUP", (sizes.heads / sizes.key_heads).max(1))
        .param("width", sizes.value_size)
        .param("matrices", sizes.batches * sizes.key_heads)
        .param("tokens", sizes.tokens)
        .param("keys", sizes.keys)
        .param("scale", rules.scale.0 as f32)
        .param("softcap", float(rules.softcap))
        .param("window", rules.window.map_or(NO_WINDOW, |window| window.min(NO_WINDOW)) as i32)
        .param("max_bias", float(rules.alibi))
}
