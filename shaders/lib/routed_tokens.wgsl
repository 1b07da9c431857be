// Tiles of tokens that go to one expert, from `route.wgsl`. `w` holds the stacked experts' rows from `$first_row`.

struct $Tile {
    first_slot: u32,
    // Of the shared axis: 0 for a tile with no token.
    end: u32,
}

var<workgroup> $first_token: u32;

fn $tile(index: u32, lane: u32) -> $Tile {
    if lane == 0 {
        $first_token = u32($routes(index * $TOKENS));
    }
    let token = workgroupUniformLoad(&$first_token);
    return $Tile(index * $TOKENS, select(0, $depth, token < $tokens));
}

fn $token(tile: $Tile, slot: u32) -> u32 {
    return u32($routes(tile.first_slot + slot));
}

fn $weight_rows(tile: $Tile, outputs: vec4u) -> vec4u {
    return outputs + u32($ids(min($token(tile, 0), $tokens - 1))) * $width - $first_row;
}
