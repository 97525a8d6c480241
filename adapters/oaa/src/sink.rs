//! The sink that an `app` block adds: it folds every source with a destination, and delivers.

use std::sync::Arc;

use headrace_engine::{Batch, Context, Error, Progress, Reject, Result, Sink};
use indexmap::IndexMap;

use crate::model::Model;
use crate::{Delivery, Feeder, Fold, Receipt, Staged};

/// Hears of the steps of a push, and can leave some out.
pub trait Observer: Send {
    /// False to create none of this source's entities.
    fn before_entities(&self, source: &str) -> Result<bool>;

    /// False to neither push, print nor save this data source.
    fn before_push(&self, datasource: &str) -> Result<bool>;

    /// `receipt` is `None` if nothing was pushed.
    fn after_push(&self, datasource: &str, receipt: Option<&Receipt>) -> Result<()>;
}

/// Builds a payload for each data source. Its inputs are the feeders' sources, in their order.
pub struct VezaSink {
    delivery: Delivery,
    observer: Box<dyn Observer>,
    feeders: Vec<Arc<Feeder>>,
    payloads: IndexMap<String, (Fold, Option<Model>)>,
    input: Option<usize>,
    rejects: Vec<(usize, Reject)>,
    ready: Vec<(String, Payload)>,
    context: Option<Context>,
}

/// One data source's, between `prepare` and `commit`.
enum Payload {
    SkippedByHook,
    Staged(Staged),
    /// At most to be printed, which needs no file.
    Unwritten(Box<Model>),
}

impl VezaSink {
    /// Junctions must come after the other `feeders`, each of which is for one of `datasources`.
    pub fn new(
        delivery: Delivery,
        datasources: &[String],
        feeders: Vec<Arc<Feeder>>,
        observer: impl Observer + 'static,
    ) -> Self {
        let payload = || (Fold::default(), Some(Model::new(delivery.app.clone())));
        Self {
            payloads: datasources.iter().map(|name| (name.clone(), payload())).collect(),
            delivery,
            observer: Box::new(observer),
            feeders,
            input: None,
            rejects: Vec::new(),
            ready: Vec::new(),
            context: None,
        }
    }

    fn context(&self) -> Result<&Context> {
        self.context.as_ref().ok_or_else(|| Error::new("the sink is not open"))
    }

    /// Does `work` on the payload of the current input.
    fn fold(&mut self, work: impl FnOnce(&mut Fold, &mut Model) -> Result<()>) -> Result<()> {
        let Some(input) = self.input else { return Ok(()) };
        if let Some((fold, Some(model))) = self.payloads.get_mut(&self.feeders[input].datasource) {
            work(fold, model)?;
            self.rejects.extend(fold.take_rejects().into_iter().map(|reject| (input, reject)));
        }
        Ok(())
    }
}

impl Sink for VezaSink {
    fn open(&mut self, context: &Context) -> Result<()> {
        self.context = Some(context.clone());
        self.delivery.open(context)
    }

    fn start_input(&mut self, index: usize) -> Result<()> {
        self.fold(|fold, model| fold.end(model))?;
        let Some(feeder) = self.feeders.get(index).cloned() else { return Ok(()) };
        self.input = Some(index);
        let is_wanted = self.observer.before_entities(&feeder.source)?;
        self.fold(|fold, model| {
            fold.begin(&feeder, model).inspect(|()| {
                if !is_wanted {
                    fold.skip()
                }
            })
        })
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        self.fold(|fold, model| fold.add_to_model(batch, model))
    }

    fn prepare(&mut self) -> Result<()> {
        self.fold(|fold, model| fold.end(model))?;
        for (name, (fold, mut model)) in std::mem::take(&mut self.payloads) {
            if !self.observer.before_push(&name)? {
                tracing::info!("a hook skipped the data source `{name}`");
                self.ready.push((name, Payload::SkippedByHook));
                continue;
            }
            model.iter().for_each(Model::warn_of_dangling);
            if let Some(model) = model.take_if(|_| !self.delivery.needs_file()) {
                self.ready.push((name, Payload::Unwritten(model.into())));
                continue;
            }
            let context = self.context()?;
            let write = |model: &Option<Model>, out: &mut dyn std::io::Write| {
                model.as_ref().map_or(Ok(()), |model| model.write(out, context))
            };
            let free = |model: &mut Option<Model>| {
                *model = None;
                Ok(())
            };
            let staged = self.delivery.stage(&name, &mut model, write, free)?;
            self.delivery.guard(&staged, &fold)?;
            self.ready.push((name, Payload::Staged(staged)));
        }
        Ok(())
    }

    fn rejects_rows(&self) -> bool {
        self.feeders.iter().any(|feeder| feeder.is_junction() || feeder.tree.is_some())
    }

    fn take_rejects(&mut self) -> Vec<(usize, Reject)> {
        std::mem::take(&mut self.rejects)
    }

    fn commit(&mut self) -> Result<()> {
        let context = self.context()?;
        let progress = |done, total| context.set_progress(done, Some(total), Progress::BYTES);
        for (name, payload) in &self.ready {
            let receipt = match payload {
                Payload::SkippedByHook => None,
                Payload::Staged(staged) => {
                    self.delivery.send(staged, &mut std::io::stdout().lock(), &progress)?
                }
                Payload::Unwritten(model) => {
                    let stdout = &mut std::io::stdout().lock();
                    self.delivery.print(stdout, |out| model.write(out, context)).map(|()| None)?
                }
            };
            self.observer.after_push(name, receipt.as_ref())?;
        }
        Ok(())
    }

    fn commits_last(&self) -> bool {
        true
    }
}
