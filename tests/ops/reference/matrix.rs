use super::Call;
use crate::array::{Array, broadcast_shape, each_index};
use weftml::DType;

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The row that holds `index`, which leaves out the last axis.
pub fn row<'a>(x: &'a Array, index: &[usize]) -> &'a [f64] {
    &x.values[x.position(&[index, &[0]].concat())..][..x.size(-1)]
}

fn batch_shape(a: &Array, b: &Array) -> Vec<usize> {
    broadcast_shape(&[&a.shape[..a.rank() - 2], &b.shape[..b.rank() - 2]])
}

fn matmul(a: &Array, b: &Array, dtype: DType) -> Array {
    if a.rank() == 1 || b.rank() == 1 {
        let mut product = match a.rank() {
            1 => matmul(&a.reshape(&[1, a.shape[0]]), b, dtype),
            _ => matmul(a, &b.reshape(&[b.shape[0], 1]), dtype),
        };
        product.shape.remove(product.rank() - if a.rank() == 1 && b.rank() > 1 { 2 } else { 1 });
        return product;
    }
    let (batch, columns) = (batch_shape(a, b), b.transpose(b.axis(-2), b.axis(-1)));
    Array::from_fn(&[&batch[..], &[a.size(-2), b.size(-1)]].concat(), dtype, |i| {
        let last = i.len() - 1;
        dot(row(a, &i[..last]), row(&columns, &[&i[..last - 1], &[i[last]]].concat()))
    })
}

fn solve_triangular(call: &Call) -> Array {
    let (a, b, size) = (&call[0], &call[1], call[0].size(-1));
    let batch = batch_shape(a, b);
    let mut x = Array::from_fn(&[&batch[..], &[size, b.size(-1)]].concat(), call.float_type(), |_| 0.0);
    let rows: Vec<usize> = if call.flag("upper") { (0..size).rev().collect() } else { (0..size).collect() };
    each_index(&[&batch[..], &[b.size(-1)]].concat(), |i| {
        let (&column, batch) = i.split_last().unwrap();
        let at = |row: usize, column: usize| [batch, &[row, column]].concat();
        for (solved, &row) in rows.iter().enumerate() {
            let known: f64 = rows[..solved].iter().map(|&j| a.at(&at(row, j)) * x.at(&at(j, column))).sum();
            let diagonal = if call.flag("unitriangular") { 1.0 } else { a.at(&at(row, row)) };
            let position = x.position(&at(row, column));
            x.values[position] = (b.at(&at(row, column)) - known) / diagonal;
        }
    });
    x
}

pub fn evaluate(call: &Call) -> Option<Array> {
    let (x, w) = (call.get(0)?, call.get(1)?);
    Some(match call.op.as_str() {
        "matmul" => matmul(x, w, call.number_type()),
        "outer" => Array::from_fn(&[&x.shape[..], &w.shape[..]].concat(), call.number_type(), |i| {
            x.at(&i[..1]) * w.at(&i[1..])
        }),
        "linear" => Array::from_fn(&[&x.shape[..x.rank() - 1], &[w.shape[0]]].concat(), DType::F32, |i| {
            let (token, output) = i.split_at(i.len() - 1);
            dot(row(x, token), row(w, output)) + call.get(2).map_or(0.0, |bias| bias.at(output))
        }),
        "linearExperts" => Array::from_fn(&[&call[2].shape[..], &[w.shape[1]]].concat(), DType::F32, |i| {
            let (slot, output) = i.split_at(i.len() - 1);
            dot(row(x, slot), row(w, &[call[2].at(slot) as usize, output[0]]))
        }),
        "solveTriangular" => solve_triangular(call),
        _ => return None,
    })
}
