//! llguidance for `js/llm/structure/guide.ts`. It has no generated bindings, since those allow a page only one instance:
//! here each model has its own, whose memory goes with it, and one that has trapped is replaced.
#![cfg(target_arch = "wasm32")]

use std::sync::Arc;

use anyhow::Result;
use llguidance::toktrie::{ApproximateTokEnv, SimpleVob, TokEnv, TokRxInfo, TokTrie};
use llguidance::{Matcher, ParserFactory};

#[link(wasm_import_module = "env")]
unsafe extern "C" {
    /// Copies the call's input to here.
    fn take_input(to: *mut u8);
    fn give_output(from: *const u8, len: usize);
    /// The output is then the message of an error.
    safe fn fail();
}

fn input(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    // SAFETY: the host passes the length of its input.
    unsafe { take_input(bytes.as_mut_ptr()) };
    bytes
}

fn output(bytes: &[u8]) {
    // SAFETY: the host only reads.
    unsafe { give_output(bytes.as_ptr(), bytes.len()) }
}

fn reported<T>(result: Result<T>) -> Option<T> {
    let report = |error: &anyhow::Error| {
        output(error.to_string().as_bytes());
        fail();
    };
    result.inspect_err(report).ok()
}

/// The input has each token's length in a byte, and then its bytes. One more token, after these, stands for the end.
#[unsafe(no_mangle)]
extern "C" fn vocabulary(len: usize) -> Option<Box<ParserFactory>> {
    let (bytes, mut tokens) = (input(len), Vec::new());
    let mut rest = &bytes[..];
    while let Some(&len) = rest.split_off_first() {
        tokens.push(rest.split_off(..usize::from(len))?.to_vec());
    }
    tokens.push([&[TokTrie::SPECIAL_TOKEN_MARKER], &b"<end>"[..]].concat());
    let info = TokRxInfo::new(tokens.len() as u32, tokens.len() as u32 - 1);
    let env: TokEnv = Arc::new(ApproximateTokEnv::new(TokTrie::from(&info, &tokens)));
    let mut factory = reported(ParserFactory::new_simple(&env))?;
    factory.quiet().limits_mut().verbose_errors = false;
    Some(Box::new(factory))
}

struct Guide {
    matcher: Matcher,
    /// The last one that was given out.
    mask: Option<SimpleVob>,
}

/// The input is llguidance's list of grammars, as JSON.
#[unsafe(no_mangle)]
extern "C" fn open(factory: &ParserFactory, len: usize) -> Option<Box<Guide>> {
    let parser = serde_json::from_slice(&input(len)).map_err(Into::into).and_then(|it| factory.create_parser(it));
    Some(Box::new(Guide { matcher: Matcher::new(Ok(reported(parser)?)), mask: None }))
}

#[unsafe(no_mangle)]
extern "C" fn close(_: Box<Guide>) {}

/// Moves past a token if it is allowed, and tells whether it was.
#[unsafe(no_mangle)]
extern "C" fn take(guide: &mut Guide, token: u32) -> bool {
    reported(guide.matcher.try_consume_tokens(&[token])) == Some(1)
}

#[unsafe(no_mangle)]
extern "C" fn may_end(guide: &mut Guide) -> bool {
    reported(guide.matcher.is_accepting()) == Some(true)
}

#[unsafe(no_mangle)]
extern "C" fn must_end(guide: &Guide) -> bool {
    guide.matcher.is_stopped()
}

/// Outputs the bytes that must come next.
#[unsafe(no_mangle)]
extern "C" fn forced(guide: &mut Guide) {
    output(&guide.matcher.compute_ff_bytes());
}

/// Outputs a byte for each token, which is 1 if it is allowed. Tells whether the last mask was the same.
#[unsafe(no_mangle)]
extern "C" fn mask(guide: &mut Guide) -> bool {
    let Some(mask) = reported(guide.matcher.compute_mask()) else { return false };
    let mut flags = vec![0; mask.len()];
    mask.iter_set_entries(|token| flags[token] = 1);
    output(&flags);
    guide.mask.replace(mask) == guide.mask
}

/// Whether the last mask has every token that is allowed now.
#[unsafe(no_mangle)]
extern "C" fn mask_still_covers(guide: &mut Guide) -> bool {
    let (Some(now), Some(last)) = (reported(guide.matcher.compute_mask()), &guide.mask) else { return false };
    now.as_slice().iter().zip(last.as_slice()).all(|(now, last)| now & !last == 0)
}
