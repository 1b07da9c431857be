//! No bound on logits catches a wrong eps, so the settings are checked as they are read.

use serde_json::{Value, json};

use super::config::{Config, Defaults, RopeSettings, Sizes};
use super::layers::{Activation, ExpertSettings};
pub use super::load::Builder;
use super::*;
use crate::ErrorCode::{self, BadFile, InvalidArgument, Unsupported};
use crate::formats::{self, Header, TensorInfo};
use crate::{DType, Result, Runtime};

fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

fn checkpoint(model_type: &str, changes: Value) -> ModelFiles {
    let usual = json!({
        "model_type": model_type, "vocab_size": 261, "hidden_size": 128, "intermediate_size": 96,
        "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 128,
        "rms_norm_eps": 2e-5, "rope_theta": 5000,
    });
    from_text(&with(usual, changes).to_string()).unwrap()
}

fn from_text(config: &str) -> Result<ModelFiles> {
    let mut files = ModelFiles::default();
    files.add_json("config.json", "config.json", Some(config)).map(|()| files)
}

fn gguf(architecture: &str, changes: Value) -> ModelFiles {
    let usual = json!({
        "embedding_length": 128, "feed_forward_length": 96, "block_count": 2, "attention.head_count": 4,
        "attention.head_count_kv": 2, "context_length": 128, "attention.layer_norm_rms_epsilon": 2e-5,
        "rope.freq_base": 5000,
    });
    let (mut bytes, mut metadata) = (b"GGUF".to_vec(), Vec::new());
    let mut add = |key: String, value: &Value| {
        let start = bytes.len();
        let number = |value: &Value| value.as_f64().unwrap().to_le_bytes();
        match value {
            Value::String(text) => bytes.extend((text.len() as u64).to_le_bytes().iter().chain(text.as_bytes())),
            Value::Array(items) => bytes.extend(items.iter().flat_map(number)),
            _ => bytes.extend(number(value)),
        }
        // GGUF's numbers for a string and for an f64.
        let (kind, count) = (if value.is_string() { 8 } else { 12 }, value.as_array().map(Vec::len));
        metadata.push((key, formats::Value::Stored { kind, count, bytes: start..bytes.len() }));
    };
    add("general.architecture".into(), &architecture.into());
    with(usual, changes)
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| add(format!("{architecture}.{key}"), value));
    let table = TensorInfo { name: "token_embd.weight".into(), dtype: DType::F32, shape: vec![261, 128], bytes: 0..0 };
    let mut files = ModelFiles::default();
    files.add_header("test.gguf", "", Header { metadata, tensors: vec![table] }, &bytes);
    files
}

fn read_for<T>(context_length: Option<usize>, files: &ModelFiles, settings: fn(&Config) -> Result<T>) -> T {
    settings(&files.identify(&LoadOptions { context_length, ..Default::default() }).unwrap().1).unwrap()
}

fn read<T>(files: &ModelFiles, settings: fn(&Config) -> Result<T>) -> T {
    read_for(None, files, settings)
}

/// A model with no weights, of 8 tokens that are each 8 wide, whose layers declare only state.
pub fn weightless_model(
    runtime: &Runtime,
    context: usize,
    parallel: usize,
    build: impl Fn(&mut Builder, &Sizes) -> Box<dyn Decoder>,
) -> Model {
    let changes = json!({
        "vocab_size": 8, "hidden_size": 8, "num_attention_heads": 1, "num_key_value_heads": 1,
        "max_position_embeddings": context,
    });
    let (files, options) = (checkpoint("llama", changes), LoadOptions { parallel, ..LoadOptions::default() });
    let (architecture, config) = files.identify(&options).unwrap();
    let sizes = Sizes::read(&config, &Defaults::with_context(context)).unwrap();
    let mut builder = Builder::new(architecture, config.format, &files, &options);
    let network =
        Network::new(super::Body::Decoder(build(&mut builder, &sizes)), Err(crate::Error::new(Unsupported, "")));
    pollster::block_on(Loader::from_parts("test", &sizes, network, builder).finish(runtime.clone())).unwrap()
}

