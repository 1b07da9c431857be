// The entry point of every dispatch. Workgroups are laid out in two dimensions to pass the limit of one.

const KEEPS_SUBNORMAL_HALVES = $SUBNORMALS == 1;

@group(0) @binding(0) var<uniform> params: array<vec4u, $UNIFORM_VEC4S>;
// A kernel uses one of the two, and the other takes no memory.
var<workgroup> scratch: array<vec4f, $SCRATCH_VEC4S>;
var<workgroup> scratch_bits: array<vec4u, $SCRATCH_VEC4S>;

@compute @workgroup_size($THREADS)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) count: vec3u,
    @builtin(local_invocation_index) lane: u32,
#if MATRICES
    @builtin(subgroup_id) id_of_subgroup: u32,
#end
) {
#if MATRICES
    subgroup = id_of_subgroup;
#end
    // A dispatch that is one of several for a long kernel starts at a later workgroup.
    let group = params[0][0] + id.y * count.x + id.x;
    $kernels
}
