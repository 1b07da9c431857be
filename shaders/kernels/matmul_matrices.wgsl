// `x·wᵀ` by subgroup matrices, for TOKENS rows of `x` from `to_halves.wgsl` and one row of `w` for each thread.
// The tile is PATCHES_DOWN by PATCHES_ACROSS patches, each of DOWN by ACROSS matrices and summed by one subgroup.
// A round stages RUNS runs of 16 columns, while the loads for the next are under way.
#include row_store
#include token_tiles

const $PIECES = 2 * $RUNS;
// A run's lines are two vec4s each, with no gap: the tokens', then the weights'. Chromium's bounds check falls back on
// that stride, so any other is no constant to the driver, which then loads one half at a time.
const $RUN_SIZE = 2 * ($TOKENS + $THREADS);
// A strip of the result, one matrix high, passes through `scratch_bits` on its way out.
const $STRIP_LINE = $THREADS / 4 + 1;

#if BLOCKS
// Weights are rounded to f16 after a factor, which this one suits if their `reach` is within these bounds. Any real
// model's is. A tile where it does not is summed again, with a factor for each row.
const $USUAL_FACTORS = vec2(0x1p9f, 0x1p-9f);
const $USUAL_REACH = vec2(0x1p-12f, 127);

var<private> $reach: f32;

fn $weights(row: u32, column: u32, factor: f32) -> array<vec4u, 2> {
    let nth = min(column, $depth - 16) / 16;
    let run = $w_run($w_row(row), nth / 2, nth % 2);
    $reach = max($reach, 128 * abs(run.scale) + abs(run.bias));
    let scaled = Run(run.codes, run.scale * factor, run.bias * factor);
    return array(eight_halves(run_vec4(scaled, 0), run_vec4(scaled, 1)), eight_halves(run_vec4(scaled, 2), run_vec4(scaled, 3)));
}
#else
const $USUAL_FACTORS = vec2f(1);

fn $weights(row: u32, column: u32, factor: f32) -> array<vec4u, 2> {
#for q in 4
    let w$q = select(vec4f(), $w4_at(row, column + $q * 4), lanes_before(column + $q * 4, $depth));
#end
    return array(eight_halves(w0, w1), eight_halves(w2, w3));
}
#end

fn $main(group: u32, thread: u32) {
    let lane = thread % $THREADS;
    // Neighbouring workgroups share their weights.
    let tile = $tile(group % $tiles, lane);
    let first_output = group / $tiles % $column_tiles * $THREADS;
    let split = group / $tiles / $column_tiles;
    let begin = split * $span;
    let end = min(begin + $span, tile.end);
    let row = $w_start(min($weight_rows(tile, vec4(min(first_output + lane, $width - 1))).x, $held_rows - 1) * $depth);
#for n in STAGINGS
    let slot$n = (lane + $n * $THREADS) / $PIECES % $TOKENS;
    let start$n = $x_start(min($token(tile, slot$n), $tokens - 1) * ($words + 4)) + lane % $PIECES * 4;
#end
    let works = $ALL_WORK == 1 || subgroup < $PATCHES_DOWN * $PATCHES_ACROSS;
    let first_left = subgroup / $PATCHES_ACROSS % $PATCHES_DOWN * $DOWN;
    let first_right = subgroup % $PATCHES_ACROSS * $ACROSS;

    var factors = $USUAL_FACTORS;
#for i in DOWN
#for j in ACROSS
    var sums${i}_$j = Sums();
#end
#end
    for (var attempt = 0; attempt < 2; attempt++) {
#for n in STAGINGS
        var x$n = $x4_at(start$n, begin / 2);
#end
#for r in RUNS
        var w$r = $weights(row, begin + $r * 16, factors.x);
#end
        for (var first = begin; first < end; first += 16 * $RUNS) {
#for n in STAGINGS
            scratch_bits[lane % $PIECES / 2 * $RUN_SIZE + 2 * slot$n + lane % 2] = bitcast<vec4u>(x$n);
#end
#for r in RUNS
            scratch_bits[$r * $RUN_SIZE + 2 * ($TOKENS + lane)] = w$r[0];
            scratch_bits[$r * $RUN_SIZE + 2 * ($TOKENS + lane) + 1] = w$r[1];
#end
            workgroupBarrier();
            let next = select(first, first + 16 * $RUNS, first + 16 * $RUNS < end);
#for n in STAGINGS
            x$n = $x4_at(start$n, next / 2);
#end
#for r in RUNS
            w$r = $weights(row, next + $r * 16, factors.x);
#end
            if works {
#for r in RUNS
#for j in ACROSS
                let right${r}_$j = load_right_by_columns($r * $RUN_SIZE + 2 * ($TOKENS + (first_right + $j) * MATRIX_COLUMNS), 2);
#end
#for i in DOWN
                let left${r}_$i = load_left($r * $RUN_SIZE + 2 * (first_left + $i) * MATRIX_ROWS, 2);
#for j in ACROSS
                sums${i}_$j = multiply_add(left${r}_$i, right${r}_$j, sums${i}_$j);
#end
#end
#end
            }
            workgroupBarrier();
        }
#if BLOCKS
        if lane == 0 {
            scratch_bits[0] = vec4u();
        }
        workgroupBarrier();
        if attempt == 0 && $reach != 0 && ($reach < $USUAL_REACH.x || $reach > $USUAL_REACH.y) {
            scratch_bits[0] = vec4u(1);
        }
        if workgroupUniformLoad(&scratch_bits[0]).x == 0 {
            break;
        }
        factors = fitting_factors($reach);
#for i in DOWN
#for j in ACROSS
        sums${i}_$j = Sums();
#end
#end
#else
        break;
#end
    }

    scratch_bits[lane] = vec4(bitcast<u32>(factors.y));
    workgroupBarrier();
    let own = lane % ($THREADS / 4);
    let inverses = bitcast<vec4f>(vec4(scratch_bits[own * 4].x, scratch_bits[own * 4 + 1].x, scratch_bits[own * 4 + 2].x, scratch_bits[own * 4 + 3].x));
    let output = first_output + own * 4;
    let held = $weight_rows(tile, output + vec4u(0, 1, 2, 3)) < vec4($held_rows);
    for (var strip = 0u; strip < $TOKENS / MATRIX_ROWS; strip++) {
        workgroupBarrier();
#for i in DOWN
        if works && strip == first_left + $i {
#for j in ACROSS
            store_sums(sums${i}_$j, (first_right + $j) * MATRIX_COLUMNS / 4, $STRIP_LINE);
#end
        }
#end
        workgroupBarrier();
        for (var n = 0u; n < MATRIX_ROWS / 4; n++) {
            let line = n * 4 + lane / ($THREADS / 4);
            let token = $token(tile, strip * MATRIX_ROWS + line);
            if token < $tokens && output < $width {
                let sums = bitcast<vec4f>(scratch_bits[line * $STRIP_LINE + own]);
                let inverse = bitcast<f32>($x_at($x_start(token * ($words + 4)), $words));
                $store_in_row(split * $tokens + token, output, select(vec4f(), sums * inverses * inverse, held));
            }
        }
    }
}
