//! The `compression` option and the block compressors behind it.

use std::io::Write;

use headrace_engine::{Error, Result};
use parquet::basic::Compression;

/// How pages are compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Codec {
    #[default]
    Snappy,
    Zstd,
    Gzip,
    Lz4,
    Brotli,
    None,
}

const NAMES: [(&str, Codec); 6] = [
    ("snappy", Codec::Snappy),
    ("zstd", Codec::Zstd),
    ("gzip", Codec::Gzip),
    ("lz4", Codec::Lz4),
    ("brotli", Codec::Brotli),
    ("none", Codec::None),
];

impl Codec {
    pub(crate) fn named(name: &str) -> Result<Self> {
        let found = NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(_, codec)| *codec).ok_or_else(|| {
            Error::config(format_args!("Parquet has no compression `{name}`"))
                .with_suggestion(name, NAMES.map(|(known, _)| known))
                .about("compression")
        })
    }

    /// The codec at the parquet crate's default level, which [`compress`](Self::compress) uses too.
    pub(super) fn compression(self) -> Compression {
        match self {
            Self::Snappy => Compression::SNAPPY,
            Self::Zstd => Compression::ZSTD(Default::default()),
            Self::Gzip => Compression::GZIP(Default::default()),
            // Parquet's older `LZ4` has two framings, on which readers disagree.
            Self::Lz4 => Compression::LZ4_RAW,
            Self::Brotli => Compression::BROTLI(Default::default()),
            Self::None => Compression::UNCOMPRESSED,
        }
    }

    pub(super) fn compress(self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        Ok(match self.compression() {
            Compression::SNAPPY => snap::raw::Encoder::new().compress_vec(&bytes)?,
            Compression::ZSTD(level) => zstd::bulk::compress(&bytes, level.compression_level())?,
            Compression::GZIP(level) => {
                let level = flate2::Compression::new(level.compression_level());
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), level);
                encoder.write_all(&bytes)?;
                encoder.finish()?
            }
            Compression::LZ4_RAW => lz4_flex::block::compress(&bytes),
            Compression::BROTLI(level) => {
                let quality = level.compression_level() as i32;
                let settings = brotli::enc::BrotliEncoderParams { quality, ..Default::default() };
                let mut compressed = Vec::new();
                brotli::BrotliCompress(&mut bytes.as_slice(), &mut compressed, &settings)?;
                compressed
            }
            _ => bytes,
        })
    }
}
