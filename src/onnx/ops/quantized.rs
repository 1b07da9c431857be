//! Quantised tensors and their products. Codes stay codes in memory, and become floats as kernels load them.

use super::indexing::gather;
use super::products::{plus, times, turned};
use super::window::{CONV, average_pool, conv};
use super::{Op, many, one};
use crate::error::{Result, ensure, error};
use crate::formats::onnx::Element;
use crate::graph::{Binary, Expr, Unary};
use crate::onnx::call::{Call, axis_of, signed};
use crate::onnx::host::Array;
use crate::onnx::value::Value;
use crate::ops::operands::{compute, floats};
use crate::{DType, Tensor};

pub const OPS: &[Op] = &[
    QUANTIZE,
    DEQUANTIZE,
    many("DynamicQuantizeLinear", "", |c| dynamic(c).map(Vec::from)),
    one("MatMulInteger", "", integer_product),
    one("ConvInteger", CONV, |c| conv(c, &centred(c, 0, 0)?, &centred(c, 1, 0)?, None)),
    one("QLinearMatMul", "", |c| requantized(c, &real(c, 0, -2)?.matmul(&real(c, 3, -1)?)?, 6)),
    one("QLinearConv", CONV, linear_conv),
];

const QUANTIZE: Op = one("QuantizeLinear", "axis block_size output_dtype precision saturate", quantize);
const DEQUANTIZE: Op = one("DequantizeLinear", "axis block_size output_dtype", dequantize);
const AVERAGE_POOL: &str = "auto_pad ceil_mode count_include_pad kernel_shape pads strides";

pub const MICROSOFT: &[Op] = &[
    QUANTIZE,
    DEQUANTIZE,
    // `accuracy_level` only allows less accuracy than there is.
    one("MatMulNBits", "K N accuracy_level bits block_size", few_bits_product),
    one("GatherBlockQuantized", "bits block_size gather_axis quantize_axis", gather_blocks),
    one("DynamicQuantizeMatMul", "", dynamic_product),
    one("MatMulIntegerToFloat", "", scaled_product),
    one("QLinearAdd", "", |c| requantized(c, &real(c, 0, 0)?.add(&real(c, 3, 0)?)?, 6)),
    one("QLinearMul", "", |c| requantized(c, &real(c, 0, 0)?.mul(&real(c, 3, 0)?)?, 6)),
    one("QLinearSigmoid", "", |c| requantized(c, &real(c, 0, 0)?.sigmoid()?, 3)),
    one("QLinearLeakyRelu", "alpha", |c| requantized(c, &real(c, 0, 0)?.leaky_relu(c.float("alpha", 0.01))?, 3)),
    one("QLinearAveragePool", AVERAGE_POOL, |c| requantized(c, &average_pool(c, &real(c, 0, 0)?)?, 3)),
    one("QLinearGlobalAveragePool", "channels_last", global_pool),
    one("QLinearConcat", "axis", concat),
    one("QGemm", "alpha transA transB", gemm),
];

/// The nth input as a scale or zero point of `x`: one for all, for each place along an axis, or for each block of it.
fn parameter(c: &Call, nth: usize, x: &Tensor, axis: i64) -> Result<Tensor> {
    match c.optional(nth)? {
        None => c.rt.zeros(&[], DType::I32),
        Some(each) if c.flag("block_size") => {
            by_blocks(c, &each, x.shape(), axis_of(x, axis)?, c.count("block_size", 0)?)
        }
        Some(one) if one.len() == 1 => one.reshaped(&[]),
        Some(each) if each.rank() == 1 => each.along(c.name, axis_of(x, axis)?, x.shape()),
        Some(each) => Ok(each),
    }
}

/// Repeats each value for a block along an axis, up to `shape`.
fn by_blocks(c: &Call, each: &Tensor, shape: &[usize], axis: usize, block_len: usize) -> Result<Tensor> {
    let fits = each.rank() == shape.len()
        && each.shape_with(axis, shape[axis]) == shape
        && each.shape()[axis] >= shape[axis].div_ceil(block_len);
    ensure!(
        fits,
        InvalidArgument,
        "shape {:?} must have one value for each block of {block_len} in {shape:?}",
        each.shape()
    );
    let blocks =
        c.rt.tabulate(c.name, shape, DType::I32, Expr::Coordinate(axis).combine(Binary::FloorDiv, block_len as i64))?;
    each.pick(c.name, axis, &blocks, false)
}

fn decoded(c: &Call, codes: &Tensor, scale: &Tensor, zero: &Tensor) -> Result<Tensor> {
    floats(c.name, [codes, scale, zero], &|[code, scale, zero]| (code - zero) * scale)
}

/// The nth input as floats, by the scale and the zero point that follow it.
fn real(c: &Call, nth: usize, axis: i64) -> Result<Tensor> {
    let codes = c.tensor(nth)?;
    decoded(c, &codes, &parameter(c, nth + 1, &codes, axis)?, &parameter(c, nth + 2, &codes, axis)?)
}

