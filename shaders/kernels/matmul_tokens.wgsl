// `x·wᵀ` for TOKENS rows of `x` at a time. A team of LANES threads has four rows of weights to itself, so that each
// weight is decoded once, into a register. In a round each thread takes a run of 16 columns, and the workgroup stages
// those of `x`. A split of the columns has a result of its own.
#include row_store
#include token_tiles

const $TEAMS = $THREADS / $LANES;
const $ROUND = $LANES * 16;
// A spare vec4 after each thread's share keeps the shares in different banks.
const $SHARE = $TOKENS * 4 + 1;

fn $main(group: u32, thread: u32) {
    let lane = thread % $THREADS;
    let member = lane % $LANES;
    let team = lane / $LANES;
    // Neighbouring workgroups share their weights.
    let tile = $tile(group % $tiles, lane);
    let first_output = group / $tiles % $column_tiles * $TEAMS * 4;
    let split = group / $tiles / $column_tiles;
    let end = min((split + 1) * $span, tile.end);
    let rows = $weight_rows(tile, min(first_output + team * 4 + vec4u(0, 1, 2, 3), vec4($width - 1)));
#for c in 4
#if BLOCKS
    let row$c = $w_row($w_start(min(rows[$c], $held_rows - 1) * $depth));
#else
    let row$c = $w_start(min(rows[$c], $held_rows - 1) * $depth);
#end
#end
#for n in STAGINGS
    let slot$n = (lane + $n * $THREADS) / ($ROUND / 4) % $TOKENS;
    let start$n = $x_start(min($token(tile, slot$n), $tokens - 1) * $depth);
#end
#for t in TOKENS
    var sum$t = vec4f();
#end

    for (var first = split * $span; first < end; first += $ROUND) {
#if BLOCKS
        let run = min(first / 16 + member, $depth / 16 - 1);
#for c in 4
        var run$c = $w_run(row$c, run / 2, run % 2);
#end
#end
#for n in STAGINGS
        let column$n = first + lane % ($ROUND / 4) * 4;
        scratch[lane / 4 % $LANES * $SHARE + slot$n * 4 + lane % 4] = $present($x4_at(start$n, $within(column$n)), column$n);
#end
        workgroupBarrier();
        for (var q = 0u; q < 4; q++) {
            let column = first + member * 16 + q * 4;
#for c in 4
#if BLOCKS
            let w$c = $present(run_vec4(run$c, 0), column);
            run$c.codes = run$c.codes.yzwx;
#else
            let w$c = $present($w4_at(row$c, $within(column)), column);
#end
#end
            let weights = transpose(mat4x4(w0, w1, w2, w3));
#for t in TOKENS
            sum$t = add_rows(sum$t, scratch[member * $SHARE + $t * 4 + q % 4], weights);
#end
        }
        workgroupBarrier();
    }

    // The teams' sums pass through `scratch` four tokens at a time, and thread `n` keeps vec4 `n` of the results.
    var totals: array<vec4f, $KEPT>;
#for quarter in QUARTERS
#for t in TOKENS
    if $t / 4 == $quarter {
        scratch[($t % 4 * $LANES + member) * ($TEAMS + 1) + team] = sum$t;
    }
#end
    workgroupBarrier();
#for k in KEPT
    if (lane + $k * $THREADS) / $TEAMS / 4 == $quarter {
        for (var other = 0u; other < $LANES; other++) {
            totals[$k] += scratch[((lane + $k * $THREADS) / $TEAMS % 4 * $LANES + other) * ($TEAMS + 1) + lane % $TEAMS];
        }
    }
#end
    workgroupBarrier();
#end

    let output = first_output + lane % $TEAMS * 4;
    let held = $weight_rows(tile, output + vec4u(0, 1, 2, 3)) < vec4($held_rows);
#for k in KEPT
    let kept$k = (lane + $k * $THREADS) / $TEAMS;
    if kept$k < $TOKENS && $token(tile, kept$k) < $tokens && output < $width {
        $store_in_row(split * $tokens + $token(tile, kept$k), output, select(vec4f(), totals[$k], held));
    }
#end
}

fn $within(column: u32) -> u32 {
    return min(column, $depth - 4);
}

fn $present(values: vec4f, column: u32) -> vec4f {
    return select(vec4f(), values, $RAGGED == 0 || column < $depth);
}
