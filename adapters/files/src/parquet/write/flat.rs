//! Flat columns: each batch becomes a [`Part`] while it is in cache, and a row group's parts
//! become one column chunk.
//!
//! Parts share nothing, so they can be made in any order and the file's bytes do not depend on
//! which thread came first.

use arrow::array::{Array, ArrayRef};
use arrow::compute::concat;
use arrow::datatypes::{DataType, Field};
use bytes::Bytes;
use headrace_engine::Result;
use parquet::basic::Encoding;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescPtr;

use super::codec::Codec;
use super::dictionary::Dictionary;
use super::page::{FinishedPage, Levels};
use super::physical::physical_values;
use super::statistics::{extremes, statistics};

/// Readers keep a chunk's dictionary in memory; other writers stop at this size too.
const MOST_DICTIONARY_BYTES: usize = 1 << 20;

/// One page's worth of a column.
pub(super) struct Part {
    levels: Levels,
    nulls: usize,
    extremes: ArrayRef,
    body: Body,
}

enum Body {
    Plain(FinishedPage),
    /// Becomes a page once the dictionary of the whole chunk is known.
    Coded(Dictionary),
}

impl Part {
    pub(super) fn new(
        field: &Field,
        column: &ArrayRef,
        physical: &DataType,
        codec: Codec,
    ) -> Result<Self> {
        let levels = Levels::new(column.len(), field.is_nullable(), column.logical_nulls());
        let values = physical_values(column, physical)?;
        let (extremes, body) = match Dictionary::if_repetitive(&values)? {
            Some(dictionary) => (extremes(&dictionary.values), Body::Coded(dictionary)),
            None => (extremes(&values), Body::Plain(FinishedPage::plain(&levels, &values, codec)?)),
        };
        Ok(Self { levels, nulls: column.len() - values.len(), extremes, body })
    }

    pub(super) fn memory_size(&self) -> usize {
        match &self.body {
            Body::Plain(page) => page.bytes.len(),
            Body::Coded(coded) => coded.values.get_buffer_memory_size() + 2 * coded.codes.len(),
        }
    }

    fn plain_page(&self, codec: Codec) -> Result<FinishedPage> {
        match &self.body {
            Body::Plain(page) => Ok(page.clone()),
            Body::Coded(coded) => FinishedPage::plain(&self.levels, &coded.expand()?, codec),
        }
    }
}

/// The bytes of the column chunk that holds `parts`, and their description for the footer.
pub(super) fn join(
    parts: &[&Part],
    column: ColumnDescPtr,
    codec: Codec,
) -> Result<(Bytes, ColumnCloseResult)> {
    let (dictionary, coded) = coded_pages(parts, codec)?.unzip();
    let mut pages = coded.unwrap_or_default();
    for part in &parts[pages.len()..] {
        pages.push(part.plain_page(codec)?);
    }
    let pages: Vec<_> = dictionary.iter().chain(&pages).collect();
    let bytes = Vec::from_iter(pages.iter().map(|page| &page.bytes[..])).concat();

    let rows: usize = parts.iter().map(|part| part.levels.rows).sum();
    let nulls = parts.iter().map(|part| part.nulls).sum();
    let extremes = concat(&Vec::from_iter(parts.iter().map(|part| &*part.extremes)))?;
    let mut encodings = vec![Encoding::PLAIN, Encoding::RLE];
    encodings.extend(dictionary.as_ref().map(|_| Encoding::RLE_DICTIONARY));
    let metadata = ColumnChunkMetaData::builder(column)
        .set_compression(codec.compression())
        .set_encodings(encodings)
        .set_num_values(rows as i64)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(pages.iter().map(|page| page.uncompressed_size as i64).sum())
        .set_dictionary_page_offset(dictionary.as_ref().map(|_| 0))
        .set_data_page_offset(dictionary.as_ref().map_or(0, |page| page.bytes.len() as i64))
        .set_statistics(statistics(&extremes, nulls))
        .build()?;
    let described = ColumnCloseResult {
        bytes_written: bytes.len() as u64,
        rows_written: rows as u64,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    Ok((bytes.into(), described))
}

/// The chunk's dictionary page and the data pages that use it. Those are the leading parts only:
/// readers expect no coded page after a plain one.
fn coded_pages(parts: &[&Part], codec: Codec) -> Result<Option<(FinishedPage, Vec<FinishedPage>)>> {
    let leading: Vec<&Dictionary> = parts
        .iter()
        .map_while(|part| match &part.body {
            Body::Coded(dictionary) => Some(dictionary),
            Body::Plain(_) => None,
        })
        .collect();
    if leading.iter().all(|dictionary| dictionary.codes.is_empty()) {
        return Ok(None);
    }
    let entries = concat(&Vec::from_iter(leading.iter().map(|dictionary| &*dictionary.values)))?;
    let Some(merged) = Dictionary::of_at_most(&entries, usize::MAX)? else { return Ok(None) };
    if merged.values.get_buffer_memory_size() > MOST_DICTIONARY_BYTES {
        return Ok(None);
    }
    let mut renumberings = merged.codes.as_slice();
    let pages = parts.iter().zip(leading).map(|(part, own)| {
        let renumbering;
        (renumbering, renumberings) = renumberings.split_at(own.values.len());
        let codes = Vec::from_iter(own.codes.iter().map(|&code| renumbering[usize::from(code)]));
        FinishedPage::coded(&part.levels, &codes, merged.values.len(), codec)
    });
    let pages = pages.collect::<Result<_>>()?;
    Ok(Some((FinishedPage::dictionary(&merged.values, codec)?, pages)))
}