const SIZES: Sizes = Sizes {
    vocabulary: 261,
    width: 128,
    inner: 96,
    layers: 2,
    heads: 4,
    kv_heads: 2,
    head_size: 32,
    trained_context: 128,
    max_context: 128,
    context: 128,
};

#[test]
fn llama_and_its_descendants_in_both_formats() {
    type Read = fn(&Config) -> Result<llama::Settings>;
    let moe: Read = |config| Ok(qwen3_moe::settings(config)?.0);
    let cases: [(&str, &str, Read, usize, Option<usize>); 6] = [
        ("llama", "llama", llama::settings, 32, None),
        ("mistral", "llama", llama::settings, 32, Some(8)),
        ("qwen2", "qwen2", qwen2::settings, 32, None),
        ("qwen3", "qwen3", qwen3::settings, 64, None),
        ("qwen3_moe", "qwen3moe", moe, 32, None),
        ("phi3", "phi3", phi3::settings, 32, Some(8)),
    ];
    for (model_type, architecture, settings, head_size, checkpoint_window) in cases {
        let in_json =
            json!({ "head_dim": head_size, "sliding_window": 8, "num_experts": 12, "moe_intermediate_size": 32 });
        let experts = if architecture == "qwen3moe" { 12 } else { 0 };
        let in_gguf = json!({
            "attention.key_length": head_size, "attention.sliding_window": 8, "expert_count": experts,
            "expert_used_count": 3,
        });
        for (files, window) in
            [(checkpoint(model_type, in_json), checkpoint_window), (gguf(architecture, in_gguf), None)]
        {
            assert_eq!(files.identify(&LoadOptions::default()).unwrap().0.name, architecture);
            let found = read(&files, settings);
            assert_eq!(found.sizes, Sizes { head_size, ..SIZES }, "{model_type}");
            assert_eq!((found.norm_eps, found.activation, found.rope.options.base), (2e-5, Activation::Silu, 5000.0));
            assert_eq!(found.windows, [window; 2], "{model_type}");
        }
    }
}

#[test]
fn experts_in_both_formats() {
    let in_json =
        json!({ "num_experts": 12, "num_experts_per_tok": 3, "moe_intermediate_size": 32, "norm_topk_prob": true });
    let in_gguf = json!({ "expert_count": 12, "expert_used_count": 3, "expert_feed_forward_length": 32 });
    for files in [checkpoint("qwen3_moe", in_json), gguf("qwen3moe", in_gguf)] {
        assert_eq!(
            read(&files, qwen3_moe::settings).1,
            ExpertSettings { count: 12, used: 3, inner: 32, normalize: true }
        );
    }
}

fn gemma_checkpoint() -> Value {
    json!({
        "num_hidden_layers": 7, "head_dim": 64, "query_pre_attn_scalar": 64, "sliding_window": 8, "rope_theta": 1e6,
        "rope_local_base_freq": 1e4, "rope_scaling": { "rope_type": "linear", "factor": 8 },
    })
}

#[test]
fn gemma3_in_both_formats() {
    let in_gguf = json!({ "block_count": 7, "attention.key_length": 64, "attention.sliding_window": 8 });
    for files in [checkpoint("gemma3_text", gemma_checkpoint()), gguf("gemma3", in_gguf)] {
        let found = read(&files, gemma3::settings);
        assert_eq!(found.sizes, Sizes { layers: 7, head_size: 64, ..SIZES });
        assert_eq!(found.norm_eps, 2e-5);
        assert_eq!((found.activation, found.attention_scale, found.logit_softcap), (Activation::GeluTanh, 0.125, None));
        assert_eq!(found.windows, [8, 8, 8, 8, 8, 0, 8].map(|window| Some(window).filter(|&it| it > 0)));
        assert_eq!(found.local_rope.options, crate::RopeOptions { base: 1e4, dims: Some(64), ..Default::default() });
    }
    let listed =
        json!({ "attention.sliding_window": 8, "attention.sliding_window_pattern": [1, 1], "block_count": [2, 2] });
    assert_eq!(read(&gguf("gemma3", listed), gemma3::settings).windows, [Some(8); 2]);
}

