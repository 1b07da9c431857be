//! Ops that read pictures between their pixels.

use super::shape::axes_or_all;
use super::window::Window;
use super::{Kind, Op, one};
use crate::error::{Result, ensure};
use crate::graph::{Expr, Primitive, Resampling, Unary};
use crate::onnx::call::{Call, dims, size, sizes};
use crate::onnx::host::Array;
use crate::ops::operands::{compute, floats};
use crate::{DType, Filter, GridMode, GridPadding, InterpolateOptions, Tensor};

const RESIZE: &str = "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value \
                      keep_aspect_ratio_policy mode nearest_mode";
const TRANSFORMS: &str = "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric \
                          tf_half_pixel_for_nn tf_crop_and_resize";
const ROI_ALIGN: &str = "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale";
/// The taps of one axis, which are listed on the host.
const MAX_TAPS: usize = 1 << 24;

pub const OPS: &[Op] = &[
    one("Resize", RESIZE, resize).knowing(&[1, 2, 3]),
    one("Upsample", "mode scales", resize).knowing(&[1]),
    one("GridSample", "align_corners mode padding_mode", grid_sample),
    one("AffineGrid", "align_corners", |c| {
        c.tensor(0)?.affine_grid(&sizes(&c.array(1)?.integers())?, c.flag("align_corners"))
    })
    .knowing(&[1]),
    one("RoiAlign", ROI_ALIGN, align_regions).knowing(&[1]).that(Kind::Reads),
    one("DeformConv", "dilations group kernel_shape offset_group pads strides", deformed_conv),
];

/// How one axis is resized.
#[derive(Clone, Copy)]
struct Axis {
    from: usize,
    to: usize,
    scale: f64,
    /// The part that `tf_crop_and_resize` takes, as shares of the axis.
    region: [f64; 2],
}

fn resize(c: &Call) -> Result<Tensor> {
    let mut x = c.tensor(0)?;
    let floats = |nth| Ok(c.known(nth)?.map_or_else(|| c.floats("scales"), |array| array.floats()));
    let (region, scales): (Vec<f32>, Vec<f32>) =
        if c.version < 11 { (Vec::new(), floats(1)?) } else { (floats(1)?, floats(2)?) };
    let (axes, lens) = (axes_or_all(&x, c.ints("axes"))?, sizes(&c.list("sizes", 3)?)?);
    ensure!(
        scales.len() + lens.len() == axes.len() && scales.len().min(lens.len()) == 0,
        InvalidArgument,
        "it takes a scale, or else a size, for each axis"
    );
    let ratios = lens.iter().zip(&axes).map(|(&len, &axis)| len as f64 / x.shape()[axis] as f64);
    let shared = match c.choice("keep_aspect_ratio_policy", "stretch not_larger not_smaller")? {
        "not_larger" => ratios.reduce(f64::min),
        "not_smaller" => ratios.reduce(f64::max),
        _ => None,
    };
    for (nth, &axis) in axes.iter().enumerate().rev() {
        let from = x.shape()[axis];
        let (to, scale) = match (shared, lens.get(nth)) {
            (Some(scale), _) => (size((scale * from as f64 + 0.5) as i64)?, scale),
            (None, Some(&len)) => (len, len as f64 / from as f64),
            // The product is rounded to `f32` first, as onnxruntime does: a scale of 1/3 must give a third.
            (None, None) => (size((scales[nth] * from as f32) as i64)?, scales[nth].into()),
        };
        let region =
            [(nth, 0.0), (nth + axes.len(), 1.0)].map(|(at, default)| region.get(at).map_or(default, |&it| it.into()));
        x = Axis { from, to, scale, region }.resized(c, &x, axis)?;
    }
    Ok(x)
}

