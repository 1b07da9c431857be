// Tiles of TOKENS rows of a product's left side, each with its matrix of weights. `w` holds the rows of the stacked
// matrices from `$first_row`. A slot with no token gives one that is not below `$tokens`.

struct $Tile {
    first_slot: u32,
    matrix: u32,
    // Of the shared axis: 0 for a tile with no token.
    end: u32,
}

#if EXPERTS
// The slots are those of `route.wgsl`.
// A tile's first token and that token's expert. Barriers depend on them, and a plain load is not uniform.
var<workgroup> $heading: vec2u;

fn $tile(index: u32, lane: u32) -> $Tile {
    if lane == 0 {
        let token = u32($routes(index * $TOKENS));
        $heading = vec2(token, u32($ids(min(token, $tokens - 1))));
    }
    let heading = workgroupUniformLoad(&$heading);
    return $Tile(index * $TOKENS, heading.y, select(0, $depth, heading.x < $tokens));
}

fn $token(tile: $Tile, slot: u32) -> u32 {
    return u32($routes(tile.first_slot + slot));
}
#else
// Each matrix has `$height` tokens.
fn $tile(index: u32, lane: u32) -> $Tile {
    let down = ($height + $TOKENS - 1) / $TOKENS;
    return $Tile(index % down * $TOKENS, index / down, $depth);
}

fn $token(tile: $Tile, slot: u32) -> u32 {
    return select($tokens, tile.matrix * $height + tile.first_slot + slot, tile.first_slot + slot < $height);
}
#end

fn $weight_rows(tile: $Tile, outputs: vec4u) -> vec4u {
    return outputs + tile.matrix * $width - $first_row;
}
