// A team keeps a line in its registers, HELD fours to a thread, so that memory is read once.
// The result is `[outer, $width, $inner]`. Without VEC4S a thread's four lie LANES apart, so that each store coalesces.
#include team_floats

// Teams past the last line repeat it, and store nothing.
fn $line(group: u32, lane: u32) -> u32 {
    return min(group * $TEAMS + $team(lane), $lines - 1);
}

fn $places(lane: u32, slot: u32) -> vec4u {
#if VEC4S
    return ($member(lane) + slot * $LANES) * 4 + vec4u(0, 1, 2, 3);
#else
    return $member(lane) + (slot * 4 + vec4u(0, 1, 2, 3)) * $LANES;
#end
}

fn $load(start: u32, places: vec4u) -> vec4f {
    let at = select(vec4u(), places, places < vec4($width));
#if VEC4S
    return $x4_at(start, at.x);
#else
    return vec4($x_at(start, at.x), $x_at(start, at.y), $x_at(start, at.z), $x_at(start, at.w));
#end
}

// The kernel's `$finish` has the last word on each value.
fn $store_held(group: u32, lane: u32, places: vec4u, values: vec4f) {
    let line = group * $TEAMS + $team(lane);
#if VEC4S
    if line < $lines && places.x < $width {
        $store4(line * $width + places.x, $finish(line, places.x, values));
    }
#else
    let first = line / $inner * $inner * ($width - 1) + line;
    for (var n = 0u; n < 4; n++) {
        if line < $lines && places[n] < $width {
            $store(first + places[n] * $inner, $finish(line, places[n], vec4(values[n])).x);
        }
    }
#end
}
