// What every block type decodes to: 16 weights, each a byte of `codes` times `scale` plus `bias`.
struct Run {
    codes: vec4u,
    scale: f32,
    bias: f32,
}

fn run_vec4(run: Run, vector: u32) -> vec4f {
    return vec4f(split_bytes(run.codes[vector])) * run.scale + run.bias;
}

fn add_products(sum: f32, codes: u32, x: vec4f) -> f32 {
    let bytes = vec4f(split_bytes(codes));
    return fma(bytes.w, x.w, fma(bytes.z, x.z, fma(bytes.y, x.y, fma(bytes.x, x.x, sum))));
}
