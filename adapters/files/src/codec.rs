//! Compression of whole text files.
//!
//! Both gzip and zstd let compressed pieces follow one another, so each batch is compressed by
//! itself on a compute thread, and reading goes on to the last piece.

use std::io::{self, Read, Write};

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use headrace_engine::{Error, Result};

/// How a text file is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    None,
    Gzip,
    Zstd,
}

impl Codec {
    /// The codec that a `compression` option names.
    pub(crate) fn from_option(name: &str) -> Result<Self> {
        Self::named(name).ok_or_else(|| {
            Error::config(format_args!("text files cannot be compressed with `{name}`"))
                .with_suggestion(name, ["none", "gzip", "zstd"])
                .about("compression")
        })
    }

    fn named(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "none" | "uncompressed" => Some(Self::None),
            "gzip" | "gz" => Some(Self::Gzip),
            "zstd" | "zst" => Some(Self::Zstd),
            _ => None,
        }
    }

    /// What ends the name of a file that is compressed so.
    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Gzip => ".gz",
            Self::Zstd => ".zst",
        }
    }

    /// Splits `orders.csv.gz` into `orders.csv` and gzip.
    pub(crate) fn split_extension(name: &str) -> (&str, Self) {
        name.rsplit_once('.')
            .and_then(|(stem, extension)| Some((stem, Self::named(extension)?)))
            .filter(|(_, codec)| *codec != Self::None)
            .unwrap_or((name, Self::None))
    }

    /// Compresses `text` into a piece that can be appended to a file.
    pub(crate) fn compress(self, text: Vec<u8>) -> io::Result<Vec<u8>> {
        match self {
            Self::None => Ok(text),
            Self::Gzip => {
                let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
                encoder.write_all(&text)?;
                encoder.finish()
            }
            Self::Zstd => {
                let mut compressor = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
                compressor.include_checksum(true)?;
                compressor.compress(&text)
            }
        }
    }

    /// Reads every piece in `bytes`. A cut or corrupt one is an error.
    pub(crate) fn decompress(
        self,
        bytes: Box<dyn Read + Send>,
    ) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::None => bytes,
            Self::Gzip => Box::new(MultiGzDecoder::new(bytes)),
            Self::Zstd => Box::new(zstd::Decoder::new(bytes)?),
        })
    }
}
