// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.

/** Contractions. This is a method of the runtime. */
export type EinsumOps = {}