fn encoded(c: &Call, x: &Tensor, scale: &Tensor, zero: &Tensor, element: Element) -> Result<Tensor> {
    let range = element.narrow_range().or(element.dtype().range());
    let (least, most) = range.ok_or_else(|| error!(Unsupported, "codes must be integers, not {element}"))?.into_inner();
    c.gives(element);
    floats(c.name, [x, scale, zero], &|[x, scale, zero]| {
        ((x / scale).apply(Unary::RoundEven) + zero).max(least).min(most)
    })
}

/// By the scale that is the nth input, and the zero point after it.
fn requantized(c: &Call, x: &Tensor, nth: usize) -> Result<Tensor> {
    encoded(c, x, &parameter(c, nth, x, 1)?, &parameter(c, nth + 1, x, 1)?, c.element(nth + 1).or(c.element(0))?)
}

fn quantize(c: &Call) -> Result<Tensor> {
    let (x, axis, element) =
        (c.tensor(0)?, c.int("axis", 1), c.gives_named("output_dtype", c.element(2).unwrap_or(Element::UINT8)));
    encoded(c, &x, &parameter(c, 1, &x, axis)?, &parameter(c, 2, &x, axis)?, element)
}

fn dequantize(c: &Call) -> Result<Tensor> {
    c.gives_named("output_dtype", c.element(1)?);
    real(c, 0, c.int("axis", 1))
}

/// The codes of the first input as floats, with the scale and zero point that spread them over a byte.
fn dynamic(c: &Call) -> Result<[Tensor; 3]> {
    let x = c.tensor(0)?;
    let (least, most) = (x.min(&[], false)?.minimum(0)?, x.max(&[], false)?.maximum(0)?);
    let scale = floats(c.name, [&least, &most], &|[least, most]| {
        most.clone().equals(least.clone()).select(1, (most - least) / 255)
    })?;
    let zero = floats(c.name, [&least, &scale], &|[least, scale]| (-least / scale).min(255).apply(Unary::RoundEven))?
        .cast(DType::U8)?;
    Ok([encoded(c, &x, &scale, &zero, Element::UINT8)?, scale, zero])
}

/// The nth input less the zero point that is two inputs on, whose vector lies along `axis`.
fn centred(c: &Call, nth: usize, axis: i64) -> Result<Tensor> {
    let (codes, element) = (c.tensor(nth)?, if c.flag("as_float") { Element::FLOAT } else { Element::INT32 });
    c.gives(element);
    compute(c.name, element.dtype(), [&codes, &parameter(c, nth + 2, &codes, axis)?], &|[code, zero]| code - zero)
}

/// The second input as blocks of `[out, in]` and their remainder, if the import has made it so.
fn packed(c: &Call) -> Result<Option<(Tensor, f32)>> {
    match c.value(1)? {
        Value::List(parts) if parts.len() == 2 && parts[1].is_on(c.host) => {
            Ok(Some((c.placed(&parts[0])?, Array::of(parts[1].tensor()?.0)?.floats().iter().sum())))
        }
        _ => Ok(None),
    }
}

/// Floats times the codes of the second input less a zero point, which is the nth.
fn times_codes(c: &Call, x: &Tensor, nth: usize) -> Result<Tensor> {
    let Some((weight, offset)) = packed(c)? else {
        let codes = c.tensor(1)?;
        return x.matmul(&floats(c.name, [&codes, &parameter(c, nth, &codes, -1)?], &|[code, zero]| code - zero)?);
    };
    let product = x.linear(&weight, None)?;
    if c.known_float(nth)?.or((!c.has_input(nth)).then_some(0.0)) == Some(offset) {
        return Ok(product);
    }
    let terms = [&product, &parameter(c, nth, &product, -1)?, &x.sum(&[-1], true)?];
    floats(c.name, terms, &|[product, zero, sum]| product - (zero - offset) * sum)
}

fn integer_product(c: &Call) -> Result<Tensor> {
    let x = centred(c, 0, -2)?;
    if c.flag("as_float") { times_codes(c, &x, 3) } else { x.matmul(&centred(c, 1, -1)?) }
}

/// An integer bias has the scale of a product of the first and the fourth input.
fn bias(c: &Call, nth: usize) -> Result<Option<Tensor>> {
    c.optional(nth)?.map(|bias| bias.mul(&c.tensor(1)?.mul(&c.tensor(4)?)?)).transpose()
}

fn linear_conv(c: &Call) -> Result<Tensor> {
    requantized(c, &conv(c, &real(c, 0, 0)?, &real(c, 3, 0)?, bias(c, 8)?)?, 6)
}

fn gemm(c: &Call) -> Result<Tensor> {
    let (a, b) = (real(c, 0, 0)?, real(c, 3, if c.flag("transB") { 0 } else { 1 })?);
    let [a, b] = [(a, "transA"), (b, "transB")].map(|(x, flag)| turned(c, x, flag));
    let y = times(plus(a?.matmul(&b?)?, bias(c, 6)?)?, c.float("alpha", 1.0))?;
    c.gives(Element::FLOAT);
    if c.has_input(7) { requantized(c, &y, 7) } else { Ok(y) }
}

