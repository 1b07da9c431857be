//! Sizes past what one binding, one dispatch axis or one shader's bindings can take, at WebGPU's default limits.

use crate::accuracy::{EXACT, F32, Tolerance};
use crate::array::Array;
use crate::blocks::{quantize, sample};
use crate::placing::Layout;
use crate::table::Case;
use crate::{open, portable, reference, rows};
use weftml::{AttentionOptions, ConvOptions, DType, ErrorCode, Tensor};

const ROWS: usize = 151_936;
const WIDTH: usize = 896;
/// The large table repeats this many distinct rows. It is prime, so no slip by a power of two goes unseen.
const PERIOD: usize = 61;

fn indices(like: &Tensor, rows: &[usize]) -> Tensor {
    like.runtime().tensor(&rows.iter().map(|&row| row as i32).collect::<Vec<_>>(), &[rows.len()]).unwrap()
}

gpu_test! {
    async fn a_table_larger_than_one_binding_works() {
        let rt = open(portable).await;
        let pattern = sample(&[PERIOD, WIDTH], DType::Q8_0, 0);
        let mut file: Vec<u8> = pattern.blocks.repeat(ROWS.div_ceil(PERIOD));
        let row_bytes = DType::Q8_0.file_row_bytes(WIDTH) as usize;
        file.truncate(ROWS * row_bytes);
        assert!(file.len() as u64 > rt.info().capabilities.max_binding_bytes);
        let table = rt.tensor_from_bytes(&file, &[ROWS, WIDTH], DType::Q8_0, "table").unwrap();
        assert!(rt.stats().live_bytes * 10 <= file.len() as u64 * 11);

        // 139,810 rows fit the first binding.
        let picked = [0, 139_809, 139_810, ROWS - 1];
        let rows = Array::from_fn(&[4, WIDTH], DType::F32, |i| pattern.at(&[picked[i[0]] % PERIOD, i[1]]));
        let found = table.get_rows(&indices(&table, &picked)).unwrap().read_bytes().await.unwrap();
        EXACT.check(&found, &rows).unwrap();

        let x = Case::parse(&format!("x f32[1,{WIDTH}]")).inputs(0).remove(0).unwrap();
        let dots: Vec<f64> = pattern.values.chunks(WIDTH).map(|w| w.iter().zip(&x.values).map(|(w, x)| w * x).sum()).collect();
        let products = |first: usize, len| Array::from_fn(&[len], DType::F32, |i| dots[(first + i[0]) % PERIOD]);
        let input = rt.tensor_from_bytes(&x.bytes(), &x.shape, DType::F32, "").unwrap();
        F32.check(&input.linear(&table, None).unwrap().read_bytes().await.unwrap(), &products(0, ROWS)).unwrap();

        // This expert lies across the two segments.
        let (experts, size) = (table.reshape(&[64, ROWS / 64, WIDTH]).unwrap(), ROWS / 64);
        let found = input.linear_experts(&experts, &indices(&table, &[58])).unwrap().read_bytes().await.unwrap();
        F32.check(&found, &products(58 * size, size)).unwrap();

        let tail = table.slice(0, 113_000, ROWS as isize, 1).unwrap().cast(DType::F32).unwrap();
        assert!(4 * tail.len() as u64 > rt.info().capabilities.max_binding_bytes);
        let within = picked[1..].iter().map(|row| row - 113_000).collect::<Vec<_>>();
        let found = tail.get_rows(&indices(&table, &within)).unwrap().read_bytes().await.unwrap();
        EXACT.check(&found, &rows.slice(0, 1, 3, 1)).unwrap();
        let across = tail.slice(0, within[0] as isize, within[0] as isize + 2, 1).unwrap().cast(DType::Q4_0).unwrap();
        EXACT.check(&across.read_bytes().await.unwrap(), &quantize(&rows.slice(0, 1, 2, 1), DType::Q4_0)).unwrap();

        table.set_rows(&indices(&table, &picked), &input).unwrap();
        for row in picked {
            file[row * row_bytes..][..row_bytes].copy_from_slice(&quantize(&x, DType::Q8_0).blocks);
        }
        assert!(table.read_bytes().await.unwrap() == file);

        for refused in [table.relu(), table.sum(&[], false), table.transpose(0, 1).and_then(|it| it.copy())] {
            let error = refused.unwrap_err();
            assert!(error.code() == ErrorCode::Unsupported && error.to_string().contains("134217728"), "{error}");
        }
    }

    async fn more_than_65535_workgroups_leave_the_guards_alone() {
        let rt = open(portable).await;
        rows::run(&rt, &Case::parse("softmax f32[70000,2]"), Layout::Misaligned).await.unwrap();
    }

    async fn count_equal_counts_more_than_65535_workgroups_of_values() {
        let rt = open(portable).await;
        let (rows, width) = (4100, 4096);
        let columns = rt.tensor(&(0..width as i32).map(|i| i % 4).collect::<Vec<_>>(), &[width]).unwrap();
        let a = columns.expand(&[rows, width]).unwrap();
        assert!(a.len() / 256 > 65_535);
        let count = a.count_equal(&rt.scalar(3.0, DType::I32).unwrap()).unwrap();
        assert_eq!(count.read::<i64>().await.unwrap(), [(rows * width / 4) as i64]);
    }

    /// The largest tile is chosen only for this many, with either side loaded along either axis.
    async fn a_product_of_256_large_tiles_is_right() {
        let rt = open(portable).await;
        for (dtype, transposed) in [("f32", [false, false]), ("f32", [true, true]), ("f16", [false, true])] {
            let case = Case::parse(&format!("matmul {dtype}[1,125,20] {dtype}[1,20,60]"));
            let inputs = case.inputs(0);
            let [a, b] = [0, 1].map(|side| {
                let (array, axis) = (inputs[side].as_ref().unwrap(), if transposed[side] { 1 } else { 2 });
                let stored = array.transpose(axis, 2);
                let tensor = rt.tensor_from_bytes(&stored.bytes(), &stored.shape, stored.dtype, "").unwrap();
                tensor.transpose(axis as isize, 2).unwrap()
            });
            let last = a.expand(&[256, 125, 20]).unwrap().matmul(&b).unwrap().slice(0, 255, 256, 1).unwrap();
            let plan = rt.explain(std::slice::from_ref(&last)).unwrap();
            assert!(plan.dispatches[0].workgroups == 256 && plan.dispatches[0].shader.contains("A_SLOTS = 16 * 2"));
            let expected = reference::evaluate(&case, &inputs).remove(0);
            Tolerance::of(&case, &inputs, expected.dtype).check(&last.read_bytes().await.unwrap(), &expected).unwrap();
        }
    }

    /// Its work is reckoned from all the keys, of which it reads few.
    async fn a_kernel_too_long_for_a_submission_is_cut_into_several() {
        let rt = open(portable).await;
        let (batches, size) = (9, 256);
        let rows = rt.arange(0.0, batches as f64, 1.0, DType::F32).unwrap().reshape(&[batches, 1, 1, 1]).unwrap();
        let (queries, cache) = (rt.ones(&[batches, 8, 4, size], DType::F32).unwrap(), rows.expand(&[batches, 1, 1 << 19, size]).unwrap());
        let mut options = AttentionOptions::default();
        options.key_length = Some(rt.tensor(&[1], &[1]).unwrap());
        let firsts = queries.attention(&cache, &cache, &options).unwrap().mean(&[1, 2, 3], false).unwrap();
        let plan = rt.explain(std::slice::from_ref(&firsts)).unwrap();
        assert!(plan.dispatches.iter().filter(|it| it.ops.contains(&"attention")).count() > 1);
        assert_eq!(firsts.read::<f32>().await.unwrap(), Vec::from_iter((0..batches).map(|batch| batch as f32)));
    }

    /// Only a large view is copied in tiles.
    async fn views_whose_memory_runs_across_their_rows_are_right() {
        let rt = open(portable).await;
        for (dtype, shape, axes) in [("f32", "2,100,92", [0, 2, 1]), ("u8", "67,3,85", [2, 0, 1]), ("f16", "1,5600,3", [0, 2, 1])] {
            let stored = Case::parse(&format!("clone {dtype}[{shape}]")).inputs(0).remove(0).unwrap();
            let tensor = rt.tensor_from_bytes(&stored.bytes(), &stored.shape, stored.dtype, "").unwrap();
            let view = tensor.permute(&axes.map(|axis| axis as isize)).unwrap();
            let expected = Array::from_fn(view.shape(), stored.dtype, |at| {
                stored.at(&[0, 1, 2].map(|axis| at[axes.iter().position(|&it| it == axis).unwrap()]))
            });
            let copy = view.copy().unwrap();
            let plan = rt.explain(std::slice::from_ref(&copy)).unwrap();
            assert!(plan.dispatches.len() == 1 && plan.dispatches[0].shader.contains("band"));
            EXACT.check(&copy.read_bytes().await.unwrap(), &expected).unwrap();
        }
    }

    /// Blocks from row 1, rows of 4 that are 5 apart, and three halves from byte 2.
    async fn views_that_start_inside_a_block_of_bytes_work() {
        let rt = open(portable).await;
        for row in ["linear f32[1,32] q4_0[3,32]", "add f32[3,4] f32[3,4]", "copyFrom f16[3] f16[3]"] {
            rows::run(&rt, &Case::parse(row), Layout::Misaligned).await.unwrap();
        }
    }

    async fn twelve_buffers_add_up_with_eight_bindings() {
        let rt = open(portable).await;
        let terms = (0..12).map(|i| rt.tensor(&[(1 << i) as f32, 1.0], &[2]).unwrap());
        let sum = terms.reduce(|sum, term| sum.add(&term).unwrap()).unwrap();
        assert_eq!(sum.read::<f32>().await.unwrap(), [4095.0, 12.0]);
    }

    async fn a_convolution_whose_patches_pass_one_binding_works() {
        let rt = open(portable).await;
        let (len, taps) = (70_000, 512);
        let ramp = rt.tensor(&(0..len).map(|i| i as f32).collect::<Vec<_>>(), &[1, 1, len]).unwrap();
        let ends = rt.tensor(&(0..taps).map(|i| f32::from(i % 511 == 0)).collect::<Vec<_>>(), &[1, 1, taps]).unwrap();
        let found = ramp.conv1d(&ends, None, &ConvOptions::default()).unwrap().read_bytes().await.unwrap();
        EXACT.check(&found, &Array::from_fn(&[len - 511], DType::F32, |i| (2 * i[0] + 511) as f64)).unwrap();
    }
}
