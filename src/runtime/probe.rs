//! A known-answer check of the optional shader features, since drivers get them wrong now and then.

use super::Runtime;
use crate::DType;
use crate::error::Result;

/// The signed bytes 127, -128, -1 and 2, and the sum of their squares.
const BYTES: i32 = 0x02ff_807f;
const SQUARES: i32 = 127 * 127 + 128 * 128 + 1 + 4;

impl Runtime {
    /// Runs the check, and leaves the runtime as new.
    pub(super) async fn packed_dots_work(&self) -> bool {
        let works = self.packed_dot().await.is_ok_and(|found| found == [SQUARES]);
        self.0.plans.take();
        self.0.gpu.reset();
        works
    }

    async fn packed_dot(&self) -> Result<Vec<i32>> {
        const EXPRESSION: &str = "vec4(dot4I8Packed(u32($x), pack4xI8(vec4($x) >> vec4u(0, 8, 16, 24))))";
        self.op("probe").param("x", BYTES).elementwise(EXPRESSION, &[1], DType::I32)?.read().await
    }
}
