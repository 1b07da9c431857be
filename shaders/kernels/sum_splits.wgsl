// Adds up the parts of a sum that several workgroups shared: at most LOADS, with no branch so that the loads overlap.

fn $value(i: u32) -> f32 {
    var sum = 0.0;
#for n in LOADS
    sum += select(0, $parts(min($n, $splits - 1) * $len + i), $n < $splits);
#end
    return sum;
}

#if VEC4S
fn $value4(i: u32) -> vec4f {
    var sum = vec4f();
#for n in LOADS
    sum += select(vec4f(), $parts4(min($n, $splits - 1) * $len + i), $n < $splits);
#end
    return sum;
}
#end
