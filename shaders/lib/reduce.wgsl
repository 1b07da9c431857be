// Reductions over a workgroup, for every thread. They need uniform control flow.
// Their memory is scalars, not `scratch`: a workgroup starts later the more it has, and 1 KiB is little enough to bundle.

var<workgroup> $partials: array<f32, $THREADS + 16>;

fn $reduce(value: f32, largest: bool, lane: u32) -> f32 {
    $partials[lane] = value;
    workgroupBarrier();
    if lane < 16 {
        var part = value;
        for (var other = lane + 16; other < $THREADS; other += 16) {
            part = select(part + $partials[other], max(part, $partials[other]), largest);
        }
        $partials[$THREADS + lane] = part;
    }
    workgroupBarrier();
    var total = $partials[$THREADS];
    for (var other = $THREADS + 1u; other < $THREADS + 16; other++) {
        total = select(total + $partials[other], max(total, $partials[other]), largest);
    }
    return total;
}

fn $sum_all(value: f32, lane: u32) -> f32 {
    return $reduce(value, false, lane);
}

fn $max_all(value: f32, lane: u32) -> f32 {
    return $reduce(value, true, lane);
}
