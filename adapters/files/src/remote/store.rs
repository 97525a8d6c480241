//! Blocking calls to an object store.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures_util::{TryStreamExt, future};
use glob::{MatchOptions, Pattern};
use headrace_engine::{Context, Error, Result};
use object_store::path::Path;
use object_store::{GetOptions, MultipartUpload, ObjectStore, ObjectStoreExt, parse_url_opts};
use tokio::runtime::Runtime;

use super::Variables;

const PART_BYTES: u64 = 8 << 20;
const MOST_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 4;

/// One object, or a glob of them.
#[derive(Clone)]
pub(crate) struct Object {
    store: Arc<dyn ObjectStore>,
    runtime: Arc<Runtime>,
    /// The scheme and the bucket.
    root: String,
    key: String,
    /// Once it is listed, so that all its ranges are of one version.
    tag: Option<String>,
}

impl Object {
    /// Connects to nothing yet.
    pub(crate) fn named(url: &str, variables: &Variables) -> Result<Self> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let (scheme, prefix) = match &*scheme.to_lowercase() {
            "s3" | "s3a" => ("s3".to_owned(), "aws_"),
            "gs" | "gcs" => ("gs".to_owned(), "google_"),
            azure => (azure.to_owned(), "azure_"),
        };
        let own = || {
            std::env::vars_os().filter_map(|(name, value)| {
                Some((name.into_string().ok()?, value.into_string().ok()?))
            })
        };
        let variables = variables.clone().unwrap_or_else(|| own().collect());
        let settings = variables.into_iter().map(|(name, value)| (name.to_lowercase(), value));
        // The store's HTTP client asks the process for its cryptography. One that is set stays.
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let root = format!("{scheme}://{bucket}");
        let store =
            parse_url_opts(&root.parse()?, settings.filter(|(name, _)| name.starts_with(prefix)));
        let (store, _) = store.map_err(|error| Error::config(error).about("path"))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self {
            store: store.into(),
            runtime: runtime.into(),
            root,
            key: key.to_owned(),
            tag: None,
        })
    }

    fn call<T>(&self, call: impl Future<Output = object_store::Result<T>>) -> io::Result<T> {
        self.runtime.block_on(call).map_err(|error| match error {
            object_store::Error::NotFound { .. } => {
                io::Error::new(io::ErrorKind::NotFound, "there is no such object")
            }
            object_store::Error::Precondition { .. } => {
                io::Error::other("it changed while it was read")
            }
            other => io::Error::other(other),
        })
    }

    fn path(&self) -> io::Result<Path> {
        Path::parse(&self.key).map_err(io::Error::other)
    }

    /// The URL and size of each object that it stands for, in name order.
    pub(crate) fn matches(self) -> Result<Vec<(String, u64, Self)>> {
        let url = format!("{}/{}", self.root, self.key);
        let unreadable =
            |error| Error::from(error).context(format_args!("cannot read {url}")).about("path");
        let mut found = match self.key.find(['*', '?', '[']) {
            None => vec![
                self.path()
                    .and_then(|path| self.call(self.store.head(&path)))
                    .map_err(unreadable)?,
            ],
            Some(wild) => {
                let (pattern, folder) =
                    (Pattern::new(&self.key)?, self.key[..wild].rsplit_once('/'));
                let folder = folder.map(|(folder, _)| Path::parse(folder)).transpose()?;
                let options = MatchOptions {
                    require_literal_separator: true,
                    require_literal_leading_dot: true,
                    ..MatchOptions::new()
                };
                let listing = self.store.list(folder.as_ref());
                let listing = listing.try_filter(|found| {
                    future::ready(pattern.matches_with(found.location.as_ref(), options))
                });
                self.call(listing.try_collect()).map_err(unreadable)?
            }
        };
        if found.is_empty() {
            return Err(Error::new(format_args!("no object matches {url}")).about("path"));
        }
        found.sort_by(|a, b| a.location.cmp(&b.location));
        let objects = found.into_iter().map(|found| {
            let object = Self { key: found.location.to_string(), tag: found.e_tag, ..self.clone() };
            (format!("{}/{}", self.root, object.key), found.size, object)
        });
        Ok(objects.collect())
    }

    pub(crate) fn range(&self, range: Range<u64>) -> io::Result<Bytes> {
        let options = GetOptions {
            range: Some(range.into()),
            if_match: self.tag.clone(),
            ..GetOptions::default()
        };
        let path = self.path()?;
        self.call(async { self.store.get_opts(&path, options).await?.bytes().await })
    }

    /// Reads its `size` bytes a range at a time, so that a slow run holds no request open.
    pub(crate) fn stream(&self, size: u64, context: &Context) -> Box<dyn Read + Send> {
        Box::new(Ranges {
            object: self.clone(),
            context: context.clone(),
            left: 0..size,
            held: Bytes::new(),
        })
    }

    /// Sends `file`, which does not show until the upload is completed.
    pub(crate) fn upload(&self, mut file: &File, context: &Context) -> io::Result<Upload> {
        let part_bytes = PART_BYTES.max(file.metadata()?.len().div_ceil(MOST_PARTS));
        let mut upload = Upload {
            object: self.clone(),
            parts: Some(self.call(self.store.put_multipart(&self.path()?))?),
        };
        file.rewind()?;
        let mut has_ended = false;
        while let Some(parts) = upload.parts.as_mut().filter(|_| !has_ended) {
            context.check_running().map_err(io::Error::other)?;
            let mut sending = Vec::new();
            while !has_ended && sending.len() < PARTS_AT_ONCE {
                let mut part = Vec::new();
                file.take(part_bytes).read_to_end(&mut part)?;
                has_ended = file.stream_position()? >= file.metadata()?.len();
                sending.push(parts.put_part(part.into()));
            }
            self.call(future::try_join_all(sending))?;
        }
        Ok(upload)
    }

    /// Takes it for a folder, and removes the objects directly in it whose names `is_doomed` picks.
    pub(crate) fn remove_children(&self, is_doomed: impl Fn(&str) -> bool) -> Result<()> {
        for found in self.call(self.store.list_with_delimiter(Some(&self.path()?)))?.objects {
            if found.location.filename().is_some_and(&is_doomed) {
                Self { key: found.location.to_string(), ..self.clone() }.remove()?;
            }
        }
        Ok(())
    }

    pub(crate) fn remove(&self) -> Result<()> {
        match self.call(self.store.delete(&self.path()?)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::from(error)
                .context(format_args!("cannot remove {}/{}", self.root, self.key))),
            _ => Ok(()),
        }
    }
}

struct Ranges {
    object: Object,
    context: Context,
    left: Range<u64>,
    held: Bytes,
}

impl Read for Ranges {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.held.is_empty() && !self.left.is_empty() {
            self.context.check_running().map_err(io::Error::other)?;
            let end = self.left.end.min(self.left.start + PART_BYTES);
            self.held = self.object.range(std::mem::replace(&mut self.left.start, end)..end)?;
        }
        (&mut self.held).reader().read(buffer)
    }
}

/// Parts that the store holds. Dropping it has them discarded.
pub(crate) struct Upload {
    object: Object,
    parts: Option<Box<dyn MultipartUpload>>,
}

impl Upload {
    pub(crate) fn complete(mut self) -> io::Result<()> {
        self.parts.iter_mut().try_for_each(|parts| self.object.call(parts.complete()).map(drop))?;
        self.parts = None;
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.parts.as_mut().map(|parts| self.object.call(parts.abort())) {
            tracing::warn!("the store still holds the parts of an upload: {error}");
        }
    }
}
