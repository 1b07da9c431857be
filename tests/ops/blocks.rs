//! Block types on the CPU. Operands are drawn from blocks that libggml dequantised, so their values are ggml's.

use crate::array::{Array, noise};
use half::f16;
use weftml::DType;

/// For each block type in the order of `DType::ALL`: blocks for this many weights, then the weights as f32.
const POOL: &[u8] = include_bytes!("../fixtures/blocks.bin");
const POOL_WEIGHTS: usize = 1024;

fn pool(dtype: DType) -> (&'static [u8], &'static [u8]) {
    let block_bytes = |dtype: &DType| dtype.file_row_bytes(POOL_WEIGHTS) as usize;
    let earlier = DType::ALL.iter().filter(|other| other.is_quantized()).take_while(|other| **other != dtype);
    let start: usize = earlier.map(|other| block_bytes(other) + 4 * POOL_WEIGHTS).sum();
    POOL[start..][..block_bytes(&dtype) + 4 * POOL_WEIGHTS].split_at(block_bytes(&dtype))
}

pub fn sample(shape: &[usize], dtype: DType, seed: usize) -> Array {
    let (pool_blocks, pool_values) = pool(dtype);
    let pool_values = Array::from_bytes(&[POOL_WEIGHTS], DType::F32, pool_values).values;
    let (len, size) = (dtype.block_len(), dtype.block_bytes());
    let (mut blocks, mut values) = (Vec::new(), Vec::new());
    for i in 0..shape.iter().product::<usize>() / len {
        let pick = (noise(seed, i) * (POOL_WEIGHTS / len) as f64) as usize;
        blocks.extend_from_slice(&pool_blocks[pick * size..][..size]);
        values.extend_from_slice(&pool_values[pick * len..][..len]);
    }
    Array { blocks, ..Array::new(shape, dtype, values) }
}

const IQ4_LEVELS: [f32; 16] =
    [-127., -104., -83., -65., -49., -35., -22., -10., 1., 13., 25., 38., 53., 69., 89., 113.];

fn inverse(scale: f32) -> f32 {
    if scale == 0.0 { 0.0 } else { 1.0 / scale }
}

/// One block's scale, its minimum if the type has one, its codes and the level of each code.
fn quantize_block(dtype: DType, x: &[f32]) -> (f32, Option<f32>, Vec<u8>, Vec<f32>) {
    let peak = x.iter().fold(0f32, |peak, &value| if value.abs() > peak.abs() { value } else { peak });
    let top = if matches!(dtype, DType::Q5_0 | DType::Q5_1) { 31 } else { 15 };
    let codes = |code: &dyn Fn(f32) -> u8| x.iter().map(|&value| code(value)).collect::<Vec<u8>>();
    let levels = |codes: &[u8], level: &dyn Fn(u8) -> f32| codes.iter().map(|&code| level(code)).collect::<Vec<f32>>();
    match dtype {
        DType::Q8_0 => {
            let scale = peak.abs() / 127.0;
            let codes = codes(&|value| (value * inverse(scale)).round() as i8 as u8);
            (scale, None, codes.clone(), levels(&codes, &|code| f32::from(code as i8)))
        }
        DType::Q4_0 | DType::Q5_0 => {
            let zero = f32::from(top / 2 + 1);
            let scale = peak / -zero;
            let codes = codes(&|value| ((value * inverse(scale) + (zero + 0.5)) as u8).min(top));
            (scale, None, codes.clone(), levels(&codes, &|code| f32::from(code) - zero))
        }
        DType::Q4_1 | DType::Q5_1 => {
            let low = x.iter().copied().fold(f32::MAX, f32::min);
            let scale = (x.iter().copied().fold(f32::MIN, f32::max) - low) / f32::from(top);
            let codes = codes(&|value| (((value - low) * inverse(scale) + 0.5) as u8).min(top));
            (scale, Some(low), codes.clone(), levels(&codes, &f32::from))
        }
        DType::IQ4_NL if peak.abs() < 1e-15 => (0.0, None, vec![0; 32], vec![0.0; 32]),
        DType::IQ4_NL => {
            let nearest = |x: f32| IQ4_LEVELS.windows(2).filter(|pair| x >= (pair[0] + pair[1]) / 2.0).count() as u8;
            let codes = codes(&|value| nearest(value * inverse(peak / IQ4_LEVELS[0])));
            let levels = levels(&codes, &|code| IQ4_LEVELS[usize::from(code)]);
            let fit: f32 = x.iter().zip(&levels).map(|(x, q)| x * x * q * x).sum();
            (fit / x.iter().zip(&levels).map(|(x, q)| x * x * q * q).sum::<f32>(), None, codes, levels)
        }
        _ => panic!("no quantiser for {dtype}"),
    }
}

pub fn quantize(array: &Array, dtype: DType) -> Array {
    let (mut blocks, mut values) = (Vec::new(), Vec::new());
    for block in array.values.chunks(32) {
        let block: Vec<f32> = block.iter().map(|&value| value as f32).collect();
        let (scale, low, codes, levels) = quantize_block(dtype, &block);
        let (scale, low) = (f16::from_f32(scale), low.map(f16::from_f32));
        blocks.extend([Some(scale), low].into_iter().flatten().flat_map(f16::to_le_bytes));
        if matches!(dtype, DType::Q5_0 | DType::Q5_1) {
            blocks.extend((0..32).map(|i| u32::from(codes[i] >> 4) << i).sum::<u32>().to_le_bytes());
        }
        match dtype {
            DType::Q8_0 => blocks.extend(codes),
            _ => blocks.extend((0..16).map(|i| codes[i] & 15 | codes[i + 16] << 4)),
        }
        values.extend(levels.iter().map(|level| f64::from(level * scale.to_f32() + low.map_or(0.0, f16::to_f32))));
    }
    Array { blocks, ..Array::new(&array.shape, dtype, values) }
}
