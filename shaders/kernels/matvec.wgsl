// A workgroup is TEAMS teams of LANES threads. A team sums ROWS rows, and neighbouring threads take neighbouring
// columns, so that loads of the weights are coalesced.

var<private> $squares: f32;

fn $present(values: vec4f, column: u32) -> vec4f {
#if RAGGED
    return select(vec4f(), values, lanes_before(column, $WIDTH));
#else
    return values;
#end
}

// `counted` is set in exactly one of the threads that load a quad.
fn $activations(starts: vec2u, column: u32, counted: bool) -> vec4f {
    var x = $present($x_quad_at(starts.x, column), column);
#if NORM
    $squares += select(0, dot(x, x), counted);
#end
#if GAIN
    x *= $present($gain_quad_at(starts.y, column), column);
#end
    return x;
}

#if BLOCKS
// A thread takes a chunk of 32 columns a round. Loading so many activations for itself would touch a cache line for
// each thread, so the workgroup stages them, with a spare quad after each chunk to keep chunks in different banks.
fn $products(starts: vec2u, rows: vec4u, lane: u32) -> vec4f {
    let member = lane % $LANES;
    var sums = vec4f();
#for r in ROWS
    let row$r = $w_row($w_start(rows[$r] * $WIDTH));
#end
    for (var first = 0u; first < $WIDTH / 32; first += $LANES) {
#for n in STAGINGS
        let quad$n = lane + $n * $THREADS;
        let wanted$n = quad$n < $LANES * 8 && first * 8 + quad$n < $WIDTH / 4;
        let staged$n = $activations(starts, min(first * 32 + quad$n * 4, $WIDTH - 4), wanted$n);
#end
#for h in 2
#for r in ROWS
        let run${r}_$h = $w_run(row$r, min(first + member, $WIDTH / 32 - 1), $h);
#end
#end
#for n in STAGINGS
        if wanted$n {
            scratch[quad$n + quad$n / 8] = staged$n;
        }
#end
        workgroupBarrier();
        if first + member < $WIDTH / 32 {
#for h in 2
            let at$h = member * 9 + $h * 4;
            let x$h = mat4x4(scratch[at$h], scratch[at$h + 1], scratch[at$h + 2], scratch[at$h + 3]);
            let x_sum$h = sum_lanes((x$h[0] + x$h[1]) + (x$h[2] + x$h[3]));
#for r in ROWS
            sums[$r] += run${r}_$h.scale * dot_codes(run${r}_$h.codes, x$h) + run${r}_$h.bias * x_sum$h;
#end
#end
        }
        workgroupBarrier();
    }
    return sums;
}
#else
fn $products(starts: vec2u, rows: vec4u, lane: u32) -> vec4f {
    var sums = vec4f();
#for r in ROWS
    let row$r = $w_start(rows[$r] * $WIDTH);
#end
    for (var column = lane % $LANES * 4; column < $WIDTH; column += $LANES * 4) {
        let x = $activations(starts, column, lane < $LANES);
#for r in ROWS
        sums[$r] += dot(x, $present($w_quad_at(row$r, column), column));
#end
    }
    return sums;
}
#end

fn $main(group: u32, lane: u32) {
    let token = group / $row_groups;
    let first_output = (group - token * $row_groups) * $TEAMS * $ROWS;
    var starts = vec2($x_start(token * $WIDTH), 0);
#if GAIN
    starts.y = $gain_start(token * $WIDTH);
#end
    let rows = min(first_output + lane / $LANES * $ROWS + vec4u(0, 1, 2, 3), vec4($outputs - 1));
#if EXPERTS
    let expert = $ids(token);
    let stacked = rows + u32(expert) * $outputs - $first_row;
    let held = (stacked < vec4($held_rows)) & vec4($check_index(expert, $experts));
    var sums = select(vec4f(), $products(starts, select(vec4u(), stacked, held), lane), held);
#else
    var sums = $products(starts, rows, lane);
#end

    // The first PARTS threads of a team gather its sums, and then one thread an output gathers theirs.
    scratch[lane] = sums;
#if NORM
    scratch[$THREADS + lane] = vec4($squares);
#end
    workgroupBarrier();
    const PARTS = min($LANES, 8);
    if lane % $LANES < PARTS {
        for (var step = PARTS; step < $LANES; step += PARTS) {
            if lane % $LANES + u32(step) < $LANES {
                sums += scratch[lane + u32(step)];
#if NORM
                $squares += scratch[$THREADS + lane + u32(step)].x;
#end
            }
        }
        scratch[lane] = sums;
#if NORM
        scratch[$THREADS + lane] = vec4($squares);
#end
    }
    workgroupBarrier();
    if lane < $TEAMS * $ROWS && first_output + lane < $outputs {
        var total = 0.0;
        for (var part = 0u; part < PARTS; part++) {
            total += scratch[lane / $ROWS * $LANES + part][lane % $ROWS];
        }
#if NORM
        var squares = 0.0;
        for (var part = 0u; part < PARTS * $TEAMS; part++) {
            squares += scratch[$THREADS + part / PARTS * $LANES + part % PARTS].x;
        }
        total *= inverseSqrt(squares / $WIDTH + $eps);
#end
        $store(token * $outputs + first_output + lane, total);
    }
}
