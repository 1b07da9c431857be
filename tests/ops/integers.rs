//! Whole integers against Rust's own wrapping arithmetic, on the bits that the reference's f64 cannot hold.

use crate::array::noise;
use crate::{open, portable};
use weftml::{DType, Runtime, Tensor};

const EDGES: [i64; 12] =
    [0, 1, -1, 7, -3, i64::MAX, i64::MIN, i64::MIN + 1, 1 << 31, (1 << 32) - 1, -(1 << 32), (1 << 53) + 1];

/// The edges, then random values of every length in bits.
fn values() -> Vec<i64> {
    let bits = |i| (0..3).fold(0i64, |bits, seed| bits << 24 | (noise(seed, i) * f64::from(1 << 24)) as i64);
    EDGES.into_iter().chain((0..32).map(|i| bits(i) >> (2 * i))).collect()
}

fn floor_divide(a: i64, b: i64) -> i64 {
    a.wrapping_div(b) - i64::from(a.wrapping_rem(b) != 0 && (a < 0) != (b < 0))
}

fn upload(rt: &Runtime, values: &[i64], shape: &[usize]) -> Tensor {
    rt.tensor(values, shape).unwrap()
}

async fn read(tensor: weftml::Result<Tensor>) -> Vec<i64> {
    tensor.unwrap().cast(DType::I64).unwrap().read().await.unwrap()
}

backend_test! {
    async fn every_pair_of_i64_values_combines_as_in_rust() {
        let (rt, left) = (open(portable).await, values());
        let right: Vec<i64> = left.iter().copied().filter(|&value| value != 0).collect();
        let (a, b) = (upload(&rt, &left, &[left.len(), 1]), upload(&rt, &right, &[right.len()]));
        type Expected = fn(i64, i64) -> i64;
        let ops: [(_, _, Expected); 9] = [
            ("add", a.add(&b), i64::wrapping_add),
            ("sub", a.sub(&b), i64::wrapping_sub),
            ("mul", a.mul(&b), i64::wrapping_mul),
            ("floorDivide", a.floor_divide(&b), floor_divide),
            ("remainder", a.remainder(&b), |a, b| a.wrapping_sub(floor_divide(a, b).wrapping_mul(b))),
            ("minimum", a.minimum(&b), i64::min),
            ("maximum", a.maximum(&b), i64::max),
            ("lt", a.lt(&b), |a, b| i64::from(a < b)),
            ("eq", a.eq(&b), |a, b| i64::from(a == b)),
        ];
        for (name, result, expected) in ops {
            let pairs = left.iter().flat_map(|&a| right.iter().map(move |&b| (a, b)));
            for ((a, b), found) in pairs.zip(read(result).await) {
                assert_eq!(found, expected(a, b), "{name}({a}, {b})");
            }
        }
    }

    async fn i64_values_keep_every_bit_through_reductions_sorts_and_products() {
        let (rt, values) = (open(portable).await, values());
        let x = upload(&rt, &values, &[values.len()]);
        let sums = values.iter().scan(0i64, |sum, &value| {
            *sum = sum.wrapping_add(value);
            Some(*sum)
        });
        let mut sorted = values.clone();
        sorted.sort();
        assert_eq!(read(x.cumsum(0)).await, sums.collect::<Vec<_>>());
        assert_eq!(read(x.sort(false).map(|it| it.values)).await, sorted);
        assert_eq!(read(x.matmul(&x)).await, [values.iter().fold(0i64, |sum, &it| sum.wrapping_add(it.wrapping_mul(it)))]);
        assert_eq!(read(x.abs()).await, values.iter().map(|it| it.wrapping_abs()).collect::<Vec<_>>());
    }

    async fn an_i64_casts_to_its_low_bits_or_to_the_nearest_float() {
        let (rt, values) = (open(portable).await, values());
        let x = upload(&rt, &values, &[values.len()]);
        let each = |cast: fn(i64) -> i64| values.iter().copied().map(cast).collect::<Vec<_>>();
        assert_eq!(read(x.cast(DType::U8)).await, each(|it| i64::from(it as u8)));
        assert_eq!(read(x.cast(DType::I8)).await, each(|it| i64::from(it as i8)));
        assert_eq!(read(x.cast(DType::U32)).await, each(|it| i64::from(it as u32)));
        assert_eq!(read(x.cast(DType::I32)).await, each(|it| i64::from(it as i32)));
        let floats = x.cast(DType::F32).unwrap().read::<f32>().await.unwrap();
        assert_eq!(floats, values.iter().map(|&it| it as f32).collect::<Vec<_>>());
        let floats = x.cast(DType::U32).unwrap().cast(DType::F32).unwrap().read::<f32>().await.unwrap();
        assert_eq!(floats, values.iter().map(|&it| it as u32 as f32).collect::<Vec<_>>());
    }
}
