// Stores a value that has no kernel of its own, one quad a thread.

fn $main(group: u32, lane: u32) {
    let i = (group * 256 + lane) * 4;
    if i < $len {
        $store_quad(i, $value_quad(i));
    }
}
