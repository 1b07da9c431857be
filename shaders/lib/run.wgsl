// What every block type decodes to: 16 weights, each a signed byte of `codes` times `scale` plus `bias`.
struct Run {
    codes: vec4u,
    scale: f32,
    bias: f32,
}

fn codes_of(word: u32) -> vec4f {
    return vec4f(bitcast<vec4i>(vec4(word) << vec4u(24, 16, 8, 0)) >> vec4u(24));
}

fn run_vec4(run: Run, vector: u32) -> vec4f {
    return codes_of(run.codes[vector]) * run.scale + run.bias;
}

fn add_products(sum: f32, codes: u32, x: vec4f) -> f32 {
    let bytes = codes_of(codes);
    return fma(bytes.w, x.w, fma(bytes.z, x.z, fma(bytes.y, x.y, fma(bytes.x, x.x, sum))));
}

// `sum` plus each of `rows` times its factor.
fn add_rows(sum: vec4f, factors: vec4f, rows: mat4x4f) -> vec4f {
    let half = fma(factors.yyyy, rows[1], fma(factors.xxxx, rows[0], sum));
    return fma(factors.wwww, rows[3], fma(factors.zzzz, rows[2], half));
}
