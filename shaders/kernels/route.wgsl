// Lays out tokens in tiles of TOKENS that each go to one expert, given their `order` by expert. An expert's first tile is
// the one where its tokens start in that order, plus one for each expert before it, so no two meet.

fn $main(group: u32, lane: u32) {
    let place = group * $THREADS + lane;
    if place >= $tokens {
        return;
    }
    let token = $order(place);
    let expert = $ids(u32(token));
    var low = 0u;
    var high = place;
    while low < high {
        let middle = (low + high) / 2;
        if $ids(u32($order(middle))) < expert {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if $check_index(expert, $experts) {
        $store((low / $TOKENS + u32(expert)) * $TOKENS + place - low, token);
    }
}
