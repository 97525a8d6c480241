//! The sink that an `app` block adds: it folds every source with a destination, and delivers.

use std::sync::Arc;

use headrace_engine::{Batch, Context, Progress, Reject, Result, Sink};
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
    /// Nothing stands for a data source that a hook has skipped.
    staged: Vec<(String, Option<Staged>)>,
    context: Option<Context>,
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
            staged: Vec::new(),
            context: None,
        }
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
        self.fold(|fold, model| fold.add(batch, model))
    }

    fn prepare(&mut self) -> Result<()> {
        self.fold(|fold, model| fold.end(model))?;
        for (name, (fold, mut model)) in std::mem::take(&mut self.payloads) {
            if !self.observer.before_push(&name)? {
                tracing::info!("a hook skipped the data source `{name}`");
                self.staged.push((name, None));
                continue;
            }
            model.iter().for_each(Model::warn_of_dangling);
            let write = |model: &Option<Model>, out: &mut dyn std::io::Write| {
                model.as_ref().map_or(Ok(()), |model| model.write(out))
            };
            let free = |model: &mut Option<Model>| {
                *model = None;
                Ok(())
            };
            let staged = self.delivery.stage(&name, &mut model, write, free)?;
            self.delivery.guard(&staged, &fold)?;
            self.staged.push((name, Some(staged)));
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
        let progress = |done, total| {
            self.context
                .iter()
                .for_each(|run| run.set_progress(done, Some(total), Progress::BYTES));
        };
        for (name, staged) in &self.staged {
            let stdout = &mut std::io::stdout().lock();
            let receipt =
                staged.as_ref().map(|staged| self.delivery.send(staged, stdout, &progress));
            self.observer.after_push(name, receipt.transpose()?.flatten().as_ref())?;
        }
        Ok(())
    }

    fn commits_last(&self) -> bool {
        true
    }
}
