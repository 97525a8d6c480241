//! Chooses the Arrow types of a file's columns where the parquet crate's choice would lose values.

use std::sync::Arc;

use arrow::datatypes::{DataType, Fields, Schema, TimeUnit};
use headrace_engine::{Error, Result};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, Type};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{Int96, Int96Type};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::SerializedPageReader;

use super::shared_file::SharedFile;
use crate::columnar::map_leaves;

/// Reads the footer of `file`, which messages call `name`.
pub(super) fn load(file: &SharedFile, name: &str) -> Result<ArrowReaderMetadata> {
    let footer = Arc::new(ParquetMetaDataReader::new().parse_and_finish(file)?);
    let with = |options| ArrowReaderMetadata::try_new(footer.clone(), options);
    // Tools that add or drop columns may pass on the Arrow schema of the file they started from.
    let default = with(ArrowReaderOptions::new())
        .or_else(|_| with(ArrowReaderOptions::new().with_skip_arrow_metadata(true)))?;

    let mut leaves = footer.file_metadata().schema_descr().columns().iter().enumerate();
    let mut choose = |default: &DataType| {
        let (index, leaf) = leaves.next().ok_or_else(|| Error::new("a group has no columns"))?;
        Ok(match (default, leaf.physical_type(), leaf.converted_type()) {
            (DataType::Timestamp(_, zone), Type::INT96, _) => {
                DataType::Timestamp(int96_unit(file, name, &footer, index)?, zone.clone())
            }
            (DataType::Binary, _, ConvertedType::ENUM) => DataType::Utf8,
            _ => default.clone(),
        })
    };
    let fields = default.schema().fields().iter().map(|field| map_leaves(field, &mut choose));
    let fields: Fields = fields.collect::<Result<_>>()?;
    if fields == *default.schema().fields() {
        return Ok(default);
    }
    Ok(with(ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields))))?)
}

/// INT96 holds nanoseconds in any year, but 64 bits of them span only 1677 to 2262. So the values
/// decide: microseconds, unless some have finer digits and all lie within those years.
fn int96_unit(
    file: &SharedFile,
    name: &str,
    footer: &ParquetMetaData,
    leaf: usize,
) -> Result<TimeUnit> {
    const ROWS_AT_ONCE: usize = 8192;
    let column = footer.file_metadata().schema_descr().column(leaf);
    let (mut has_nanoseconds, mut is_far) = (false, false);
    for group in footer.row_groups() {
        let rows = usize::try_from(group.num_rows())?;
        let pages = SerializedPageReader::new(file.clone().into(), group.column(leaf), rows, None)?;
        let mut reader = ColumnReaderImpl::<Int96Type>::new(column.clone(), Box::new(pages));
        loop {
            let (mut levels, mut repeats, mut values) = (vec![], vec![], Vec::<Int96>::new());
            let (levels, repeats) = (Some(&mut levels), Some(&mut repeats));
            if reader.read_records(ROWS_AT_ONCE, levels, repeats, &mut values)?.0 == 0 {
                break;
            }
            for value in values {
                // Both wrap alike, so they differ by the finer digits even for a far date.
                has_nanoseconds |= value.to_nanos() != value.to_micros().wrapping_mul(1000);
                is_far |= value.to_micros().unsigned_abs() >= i64::MAX as u64 / 1000;
            }
        }
    }
    if has_nanoseconds && is_far {
        tracing::warn!(
            "{name}: column `{}` is cut to microseconds, since it has dates outside 1677 to 2262",
            column.path().string()
        );
    }
    Ok(if has_nanoseconds && !is_far { TimeUnit::Nanosecond } else { TimeUnit::Microsecond })
}
