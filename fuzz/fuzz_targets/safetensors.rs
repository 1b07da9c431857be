#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| weftml_fuzz::check(weftml::formats::safetensors::parse, bytes));
