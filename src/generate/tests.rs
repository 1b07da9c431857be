//! Each kind of state in a model of one layer, whose logits a few lines on the CPU can give.

use std::cell::Cell;

use pollster::block_on;

use super::{Batch, Sampling, Session};
use crate::models::state::{ConvolutionInputs, CrossAttentionCache, KvCache, Pass, RecurrentState, State};
use crate::models::tests::weightless_model;
use crate::models::{Decoder, Model};
use crate::{AttentionOptions, BackendKind, ErrorCode, Result, Runtime, RuntimeOptions, Tensor};

const WIDTH: usize = 8;
const CONTEXT: usize = 1024;
const WINDOW: usize = 5;
const SOURCE_LENGTH: usize = 4;

type Row = [f32; WIDTH];

/// Eighths, which an `f16` cache holds exactly.
fn embedding(token: u32) -> Row {
    std::array::from_fn(|column| {
        ((token as usize * 5 + column * column * 3 + token as usize * column) % 17) as f32 / 8.0 - 1.0
    })
}

fn embed(runtime: &Runtime, tokens: &[u32]) -> Result<Tensor> {
    runtime.tensor(&tokens.iter().flat_map(|&token| embedding(token)).collect::<Vec<_>>(), &[tokens.len(), WIDTH])
}

enum Layer {
    Attention(KvCache),
    /// Adds the two inputs before, times 2 and 3.
    Convolution(ConvolutionInputs),
    /// Sums its inputs, so that no stray step is ever forgotten.
    Recurrent(RecurrentState),
    CrossAttention(CrossAttentionCache),
}

struct Tiny {
    table: Tensor,
    layer: Layer,
}

fn one_head(x: &Tensor) -> Result<Tensor> {
    x.reshape(&[1, 1, x.shape()[0], WIDTH])
}

impl Decoder for Tiny {
    fn embed(&self, tokens: &Tensor) -> Result<Tensor> {
        self.table.get_rows(tokens)
    }

    fn forward(&self, x: &Tensor, pass: &Pass) -> Result<Tensor> {
        let (tokens, options) = (x.shape()[0], AttentionOptions::default());
        match &self.layer {
            Layer::Attention(cache) => cache.attend([one_head(x)?, one_head(x)?, one_head(x)?], &options, pass),
            Layer::Convolution(inputs) => {
                let taps = inputs.taps(x, pass)?;
                x.add(&taps[1].mul(2.0)?)?.add(&taps[0].mul(3.0)?)
            }
            Layer::Recurrent(state) => {
                let inputs = x.where_or(&pass.is_token()?.reshape(&[tokens, 1])?, 0.0)?;
                let sum = state.get(pass).add(&inputs.sum(&[0], true)?)?;
                state.get(pass).copy_from(&sum)?;
                sum.expand(x.shape())
            }
            Layer::CrossAttention(cache) => cache.attend(&one_head(x)?, &options, pass),
        }?
        .reshape(x.shape())
    }

    fn logits(&self, hidden: &Tensor) -> Result<Tensor> {
        Ok(hidden.clone())
    }

    fn store_source(&self, source: &[Tensor], state: &State) -> Result<Vec<Tensor>> {
        let Layer::CrossAttention(cache) = &self.layer else { unreachable!() };
        cache.store(&one_head(&source[0])?, &one_head(&source[0])?, state).map(|()| Vec::new())
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Full,
    Window,
    Convolution,
    Recurrent,
    Cross,
}

thread_local! {
    /// What `model` opens. Each test has a thread of its own.
    static BACKEND: Cell<BackendKind> = Cell::default();
}

fn model(kind: Kind) -> Model {
    model_for(kind, 1)
}

fn model_for(kind: Kind, sequences: usize) -> Model {
    let options = RuntimeOptions { backend: BACKEND.get(), ..RuntimeOptions::default() };
    let runtime = block_on(Runtime::new(options)).expect("the tests need a GPU adapter");
    weightless_model(&runtime, CONTEXT, sequences, |builder, sizes| {
        let layer = match kind {
            Kind::Full => Layer::Attention(KvCache::new(builder, sizes, None).unwrap()),
            Kind::Window => Layer::Attention(KvCache::new(builder, sizes, Some(WINDOW)).unwrap()),
            Kind::Convolution => Layer::Convolution(ConvolutionInputs::new(builder, WIDTH, 3)),
            Kind::Recurrent => Layer::Recurrent(RecurrentState::new(builder, &[1, WIDTH])),
            Kind::Cross => Layer::CrossAttention(CrossAttentionCache::new(builder, 1, SOURCE_LENGTH, WIDTH)),
        };
        Box::new(Tiny { table: embed(&runtime, &Vec::from_iter(0..WIDTH as u32)).unwrap(), layer })
    })
}

fn weighted_sum(terms: impl Iterator<Item = (u32, f32)>) -> Row {
    terms.fold([0.0; WIDTH], |sum, (token, weight)| std::array::from_fn(|at| sum[at] + weight * embedding(token)[at]))
}

fn attention(query: u32, seen: &[u32]) -> Row {
    let dot = |key| embedding(query).iter().zip(embedding(key)).map(|(a, b)| a * b).sum::<f32>();
    let weight = |key| (dot(key) / (WIDTH as f32).sqrt()).exp();
    let total: f32 = seen.iter().map(|&key| weight(key)).sum();
    weighted_sum(seen.iter().map(|&key| (key, weight(key) / total)))
}

fn reference(kind: Kind, tokens: &[u32], source: &[u32]) -> Row {
    let last = tokens[tokens.len() - 1];
    match kind {
        Kind::Full => attention(last, tokens),
        Kind::Window => attention(last, &tokens[tokens.len().saturating_sub(WINDOW)..]),
        Kind::Convolution => weighted_sum(tokens.iter().rev().copied().zip([1.0, 2.0, 3.0])),
        Kind::Recurrent => weighted_sum(tokens.iter().map(|&token| (token, 1.0))),
        Kind::Cross => attention(last, source),
    }
}

/// Checks the logits after `prompt`, and gives how many of its tokens were reused.
fn check(session: &mut Session, kind: Kind, prompt: &[u32], source: &[u32]) -> usize {
    let cached = session.0.set_prompt(0, prompt, 0).unwrap();
    let (found, expected) = (block_on(session.logits(prompt)).unwrap(), reference(kind, prompt, source));
    let is_close = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-4);
    assert!(is_close, "after {} tokens, {cached} of them reused: {found:?} is not {expected:?}", prompt.len());
    cached
}

