//! Prints a model's logits after some tokens, as JSON: `cargo run --example logits -- [--cpu] MODEL TOKEN...`.

#[cfg(not(target_arch = "wasm32"))]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use weftml::llm::{LoadOptions, Model, Session};

    let mut arguments = std::env::args().skip(1).peekable();
    let mut options = weftml::RuntimeOptions::default();
    if arguments.next_if_eq("--cpu").is_some() {
        options.backend = weftml::BackendKind::Cpu;
    }
    let path = arguments.next().ok_or("give a model's folder or GGUF file, and then token ids")?;
    let tokens = arguments.map(|token| token.parse()).collect::<Result<Vec<u32>, _>>()?;
    pollster::block_on(async {
        let runtime = weftml::Runtime::new(options).await?;
        let model = Model::open(&runtime, path, &LoadOptions::default()).await?;
        println!("{:?}", Session::new(&model)?.logits(&tokens).await?);
        Ok(())
    })
}

#[cfg(target_arch = "wasm32")]
fn main() {}
