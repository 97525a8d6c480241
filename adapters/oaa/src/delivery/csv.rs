//! `csv_push`: a source's rows go to a provider that maps the columns itself.

use headrace_engine::{Batch, Context, Encoder, Error, Result, Sink};
use headrace_files::{FileSink, WriteOptions};
use tempfile::TempDir;

use super::Delivery;
use crate::veza::Route;

/// Pushes its input to Veza as CSV.
pub struct CsvPush {
    delivery: Delivery,
    provider: String,
    datasource: String,
    file: Option<(FileSink, TempDir)>,
    header: Vec<String>,
    rows: usize,
}

const FILE: &str = "push.csv";

impl CsvPush {
    /// `provider` is the id of a provider that exists.
    pub fn new(delivery: Delivery, provider: String, datasource: String) -> Self {
        Self { delivery, provider, datasource, file: None, header: Vec::new(), rows: 0 }
    }

    fn opened(&mut self) -> Result<&mut (FileSink, TempDir)> {
        self.file.as_mut().ok_or_else(|| Error::new("the sink is not open"))
    }
}

impl Sink for CsvPush {
    fn target(&self) -> Option<String> {
        Some(format!("the data source `{}` of {}", self.datasource, self.provider))
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        self.delivery.open(context)?;
        let folder = TempDir::new()?;
        let mut file = FileSink::new(folder.path().join(FILE), WriteOptions::default())?;
        file.open(context)?;
        self.file = Some((file, folder));
        Ok(())
    }

    fn encoder(&self) -> Option<Encoder> {
        self.file.as_ref()?.0.encoder()
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        self.rows += batch.num_rows();
        for field in batch.records().schema_ref().fields() {
            self.header.extend((!self.header.contains(field.name())).then(|| field.name().clone()));
        }
        self.opened()?.0.write(batch)
    }

    fn prepare(&mut self) -> Result<()> {
        let (file, _) = self.opened()?;
        file.prepare().and_then(|()| file.commit())?;
        let Some(veza) = &self.delivery.veza else { return Ok(()) };
        if self.rows == 0 && !self.delivery.guards.allow_empty {
            return Err(Error::new("there are no rows, and a push would remove all that Veza has")
                .with_help("if that is right, set `allow_empty: true` under `app`"));
        }
        let provider = veza.provider_by_id(&self.provider)?;
        let mappings = provider["csv_mapping_configuration"]["column_mappings"].as_array();
        let mut wanted = mappings.into_iter().flatten().filter_map(|m| m["column_name"].as_str());
        match wanted.find(|name| !name.is_empty() && !self.header.iter().any(|own| own == name)) {
            Some(name) => Err(Error::new(format_args!(
                "the provider maps a column `{name}`, which is missing"
            ))
            .with_suggestion(name, &self.header)),
            None => Ok(()),
        }
    }

    fn commit(&mut self) -> Result<()> {
        let path = self.opened()?.1.path().join(FILE);
        let is_real = self.delivery.options.dry_run != Some(true);
        let Some(veza) = self.delivery.veza.as_ref().filter(|_| is_real) else { return Ok(()) };
        let datasource = &veza.datasource(&self.provider, &self.datasource)?;
        let route = Route {
            provider: &self.provider,
            datasource,
            priority: false,
            part_size: 0,
            in_parts: false,
        };
        veza.push_csv(&route, &std::fs::read(path)?)
    }

    fn commits_last(&self) -> bool {
        true
    }
}
