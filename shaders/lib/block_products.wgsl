// The mat-vec's products for whole rows of a block type. A thread takes a chunk of 32 columns a round. Loading so many
// activations for itself would touch a cache line for each thread, so the workgroup stages them, eight to a thread, with
// a spare vec4 after each chunk to keep chunks in different banks.
// A round has no branch, so that all its loads are under way at once.

const $CHUNKS = $WIDTH / 32;

#if PACKED
fn $to_stage(first: vec4f, second: vec4f) -> array<vec4u, 2> {
    return pack_eight(first, second);
}

fn $run_product(run: Run, x: array<vec4u, 4>) -> f32 {
    let sum = dot_eight(run.codes.xy, x[0], x[1]) + dot_eight(run.codes.zw, x[2], x[3]);
    return fma(run.scale, sum, run.bias * (bitcast<f32>(x[1].y) + bitcast<f32>(x[3].y)));
}
#else
fn $to_stage(first: vec4f, second: vec4f) -> array<vec4u, 2> {
    return array(bitcast<vec4u>(first), bitcast<vec4u>(second));
}

fn $run_product(run: Run, bits: array<vec4u, 4>) -> f32 {
    var sum = 0.0;
#for q in 4
    let x$q = bitcast<vec4f>(bits[$q]);
    sum = add_products(sum, run.codes[$q], x$q);
#end
    return run.scale * sum + run.bias * sum_lanes((x0 + x1) + (x2 + x3));
}
#end

fn $products(starts: vec2u, outputs: vec4u, thread: u32) -> vec4f {
    let lane = thread % $THREADS;
    let member = lane % $LANES;
    var sums = vec4f();
#for r in ROWS
    let row$r = $w_row($w_start(outputs[$r] * $WIDTH));
#end
    for (var round = 0u; round < $ROUNDS; round++) {
        let wanted = round * $LANES * 32 + lane * 8;
        let column = min(wanted, $WIDTH - 8);
        let is_counted = $CHUNKS % $LANES == 0 || wanted < $WIDTH;
        let first = $activations(starts, column, is_counted);
        let second = $activations(starts, column + 4, is_counted);
        let chunk = round * $LANES + member;
#for r in ROWS
#for h in 2
        let run${r}_$h = $w_run(row$r, min(chunk, $CHUNKS - 1), $h);
#end
#end
        let staged = $to_stage(first, second);
        scratch_bits[lane * 2 + lane / 4] = staged[0];
        scratch_bits[lane * 2 + lane / 4 + 1] = staged[1];
        workgroupBarrier();

        var products = vec4f();
#for h in 2
        let at$h = member * 9 + $h * 4;
        let x$h = array(scratch_bits[at$h], scratch_bits[at$h + 1], scratch_bits[at$h + 2], scratch_bits[at$h + 3]);
#for r in ROWS
        products[$r] += $run_product(run${r}_$h, x$h);
#end
#end
        sums += select(vec4f(), products, $CHUNKS % $LANES == 0 || chunk < $CHUNKS);
        workgroupBarrier();
    }
    return sums;
}
