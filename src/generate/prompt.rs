//! A prompt's tokens with its pictures. An id past the vocabulary names a picture, and stands once for each of its vectors,
//! so a prefix is shared only where the pictures are too.

use std::ops::Range;

use crate::Tensor;
use crate::error::{Result, error};
use crate::models::Model;
use crate::models::vision::{Size, Standing};

pub struct Picture {
    pub id: u32,
    /// `[tokens, width]`.
    pub vectors: Tensor,
    pub grid: Size,
}

/// One token of a prompt.
#[derive(Clone, Copy)]
pub struct Spot<'a> {
    pub token: u32,
    /// With which of its vectors this is.
    pub picture: Option<(&'a Picture, usize)>,
    /// For RoPE. Past a picture that stands as a grid, they lag behind the token's position.
    pub coordinates: [usize; 3],
}

pub fn standing(model: &Model) -> Standing {
    model.network.vision.as_ref().map_or(Standing::InLine, |vision| vision.standing)
}

/// Those in `range`.
pub fn spots<'a>(model: &Model, tokens: &[u32], pictures: &'a [Picture], range: Range<usize>) -> Result<Vec<Spot<'a>>> {
    let (mut spots, mut next, mut used) = (Vec::new(), 0, 0);
    for (position, &token) in tokens[..range.end].iter().enumerate() {
        let mut spot = Spot { token, picture: None, coordinates: [next; 3] };
        let mut advance = 1;
        if token as usize >= model.info.vocab_size {
            let unknown = || error!(InvalidArgument, "a prompt needs ids below {}", model.info.vocab_size);
            let picture = pictures.iter().find(|picture| picture.id == token).ok_or_else(unknown)?;
            spot.picture = Some((picture, used));
            let nth = used;
            used = (used + 1) % picture.vectors.height();
            if standing(model) == Standing::Grid {
                let [rows, columns] = picture.grid;
                spot.coordinates = [next, next + nth / columns, next + nth % columns];
                advance = if used == 0 { rows.max(columns) } else { 0 };
            }
        }
        next += advance;
        spots.extend(range.contains(&position).then_some(spot));
    }
    Ok(spots)
}

/// `[size, width]`, with the vector of each spot that is a picture's in its row.
pub fn vectors(spots: &[Spot], size: usize) -> Result<Option<Tensor>> {
    let mut all: Option<Tensor> = None;
    let mut done = Vec::new();
    for (picture, _) in spots.iter().filter_map(|spot| spot.picture) {
        if done.contains(&picture.id) {
            continue;
        }
        done.push(picture.id);
        let own = |row: usize| spots.get(row)?.picture.filter(|(it, _)| it.id == picture.id).map(|(_, nth)| nth as i32);
        let rows: Vec<_> = (0..size).map(|row| own(row).unwrap_or(-1)).collect();
        let rows = picture.vectors.runtime().tensor(&rows, &[size])?;
        let found = picture.vectors.rows_at(&rows.maximum(0)?)?;
        all = Some(all.map_or(Ok(found.clone()), |others| found.where_or(&rows.ge(0)?.raised(1), &others))?);
    }
    Ok(all)
}
