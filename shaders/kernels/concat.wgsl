// Each `span` of the result holds one run of every part, in order.

fn $value(i: u32) -> $T {
    let outer = i / $span;
    let inner = i % $span;
    var start = 0u;
#for p in PARTS
    if inner < $end$p {
        return $part$p(outer * ($end$p - start) + inner - start);
    }
    start = $end$p;
#end
    return $T();
}

#if QUADS
fn $value_quad(i: u32) -> vec4<$T> {
    let outer = i / $span;
    let inner = i % $span;
    var start = 0u;
#for p in PARTS
    if inner < $end$p {
        return $part${p}_quad(outer * ($end$p - start) + inner - start);
    }
    start = $end$p;
#end
    return vec4<$T>();
}
#end
