// Reads the RoPE settings of a config.json, in each of the forms that transformers has written.
import { arrayOf, boolean, describe, number, string } from '../../check.js';
import { badFile, unsupported } from '../../files/file.js';
import type { Fields } from '../../files/json.js';
import { LIMIT } from './config.js';
import { linear, llama3, type Rope, yarn, yarnMagnitude } from './rope.js';

export class RopeReader {
  /** The longest context that the scaling is made for. */
  reach: number;

  constructor(
    private readonly config: Fields,
    private readonly headSize: number,
    private readonly trained: number,
    private readonly contextLength: number,
  ) {
    this.reach = trained;
  }

  global(usualBase: number): Rope {
    const { config } = this;
    const all = config.child(config.raw('rope_scaling') ? 'rope_scaling' : 'rope_parameters');
    const fields = all.raw('full_attention') ? all.child('full_attention') : all;
    const base =
      config.child('rope_parameters').get('rope_theta', LIMIT.positive) ?? config.get('rope_theta', LIMIT.positive);
    return this.#read(fields, base ?? usualBase);
  }

  local(): Rope {
    const base = this.config.get('rope_local_base_freq', LIMIT.positive) ?? 1e4;
    return this.#read(this.config.child('rope_parameters').child('sliding_attention'), base);
  }

  #read(fields: Fields, usualBase: number): Rope {
    const { config, trained } = this;
    const get = (key: string) => fields.get(key, LIMIT.positive);
    const need = (key: string) => fields.need(key, LIMIT.positive);
    const share =
      fields.get('partial_rotary_factor', number(0, 1)) ?? config.get('partial_rotary_factor', number(0, 1));
    const dims = Math.floor(this.headSize * (share ?? 1));
    const rope: Rope = { base: get('rope_theta') ?? usualBase, dims, interleaved: false, magnitude: 1 };
    const originalKey = 'original_max_position_embeddings';
    const original = config.get(originalKey, LIMIT.context) ?? get(originalKey) ?? trained;
    const type = fields.get('rope_type', string) ?? fields.get('type', string) ?? 'default';
    switch (type) {
      // Dynamic scaling only begins past the trained context.
      case 'default':
      case 'dynamic':
        return rope;
      case 'linear':
        return linear(rope, need('factor'));
      case 'llama3':
        return llama3(rope, need('factor'), original, need('low_freq_factor'), need('high_freq_factor'));
      case 'yarn': {
        const factor = get('factor') ?? trained / original;
        this.reach = Math.max(trained, Math.floor(original * factor));
        const [weight, allWeight] = ['mscale', 'mscale_all_dim'].map((key) => fields.get(key, number(0)));
        const weighted =
          weight && allWeight ? yarnMagnitude(factor, weight) / yarnMagnitude(factor, allWeight) : undefined;
        const ramp = {
          betaFast: get('beta_fast'),
          betaSlow: get('beta_slow'),
          truncate: fields.get('truncate', boolean),
        };
        return yarn(rope, { factor, original, ...ramp, magnitude: get('attention_factor') ?? weighted });
      }
      case 'longrope':
      case 'su': {
        const key = this.contextLength > original ? 'long_factor' : 'short_factor';
        const factors = fields.need(key, arrayOf(LIMIT.positive));
        if (factors.length !== dims / 2) throw badFile(`${fields.label}: ${key} must have ${dims / 2} values`);
        const growth = Math.max(get('factor') ?? trained / original, 1);
        return {
          ...rope,
          factors,
          magnitude: get('attention_factor') ?? Math.sqrt(1 + Math.log(growth) / Math.log(original)),
        };
      }
      default:
        throw unsupported(`${fields.label}: the RoPE scaling ${describe(type)} is not supported`);
    }
  }
}
