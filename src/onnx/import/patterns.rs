//! Recognises what exporters spell out, so that it runs as one kernel.
//!
//! A pattern is matched from its last node backwards. That node is replaced, and the others go if nothing else uses them.

use std::f32::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::Importer;
use crate::formats::onnx::Element;
use crate::onnx::host::Array;
use crate::onnx::ops;
use crate::onnx::program::{Id, Node, Step};

impl Node {
    /// Its two inputs, in either order.
    fn pairs(&self) -> impl Iterator<Item = (Id, Id)> {
        self.input(0).zip(self.input(1)).into_iter().flat_map(|(a, b)| [(a, b), (b, a)])
    }
}

impl Importer<'_> {
    /// A node that does the work of this one and of some before it.
    pub(super) fn fused(&self, node: &Node) -> Option<Node> {
        match node.op.name {
            "Div" => self.norm(node.input(0)?, self.maker(node.input(1)?, "Sqrt")?),
            "Mul" => node.pairs().find_map(|(a, b)| {
                self.norm_by_reciprocal(a, b).or_else(|| self.affine(a, b, 2)).or_else(|| self.gelu(a, b))
            }),
            "Add" => node.pairs().find_map(|(a, b)| self.affine(a, b, 3)),
            "Sub" => self.log_softmax(node.input(0)?, node.input(1)?),
            "MatMul" => self.attention(node.input(0)?, node.input(1)?),
            "Cast" if node.int("to", 0) == Element::FLOAT.0 => {
                // Floats have the fast kernels, and sums past 2²⁴ would be rounded by the cast anyway.
                let product = ["MatMulInteger", "ConvInteger"].iter().find_map(|op| self.maker(node.input(0)?, op))?;
                Some(product.clone().with("as_float", 1))
            }
            _ => None,
        }
    }

    fn maker(&self, id: Id, op: &str) -> Option<&Node> {
        match &self.program.steps[*self.makers.get(&id)?] {
            Step::Apply { node, .. } if node.op.name == op => Some(node),
            _ => None,
        }
    }

    fn elements(&self, id: Id) -> Option<Array> {
        self.elements_of(self.stored(id)?)?.ok()
    }

    fn scalar(&self, id: Id) -> Option<f32> {
        let id = self.maker(id, "CastLike").map_or(Some(id), |cast| cast.input(0))?;
        self.elements(id).filter(|array| array.shape.len() <= 1 && array.len() == 1).map(|array| array.get(0).to_f32())
    }

    /// What an op has reduced to this value, along one axis that is kept.
    fn reduced(&self, id: Id, op: &str) -> Option<(Id, i64)> {
        let node = self.maker(id, op).filter(|node| node.int("keepdims", 1) != 0)?;
        let axes = node
            .setting("axes")
            .map(|it| it.ints.clone())
            .or_else(|| Some(self.elements(node.input(1)?)?.integers()))?;
        Some((node.input(0)?, *axes.first().filter(|_| axes.len() == 1)?))
    }

    fn mean(&self, id: Id) -> Option<(Id, i64)> {
        self.reduced(id, "ReduceMean")
    }

    fn is_square(&self, square: Id, x: Id) -> bool {
        let is_power =
            |power: &Node| power.input(0) == Some(x) && power.input(1).and_then(|it| self.scalar(it)) == Some(2.0);
        self.maker(square, "Pow").is_some_and(is_power)
            || self.maker(square, "Mul").is_some_and(|it| it.inputs == [Some(x); 2])
    }

    /// `x / sqrt(mean(x²) + eps)`, where `x` may have had its mean subtracted.
    fn norm(&self, x: Id, root: &Node) -> Option<Node> {
        let (eps, (square, axis)) = self.maker(root.input(0)?, "Add")?.pairs().find_map(|(eps, mean)| {
            Some((self.scalar(eps).filter(|&it| it >= 0.0).and(Some(eps))?, self.mean(mean)?))
        })?;
        self.is_square(square, x).then_some(())?;
        let uncentred = self.maker(x, "Sub").and_then(|sub| {
            sub.input(0).filter(|&whole| sub.input(1).and_then(|it| self.mean(it)) == Some((whole, axis)))
        });
        let norm = ops::node("Norm", vec![Some(uncentred.unwrap_or(x)), Some(eps)]);
        Some(norm.with("axis", axis).with("centred", uncentred.is_some().into()))
    }

    fn norm_by_reciprocal(&self, x: Id, factor: Id) -> Option<Node> {
        let divisor = self.maker(factor, "Div").filter(|div| div.input(0).and_then(|it| self.scalar(it)) == Some(1.0));
        let root = divisor.map_or_else(|| self.maker(factor, "Reciprocal")?.input(0), |div| div.input(1))?;
        self.norm(x, self.maker(root, "Sqrt")?)
    }

    /// `x * 0.5 * (1 + erf(x / √2))`, with the three factors in any order.
    fn gelu(&self, product: Id, last: Id) -> Option<Node> {
        // As an `f16` has it.
        let is = |id, value: f32| self.scalar(id).is_some_and(|it| (it - value).abs() < 2e-4);
        let argument = |step: Id| {
            let (erf, _) = self.maker(step, "Add")?.pairs().find(|&(_, one)| is(one, 1.0))?;
            let scaled = self.maker(erf, "Erf")?.input(0)?;
            let divided = self.maker(scaled, "Div").filter(|div| div.input(1).is_some_and(|it| is(it, SQRT_2)));
            divided.map_or_else(
                || Some(self.maker(scaled, "Mul")?.pairs().find(|it| is(it.1, FRAC_1_SQRT_2))?.0),
                |div| div.input(0),
            )
        };
        let mut orders =
            self.maker(product, "Mul")?.pairs().flat_map(|(a, b)| [[a, b, last], [a, last, b], [last, a, b]]);
        let [x, ..] = orders.find(|&[x, half, step]| is(half, 0.5) && argument(step) == Some(x))?;
        Some(ops::node("Gelu", vec![Some(x)]))
    }

    /// Makes a constant the norm's input 2, its weight, or 3, its bias.
    fn affine(&self, norm: Id, constant: Id, nth: usize) -> Option<Node> {
        let mut norm = self.maker(norm, "Norm").filter(|norm| norm.inputs.len() == nth)?.clone();
        norm.inputs.push(self.stored(constant).and(Some(Some(constant)))?);
        Some(norm)
    }

    /// `softmax(q·k * scale + mask)·v`, with or without the scale and the mask.
    fn attention(&self, weights: Id, values: Id) -> Option<Node> {
        let guard = self.maker(weights, "Where").filter(|it| it.input(1).and_then(|it| self.scalar(it)) == Some(0.0));
        let unguarded = guard.map_or(Some(weights), |guard| guard.input(2))?;
        let softmax = self.maker(self.without_float_casts(unguarded), "Softmax")?;
        let scores = self.without_float_casts(softmax.input(0)?);
        let masked =
            || self.maker(scores, "Add")?.pairs().find_map(|(scores, mask)| Some((self.scores(scores)?, Some(mask))));
        let (mut node, mask) = masked().or_else(|| Some((self.scores(scores)?, None)))?;
        if let Some(guard) = guard {
            self.finds_hidden_rows(guard.input(0)?, unguarded, mask)?;
        }
        node.inputs.splice(4..4, [mask, Some(values)]);
        node.attributes.extend(softmax.attributes.iter().cloned());
        Some(Node { version: softmax.version, ..node })
    }

    /// Whether a condition holds just where a row is all masked. Exporters put zeros there, as the kernel does.
    fn finds_hidden_rows(&self, condition: Id, weights: Id, mask: Option<Id>) -> Option<()> {
        if let Some(test) = self.maker(condition, "IsNaN") {
            return (test.input(0)? == weights).then_some(());
        }
        let test = self.maker(condition, "Equal")?;
        (self.reduced(test.input(0)?, "ReduceMax")? == (mask?, -1) && self.scalar(test.input(1)?)? == f32::NEG_INFINITY)
            .then_some(())
    }

    /// `x - log(sum(exp(x)))`, which would lose the digits of a probability near 1.
    fn log_softmax(&self, x: Id, log: Id) -> Option<Node> {
        let (powers, axis) = self.reduced(self.maker(log, "Log")?.input(0)?, "ReduceSum")?;
        (self.maker(powers, "Exp")?.input(0)? == x).then(|| ops::node("LogSoftmax", vec![Some(x)]).with("axis", axis))
    }

    fn without_float_casts(&self, id: Id) -> Id {
        let cast = self.maker(id, "Cast").filter(|cast| Element(cast.int("to", 0)).dtype().is_float());
        cast.and_then(|cast| cast.input(0)).map_or(id, |inner| self.without_float_casts(inner))
    }

    /// A node of attention, but for its mask and values.
    fn scores(&self, id: Id) -> Option<Node> {
        let id = self.without_float_casts(id);
        let product = |id, factor, divisor| {
            let product = self.maker(id, "MatMul")?;
            let [queries, keys] = [product.input(0)?, product.input(1)?]
                .map(|id| self.maker(id, "Mul").map_or([Some(id), None], |scaled| [scaled.input(0), scaled.input(1)]));
            Some(ops::node("SpelledAttention", vec![queries[0], keys[0], factor, divisor, queries[1], keys[1]]))
        };
        let multiplied =
            || self.maker(id, "Mul")?.pairs().find_map(|(scores, factor)| product(scores, Some(factor), None));
        let divided = || self.maker(id, "Div").and_then(|div| product(div.input(0)?, None, Some(div.input(1)?)));
        product(id, None, None).or_else(multiplied).or_else(divided)
    }
}
