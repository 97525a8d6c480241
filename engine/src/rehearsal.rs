//! Finds columns that are named but missing, by passing each source's header through the steps.
//!
//! No row is read and no user's code runs. Where a step cannot say what it makes of a header, the
//! columns are unknown from there on, and nothing more is reported.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, FieldRef, Schema};

use crate::columns::{self, NoSuchColumn};
use crate::graph::{RAW_SUFFIX, REJECTS_SUFFIX, Step};
use crate::run::guarded;
use crate::{Batch, Error, Graph, Header, Node, Reject, Result, Store};

/// More than this in one step are not looked for.
const MOST_MISSING: usize = 100;

/// A column that a step names and its input lacks.
#[derive(Debug)]
#[non_exhaustive]
pub struct MissingColumn {
    /// The name as the step has it.
    pub column: String,
    /// How many earlier steps of the node have the same name as this one.
    pub earlier_namesakes: usize,
    /// What the run would fail with. It names the node and the step.
    pub error: Error,
}

impl Graph {
    /// The columns that steps would miss in a run, as far as headers show that beforehand.
    ///
    /// Nothing is concluded from the output of a node for which `is_complete` is false.
    #[doc(hidden)]
    pub fn missing_columns(&mut self, is_complete: impl Fn(&str) -> bool) -> Vec<MissingColumn> {
        let mut rehearsal = Rehearsal::default();
        let mut waiting: Vec<_> = self.nodes.iter_mut().filter(|n| n.sink.is_none()).collect();
        // A node in a cycle, or with an unknown input, never gets its turn.
        while let Some(next) = waiting.iter().position(|node| rehearsal.can_start(node)) {
            let node = waiting.remove(next);
            let mut raw = None;
            let output = rehearsal.follow(node, &mut raw);
            let [output, raw] = [output, raw].map(|rows| rows.filter(|_| is_complete(&node.name)));
            rehearsal.outputs.entry(format!("{}{RAW_SUFFIX}", node.name)).or_insert(raw);
            let rejects = Reject::table(&node.name, &[]).ok();
            rehearsal.outputs.insert(format!("{}{REJECTS_SUFFIX}", node.name), rejects);
            rehearsal.outputs.insert(node.name.clone(), output);
        }
        rehearsal.missing
    }
}

#[derive(Default)]
struct Rehearsal {
    /// An empty batch for each input whose columns are known.
    outputs: HashMap<String, Option<Batch>>,
    missing: Vec<MissingColumn>,
}

impl Rehearsal {
    fn can_start(&self, node: &Node) -> bool {
        node.all_inputs().all(|input| self.outputs.contains_key(&input))
    }

    fn read(&self, inputs: &[String]) -> Option<Vec<Batch>> {
        inputs.iter().map(|input| self.outputs.get(input)?.clone()).collect()
    }

    fn follow(&mut self, node: &mut Node, raw: &mut Option<Batch>) -> Option<Batch> {
        let mut batch = match &node.source {
            Some(source) => empty(source.headers()?.iter().flat_map(|header| header.fields())),
            None => empty(self.read(&node.inputs)?.iter().flat_map(fields)),
        };
        let _span = tracing::error_span!("node", name = node.name).entered();
        let mut namesakes = HashMap::<String, usize>::new();
        for step in &mut node.steps {
            // With no columns there are no rows either, and then nothing is ever missed.
            fields(&batch).next()?;
            if matches!(step, Step::Raw) {
                *raw = Some(batch.clone());
            }
            let (output, errors) = attempt(step, batch, self.read(&step.side_inputs())?);
            let seen = namesakes.entry(step.name().to_owned()).or_default();
            self.missing.extend(errors.into_iter().map(|(column, error)| MissingColumn {
                column,
                earlier_namesakes: *seen,
                error: error.in_hook(step.name()).in_node(&node.name),
            }));
            *seen += 1;
            batch = output.filter(|output| output.header() == Header::Fixed)?;
        }
        Some(batch)
    }
}

/// Tries `step` until it works, making up each column that it misses.
fn attempt(
    step: &mut Step,
    input: Batch,
    sides: Vec<Batch>,
) -> (Option<Batch>, Vec<(String, Error)>) {
    let mut errors: Vec<(String, Error)> = Vec::new();
    let mut made_up: Vec<FieldRef> = Vec::new();
    while errors.len() < MOST_MISSING {
        let patched = |batch: &Batch| {
            let schema = batch.records().schema_ref();
            let lacking = made_up.iter().filter(|new| columns::find(schema, new.name()).is_none());
            empty(fields(batch).chain(lacking))
        };
        let error = match rehearse(step, patched(&input), sides.iter().map(patched).collect()) {
            Ok(output) if made_up.is_empty() => return (output, errors),
            // Once mended, the step may pass on any column of its input.
            Ok(output) => {
                let mended = output.map(|output| {
                    let real = fields(&output).filter(|field| !made_up.contains(field));
                    empty(real.chain(fields(&input)))
                });
                return (mended, errors);
            }
            Err(error) => error,
        };
        let Some(NoSuchColumn(name)) = error.cause() else { break };
        if errors.iter().any(|(earlier, _)| earlier == name) {
            break;
        }
        made_up.push(Arc::new(Field::new(name, DataType::Utf8, true)));
        errors.push((name.clone(), error));
    }
    (None, errors)
}

fn rehearse(step: &mut Step, input: Batch, sides: Vec<Batch>) -> Result<Option<Batch>> {
    guarded(|| match step {
        Step::Hook(hook) | Step::Fixed(hook) if hook.can_rehearse() => {
            hook.execute(input, &mut Store::default()).map(Some)
        }
        Step::Hook(_) | Step::Fixed(_) => Ok(None),
        Step::Stage(stage) => stage.rehearse(input, sides),
        Step::Raw => Ok(Some(input)),
    })
}

fn fields(batch: &Batch) -> impl Iterator<Item = &FieldRef> {
    batch.records().schema_ref().fields().iter()
}

/// A batch with no rows and the first field of each name.
fn empty<'a>(fields: impl Iterator<Item = &'a FieldRef>) -> Batch {
    let mut names = std::collections::HashSet::new();
    let fields: Vec<_> = fields.filter(|&field| names.insert(field.name())).cloned().collect();
    Batch::new(RecordBatch::new_empty(Arc::new(Schema::new(fields))))
}
