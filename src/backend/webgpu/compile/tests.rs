//! Seeded property tests of the compiler's promises. They need no GPU.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::bindings::{Access, resolve};
use super::{Binding, Form, Grid, Kernel, KernelGraph, Place, Port, Scalar, Target, Value};
use super::{bundle, compile, fuse, placement};
use crate::DType;
use crate::backend::memory::{Lifetime, pack, padded};
use crate::backend::webgpu::shader_file::shader;
use crate::backend::{Capabilities, Sliced};
use crate::graph::{Expr, Read, Window};

const BUFFER_BYTES: u64 = 2048;

/// The spec's rules for bind groups and usage scopes.
fn assert_legal(bindings: &[Binding], buffer_bytes: impl Fn(Place) -> u64) {
    for (index, a) in bindings.iter().enumerate() {
        assert!(a.offset % 256 == 0 && a.size > 0 && a.size % 4 == 0, "{a:?}");
        assert!(a.offset + a.size <= buffer_bytes(a.place), "{a:?} passes the end of its buffer");
        for b in bindings[..index].iter().filter(|b| b.place == a.place) {
            assert_eq!(a.writable, b.writable, "one buffer is both read-only and writable");
            let apart = a.offset + a.size <= b.offset || b.offset + b.size <= a.offset;
            assert!(apart || !a.writable, "{a:?} and {b:?} alias");
        }
    }
}

fn access() -> impl Strategy<Value = Access> {
    (0..3usize, 0..BUFFER_BYTES, 0..600u64, any::<bool>()).prop_map(|(slot, start, len, writes)| Access {
        place: Place::Slot(slot),
        bytes: start..(start + len).min(BUFFER_BYTES),
        writes,
    })
}

