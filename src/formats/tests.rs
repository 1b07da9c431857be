use super::*;
use crate::ErrorCode::{self, BadFile, Unsupported};

type Parser = fn(Head) -> Parsed<Header>;

const GGUF_SEED: &[u8] = include_bytes!("../../fuzz/seeds/gguf/small.gguf");
const SAFETENSORS_SEED: &[u8] = include_bytes!("../../fuzz/seeds/safetensors/small.safetensors");
const SEEDS: [(Parser, &[u8]); 2] = [(gguf::parse, GGUF_SEED), (safetensors::parse, SAFETENSORS_SEED)];

fn whole(bytes: &[u8]) -> Head<'_> {
    Head { bytes, file_size: Some(bytes.len() as u64) }
}

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

fn key(name: &str, words: &[u32]) -> Vec<u8> {
    [&string(name), bytemuck::cast_slice(words)].concat()
}

fn tensor(name: &str, dimensions: &[u64], type_id: u32, offset: u64) -> Vec<u8> {
    let described = key(name, &[dimensions.len() as u32]);
    [&described, bytemuck::cast_slice(dimensions), &type_id.to_le_bytes(), &offset.to_le_bytes()].concat()
}

fn gguf_file(version: u32, keys: &[Vec<u8>], tensors: &[Vec<u8>]) -> Vec<u8> {
    let counts = [tensors.len() as u64, keys.len() as u64];
    let start = [b"GGUF".as_slice(), &version.to_le_bytes(), bytemuck::cast_slice(&counts)].concat();
    [start, keys.concat(), tensors.concat(), vec![0; 256]].concat()
}

fn safetensors_file(json: &str) -> Vec<u8> {
    [string(json), vec![0; 64]].concat()
}

fn assert_refused(parse: Parser, cases: &[(Vec<u8>, ErrorCode, &str)]) {
    for (file, code, words) in cases {
        match parse(whole(file)) {
            Err(Stop::Refused(error)) if error.code() == *code && error.to_string().contains(words) => {}
            other => panic!("expected {code:?} with {words:?}, got {other:?}"),
        }
    }
}

#[test]
fn reads_files_of_the_reference_writers() {
    for (parse, file) in SEEDS {
        let header = parse(whole(file)).unwrap();
        let weight = header.tensors.iter().find(|tensor| tensor.name == "weight").unwrap();
        assert_eq!((weight.dtype, weight.shape.as_slice()), (DType::F32, [2, 3].as_slice()));
        let values: Vec<u8> = (0..6).flat_map(|i| (i as f32).to_le_bytes()).collect();
        assert_eq!(file[weight.bytes.start as usize..weight.bytes.end as usize], values);
        assert!(header.metadata.iter().any(|(key, _)| key == "note"));
    }
}

