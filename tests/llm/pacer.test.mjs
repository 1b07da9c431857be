import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sources } from './support/node.mjs';

test('the pacer fills a slow read-back, and wastes nothing on a slow GPU', () => {
  const settle = (stepMs, roundTripMs) => {
    const pacer = new sources.Pacer();
    pacer.sawRoundTrip(roundTripMs);
    for (let i = 0; i < 20; i++) pacer.sawSteps(pacer.depth, Math.max(pacer.depth * stepMs, roundTripMs + stepMs));
    return pacer.depth;
  };
  assert.deepEqual([settle(1, 3), settle(2, 100), settle(30, 3), settle(2000, 3)], [15, 105, 2, 1]);
});
