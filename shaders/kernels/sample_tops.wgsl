// The key of the highest logit in each pile. Eight threads share a pile.
#include piles

var<workgroup> $tops: array<u32, $THREADS>;

fn $main(group: u32, lane: u32) {
    let pile = (group * $THREADS + lane) / 8;
    let start = $logits_start(pile / $PILES * $width);
    var highest = vec4u();
    for (var quad = lane % 8; quad < $pile_quads; quad += 8) {
        highest = max(highest, $keys_at(start, $pile_column(pile % $PILES, quad)));
    }
    var top = max(max(highest.x, highest.y), max(highest.z, highest.w));
    $tops[lane] = top;
    workgroupBarrier();
    if lane % 8 == 0 {
        for (var other = 1u; other < 8; other++) {
            top = max(top, $tops[lane + other]);
        }
        $store(pile, bitcast<i32>(top));
    }
}
