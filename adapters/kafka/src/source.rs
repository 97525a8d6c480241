//! Reads a topic. A group's offsets move only past rows that the sinks have for good.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::{ArrayRef, BinaryArray, RecordBatch};
use headrace_engine::columns::json::decode_objects;
use headrace_engine::{Batch, Error, Feed, Header, Origins, Place, Reject, Result, Shapes, Source};
use indexmap::IndexMap;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::OwnedMessage;
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Messages, parse, unusable};

const POLL: Duration = Duration::from_millis(50);
const MOST_BATCH_BYTES: usize = 4 << 20;

/// How to read a Kafka topic.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KafkaReadOptions {
    /// Kafka: the group whose offsets say where to start, and are committed. By default all is read.
    group_id: Option<String>,
    /// Kafka: keeps reading until the run is stopped, instead of ending where the topic ended.
    follow: bool,
    /// Kafka: what a message's value is. The default is `json`.
    messages: Messages,
    /// Kafka: seconds to wait for the brokers. The default is 30.
    timeout: Option<u32>,
    /// Kafka: settings for librdkafka.
    client: IndexMap<String, String>,
}

/// For each partition, the offset of the next message.
type Offsets = HashMap<i32, i64>;

/// Reads every partition of a topic.
pub struct KafkaSource {
    topic: String,
    config: ClientConfig,
    options: KafkaReadOptions,
}

impl KafkaSource {
    /// Checks the URL. Nothing is connected before the run.
    pub fn new(url: &str, options: KafkaReadOptions) -> Result<Self> {
        let (topic, mut config) = parse(url, &options.client)?;
        config.set("group.id", options.group_id.as_deref().unwrap_or("headrace"));
        config.set("enable.auto.commit", "false").set("enable.partition.eof", "true");
        // Skipping to whatever is left would lose rows without a word.
        config.set("auto.offset.reset", "error");
        Ok(Self { topic, config, options })
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(self.options.timeout.unwrap_or(30).into())
    }

    /// Starts at each partition's first unread message, and returns where those with any end.
    fn assign(&self, consumer: &BaseConsumer) -> Result<Offsets> {
        let (topic, timeout) = (&*self.topic, self.timeout());
        let metadata = consumer.fetch_metadata(Some(topic), timeout)?;
        let found = metadata.topics().first().filter(|found| found.error().is_none());
        let mut partitions = TopicPartitionList::new();
        for partition in found.ok_or_else(|| Error::new("there is no such topic"))?.partitions() {
            partitions.add_partition(topic, partition.id());
        }
        if self.options.group_id.is_some() {
            partitions = consumer.committed_offsets(partitions, timeout)?;
        }
        let (mut starts, mut ends) = (TopicPartitionList::new(), Offsets::new());
        for (partition, committed) in
            partitions.elements().iter().map(|at| (at.partition(), at.offset()))
        {
            let (first, end) = consumer.fetch_watermarks(topic, partition, timeout)?;
            let start = if let Offset::Offset(committed) = committed { committed } else { first };
            if start > end {
                let past =
                    format_args!("the group's offset {start} lies past partition {partition}");
                return Err(Error::new(past).with_help("reset the group, or use a new `group_id`"));
            }
            if start < first {
                tracing::warn!("partition {partition}: {} messages expired unread", first - start);
            }
            starts.add_partition_offset(topic, partition, Offset::Offset(start.max(first)))?;
            ends.extend((start.max(first) < end).then_some((partition, end)));
        }
        consumer.assign(&starts)?;
        Ok(ends)
    }

    /// The messages of one partition.
    fn batch(&self, messages: &[OwnedMessage]) -> Result<Batch> {
        let place = Place::counted(
            format!("{}, partition {}", self.topic, messages[0].partition()),
            "offset",
        );
        let offsets = messages.iter().map(|message| message.offset() as u64);
        if self.options.messages == Messages::Raw {
            let column = |part: fn(&OwnedMessage) -> Option<&[u8]>| {
                Arc::new(messages.iter().map(part).collect::<BinaryArray>()) as ArrayRef
            };
            let columns =
                [("value", column(Message::payload), true), ("key", column(Message::key), true)];
            let records = RecordBatch::try_from_iter_with_nullable(columns)?;
            let mut batch = Batch::with_origins(records, Origins::new(place, offsets.collect()))?;
            let has_key = messages.iter().map(|message| u32::from(message.key().is_some()));
            batch.set_header(Header::Absent);
            return batch
                .set_shapes(Shapes::new(vec![vec![0], vec![0, 1]], has_key.collect()))
                .map(|()| batch);
        }
        let values =
            offsets.zip(messages.iter().map(|message| message.payload().unwrap_or(b"null")));
        let texts = values
            .clone()
            .filter_map(|(offset, bytes)| Some((offset, str::from_utf8(bytes).ok()?)));
        let mut batch = decode_objects(&place, texts)?;
        for (offset, bytes) in values.filter(|(_, bytes)| str::from_utf8(bytes).is_err()) {
            let reason = "the message is not UTF-8; for bytes, set `messages: raw`";
            batch.reject_unread(Reject::new(
                place.at(offset),
                reason,
                String::from_utf8_lossy(bytes),
            ));
        }
        Ok(batch)
    }

