// Attention for many queries by subgroup matrices. Each of PATCHES subgroups holds DOWN matrices' rows of the queries and
// of the result. A row of a matrix cannot be rescaled, so a first pass over the keys finds each row's largest score.
// Scores pass through `scratch_bits`, where a thread turns 16 of one row into weights in place.
#include attention_rules

const $ROWS = $THREADS / 2;
const $PARTS = $TILE_KEYS / 16;
const $SCORE_LINE = $TILE_KEYS / 4 + 1;
// Keys, and then in their place values, follow the scores.
const $TILE = $ROWS * $SCORE_LINE;
const $KEY_LINE = 2 * $KEY_RUNS + 1;
const $VALUE_LINE = 2 * $VALUE_RUNS + 1;
// Weights are at most 1, and keep more of their digits as f16 when scaled up.
const $WEIGHT_FACTOR = 0x1p14f;

fn $stage_keys(start: u32, tile: u32, last: u32, lane: u32) {
#for n in KEY_LOADS
    let key$n = (lane + $n * $THREADS) / (2 * $KEY_RUNS) % $TILE_KEYS;
    let piece$n = (lane + $n * $THREADS) % (2 * $KEY_RUNS);
    let at$n = start + min(tile + key$n, last) * $k_row_stride;
    let first$n = $present($k4_at(at$n, piece$n * 8), piece$n * 8);
    scratch_bits[$TILE + key$n * $KEY_LINE + piece$n] = eight_halves(first$n, $present($k4_at(at$n, piece$n * 8 + 4), piece$n * 8 + 4));
#end
}

fn $stage_values(start: u32, tile: u32, last: u32, lane: u32) {
#for n in VALUE_LOADS
    let key$n = (lane + $n * $THREADS) / (2 * $VALUE_RUNS) % $TILE_KEYS;
    let piece$n = (lane + $n * $THREADS) % (2 * $VALUE_RUNS);
    let at$n = start + min(tile + key$n, last) * $v_row_stride;
    scratch_bits[$TILE + key$n * $VALUE_LINE + piece$n] = eight_halves($v4_at(at$n, piece$n * 8), $v4_at(at$n, piece$n * 8 + 4));
#end
}

// What this thread's partner, which has the other half of its row, gives.
fn $exchange(value: f32, lane: u32) -> f32 {
    scratch_bits[lane] = vec4(bitcast<u32>(value));
    workgroupBarrier();
    let other = bitcast<f32>(scratch_bits[lane ^ $ROWS].x);
    workgroupBarrier();
    return other;
}

fn $main(group: u32, thread: u32) {
    let lane = thread % $THREADS;
    let work = $work(group, $ROWS);
    let row = lane % $ROWS;
    let part = lane / $ROWS;
    let query = $query(work, work.first_row + row);
    let works = $ALL_WORK == 1 || subgroup < $PATCHES;
    let first_row = subgroup % $PATCHES * $DOWN * MATRIX_ROWS;

    var tops = vec4f();
    for (var vector = 0u; vector < $KEY_RUNS * 2; vector++) {
        tops = max(tops, abs($scaled_query(query, (2 * vector + part) * 4)));
    }
    let factors = fitting_factors(max(max_lanes(tops), $exchange(max_lanes(tops), lane)));
#for k in KEY_RUNS
    let column$k = $k * 16 + part * 8;
    scratch_bits[row * 3 + part] = eight_halves($scaled_query(query, column$k) * factors.x, $scaled_query(query, column$k + 4) * factors.x);
    workgroupBarrier();
#for i in DOWN
    let q${i}_$k = load_left((first_row + $i * MATRIX_ROWS) * 3, 3);
#end
    workgroupBarrier();
#end
#for i in DOWN
#for j in VALUES_ACROSS
    var sums${i}_$j = Sums();
#end
#end

    let range = $key_range(work, $ROWS, lane);
    let starts = vec2($k_start($first_key(work) * $KEY_SIZE), $v_start($first_key(work) * $width));
    let last = u32(max(range.y, 1)) - 1;
    let own = row * $SCORE_LINE + part % $PARTS * 4;
    var peak = LOWEST;
    var total = 0.0;
#for weighs in 2
    for (var tile = u32(range.x); tile < u32(range.y); tile += $TILE_KEYS) {
        $stage_keys(starts.x, tile, last, lane);
        workgroupBarrier();
        if works {
#for j in KEYS_ACROSS
#for i in DOWN
            var products${i}_$j = Sums();
#end
#for k in KEY_RUNS
            let keys${j}_$k = load_right_by_columns($TILE + $j * MATRIX_COLUMNS * $KEY_LINE + 2 * $k, $KEY_LINE);
#for i in DOWN
            products${i}_$j = multiply_add(q${i}_$k, keys${j}_$k, products${i}_$j);
#end
#end
#for i in DOWN
            store_sums(products${i}_$j, (first_row + $i * MATRIX_ROWS) * $SCORE_LINE + $j * MATRIX_COLUMNS / 4, $SCORE_LINE);
#end
#end
        }
        workgroupBarrier();
#if weighs
        $stage_values(starts.y, tile, last, lane);
#end
        if part < $PARTS {
#for n in 4
            let products$n = bitcast<vec4f>(scratch_bits[own + $n]) * factors.y;
            let scores$n = $scores(products$n, query, i32(tile + part * 16 + $n * 4) + vec4i(0, 1, 2, 3), range);
#if weighs
            let weights$n = $weights(scores$n, vec4(peak));
            total += sum_lanes(weights$n);
#else
            peak = max(peak, max_lanes(scores$n));
#end
#end
#if weighs
            scratch_bits[own] = eight_halves(weights0 * $WEIGHT_FACTOR, weights1 * $WEIGHT_FACTOR);
            scratch_bits[own + 1] = eight_halves(weights2 * $WEIGHT_FACTOR, weights3 * $WEIGHT_FACTOR);
#end
        }
#if weighs
        workgroupBarrier();
        if works {
            for (var run = 0u; run < $PARTS; run++) {
#for i in DOWN
                let weights$i = load_left((first_row + $i * MATRIX_ROWS) * $SCORE_LINE + run * 4, $SCORE_LINE);
#end
#for j in VALUES_ACROSS
                let values$j = load_right_by_rows($TILE + run * 16 * $VALUE_LINE + $j * MATRIX_COLUMNS / 8, $VALUE_LINE);
#for i in DOWN
                sums${i}_$j = multiply_add(weights$i, values$j, sums${i}_$j);
#end
#end
            }
        }
        workgroupBarrier();
#end
    }
#if !weighs
    workgroupBarrier();
    peak = max(peak, $exchange(peak, lane));
#end
#end
    total += $exchange(total, lane);

    for (var across = 0u; across < $VALUES_ACROSS; across++) {
#for j in VALUES_ACROSS
        if works && across == $j {
#for i in DOWN
            store_sums(sums${i}_$j, (first_row + $i * MATRIX_ROWS) * 5, 5);
#end
        }
#end
        workgroupBarrier();
        for (var n = 0u; n < MATRIX_COLUMNS / 8; n++) {
            let vector = part * MATRIX_COLUMNS / 8 + n;
            let column = across * MATRIX_COLUMNS + vector * 4;
            if work.first_row + row < $tokens * $GROUP && column < $width {
                $finish(work, query, column, bitcast<vec4f>(scratch_bits[row * 5 + vector]) / $WEIGHT_FACTOR, peak, total);
            }
        }
        workgroupBarrier();
    }
}
