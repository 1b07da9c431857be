// Stores into a view that may have neighbours in the same words.

fn $main(group: u32, lane: u32) {
    let item = group * $THREADS + lane;
    if item < $items {
#if VEC4S
        $store4(item * 4, $source4(item * 4));
#else
        $store(item, $source(item));
#end
    }
}
