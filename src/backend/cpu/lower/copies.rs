//! Stores of chains, and the copies that are made of them.

use weftml_simd::Map;

use super::builder::{Builder, Operand};
use super::chain::Chain;
use crate::DType;
use crate::error::Result;
use crate::graph::{Expr, Type};

impl Builder {
    pub fn store(&mut self, Chain { code, ops, result }: Chain, out: &Operand) -> Result<()> {
        // A tile is read before it is written, so only another view of the target could be spoiled.
        if code.inputs.iter().any(|input| input.buffer == out.buffer && input != out) {
            let dtype = if out.dtype().is_quantized() { DType::F32 } else { out.dtype() };
            let apart = self.temporary(&Type::new(&out.shape, dtype))?;
            self.store(Chain { code, ops, result }, &apart)?;
            return self.copy(&apart, out);
        }
        let views = code.inputs.iter().map(|input| self.read(input)).collect::<Result<Vec<_>>>()?;
        let (instructions, registers) = code.finish(result);
        let (inputs, code, len) = (self.table(&views), self.table(&instructions), out.len());
        let ops = if ops.is_empty() { vec![self.name] } else { ops };
        self.launch_fused(ops, out, |out| Map { inputs, code, out, len, registers })
    }

    /// Converts to the type of `out`. Whole rows of blocks of that type keep their bytes.
    pub fn copy(&mut self, source: &Operand, out: &Operand) -> Result<()> {
        let [source, out] = self.as_bytes_if_alike(source, out)?;
        self.store(Chain::of(self.name, &Expr::Input(0), &[source], &out), &out)
    }

    pub fn as_bytes_if_alike(&self, source: &Operand, out: &Operand) -> Result<[Operand; 2]> {
        let is_alike =
            out.dtype().is_quantized() && source.dtype() == out.dtype() && source.window.keeps_blocks_whole();
        Ok(if is_alike { [source.bytes(self.name)?, out.bytes(self.name)?] } else { [source.clone(), out.clone()] })
    }

    /// A dense copy as any type.
    pub fn converted(&mut self, source: &Operand, dtype: DType) -> Result<Operand> {
        let copy = self.temporary(&Type::new(&source.shape, dtype))?;
        self.copy(source, &copy).map(|()| copy)
    }

    pub fn concat(&mut self, parts: &[Operand], axis: usize, out: &Operand) -> Result<()> {
        let mut start = 0;
        for part in parts {
            self.copy(part, &out.with_layout(out.sliced(axis, start, part.shape[axis], 1)))?;
            start += part.shape[axis];
        }
        Ok(())
    }
}
