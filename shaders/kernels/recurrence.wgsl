// A linear recurrent layer. A thread keeps one row of one head's state through all tokens. For each token the row
// decays, gains a multiple of `key`, and is read out along `query`. With DELTA, the gain is the error of the row's
// own prediction (the gated delta rule); without, it is the input (Mamba's selective scan).
// With LOW_RANK, it also gains `update` times what `probe` read from it before it decayed (RWKV-7).
// The result is the outputs, `[sequences, tokens, heads, rows]`, and then the last states.

fn $main(group: u32, lane: u32) {
    let item = group * $THREADS + lane;
    if item >= $items {
        return;
    }
    let head = item / $rows % $heads;
    let sequence = item / ($rows * $heads);
    var row: array<vec4f, $VEC4S>;
    let initial = $state_start(item * $WIDTH);
    for (var q = 0u; q < $VEC4S; q++) {
        row[q] = select(vec4f(), $state4_at(initial, 4 * q), lanes_before(4 * q, $WIDTH));
    }

    for (var token = sequence * $tokens; token < (sequence + 1) * $tokens; token++) {
        let slot = token * $heads + head;
        let shared_slot = token * $key_heads + head / ($heads / $key_heads);
        let key = $key_start(shared_slot * $WIDTH);
        let query = $query_start(shared_slot * $WIDTH);
        let decay = $decay_start(slot * $WIDTH);
        let at = slot * $rows + item % $rows;

        var predicted = 0.0;
#if LOW_RANK
        let probe = $probe_start(shared_slot * $WIDTH);
        let update = $update_start(shared_slot * $WIDTH);
        var probed = 0.0;
#end
        for (var q = 0u; q < $VEC4S; q++) {
            let inside = lanes_before(4 * q, $WIDTH);
#if LOW_RANK
            probed += dot(row[q], select(vec4f(), $probe4_at(probe, 4 * q), inside));
#end
            row[q] *= select(vec4f(), $decay4_at(decay, 4 * q), inside);
#if DELTA
            predicted += dot(row[q], select(vec4f(), $key4_at(key, 4 * q), inside));
#end
        }
        let gain = ($x(at) - predicted) * $rate(slot);
        var output = 0.0;
        for (var q = 0u; q < $VEC4S; q++) {
            let inside = lanes_before(4 * q, $WIDTH);
            row[q] += select(vec4f(), gain * $key4_at(key, 4 * q), inside);
#if LOW_RANK
            row[q] += select(vec4f(), probed * $update4_at(update, 4 * q), inside);
#end
            output += dot(row[q], select(vec4f(), $query4_at(query, 4 * q), inside));
        }
        $store(at, output * $scale);
    }

    for (var column = 0u; column < $WIDTH; column++) {
        $store($items * $tokens + item * $WIDTH + column, row[column / 4][column % 4]);
    }
}
