// Stores a value that has no kernel of its own, one vec4 a thread.

fn $main(group: u32, lane: u32) {
    let i = (group * $THREADS + lane) * 4;
    if i < $len {
        $store4(i, $value4(i));
    }
}
