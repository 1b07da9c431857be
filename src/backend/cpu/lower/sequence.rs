//! The layers of sequence models.

use weftml_simd::{self as simd, Recurrence, Rotate};

use super::builder::{Builder, Operand};
use super::optional;
use crate::error::Result;
use crate::graph::{Attention, Real, Rotation, StateRule};

impl Builder {
    pub fn rotate(&mut self, x: &Operand, positions: &Operand, rotation: &Rotation, out: &Operand) -> Result<()> {
        let frequencies = self.table(&rotation.frequencies.iter().map(|it| it.0).collect::<Vec<_>>());
        let (interleaved, magnitude) = (rotation.interleaved, rotation.magnitude.0 as f32);
        let (rows, width, x, positions) = (x.row_count(), x.width(), self.read(x)?, self.read(positions)?);
        self.launch(out, |out| Rotate { x, positions, frequencies, out, rows, width, interleaved, magnitude })
    }

    pub fn attend(&mut self, inputs: &[Operand], rules: &Attention, out: &Operand) -> Result<()> {
        let [q, k, v] = std::array::from_fn(|input| &inputs[input]);
        let present = [rules.has_mask, rules.has_key_length, rules.has_query_start, rules.has_sinks, rules.has_sources];
        let [mask, key_length, query_start, sinks, sources] = optional(&inputs[3..], present);
        let float = |value: Option<Real>| value.map_or(0.0, |value| value.0 as f32);
        let kernel = simd::Attention {
            q: self.read(q)?,
            k: self.read(k)?,
            v: self.read(v)?,
            mask: self.read_optional(mask)?,
            key_length: self.read_optional(key_length)?,
            query_start: self.read_optional(query_start)?,
            sinks: self.read_optional(sinks)?,
            sources: self.read_optional(sources)?,
            out: simd::View::ABSENT,
            batches: q.shape[0],
            heads: q.shape[1],
            key_heads: k.shape[1],
            tokens: q.shape[2],
            keys: k.shape[2],
            key_size: k.width(),
            value_size: v.width(),
            causal: rules.causal,
            window: rules.window.and_then(|window| window.try_into().ok()).unwrap_or(u32::MAX),
            scale: rules.scale.0 as f32,
            softcap: float(rules.softcap),
            has_alibi: rules.alibi.is_some(),
            max_bias: float(rules.alibi),
        };
        self.launch(&out.with_layout(out.transposed(1, 2)), |out| simd::Attention { out, ..kernel })
    }

    pub fn recur(&mut self, inputs: &[Operand], rule: StateRule, scale: f32, out: &Operand) -> Result<()> {
        let [sequences, tokens, heads, rows] = std::array::from_fn(|axis| inputs[0].shape[axis]);
        let (key_heads, width) = (inputs[1].shape[2], inputs[1].width());
        let views = inputs.iter().map(|input| self.read(input)).collect::<Result<Vec<_>>>()?;
        let [x, key, query, state, decay, rate, probe, update] =
            std::array::from_fn(|input| views.get(input).copied().unwrap_or(simd::View::ABSENT));
        self.launch(out, |out| Recurrence {
            x,
            key,
            query,
            state,
            decay,
            rate,
            probe,
            update,
            out,
            sequences,
            tokens,
            heads,
            key_heads,
            rows,
            width,
            delta: rule == StateRule::Delta,
            scale,
        })
    }
}
