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
#include block_products
#else
fn $products(starts: vec2u, rows: vec4u, lane: u32) -> vec4f {
    var sums = vec4f();
#for r in ROWS
    let row$r = $w_start(rows[$r] * $WIDTH);
#end
    for (var n = 0u; n < ($WIDTH + 4 * $LANES - 1) / (4 * $LANES); n++) {
        let column = (n * $LANES + lane % $LANES) * 4;
        if $WIDTH % (4 * $LANES) > 0 && column >= $WIDTH {
            break;
        }
        let x = $activations(starts, column, lane < $LANES);
#for r in ROWS
        sums[$r] += dot(x, $present($w4_at(row$r, column), column));
#end
    }
    return sums;
}
#end

fn $main(group: u32, thread: u32) {
    let lane = thread % $THREADS;
    let token = select(group / $row_groups, 0, $ONE_TOKEN == 1);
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
    let sums = select(vec4f(), $products(starts, select(vec4u(), stacked, held), lane), held);
#else
    let sums = $products(starts, rows, lane);
#end

    // PARTS threads gather the sums of each team, and then one thread an output gathers theirs. The squares ride along.
    scratch_bits[lane] = bitcast<vec4u>(vec4(sums.xyz, $squares));
    workgroupBarrier();
    if lane < $TEAMS * $PARTS {
        let part = lane % $PARTS;
        let first = lane / $PARTS % $TEAMS * $LANES + part;
        var gathered = vec4f();
#for n in SHARES
        if $n * $PARTS + part < $LANES {
            gathered += bitcast<vec4f>(scratch_bits[first + $n * $PARTS]);
        }
#end
        scratch_bits[first] = bitcast<vec4u>(gathered);
    }
    workgroupBarrier();
    if lane < $TEAMS * $ROWS && first_output + lane < $outputs {
        var total = 0.0;
        var squares = 0.0;
#for part in PARTS
        total += bitcast<f32>(scratch_bits[lane / $ROWS % $TEAMS * $LANES + $part][lane % $ROWS]);
#if NORM
#for team in TEAMS
        squares += bitcast<f32>(scratch_bits[$team * $LANES + $part].w);
#end
#end
#end
#if NORM
        total *= inverseSqrt(squares / $WIDTH + $eps);
#end
        $store(token * $outputs + first_output + lane, total);
    }
}
