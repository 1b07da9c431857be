//! Promises about ops that one result cannot show: how many dispatches, what a replay does, what is allocated.

use crate::{open, portable};
use weftml::by_name::Setting;
use weftml::{DType, ErrorCode, Runtime, Tensor};

fn ramp(rt: &Runtime, shape: &[usize]) -> Tensor {
    rt.tensor(&(0..shape.iter().product()).map(|i: usize| i as f32).collect::<Vec<_>>(), shape).unwrap()
}

gpu_test! {
    async fn slices_of_one_tensor_add_up_with_no_copy() {
        let rt = open(portable).await;
        let w = ramp(&rt, &[2, 8, 3]);
        let slices = (0..8).map(|i| w.slice(1, i, i + 1, 1).unwrap());
        let sum = slices.reduce(|sum, slice| sum.add(&slice).unwrap()).unwrap();
        let plan = rt.explain(std::slice::from_ref(&sum)).unwrap();
        assert_eq!((plan.dispatches.len(), plan.dispatches[0].bindings.len(), plan.scratch_bytes), (1, 2, 0));
        assert_eq!(sum.read::<f32>().await.unwrap(), [84.0, 92.0, 100.0, 276.0, 284.0, 292.0]);
    }

    async fn a_small_top_k_does_not_sort_the_row() {
        let rt = open(portable).await;
        let row = rt.zeros(&[1_000_000], DType::F32).unwrap();
        let work = |indices: Tensor| rt.explain(&[indices]).unwrap().dispatches.iter().map(|it| it.workgroups).collect();
        let (top, all): (Vec<u32>, Vec<u32>) = (work(row.top_k(40).unwrap().indices), work(row.argsort(true).unwrap()));
        assert_eq!((top, all.len()), (vec![489, 16, 1], 20));
    }

    async fn a_quantised_mat_vec_takes_activations_of_any_size_on_both_paths() {
        for (rt, is_packed) in [(open(|_| {}).await, true), (open(portable).await, false)] {
            let weight = rt.full(&[1, 64], 127.0 / 1024.0, DType::Q8_0).unwrap();
            let product = |first: f32, rest: f32| {
                let x: Vec<f32> = (0..64).map(|i| if i == 0 { first } else { rest }).collect();
                rt.tensor(&x, &[1, 64]).unwrap().linear(&weight, None).unwrap()
            };
            let shader = rt.explain(&[product(1.0, 1.0)]).unwrap().dispatches.pop().unwrap().shader;
            assert_eq!(shader.contains("dot4I8Packed"), is_packed && !cfg!(target_vendor = "apple"));
            for (first, rest) in [(0.0, 0.0), (8.0, 8.0), (1e5, 0.0), (-1e5, 1.0), (1e30, -1e27), (1e-28, 3e-28)] {
                let (found, right) = (product(first, rest).read::<f32>().await.unwrap()[0], (first + 63.0 * rest) * 127.0 / 1024.0);
                assert!((found - right).abs() <= 1e-4 * right.abs(), "{found}, not {right}");
            }
            for special in [f32::NAN, f32::INFINITY] {
                assert!(!product(special, 1.0).read::<f32>().await.unwrap()[0].is_finite());
            }
        }
    }

    async fn supports_answers_without_allocating() {
        let rt = open(portable).await;
        let (table, token) = (Some((&[151_936, 896][..], DType::Q8_0)), Some((&[1, 896][..], DType::F32)));
        let to = |dtype: &str| vec![("dtype".to_owned(), Setting::Text(dtype.to_owned()))];
        assert_eq!(rt.supports("linear", &[token, table], Vec::new()), Ok(true));
        assert_eq!(rt.supports("softmax", &[table], Vec::new()), Ok(false));
        assert_eq!(rt.supports("cast", &[token], to("q4_0")), Ok(true));
        assert_eq!(rt.supports("cast", &[token], to("mxfp4")), Ok(false));
        assert_eq!(rt.supports("teleport", &[token], Vec::new()), Ok(false));
        assert_eq!(rt.supports("add", &[token], Vec::new()).unwrap_err().code(), ErrorCode::InvalidArgument);
        assert_eq!((rt.stats().reserved_bytes, rt.stats().pipelines), (0, 0));
    }
}

backend_test! {
    async fn count_equal_starts_from_zero_on_every_replay() {
        let rt = open(portable).await;
        let count = rt.compile(|args: &[Tensor]| Ok(vec![args[0].count_equal(&args[1])?]));
        let a = rt.tensor(&[1, 2, 3, 4], &[4]).unwrap();
        for (other, expected) in [([1, 2, 3, 0], 3), ([1, 0, 0, 0], 1), ([1, 2, 3, 0], 3)] {
            let result = count.call(&[a.clone(), rt.tensor(&other, &[4]).unwrap()]).unwrap();
            assert_eq!(result[0].read::<i64>().await.unwrap(), [expected]);
        }
    }

    async fn an_index_out_of_range_is_refused_and_writes_nothing() {
        let rt = open(portable).await;
        let bad = [rt.tensor(&[3], &[1]), rt.tensor(&[-1], &[1]), rt.tensor(&[(1i64 << 32) + 1], &[1])];
        for indices in bad.map(Result::unwrap) {
            for dtype in [DType::F32, DType::Q8_0] {
                let storage = ramp(&rt, &[5, 32]).cast(dtype).unwrap();
                let (before, table) = (storage.read_bytes().await.unwrap(), storage.slice(0, 1, 4, 1).unwrap());
                let picked = [table.get_rows(&indices), table.index_select(0, &indices)];
                for result in picked {
                    assert_eq!(result.unwrap().ready().await.unwrap_err().code(), ErrorCode::InvalidArgument);
                }
                table.set_rows(&indices, &ramp(&rt, &[1, 32])).unwrap();
                assert_eq!(storage.ready().await.unwrap_err().code(), ErrorCode::InvalidArgument);
                assert_eq!(storage.read_bytes().await.unwrap(), before);
            }
        }
    }

    async fn a_wide_norm_feeds_a_linear_layer() {
        let rt = open(portable).await;
        let (x, weight) = (rt.full(&[1, 40_000], 3.0, DType::F32).unwrap(), rt.ones(&[1, 40_000], DType::F32).unwrap());
        let sum = x.rms_norm(None, 0.0).unwrap().linear(&weight, None).unwrap().read::<f32>().await.unwrap();
        assert!((sum[0] - 40_000.0).abs() < 1.0, "{sum:?}");
    }

    async fn a_quotient_is_the_nearest_float() {
        let rt = open(portable).await;
        let values: Vec<f32> = (1..300).flat_map(|n| [n as f32, -5.0 / n as f32, n as f32 * 1.1e9]).collect();
        let x = rt.tensor(&values, &[values.len()]).unwrap();
        let found = x.unsqueeze(1).unwrap().div(&x).unwrap().read::<f32>().await.unwrap();
        assert!(found.into_iter().eq(values.iter().flat_map(|a| values.iter().map(move |b| a / b))));
    }

    async fn a_number_compares_exactly_with_i64() {
        let rt = open(portable).await;
        let x = rt.tensor(&[1i64 << 40, (1 << 40) + 1], &[2]).unwrap();
        assert_eq!(x.eq(((1i64 << 40) + 1) as f64).unwrap().read::<bool>().await.unwrap(), [false, true]);
    }
}
