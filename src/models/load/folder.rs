//! The native host of a load: the same exchange as in a browser, over `std::fs`.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use super::files::{CONFIG_FILE, MAX_SETTINGS_BYTES};
use super::{Loader, ModelFiles, SmallFile};
use crate::Runtime;
use crate::error::{Error, Result, ensure, error};
use crate::formats::{Head, Header, Stop, TensorInfo, gguf, safetensors};
use crate::models::config::Text;
use crate::models::{LoadOptions, Model};

const WEIGHTS_FILE: &str = "model.safetensors";
const INDEX_FILE: &str = "model.safetensors.index.json";
/// Holds any safetensors header of a small model, and a GGUF header up to its vocabulary.
const FIRST_READ_BYTES: usize = 256 << 10;
/// A piece of this size stays in the CPU's cache on its way to the GPU.
const PIECE_BYTES: u64 = 1 << 20;
/// wgpu keeps a copy of every write until the GPU has taken it, so the load waits after this many bytes.
const BYTES_IN_FLIGHT: u64 = 256 << 20;

impl Model {
    /// Loads a GGUF file with all its parts, or a folder: a Hugging Face checkpoint, or else the one GGUF model in it.
    ///
    /// A file that is missing or cannot be read is `BadFile`.
    pub async fn open(runtime: &Runtime, path: impl AsRef<Path>, options: &LoadOptions) -> Result<Self> {
        let mut files = ModelFiles::default();
        let mut tensors = Vec::new();
        let own = find_weights(path.as_ref(), &mut files)?.into_iter().map(|path| Ok((path, String::new())));
        let modules =
            files.module_weights().into_iter().map(|(name, prefix)| Ok((inside(path.as_ref(), &name)?, prefix)));
        for (path, prefix) in own.chain(modules).collect::<Result<Vec<_>>>()? {
            let (header, bytes) = read_header(&path)?;
            let renamed =
                |tensor: &TensorInfo| TensorInfo { name: format!("{prefix}{}", tensor.name), ..tensor.clone() };
            tensors.push((path.clone(), header.tensors.iter().map(renamed).collect::<Vec<_>>()));
            files.add_header(&path.display().to_string(), &prefix, header, &bytes);
        }
        let mut loader = Loader::new(&files, options)?;
        for (path, tensors) in &tensors {
            stream(runtime, path, tensors, &mut loader).await?;
        }
        loader.finish(runtime.clone()).await
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| error!(BadFile, "{}: {cause}", path.display())
}

/// Hands over the small files, and gives the weight files, the first part first.
fn find_weights(path: &Path, files: &mut ModelFiles) -> Result<Vec<PathBuf>> {
    if !fs::metadata(path).map_err(unreadable(path))?.is_dir() {
        return Ok(all_parts(path));
    }
    let is_sharded = !path.join(WEIGHTS_FILE).exists();
    if is_sharded && !path.join(INDEX_FILE).exists() {
        return only_gguf_model(path);
    }
    let mut wanted = vec![SmallFile { name: CONFIG_FILE.into(), required: true }];
    wanted.extend(is_sharded.then(|| SmallFile { name: INDEX_FILE.into(), required: true }));
    while !wanted.is_empty() {
        wanted.iter().try_for_each(|file| read_small_file(path, file, files))?;
        wanted = files.wanted()?;
    }
    let Some(index) = files.fields(INDEX_FILE)? else { return Ok(vec![path.join(WEIGHTS_FILE)]) };
    let map = index.child("weight_map")?;
    let mut shards = map.keys().map(|tensor| inside(path, &map.need(tensor, Text)?)).collect::<Result<Vec<_>>>()?;
    shards.sort();
    shards.dedup();
    ensure!(!shards.is_empty(), BadFile, "{}: weight_map names no file", index.label);
    Ok(shards)
}

/// A file that the model names.
fn inside(folder: &Path, name: &str) -> Result<PathBuf> {
    let stays = Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(stays, BadFile, "{}: the model names {name:?}, which is outside its folder", folder.display());
    Ok(folder.join(name))
}

fn read_small_file(folder: &Path, file: &SmallFile, files: &mut ModelFiles) -> Result<()> {
    let path = inside(folder, &file.name)?;
    let text = match File::open(&path).and_then(|it| io::read_to_string(it.take(MAX_SETTINGS_BYTES as u64 + 1))) {
        Err(cause) if cause.kind() == ErrorKind::NotFound && !file.required => None,
        read => Some(read.map_err(unreadable(&path))?),
    };
    files.add_json(&file.name, &path.display().to_string(), text.as_deref())
}

/// The files of `name-00002-of-00003.gguf`, or just the file itself.
fn all_parts(path: &Path) -> Vec<PathBuf> {
    let split = || {
        let (start, count) = path.file_name()?.to_str()?.strip_suffix(".gguf")?.rsplit_once("-of-")?;
        let (stem, part) = start.rsplit_once('-')?;
        let count = count.parse::<u16>().ok().filter(|&count| count > 0 && part.parse::<u16>().is_ok())?;
        Some((1..=count).map(|part| path.with_file_name(format!("{stem}-{part:05}-of-{count:05}.gguf"))).collect())
    };
    split().unwrap_or_else(|| vec![path.into()])
}

fn only_gguf_model(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut models = Vec::new();
    for entry in fs::read_dir(folder).map_err(unreadable(folder))? {
        let path = entry.map_err(unreadable(folder))?.path();
        if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("gguf")) && !models.contains(&all_parts(&path)) {
            models.push(all_parts(&path));
        }
    }
    let (folder, count) = (folder.display(), models.len());
    ensure!(count <= 1, InvalidArgument, "{folder} holds {count} GGUF models; name the file");
    models.pop().ok_or_else(|| error!(BadFile, "{folder} has no {WEIGHTS_FILE}, no index of shards and no GGUF file"))
}