impl Axis {
    fn resized(&self, c: &Call, x: &Tensor, axis: usize) -> Result<Tensor> {
        let transform =
            if c.version < 11 { "asymmetric" } else { c.choice("coordinate_transformation_mode", TRANSFORMS)? };
        let filter = match c.choice("mode", "nearest linear bilinear cubic")? {
            "nearest" => Filter::Nearest,
            "cubic" => Filter::Cubic,
            _ => Filter::Linear,
        };
        let (Self { from, to, scale, .. }, crops) = (*self, transform == "tf_crop_and_resize");
        if to == 0 || from == to && scale == 1.0 && !crops {
            return Ok(x.narrowed(axis, 0, to));
        }
        let reach =
            if filter == Filter::Cubic { 2.0 } else { 1.0 } / if c.flag("antialias") { scale.min(1.0) } else { 1.0 };
        let count = if filter == Filter::Nearest { 1.0 } else { 2.0 * reach.ceil() };
        ensure!(from > 0 && scale > 0.0, InvalidArgument, "an axis of {from} cannot be resized by {scale}");
        ensure!(count * to as f64 <= MAX_TAPS as f64, Unsupported, "an axis may take at most {MAX_TAPS} taps");
        let places: Vec<_> = (0..to).map(|index| self.place(transform, index as f64)).collect();
        let (shape, last) = (x.shape_with(axis, to), from as f64 - 1.0);
        let own_kernel = |align_corners| {
            let options = InterpolateOptions { filter, align_corners, antialias: false };
            let dtype = if filter == Filter::Nearest { x.dtype() } else { DType::F32 };
            c.rt.apply(c.name, Primitive::Resample(Resampling { axis, options }), &[x], &shape, dtype)
        };
        let column =
            |array: Array, nth| array.on(c.rt)?.reshaped(&[to, count as usize])?.at(1, nth).along(c.name, axis, &shape);
        let resized = if filter == Filter::Nearest {
            let rounding = c.choice("nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil")?;
            let round = |place: f64| match rounding {
                _ if c.version < 11 && scale < 1.0 => place.ceil(),
                _ if c.version < 11 => place.floor(),
                "round_prefer_floor" => (place - 0.5).ceil(),
                "round_prefer_ceil" => (place + 0.5).floor(),
                "floor" => place.floor(),
                _ => place.ceil(),
            };
            let pixels: Vec<_> =
                places.iter().map(|&place| round(f64::from(place as f32)).clamp(0.0, last) as i64).collect();
            match to.is_multiple_of(from)
                && pixels.iter().enumerate().all(|(index, &pixel)| pixel as usize == index / (to / from))
            {
                true => own_kernel(false)?,
                false => x.pick(c.name, axis, &column(Array::of_integers(&[to], &pixels), 0)?, false)?,
            }
        } else {
            let is_plain = reach.fract() == 0.0
                && !c.flag("antialias")
                && !c.flag("exclude_outside")
                && c.float("cubic_coeff_a", -0.75) == -0.75;
            let is_exact = to > 1 && (scale * from as f64 - to as f64).abs() < 1e-7 * to as f64;
            if is_plain && (is_exact && transform.ends_with("half_pixel") || transform == "align_corners") {
                return own_kernel(transform == "align_corners");
            }
            let (pixels, weights) = self.taps(c, &places, filter, reach);
            let [pixels, weights] =
                [Array::of_integers(&[to, count as usize], &pixels), Array::of_floats(&[to, count as usize], &weights)]
                    .map(|it| {
                        it.on(c.rt)?.reshaped(&[&[to, count as usize], &vec![1; x.rank() - 1 - axis][..]].concat())
                    });
            let mut tapped = shape.clone();
            tapped.insert(axis + 1, count as usize);
            let values =
                x.raised(axis + 1).pick_broadcast(c.name, axis, &pixels?.broadcast(c.name, &tapped)?, false)?;
            values.mul(&weights?)?.sum(&[axis as isize + 1], false)?
        };
        if !crops {
            return Ok(resized);
        }
        let inside: Vec<_> = places.iter().map(|place| (0.0..=last).contains(place).into()).collect();
        resized.where_or(
            &Array::of_integers(&[to], &inside).on(c.rt)?.along(c.name, axis, &shape)?.ne(0)?,
            c.float("extrapolation_value", 0.0),
        )
    }

    /// Where a pixel of the result lies in the input.
    fn place(&self, transform: &str, index: f64) -> f64 {
        let (from, to, scale, [start, end]) = (self.from as f64, self.to as f64, self.scale, self.region);
        let centred = (index + 0.5) / scale - 0.5;
        match transform {
            "asymmetric" => index / scale,
            "tf_half_pixel_for_nn" => centred + 0.5,
            "half_pixel_symmetric" => centred + from / 2.0 * (1.0 - to / (scale * from)),
            "pytorch_half_pixel" | "align_corners" if self.to == 1 => 0.0,
            "align_corners" => index * (from - 1.0) / (to - 1.0),
            "tf_crop_and_resize" if self.to == 1 => (start + end) / 2.0 * (from - 1.0),
            "tf_crop_and_resize" => (start + index * (end - start) / (to - 1.0)) * (from - 1.0),
            _ => centred,
        }
    }

