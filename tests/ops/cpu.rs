//! The CPU back end: the whole case table, and what is particular to it. `backend_test!` runs the other suites on it.

use crate::placing::Layout;
use crate::rows::{self, LAYOUTS};
use crate::table::Case;
use crate::{is_full, open};
use pollster::block_on;
use weftml::{BackendKind, DType, ErrorCode, Runtime, Tensor};

fn cpu() -> Runtime {
    block_on(open(|options| options.backend = BackendKind::Cpu))
}

fn ramp(rt: &Runtime, shape: &[usize]) -> Tensor {
    rt.tensor(&(0..shape.iter().product()).map(|i: usize| i as f32).collect::<Vec<_>>(), shape).unwrap()
}

fn labels(tensor: &Tensor) -> Vec<String> {
    let plan = tensor.runtime().explain(std::slice::from_ref(tensor)).unwrap();
    plan.dispatches.into_iter().map(|it| it.label).collect()
}

/// The time goes to the reference, so a quick run gives each row one layout.
#[test]
fn the_table() {
    let all = [&LAYOUTS[..], &[Layout::Aliased(0), Layout::Interleaved]].concat();
    let mut layouts = |number: usize, _: &Case| if is_full() { all.clone() } else { vec![all[number % all.len()]] };
    block_on(rows::run_table(&cpu(), &mut layouts));
}

/// Sizes that the table lacks: of nothing to fold, past one tile or block of a kernel, and past the GPU's limits.
#[test]
fn rows_that_cross_the_kernels_blocks() {
    let rt = cpu();
    for row in [
        "any bool[2,0] axis=1",
        "all bool[2,0] axis=1",
        "matmul f32[261,3] f32[3,131]",
        "matmul {}[2,5,259] {}[2,259,9]",
        "linear f32[5,288] q4_0[131,288]",
        "conv2d f32[1,30,13,12] f32[2,30,3,3] _ padding=1",
        "convTranspose1d f32[1,2,600] f32[2,1,3] _ stride=2",
        "avgPool2d f32[1,1,25,25] kernelSize=3 stride=1 padding=1 countIncludePad=false",
        "unfold {}[1,2,1100] kernelSize=2 stride=2",
        "pad {}[2,300,3] padding=0,0,5,7 mode=reflect",
        "interpolate f32[1,1,2,600] size=3,600 mode=bicubic",
        "attention f32[1,2,40,8] f16[1,1,75,8] f16[1,1,75,8] window=20",
        "attention f32[1,1,2,257] f32[1,1,3,257] f32[1,1,3,257]",
    ] {
        for dtype in &["f32", "i32"][..1 + usize::from(row.contains("{}"))] {
            let case = Case::parse(&row.replace("{}", dtype));
            for layout in [Layout::Contiguous, Layout::Strided] {
                block_on(rows::run(&rt, &case, layout)).unwrap_or_else(|it| panic!("{} ({layout:?}): {it}", case.text));
            }
        }
    }
}

#[test]
fn a_view_that_cuts_through_blocks_is_decoded() {
    let rt = cpu();
    let array = crate::blocks::sample(&[3, 512], DType::Q4_K, 0);
    let tensor = rt.tensor_from_bytes(&array.blocks, &array.shape, array.dtype, "").unwrap();
    for (start, count, step) in [(5, 400, 1), (31, 60, 7), (1, 10, 45)] {
        let view = tensor.slice(1, start as isize, (start + count * step) as isize, step).unwrap();
        let found = block_on(view.cast(DType::F32).unwrap().read_bytes()).unwrap();
        let expected = array.slice(1, start, count, step).map(DType::F32, |value| value);
        crate::accuracy::F32.check(&found, &expected).unwrap();
    }
}

#[test]
fn a_chain_with_a_shared_value_is_one_launch_with_no_temporary() {
    let x = ramp(&cpu(), &[2, 2]);
    let shared = x.add(1.0).unwrap();
    let result = shared.mul(&shared.neg().unwrap()).unwrap().reshape(&[4]).unwrap().cast(DType::I32).unwrap();
    assert_eq!(labels(&result), ["add+neg+mul+cast"]);
    assert_eq!(x.runtime().explain(std::slice::from_ref(&result)).unwrap().scratch_bytes, 0);
    assert_eq!(block_on(result.read::<i32>()).unwrap(), [-1, -4, -9, -16]);

    x.copy_from(&x.mul(2.0).unwrap()).unwrap();
    assert_eq!(labels(&x), ["mul+copyFrom"]);
}

