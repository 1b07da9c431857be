// Results against ONNX's own tests and against native onnxruntime.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { backendTest, cpuTest, longTest, slowBackendTest } from '../browser/harness.mjs';
import { useCases } from './support.mjs';

const withCases = useCases();
/** A page keeps all its pipelines, so a long sweep takes several. */
const PAGES = 8;

/** Their expected values are draws of NumPy's generator. */
const RANDOM = /^test_bernoulli/;
/** They expect 2e-7 within 1e-7, in a transform of values up to 500, which no sum of `f32` gives. onnxruntime has -7e-6. */
const BEYOND_FLOATS = /^test_dft_inverse(_opset19)?[:,]/;

/** Of every `step`th case from `first` whose name matches. */
function outcomes(set, { first = 0, step = 1, pattern = '^(?!bad)' } = {}) {
  const body = ({ ort, rt, cases, runCases }, [first, step, pattern]) =>
    runCases(
      ort,
      rt,
      cases.filter(({ name }) => name.match(pattern)).filter((_, nth) => nth % step === first),
    );
  return withCases(set, body, [first, step, pattern]);
}

const trulyWrong = ({ wrong }) =>
  wrong.filter((it) => !(/: value \d+ is/.test(it) && (RANDOM.test(it) || BEYOND_FLOATS.test(it))));

function assertConforms(context, all) {
  const [passed, refused, wrong] = ['passed', 'refused', 'wrong'].map((key) => all.flatMap((it) => it[key]));
  const count = passed.length + refused.length + wrong.length;
  context.diagnostic(`${passed.length} of ${count} pass, and ${refused.length} are refused`);
  assert.deepEqual(trulyWrong({ wrong }), []);
  assert.ok(passed.length >= 0.85 * count);
}

async function assertAllPass(set, choice) {
  const { passed, refused, wrong } = await outcomes(set, choice);
  assert.deepEqual([...wrong, ...refused], []);
  assert.ok(passed.length > 0);
}

const AS_GIVEN = '^[^,]*$';

cpuTest("ONNX's node tests pass or are refused by name, on the CPU", async (context) => {
  assertConforms(context, [await outcomes('node_tests', { pattern: AS_GIVEN })]);
});

cpuTest('the host gives the same results, where shapes depend on them', async (context) => {
  assertConforms(context, [await outcomes('node_tests', { pattern: 'folded$' })]);
});

longTest("ONNX's node tests pass or are refused by name", async (context) => {
  const all = [];
  for (let first = 0; first < PAGES; first++)
    all.push(await outcomes('node_tests', { pattern: AS_GIVEN, first, step: PAGES }));
  assertConforms(context, all);
});

test("a sample of ONNX's node tests has none wrong", async () => {
  const found = await outcomes('node_tests', { pattern: AS_GIVEN, step: 61 });
  assert.deepEqual(trulyWrong(found), []);
  assert.ok(found.passed.length > 25);
});

test("a sample of onnxruntime's own ops gives its results", () => assertAllPass('fused_ops', { step: 17 }));
slowBackendTest("onnxruntime's own ops and older opsets give its results", () => assertAllPass('fused_ops'));
backendTest('branches, loops, sequences, functions and patterns', () => assertAllPass('graphs'));
backendTest('Silero VAD', () => assertAllPass('small_models', { pattern: 'Silero' }));
slowBackendTest('MiniLM', () => assertAllPass('small_models', { pattern: '^MiniLM$' }));
slowBackendTest(
  "most single words through MiniLM in 8 bits give onnxruntime's result to four digits",
  async (context) => {
    const { passed, refused, wrong } = await outcomes('small_models', { pattern: 'One word' });
    context.diagnostic(`${passed.length} of ${passed.length + wrong.length}`);
    assert.deepEqual(refused, []);
    assert.ok(passed.length > wrong.length, wrong.join('\n'));
  },
);

if (process.env.WEFT_FULL) {
  backendTest('Piper and Kokoro', () => assertAllPass('voices'));
  backendTest("PyTorch's exports", () => assertAllPass('exports'));
}
