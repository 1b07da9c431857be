//! Recurrent layers, written out step by step. The products with the inputs are taken for all steps at once.

use super::elementwise::{activation, wide};
use super::products::plus;
use super::{Op, many};
use crate::error::{Result, ensure};
use crate::onnx::call::{Call, dims};
use crate::{BackendKind, DType, Operand, Tensor};

const MAX_STEPS: usize = 10_000;
const LSTM: &str = "activation_alpha activation_beta activations clip direction hidden_size input_forget layout";
const GRU: &str = "activation_alpha activation_beta activations clip direction hidden_size layout linear_before_reset";

pub const OPS: &[Op] = &[
    many("RNN", "activation_alpha activation_beta activations clip direction hidden_size layout", |c| {
        layer(c, &PLAIN, plain_weights)
    }),
    many("GRU", GRU, |c| layer(c, &GATED, plain_weights)),
    many("LSTM", LSTM, |c| layer(c, &WITH_MEMORY, plain_weights)),
];

pub const MICROSOFT: &[Op] = &[many("DynamicQuantizeLSTM", LSTM, |c| layer(c, &WITH_MEMORY, quantized_weights))];

/// A kind of layer.
struct Cell {
    gates: usize,
    states: usize,
    /// The defaults.
    activations: &'static [&'static str],
    /// The next states, from the projected input and the last ones.
    step: fn(&Direction, &Tensor, &[Tensor]) -> Result<Vec<Tensor>>,
}

const PLAIN: Cell = Cell { gates: 1, states: 1, activations: &["Tanh"], step: plain_step };
const GATED: Cell = Cell { gates: 3, states: 1, activations: &["Sigmoid", "Tanh"], step: gated_step };
const WITH_MEMORY: Cell = Cell { gates: 4, states: 2, activations: &["Sigmoid", "Tanh", "Tanh"], step: memory_step };

/// Its name, alpha and beta.
type Activation<'a> = (&'a str, Option<f32>, Option<f32>);

/// What one direction keeps for all its steps.
struct Direction<'a> {
    c: &'a Call<'a>,
    size: usize,
    /// `[gates * size, size]`.
    weight: Tensor,
    bias: Option<Tensor>,
    peepholes: Option<Tensor>,
    activations: &'a [Activation<'a>],
}

impl Direction<'_> {
    fn gate(&self, all: &Tensor, nth: usize) -> Result<Tensor> {
        all.narrow(-1, (nth * self.size) as isize, self.size)
    }

    /// The state times the weights of some gates, plus their bias.
    fn project(&self, state: &Tensor, first: usize, count: usize) -> Result<Tensor> {
        let rows = |x: &Tensor| x.narrow(0, (first * self.size) as isize, count * self.size);
        state.linear(&rows(&self.weight)?, self.bias.as_ref().map(rows).transpose()?.as_ref())
    }

    fn activate(&self, nth: usize, x: &Tensor) -> Result<Tensor> {
        let ((name, alpha, beta), bound) = (self.activations[nth], self.c.float("clip", 0.0));
        activation(
            name,
            &if self.c.has("clip") && nth < 2 { x.hardtanh(-bound, bound)? } else { x.clone() },
            alpha,
            beta,
        )
    }
}

fn plain_step(direction: &Direction, x: &Tensor, states: &[Tensor]) -> Result<Vec<Tensor>> {
    Ok(vec![direction.activate(0, &direction.project(&states[0], 0, 1)?.add(x)?)?])
}

fn gated_step(direction: &Direction, x: &Tensor, states: &[Tensor]) -> Result<Vec<Tensor>> {
    let (hidden, resets_last) = (&states[0], direction.c.flag("linear_before_reset"));
    let projected = direction.project(hidden, 0, 2 + usize::from(resets_last))?;
    let [update, reset] =
        [0, 1].map(|nth| direction.activate(0, &direction.gate(x, nth)?.add(&direction.gate(&projected, nth)?)?));
    let past = if resets_last {
        direction.gate(&projected, 2)?.mul(&reset?)
    } else {
        direction.project(&hidden.mul(&reset?)?, 2, 1)
    };
    Ok(vec![direction.activate(1, &direction.gate(x, 2)?.add(&past?)?)?.lerp(hidden, &update?)?])
}

fn memory_step(direction: &Direction, x: &Tensor, states: &[Tensor]) -> Result<Vec<Tensor>> {
    let gates = direction.project(&states[0], 0, 4)?.add(x)?;
    let open = |nth, memory: &Tensor| {
        let peep = direction.peepholes.as_ref().map(|all| direction.gate(all, nth)?.mul(memory)).transpose()?;
        direction.activate(0, &plus(direction.gate(&gates, nth)?, peep)?)
    };
    let input = open(0, &states[1])?;
    let forget = if direction.c.flag("input_forget") { input.neg()?.add(1)? } else { open(2, &states[1])? };
    let memory = forget.mul(&states[1])?.add(&input.mul(&direction.activate(1, &direction.gate(&gates, 3)?)?)?)?;
    Ok(vec![open(1, &memory)?.mul(&direction.activate(2, &memory)?)?, memory])
}

fn plain_weights(c: &Call, nth: usize) -> Result<Tensor> {
    c.tensor(nth)
}

