// Stands in for `shaders/matrices.wgsl` where there are no subgroup matrices. Each thread keeps the whole of a factor,
// and every SUBGROUP_SIZE-th of the sums. The test that uses it declares the sizes.

struct Left { words: array<vec4u, 32> }
struct Right { words: array<vec4u, 32>, by_rows: bool }
const SUM_VECTORS = MATRIX_ROWS * MATRIX_COLUMNS / 4;
struct Sums { vectors: array<vec4f, (SUM_VECTORS + SUBGROUP_SIZE - 1) / SUBGROUP_SIZE> }

var<private> subgroup: u32;
var<private> subgroup_lane: u32;

fn emulated_lines(at: u32, stride: u32, lines: u32, length: u32) -> array<vec4u, 32> {
    var words = array<vec4u, 32>();
    for (var n = 0u; n < lines * length / 8; n++) {
        words[n] = scratch_bits[at + n / (length / 8) * stride + n % (length / 8)];
    }
    return words;
}

fn emulated_half(words: ptr<function, array<vec4u, 32>>, n: u32) -> f32 {
    return unpack2x16float((*words)[n / 8][n / 2 % 4])[n % 2];
}

fn load_left(at: u32, stride: u32) -> Left {
    return Left(emulated_lines(at, stride, MATRIX_ROWS, 16));
}

fn load_right_by_columns(at: u32, stride: u32) -> Right {
    return Right(emulated_lines(at, stride, MATRIX_COLUMNS, 16), false);
}

fn load_right_by_rows(at: u32, stride: u32) -> Right {
    return Right(emulated_lines(at, stride, 16, MATRIX_COLUMNS), true);
}

fn multiply_add(left: Left, right: Right, sums: Sums) -> Sums {
    var a = left.words;
    var b = right.words;
    var result = sums;
    for (var vector = subgroup_lane; vector < SUM_VECTORS; vector += SUBGROUP_SIZE) {
        for (var n = 0u; n < 64; n++) {
            let row = vector * 4 / MATRIX_COLUMNS;
            let column = vector * 4 % MATRIX_COLUMNS + n / 16;
            let place = select(column * 16 + n % 16, n % 16 * MATRIX_COLUMNS + column, right.by_rows);
            result.vectors[vector / SUBGROUP_SIZE][n / 16] += emulated_half(&a, row * 16 + n % 16) * emulated_half(&b, place);
        }
    }
    return result;
}

fn store_sums(sums: Sums, at: u32, stride: u32) {
    var vectors = sums.vectors;
    for (var vector = subgroup_lane; vector < SUM_VECTORS; vector += SUBGROUP_SIZE) {
        let place = at + vector * 4 / MATRIX_COLUMNS * stride + vector % (MATRIX_COLUMNS / 4);
        scratch_bits[place] = bitcast<vec4u>(vectors[vector / SUBGROUP_SIZE]);
    }
}
