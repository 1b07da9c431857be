// Tells which tokens a grammar allows, by llguidance. `grammar/src/lib.rs` is the other half.
import { WeftError } from '../../errors.js';
import { forEachIndex } from '../../files/tasks.js';
import { loadModule } from '../../load.js';
import type { TextTools } from '../text/tokenizer.js';

type Export =
  'vocabulary' | 'open' | 'close' | 'take' | 'may_end' | 'must_end' | 'forced' | 'mask' | 'mask_still_covers';

/** The engine holds a token's length in a byte. */
const MAX_TOKEN_BYTES = 255;
/** What the engine says of a grammar that is right, but beyond it. */
const BEYOND_ENGINE = /unimplemented|not supported|unsupported|unknown format|too (big|complex|deep|large|many)|fuel/i;

const [encoder, decoder] = [/* @__PURE__ */ new TextEncoder(), /* @__PURE__ */ new TextDecoder()];
let compiling: Promise<WebAssembly.Module> | undefined;

/** An instance of the engine, which knows one vocabulary. */
class Instance {
  output: Uint8Array = new Uint8Array();
  /** A trap leaves its stack and heap in any state. */
  hasTrapped = false;
  vocabulary = 0;
  #input: Uint8Array = new Uint8Array();
  #hasFailed = false;
  #exports: WebAssembly.Exports = {};

  static async start(tokens: Uint8Array): Promise<Instance> {
    const url = new URL('./grammar.wasm', import.meta.url);
    compiling ??= loadModule(url, "serve it beside the package's scripts", WebAssembly.compile);
    compiling.catch(() => (compiling = undefined));
    const self = new Instance();
    const memory = () => new Uint8Array((self.#exports.memory as WebAssembly.Memory).buffer);
    const env = {
      take_input: (to: number) => memory().set(self.#input, to >>> 0),
      give_output: (from: number, length: number) => (self.output = memory().slice(from >>> 0, (from >>> 0) + length)),
      fail: () => (self.#hasFailed = true),
      now: () => performance.now(),
    };
    self.#exports = (await WebAssembly.instantiate(await compiling, { env })).exports;
    self.vocabulary = self.call('the vocabulary', 'vocabulary', self.hold(tokens));
    return self;
  }

  /** Makes these bytes the next call's input, and gives their count. */
  hold(bytes: Uint8Array): number {
    this.#input = bytes;
    return bytes.length;
  }

  call(what: string, name: Export, ...args: number[]): number {
    let result: number;
    this.#hasFailed = false;
    try {
      result = (this.#exports[name] as (...args: number[]) => number)(...args);
    } catch (cause) {
      this.hasTrapped = true;
      throw new WeftError('unsupported', `${what} is too complex for the grammar engine (${cause})`, { cause });
    }
    if (!this.#hasFailed) return result;
    // The lines after the first quote the grammar, which the caller did not write.
    const [message] = decoder.decode(this.output).split('\n');
    throw new WeftError(BEYOND_ENGINE.test(message) ? 'unsupported' : 'invalid-argument', `${what}: ${message}`);
  }
}

/** One answer's place in its grammar. */
export class Guide {
  constructor(
    private instance: Instance | undefined,
    private readonly pointer: number,
    private readonly text: TextTools,
    private readonly what: string,
  ) {}

  #call(name: Export, ...args: number[]): boolean {
    if (!this.instance) throw new WeftError('disposed', 'the answer has ended');
    return this.instance.call(this.what, name, this.pointer, ...args) !== 0;
  }

  #output(): Uint8Array {
    return (this.instance as Instance).output;
  }

  /** Whether nothing can follow. */
  get isDone(): boolean {
    return this.#call('must_end');
  }

  /** Moves past a token if it is allowed, and tells whether it was. */
  take(token: number): boolean {
    return this.text.endIds.has(token) ? this.#call('may_end') : this.#call('take', token);
  }

  /** Moves past up to `most` tokens that leave the model no choice, and gives them. */
  takeForced(most: number): number[] {
    this.#call('forced');
    // The last could merge with what follows, so it is left to the model.
    const tokens = this.text.tokenizer.encodeWithin(decoder.decode(this.#output())).slice(0, -1).slice(0, most);
    const taken = tokens.findIndex((token) => this.text.endIds.has(token) || !this.take(token));
    return taken < 0 ? tokens : tokens.slice(0, taken);
  }

  /** A flag for each token that may come next, and whether the last mask was the same. */
  mask(): { flags: Uint8Array; isRepeat: boolean } {
    const [isRepeat, all] = [this.#call('mask'), this.#output()];
    const flags = all.subarray(0, -1);
    for (const token of this.text.endIds) flags[token] = all[flags.length];
    return { flags, isRepeat };
  }

  /** Whether the last mask has every token that may come next. */
  get isMaskStillGood(): boolean {
    return this.#call('mask_still_covers');
  }

  free(): void {
    if (!this.instance?.hasTrapped) this.#call('close');
    this.instance = undefined;
  }
}

/** Makes a model's guides. The engine is fetched for the first. */
export class Guides {
  #starting: Promise<Instance> | undefined;

  /** `markers` are the special tokens that a grammar may spell. */
  constructor(
    private readonly text: TextTools,
    private readonly vocabSize: number,
    private readonly markers: string,
  ) {}

  /** `grammars` are in llguidance's Lark. The first may call the second as `@own`. */
  async open([main, own]: string[], what: string): Promise<Guide> {
    this.#starting ??= this.#tokens().then(Instance.start);
    const starting = this.#starting;
    const instance = await starting.catch((error: unknown) => {
      this.#starting = undefined;
      throw error;
    });
    if (instance.hasTrapped) {
      if (this.#starting === starting) this.#starting = undefined;
      return this.open([main, own], what);
    }
    const grammars = [{ lark_grammar: main }, ...(own === undefined ? [] : [{ name: 'own', lark_grammar: own }])];
    const length = instance.hold(encoder.encode(JSON.stringify({ grammars })));
    return new Guide(instance, instance.call(what, 'open', instance.vocabulary, length), this.text, what);
  }

  /** Each token's length and bytes. One with no bytes is never allowed. */
  async #tokens(): Promise<Uint8Array> {
    const { tokenizer, endIds } = this.text;
    const all: number[] = [];
    await forEachIndex(this.vocabSize, (id) => {
      const [bytes, special] = [tokenizer.bytes(id), tokenizer.specialText(id)];
      const isText = !endIds.has(id) && (special === undefined || this.markers.includes(special));
      // The engine takes a first byte of 255, which no text has, for the sign of a special token.
      if (isText && bytes.length <= MAX_TOKEN_BYTES && bytes[0] !== 255) all.push(bytes.length, ...bytes);
      else all.push(0);
    });
    return Uint8Array.from(all);
  }
}
