//! Chooses the layout of each weight by the node that uses it.

use super::Importer;
use crate::formats::onnx::StoredTensor;
use crate::onnx::constant::{Constant, Packing};
use crate::onnx::program::{Id, Node, SMALL_LEN};

impl Importer<'_> {
    /// The constant behind a value, if it is as the file has it.
    pub(super) fn stored(&self, id: Id) -> Option<&StoredTensor> {
        let constant = self.program.values[id].constant.as_ref()?;
        matches!(constant.packing, Packing::Plain | Packing::Columns).then_some(&constant.tensor)
    }

    /// Every op with weights to lay out has them as its second input.
    pub(super) fn with_packed_weights(&mut self, mut node: Node) -> Node {
        let Some((id, packing)) = node.input(1).and_then(|id| Some((id, self.packing(&node, self.stored(id)?)?)))
        else {
            return node;
        };
        let Some(constant) = &mut self.program.values[id].constant else { return node };
        if let Packing::Columns = packing {
            constant.packing = packing;
            return node;
        }
        // Layers may share a weight.
        let mut key = Node { inputs: vec![Some(id)], ..node.clone() };
        if let Packing::FewBits(_) = packing {
            key.inputs.extend(node.inputs.iter_mut().skip(2).take(2).map(Option::take));
        }
        let packed = Constant { tensor: constant.tensor.clone(), packing };
        node.inputs[1] = Some(self.packed.get(&key).copied().unwrap_or_else(|| self.new_constant(packed)));
        self.packed.extend(node.inputs[1].map(|id| (key, id)));
        node
    }

    fn packing(&self, node: &Node, weight: &StoredTensor) -> Option<Packing> {
        let has_columns = weight.shape.len() == 2 && weight.len() > SMALL_LEN && weight.element.dtype().is_float();
        match node.op.name {
            "MatMul" | "Gemm" | "FusedMatMul" | "FusedGemm" | "Attention" if has_columns => {
                (node.int("transB", 0) == 0).then_some(Packing::Columns)
            }
            "MatMulInteger" if node.int("as_float", 0) == 0 => None,
            "MatMulInteger" | "MatMulIntegerToFloat" | "DynamicQuantizeMatMul" => Packing::of_bytes(weight),
            "MatMulNBits" if node.input(4).is_none() => {
                let zero_points = node.input(3).map_or(Some(None), |id| self.stored(id).map(Some))?;
                let sizes = [("N", 0), ("K", 0), ("bits", 4), ("block_size", 0)].map(|(name, or)| node.int(name, or));
                Packing::of_few_bits(weight, self.stored(node.input(2)?)?, zero_points, sizes)
            }
            _ => None,
        }
    }
}
