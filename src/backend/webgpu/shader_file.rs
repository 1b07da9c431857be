//! Embeds the files of `shaders/`. Their comment lines are left empty, as they would add 2% to the download.

/// A WGSL template; `compile::wgsl` describes the names that it may use.
#[derive(Debug)]
pub struct Shader {
    /// From the repository's root.
    pub path: &'static str,
    pub source: &'static str,
}

/// A path stands for one source, since only [`shader!`] makes shaders.
impl PartialEq for Shader {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

/// The file `shaders/<path>.wgsl`, where the path is given as literals to join.
macro_rules! shader {
    ($($path:expr),+) => {{
        use $crate::backend::webgpu::shader_file::{Shader, without_comments};
        const FILE: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $($path),+, ".wgsl"));
        const KEPT: ([u8; FILE.len()], usize) = without_comments(FILE.as_bytes());
        // An array of its own, so that the unused end of `KEPT` stays out of the binary.
        const CODE: [u8; KEPT.1] = *KEPT.0.first_chunk().unwrap();
        const SOURCE: &str = match str::from_utf8(&CODE) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        };
        &Shader { path: concat!("shaders/", $($path),+, ".wgsl"), source: SOURCE }
    }};
}
pub(super) use shader;

/// The text with its comment lines emptied, each line ended by LF however it was checked out, and its length.
pub const fn without_comments<const SIZE: usize>(mut rest: &[u8]) -> ([u8; SIZE], usize) {
    let (mut kept, mut length) = ([0; SIZE], 0);
    while !rest.is_empty() {
        let mut text = rest;
        while let [b' ', after @ ..] = text {
            text = after;
        }
        let is_comment = matches!(text, [b'/', b'/', ..]);
        while let [byte, after @ ..] = rest {
            if *byte == b'\n' || !is_comment && *byte != b'\r' {
                kept[length] = *byte;
                length += 1;
            }
            rest = after;
            if *byte == b'\n' {
                break;
            }
        }
    }
    (kept, length)
}

#[test]
fn comment_lines_are_emptied_and_keep_their_numbers() {
    let (kept, length) = without_comments::<32>(b"// a\nx / y\r\n  // b\n\n  z // c");
    assert_eq!(&kept[..length], b"\nx / y\n\n\n  z // c");
}
