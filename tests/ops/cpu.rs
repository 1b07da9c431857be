//! The CPU back end: the whole case table, and what is particular to it. `backend_test!` runs the other suites on it.

use crate::placing::Layout;
use crate::rows::{self, LAYOUTS};
use crate::table::Case;
use crate::{is_full, open, portable};
use weftml::{BackendKind, DType, ErrorCode, Runtime, Tensor};

async fn cpu() -> Runtime {
    open(|_| {}).await
}

/// A runtime for each build of the kernels. Natively there is one.
async fn each_build() -> Vec<Runtime> {
    if cfg!(target_arch = "wasm32") { vec![cpu().await, open(portable).await] } else { vec![cpu().await] }
}

fn ramp(rt: &Runtime, shape: &[usize]) -> Tensor {
    rt.tensor(&(0..shape.iter().product()).map(|i: usize| i as f32).collect::<Vec<_>>(), shape).unwrap()
}

fn labels(tensor: &Tensor) -> Vec<String> {
    let plan = tensor.runtime().explain(std::slice::from_ref(tensor)).unwrap();
    plan.dispatches.into_iter().map(|it| it.label).collect()
}

cpu_test! {
    /// The time goes to the reference, so a quick run gives each row one layout.
    async fn the_table() {
        let all = [&LAYOUTS[..], &[Layout::Aliased(0), Layout::Interleaved]].concat();
        let mut layouts = |number: usize, _: &Case| if is_full() { all.clone() } else { vec![all[number % all.len()]] };
        for rt in each_build().await {
            rows::run_table(&rt, &mut layouts).await;
        }
    }

    /// Sizes that the table lacks: of nothing to fold, past one tile or block of a kernel, and past the GPU's limits.
    async fn rows_that_cross_the_kernels_blocks() {
        let runtimes = each_build().await;
        for row in [
            "any bool[2,0] axis=1",
            "all bool[2,0] axis=1",
            "matmul f32[517,3] f32[3,131]",
            "matmul {}[2,5,259] {}[2,259,9]",
            "linear f32[17,288] q4_0[131,288]",
            "linear f32[19,512] q6_k[13,512]",
            "linear f32[7,259] f16[11,259]",
            "linear f32[1,64] q8_0[1043,64]",
            "linear f32[16,256] q4_k[37,256]",
            "conv2d {}[1,30,13,12] {}[2,30,3,3] _ padding=1",
            "conv1d f32[2,2,330] f32[3,2,300] _ padding=7 stride=2",
            "argmax {}[2,1300]",
            "convTranspose1d f32[1,2,600] f32[2,1,3] _ stride=2",
            "avgPool2d f32[1,1,25,25] kernelSize=3 stride=1 padding=1 countIncludePad=false",
            "unfold {}[1,2,1100] kernelSize=2 stride=2",
            "pad {}[2,300,3] padding=0,0,5,7 mode=reflect",
            "interpolate f32[1,1,2,600] size=3,600 mode=bicubic",
            "attention f32[1,2,40,8] f16[1,1,75,8] f16[1,1,75,8] window=20",
            "attention f32[1,3,45,6] f32[1,1,50,6] f32[1,1,50,5] bool[45,50] causal=true",
            "attention f32[1,1,2,513] f32[1,1,3,513] f32[1,1,3,513]",
        ] {
            for dtype in &["f32", "i32"][..1 + usize::from(row.contains("{}"))] {
                let case = Case::parse(&row.replace("{}", dtype));
                for (rt, layout) in runtimes.iter().flat_map(|rt| [(rt, Layout::Contiguous), (rt, Layout::Strided)]) {
                    rows::run(rt, &case, layout).await.unwrap_or_else(|it| panic!("{} ({layout:?}): {it}", case.text));
                }
            }
        }
    }

    async fn a_view_that_cuts_through_blocks_is_decoded() {
        let rt = cpu().await;
        let array = crate::blocks::sample(&[3, 512], DType::Q4_K, 0);
        let tensor = rt.tensor_from_bytes(&array.blocks, &array.shape, array.dtype, "").unwrap();
        for (start, count, step) in [(5, 400, 1), (31, 60, 7), (1, 10, 45)] {
            let view = tensor.slice(1, start as isize, (start + count * step) as isize, step).unwrap();
            let found = view.cast(DType::F32).unwrap().read_bytes().await.unwrap();
            let expected = array.slice(1, start, count, step).map(DType::F32, |value| value);
            crate::accuracy::F32.check(&found, &expected).unwrap();
        }
    }

    async fn a_chain_with_a_shared_value_is_one_launch_with_no_temporary() {
        let x = ramp(&cpu().await, &[2, 2]);
        let shared = x.add(1.0).unwrap();
        let result = shared.mul(&shared.neg().unwrap()).unwrap().reshape(&[4]).unwrap().cast(DType::I32).unwrap();
        assert_eq!(labels(&result), ["add+neg+mul+cast"]);
        assert_eq!(x.runtime().explain(std::slice::from_ref(&result)).unwrap().scratch_bytes, 0);
        assert_eq!(result.read::<i32>().await.unwrap(), [-1, -4, -9, -16]);

        x.copy_from(&x.mul(2.0).unwrap()).unwrap();
        assert_eq!(labels(&x), ["mul+copyFrom"]);
    }

    async fn a_chain_of_any_length_is_cut_into_launches() {
        let sum = (0..1000).fold(ramp(&cpu().await, &[2]), |sum, _| sum.add(1.0).unwrap());
        assert_eq!(sum.read::<f32>().await.unwrap(), [1000.0, 1001.0]);
    }

    async fn a_quantised_mat_vec_takes_activations_of_any_size() {
        let rt = cpu().await;
        let weight = rt.full(&[1, 64], 127.0 / 1024.0, DType::Q8_0).unwrap();
        let product = async |first: f32, rest: f32| {
            let x = rt.tensor(&[&[first][..], &[rest; 63]].concat(), &[1, 64]).unwrap();
            x.linear(&weight, None).unwrap().read::<f32>().await.unwrap()[0]
        };
        for (first, rest) in [(0.0, 0.0), (1e5, 0.0), (1e30, -1e30), (1e-28, 3e-28)] {
            let right = (first + 63.0 * rest) * 127.0 / 1024.0;
            assert!((product(first, rest).await - right).abs() <= 1e-4 * right.abs(), "{first} and {rest}");
        }
        assert!(!product(f32::NAN, 1.0).await.is_finite() && !product(f32::INFINITY, 1.0).await.is_finite());
    }

    async fn a_bad_index_has_the_message_that_it_has_on_a_gpu() {
        let messages = async |rt: Runtime| {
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
            let mut errors = Vec::new();
            for result in results {
                errors.push(result.unwrap().ready().await.unwrap_err());
            }
            errors
        };
        let gpu = open(|options| options.backend = BackendKind::WebGpu).await;
        assert_eq!(messages(cpu().await).await, messages(gpu).await);
    }

    async fn a_profile_and_the_stats_count_launches_and_bytes() {
        let rt = cpu().await;
        let x = ramp(&rt, &[4, 4]);
        rt.start_profile().unwrap();
        assert_eq!(rt.start_profile().unwrap_err().code(), ErrorCode::InvalidArgument);
        let result = x.matmul(&x).unwrap().relu().unwrap();
        result.read_bytes().await.unwrap();
        let times = rt.finish_profile().await.unwrap();
        assert_eq!(times.iter().map(|it| it.label.as_str()).collect::<Vec<_>>(), ["matmul", "relu"]);

        let stats = rt.stats();
        assert_eq!((stats.dispatches, stats.submits, stats.readbacks, stats.live_bytes), (2, 1, 1, 128));
        assert!(stats.reserved_bytes > stats.live_bytes);
        drop(result);
        assert_eq!(rt.stats().live_bytes, 64);
    }

    async fn disposing_frees_every_tensor_but_lets_a_read_finish() {
        let rt = cpu().await;
        let (x, mut upload) = (ramp(&rt, &[2]), rt.upload(&[1], DType::U8, "").unwrap());
        let reading = x.neg().unwrap().read::<f32>();
        rt.dispose();
        assert_eq!((reading.await.unwrap(), rt.stats().reserved_bytes), (vec![-0.0, -1.0], 0));
        assert_eq!(x.read::<f32>().await.unwrap_err().code(), ErrorCode::Disposed);
        assert_eq!(upload.write(&[1]).unwrap_err().code(), ErrorCode::Disposed);
    }

    async fn running_out_of_memory_is_an_error_and_loses_nothing() {
        let rt = cpu().await;
        let x = ramp(&rt, &[2]);
        // All are alive at once, and at 16 GiB each they pass the 128 TiB that a process can address.
        let huge = || rt.zeros(&[i32::MAX as usize], DType::I64).unwrap().slice(0, 0, 1, 1).unwrap();
        let parts: Vec<_> = (0..8200).map(|_| huge()).collect();
        let failed = rt.concat(&parts, 0).unwrap();
        assert_eq!(failed.ready().await.unwrap_err().code(), ErrorCode::OutOfMemory);
        assert_eq!(failed.neg().unwrap().ready().await.unwrap_err().code(), ErrorCode::OutOfMemory);
        assert_eq!(x.neg().unwrap().read::<f32>().await.unwrap(), [-0.0, -1.0]);
    }
}
