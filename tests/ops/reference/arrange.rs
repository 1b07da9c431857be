//! Ops that move values without changing them, and ops that make tensors.

use super::Call;
use crate::array::{Array, each_index, round_to, with};
use crate::blocks::quantize;
use weftml::DType;

fn convert(x: &Array, dtype: DType) -> Array {
    if dtype.is_quantized() { quantize(x, dtype) } else { x.map(dtype, |value| round_to(dtype, value)) }
}

fn concat(parts: &[Array], axis: usize, dtype: DType) -> Array {
    let sources: Vec<_> = parts.iter().flat_map(|part| (0..part.shape[axis]).map(move |i| (part, i))).collect();
    Array::from_fn(&with(&parts[0].shape, axis, sources.len()), dtype, |i| {
        let (part, position) = sources[i[axis]];
        part.at(&with(i, axis, position))
    })
}

/// The axes before a table's rows are batch axes, which the indices share or broadcast over.
fn get_rows(table: &Array, indices: &Array) -> Array {
    let batch = &table.shape[..table.rank() - 2];
    let leading = if batch.is_empty() { indices.shape.clone() } else { [batch, &[indices.size(-1)]].concat() };
    Array::from_fn(&[&leading[..], &[table.size(-1)]].concat(), DType::F32, |i| {
        let (&column, row) = i.split_last().unwrap();
        table.at(&[&i[..batch.len()], &[indices.at(row) as usize, column]].concat())
    })
}

fn set_rows(table: &Array, indices: &Array, values: &Array) -> Array {
    let (rows, width) = (table.axis(-2), table.size(-1));
    let shape = with(&table.shape, rows, indices.size(-1));
    let limit = if table.dtype == DType::F16 { 65504.0 } else { f64::INFINITY };
    let saturate = |value: f64| if value.is_finite() { value.clamp(-limit, limit) } else { value };
    let values = convert(&Array::from_fn(&shape, values.dtype, |i| saturate(values.at(i))), table.dtype);
    let row_bytes = if table.dtype.is_quantized() { table.dtype.file_row_bytes(width) as usize } else { 0 };
    let (mut table, mut from) = (table.clone(), 0);
    each_index(&shape[..=rows], |i| {
        let to = table.position(&[&i[..rows], &[indices.at(i) as usize, 0]].concat()) / width;
        table.values[to * width..][..width].copy_from_slice(&values.values[from * width..][..width]);
        table.blocks[to * row_bytes..][..row_bytes].copy_from_slice(&values.blocks[from * row_bytes..][..row_bytes]);
        from += 1;
    });
    table
}

fn pad(call: &Call) -> Array {
    let mut x = call[0].clone();
    for (from_end, pair) in call.list("padding").unwrap().chunks(2).enumerate() {
        let axis = x.rank() - 1 - from_end;
        let (size, before) = (x.shape[axis] as isize, pair[0] as isize);
        let len = size + before + pair[1] as isize;
        let pick = |line: &[f64], i: isize| match call.text("mode") {
            _ if (0..size).contains(&i) => line[i as usize],
            Some("reflect") => line[(size - 1 - (size - 1 - i.abs()).abs()) as usize],
            Some("replicate") => line[i.clamp(0, size - 1) as usize],
            Some("circular") => line[i.rem_euclid(size) as usize],
            _ => call.number("value", 0.0),
        };
        x = x.map_lines(axis, len as usize, x.dtype, |line| (0..len).map(|i| pick(line, i - before)).collect());
    }
    x
}

fn create(call: &Call) -> Option<Array> {
    let shape = || call.list("shape").unwrap().iter().map(|&size| size as usize).collect::<Vec<_>>();
    Some(match call.op.as_str() {
        "full" => Array::from_fn(&shape(), call.dtype(DType::F32), |_| call.number("value", 0.0)),
        "arange" => {
            let (start, step) = (call.number("start", 0.0), call.number("step", 1.0));
            let len = ((call.number("end", 0.0) - start) / step).ceil() as usize;
            Array::from_fn(&[len], call.dtype(DType::F32), |i| start + step * i[0] as f64)
        }
        _ => return None,
    })
}

