//! Encodes and compresses single pages of flat columns (data page version 1).

use arrow::array::{Array, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use bytes::Bytes;
use headrace_engine::Result;
use headrace_engine::columns::append_range;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};

use super::codec::Codec;
use super::physical::number_bytes;

/// Which of a page's rows hold a value.
#[derive(Clone)]
pub(super) struct Levels {
    pub(super) rows: usize,
    /// Encoded as a page begins with them. A required column has none.
    bytes: Vec<u8>,
}

impl Levels {
    pub(super) fn new(rows: usize, nullable: bool, nulls: Option<NullBuffer>) -> Self {
        if !nullable {
            return Self { rows, bytes: Vec::new() };
        }
        let mut runs = Vec::new();
        match nulls.filter(|nulls| nulls.null_count() > 0) {
            // Arrow's validity bitmap is a bit-packed run of one-bit levels as it stands.
            Some(nulls) => {
                push_packed_header(rows, &mut runs);
                runs.extend_from_slice(&nulls.inner().sliced()[..rows.div_ceil(8)]);
            }
            None => {
                push_varint(rows << 1, &mut runs);
                runs.push(1);
            }
        }
        Self { rows, bytes: [&(runs.len() as u32).to_le_bytes(), &runs[..]].concat() }
    }
}

/// A page as it lies in the file, with its header.
#[derive(Clone)]
pub(super) struct FinishedPage {
    pub(super) bytes: Bytes,
    pub(super) uncompressed_size: usize,
}

impl FinishedPage {
    /// A data page that holds the physical array `values` itself.
    pub(super) fn plain(levels: &Levels, values: &dyn Array, codec: Codec) -> Result<Self> {
        let mut body = levels.bytes.clone();
        push_plain(values, &mut body);
        Self::data(levels, Encoding::PLAIN, body, codec)
    }

    /// A data page that holds positions in a dictionary of `entries` values.
    pub(super) fn coded(
        levels: &Levels,
        codes: &[u16],
        entries: usize,
        codec: Codec,
    ) -> Result<Self> {
        let mut body = levels.bytes.clone();
        push_codes(codes, entries.max(2).next_power_of_two().ilog2() as usize, &mut body);
        Self::data(levels, Encoding::RLE_DICTIONARY, body, codec)
    }

    pub(super) fn dictionary(values: &dyn Array, codec: Codec) -> Result<Self> {
        let mut body = Vec::new();
        push_plain(values, &mut body);
        Self::new(body, codec, |buf| Page::DictionaryPage {
            buf,
            num_values: values.len() as u32,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        })
    }

    fn data(levels: &Levels, encoding: Encoding, body: Vec<u8>, codec: Codec) -> Result<Self> {
        Self::new(body, codec, |buf| Page::DataPage {
            buf,
            num_values: levels.rows as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })
    }

    fn new(body: Vec<u8>, codec: Codec, describe: impl FnOnce(Bytes) -> Page) -> Result<Self> {
        const HEADER_ROOM: usize = 64;
        let body_size = body.len();
        let page = CompressedPage::new(describe(codec.compress(body)?.into()), body_size);
        let mut out = TrackedWrite::new(Vec::with_capacity(page.compressed_size() + HEADER_ROOM));
        let written = SerializedPageWriter::new(&mut out).write_page(page)?;
        Ok(Self { bytes: out.into_inner()?.into(), uncompressed_size: written.uncompressed_size })
    }
}

fn push_plain(values: &dyn Array, out: &mut Vec<u8>) {
    match values.data_type() {
        DataType::Boolean => {
            let bits = values.as_boolean().values().sliced();
            out.extend_from_slice(&bits[..values.len().div_ceil(8)]);
        }
        DataType::Binary => {
            let strings = values.as_binary::<i32>();
            let offsets = strings.value_offsets();
            out.reserve((offsets[strings.len()] - offsets[0]) as usize + 4 * (strings.len() + 8));
            for &[start, end] in offsets.array_windows() {
                out.extend_from_slice(&(end - start).to_le_bytes());
                append_range(strings.value_data(), start as usize..end as usize, out);
            }
        }
        _ => out.extend_from_slice(&number_bytes(values)),
    }
}

/// Writes codes of `width` bits as one run: repeated if they are all equal, else bit-packed.
fn push_codes(codes: &[u16], width: usize, out: &mut Vec<u8>) {
    out.push(width as u8);
    let Some(first) = codes.first() else { return };
    if codes.iter().all(|code| code == first) {
        push_varint(codes.len() << 1, out);
        return out.extend_from_slice(&first.to_le_bytes()[..width.div_ceil(8)]);
    }
    push_packed_header(codes.len(), out);
    let (groups, rest) = codes.as_chunks::<8>();
    let padded = (!rest.is_empty()).then(|| std::array::from_fn(|i| *rest.get(i).unwrap_or(&0)));
    let pack = |half: &[u16]| half.iter().rfold(0, |bits, &code| bits << width | u64::from(code));
    for group in groups.iter().chain(&padded) {
        let bits = u128::from(pack(&group[4..])) << (4 * width) | u128::from(pack(&group[..4]));
        // Eight codes fill `width` bytes. Writing all sixteen and cutting back avoids a call.
        let end = out.len() + width;
        out.extend_from_slice(&bits.to_le_bytes());
        out.truncate(end);
    }
}

fn push_packed_header(values: usize, out: &mut Vec<u8>) {
    push_varint(values.div_ceil(8) << 1 | 1, out);
}

fn push_varint(mut value: usize, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}