fn global_pool(c: &Call) -> Result<Tensor> {
    let x = real(c, 0, 0)?;
    let axes: Vec<_> = (2..x.rank() as isize).map(|axis| axis - isize::from(c.flag("channels_last"))).collect();
    requantized(c, &x.mean(&axes, true)?, 3)
}

fn concat(c: &Call) -> Result<Tensor> {
    let parts = (2..c.values().count()).step_by(3).map(|nth| real(c, nth, 0)).collect::<Result<Vec<_>>>()?;
    requantized(c, &c.rt.concat(&parts, signed(c.int("axis", 0)))?, 0)
}

fn dynamic_product(c: &Call) -> Result<Tensor> {
    let [codes, scale, zero] = dynamic(c)?;
    c.gives(Element::FLOAT);
    let product = times_codes(c, &floats(c.name, [&codes, &zero], &|[code, zero]| code - zero)?, 3)?;
    plus(product.mul(&scale)?.mul(&parameter(c, 2, &product, -1)?)?, c.optional(4)?)
}

/// The scales come last, since whole numbers are exact in any kernel.
fn scaled_product(c: &Call) -> Result<Tensor> {
    let codes = c.tensor(0)?;
    let product =
        times_codes(c, &floats(c.name, [&codes, &parameter(c, 4, &codes, -2)?], &|[code, zero]| code - zero)?, 5)?;
    c.gives(c.element(2)?);
    plus(product.mul(&parameter(c, 2, &product, -2)?)?.mul(&parameter(c, 3, &product, -1)?)?, c.optional(6)?)
}

/// The codes that the bytes of each row hold, from the low bits up.
fn unpacked(c: &Call, bytes: &Tensor, bits: usize) -> Result<Tensor> {
    ensure!(matches!(bits, 2 | 4 | 8), Unsupported, "bits must be 2, 4 or 8, not {bits}");
    let (last, spread) = (axis_of(bytes, -1)? + 1, [bytes.shape(), &[8 / bits]].concat());
    let code = Expr::Input(0).cast(DType::I32).combine(Binary::ShiftRight, Expr::Coordinate(last) * bits as i64);
    bytes
        .raised(last)
        .broadcast(c.name, &spread)?
        .map(c.name, &[], code.combine(Binary::And, (1 << bits) - 1), DType::I32)?
        .flatten(-2, -1)
}

fn few_bits_product(c: &Call) -> Result<Tensor> {
    if let Some((weight, factor)) = packed(c)? {
        return plus(times(c.tensor(0)?.linear(&weight, None)?, factor)?, c.optional(5)?);
    }
    ensure!(!c.has_input(4), Unsupported, "the input g_idx is not supported");
    let (shape, bits, block_len) =
        ([c.count("N", 0)?, c.count("K", 0)?], c.count("bits", 4)?, c.count("block_size", 0)?);
    let rows = |x: Tensor| x.reshape_to_fit(&[shape[0] as isize, -1]);
    let codes = unpacked(c, &rows(c.tensor(1)?)?, bits)?.narrow(1, 0, shape[1])?;
    let zero = match c.optional(3)?.map(rows).transpose()? {
        Some(points) => by_blocks(
            c,
            &if points.dtype().is_float() { points } else { unpacked(c, &points, bits)? },
            &shape,
            1,
            block_len,
        )?,
        None => c.rt.scalar(f64::from(1 << (bits - 1)), DType::I32)?,
    };
    let weight = decoded(c, &codes, &by_blocks(c, &rows(c.tensor(2)?)?, &shape, 1, block_len)?, &zero)?;
    c.tensor(0)?.linear(&weight, c.optional(5)?.as_ref())
}

fn gather_blocks(c: &Call) -> Result<Tensor> {
    let (data, bits, is_packed) = (c.tensor(0)?, c.count("bits", 4)?, c.element(0)? == Element::UINT8);
    let (along, across) = (axis_of(&data, c.int("gather_axis", 0))?, axis_of(&data, c.int("quantize_axis", 1))?);
    ensure!(along < across, Unsupported, "gather_axis must come before quantize_axis");
    let chosen = |x: &Tensor| gather(c, x, 1, along as i64);
    let codes_of = |x: &Tensor| if is_packed { unpacked(c, &chosen(x)?, bits) } else { chosen(x) };
    let codes = codes_of(&data)?;
    let spread = |each: &Tensor| {
        by_blocks(c, each, codes.shape(), codes.rank() - (data.rank() - across), c.count("block_size", 128)?)
    };
    let middle = if is_packed { 1 << (bits - 1) } else { 0 };
    let zero =
        c.optional(3)?.map_or_else(|| c.rt.scalar(middle.into(), DType::I32), |points| spread(&codes_of(&points)?))?;
    c.gives(c.element(2)?);
    decoded(c, &codes, &spread(&chosen(&c.tensor(2)?)?)?, &zero)
}