fn text(length: usize) -> Vec<u32> {
    (0..length as u32).map(|index| (index * index / 7 + index / 3) % WIDTH as u32).collect()
}

/// How many tokens are reused at each turn of a chat that wraps a ring, stops with steps in flight, and goes back.
fn reuse_in_a_chat(kind: Kind) -> [usize; 7] {
    let (model, source) = (model(kind), [1, 4, 4, 6]);
    let session = &mut Session::new(&model).unwrap();
    if let Kind::Cross = kind {
        session.0.set_source(&[embed(&model.runtime, &source).unwrap()]).unwrap();
    }
    let first = check(session, kind, &text(2), &source);

    // The steps cross the place where the rings wrap.
    let random = Sampling { temperature: 1e3, top_p: 1.0, ..Sampling::default() };
    session.start(&text(510), &random).unwrap();
    let whole = [text(510), block_on(session.next_tokens(12)).unwrap()].concat();
    let continued = check(session, kind, &whole, &source);

    let prompt = [whole, text(178)].concat();
    session.start(&prompt, &random).unwrap();
    let (answer, _in_flight) = (session.next_tokens(5), session.next_tokens(40));
    let next_turn = [prompt.clone(), block_on(answer).unwrap(), text(3)].concat();
    let after_stop = check(session, kind, &next_turn, &source);

    // 744 tokens have gone through the model, and a ring reaches back by 512. The last of a prompt always runs.
    let [edited, at_the_edge, past_the_edge, afresh] =
        [702, 233, 232, 1].map(|length| check(session, kind, &next_turn[..length], &source));
    [first, continued, after_stop, edited, at_the_edge, past_the_edge, afresh]
}

#[test]
fn a_full_cache_and_fixed_keys_go_back_to_any_prefix() {
    assert_eq!(reuse_in_a_chat(Kind::Full), [0, 521, 705, 701, 232, 231, 0]);
    assert_eq!(reuse_in_a_chat(Kind::Cross), [0, 521, 705, 701, 232, 231, 0]);
}

#[test]
fn a_ring_goes_back_while_it_holds_the_rows_before_the_prefix_ends() {
    assert_eq!(reuse_in_a_chat(Kind::Window), [0, 521, 705, 701, 232, 0, 0]);
    assert_eq!(reuse_in_a_chat(Kind::Convolution), [0, 521, 705, 701, 232, 0, 0]);
}

#[test]
fn a_recurrent_state_goes_back_to_a_checkpoint() {
    assert_eq!(reuse_in_a_chat(Kind::Recurrent), [0, 521, 699, 699, 0, 212, 0]);
}

#[test]
fn a_new_source_empties_the_session() {
    let model = model(Kind::Cross);
    let session = &mut Session::new(&model).unwrap();
    for source in [[1, 4, 4, 6], [0, 2, 3, 7]] {
        session.0.set_source(&[embed(&model.runtime, &source).unwrap()]).unwrap();
        assert_eq!(check(session, Kind::Cross, &text(3), &source), 0);
    }
}

#[test]
fn sessions_of_one_model_keep_apart() {
    let model = model(Kind::Recurrent);
    let [mut first, mut second] = [(); 2].map(|()| Session::new(&model).unwrap());
    check(&mut first, Kind::Recurrent, &[1], &[]);
    check(&mut second, Kind::Recurrent, &[5], &[]);
    assert_eq!(check(&mut first, Kind::Recurrent, &[1, 2], &[]), 1);
}