#[test]
fn small_and_unsigned_integers_keep_their_types() {
    for (name, dtype, bytes) in [("U8", DType::U8, 2), ("I8", DType::I8, 2), ("U32", DType::U32, 8)] {
        let file = safetensors_file(&format!(r#"{{"w":{{"dtype":"{name}","shape":[2],"data_offsets":[0,{bytes}]}}}}"#));
        assert_eq!(safetensors::parse(whole(&file)).unwrap().tensors[0].dtype, dtype);
    }
    let file = gguf_file(3, &[], &[tensor("w", &[2], 24, 0)]);
    assert_eq!(gguf::parse(whole(&file)).unwrap().tensors[0].dtype, DType::I8);
}

#[test]
fn gguf_version_2_with_alignment_64_and_offsets_past_32_bits() {
    let file = gguf_file(2, &[key("general.alignment", &[4, 64])], &[tensor("w", &[32, 2], 8, 1 << 32)]);
    let header = gguf::parse(Head { bytes: &file, file_size: Some(1 << 33) }).unwrap();
    let bytes = (1 << 32) + 128..(1 << 32) + 128 + 68;
    assert_eq!(header.tensors, [TensorInfo { name: "w".into(), dtype: DType::Q8_0, shape: vec![2, 32], bytes }]);
}

#[test]
fn gguf_refusals_name_the_field() {
    let with_key = |key| gguf_file(3, &[key], &[]);
    let with_tensor = |tensor| gguf_file(3, &[], &[tensor]);
    let huge_count_at = |at: usize| {
        let mut file = gguf_file(3, &[], &[]);
        file[at..at + 8].fill(0xff);
        file
    };
    assert_refused(
        gguf::parse,
        &[
            (b"GGML0000".to_vec(), BadFile, "magic number"),
            (gguf_file(1, &[], &[]), Unsupported, "version 1"),
            (gguf_file(3 << 24, &[], &[]), Unsupported, "big-endian"),
            (huge_count_at(8), BadFile, "tensor count"),
            (huge_count_at(16), BadFile, "metadata count"),
            (with_key(key("general.alignment", &[4, 0])), BadFile, "general.alignment is 0"),
            (with_key(key("general.alignment", &[6, 0])), BadFile, "general.alignment is not"),
            (with_key(key("list", &[9, 8, 0, 1])), BadFile, "length of list"),
            (with_key(key("list", &[9, 9, 1, 0])), Unsupported, "list is an array of arrays"),
            (with_key(key("text", &[8, u32::MAX, u32::MAX])), BadFile, "inside text"),
            (with_key(key("odd", &[13])), BadFile, "odd has the unknown value type 13"),
            (with_key(key(&"k".repeat(2000), &[4, 0])), BadFile, "metadata key"),
            (with_tensor(tensor("w", &[1; 7], 0, 0)), BadFile, "rank of tensor w"),
            (with_tensor(tensor("w", &[1 << 32, 1 << 32], 0, 0)), Unsupported, "w has dimensions"),
            (with_tensor(tensor("w", &[0, 1 << 40], 0, 0)), Unsupported, "w has dimensions"),
            (with_tensor(tensor("w", &[4], 99, 0)), Unsupported, "w has ggml type 99"),
            (with_tensor(tensor("w", &[33], 2, 0)), BadFile, "rows of 33"),
            (with_tensor(tensor("w", &[4], 0, u64::MAX)), BadFile, "offset"),
            (with_tensor(tensor("w", &[4], 0, 4096)), BadFile, "tensor w ends at"),
            (gguf_file(3, &[], &[tensor("a", &[16], 0, 0), tensor("b", &[4], 0, 32)]), BadFile, "a and b overlap"),
        ],
    );
}

#[test]
fn safetensors_reads_escapes_padding_and_unknown_keys() {
    let json = r#"{ "__metadata__": {"a": "\ud83d\udd25\u00e9\n", "b": [null, {"c": -1.5e3}]},
        "s\/": {"extra": true, "data_offsets": [0, 2], "shape": [], "dtype": "BF16"} }   "#;
    let header = safetensors::parse(whole(&safetensors_file(json))).unwrap();
    assert_eq!(header.metadata, [("a".into(), Value::Text("🔥é\n".into()))]);
    let start = 8 + json.len() as u64;
    let scalar = TensorInfo { name: "s/".into(), dtype: DType::BF16, shape: vec![], bytes: start..start + 2 };
    assert_eq!(header.tensors, [scalar]);
}

#[test]
fn safetensors_refusals_name_the_field() {
    let entry = |dtype: &str, shape: &str, offsets: &str| {
        safetensors_file(&format!(r#"{{"w":{{"dtype":"{dtype}","shape":{shape},"data_offsets":{offsets}}}}}"#))
    };
    assert_refused(
        safetensors::parse,
        &[
            (vec![0xff; 16], BadFile, "JSON header"),
            (entry("F8_E4M3", "[1]", "[0,1]"), Unsupported, "type F8_E4M3"),
            (entry("F32", "[-1]", "[0,4]"), BadFile, "shape of tensor w"),
            (entry("F32", "[99999999999999999999]", "[0,4]"), BadFile, "shape of tensor w"),
            (entry("F32", "[4294967296,4294967296]", "[0,0]"), Unsupported, "w has dimensions"),
            (entry("F32", "[2]", "[0,4]"), BadFile, "data_offsets of tensor w"),
            (entry("F32", "[2]", "[0]"), BadFile, "two data_offsets"),
            (entry("F32", "[2]", "[100,108]"), BadFile, "tensor w ends at"),
            (safetensors_file(&format!(r#"{{"__metadata__":{}"#, "[".repeat(9999))), BadFile, "nests past"),
            (safetensors_file("{} x"), BadFile, "trailing characters"),
        ],
    );
}

#[test]
fn a_matrix_too_large_for_a_tensor_is_listed_in_runs_of_rows() {
    let json = r#"{"t": {"dtype": "F16", "shape": [262144, 8960], "data_offsets": [0, 4697620480]}}"#;
    let in_gguf = gguf_file(3, &[], &[tensor("t", &[8960, 262_144], 1, 0)]);
    for (parse, bytes) in [(gguf::parse as Parser, in_gguf), (safetensors::parse, safetensors_file(json))] {
        let pieces = parse(Head { bytes: &bytes, file_size: None }).unwrap().tensors;
        assert_eq!(pieces.iter().map(|it| it.name.as_str()).collect::<Vec<_>>(), ["t#0", "t#1", "t#2", "t#3", "t#4"]);
        assert_eq!(pieces.iter().map(|it| it.shape[0]).sum::<usize>(), 262_144);
        assert!(pieces.windows(2).all(|pair| pair[0].bytes.end == pair[1].bytes.start));
        assert_eq!(pieces[4].bytes.end - pieces[0].bytes.start, 4_697_620_480);
    }
    assert_refused(
        gguf::parse,
        &[(gguf_file(3, &[], &[tensor("t", &[1 << 20, 1 << 20], 1, 0)]), Unsupported, "limit")],
    );
}

#[test]
fn a_header_past_the_limit_is_refused_before_it_is_read() {
    let head = Head { bytes: &(MAX_HEADER_BYTES + 1).to_le_bytes(), file_size: None };
    assert!(matches!(safetensors::parse(head), Err(Stop::Refused(error)) if error.to_string().contains("limit")));
}

#[test]
fn every_prefix_asks_for_more_and_every_truncation_is_refused() {
    for (parse, file) in SEEDS {
        let header = parse(whole(file)).unwrap();
        let data_end = header.tensors.iter().map(|tensor| tensor.bytes.end).max().unwrap();
        for length in 0..data_end as usize {
            match parse(Head { bytes: &file[..length], file_size: None }) {
                Err(Stop::Needs(needed)) => assert!(needed > length && needed <= file.len()),
                other => assert_eq!(other.as_ref(), Ok(&header)),
            }
            assert_refused(parse, &[(file[..length].to_vec(), BadFile, "cut short")]);
        }
    }
}

#[test]
fn seeded_mutations_give_a_sound_header_or_an_error() {
    let mut state = 1u64;
    let mut random = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    for (parse, seed) in SEEDS {
        for _ in 0..20_000 {
            let mut file = seed.to_vec();
            for _ in 0..=random(4) {
                file[random(seed.len())] =
                    [0, 0xff, b'9', b'\\', seed[random(seed.len())], random(256) as u8][random(6)];
            }
            match parse(whole(&file)) {
                Ok(header) => assert!(header.tensors.iter().all(|tensor| tensor.bytes.end <= file.len() as u64)),
                Err(Stop::Refused(error)) => assert!(matches!(error.code(), BadFile | Unsupported)),
                Err(Stop::Needs(_)) => panic!("asked for more of a whole file"),
            }
        }
    }
}