pub fn evaluate(call: &Call) -> Option<Array> {
    let Some(x) = call.get(0) else { return create(call) };
    let parts = || call.inputs.iter().flatten().cloned();
    let like_x = |shape: &[usize], value: &dyn Fn(&[usize]) -> f64| Array::from_fn(shape, x.dtype, value);
    Some(match call.op.as_str() {
        "clone" => x.clone(),
        "cast" => convert(x, call.dtype(DType::F32)),
        "copyFrom" => convert(&Array::from_fn(&x.shape, call[1].dtype, |i| call[1].at(i)), x.dtype),
        "concat" => concat(&parts().collect::<Vec<_>>(), call.axis(0), call.common_type()),
        "stack" => {
            let axis = (call.number("axis", 0.0) as isize).rem_euclid(x.rank() as isize + 1) as usize;
            let shape = [&x.shape[..axis], &[1], &x.shape[axis..]].concat();
            concat(&parts().map(|part| part.reshape(&shape)).collect::<Vec<_>>(), axis, call.common_type())
        }
        "repeat" => {
            let counts = call.list("repeats").unwrap();
            let own = [vec![1; counts.len() - x.rank()], x.shape.clone()].concat();
            let shape: Vec<usize> = own.iter().zip(&counts).map(|(size, &count)| size * count as usize).collect();
            like_x(&shape, &|i| x.at(&i.iter().zip(&own).map(|(i, size)| i % size).collect::<Vec<_>>()))
        }
        "sliceScatter" => like_x(&x.shape, &|i| {
            let (axis, step) = (call.axis(0), call.number("step", 1.0) as usize);
            let start = call.number("start", 0.0) as usize;
            let kept = x.at(i);
            match (0..call[1].shape[axis]).find(|j| start + j * step == i[axis]) {
                Some(j) => call[1].at(&with(i, axis, j)) + if call.flag("accumulate") { kept } else { 0.0 },
                None => kept,
            }
        }),
        "pad" => pad(call),
        "roll" | "flip" => call.list("axes").unwrap().iter().enumerate().fold(x.clone(), |x, (n, &axis)| {
            x.map_lines(x.axis(axis as isize), x.size(axis as isize), x.dtype, |line| {
                let mut line = line.to_vec();
                match (call.list("shifts"), line.len() as f64) {
                    (Some(shifts), len) => line.rotate_right(shifts[n].rem_euclid(len) as usize),
                    (None, _) => line.reverse(),
                }
                line
            })
        }),
        "tril" | "triu" => like_x(&x.shape, &|i| {
            let above = i[x.rank() - 1] as f64 - i[x.rank() - 2] as f64 - call.number("diagonal", 0.0);
            if above == 0.0 || (above > 0.0) == (call.op == "triu") { x.at(i) } else { call.number("fill", 0.0) }
        }),
        "diagEmbed" => like_x(&[&x.shape[..], &[x.size(-1)]].concat(), &|i| {
            if i[x.rank()] == i[x.rank() - 1] { x.at(&i[..x.rank()]) } else { 0.0 }
        }),
        "gather" => like_x(&call[1].shape, &|i| x.at(&with(i, call.axis(-1), call[1].at(i) as usize))),
        "indexSelect" => x.map_lines(call.axis(0), call[1].values.len(), x.dtype, |line| {
            call[1].values.iter().map(|&index| line[index as usize]).collect()
        }),
        "getRows" => get_rows(x, &call[1]),
        "setRows" => set_rows(x, &call[1], &call[2]),
        "addRows" => {
            let rows = get_rows(&call[1], &call[2]);
            Array::from_fn(&x.shape, DType::F32, |i| x.at(i) + rows.at(i))
        }
        _ => return None,
    })
}
