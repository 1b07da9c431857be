// Attention for few queries: a workgroup takes ROWS rows of one token, and its threads share out the keys.
//
// For each tile, every thread scores one key. Then the threads regroup into TEAMS teams, with one thread for each
// vec4 of a value, and each team keeps a running softmax over its own keys. The teams merge at the end.
// The four lanes of a score or a peak are the rows.
#include attention_rules

const $WORK = $ROWS * $KEY_VEC4S;
const $STATES = $WORK + $THREADS * $ROWS;

fn $main(group: u32, lane: u32) {
    let work = $work(group, $ROWS);
    for (var item = lane; item < $ROWS * $KEY_VEC4S; item += $THREADS) {
        scratch[item] = $scaled_query($query(work, work.first_row + item / $KEY_VEC4S), item % $KEY_VEC4S * 4);
    }
    let range = $key_range(work, $ROWS, lane);
    let head = $first_key(work);
    let keys = $k_start(head * $KEY_SIZE);
    let values = $v_start(head * $width);
    let team = lane / $VALUE_VEC4S;
    let column = lane % $VALUE_VEC4S * 4;

    var peaks = vec4(LOWEST);
    var totals = vec4f();
#for r in ROWS
    var sum$r = vec4f();
#end
    for (var tile = u32(range.x); tile < u32(range.y); tile += $THREADS) {
        let count = min($THREADS, u32(range.y) - tile);
        if lane < count {
            let key = keys + (tile + lane) * $k_row_stride;
            var scores = vec4f();
            for (var vector = 0u; vector < $KEY_VEC4S; vector++) {
                let k = $present($k4_at(key, vector * 4), vector * 4);
#for r in ROWS
                scores[$r] += dot(k, scratch[$r * $KEY_VEC4S + vector]);
#end
            }
#for r in ROWS
            scores[$r] = $scores(vec4(scores[$r]), $query(work, work.first_row + $r), vec4(i32(tile + lane)), range).x;
#end
            scratch[$WORK + lane] = scores;
        }
        workgroupBarrier();

        if team < $TEAMS {
            // Four keys a round, so that their loads overlap and the sums are rescaled less often.
            for (var first = team; first < count; first += $TEAMS * 4) {
#for n in 4
                let at$n = min(first + $n * $TEAMS, count - 1);
                let v$n = $v4_at(values + (tile + at$n) * $v_row_stride, column);
                let scores$n = select(vec4(LOWEST), scratch[$WORK + at$n], first + $n * $TEAMS < count);
#end
                let higher = max(peaks, max(max(scores0, scores1), max(scores2, scores3)));
                let rescale = $weights(peaks, higher);
                peaks = higher;
#for n in 4
                let weights$n = $weights(scores$n, peaks);
#end
                totals = totals * rescale + (weights0 + weights1) + (weights2 + weights3);
#for r in ROWS
                sum$r = sum$r * rescale[$r] + v0 * weights0[$r] + v1 * weights1[$r] + v2 * weights2[$r] + v3 * weights3[$r];
#end
            }
        }
        workgroupBarrier();
    }

#for r in ROWS
    scratch[$WORK + $r * $THREADS + lane] = sum$r;
#end
    if column == 0 && team < $TEAMS {
        scratch[$STATES + team * 2] = peaks;
        scratch[$STATES + team * 2 + 1] = totals;
    }
    workgroupBarrier();
    for (var item = lane; item < $ROWS * $VALUE_VEC4S; item += $THREADS) {
        let row = item / $VALUE_VEC4S;
        let vector = item % $VALUE_VEC4S;
        var peak = LOWEST;
        for (var other = 0u; other < $TEAMS; other++) {
            peak = max(peak, scratch[$STATES + other * 2][row]);
        }
        var total = 0.0;
        var sum = vec4f();
        for (var other = 0u; other < $TEAMS; other++) {
            let weight = $weights(vec4(scratch[$STATES + other * 2][row]), vec4(peak)).x;
            total += weight * scratch[$STATES + other * 2 + 1][row];
            sum += weight * scratch[$WORK + row * $THREADS + other * $VALUE_VEC4S + vector];
        }
        $finish(work, $query(work, work.first_row + row), vector * 4, sum, peak, total);
    }
}
