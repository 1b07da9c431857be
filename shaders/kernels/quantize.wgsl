// One thread a block, writing the planes of a stored row. A row has an even count of `$slots`, so that the two
// blocks whose f16 scales share a word are in neighbouring threads.
#include encode

fn $main(group: u32, lane: u32) {
    let row = (group * $THREADS + lane) / $slots;
    let index = (group * $THREADS + lane) % $slots;
    let is_real = row < $rows && index < $blocks;
    let first_word = row * $row_words;
    var block: $Block;
    if is_real {
        let start = $x_start(row * $blocks * 32);
        var values = array<vec4f, 8>();
        for (var q = 0u; q < 8; q++) {
            values[q] = $x4_at(start, index * 32 + q * 4);
        }
        block = $encode(values);
#if BITS == 8
        $store4(first_word + index * 8, bitcast<vec4i>(block.codes[0]));
        $store4(first_word + index * 8 + 4, bitcast<vec4i>(block.codes[1]));
#else
        let nibbles = (block.codes[0] & vec4(0x0f0f0f0fu)) | ((block.codes[1] & vec4(0x0f0f0f0fu)) << vec4u(4));
        $store4(first_word + index * 4, bitcast<vec4i>(nibbles));
#end
#if BITS == 5
        let fifth_bits = $fifth_bits(block.codes[0]) | ($fifth_bits(block.codes[1]) << 16);
        $store(first_word + $blocks * 4 + index, bitcast<i32>(fifth_bits));
#end
    }

    // The codes of a block take BITS words.
    let scales = first_word + $blocks * $BITS;
#if AFFINE
    if is_real {
        $store(scales + index, bitcast<i32>(block.scales));
    }
#else
    scratch[lane] = vec4(f32(block.scales));
    workgroupBarrier();
    if is_real && index % 2 == 0 {
        $store(scales + index / 2, bitcast<i32>(block.scales | (u32(scratch[lane + 1].x) << 16)));
    }
#end
}

#if BITS == 5
fn $fifth_bits(codes: vec4u) -> u32 {
    let nibbles = (((codes >> vec4u(4)) & vec4(0x01010101u)) * 0x10204080u) >> vec4u(28);
    return nibbles.x | (nibbles.y << 4) | (nibbles.z << 8) | (nibbles.w << 12);
}
#end
