//! Chats with a model on the native GPU, or on the CPU: `cargo run --release --example chat -- [--cpu] FOLDER`.
//!
//! The folder holds a Hugging Face checkpoint or one GGUF model; a GGUF file may also be named itself. Each line of
//! the input is a message.

#[cfg(not(target_arch = "wasm32"))]
mod text;

#[cfg(not(target_arch = "wasm32"))]
mod native {
    use std::io::{self, Write};
    use std::path::PathBuf;

    use serde_json::json;
    use weftml::llm::{LoadOptions, Model, Sampling, Session};
    use weftml::{BackendKind, Runtime, RuntimeOptions};

    use crate::text::{Outcome, Text};

    /// Steps for each read-back: enough to hide its wait, and few enough that little runs past the answer's end.
    const STEPS_AT_ONCE: usize = 4;

    pub async fn chat() -> Outcome<()> {
        let (flags, paths): (Vec<_>, Vec<_>) = std::env::args_os().skip(1).partition(|argument| argument == "--cpu");
        let [path] = &paths.into_iter().map(PathBuf::from).collect::<Vec<_>>()[..] else {
            return Err("give a model's folder or a GGUF file, and `--cpu` to use no GPU".into());
        };
        let mut options = RuntimeOptions::default();
        options.backend = if flags.is_empty() { BackendKind::WebGpu } else { BackendKind::Cpu };
        let runtime = Runtime::new(options).await?;
        let model = Model::open(&runtime, path, &LoadOptions::default()).await?;
        let (mut session, text) = (Session::new(&model)?, Text::open(path)?);
        eprintln!("A {} model on {}. Type a message.", model.info().architecture, runtime.info().name);

        let mut messages = Vec::new();
        for line in io::stdin().lines() {
            let line = line?;
            if text.has_special_token(&line)? {
                eprintln!("That message spells one of the model's special tokens, so it was not sent.");
                continue;
            }
            messages.push(json!({ "role": "user", "content": line }));
            let prompt = text.prompt(&messages)?;
            session.start(&prompt, &Sampling::default())?;
            let content = answer(&mut session, &text, model.info().context_length - prompt.len()).await?;
            messages.push(json!({ "role": "assistant", "content": content }));
        }
        Ok(())
    }

    /// Prints an answer of at most `room` tokens as it comes, and gives it.
    async fn answer(session: &mut Session, text: &Text, room: usize) -> Outcome<String> {
        let (mut tokens, mut shown, mut ended) = (Vec::new(), String::new(), room == 0);
        while !ended {
            let batch = session.next_tokens(STEPS_AT_ONCE.min(room - tokens.len())).await?;
            let end = batch.iter().position(|&token| text.ends_turn(token));
            tokens.extend(&batch[..end.unwrap_or(batch.len())]);
            ended = end.is_some() || tokens.len() == room;
            // A character may be spread over several tokens, and is U+FFFD until its last has come.
            let whole = text.decode(&tokens)?.trim_end_matches(char::REPLACEMENT_CHARACTER).to_string();
            print!("{}", whole.get(shown.len()..).unwrap_or_default());
            io::stdout().flush()?;
            shown = whole;
        }
        println!();
        Ok(shown)
    }
}

#[cfg(not(target_arch = "wasm32"))]
fn main() {
    if let Err(error) = pollster::block_on(native::chat()) {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

#[cfg(target_arch = "wasm32")]
fn main() {}
