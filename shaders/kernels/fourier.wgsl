// Stockham's FFT of lines of LEN complex values. A thread holds eight that lie LEN / 8 apart, and each pass is a
// butterfly of up to three levels on those, between exchanges through workgroup memory.
// With REAL, a line is twice as many real values, whose transform is untangled from that of their pairs.

const $TEAM = ${LEN}u / 8;
const $TURN = 0.7071067811865476;

var<workgroup> $points: array<vec2f, 8 * $THREADS>;

// Spreads the strided stores of the early passes over the banks.
fn $place(lane: u32, index: u32) -> u32 {
    let at = lane / $TEAM * $LEN + index;
    return (at ^ ((at >> 4) & 15)) % (8 * $THREADS);
}

fn $times(a: vec2f, b: vec2f) -> vec2f {
    return a.x * b + a.y * vec2(-b.y, b.x);
}

// `exp(-πi k / LEN)`.
fn $root(k: u32) -> vec2f {
    let two = bitcast<vec4f>($roots4(k / 2 * 4));
    return select(two.xy, two.zw, k % 2 == 1);
}

fn $split(a: ptr<function, vec2f>, b: ptr<function, vec2f>, turned: vec2f) {
    *b = *a - turned;
    *a += turned;
}

fn $main(group: u32, lane: u32) {
    let row = group * ($THREADS / $TEAM) + lane / $TEAM;
    let member = lane % $TEAM;
    // The inverse is the conjugate of the transform of the conjugate.
    let flip = vec2(1, $direction);
    let start = $x_start(min(row, $rows - 1) * 2 * $LEN);
#for n in 8
    var v$n = vec2($x_at(start, 2 * (member + $n * $TEAM)), $x_at(start, 2 * (member + $n * $TEAM) + 1)) * flip;
#end

#for nth in PASSES
    {
        const levels = select(3u, $FIRST_LEVELS, $nth == 0);
        // The length of the transforms that are done so far.
        const done = select((1u << ($FIRST_LEVELS + 3 * $nth)) / 8, 1u, $nth == 0);
        if $nth > 0 {
            workgroupBarrier();
#for n in 8
            v$n = $points[$place(lane, member + $n * $TEAM)];
#end
            workgroupBarrier();
            let k = member % done * (2 * $TEAM / done);
            let w1 = $root(k);
            let w2 = $root(2 * k);
            let w4 = $root(4 * k);
            let w3 = $times(w1, w2);
            v1 = $times(v1, w1);
            v2 = $times(v2, w2);
            v3 = $times(v3, w3);
            v4 = $times(v4, w4);
            v5 = $times(v5, $times(w4, w1));
            v6 = $times(v6, $times(w4, w2));
            v7 = $times(v7, $times(w4, w3));
        }
        $split(&v0, &v4, v4);
        $split(&v1, &v5, v5);
        $split(&v2, &v6, v6);
        $split(&v3, &v7, v7);
        if levels > 1 {
            $split(&v0, &v2, v2);
            $split(&v1, &v3, v3);
            $split(&v4, &v6, vec2(v6.y, -v6.x));
            $split(&v5, &v7, vec2(v7.y, -v7.x));
        }
        if levels > 2 {
            $split(&v0, &v1, v1);
            $split(&v2, &v3, vec2(v3.y, -v3.x));
            $split(&v4, &v5, $times(v5, vec2($TURN, -$TURN)));
            $split(&v6, &v7, $times(v7, vec2(-$TURN, -$TURN)));
        }
#for n in 8
        let butterfly$n = member + $n % (8u >> levels) * $TEAM;
        const output$n = (reverseBits(${n}u) >> 29) % (1u << levels);
        $points[$place(lane, (((butterfly$n / done) << levels) + output$n) * done + butterfly$n % done)] = v$n;
#end
    }
#end

    workgroupBarrier();
    for (var k = member; k < $LEN + $REAL && row < $rows; k += $TEAM) {
#if REAL
        let own = $points[$place(lane, k % $LEN)];
        let mirrored = $points[$place(lane, ($LEN - k) % $LEN)] * vec2(1, -1);
        let odd = own - mirrored;
        let term = 0.5 * (own + mirrored + $times(vec2(odd.y, -odd.x), $root(k)));
#else
        let term = $points[$place(lane, k)] * flip;
#end
        $store(2 * (row * ($LEN + $REAL) + k), term.x);
        $store(2 * (row * ($LEN + $REAL) + k) + 1, term.y);
    }
}