/// They come transposed, with a scale and a zero point for each direction or each output. The activations stay floats.
fn quantized_weights(c: &Call, nth: usize) -> Result<Tensor> {
    let codes = c.tensor(nth)?.transpose(1, 2)?;
    let [scale, zero] =
        [6, 7].map(|first| c.tensor(first + 2 * nth)?.reshape_to_fit(&[codes.shape()[0] as isize, -1, 1]));
    codes.cast(DType::F32)?.sub(&zero?)?.mul(&scale?)
}

/// The activations of all directions. Those that have parameters take them from the lists in turn.
fn activations<'a>(c: &Call<'a>, cell: &Cell, directions: usize) -> Result<Vec<Activation<'a>>> {
    let (given, count) = (c.texts("activations"), directions * cell.activations.len());
    ensure!(given.is_empty() || given.len() >= count, BadFile, "it needs {count} activations");
    let (mut alphas, mut betas) = (c.floats("activation_alpha").into_iter(), c.floats("activation_beta").into_iter());
    let with_parameters = (0..count).map(|nth| {
        let name = given.get(nth).map_or(cell.activations[nth % cell.activations.len()], String::as_str);
        let is_among = |names: &str| names.split(' ').any(|it| it.eq_ignore_ascii_case(name));
        let has_two = is_among("Affine ScaledTanh HardSigmoid");
        let alpha = (has_two || is_among("LeakyRelu ThresholdedRelu Elu")).then(|| alphas.next()).flatten();
        (name, alpha, has_two.then(|| betas.next()).flatten())
    });
    Ok(with_parameters.collect())
}

fn layer(c: &Call, cell: &Cell, weights: fn(&Call, usize) -> Result<Tensor>) -> Result<Vec<Tensor>> {
    let time_first = |x: Tensor| if c.flag("layout") { x.transpose(0, 1) } else { Ok(x) };
    let (x, inward, recurrent, lengths) = (time_first(wide(c)?)?, weights(c, 1)?, weights(c, 2)?, c.optional(4)?);
    let ([steps, batch, _], [_, _, size]) = (dims(&x)?, dims(&recurrent)?);
    let are_reversed: &[bool] = match c.choice("direction", "forward reverse bidirectional")? {
        "forward" => &[false],
        "reverse" => &[true],
        _ => &[false, true],
    };
    ensure!((1..=MAX_STEPS).contains(&steps), Unsupported, "a sequence must have 1 to {MAX_STEPS} steps, not {steps}");
    let activations = activations(c, cell, are_reversed.len())?;
    let mut lanes = Vec::new();
    for (nth, activations) in activations.chunks(cell.activations.len()).enumerate() {
        let own = |all: Option<Tensor>| all.map(|all| all.select(0, nth as isize)).transpose();
        let biases =
            own(c.optional(3)?)?.map(|both| both.split(&[size.saturating_mul(cell.gates); 2], 0)).transpose()?;
        let projected = x.linear(&inward.select(0, nth as isize)?, biases.as_ref().map(|it| &it[0]))?;
        let (weight, bias) = (recurrent.select(0, nth as isize)?, biases.map(|it| it[1].clone()));
        let direction = Direction { c, size, weight, bias, peepholes: own(c.optional(7)?)?, activations };
        let start = |state| {
            own(c.optional(5 + state)?.map(time_first).transpose()?)?
                .map_or_else(|| c.rt.zeros(&[batch, size], DType::F32), Ok)
        };
        lanes.push((direction, projected, (0..cell.states).map(start).collect::<Result<Vec<_>>>()?, Vec::new()));
    }
    // A GPU runs the directions side by side if they take turns. A CPU keeps one direction's weights in its cache.
    let takes_turns = c.rt.info().backend == BackendKind::WebGpu;
    for nth in 0..steps * lanes.len() {
        let (lane, step) =
            if takes_turns { (nth % lanes.len(), nth / lanes.len()) } else { (nth / steps, nth % steps) };
        let ((direction, projected, states, outputs), time) =
            (&mut lanes[lane], if are_reversed[lane] { steps - 1 - step } else { step });
        let next = (cell.step)(direction, &projected.at(0, time), states)?;
        let is_inside = lengths.as_ref().map(|lengths| lengths.reshaped(&[batch, 1])?.gt(time as i64)).transpose()?;
        let or = |new: &Tensor, old: Operand| {
            is_inside.as_ref().map_or(Ok(new.clone()), |is_inside| new.where_or(is_inside, old))
        };
        outputs.push(or(&next[0], 0.into())?);
        *states = next.iter().zip(&*states).map(|(new, old)| or(new, old.into())).collect::<Result<_>>()?;
    }
    lanes.iter_mut().zip(are_reversed).filter(|it| *it.1).for_each(|(lane, _)| lane.3.reverse());
    let by_step: Vec<_> = (0..steps).flat_map(|time| lanes.iter().map(move |lane| lane.3[time].clone())).collect();
    let all = c.rt.stack(&by_step, 0)?.reshaped(&[steps, lanes.len(), batch, size])?;
    let last =
        |state: usize| time_first(c.rt.stack(&lanes.iter().map(|lane| lane.2[state].clone()).collect::<Vec<_>>(), 0)?);
    [Ok(if c.flag("layout") { all.permuted(&[2, 0, 1, 3]) } else { all })]
        .into_iter()
        .chain((0..cell.states).map(last))
        .collect()
}
