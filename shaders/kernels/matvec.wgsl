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

// `counted` is set in exactly one of the threads that load a vec4.
fn $activations(starts: vec2u, column: u32, counted: bool) -> vec4f {
    var x = $present($x4_at(starts.x, column), column);
#if NORM
    $squares += select(0, dot(x, x), counted);
#end
#if GAIN
    x *= $present($gain4_at(starts.y, column), column);
#end
    return x;
}

#if BLOCKS
// How a vec4 of activations is staged, and the sum of a run's weights times four staged vec4s.
#if PACKED
fn $to_stage(x: vec4f) -> vec4u {
    return to_two_terms(x);
}

fn $run_product(run: Run, x: array<vec4u, 4>) -> f32 {
    let x_sum = sum_lanes(bitcast<vec4f>(vec4(x[0].w, x[1].w, x[2].w, x[3].w)));
    var sum = 128 * x_sum;
#for q in 4
    sum += dot_two_terms(run.codes[$q], x[$q]);
#end
    return run.scale * sum + run.bias * x_sum;
}
#else
fn $to_stage(x: vec4f) -> vec4u {
    return bitcast<vec4u>(x);
}

fn $run_product(run: Run, bits: array<vec4u, 4>) -> f32 {
    var sum = 0.0;
#for q in 4
    let x$q = bitcast<vec4f>(bits[$q]);
    sum = add_products(sum, run.codes[$q], x$q);
#end
    return run.scale * sum + run.bias * sum_lanes((x0 + x1) + (x2 + x3));
}
#end

// A thread takes a chunk of 32 columns a round. Loading so many activations for itself would touch a cache line for
// each thread, so the workgroup stages them, with a spare vec4 after each chunk to keep chunks in different banks.
fn $products(starts: vec2u, rows: vec4u, lane: u32) -> vec4f {
    let member = lane % $LANES;
    var sums = vec4f();
#for r in ROWS
    let row$r = $w_row($w_start(rows[$r] * $WIDTH));
#end
    for (var first = 0u; first < $WIDTH / 32; first += $LANES) {
#for n in STAGINGS
        let vector$n = lane + $n * $THREADS;
        let wanted$n = vector$n < $LANES * 8 && first * 8 + vector$n < $WIDTH / 4;
        let staged$n = $activations(starts, min(first * 32 + vector$n * 4, $WIDTH - 4), wanted$n);
#end
#for h in 2
#for r in ROWS
        let run${r}_$h = $w_run(row$r, min(first + member, $WIDTH / 32 - 1), $h);
#end
#end
#for n in STAGINGS
        if wanted$n {
            scratch_bits[vector$n + vector$n / 8] = $to_stage(staged$n);
        }
#end
        workgroupBarrier();
        if first + member < $WIDTH / 32 {
#for h in 2
            let at$h = member * 9 + $h * 4;
            let x$h = array(scratch_bits[at$h], scratch_bits[at$h + 1], scratch_bits[at$h + 2], scratch_bits[at$h + 3]);
#for r in ROWS
            sums[$r] += $run_product(run${r}_$h, x$h);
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
        sums[$r] += dot(x, $present($w4_at(row$r, column), column));
#end
    }
    return sums;
}
#end

fn $publish(sums: vec4f, lane: u32) {
    scratch_bits[lane] = bitcast<vec4u>(sums);
#if NORM
    scratch_bits[$THREADS + lane] = vec4(bitcast<u32>($squares));
#end
}

fn $sums_of(lane: u32) -> vec4f {
    return bitcast<vec4f>(scratch_bits[lane]);
}

fn $squares_of(lane: u32) -> f32 {
    return bitcast<f32>(scratch_bits[$THREADS + lane].x);
}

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
    $publish(sums, lane);
    workgroupBarrier();
    const PARTS = min($LANES, 8);
    if lane % $LANES < PARTS {
        for (var step = PARTS; step < $LANES; step += PARTS) {
            if lane % $LANES + u32(step) < $LANES {
                sums += $sums_of(lane + u32(step));
#if NORM
                $squares += $squares_of(lane + u32(step));
#end
            }
        }
        $publish(sums, lane);
    }
    workgroupBarrier();
    if lane < $TEAMS * $ROWS && first_output + lane < $outputs {
        var total = 0.0;
        for (var part = 0u; part < PARTS; part++) {
            total += $sums_of(lane / $ROWS * $LANES + part)[lane % $ROWS];
        }
#if NORM
        var squares = 0.0;
        for (var part = 0u; part < PARTS * $TEAMS; part++) {
            squares += $squares_of(part / PARTS * $LANES + part % PARTS);
        }
        total *= inverseSqrt(squares / $WIDTH + $eps);
#end
        $store(token * $outputs + first_output + lane, total);
    }
}
