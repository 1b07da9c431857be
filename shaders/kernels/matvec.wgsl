// A workgroup is TEAMS teams of LANES threads, and a team sums ROWS rows. Neighbouring threads are in different
// teams and on the same columns, so they share their loads of the vector.

var<private> $squares: f32;

fn $present(values: vec4f, column: u32) -> vec4f {
#if RAGGED
    return select(vec4f(), values, lanes_before(column, $WIDTH));
#else
    return values;
#end
}

fn $activations(starts: vec2u, column: u32) -> vec4f {
    var x = $present($x_quad_at(starts.x, column), column);
#if NORM
    $squares += dot(x, x);
#end
#if GAIN
    x *= $present($gain_quad_at(starts.y, column), column);
#end
    return x;
}

fn $main(group: u32, lane: u32) {
    let token = group / $row_groups;
    let first_output = (group - token * $row_groups) * $TEAMS * $ROWS;
    let team = lane % $TEAMS;
    let member = lane / $TEAMS;
    var starts = vec2($x_start(token * $WIDTH), 0);
#if GAIN
    starts.y = $gain_start(token * $WIDTH);
#end

    var rows = min(first_output + team * $ROWS + vec4u(0, 1, 2, 3), vec4($outputs - 1));
#if EXPERTS
    let expert = $ids(token);
    rows += u32(expert) * $outputs - $first_row;
    let held = (rows < vec4($held_rows)) & vec4($check_index(expert, $experts));
    rows = select(vec4u(), rows, held);
#end

    var sums = vec4f();
#if BLOCKS
#for r in ROWS
    let row$r = $w_row($w_start(rows[$r] * $WIDTH));
#end
    for (var chunk = member; chunk < $WIDTH / 32; chunk += $LANES) {
#for h in 2
#for r in ROWS
        let run${r}_$h = $w_run(row$r, chunk, $h);
#end
#end
#for h in 2
        {
#for q in 4
            let x$q = $activations(starts, chunk * 32 + $h * 16 + $q * 4);
#end
            let x = mat4x4(x0, x1, x2, x3);
            let x_sum = sum_lanes((x0 + x1) + (x2 + x3));
#for r in ROWS
            sums[$r] += run${r}_$h.scale * dot_codes(run${r}_$h.codes, x) + run${r}_$h.bias * x_sum;
#end
        }
#end
    }
#else
#for r in ROWS
    let row$r = $w_start(rows[$r] * $WIDTH);
#end
    for (var column = member * 4; column < $WIDTH; column += $LANES * 4) {
        let x = $activations(starts, column);
#for r in ROWS
        sums[$r] += dot(x, $present($w_quad_at(row$r, column), column));
#end
    }
#end
#if EXPERTS
    sums = select(vec4f(), sums, held);
#end

    scratch[lane] = sums;
#if NORM
    scratch[$THREADS + lane] = vec4($squares);
#end
    workgroupBarrier();
#if LANES > 16
    if member < 8 {
        for (var other = lane + 8 * $TEAMS; other < $THREADS; other += 8 * $TEAMS) {
            sums += scratch[other];
#if NORM
            $squares += scratch[$THREADS + other].x;
#end
        }
        scratch[lane] = sums;
#if NORM
        scratch[$THREADS + lane] = vec4($squares);
#end
    }
    workgroupBarrier();
    const PARTS = 8;
#else
    const PARTS = $LANES;
#end

    // One thread an output: there are never fewer lanes than rows.
    if lane < $TEAMS * $ROWS && first_output + lane < $outputs {
        var totals = vec2f();
        for (var part = 0u; part < PARTS; part++) {
            let other = part * $TEAMS + lane / $ROWS;
            totals.x += scratch[other][lane % $ROWS];
#if NORM
            totals.y += scratch[$THREADS + other].x;
#end
        }
#if NORM
        totals.x *= inverseSqrt(totals.y / $WIDTH + $eps);
#end
        $store(token * $outputs + first_output + lane, totals.x);
    }
}
