//! The sampler against the exact distribution, on rows wide enough to fill several groups of four in each bucket.

use crate::array::noise;
use crate::open;
use weftml::Runtime;

const WIDTH: usize = 9001;
const DRAWS: usize = 160;

/// Temperature, then top-k, top-p and min-p, as transformers applies them.
fn exact(logits: &[f32], [temperature, top_k, top_p, min_p]: [f32; 4]) -> Vec<(usize, f64)> {
    let mut kept: Vec<_> =
        logits.iter().map(|&it| f64::from(it)).enumerate().filter(|(_, it)| it.is_finite()).collect();
    kept.sort_by(|a, b| b.1.total_cmp(&a.1));
    kept.truncate(if top_k > 0.0 { top_k as usize } else { WIDTH });
    let peak = kept[0].1;
    kept.iter_mut().for_each(|(_, it)| *it = ((*it - peak) / f64::from(temperature)).exp());
    let total = |kept: &[(usize, f64)]| kept.iter().map(|(_, weight)| weight).sum::<f64>();
    let mut missing = f64::from(top_p) * total(&kept);
    kept.retain(|&(_, weight)| {
        missing -= weight;
        missing + weight > 0.0 && weight >= f64::from(min_p)
    });
    kept.iter().map(|&(index, weight)| (index, weight / total(&kept))).collect()
}

async fn draw(rt: &Runtime, logits: &[f32], rows: usize, settings: [f32; 4], step: [i32; 2]) -> Vec<i32> {
    let logits = rt.tensor(logits, &[logits.len()]).unwrap().expand(&[rows, logits.len()]).unwrap();
    let drawn = logits.sample(&rt.tensor(&settings, &[4]).unwrap(), &rt.tensor(&step, &[2]).unwrap());
    drawn.unwrap().read().await.unwrap()
}

backend_test! {
    async fn draws_fit_the_exact_distribution() {
        let rt = open(crate::portable).await;
        let mut logits: Vec<f32> = (0..WIDTH).map(|i| (noise(1, i) * 4.0 - 16.0) as f32).collect();
        // Three winners share a bucket, one is the last logit, and the values cross zero.
        for (index, logit) in [(7, 0.5), (8, -0.25), (9, 0.0), (4500, 0.25), (9000, -0.5), (3, f32::NAN), (5, f32::NEG_INFINITY)] {
            logits[index] = logit;
        }
        for settings in [[1.0, 4.0, 1.0, 0.0], [0.7, 0.0, 0.7, 0.0], [1.0, 2000.0, 1.0, 0.4]] {
            let (drawn, exact) = (draw(&rt, &logits, DRAWS, settings, [5, 0]).await, exact(&logits, settings));
            let counts: Vec<_> = exact.iter().map(|&(index, _)| drawn.iter().filter(|&&it| it == index as i32).count()).collect();
            assert_eq!(counts.iter().sum::<usize>(), DRAWS, "{settings:?} drew outside {exact:?}");
            let expected = exact.iter().map(|(_, share)| share * DRAWS as f64);
            let chi_square: f64 = counts.iter().zip(expected).map(|(&count, it)| (count as f64 - it).powi(2) / it).sum();
            // The 99.9th percentile at three degrees of freedom.
            assert!((3..=4).contains(&exact.len()) && chi_square < 16.3, "{settings:?}: {counts:?} for {exact:?}");
        }

        let open_settings = [1.0, 4.0, 1.0, 0.0];
        let first = draw(&rt, &logits, 16, open_settings, [5, 0]).await;
        assert_eq!(first, draw(&rt, &logits, 16, open_settings, [5, 0]).await);
        assert_ne!(first, draw(&rt, &logits, 16, open_settings, [5, 1]).await);
        assert_ne!(first, draw(&rt, &logits, 16, open_settings, [6, 0]).await);

        let (each_settings, each_step) = ([open_settings, [2.0, 0.0, 0.9, 0.0], open_settings], [[6, 0], [5, 1], [5, 0]]);
        let rows = rt.tensor(&logits, &[WIDTH]).unwrap().expand(&[3, WIDTH]).unwrap();
        let settings = rt.tensor(each_settings.as_flattened(), &[3, 4]).unwrap();
        let together = rows.sample(&settings, &rt.tensor(each_step.as_flattened(), &[3, 2]).unwrap()).unwrap();
        for (row, drawn) in together.read::<i32>().await.unwrap().into_iter().enumerate() {
            assert_eq!([drawn], *draw(&rt, &logits, 1, each_settings[row], each_step[row]).await, "row {row} alone");
        }

        logits[8000] = 0.5;
        assert_eq!(draw(&rt, &logits, 2, [0.0, 40.0, 0.9, 0.0], [1, 1]).await, [7, 7], "greedy takes the first of equals");
        assert_eq!(draw(&rt, &[f32::NAN; WIDTH], 2, [1.0, 40.0, 0.9, 0.0], [1, 1]).await, [0, 0]);
    }
}
