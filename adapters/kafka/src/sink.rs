//! Writes a message for each row. A message cannot be taken back, so rows wait for the commit.

use std::time::Duration;

use arrow::array::{Array, AsArray, BinaryArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use headrace_engine::columns::json::RowEncoder;
use headrace_engine::columns::{require, to_text};
use headrace_engine::{Batch, BatchBuffer, Context, Error, Result, Sink};
use indexmap::IndexMap;
use parking_lot::Mutex;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use rdkafka::{ClientConfig, ClientContext};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Messages, parse, unusable};

const POLL: Duration = Duration::from_millis(20);

/// How to write to a Kafka topic.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KafkaWriteOptions {
    /// Kafka: the column that gives each message its key.
    key: Option<String>,
    /// Kafka: what a message's value is. The default is `json`.
    messages: Messages,
    /// Kafka: seconds in which a message must be delivered. The default is 30.
    timeout: Option<u32>,
    /// Kafka: settings for librdkafka.
    client: IndexMap<String, String>,
}

/// Remembers the first message that was not delivered.
#[derive(Default)]
struct Deliveries(Mutex<Option<KafkaError>>);

impl ClientContext for Deliveries {}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = ();

    fn delivery(&self, outcome: &DeliveryResult, (): ()) {
        if let Err((error, _)) = outcome {
            self.0.lock().get_or_insert_with(|| error.clone());
        }
    }
}

/// Writes to a topic.
pub struct KafkaSink {
    topic: String,
    config: ClientConfig,
    options: KafkaWriteOptions,
    open: Option<(BaseProducer<Deliveries>, Context)>,
    is_eager: bool,
    held: Option<BatchBuffer>,
}

impl KafkaSink {
    /// Checks the URL. Nothing is connected before the run.
    pub fn new(url: &str, options: KafkaWriteOptions) -> Result<Self> {
        let mut settings = IndexMap::from(
            [
                (
                    "message.timeout.ms",
                    (u64::from(options.timeout.unwrap_or(30)) * 1000).to_string(),
                ),
                ("queue.buffering.max.kbytes", "32768".to_owned()),
                // Keeps the order through retries, but needs every replica's word.
                ("enable.idempotence", (!options.client.contains_key("acks")).to_string()),
            ]
            .map(|(key, value)| (key.to_owned(), value)),
        );
        settings.extend(options.client.clone());
        let (topic, config) = parse(url, &settings)?;
        Ok(Self { topic, config, options, open: None, is_eager: false, held: None })
    }

    /// Sends each row as it comes, for an input that may or may not end.
    pub fn eager(self) -> Self {
        Self { is_eager: true, ..self }
    }

    fn send(&self, batch: Batch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let keys = self.options.key.as_ref().map(|name| bytes_of(&batch, name)).transpose()?;
        let values = (self.options.messages == Messages::Raw)
            .then(|| bytes_of(&batch, "value"))
            .transpose()?;
        let (encoder, mut json, producer) =
            (RowEncoder::new(&batch)?, Vec::new(), self.poll(Duration::ZERO)?);
        for row in 0..batch.num_rows() {
            let cell =
                |cells: &'_ BinaryArray| cells.is_valid(row).then(|| cells.value(row).to_vec());
            let (key, value) = (keys.as_ref().and_then(cell), values.as_ref().map(cell));
            json.clear();
            if value.is_none() {
                encoder.write(row, &mut json)?;
            }
            let mut record = BaseRecord::<[u8], [u8]>::to(&self.topic);
            (record.key, record.payload) =
                (key.as_deref(), value.as_ref().map_or(Some(&json[..]), Option::as_deref));
            while let Err((error, unsent)) = producer.send(record) {
                if error.rdkafka_error_code() != Some(RDKafkaErrorCode::QueueFull) {
                    return Err(Error::from(error).at(batch.location(row)));
                }
                self.poll(POLL)?;
                record = unsent;
            }
        }
        Ok(())
    }

    /// Hears of deliveries for up to `wait`.
    fn poll(&self, wait: Duration) -> Result<&BaseProducer<Deliveries>> {
        let (producer, context) =
            self.open.as_ref().ok_or_else(|| Error::new("the sink is not open"))?;
        producer.poll(wait);
        match producer.context().0.lock().take() {
            Some(error) => {
                Err(Error::from(error).context(format_args!("cannot write to `{}`", self.topic)))
            }
            None => context.check_running().map(|()| producer),
        }
    }
}

fn bytes_of(batch: &Batch, name: &str) -> Result<BinaryArray> {
    let index = require(batch.records().schema_ref(), name)?;
    let (field, cells) = (batch.records().schema_ref().field(index), batch.records().column(index));
    Ok(match cells.data_type().is_binary() {
        true => cast(cells, &DataType::Binary)?.as_binary().clone(),
        false => to_text(field, cells)?.into(),
    })
}

impl Sink for KafkaSink {
    fn open(&mut self, context: &Context) -> Result<()> {
        let producer = self.config.create_with_context(Deliveries::default()).map_err(unusable)?;
        self.open = Some((producer, context.clone()));
        Ok(())
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        match &self.open {
            Some((_, context)) if !self.is_eager => {
                self.held.get_or_insert_with(|| BatchBuffer::new(context)).push(batch).map(drop)
            }
            _ => self.send(batch),
        }
    }

    fn streams(&self) -> bool {
        true
    }

    fn flush(&mut self) -> Result<()> {
        if let Some(mut held) = self.held.take() {
            (0..held.len()).try_for_each(|index| self.send(held.remove(index)?))?;
        }
        while self.poll(POLL / 10)?.in_flight_count() > 0 {}
        self.poll(Duration::ZERO).map(drop)
    }

    /// Brokers that cannot be reached fail the run before any other sink has published.
    fn prepare(&mut self) -> Result<()> {
        let patience = Duration::from_secs(self.options.timeout.unwrap_or(30).into());
        let client = self.poll(Duration::ZERO)?.client();
        let unreachable = |error| Error::from(error).context("cannot reach the brokers");
        client.fetch_metadata(Some(&self.topic), patience).map(drop).map_err(unreachable)
    }

    fn commit(&mut self) -> Result<()> {
        self.flush()
    }
}
