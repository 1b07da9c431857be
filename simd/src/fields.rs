//! The inner loop of repacking weights for a GPU. It is here because this crate is built for speed, and `weftml` for size.

/// Copies `count` fields of `len` bytes between two strides.
#[inline(never)]
pub fn copy_fields(from: &[u8], from_step: usize, to: &mut [u8], to_step: usize, len: usize, count: usize) {
    // A length known at compile time becomes a load and a store, where any other is a call to `memcpy`.
    macro_rules! copy_as {
        ($field:ty) => {
            for i in 0..count {
                let fields = (from[i * from_step..].first_chunk(), to[i * to_step..].first_chunk_mut());
                if let (Some(from), Some(to)) = fields {
                    *to = *from as $field;
                }
            }
        };
    }
    match len {
        2 => copy_as!([u8; 2]),
        4 => copy_as!([u8; 4]),
        16 => copy_as!([u8; 16]),
        32 => copy_as!([u8; 32]),
        _ => (0..count).for_each(|i| to[i * to_step..][..len].copy_from_slice(&from[i * from_step..][..len])),
    }
}
