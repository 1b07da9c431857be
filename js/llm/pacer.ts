// Decides how many decode steps to keep in flight: enough that the GPU never waits for a read-back, and few enough
// that little is wasted when the answer ends.

/** Work to keep queued beyond the round trips, against the page's own delays. */
const SLACK_MS = 8;
/** A slower round trip was held up by something else, such as the compiling of shaders. */
const MAX_ROUND_TRIP_MS = 125;
/** Half of what a sliding window's ring can go back by, so that steps past a stop never cost the cached prompt. */
const MAX_DEPTH = 256;
/** The window in which the core reads tokens back: a larger batch would need another staging buffer. */
const MAX_BATCH = 32;
/** While one batch is read and replaced, three quarters of the depth are still queued. */
const READS_IN_FLIGHT = 4;
/** A second step is worth queueing only if it hides at least this share of a step's time. */
const LEAST_GAIN = 0.1;
/** About a read-back in Chromium, until one has been timed. */
const FIRST_ROUND_TRIP_MS = 4;

export class Pacer {
  #roundTripMs = FIRST_ROUND_TRIP_MS;
  /** Unknown at first, and then one step is all that runs. */
  #stepMs = Infinity;

  /** Notes how long a read-back took with the GPU idle. */
  sawRoundTrip(ms: number): void {
    this.#roundTripMs = Math.min(ms, MAX_ROUND_TRIP_MS);
  }

  /**
   * Notes that a read-back took `ms` behind `steps` steps. While too few are in flight to fill the wait, this
   * overestimates a step, but by less than the horizon exceeds the wait; so the depth grows until the GPU is busy.
   */
  sawSteps(steps: number, ms: number): void {
    const sample = ms / steps;
    this.#stepMs = sample < this.#stepMs ? sample : (sample + 3 * this.#stepMs) / 4;
  }

  /** The most steps to have submitted and not yet read. */
  get depth(): number {
    const horizonMs = SLACK_MS + 2 * this.#roundTripMs;
    return Math.min(1 + Math.ceil(horizonMs / this.#stepMs - LEAST_GAIN), MAX_DEPTH);
  }

  /** Steps for each read-back. */
  get batch(): number {
    return Math.min(Math.max(Math.floor(this.depth / READS_IN_FLIGHT), 1), MAX_BATCH);
  }
}
