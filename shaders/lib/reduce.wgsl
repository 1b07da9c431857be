// Combines a value from each thread of a team, for all of them, by the kernel's `$combine` of `$Partial`s. It needs
// uniform control flow. Its memory is not `scratch`: a workgroup starts later the more it has, and this is little.
#include team

#if LANES == 1
fn $reduce(value: $Partial, lane: u32, largest: bool) -> $Partial {
    return value;
}
#else
// So many threads of a team first gather a share each, which makes both loops short.
const $GATHERERS = 1u << (firstLeadingBit(u32($LANES)) / 2);

var<workgroup> $partials: array<$Partial, $THREADS + $TEAMS * $GATHERERS>;

fn $reduce(value: $Partial, lane: u32, largest: bool) -> $Partial {
    let gathered = $THREADS + $team(lane);
    $partials[lane] = value;
    workgroupBarrier();
    if $member(lane) < $GATHERERS {
        var part = value;
        for (var other = $GATHERERS; other < $LANES; other += $GATHERERS) {
            part = $combine(part, $partials[lane + other * $STEP], largest);
        }
        $partials[gathered + $member(lane) * $TEAMS] = part;
    }
    workgroupBarrier();
    var total = $partials[gathered];
    for (var other = 1u; other < $GATHERERS; other++) {
        total = $combine(total, $partials[gathered + other * $TEAMS], largest);
    }
    return total;
}
#end
