// Adds up the parts of a sum that several workgroups shared.

fn $value(i: u32) -> f32 {
    var sum = 0.0;
#for split in SPLITS
    sum += $parts($split * $len + i);
#end
    return sum;
}

#if QUADS
fn $value_quad(i: u32) -> vec4f {
    var sum = vec4f();
#for split in SPLITS
    sum += $parts_quad($split * $len + i);
#end
    return sum;
}
#end
