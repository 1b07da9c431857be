// Times GPU work from the page. Firefox learns that work has ended only every 100 ms, so a run must outlast the wait.

const LEAST_MS = 100;
/** A run is so many times as long as the wait for no work. */
const MARGIN = 10;

/** Milliseconds a call. `run` gives the time of so many calls and of waiting for them; with 0, of the wait alone. */
export async function timePerCall(run: (calls: number) => Promise<number>): Promise<number> {
  await run(1);
  const enough = Math.max(LEAST_MS, MARGIN * Math.min(await run(0), await run(0)));
  for (let calls = 1; ; ) {
    const elapsed = await run(calls);
    if (elapsed >= enough) return elapsed / calls;
    calls = Math.ceil(calls * Math.min(8, (1.2 * enough) / elapsed));
  }
}