#[test]
fn bert_in_both_formats() {
    for files in [checkpoint("bert", json!({})), gguf("bert", json!({ "attention.layer_norm_epsilon": 1e-12 }))] {
        assert_eq!(
            read(&files, |config| bert::settings(config, 0)),
            bert::Settings {
                sizes: SIZES,
                norm_eps: 1e-12,
                activation: Activation::Gelu,
                first_position: 0,
                has_token_types: true
            }
        );
    }
}

fn long_rope() -> Value {
    json!({ "type": "longrope", "short_factor": vec![1.5; 12], "long_factor": vec![3; 12] })
}

#[test]
fn the_default_context_is_modest_and_long_rope_follows_the_context() {
    let long = checkpoint("llama", json!({ "max_position_embeddings": 131_072 }));
    assert_eq!(read(&long, llama::settings).sizes.context, 4096);
    let changes =
        json!({ "partial_rotary_factor": 0.75, "original_max_position_embeddings": 32, "rope_scaling": long_rope() });
    let in_gguf = json!({ "rope.scaling.original_context_length": 32 });
    for (context, factor, tensor) in [(32, 1.5, "rope_factors_short"), (33, 3.0, "rope_factors_long")] {
        let rope = |files| -> RopeSettings { read_for(Some(context), &files, phi3::settings).rope };
        assert_eq!(rope(checkpoint("phi3", changes.clone())).options.factors, Some(vec![factor; 12]));
        assert_eq!(rope(gguf("phi3", in_gguf.clone())).factor_tensors, ["rope_freqs", tensor]);
    }
}

