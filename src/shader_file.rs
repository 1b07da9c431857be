//! Embeds the files of `shaders/` without their comment lines, which would add 2% to the download.

/// The text of `shaders/<path>.wgsl`, where the path is given as literals to join.
macro_rules! shader_file {
    ($($path:expr),+) => {{
        use $crate::shader_file::without_comments;
        const FILE: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $($path),+, ".wgsl"));
        const KEPT: ([u8; FILE.len()], usize) = without_comments(FILE.as_bytes());
        // An array of its own, so that the unused end of `KEPT` stays out of the binary.
        const CODE: [u8; KEPT.1] = *KEPT.0.first_chunk().unwrap();
        const TEXT: &str = match str::from_utf8(&CODE) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        };
        TEXT
    }};
}
pub(crate) use shader_file;

/// The lines that are not comments, ended by LF however they were checked out, and their length.
pub const fn without_comments<const SIZE: usize>(mut rest: &[u8]) -> ([u8; SIZE], usize) {
    let (mut kept, mut length) = ([0; SIZE], 0);
    while !rest.is_empty() {
        let mut text = rest;
        while let [b' ', after @ ..] = text {
            text = after;
        }
        let is_comment = matches!(text, [b'/', b'/', ..]);
        while let [byte, after @ ..] = rest {
            if !is_comment && *byte != b'\r' {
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
fn only_comment_lines_go() {
    let (kept, length) = without_comments::<32>(b"// a\nx / y\r\n  // b\n\n  z // c");
    assert_eq!(&kept[..length], b"x / y\n\n  z // c");
}
