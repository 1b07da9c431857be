// Adds up the parts of a sum that several workgroups shared.

fn $value(i: u32) -> f32 {
    var sum = 0.0;
#for split in SPLITS
    sum += $parts($split * $len + i);
#end
    return sum;
}

#if VEC4S
fn $value4(i: u32) -> vec4f {
    var sum = vec4f();
#for split in SPLITS
    sum += $parts4($split * $len + i);
#end
    return sum;
}
#end