fn read_header(path: &Path) -> Result<(Header, Vec<u8>)> {
    let mut file = File::open(path).map_err(unreadable(path))?;
    let file_size = Some(file.metadata().map_err(unreadable(path))?.len());
    let is_safetensors = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("safetensors"));
    let parse = if is_safetensors { safetensors::parse } else { gguf::parse };
    let mut bytes = Vec::new();
    loop {
        match parse(Head { bytes: &bytes, file_size }) {
            Ok(header) => return Ok((header, bytes)),
            Err(Stop::Refused(cause)) => return Err(Error::new(cause.code(), format!("{}: {cause}", path.display()))),
            Err(Stop::Needs(length)) => {
                // A GGUF header shows its length only bit by bit.
                let more = (length - bytes.len()).max(bytes.len()).max(FIRST_READ_BYTES);
                let read = file.by_ref().take(more as u64).read_to_end(&mut bytes).map_err(unreadable(path))?;
                ensure!(read > 0, BadFile, "{} is cut short", path.display());
            }
        }
    }
}

async fn stream(runtime: &Runtime, path: &Path, tensors: &[TensorInfo], loader: &mut Loader) -> Result<()> {
    let mut file = File::open(path).map_err(unreadable(path))?;
    let (mut buffer, mut in_flight) = (vec![0; PIECE_BYTES as usize], 0);
    for TensorInfo { name, dtype, shape, bytes } in tensors {
        if !loader.wants(name) {
            continue;
        }
        let mut upload = runtime.upload(shape, *dtype, name)?;
        file.seek(SeekFrom::Start(bytes.start)).map_err(unreadable(path))?;
        for start in bytes.clone().step_by(buffer.len()) {
            let piece = &mut buffer[..(bytes.end - start).min(PIECE_BYTES) as usize];
            file.read_exact(piece).map_err(unreadable(path))?;
            upload.write(piece)?;
        }
        let tensor = upload.finish()?;
        in_flight += bytes.end - bytes.start;
        if in_flight >= BYTES_IN_FLIGHT {
            tensor.ready().await?;
            in_flight = 0;
        }
        loader.add(name, tensor)?;
    }
    Ok(())
}
