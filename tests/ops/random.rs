//! Random numbers: their bits, their distributions, and their place in compiled functions.

use weftml::{DType, Runtime, Tensor};

use crate::open;

const COUNT: usize = 40_000;

async fn floats(tensor: weftml::Result<Tensor>) -> Vec<f32> {
    tensor.unwrap().read().await.unwrap()
}

async fn seeded(seed: u64) -> Runtime {
    let rt = open(|_| {}).await;
    rt.manual_seed(seed).unwrap();
    rt
}

/// Holds the count of each class to its share, within five standard deviations.
fn assert_shares(classes: impl IntoIterator<Item = usize>, shares: &[f64]) {
    let mut counts = vec![0.0; shares.len()];
    classes.into_iter().for_each(|class| counts[class] += 1.0);
    let total: f64 = counts.iter().sum();
    for (count, share) in counts.iter().zip(shares) {
        assert!(
            (count - total * share).abs() <= 5.0 * (total * share * (1.0 - share)).sqrt(),
            "{counts:?} for {shares:?}"
        );
    }
}

backend_test! {
    async fn the_uniform_bits_are_those_of_threefry() {
        // Random123's known answer for a key and a counter of zeros.
        let expected = [0x6b20_0159u32, 0x99ba_4efe].map(|word| (word >> 8) as f32 / (1 << 24) as f32);
        assert_eq!(floats(seeded(0).await.rand(&[5], DType::F32)).await[..2], expected);
    }

    async fn a_compiled_function_draws_what_its_ops_would() {
        let rt = seeded(1 << 40 | 7).await;
        let draw = |_: &[Tensor]| Ok(vec![rt.rand(&[5], DType::F32)?, rt.ones(&[70], DType::F32)?.dropout(0.5, true)?]);
        let (compiled, mut runs) = (rt.compile(draw), Vec::new());
        for function in [&draw as &dyn Fn(&[Tensor]) -> _, &|it| compiled.call(it)] {
            rt.manual_seed(1 << 40 | 7).unwrap();
            for tensor in [function(&[]).unwrap(), function(&[]).unwrap()].concat() {
                assert!(rt.supports("rand", &[], vec![("shape".into(), weftml::by_name::Setting::Numbers(vec![2.0]))]).unwrap());
                runs.push(floats(Ok(tensor)).await);
            }
        }
        assert_eq!(runs[..4], runs[4..]);
        assert!(runs[0] != runs[2] && runs[1] != runs[3]);
    }

    async fn each_distribution_has_its_shares() {
        let rt = seeded(2).await;
        let classes = async |tensor| floats(tensor).await.into_iter().map(|it| it as usize).collect::<Vec<_>>();
        let ones = rt.ones(&[COUNT], DType::F32).unwrap();
        for dtype in [DType::F32, DType::F16, DType::BF16] {
            assert_shares(floats(rt.rand(&[COUNT], dtype)).await.iter().map(|it| (it * 8.0) as usize), &[0.125; 8]);
        }
        let normal = floats(rt.randn_like(&ones)).await.into_iter().map(|it| (it + 3.0).clamp(0.0, 5.0) as usize);
        assert_shares(normal, &[0.02275, 0.13591, 0.34134, 0.34134, 0.13591, 0.02275]);
        assert_shares(classes(rt.randint(-2.0, 3.0, &[COUNT], DType::I32).unwrap().add(2)).await, &[0.2; 5]);
        assert_shares(classes(rt.randint(0.0, 3e12, &[COUNT], DType::I64).unwrap().floor_divide(1e12)).await, &[1.0 / 3.0; 3]);
        assert_shares(classes(ones.mul(0.3).unwrap().bernoulli()).await, &[0.7, 0.3]);
        assert_shares(classes(ones.dropout(0.75, true)).await, &[0.75, 0.0, 0.0, 0.0, 0.25]);

        let weights = rt.tensor(&[1f32, 0.0, 3.0, 4.0, 0.0], &[5]).unwrap();
        assert_shares(classes(weights.multinomial(COUNT, true)).await, &[0.125, 0.0, 0.375, 0.5, 0.0]);
        let pairs = classes(weights.expand(&[COUNT, 5]).unwrap().multinomial(2, false)).await;
        assert_shares(pairs.iter().copied().step_by(2), &[0.125, 0.0, 0.375, 0.5, 0.0]);
        assert!(pairs.chunks(2).all(|pair| pair[0] != pair[1] && pair[1] % 3 != 1));

        let mut order = classes(rt.randperm(4000)).await;
        assert_shares(order[..1000].iter().map(|it| it / 1000), &[0.25; 4]);
        order.sort_unstable();
        assert!(order.into_iter().eq(0..4000));
    }

    async fn the_gradient_of_dropout_has_its_mask() {
        let (rt, mut dropped) = (seeded(3).await, None);
        let loss = |it: &[Tensor]| dropped.insert(it[0].dropout(0.5, true)?).sum(&[], false);
        let (_, mut gradients) = rt.value_and_grad(&[rt.ones(&[99], DType::F32).unwrap()], loss).unwrap();
        assert_eq!(floats(Ok(gradients.remove(0))).await, floats(Ok(dropped.unwrap())).await);
    }

    async fn bad_values_that_only_the_device_sees_are_named() {
        let rt = open(|_| {}).await;
        let matrix = |values: [f32; 4]| rt.tensor(&values, &[2, 2]).unwrap();
        let (counts, mut options) = (rt.tensor(&[1, 2], &[2]).unwrap(), weftml::StftOptions::new(4));
        options.hop_length = Some(6);
        for (result, cause) in [
            (matrix([1.0, 2.0, 2.0, 1.0]).cholesky(false), "cholesky: a matrix is not positive definite"),
            (matrix([1.0, 2.0, 2.0, 4.0]).inverse(), "inverse: a matrix is singular"),
            (matrix([1.0, -1.0, 1.0, 1.0]).multinomial(1, true), "multinomial: weights must be"),
            (matrix([1.0, 0.0, 1.0, 1.0]).multinomial(2, false), "multinomial: weights must be"),
            (counts.repeat_interleave(Some(&counts), None, None, Some(2)), "must add up to outputSize"),
            (rt.ones(&[3, 4, 2], DType::F32).unwrap().istft(&options, None), "istft: the windows leave a gap"),
            (counts.one_hot(2, DType::F32), "oneHot: index 2"),
            (counts.bincount(None, 2), "bincount: index 2"),
            (counts.scatter(0, &counts, 5), "scatter: index 2"),
        ] {
            let error = result.unwrap().read::<f32>().await.unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