/// Sums, row kernels and writes over whole or halved views of the latest version of earlier values.
fn program() -> impl Strategy<Value = KernelGraph> {
    const LEN: usize = 256;
    vec((0..6u8, any::<usize>(), any::<usize>()), 1..60).prop_map(|choices| {
        let input = Value { kernel: None, reads: Vec::new(), dtype: DType::F32, len: LEN };
        let (mut values, mut latest): (_, Vec<_>) = (vec![input; 12], (0..12).collect());
        for (kind, a, b) in choices {
            // Mostly recent values, so that chains form.
            let (a, b) = (latest.len() - 1 - a % 3, b % latest.len());
            let read = |storage: usize, transposed: bool| {
                let mut window = Window::dense(&[2, LEN / 2], DType::F32);
                window.layout.strides = if transposed { vec![1, 2] } else { window.layout.strides };
                Read { value: latest[storage], window }
            };
            let (form, names, reads): (_, &[_], _) = match kind {
                0 if a != b => (
                    Form::Write(shader!("kernels/copy"), Grid::each(LEN)),
                    &["target", "source"],
                    vec![read(a, false), read(b, false)],
                ),
                1 => (Form::Launch(shader!("kernels/softmax"), Grid::new(2, 32)), &["x"], vec![read(b, false)]),
                _ => (
                    Form::Elementwise(Expr::Input(0) + Expr::Input(1), vec![2, LEN / 2]),
                    &["a", "b"],
                    vec![read(a, kind == 2), read(b, false)],
                ),
            };
            let ports = names.iter().map(|name| Port { name, scalar: Scalar::Float, fusible: true }).collect();
            let constants = vec![("VEC4S", 0), ("HELD", 1), ("LOG", 0), ("LANES", 32), ("COLUMNS", 0)];
            let params = vec![
                ("items", LEN.into()),
                ("width", (LEN / 2).into()),
                ("lines", 2usize.into()),
                ("inner", 1usize.into()),
            ];
            let kernel = Kernel { name: "op", form, ports, constants, params, checks_indices: false };
            match kernel.is_write() {
                true => latest[a] = values.len(),
                false => latest.push(values.len()),
            }
            values.push(Value { kernel: Some(kernel), reads, dtype: DType::F32, len: LEN });
        }
        let outputs = latest.iter().rev().step_by(7).copied().collect();
        KernelGraph { values, inputs: (0..12).collect(), tables: Vec::new(), outputs }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 500, ..ProptestConfig::default() })]

    #[test]
    fn resolved_bindings_are_legal_and_cover_their_accesses(accesses in vec(access(), 1..10)) {
        let (bindings, assigned) = resolve(&accesses);
        assert_legal(&bindings, |_| BUFFER_BYTES);
        for (access, &index) in accesses.iter().zip(&assigned) {
            let binding = &bindings[index];
            prop_assert_eq!(binding.place, access.place);
            prop_assert!(binding.offset <= access.bytes.start && access.bytes.end <= binding.offset + binding.size);
            prop_assert_eq!(binding.writable, accesses.iter().any(|it| it.place == access.place && it.writes));
        }
    }

    #[test]
    fn live_temporaries_never_share_bytes(spans in vec((0..3000u64, 0..2usize, 0..12usize), 1..80)) {
        const CAPACITY: u64 = 8192;
        let mut first = 0;
        let lifetimes: Vec<_> = spans.into_iter().map(|(bytes, advance, steps)| {
            first += advance;
            Lifetime { bytes, first, last: first + steps, replaces: None, sources: Vec::new() }
        }).collect();
        let (spots, sizes) = pack(&lifetimes, CAPACITY);
        prop_assert!(sizes.iter().all(|&size| size <= CAPACITY));
        for (index, (a, spot)) in lifetimes.iter().zip(&spots).enumerate() {
            prop_assert!(spot.offset % 256 == 0 && spot.offset + padded(a.bytes) <= sizes[spot.arena]);
            for (b, other) in lifetimes.iter().zip(&spots).take(index).filter(|(b, it)| b.last >= a.first && it.arena == spot.arena) {
                prop_assert!(spot.offset + padded(a.bytes) <= other.offset || other.offset + padded(b.bytes) <= spot.offset);
            }
        }
    }

    /// Plays the dispatches, noting which version each place holds.
    #[test]
    fn every_dispatch_finds_the_versions_that_it_reads(program in program()) {
        let capabilities = Capabilities { max_binding_bytes: 4096, ..Capabilities::default() };
        let fusion = fuse::fuse(&program, &capabilities, true);
        let bundles = bundle::bundle(&fusion, &capabilities, true);
        let placement = placement::place(&fusion, &bundles, &capabilities, true);
        let mut memory: std::collections::HashMap<_, _> = (0..12).map(|input| (placement.locate(input), input)).collect();
        for bundle in &bundles {
            for group in &bundle.groups {
                for &leaf in group.leaves.iter().chain(&program.values[group.root].overwrites()) {
                    prop_assert_eq!(memory.get(&placement.locate(leaf)), Some(&leaf));
                    let raced = bundle.groups.iter().any(|it| it.root != group.root && placement.locate(it.root) == placement.locate(leaf));
                    prop_assert!(!raced);
                }
            }
            memory.extend(bundle.groups.iter().map(|group| (placement.locate(group.root), group.root)));
        }
        for &output in &program.outputs {
            prop_assert_eq!(memory.get(&placement.locate(output)), Some(&output));
        }
    }

    #[test]
    fn every_step_has_legal_bindings_at_default_limits(program in program()) {
        let target = Target { capabilities: Capabilities::default(), fusion: true, memory_reuse: true };
        let plan = Sliced::new(compile(&program, &target)).finish().unwrap();
        for step in &plan.steps {
            prop_assert!(step.bindings.len() <= 8);
            assert_legal(&step.bindings, |place| if let Place::Arena(arena) = place { plan.arena_bytes[arena] } else { 1024 });
        }
    }
}

#[test]
fn an_operand_in_place_shares_its_binding_and_a_misaligned_one_starts_early() {
    let at = |bytes, writes| Access { place: Place::Arena(0), bytes, writes };
    let (bindings, assigned) =
        resolve(&[at(0..100, true), at(0..100, false), at(516..520, false), at(600..604, false)]);
    let spans: Vec<_> = bindings.iter().map(|it| (it.offset, it.size, it.writable, it.operands)).collect();
    assert_eq!((spans, assigned), (vec![(0, 112, true, 2), (512, 96, true, 2)], vec![0, 0, 1, 1]));
}

#[test]
fn a_chain_of_large_temporaries_takes_turns_in_two_arenas() {
    let link = |step: usize| {
        let sources = Vec::from_iter(step.checked_sub(1));
        Lifetime { bytes: 8 << 20, first: step, last: step + 1, replaces: None, sources }
    };
    let (spots, sizes) = pack(&(0..5).map(link).collect::<Vec<_>>(), 128 << 20);
    assert_eq!(spots.iter().map(|spot| spot.arena).collect::<Vec<_>>(), [0, 1, 0, 1, 0]);
    assert_eq!(sizes, [8 << 20; 2]);
}
