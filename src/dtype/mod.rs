//! Element and block types: their names, sizes and ranges, and how they combine.

mod promotion;

use std::fmt;

/// One row of the type table.
struct Format {
    name: &'static str,
    ggml_id: Option<u32>,
    block_len: usize,
    block_bytes: usize,
    code_book: &'static [u8],
}

const fn plain(name: &'static str, ggml_id: Option<u32>, bytes: usize) -> Format {
    Format { name, ggml_id, block_len: 1, block_bytes: bytes, code_book: &[] }
}

const fn block(name: &'static str, ggml_id: u32, block_len: usize, block_bytes: usize) -> Format {
    Format { name, ggml_id: Some(ggml_id), block_len, block_bytes, code_book: &[] }
}

impl Format {
    const fn with_book(self, code_book: &'static [u8]) -> Self {
        Self { code_book, ..self }
    }
}

/// The two 1-bit types share a code book.
const IQ1_BOOK: &[u8] = include_bytes!("books/iq1.bin");

macro_rules! types {
    ($(#[doc = $doc:literal] $variant:ident = $format:expr,)+) => {
        /// The type of a tensor's elements: a plain number, or one of ggml's block formats for quantised weights.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = $doc] $variant,)+
        }

        impl DType {
            /// Every type of this release.
            pub const ALL: &'static [DType] = &[$(Self::$variant),+];
        }

        static FORMATS: &[Format] = &[$($format),+];
    };
}

types! {
    /// 32-bit float.
    F32 = plain("f32", Some(0), 4),
    /// 16-bit float with 5 exponent bits.
    F16 = plain("f16", Some(1), 2),
    /// 16-bit float with 8 exponent bits.
    BF16 = plain("bf16", Some(30), 2),
    /// 32-bit integer.
    I32 = plain("i32", Some(26), 4),
    /// 64-bit integer.
    I64 = plain("i64", Some(27), 8),
    /// One byte, 0 or 1.
    Bool = plain("bool", None, 1),
    /// 4-bit codes and a scale.
    Q4_0 = block("q4_0", 2, 32, 18),
    /// 4-bit codes, a scale and a minimum.
    Q4_1 = block("q4_1", 3, 32, 20),
    /// 5-bit codes and a scale.
    Q5_0 = block("q5_0", 6, 32, 22),
    /// 5-bit codes, a scale and a minimum.
    Q5_1 = block("q5_1", 7, 32, 24),
    /// 8-bit codes and a scale.
    Q8_0 = block("q8_0", 8, 32, 34),
    /// 2-bit codes with quantised scales and minimums.
    Q2_K = block("q2_k", 10, 256, 84),
    /// 3-bit codes with quantised scales.
    Q3_K = block("q3_k", 11, 256, 110),
    /// 4-bit codes with quantised scales and minimums.
    Q4_K = block("q4_k", 12, 256, 144),
    /// 5-bit codes with quantised scales and minimums.
    Q5_K = block("q5_k", 13, 256, 176),
    /// 6-bit codes with quantised scales.
    Q6_K = block("q6_k", 14, 256, 210),
    /// Code-book entries, 1.56 bits a weight.
    IQ1_S = block("iq1_s", 19, 256, 50).with_book(IQ1_BOOK),
    /// Code-book entries, 1.75 bits a weight.
    IQ1_M = block("iq1_m", 29, 256, 56).with_book(IQ1_BOOK),
    /// Code-book entries, 2.06 bits a weight.
    IQ2_XXS = block("iq2_xxs", 16, 256, 66).with_book(include_bytes!("books/iq2_xxs.bin")),
    /// Code-book entries, 2.31 bits a weight.
    IQ2_XS = block("iq2_xs", 17, 256, 74).with_book(include_bytes!("books/iq2_xs.bin")),
    /// Code-book entries, 2.56 bits a weight.
    IQ2_S = block("iq2_s", 22, 256, 82).with_book(include_bytes!("books/iq2_s.bin")),
    /// Code-book entries, 3.06 bits a weight.
    IQ3_XXS = block("iq3_xxs", 18, 256, 98).with_book(include_bytes!("books/iq3_xxs.bin")),
    /// Code-book entries, 3.44 bits a weight.
    IQ3_S = block("iq3_s", 21, 256, 110).with_book(include_bytes!("books/iq3_s.bin")),
    /// 4-bit codes of unevenly spaced levels, and a scale.
    IQ4_NL = block("iq4_nl", 20, 32, 18),
    /// 4-bit codes of unevenly spaced levels, with quantised scales.
    IQ4_XS = block("iq4_xs", 23, 256, 136),
    /// Ternary weights, five to a byte.
    TQ1_0 = block("tq1_0", 34, 256, 54),
    /// Ternary weights, four to a byte.
    TQ2_0 = block("tq2_0", 35, 256, 66),
    /// 4-bit floats with a power-of-two scale.
    MXFP4 = block("mxfp4", 39, 32, 17),
    /// 4-bit floats with 8-bit float scales.
    NVFP4 = block("nvfp4", 40, 64, 36),
    /// Sign bits and a scale.
    Q1_0 = block("q1_0", 41, 128, 18),
    /// 8-bit integer from 0 to 255.
    U8 = plain("u8", None, 1),
    /// 8-bit integer from -128 to 127.
    I8 = plain("i8", Some(24), 1),
    /// 32-bit integer with no sign.
    U32 = plain("u32", None, 4),
}

impl DType {
    fn format(self) -> &'static Format {
        &FORMATS[self as usize]
    }

    /// The name in lower case, such as `f32` or `q4_k`.
    pub fn name(self) -> &'static str {
        self.format().name
    }

    /// The type that has this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|dtype| dtype.name() == name)
    }

    /// The number under which GGUF files store it, if they have it.
    pub fn ggml_id(self) -> Option<u32> {
        self.format().ggml_id
    }

    /// The type that GGUF files store under this number.
    pub fn from_ggml_id(id: u32) -> Option<Self> {
        Self::ALL.iter().copied().find(|dtype| dtype.format().ggml_id == Some(id))
    }

    /// Whether elements are stored in blocks.
    pub fn is_quantized(self) -> bool {
        self.block_len() > 1
    }

    /// Whether this is `f32`, `f16` or `bf16`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F16 | Self::BF16)
    }

    /// Elements in a block; 1 for a plain type.
    pub fn block_len(self) -> usize {
        self.format().block_len
    }

    /// Bytes in a block; the size of an element for a plain type.
    pub fn block_bytes(self) -> usize {
        self.format().block_bytes
    }

    /// Bytes that a row of `width` elements takes in a GGUF file. The width is a multiple of the block length.
    pub fn file_row_bytes(self, width: usize) -> u64 {
        ((width / self.block_len()) as u64).saturating_mul(self.block_bytes() as u64)
    }

    /// The grid that the codes of an IQ type index: 16 bits an entry. Other types have none.
    pub(crate) fn code_book(self) -> &'static [u8] {
        self.format().code_book
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