    fn committer(&self, consumer: Arc<BaseConsumer>) -> impl Fn(&Offsets) -> Result<()> + use<> {
        let (topic, has_group) = (self.topic.clone(), self.options.group_id.is_some());
        move |offsets| {
            let mut list = TopicPartitionList::new();
            for (partition, next) in offsets.iter().filter(|_| has_group) {
                list.add_partition_offset(&topic, *partition, Offset::Offset(*next))?;
            }
            let committed =
                if list.count() > 0 { consumer.commit(&list, CommitMode::Sync) } else { Ok(()) };
            committed.map_err(|error| Error::from(error).context("cannot commit the offsets"))
        }
    }

    /// Polls until a batch is full or the topic is quiet. `ends` loses the partitions that are done.
    fn poll(
        &self,
        consumer: &BaseConsumer,
        most: usize,
        ends: &mut Offsets,
    ) -> Result<Vec<OwnedMessage>> {
        let (mut messages, mut bytes, started) = (Vec::new(), 0, Instant::now());
        while messages.len() < most && bytes < MOST_BATCH_BYTES && started.elapsed() < 4 * POLL {
            match consumer.poll(POLL) {
                None => break,
                Some(Ok(message)) => {
                    let end = ends.get(&message.partition()).copied().unwrap_or(0);
                    if message.offset() + 1 >= end {
                        ends.remove(&message.partition());
                    }
                    if self.options.follow || message.offset() < end {
                        bytes += message.payload_len();
                        messages.push(message.detach());
                    }
                }
                // The last offsets may be those of transaction markers, which are no messages.
                Some(Err(KafkaError::PartitionEOF(partition))) => _ = ends.remove(&partition),
                // The client reconnects by itself, and the caller limits the wait.
                Some(Err(KafkaError::MessageConsumption(
                    RDKafkaErrorCode::BrokerTransportFailure | RDKafkaErrorCode::AllBrokersDown,
                ))) => {}
                Some(Err(error)) => return Err(error.into()),
            }
        }
        messages.sort_by_key(Message::partition);
        Ok(messages)
    }
}

impl Source for KafkaSource {
    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        let (consumer, context) =
            (Arc::new(self.config.create().map_err(unusable)?), feed.context().clone());
        let in_topic =
            |error: Error| error.context(format_args!("cannot read the topic `{}`", self.topic));
        let (mut ends, commit) =
            (self.assign(&consumer).map_err(in_topic)?, self.committer(consumer.clone()));
        let (mut read, mut in_flight, mut heard) =
            (Offsets::new(), VecDeque::new(), Instant::now());
        while self.options.follow || !ends.is_empty() {
            let messages =
                self.poll(&consumer, context.batch_rows(), &mut ends).map_err(in_topic)?;
            for part in messages.chunk_by(|a, b| a.partition() == b.partition()) {
                let next = (part[0].partition(), part[part.len() - 1].offset() + 1);
                in_flight.push_back((feed.send_tracked(self.batch(part)?)?, next));
                heard = Instant::now();
            }
            while let Some((_, next)) = in_flight.pop_front_if(|(ticket, _)| ticket.is_settled()) {
                read.extend([next]);
            }
            // A failure settles a batch too, so this comes between that and the commit.
            context.check_running()?;
            if self.options.follow {
                commit(&std::mem::take(&mut read))?;
            } else if heard.elapsed() > self.timeout() {
                return Err(in_topic(Error::new("the brokers have gone quiet before its end")));
            }
        }
        read.extend(in_flight.into_iter().map(|(_, next)| next));
        context.after_commit(move || commit(&read));
        Ok(())
    }

    fn is_endless(&self) -> bool {
        self.options.follow
    }
}