#[test]
fn sequences_that_step_together_keep_apart() {
    for kind in [Kind::Full, Kind::Window] {
        let batch = &mut Batch::new(&model_for(kind, 5)).unwrap();
        let random = |seed| Sampling { temperature: 1e3, top_p: 1.0, seed, ..Sampling::default() };
        let take = |batch: &mut Batch, sequence, prompt: &[u32]| {
            let cached = batch.set_prompt(sequence, prompt, 0).unwrap();
            while batch.unread(sequence) > 0 {
                batch.prefill(sequence).unwrap();
            }
            cached
        };
        // The longest passes the place where a ring wraps. Four sequences leave a step some spare rows.
        let (members, mut texts) = ([4, 0, 3, 1], [1, 510, 7, 40].map(text));
        for (sequence, prompt) in members.into_iter().zip(&texts) {
            take(batch, sequence, prompt);
            let bias = Vec::from_iter((sequence == 3).then_some((6, 1e6)));
            batch.begin(sequence, &Sampling { bias, ..random(sequence as u32) }).unwrap();
        }
        let answers = block_on(batch.decode(&members, 35).unwrap()).unwrap();
        assert_eq!(answers.iter().map(|it| it == &[6; 35]).collect::<Vec<_>>(), [false, false, true, false]);
        for ((sequence, text), answer) in members.into_iter().zip(&mut texts).zip(answers) {
            text.extend(answer);
            assert_eq!(take(batch, sequence, text), text.len() - 1);
            let found = block_on(batch.logits(sequence).unwrap()).unwrap();
            assert!(found.iter().zip(reference(kind, text, &[])).all(|(found, right)| (found - right).abs() < 1e-4));
        }
    }
    assert_eq!(Batch::new(&model_for(Kind::Recurrent, 2)).err().map(|it| it.code()), Some(ErrorCode::Unsupported));
}

#[test]
fn the_sampler_takes_a_bias_and_a_mask() {
    let model = model(Kind::Recurrent);
    let session = &mut Session::new(&model).unwrap();
    let mut order = Vec::from_iter(0..WIDTH as u32);
    order.sort_by(|&a, &b| embedding(3)[b as usize].total_cmp(&embedding(3)[a as usize]));
    let (best, worst) = (order[0], order[WIDTH - 1]);
    let mut draw = |bias: &[(u32, f32)], temperature, allowed: Option<&[u32]>, count| {
        session.start(&[3], &Sampling { bias: bias.to_vec(), temperature, top_p: 1.0, ..Sampling::default() }).unwrap();
        let flags = allowed.map(|allowed| Vec::from_iter((0..WIDTH as u32).map(|token| allowed.contains(&token))));
        session.allow(flags.as_deref()).unwrap();
        block_on(session.next_tokens(count)).unwrap()
    };
    assert_eq!(draw(&[], 0.0, None, 1), [best]);
    assert_eq!(draw(&[(worst, 2.5)], 0.0, None, 1), [worst]);
    assert_eq!(draw(&[(best, f32::NEG_INFINITY)], 0.0, None, 1), [order[1]]);
    assert_eq!(draw(&[], 0.0, Some(&order[3..]), 1), [order[3]]);
    let mut drawn = draw(&[(5, f32::NEG_INFINITY)], 1e3, Some(&[2, 5, 6]), 30);
    drawn.sort_unstable();
    drawn.dedup();
    assert_eq!(drawn, [2, 6]);
    assert_eq!(draw(&[], 0.0, None, 1), [best]);
}

#[test]
fn bad_arguments_are_refused_and_lose_nothing() {
    let model = model(Kind::Recurrent);
    let session = &mut Session::new(&model).unwrap();
    let usual = Sampling::default();
    assert_eq!(block_on(session.next_tokens(1)).unwrap_err().code(), ErrorCode::InvalidArgument);
    check(session, Kind::Recurrent, &[1], &[]);
    for (prompt, sampling, code) in [
        (vec![], &usual, ErrorCode::InvalidArgument),
        (vec![8], &usual, ErrorCode::InvalidArgument),
        (text(CONTEXT + 1), &usual, ErrorCode::ContextFull),
        (vec![2], &Sampling { temperature: f32::NAN, ..usual.clone() }, ErrorCode::InvalidArgument),
        (vec![2], &Sampling { bias: vec![(8, 1.0)], ..usual.clone() }, ErrorCode::InvalidArgument),
    ] {
        assert_eq!(session.start(&prompt, sampling).unwrap_err().code(), code);
    }
    assert_eq!(session.start(&[1, 2], &usual), Ok(1));
    assert!(session.allow(Some(&[false; WIDTH])).is_err() && session.allow(Some(&[true])).is_err());
    assert_eq!(block_on(session.next_tokens(usize::MAX)).unwrap_err().code(), ErrorCode::ContextFull);
}

#[test]
fn all_of_these_hold_on_the_cpu() {
    BACKEND.set(BackendKind::Cpu);
    a_full_cache_and_fixed_keys_go_back_to_any_prefix();
    a_ring_goes_back_while_it_holds_the_rows_before_the_prefix_ends();
    a_recurrent_state_goes_back_to_a_checkpoint();
    a_new_source_empties_the_session();
    sessions_of_one_model_keep_apart();
    sequences_that_step_together_keep_apart();
    the_sampler_takes_a_bias_and_a_mask();
    bad_arguments_are_refused_and_lose_nothing();
}