    /// For each place, the pixels within `reach` of it and their weights.
    fn taps(&self, c: &Call, places: &[f64], filter: Filter, reach: f64) -> (Vec<i64>, Vec<f32>) {
        let (a, excludes, last) =
            (f64::from(c.float("cubic_coeff_a", -0.75)), c.flag("exclude_outside"), self.from as f64 - 1.0);
        let weight = |distance: f64| match (filter, 2.0 * distance / reach) {
            (Filter::Cubic, t @ ..1.0) => ((a + 2.0) * t - a - 3.0) * t * t + 1.0,
            (Filter::Cubic, t @ ..2.0) => a * (((t - 5.0) * t + 8.0) * t - 4.0),
            (Filter::Linear, t @ ..2.0) => 1.0 - t / 2.0,
            _ => 0.0,
        };
        let (mut pixels, mut weights) = (Vec::new(), Vec::new());
        for place in places {
            let near = (1..=2 * reach.ceil() as usize).map(|tap| place.floor() - reach.ceil() + tap as f64);
            let own = near.clone().map(|pixel| {
                if excludes && !(0.0..=last).contains(&pixel) { 0.0 } else { weight((pixel - place).abs()) }
            });
            let total: f64 = own.clone().sum();
            weights.extend(own.map(|weight| (weight / total) as f32));
            pixels.extend(near.map(|pixel| pixel.clamp(0.0, last) as i64));
        }
        (pixels, weights)
    }
}

fn grid_sample(c: &Call) -> Result<Tensor> {
    let mode = match c.choice("mode", "linear bilinear nearest cubic bicubic")? {
        "nearest" => GridMode::Nearest,
        "cubic" | "bicubic" => GridMode::Cubic,
        _ => GridMode::Linear,
    };
    let padding = match c.choice("padding_mode", "zeros border reflection")? {
        "border" => GridPadding::Border,
        "reflection" => GridPadding::Reflection,
        _ => GridPadding::Zeros,
    };
    c.tensor(0)?.grid_sample(&c.tensor(1)?, mode, padding, c.flag("align_corners"))
}

/// The pixels and weights of each bin of each region along one axis, as `[regions, bins, taps]`.
fn region_taps(c: &Call, regions: &[f32], axis: usize, len: usize, bins: usize) -> Result<[Tensor; 2]> {
    let is_centred =
        c.version >= 16 && c.choice("coordinate_transformation_mode", "half_pixel output_half_pixel")? == "half_pixel";
    let (is_mean, last) = (c.choice("mode", "avg max")? == "avg", len as f32 - 1.0);
    let spans = regions.chunks_exact(4).map(|corners| {
        let [start, end] = [axis, axis + 2]
            .map(|nth| corners[nth] * c.float("spatial_scale", 1.0) - if is_centred { 0.5 } else { 0.0 });
        let bin = if is_centred { end - start } else { (end - start).max(1.0) } / bins as f32;
        (start, bin, if c.flag("sampling_ratio") { c.int("sampling_ratio", 0) as f32 } else { bin.ceil() })
    });
    let most = spans.clone().map(|span| span.2).fold(1.0, f32::max);
    ensure!(
        2.0 * most * bins as f32 * spans.len() as f32 <= MAX_TAPS as f32,
        Unsupported,
        "an axis may take at most {MAX_TAPS} taps"
    );
    let (shape, mut pixels, mut weights) = ([spans.len(), bins, 2 * most as usize], Vec::new(), Vec::new());
    for (start, bin, samples) in spans {
        for index in 0..bins * most as usize {
            // A region with fewer samples repeats its last, which a mean then leaves out.
            let sample = (index % most as usize) as f32;
            let place = start + bin * ((index / most as usize) as f32 + (sample.min(samples - 1.0) + 0.5) / samples);
            let counts = (-1.0..=last + 1.0).contains(&place) && (sample < samples || !is_mean);
            let (share, place) = (if is_mean { 1.0 / samples } else { 1.0 }, place.max(0.0).min(last));
            pixels.extend([place as i64, (place + 1.0).min(last) as i64]);
            weights
                .extend([1.0 - place.fract(), place.fract()].map(|weight| if counts { weight * share } else { 0.0 }));
        }
    }
    Ok([Array::of_integers(&shape, &pixels).on(c.rt)?.cast(DType::I32)?, Array::of_floats(&shape, &weights).on(c.rt)?])
}

