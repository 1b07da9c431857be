//! Times some kernels with and without wgpu's shader checks: `cargo run --release --example unchecked`.

#[cfg(not(target_arch = "wasm32"))]
mod native {
    use std::time::{Duration, Instant};

    use weftml::{AttentionOptions, DType, Result, Runtime, RuntimeOptions, Tensor};

    const SAMPLES: usize = 21;

    type Work = (&'static str, Vec<(Vec<usize>, DType)>, fn(&[Tensor]) -> Result<Tensor>);

    /// `size` is 4096 by default; give a smaller one on a slow GPU.
    fn works(size: usize) -> [Work; 5] {
        let matrix = |dtype| (vec![size, size], dtype);
        let heads = |dtype| (vec![1, 32, size / 4, 64], dtype);
        let decode = vec![(vec![1, size], DType::F32), (vec![4 * size, size], DType::Q4_0)];
        [
            ("f32 matmul", vec![matrix(DType::F32); 2], |x| x[0].matmul(&x[1])),
            ("q4_0 mat-vec", decode, |x| x[0].linear(&x[1], None)),
            ("attention", vec![heads(DType::F32), heads(DType::F16)], |x| {
                x[0].attention(&x[1], &x[1], &AttentionOptions::default())
            }),
            ("softmax", vec![matrix(DType::F32)], |x| x[0].softmax(-1)),
            ("argsort", vec![matrix(DType::F32)], |x| x[0].argsort(false)),
        ]
    }

    /// The median GPU time in milliseconds, and the result's sum of squares.
    async fn measure(runtime: &Runtime, (_, operands, work): &Work) -> Result<(f64, f32)> {
        let mut inputs = Vec::new();
        for (shape, dtype) in operands {
            let ramp = runtime.arange(0.0, shape.iter().product::<usize>() as f64, 1.0, DType::I32)?;
            let input = ramp.sin()?.reshape(shape)?.cast(*dtype)?;
            input.ready().await?;
            inputs.push(input);
        }
        let squares = work(&inputs)?.cast(DType::F32)?.square()?.sum(&[], false)?.read::<f32>().await?[0];
        let compiled = runtime.compile(|inputs| Ok(vec![work(inputs)?]));
        let run = |calls: usize| (1..calls).try_fold(compiled.call(&inputs)?, |_, _| compiled.call(&inputs));
        // An idle GPU lowers its clock, and takes a good part of a second of steady work to raise it again.
        let (start, mut calls) = (Instant::now(), 1);
        while start.elapsed() < Duration::from_secs(1) {
            runtime.ready(&run(calls)?).await?;
            calls *= 2;
        }
        runtime.start_profile()?;
        run(SAMPLES)?;
        let dispatches = runtime.finish_profile().await?;
        let each_call = dispatches.chunks(dispatches.len() / SAMPLES);
        let mut times: Vec<f64> = each_call.map(|call| call.iter().map(|it| it.milliseconds).sum()).collect();
        times.sort_by(f64::total_cmp);
        Ok((times[times.len() / 2], squares))
    }

    pub async fn compare() -> Result<()> {
        let checked = Runtime::new(RuntimeOptions::default()).await?;
        // SAFETY: every shape and setting is our own.
        let unchecked = unsafe { Runtime::new_unchecked(RuntimeOptions::default()) }.await?;
        println!("{}\n{:14}{:>12}{:>14}", checked.info().name, "", "checked ms", "unchecked ms");
        for work in works(std::env::args().nth(1).and_then(|size| size.parse().ok()).unwrap_or(4096)) {
            let (with, without) = (measure(&checked, &work).await?, measure(&unchecked, &work).await?);
            assert!((with.1 - without.1).abs() <= 1e-4 * with.1, "{}: the results differ", work.0);
            println!("{:14}{:12.3}{:14.3}", work.0, with.0, without.0);
        }
        Ok(())
    }
}

#[cfg(not(target_arch = "wasm32"))]
fn main() -> weftml::Result<()> {
    pollster::block_on(native::compare())
}

#[cfg(target_arch = "wasm32")]
fn main() {}
