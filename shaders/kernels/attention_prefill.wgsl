// Flash attention for many queries. A thread keeps QUERIES rows' queries and running sums in registers, and all threads
// read the same staged keys and values. A head too large for that is cut into SLICES, which add up their scores.
#include attention_rules

const $TEAMS = $THREADS / $SLICES;
const $ROWS = $TEAMS * $QUERIES;
const $KEY_LINE = $SLICES * $KEY_SLICE;
const $VALUE_LINE = $SLICES * $VALUE_SLICE;
const $VALUES = $TILE_KEYS * $KEY_LINE;
const $EXCHANGE = $VALUES + $TILE_KEYS * $VALUE_LINE;

// One thread's share of a tile.
struct $Share {
    keys: array<vec4f, $KEY_LOADS>,
    values: array<vec4f, $VALUE_LOADS>,
}

fn $fetch(starts: vec2u, tile: u32, last: u32, lane: u32) -> $Share {
    var share: $Share;
#for n in KEY_LOADS
    let key$n = starts.x + min(tile + (lane + $n * $THREADS) / $KEY_LINE, last) * $k_row_stride;
    let column$n = (lane + $n * $THREADS) % $KEY_LINE * 4;
    share.keys[$n] = $present($k4_at(key$n, column$n), column$n);
#end
#for n in VALUE_LOADS
    let value$n = starts.y + min(tile + (lane + $n * $THREADS) / $VALUE_LINE, last) * $v_row_stride;
    share.values[$n] = $v4_at(value$n, (lane + $n * $THREADS) % $VALUE_LINE * 4);
#end
    return share;
}

fn $stage(share: $Share, thread: u32) {
    let lane = thread % $THREADS;
#for n in KEY_LOADS
    if lane + $n * $THREADS < $VALUES {
        scratch[lane + $n * $THREADS] = share.keys[$n];
    }
#end
#for n in VALUE_LOADS
    if $VALUES + lane + $n * $THREADS < $EXCHANGE {
        scratch[$VALUES + lane + $n * $THREADS] = share.values[$n];
    }
#end
}

fn $main(group: u32, lane: u32) {
    let work = $work(group, $ROWS);
    let first_row = work.first_row + lane % $TEAMS;
    let slice = lane / $TEAMS % $SLICES;
    // A loop, so that a fused load hook is inlined once.
    var loaded: array<vec4f, $QUERIES * $KEY_SLICE>;
    for (var n = 0u; n < $QUERIES * $KEY_SLICE; n++) {
        loaded[n] = $scaled_query($query(work, first_row + n / $KEY_SLICE * $TEAMS), (slice * $KEY_SLICE + n % $KEY_SLICE) * 4);
    }
#for r in QUERIES
    let query$r = $query(work, first_row + $r * $TEAMS);
#for c in KEY_SLICE
    let q${r}_$c = loaded[$r * $KEY_SLICE + $c];
#end
#for c in VALUE_SLICE
    var sum${r}_$c = vec4f();
#end
    var peak$r = LOWEST;
    var total$r = 0.0;
#end

    let range = $key_range(work, $ROWS, lane);
    let head = $first_key(work);
    let starts = vec2($k_start(head * $KEY_SIZE), $v_start(head * $width));
    let last = u32(max(range.y, 1)) - 1;
    var next = $fetch(starts, u32(range.x), last, lane);
    for (var tile = u32(range.x); tile < u32(range.y); tile += $TILE_KEYS) {
        $stage(next, lane);
        workgroupBarrier();
        next = $fetch(starts, tile + $TILE_KEYS, last, lane);

        for (var four = 0u; four < $TILE_KEYS / 4; four++) {
            let key = four % ($TILE_KEYS / 4) * 4;
            if tile + key > last {
                break;
            }
#for r in QUERIES
            var products$r = vec4f();
#end
#for c in KEY_SLICE
            let at$c = key * $KEY_LINE + slice * $KEY_SLICE + $c;
            let keys$c = mat4x4(scratch[at$c], scratch[at$c + $KEY_LINE], scratch[at$c + 2 * $KEY_LINE], scratch[at$c + 3 * $KEY_LINE]);
#for r in QUERIES
            products$r = add_rows(products$r, q${r}_$c, transpose(keys$c));
#end
#end
#if SLICES > 1
#for r in QUERIES
            scratch[$EXCHANGE + $r * $THREADS + lane] = products$r;
#end
            workgroupBarrier();
#for r in QUERIES
            products$r = vec4f();
#for s in SLICES
            products$r += scratch[$EXCHANGE + $r * $THREADS + $s * $TEAMS + lane % $TEAMS];
#end
#end
            workgroupBarrier();
#end
#for r in QUERIES
            let scores$r = $scores(products$r, query$r, i32(tile + key) + vec4i(0, 1, 2, 3), range);
            let higher$r = max_lanes(scores$r);
            if higher$r > peak$r {
                let rescale = $weights(vec4(peak$r), vec4(higher$r)).x;
                peak$r = higher$r;
                total$r *= rescale;
#for c in VALUE_SLICE
                sum${r}_$c *= rescale;
#end
            }
            let weights$r = $weights(scores$r, vec4(peak$r));
            total$r += sum_lanes(weights$r);
#end
#for c in VALUE_SLICE
            let from$c = $VALUES + key * $VALUE_LINE + slice * $VALUE_SLICE + $c;
            let values$c = mat4x4(scratch[from$c], scratch[from$c + $VALUE_LINE], scratch[from$c + 2 * $VALUE_LINE], scratch[from$c + 3 * $VALUE_LINE]);
#for r in QUERIES
            sum${r}_$c = add_rows(sum${r}_$c, weights$r, values$c);
#end
#end
        }
        workgroupBarrier();
    }

    var sums: array<vec4f, $QUERIES * $VALUE_SLICE>;
    var states: array<vec2f, $QUERIES>;
#for r in QUERIES
    states[$r] = vec2(peak$r, total$r);
#for c in VALUE_SLICE
    sums[$r * $VALUE_SLICE + $c] = sum${r}_$c;
#end
#end
    for (var n = 0u; n < $QUERIES * $VALUE_SLICE; n++) {
        let row = first_row + n / $VALUE_SLICE * $TEAMS;
        let vector = slice * $VALUE_SLICE + n % $VALUE_SLICE;
        let state = states[n / $VALUE_SLICE];
        if row < $tokens * $GROUP && vector < $VALUE_VEC4S {
            $finish(work, $query(work, row), vector * 4, sums[n], state.x, state.y);
        }
    }
}
