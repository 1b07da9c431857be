//! Runs a small compiled layer on the native GPU: `cargo run --example layer`.

#[cfg(not(target_arch = "wasm32"))]
fn main() -> weftml::Result<()> {
    pollster::block_on(async {
        let runtime = weftml::Runtime::new(weftml::RuntimeOptions::default()).await?;
        let x = runtime.tensor(&[1f32, 2.0, 3.0, 4.0], &[2, 2])?;
        let layer = runtime.compile(|inputs| Ok(vec![inputs[0].matmul(&inputs[1])?.gelu()?.softmax(-1)?]));

        let outputs = layer.call(&[x.clone(), x])?;
        println!("{}: {:?}", runtime.info().name, outputs[0].read::<f32>().await?);
        Ok(())
    })
}

#[cfg(target_arch = "wasm32")]
fn main() {}
