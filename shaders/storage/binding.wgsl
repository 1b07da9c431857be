// One operand's words within its binding, whose elements are 1, 2 or 4 words, or atomic (0).
// An address is a multiple of the count of words moved. A kernel loads from a binding that it stores to only in place,
// four words at a time, so only a quantiser's stores mix widths.

fn memory${OPERAND}_slot(address: u32) -> u32 {
#if ELEMENT_WORDS > 1
    // The base is negative where the binding starts inside its tensor. Elements are 2 or 4 words, so this shift divides.
    return bitcast<u32>(bitcast<i32>($base) >> ($ELEMENT_WORDS / 2)) + address / $ELEMENT_WORDS;
#else
    return $base + address;
#end
}

#if ELEMENT_WORDS > 0
fn memory${OPERAND}_word(address: u32) -> u32 {
#if ELEMENT_WORDS == 1
    return buffer$BINDING[memory${OPERAND}_slot(address)];
#else
    return buffer$BINDING[memory${OPERAND}_slot(address)][address % $ELEMENT_WORDS];
#end
}

fn memory${OPERAND}_pair(address: u32) -> vec2u {
#if ELEMENT_WORDS == 2
    return buffer$BINDING[memory${OPERAND}_slot(address)];
#else
    return vec2(memory${OPERAND}_word(address), memory${OPERAND}_word(address + 1));
#end
}
#end

#if words
fn memory${OPERAND}_words(address: u32) -> vec4u {
    return buffer$BINDING[memory${OPERAND}_slot(address)];
}
#end

#if 2 > ELEMENT_WORDS
#if WRITABLE
fn memory${OPERAND}_set_word(address: u32, bits: u32) {
#if ELEMENT_WORDS == 1
    buffer$BINDING[memory${OPERAND}_slot(address)] = bits;
#else
    atomicStore(&buffer$BINDING[memory${OPERAND}_slot(address)], bits);
#end
}
#end
#end

#if set_pair
fn memory${OPERAND}_set_pair(address: u32, bits: vec2u) {
    buffer$BINDING[memory${OPERAND}_slot(address)] = bits;
}
#end

#if set_words
fn memory${OPERAND}_set_words(address: u32, bits: vec4u) {
#if ELEMENT_WORDS == 4
    buffer$BINDING[memory${OPERAND}_slot(address)] = bits;
#else
#for part in 4
    memory${OPERAND}_set_word(address + $part, bits[$part]);
#end
#end
}
#end

#if set_bits
// Other threads may own the rest of the word.
fn memory${OPERAND}_set_bits(address: u32, mask: u32, bits: u32) {
    atomicAnd(&buffer$BINDING[memory${OPERAND}_slot(address)], ~mask);
    atomicOr(&buffer$BINDING[memory${OPERAND}_slot(address)], bits);
}
#end

#if raise_word
fn memory${OPERAND}_raise_word(address: u32, bits: u32) {
    atomicMax(&buffer$BINDING[memory${OPERAND}_slot(address)], bits);
}
#end

#if add_word
fn memory${OPERAND}_add_word(address: u32, bits: u32) -> u32 {
    return atomicAdd(&buffer$BINDING[memory${OPERAND}_slot(address)], bits);
}
#end

#if swap_word
fn memory${OPERAND}_swap_word(address: u32, bits: u32) -> u32 {
    return atomicExchange(&buffer$BINDING[memory${OPERAND}_slot(address)], bits);
}
#end

#if peek_word
fn memory${OPERAND}_peek_word(address: u32) -> u32 {
    return atomicLoad(&buffer$BINDING[memory${OPERAND}_slot(address)]);
}
#end

#if replace_word
fn memory${OPERAND}_replace_word(address: u32, old: u32, bits: u32) -> bool {
    return atomicCompareExchangeWeak(&buffer$BINDING[memory${OPERAND}_slot(address)], old, bits).exchanged;
}
#end
