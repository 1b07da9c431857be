// Infinities never enter arithmetic, where WGSL leaves their results open.
#include held_line

fn $main(group: u32, lane: u32) {
    let start = $x_start($line(group, lane) * $width);
    var peaks = vec4(LOWEST);
#for q in HELD
    let x$q = $load(start, $places(lane, $q));
    let counts$q = ($places(lane, $q) < vec4($width)) & !is_minus_infinity(x$q);
    peaks = max(peaks, select(peaks, x$q, counts$q));
#end
    let peak = $reduce(max_lanes(peaks), lane, true);

    var sums = vec4f();
#for q in HELD
    let weights$q = select(vec4f(), exp_below(x$q, vec4(peak)), counts$q);
    sums += weights$q;
#end
    // The peak's own weight is 1, so the total is 0 only where the line is all -inf.
    let sum = $reduce(sum_lanes(sums), lane, false);
    let total = select(sum, 1, bitcast<u32>(sum) == 0);

#for q in HELD
#if LOG
    $store_held(group, lane, $places(lane, $q), x$q - peak - log(total));
#else
    $store_held(group, lane, $places(lane, $q), weights$q * (1 / total));
#end
#end
}

fn $finish(line: u32, place: u32, values: vec4f) -> vec4f {
    return values;
}
