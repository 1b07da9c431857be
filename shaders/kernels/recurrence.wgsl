// A linear recurrent layer. A team keeps one row of one head's state in its registers through all tokens. For each token
// the row decays, gains a multiple of `key`, and is read out along `query`. With DELTA, the gain is the error of the row's
// own prediction (the gated delta rule); without, it is the input (Mamba's selective scan).
// With LOW_RANK, it also gains `update` times what `probe` read from it before it decayed (RWKV-7).
// The result is the outputs, `[sequences, tokens, heads, rows]`, and then the last states.
#include team_floats

fn $main(group: u32, lane: u32) {
    // Teams past the last row repeat it, and store nothing.
    let is_spare = group * $TEAMS + $team(lane) >= $items;
    let item = min(group * $TEAMS + $team(lane), $items - 1);
    let head = item / $rows % $heads;
    let first_token = item / ($rows * $heads) * $tokens;
    let initial = $state_start(item * $WIDTH);
#for q in HELD
    let column$q = ($member(lane) + $q * $LANES) * 4;
    let inside$q = column$q + vec4u(0, 1, 2, 3) < vec4u($WIDTH);
    let at$q = select(0, column$q, inside$q.x);
    var row$q = select(vec4f(), $state4_at(initial, at$q), inside$q);
#end

    for (var token = 0u; token < $tokens; token++) {
        let slot = (first_token + token) * $heads + head;
        let shared_slot = (first_token + token) * $key_heads + head / ($heads / $key_heads);
        let key = $key_start(shared_slot * $WIDTH);
        let query = $query_start(shared_slot * $WIDTH);
        let decay = $decay_start(slot * $WIDTH);
        let place = slot * $rows + item % $rows;

#if LOW_RANK
        let probe = $probe_start(shared_slot * $WIDTH);
        let update = $update_start(shared_slot * $WIDTH);
        var probed = 0.0;
#for q in HELD
        probed += dot(row$q, select(vec4f(), $probe4_at(probe, at$q), inside$q));
#end
        probed = $reduce(probed, lane, false);
#end
        var predicted = 0.0;
#for q in HELD
        let key$q = select(vec4f(), $key4_at(key, at$q), inside$q);
        row$q *= select(vec4f(), $decay4_at(decay, at$q), inside$q);
#if DELTA
        predicted += dot(row$q, key$q);
#end
#end
#if DELTA
        predicted = $reduce(predicted, lane, false);
#end
        let gain = ($x(place) - predicted) * $rate(slot);
        var output = 0.0;
#for q in HELD
        row$q += select(vec4f(), gain * key$q, inside$q);
#if LOW_RANK
        row$q += select(vec4f(), probed * $update4_at(update, at$q), inside$q);
#end
        output += dot(row$q, select(vec4f(), $query4_at(query, at$q), inside$q));
#end
        output = $reduce(output, lane, false);
        if $member(lane) == 0 && !is_spare {
            $store(place, output * $scale);
        }
    }

#for q in HELD
    for (var n = 0u; n < 4; n++) {
        if inside$q[n] && !is_spare {
            $store($items * $tokens + item * $WIDTH + column$q + n, row$q[n]);
        }
    }
#end
}