#[test]
fn a_chain_of_any_length_is_cut_into_launches() {
    let sum = (0..1000).fold(ramp(&cpu(), &[2]), |sum, _| sum.add(1.0).unwrap());
    assert_eq!(block_on(sum.read::<f32>()).unwrap(), [1000.0, 1001.0]);
}

#[test]
fn a_quantised_mat_vec_takes_activations_of_any_size() {
    let rt = cpu();
    let weight = rt.full(&[1, 64], 127.0 / 1024.0, DType::Q8_0).unwrap();
    let product = |first: f32, rest: f32| {
        let x = rt.tensor(&[&[first][..], &[rest; 63]].concat(), &[1, 64]).unwrap();
        block_on(x.linear(&weight, None).unwrap().read::<f32>()).unwrap()[0]
    };
    for (first, rest) in [(0.0, 0.0), (1e5, 0.0), (1e30, -1e30), (1e-28, 3e-28)] {
        let right = (first + 63.0 * rest) * 127.0 / 1024.0;
        assert!((product(first, rest) - right).abs() <= 1e-4 * right.abs(), "{first} and {rest}");
    }
    assert!(!product(f32::NAN, 1.0).is_finite() && !product(f32::INFINITY, 1.0).is_finite());
}

#[test]
fn a_bad_index_has_the_message_that_it_has_on_a_gpu() {
    let messages = |rt: Runtime| {
        let (table, x) = (ramp(&rt, &[3, 4]), ramp(&rt, &[1, 1, 2, 4]));
        let (near, far) = (rt.tensor(&[3], &[1]).unwrap(), rt.tensor(&[-1i64 << 40], &[1]).unwrap());
        let mut options = weftml::AttentionOptions::default();
        options.key_length = Some(near.clone());
        let results = [
            table.get_rows(&near),
            table.index_select(0, &far),
            table.copy().unwrap().set_rows(&near, &ramp(&rt, &[4])),
            ramp(&rt, &[4]).linear_experts(&ramp(&rt, &[3, 1, 4]), &near),
            x.attention(&x, &x, &options),
        ];
        results.map(|result| block_on(result.unwrap().ready()).unwrap_err())
    };
    assert_eq!(messages(cpu()), messages(block_on(open(|_| {}))));
}

#[test]
fn a_profile_and_the_stats_count_launches_and_bytes() {
    let rt = cpu();
    let x = ramp(&rt, &[4, 4]);
    rt.start_profile().unwrap();
    assert_eq!(rt.start_profile().unwrap_err().code(), ErrorCode::InvalidArgument);
    let result = x.matmul(&x).unwrap().relu().unwrap();
    block_on(result.read_bytes()).unwrap();
    let times = block_on(rt.finish_profile()).unwrap();
    assert_eq!(times.iter().map(|it| it.label.as_str()).collect::<Vec<_>>(), ["matmul", "relu"]);

    let stats = rt.stats();
    assert_eq!((stats.dispatches, stats.submits, stats.readbacks, stats.live_bytes), (2, 1, 1, 128));
    assert!(stats.reserved_bytes > stats.live_bytes);
    drop(result);
    assert_eq!(rt.stats().live_bytes, 64);
}

#[test]
fn disposing_frees_every_tensor_but_lets_a_read_finish() {
    let rt = cpu();
    let (x, mut upload) = (ramp(&rt, &[2]), rt.upload(&[1], DType::U8, "").unwrap());
    let reading = x.neg().unwrap().read::<f32>();
    rt.dispose();
    assert_eq!((block_on(reading).unwrap(), rt.stats().reserved_bytes), (vec![-0.0, -1.0], 0));
    assert_eq!(block_on(x.read::<f32>()).unwrap_err().code(), ErrorCode::Disposed);
    assert_eq!(upload.write(&[1]).unwrap_err().code(), ErrorCode::Disposed);
}

#[test]
fn running_out_of_memory_is_an_error_and_loses_nothing() {
    let rt = cpu();
    let x = ramp(&rt, &[2]);
    // All are alive at once, and at 16 GiB each they pass the 128 TiB that a process can address.
    let huge = || rt.zeros(&[i32::MAX as usize], DType::I64).unwrap().slice(0, 0, 1, 1).unwrap();
    let parts: Vec<_> = (0..8200).map(|_| huge()).collect();
    let failed = rt.concat(&parts, 0).unwrap();
    assert_eq!(block_on(failed.ready()).unwrap_err().code(), ErrorCode::OutOfMemory);
    assert_eq!(block_on(failed.neg().unwrap().ready()).unwrap_err().code(), ErrorCode::OutOfMemory);
    assert_eq!(block_on(x.neg().unwrap().read::<f32>()).unwrap(), [-0.0, -1.0]);
}
