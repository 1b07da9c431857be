//! The ways in which codes are packed.

use bytemuck::cast;
use wide::{i8x16, u8x16, u16x8};

use super::block::{Block, Codes};

/// What a signed byte stands for once its top bit is flipped.
pub const SIGNED_ZERO: f32 = 128.0;

/// The `width` bits from bit `first` of each byte.
#[inline(always)]
fn field(bytes: u8x16, first: usize, width: usize) -> u8x16 {
    cast::<u16x8, u8x16>(cast::<u8x16, u16x8>(bytes) >> first as u32) & u8x16::splat((1 << width) - 1)
}

/// One field of each of 32 bytes.
#[inline(always)]
pub fn fields(block: Block, at: usize, first: usize, width: usize) -> Codes {
    [field(block.bytes(at), first, width), field(block.bytes(at + 16), first, width)]
}

/// The low nibbles of 16 bytes, and then the high ones.
#[inline(always)]
pub fn nibbles(block: Block, at: usize) -> Codes {
    [field(block.bytes(at), 0, 4), field(block.bytes(at), 4, 4)]
}

/// The two lowest fields of each byte in turn.
#[inline(always)]
pub fn in_turn(bytes: u8x16, width: usize) -> Codes {
    let (low, high) = (field(bytes, 0, width), field(bytes, width, width));
    [u8x16::unpack_low(low, high), u8x16::unpack_high(low, high)]
}

#[inline(always)]
fn look_up(table: u8x16, indices: u8x16) -> u8x16 {
    cast(cast::<u8x16, i8x16>(table).swizzle_relaxed(cast(indices)))
}

/// One bit to a byte.
#[inline(always)]
pub fn spread(bits: u32) -> Codes {
    let own_bit: u8x16 = cast([0x8040_2010_0804_0201u64.to_le(); 2]);
    let half =
        |byte: u8| (look_up(cast([bits.to_le(); 4]), cast([[byte; 8], [byte + 1; 8]])) & own_bit).min(u8x16::splat(1));
    [half(0), half(2)]
}

/// Puts `high` above the `width` bits of `low`.
#[inline(always)]
pub fn joined(low: Codes, high: Codes, width: u32) -> Codes {
    let half = |half: usize| low[half] | cast::<u16x8, u8x16>(cast::<u8x16, u16x8>(high[half]) << width);
    [half(0), half(1)]
}

#[inline(always)]
pub fn unsigned(signed: u8x16) -> u8x16 {
    signed ^ u8x16::splat(0x80)
}

/// The level that each nibble names, about [`SIGNED_ZERO`].
#[inline(always)]
pub fn levels(table: [i8; 16], nibbles: Codes) -> Codes {
    [look_up(unsigned(cast(table)), nibbles[0]), look_up(unsigned(cast(table)), nibbles[1])]
}
