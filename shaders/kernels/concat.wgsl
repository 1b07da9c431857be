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

#if VEC4S
fn $value4(i: u32) -> $T4 {
    let outer = i / $span;
    let inner = i % $span;
    var start = 0u;
#for p in PARTS
    if inner < $end$p {
        return $part${p}4(outer * ($end$p - start) + inner - start);
    }
    start = $end$p;
#end
    return $T4();
}
#end
