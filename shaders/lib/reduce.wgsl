// Reductions over a workgroup, for every thread. They need `$THREADS + 16` quads of scratch and uniform control flow.

// Sums, but for the lanes where `largest` is set.
fn $reduce(values: vec4f, largest: vec4<bool>, lane: u32) -> vec4f {
    scratch[lane] = values;
    workgroupBarrier();
    if lane < 16 {
        var part = values;
        for (var other = lane + 16; other < $THREADS; other += 16) {
            part = select(part + scratch[other], max(part, scratch[other]), largest);
        }
        scratch[$THREADS + lane] = part;
    }
    workgroupBarrier();
    var total = scratch[$THREADS];
    for (var other = $THREADS + 1u; other < $THREADS + 16; other++) {
        total = select(total + scratch[other], max(total, scratch[other]), largest);
    }
    return total;
}

fn $sum_all(value: f32, lane: u32) -> f32 {
    return $reduce(vec4(value), vec4(false), lane).x;
}

fn $max_all(value: f32, lane: u32) -> f32 {
    return $reduce(vec4(value), vec4(true), lane).x;
}
