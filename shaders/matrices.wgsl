// Opens a shader that uses subgroup matrices, which only Chromium has, and under experimental names.
// They are f16 with f32 sums, and are loaded from `scratch_bits`: a place and a stride count its vec4s.
enable f16;
enable subgroups;
enable chromium_experimental_subgroup_matrix;
diagnostic(off, chromium.subgroup_matrix_uniformity);

alias Left = subgroup_matrix_left<f16, 16, $MATRIX_ROWS>;
alias Right = subgroup_matrix_right<f16, $MATRIX_COLUMNS, 16>;
alias Sums = subgroup_matrix_result<f32, $MATRIX_COLUMNS, $MATRIX_ROWS>;

fn load_left(at: u32, stride: u32) -> Left {
    return subgroupMatrixLoad<Left, row_major>(&scratch_bits, at, stride);
}

fn load_right_by_columns(at: u32, stride: u32) -> Right {
    return subgroupMatrixLoad<Right, col_major>(&scratch_bits, at, stride);
}

fn load_right_by_rows(at: u32, stride: u32) -> Right {
    return subgroupMatrixLoad<Right, row_major>(&scratch_bits, at, stride);
}

fn multiply_add(left: Left, right: Right, sums: Sums) -> Sums {
    return subgroupMatrixMultiplyAccumulate(left, right, sums);
}

fn store_sums(sums: Sums, at: u32, stride: u32) {
    subgroupMatrixStore<row_major>(&scratch_bits, at, sums, stride);
}

const MATRIX_ROWS = ${MATRIX_ROWS}u;
const MATRIX_COLUMNS = ${MATRIX_COLUMNS}u;
var<private> subgroup: u32;