fn align_regions(c: &Call) -> Result<Tensor> {
    let (x, regions, pictures) = (c.tensor(0)?, c.array(1)?.floats(), c.tensor(2)?);
    let ([batch, channels, height, width], count) = (dims(&x)?, regions.len() / 4);
    let [rows, columns] = [(1, height, "output_height"), (0, width, "output_width")]
        .map(|(axis, len, bins)| region_taps(c, &regions, axis, len, c.count(bins, 1)?));
    // As [regions, channels, rows, columns, taps of a row, taps of a column].
    let (rows, columns) =
        (rows?.map(|it| it.raised(1).raised(3).raised(5)), columns?.map(|it| it.raised(1).raised(1).raised(4)));
    let pictures = c.rt.tabulate(c.name, &[batch], DType::I32, Expr::Coordinate(0))?.take(&pictures)?;
    let pictures = pictures.reshaped(&[count, 1, 1, 1, 1, 1])?.broadcast(c.name, &[count, channels, 1, 1, 1, 1])?;
    let places = compute(c.name, DType::I32, [&pictures, &rows[0], &columns[0]], &|[picture, row, column]| {
        ((picture * channels as i64 + Expr::Coordinate(1)) * height as i64 + row) * width as i64 + column
    })?;
    let terms = x.take(&places)?.mul(&rows[1])?.mul(&columns[1])?.flatten(4, 5)?;
    if c.choice("mode", "avg max")? == "avg" { terms.sum(&[4], false) } else { terms.max(&[4], false) }
}

fn deformed_conv(c: &Call) -> Result<Tensor> {
    let (x, weight, offsets) = (c.tensor(0)?, c.tensor(1)?, c.tensor(2)?);
    let ([batch, channels, height, width], [outputs, _, tall, wide], [_, _, rows, columns]) =
        (dims(&x)?, dims(&weight)?, dims(&offsets)?);
    let (window, groups, parts) =
        (Window::given(c, 4, &[tall, wide])?, c.count("group", 1)?, c.count("offset_group", 1)?);
    let offsets = offsets.reshaped(&[batch.saturating_mul(parts), tall, wide, 2, rows, columns])?;
    // Each axis gives two pixels with their weights, along a new axis of its own.
    let [down, across] = [(0, height), (1, width)].map(|(axis, len)| {
        let offsets = offsets.at(3, axis).raised(5).raised(6);
        let offsets = offsets.broadcast(c.name, &offsets.shape_with(5 + axis, 2))?;
        let tap = Expr::Coordinate(1 + axis) * window.dilation[axis] as i64
            + Expr::Coordinate(3 + axis) * window.stride[axis] as i64;
        let place =
            floats(c.name, [&offsets], &|[offset]| offset + (tap.clone() - window.pads[axis][0]).cast(DType::F32))?;
        let pixel = floats(c.name, [&place], &|[place]| {
            place.apply(Unary::Floor) + Expr::Coordinate(5 + axis).cast(DType::F32)
        })?;
        let inside = pixel.hardtanh(0.0, len.max(1) as f32 - 1.0)?;
        let weight = floats(c.name, [&place, &pixel, &inside], &|[place, pixel, inside]| {
            inside.equals(pixel.clone()).select(Expr::from(1.0) - (place - pixel).abs(), 0)
        })?;
        Result::Ok((inside.as_type(c.name, DType::I32)?, weight))
    });
    let (down, across, count) = (down?, across?, offsets.shape()[0]);
    let pixels = down.0.mul(width as i64)?.add(&across.0)?.reshape_to_fit(&[count as isize, 1, -1])?;
    let weights = down.1.mul(&across.1)?.reshaped(&[count, 1, tall * wide, rows * columns, 4])?;
    let values = x.reshaped(&[count, channels / parts, height * width])?.pick_broadcast(c.name, 2, &pixels, true)?;
    let mut patches = values.reshaped(&weights.shape_with(1, channels / parts))?.mul(&weights)?.sum(&[-1], false)?;
    if let Some(mask) = c.optional(4)? {
        patches = patches.mul(&mask.reshaped(&patches.shape_with(1, 1))?)?;
    }
    let filters = weight.reshape_to_fit(&[groups as isize, (outputs / groups) as isize, -1])?;
    let sums = filters.matmul(&patches.reshaped(&[batch, groups, filters.width(), rows * columns])?)?;
    sums.reshaped(&[batch, outputs, rows, columns])?.plus_bias(c.name, c.optional(3)?.as_ref(), x.dtype())
}