#[test]
fn the_spellings_of_transformers_5_and_a_multimodal_gemma_give_the_same_settings() {
    let llama3 = json!({ "rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4 });
    for scaling in [llama3, json!({ "type": "yarn", "factor": 4 }), long_rope()] {
        let scaling = with(scaling, json!({ "original_max_position_embeddings": 32 }));
        let old = json!({ "rope_scaling": scaling, "partial_rotary_factor": 0.75 });
        let parameters = with(scaling, json!({ "rope_theta": 5000, "partial_rotary_factor": 0.75 }));
        let new = json!({ "rope_theta": null, "rope_parameters": parameters });
        let [old, new] = [old, new].map(|changes| read(&checkpoint("llama", changes), llama::settings));
        assert!(old.rope.options.factors.is_some());
        assert_eq!(old, new);
    }

    let old = checkpoint("gemma3_text", gemma_checkpoint());
    let layer_types = [1, 1, 1, 1, 1, 0, 1].map(|slides| ["full_attention", "sliding_attention"][slides]);
    let changes = json!({
        "rope_scaling": null, "rope_theta": null, "rope_local_base_freq": null, "layer_types": layer_types,
        "rope_parameters": {
            "full_attention": { "rope_type": "linear", "factor": 8, "rope_theta": 1e6 },
            "sliding_attention": { "rope_theta": 1e4 },
        },
    });
    let text_config = with(old.json("config.json").unwrap().1.clone(), changes);
    let new = from_text(&json!({ "model_type": "gemma3", "text_config": text_config }).to_string()).unwrap();
    assert_eq!(read(&new, gemma3::settings), read(&old, gemma3::settings));
}

#[test]
fn null_and_missing_keys_give_the_defaults_of_transformers() {
    let bare = r#""architectures": ["LlamaForCausalLM"], "vocab_size": 261, "hidden_size": 128, "intermediate_size": 96,
        "num_hidden_layers": 2, "num_attention_heads": 4, "note": "\" NaN \\", "limits": [-Infinity, Infinity]"#;
    let nulls = r#""rms_norm_eps": NaN, "rope_theta": null, "num_key_value_heads": null, "head_dim": null"#;
    let files = from_text(&format!("\u{feff}{{{bare}}}")).unwrap();
    assert_eq!(files.json("config.json").unwrap().1["note"], "\" NaN \\");
    let found = read(&files, llama::settings);
    assert_eq!(read(&from_text(&format!("{{{bare}, {nulls}}}")).unwrap(), llama::settings), found);
    assert_eq!((found.norm_eps, found.rope.options.base, found.sizes.kv_heads), (1e-6, 1e4, 4));
    assert_eq!(read(&checkpoint("mistral", json!({})), llama::settings).windows, [Some(4096); 2]);
    assert_eq!(read(&checkpoint("mistral", json!({ "sliding_window": null })), llama::settings).windows, [None; 2]);
}

#[test]
fn refusals_name_the_key() {
    let json = |changes| checkpoint("llama", changes);
    let experts = json!({ "expert_count": 2, "expert_used_count": 3 });
    let cases: [(ModelFiles, ErrorCode, &str); 19] = [
        (checkpoint("mamba", json!({})), Unsupported, "architecture \"mamba\""),
        (json(json!({ "rope_scaling": { "type": "future" } })), Unsupported, "scaling \"future\""),
        (json(json!({ "hidden_act": "relu2" })), Unsupported, "\"relu2\""),
        (json(json!({ "quantization_config": { "quant_method": "awq" } })), Unsupported, "\"awq\""),
        (json(json!({ "use_bidirectional_attention": true })), Unsupported, "use_bidirectional_attention is true"),
        (checkpoint("bert", json!({ "position_embedding_type": "relative_key" })), Unsupported, "\"relative_key\""),
        (json(json!({ "num_hidden_layers": 1e9 })), BadFile, "num_hidden_layers must be a whole number from 1 to 1024"),
        (json(json!({ "hidden_size": "128" })), BadFile, "hidden_size must be"),
        (json(json!({ "hidden_size": null })), BadFile, "hidden_size is missing"),
        (json(json!({ "num_key_value_heads": 3 })), BadFile, "3 key-value heads"),
        (json(json!({ "hidden_size": 130 })), BadFile, "head size is 32.5"),
        (json(json!({ "layer_types": ["full_attention"] })), BadFile, "1 layer types for 2 layers"),
        (json(json!({ "rope_scaling": long_rope() })), BadFile, "short_factor must have 16 values"),
        (gguf("rwkv7", json!({})), Unsupported, "architecture \"rwkv7\""),
        (gguf("llama", json!({ "expert_count": 8 })), Unsupported, "llama with experts"),
        (gguf("llama", json!({ "block_count": u32::MAX })), BadFile, "llama.block_count"),
        (gguf("llama", json!({ "attention.head_count": 0 })), BadFile, "head_count"),
        (gguf("llama", json!({ "rope.dimension_count": 34 })), BadFile, "34 dimensions"),
        (gguf("qwen3moe", experts), BadFile, "3 of 2 experts"),
    ];
    let assert_refused = |files: &ModelFiles, options: &LoadOptions, code, words: &str| {
        let error = Loader::new(files, options).err().unwrap();
        assert!(error.code() == code && error.to_string().contains(words), "expected {words:?}, got {error:?}");
    };
    cases.iter().for_each(|(files, code, words)| assert_refused(files, &LoadOptions::default(), *code, words));
    for (options, words) in [
        (LoadOptions { context_length: Some(129), ..Default::default() }, "at most 128 tokens"),
        (LoadOptions { quantize: Some(DType::Q4_K), ..Default::default() }, "quantize must be"),
        (LoadOptions { kv_type: DType::I32, ..Default::default() }, "kv_type must be"),
    ] {
        assert_refused(&json(json!({})), &options, InvalidArgument, words);
    }
}
