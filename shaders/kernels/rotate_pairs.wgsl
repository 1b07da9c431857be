// One round of one-sided Jacobi. A team rotates two neighbouring rows until their first `$measured` columns are
// orthogonal, and moves them on as players move in a round-robin tournament, so that a sweep pairs all with all.
#include reduce

alias $Partial = vec3f;

fn $combine(a: vec3f, b: vec3f, largest: bool) -> vec3f {
    return a + b;
}

// Row 0 stays. The other even rows move up the table, and the odd ones back down.
fn $next_row(row: u32) -> u32 {
    let even = select(row + 2, row + 1, row + 2 == $count);
    let odd = select(row - 2, min(2, $count - 1), row == 1);
    return select(select(even, odd, row % 2 == 1), 0, row == 0);
}

fn $main(group: u32, lane: u32) {
    let pair = group * $TEAMS + $team(lane);
    let row = 2 * min(pair, $pairs - 1);
    let first = $x_start(row * $width);
    let second = $x_start((row + 1) * $width);
    var own = vec3f();
    for (var column = $member(lane); column < $measured; column += $LANES) {
        let both = vec2($x_at(first, column), $x_at(second, column));
        own += both.xyx * both.xyy;
    }
    let dots = $reduce(own, lane, false);
    // Rows that are orthogonal but for rounding stay as they are.
    let is_skew = abs(dots.z) > max(0x1p-24f * sqrt(dots.x) * sqrt(dots.y), 0x1p-60f);
    let gap = (dots.y - dots.x) / 2;
    let tangent = select(0, dots.z / (gap + select(1.0, -1.0, gap < 0) * length(vec2(gap, dots.z))), is_skew);
    let sine = tangent * inverseSqrt(1 + tangent * tangent);
    // Through the half angle, a small rotation keeps its digits and does not change lengths.
    let half_tangent = tangent / (1 + sqrt(1 + tangent * tangent));
    let matrix = row - row % $count;
    for (var column = $member(lane); column < $width && pair < $pairs; column += $LANES) {
        let a = $x_at(first, column);
        let b = $x_at(second, column);
        $store((matrix + $next_row(row % $count)) * $width + column, a - sine * (b + half_tangent * a));
        $store((matrix + $next_row(row % $count + 1)) * $width + column, b + sine * (a - half_tangent * b));
    }
}
