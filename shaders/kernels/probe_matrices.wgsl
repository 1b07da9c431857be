// Multiplies two matrices in both layouts, with sums that an f16 could not hold. Each thread gives 1 if its share is right.

fn $entry(side: u32, line: u32, place: u32) -> f32 {
    return f32((line * 7 + place * place * (3 + side) + side) % 61) * 8 - 99;
}

fn $main(group: u32, lane: u32) {
    // Two sides of 16 lines, each of which is 16 halves and a spare vec4.
    if lane < 64 {
        var values = array<vec4f, 2>();
        for (var n = 0u; n < 8; n++) {
            values[n / 4][n % 4] = $entry(lane / 32, lane / 2 % 16, lane % 2 * 8 + n);
        }
        scratch_bits[lane / 2 * 3 + lane % 2] = eight_halves(values[0], values[1]);
    }
    workgroupBarrier();
    if subgroup == 0 {
        let left = load_left(0, 3);
        store_sums(multiply_add(left, load_right_by_rows(48, 3), multiply_add(left, load_right_by_columns(48, 3), Sums())), 96, 5);
    }
    workgroupBarrier();
    var is_right = true;
    for (var n = lane; n < MATRIX_ROWS * MATRIX_COLUMNS; n += $THREADS) {
        let at = vec2(n / MATRIX_COLUMNS, n % MATRIX_COLUMNS);
        var sum = 0.0;
        for (var k = 0u; k < 16; k++) {
            sum += $entry(0, at.x, k) * ($entry(1, at.y, k) + $entry(1, k, at.y));
        }
        is_right &= bitcast<f32>(scratch_bits[96 + at.x * 5 + at.y / 4][at.y % 4]) == sum;
    }
    $store(lane, i32(is_right));
}
