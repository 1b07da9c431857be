//! What laziness and reused memory must not show: repeated work, another tensor's bytes, another value's error.

use crate::placing::Layout;
use crate::table::cases;
use crate::{open, portable, rows};
use weftml::by_name::{Setting, call};
use weftml::{BackendKind, DType, ErrorCode, Runtime, Tensor};

/// Leaves freed buffers of the small sizes full of bytes that are not zero.
async fn poison(rt: &Runtime) {
    let filled = (0..48).map(|i| rt.full(&[1 << (i % 12)], -1.0, DType::I32).unwrap()).collect::<Vec<_>>();
    for tensor in &filled {
        tensor.ready().await.unwrap();
    }
}

fn numbers(key: &str, values: &[f64]) -> Vec<(String, Setting)> {
    vec![(key.to_owned(), Setting::Numbers(values.to_vec()))]
}

async fn refusal(tensor: &Tensor) -> ErrorCode {
    tensor.read_bytes().await.unwrap_err().code()
}

backend_test! {
    async fn padding_an_empty_tensor_gives_zeros_in_every_type() {
        let rt = open(portable).await;
        for &dtype in DType::ALL.iter().filter(|dtype| !dtype.is_quantized()) {
            poison(&rt).await;
            let empty = Some(rt.zeros(&[0], dtype).unwrap());
            let padded = call(&rt, "pad", &[empty], numbers("padding", &[2.0, 3.0])).unwrap().remove(0);
            assert_eq!(padded.read_bytes().await.unwrap(), vec![0; 5 * dtype.block_bytes()], "{dtype}");
        }
    }

    /// Each of these has a result with elements, from an operand with none.
    async fn an_empty_operand_leaves_no_part_of_a_result_unwritten() {
        let rt = open(portable).await;
        let empty = cases().into_iter().filter(|case| ["[0", ",0]", ",0,"].iter().any(|it| case.operands.concat().contains(it)));
        let empty: Vec<_> = empty.collect();
        assert!(empty.len() >= 5);
        for case in empty {
            poison(&rt).await;
            rows::run(&rt, &case, Layout::Contiguous).await.unwrap_or_else(|failure| panic!("{}: {failure}", case.text));
        }
    }

    async fn a_bad_index_fails_only_what_depends_on_it() {
        let rt = open(portable).await;
        let (table, bad) = (rt.tensor(&[1f32, 2.0], &[2, 1]).unwrap(), rt.tensor(&[9], &[1]).unwrap());
        let picked = table.get_rows(&bad).unwrap();
        table.copy_from(&table.add(1.0).unwrap()).unwrap();
        assert_eq!(table.read::<f32>().await.unwrap(), [2.0, 3.0]);
        assert_eq!(refusal(&picked.neg().unwrap()).await, ErrorCode::InvalidArgument);
        assert_eq!(refusal(&picked).await, ErrorCode::InvalidArgument);

        let both = rt.compile(|it: &[Tensor]| Ok(vec![table.get_rows(&it[0])?, table.mul(2.0)?]));
        let spoiled = both.call(std::slice::from_ref(&bad)).unwrap();
        let sound = both.call(&[rt.tensor(&[1], &[1]).unwrap()]).unwrap();
        assert_eq!(sound[0].read::<f32>().await.unwrap(), [3.0]);
        assert_eq!(spoiled[1].read::<f32>().await.unwrap(), [4.0, 6.0]);
        assert_eq!(refusal(&spoiled[0].neg().unwrap()).await, ErrorCode::InvalidArgument);
    }

    async fn a_held_value_is_computed_once() {
        let rt = open(portable).await;
        let weight = rt.full(&[8, 8], 0.25, DType::F32).unwrap();
        type Next = fn(&Tensor, &Tensor) -> weftml::Result<Tensor>;
        let loops: [Next; 2] = [|x, weight| x.linear(weight, None)?.tanh(), |x, _| x.mul(0.5)?.cos()];
        for next in loops {
            let (mut x, before) = (rt.ones(&[1, 8], DType::F32).unwrap(), rt.stats().dispatches);
            for _ in 0..100 {
                x = next(&x, &weight).unwrap();
                x.mul(2.0).unwrap().argmax(-1).unwrap().read::<i32>().await.unwrap();
            }
            let dispatches = rt.stats().dispatches - before;
            // Each round's work is done at most twice. The CPU fuses nothing into a product or a search.
            let in_a_round = if rt.info().backend == BackendKind::WebGpu { 2 } else { 4 };
            assert!(dispatches <= 2 * 100 * in_a_round, "{dispatches} dispatches in 100 rounds");
        }
    }

    async fn a_compiled_function_sees_its_write_through_a_captured_alias() {
        let rt = open(portable).await;
        let captured = rt.tensor(&[1f32, 2.0], &[2]).unwrap();
        let function = rt.compile(|it: &[Tensor]| {
            it[0].copy_from(&it[0].add(1.0)?)?;
            Ok(vec![captured.mul(2.0)?])
        });
        for (argument, expected) in [(rt.zeros(&[2], DType::F32).unwrap(), [2.0, 4.0]), (captured.clone(), [4.0, 6.0])] {
            assert_eq!(function.call(&[argument]).unwrap()[0].read::<f32>().await.unwrap(), expected);
        }
    }
}
