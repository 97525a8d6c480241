//! A batch as bytes: an Arrow IPC stream of its columns, then its origins, then its shapes if it
//! has any. The stream's metadata holds what is not by row.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt32Array, UInt64Array};
use arrow::buffer::Buffer;
use arrow::datatypes::{DataType, Field, Metadata, Schema, UInt32Type, UInt64Type};
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;
use serde::{Deserialize, Serialize};

use super::{Batch, Header, Origins, Place, Shapes, records_of};
use crate::{Error, Result};

const KEY: &str = "headrace";

#[derive(Deserialize, Serialize)]
struct Extras {
    places: Arc<[Place]>,
    layouts: Option<Arc<[Vec<usize>]>>,
    header: Header,
}

impl Batch {
    /// The rows with their origins and shapes, for [`from_bytes`](Self::from_bytes) of this version.
    #[doc(hidden)]
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut fields = self.records.schema_ref().fields().to_vec();
        let mut arrays = self.records.columns().to_vec();
        fields.push(Arc::new(Field::new("", DataType::UInt64, false)));
        arrays.push(Arc::new(UInt64Array::new(self.origins.keys.clone(), None)) as ArrayRef);
        if let Some(shapes) = &self.shapes {
            fields.push(Arc::new(Field::new("", DataType::UInt32, false)));
            arrays.push(Arc::new(UInt32Array::new(shapes.ids.clone(), None)));
        }
        let layouts = self.shapes.as_ref().map(|shapes| shapes.layouts.clone());
        let extras = Extras { places: self.origins.places.clone(), layouts, header: self.header };
        let metadata = Metadata::default().with(KEY, serde_json::to_string(&extras)?);
        let schema = Arc::new(Schema::new(fields).with_metadata(metadata));
        let records = records_of(schema, arrays, self.num_rows())?;
        let bytes = Vec::with_capacity(self.memory_size() * 9 / 8 + 4096);
        let mut writer = StreamWriter::try_new(bytes, records.schema_ref())?;
        writer.write(&records)?;
        Ok(writer.into_inner()?)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    #[doc(hidden)]
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        let damaged = || Error::new("a stored batch is damaged or cut short");
        let stored = StreamDecoder::new().decode(&mut Buffer::from(bytes))?.ok_or_else(damaged)?;
        let extras = stored.schema_ref().metadata().get(KEY).ok_or_else(damaged)?;
        let Extras { places, layouts, header } = serde_json::from_str(extras)?;
        let (mut fields, mut arrays) =
            (stored.schema_ref().fields().to_vec(), stored.columns().to_vec());
        let mut last = || fields.pop().and(arrays.pop()).ok_or_else(damaged);
        let shapes = match layouts {
            Some(layouts) => {
                let ids =
                    last()?.as_primitive_opt::<UInt32Type>().ok_or_else(damaged)?.values().clone();
                Some(Shapes { layouts, ids })
            }
            None => None,
        };
        let keys = last()?.as_primitive_opt::<UInt64Type>().ok_or_else(damaged)?.values().clone();
        let records = records_of(Arc::new(Schema::new(fields)), arrays, stored.num_rows())?;
        Ok(Self::assemble(records, Origins { places, keys }, shapes, header))
    }
}
