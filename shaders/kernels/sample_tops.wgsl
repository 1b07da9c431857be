// The key of the highest logit in each bucket. Eight threads share a bucket.
#include buckets

var<workgroup> $tops: array<u32, $THREADS>;

fn $main(group: u32, lane: u32) {
    let bucket = (group * $THREADS + lane) / 8;
    let start = $logits_start(bucket / $BUCKETS * $width);
    var highest = vec4u();
    for (var vector = lane % 8; vector < $bucket_vec4s; vector += 8) {
        highest = max(highest, $keys_at(start, $bucket_column(bucket % $BUCKETS, vector)));
    }
    var top = max(max(highest.x, highest.y), max(highest.z, highest.w));
    $tops[lane] = top;
    workgroupBarrier();
    if lane % 8 == 0 {
        for (var other = 1u; other < 8; other++) {
            top = max(top, $tops[lane + other]);
        }
        $store(bucket, bitcast<i32>(top));
    }
}
