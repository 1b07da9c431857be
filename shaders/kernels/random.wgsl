// Threefry-2x32-20, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3". It needs no wide product.

fn $mix(x: vec2u, bits: u32) -> vec2u {
    let sum = x.x + x.y;
    return vec2(sum, ((x.y << bits) | (x.y >> (32 - bits))) ^ sum);
}

fn $pair(counter: u32) -> vec2<$T> {
    var key = vec3($key(0), $key(1), 0x1bd11bda ^ $key(0) ^ $key(1));
    var x = vec2(counter, $key(2) + $draw) + key.xy;
#for group in 5
    const turns$group = select(vec4u(13, 15, 26, 6), vec4u(17, 29, 16, 24), $group % 2 == 1);
    key = key.yzx;
    x = $mix($mix($mix($mix(x, turns$group[0]), turns$group[1]), turns$group[2]), turns$group[3]);
    x += key.xy + vec2u(0, $group + 1);
#end
#if FLOAT
    let radius = sqrt(max(-2 * log(f32((x.x >> 8) + 1) * 0x1p-24f), 0));
    let angle = f32(bitcast<i32>(x.y)) * (6.283185307179586 / 4294967296.0);
    return radius * vec2(cos(angle), sin(angle));
#else
    return x;
#end
}

fn $value(i: u32) -> $T {
    return $pair(i / 2)[i % 2];
}

fn $value4(i: u32) -> $T4 {
    return vec4($pair(i / 2), $pair(i / 2 + 1));
}
