//! Calls that ops must refuse at once, each with a message that names the op and the cause.

use crate::array::noise;
use crate::table::{Case, cases};
use crate::{open, portable};
use weftml::ErrorCode::{self, InvalidArgument, Unsupported};
use weftml::by_name::{self, Setting};
use weftml::{BackendKind, DType, Runtime, Tensor};

const REFUSALS: &[(&str, ErrorCode, &str)] = &[
    ("add f32[2] f32[3]", InvalidArgument, "do not broadcast"),
    ("full shape=2, value=256 dtype=u8", InvalidArgument, "cannot hold"),
    ("full shape=2, value=9223372036854775808 dtype=i64", InvalidArgument, "cannot hold"),
    ("arange end=200 dtype=i8", InvalidArgument, "cannot hold"),
    ("pad f32[3] padding=1,0 mode=reflect value=2", InvalidArgument, "value"),
    ("rope f32[1,2] i32[1] yarnBetaFast=3", InvalidArgument, "yarnContext"),
    ("topK f32[3] k=1 biggest=false", InvalidArgument, "unknown option biggest"),
    ("relu f32[3] f32[3]", InvalidArgument, "too many tensors"),
    ("gelu f32[2] approximate=fast", InvalidArgument, "none, tanh, quick"),
    ("swiglu f32[3]", InvalidArgument, "even"),
    ("clamp f32[3]", InvalidArgument, "min, max or both"),
    ("where f32[2] f32[2] f32[2]", InvalidArgument, "bool"),
    ("cast f32[256] dtype=q4_k", Unsupported, "no quantiser for q4_k"),
    ("cast f32[33] dtype=q4_0", InvalidArgument, "multiple of 32"),
    ("arange end=5 step=0", InvalidArgument, "step"),
    ("pad f32[3] padding=3,0 mode=reflect", InvalidArgument, "[3, 0]"),
    ("pad i32[3] padding=1,0 value=0.5", InvalidArgument, "cannot hold"),
    ("sliceScatter f32[3] f32[2] start=2", InvalidArgument, "passes the end"),
    ("gather f32[2,3] i32[3,3] axis=1", InvalidArgument, "no larger"),
    ("getRows f32[2,3] f32[1]", InvalidArgument, "i32 or i64"),
    ("sum f32[2,3] axis=1,-1", InvalidArgument, "twice"),
    ("sum f32[2,3] keepdims=true", InvalidArgument, "unknown option keepdims"),
    ("max f32[2,0] axis=1", InvalidArgument, "no values"),
    ("topK f32[3] k=4", InvalidArgument, "k is 4"),
    ("attention f32[1,1,1,513] f32[1,1,1,513] f32[1,1,1,513]", Unsupported, "512"),
    ("groupNorm f32[1,3,2] groups=2", InvalidArgument, "2 groups"),
    ("conv2d f32[1,3,4,4] f32[2,2,3,3]", InvalidArgument, "[out, in / groups, ...]"),
    ("conv2d f32[1,1,2,2] f32[1,1,3,3]", InvalidArgument, "does not fit"),
    ("conv1d f32[1,1,4] f32[1,1,3] _ stride=0", InvalidArgument, "stride"),
    ("maxPool2d f32[1,1,4,4] kernelSize=2 padding=2", InvalidArgument, "half"),
    ("interpolate f32[1,1,4,4]", InvalidArgument, "size or scaleFactor"),
    ("solveTriangular f32[3,2] f32[3,1]", InvalidArgument, "[..., n, n]"),
];

/// The causes that only a GPU has: attention's largest head.
const GPU_LIMITS: [&str; 1] = ["512"];

/// Operands that cost nothing until they are evaluated.
fn placeholders(rt: &Runtime, case: &Case) -> Vec<Option<Tensor>> {
    case.inputs(3).iter().map(|input| input.as_ref().map(|it| rt.zeros(&it.shape, it.dtype).unwrap())).collect()
}

backend_test! {
    async fn bad_calls_are_refused_by_name() {
        let rt = open(portable).await;
        for &(text, code, cause) in REFUSALS {
            if GPU_LIMITS.contains(&cause) && rt.info().backend != BackendKind::WebGpu {
                continue;
            }
            let case = Case::parse(text);
            let error = by_name::call(&rt, &case.op, &placeholders(&rt, &case), case.settings()).expect_err(text);
            let message = error.to_string();
            assert!(error.code() == code && message.starts_with(&case.op) && message.contains(cause), "{text}: {error:?}");
        }
    }

    /// Rows with one size, type or setting changed at random must plan or be refused, and never panic.
    async fn mutated_rows_never_panic() {
        const MOST_ELEMENTS_RUN: usize = 20_000;
        const NUMBERS: [f64; 10] = [0.0, 1.0, 2.0, -1.0, 7.0, 0.5, 65_536.0, 2_147_483_647.0, -3e9, f64::NAN];
        let (rt, mut draws) = (open(portable).await, 0);
        let mut draw = |count: usize| {
            draws += 1;
            (noise(0, draws) * count as f64) as usize
        };
        let rounds = crate::variable("WEFT_MUTATIONS").map_or(6, |count| count.parse().unwrap());
        let (mut planned, mut refused) = (0, 0);
        for case in cases().iter().filter(|case| case.can_be_empty() || case.operands.is_empty()) {
            let original = placeholders(&rt, case);
            for _ in 0..rounds {
                let (mut tensors, mut settings, number) = (original.clone(), case.settings(), NUMBERS[draw(NUMBERS.len())]);
                for _ in 0..=draw(2) {
                    let which = draw(tensors.len() + settings.len());
                    if let Some(Some(tensor)) = tensors.get_mut(which) {
                        let (mut shape, mut dtype) = (tensor.shape().to_vec(), tensor.dtype());
                        match (draw(shape.len() + 3), shape.len()) {
                            (axis, rank) if axis < rank => shape[axis] = number as usize,
                            (choice, rank) if choice == rank => shape.truncate(draw(rank)),
                            (choice, rank) if choice == rank + 1 => shape.push(32),
                            _ => dtype = DType::ALL[(draw(11) + DType::ALL.len() - 3) % DType::ALL.len()],
                        }
                        *tensor = rt.zeros(&shape, dtype).unwrap_or(tensor.clone());
                    } else if let Some((_, setting)) = which.checked_sub(tensors.len()).map(|at| &mut settings[at]) {
                        match setting {
                            Setting::Numbers(list) => list.insert(0, number),
                            _ => *setting = Setting::Number(number),
                        }
                    }
                }
                match by_name::call(&rt, &case.op, &tensors, settings).and_then(|it| rt.explain(&it).map(|_| it)) {
                    Ok(results) => {
                        planned += 1;
                        // The CPU compiles no shaders, so it can afford to run them too. An index may be out of range.
                        let is_small = tensors.iter().flatten().chain(&results).all(|it| it.len() < MOST_ELEMENTS_RUN);
                        if is_small && rt.info().backend != BackendKind::WebGpu {
                            let outcome = rt.ready(&results).await.map_err(|error| error.code());
                            assert!(matches!(outcome, Ok(()) | Err(InvalidArgument)), "{}: {outcome:?}", case.text);
                        }
                    }
                    Err(error) => {
                        assert!(matches!(error.code(), InvalidArgument | Unsupported), "{}: {error:?}", case.text);
                        refused += 1;
                    }
                }
            }
        }
        assert!(planned > 100 && refused > 100, "{planned} planned, {refused} refused");
    }
}
