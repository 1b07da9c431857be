// Folds each part of each row to one value, into `[parts, rows]`. `$lanes` threads share a part. With one, neighbouring
// threads take neighbouring rows, which is the coalesced order when the rows are the columns of a tensor.

var<workgroup> $partials: array<$T, $THREADS>;

fn $combine(a: vec4<$T>, b: vec4<$T>) -> vec4<$T> {
#if SUM
    return a + b;
#end
#if PRODUCT
    return a * b;
#end
#if MAX
#if FLOAT
    return larger(a, b);
#else
    return max(a, b);
#end
#end
#if MIN
#if FLOAT
    return smaller(a, b);
#else
    return min(a, b);
#end
#end
}

fn $main(group: u32, lane: u32) {
    let item = (group * $THREADS + lane) / $lanes;
    let member = lane & ($lanes - 1);
    let is_real = item < $rows * $parts;
    var quad = vec4<$T>($identity);
    if is_real {
        let start = $x_start(item % $rows * $width);
        let first = item / $rows * $part_len;
        let end = min(first + $part_len, $width);
        for (var column = first + 4 * member; column < end; column += 4 * $lanes) {
            quad = $combine(quad, select(vec4($identity), $x_quad_at(start, column), lanes_before(column, end)));
        }
    }
    quad = $combine(quad, quad.zwxy);
    var total = $combine(quad, quad.yxwz).x;

    for (var stride = $lanes / 2; stride > 0; stride /= 2) {
        if member >= stride && member < 2 * stride {
            $partials[lane] = total;
        }
        workgroupBarrier();
        if member < stride {
            total = $combine(vec4(total), vec4($partials[lane + stride])).x;
        }
    }
    if is_real && member == 0 {
        $store(item, total);
    }
}
