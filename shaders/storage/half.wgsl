// f16 and bf16: two elements a word, with no need for the shader-f16 feature.

#if BF16
fn $widen(word: u32) -> vec2f { return bitcast<vec2f>(vec2(word << 16, word & 0xffff0000u)); }
fn $narrow(values: vec4f) -> vec4u { return bf16_bits(values); }
#else
fn $widen(word: u32) -> vec2f { return unpack2x16float(word); }
fn $narrow(values: vec4f) -> vec4u { return f16_bits(values); }
#end

#if LOAD
#if FOUR
fn $access(at: u32) -> vec4f {
    let bits = $pair(at / 2);
    return vec4($widen(bits.x), $widen(bits.y));
}
#else
fn $access(at: u32) -> f32 { return $widen($word(at / 2) >> (at % 2 * 16)).x; }
#end
#elif FOUR
fn $access(at: u32, values: vec4f) {
    let bits = $narrow(values);
    $set_pair(at / 2, bits.xz | (bits.yw << vec2u(16)));
}
#else
fn $access(at: u32, value: f32) {
    let shift = at % 2 * 16;
    $set_bits(at / 2, 0xffffu << shift, $narrow(vec4(value)).x << shift);
}
#end
