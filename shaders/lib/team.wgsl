// LANES threads share a line of a tensor, and a workgroup has several such teams. Neighbouring threads touch
// neighbouring memory: they are of one team where lines are rows, and of neighbouring teams where lines are COLUMNS.

const $TEAMS = $THREADS / $LANES;
// From a thread to the next of its team.
const $STEP = select(1u, $TEAMS, $COLUMNS == 1);

fn $team(lane: u32) -> u32 {
    return select(lane / $LANES, lane % $TEAMS, $COLUMNS == 1);
}

fn $member(lane: u32) -> u32 {
    return lane / $STEP % $LANES;
}
