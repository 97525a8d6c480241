//! Puts one source's common hooks and events at their places among its steps.

use std::collections::VecDeque;

use arrow::datatypes::SchemaRef;
use headrace_engine::{
    self as engine, Batch, Context, Feed, Input, Result, Source, Stage, suggest,
};

use super::Event;
use super::catalog::Phase;
use super::declared::Level;
use super::events::Events;
use crate::pipeline::Loader;
use crate::yaml::Section;

pub(in crate::pipeline) struct SourceHooks<'a> {
    /// It knows the source's name.
    loader: Loader<'a>,
}

impl<'a> SourceHooks<'a> {
    /// Claims the keys that any source may have.
    pub(in crate::pipeline) fn take(
        loader: Loader<'a>,
        name: &'a str,
        section: &mut Section,
    ) -> Self {
        section.take("common_hooks");
        let known = &loader.common.connections;
        if let Some(connection) = section.optional::<String>("connection")
            && !known.contains_key(&connection)
        {
            let naming = section.node.get("connection").unwrap_or(section.node);
            let help = suggest(&connection, known.keys())
                .unwrap_or_else(|| "define it under `connections`".to_owned());
            let unknown = naming.error(format_args!("no connection `{connection}`"));
            loader.diagnostics.push(unknown.with_help(help));
        }
        let has = |key| section.node.get(key).is_some();
        let is_fetched = !["path", "csv_filepath", "url", "source"].into_iter().any(has);
        let own =
            loader.common.covering(name).filter(|hook| matches!(hook.level, Level::Source(_)));
        for hook in own.filter(|hook| matches!(hook.phase, Phase::Fetch(_))).skip(is_fetched.into())
        {
            let idle = hook.item.error(format_args!("`{}` would have nothing to do", hook.name));
            loader.diagnostics.push(idle.with_help("this source has its rows from elsewhere"));
        }
        Self { loader: Loader { source: name, ..loader } }
    }

    /// `source`, with `PRE_FETCH` ahead of it.
    pub(in crate::pipeline) fn announced(&self, source: Box<dyn Source>) -> Box<dyn Source> {
        match self.announcement(Event::PreFetch) {
            Some(before) => Box::new(Announced { source, before }),
            None => source,
        }
    }

    /// The steps of each hook that works on rows.
    pub(in crate::pipeline) fn filters(&self) -> VecDeque<engine::Node> {
        let hooks = self.loader.common.covering(self.loader.source);
        let filters = hooks.filter_map(|hook| {
            let (Phase::Rows(add), mut steps) = (&hook.phase, engine::Node::default()) else {
                return None;
            };
            add(self.loader, hook, &mut steps);
            Some(steps)
        });
        filters.collect()
    }

    pub(in crate::pipeline) fn announce<'n>(
        &self,
        event: Event,
        node: &'n mut engine::Node,
    ) -> &'n mut engine::Node {
        self.announcement(event).into_iter().fold(node, engine::Node::stage)
    }

    fn announcement(&self, event: Event) -> Option<Announcement> {
        let (events, source) = (&self.loader.common.events, self.loader.source);
        events.is_heard(event, source).then(|| Announcement {
            events: events.clone(),
            event,
            source: source.to_owned(),
        })
    }
}

/// As a stage, it passes rows on unchanged.
struct Announcement {
    events: Events,
    event: Event,
    source: String,
}

impl Announcement {
    fn make(&self) -> Result<()> {
        self.events.of_source(self.event, &self.source).map(drop)
    }
}

impl Stage for Announcement {
    fn name(&self) -> &str {
        "common_hooks"
    }

    fn run(&mut self, mut input: Input, _: Vec<Input>, feed: &mut Feed) -> Result<()> {
        // Waiting for the first batch puts this event after those of the steps before it.
        let first = input.next().transpose()?;
        let comes_last = self.event == Event::PostTransform;
        if !comes_last {
            self.make()?;
        }
        first.map(Ok).into_iter().chain(input).try_for_each(|batch| feed.send(batch?))?;
        if comes_last { self.make() } else { Ok(()) }
    }

    fn rehearse(&mut self, input: Batch, _: Vec<Batch>) -> Result<Option<Batch>> {
        Ok(Some(input))
    }
}

struct Announced {
    source: Box<dyn Source>,
    before: Announcement,
}

#[warn(clippy::missing_trait_methods)]
impl Source for Announced {
    fn open(&mut self, context: &Context) -> Result<()> {
        self.before.make()?;
        self.source.open(context)
    }

    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        self.source.read(feed)
    }

    fn reads_ahead(&self) -> bool {
        self.source.reads_ahead()
    }

    fn headers(&self) -> Option<Vec<SchemaRef>> {
        self.source.headers()
    }

    fn is_endless(&self) -> bool {
        self.source.is_endless()
    }

    fn can_share(&self) -> bool {
        self.source.can_share()
    }

    fn keep_share(&mut self, index: usize, count: usize) {
        self.source.keep_share(index, count);
    }
}
