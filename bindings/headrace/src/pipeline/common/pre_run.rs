//! `PRE_RUN`, and what waits for it: variables that are still unset, and `required_env`.
//!
//! Where the hooks do not run, a variable that they would supply is no mistake, and nor is
//! anything about a value that names it.

use headrace_engine::{Error, Result};
use indexmap::IndexSet;

use super::catalog::Phase;
use super::declared::{self, Declared};
use super::{Event, Occasion, credentials, entries, events};
use crate::diagnostics::{Diagnostic, Diagnostics};
use crate::pipeline::Loader;
use crate::yaml::{self, Allowance, Node};

/// Why a file is loaded.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Run,
    /// As for a run, but stdout is for the answer of some other command.
    Answer,
    /// Only to look at it: no hook is called and no secret fetched.
    Check,
}

/// `written` with its variables in place, and the failure of a `PRE_RUN` hook if one failed.
pub(in crate::pipeline) fn settle_variables(
    loader: Loader,
    written: &Node,
    purpose: Purpose,
    allowance: &Allowance,
) -> Option<(Node, Option<Error>)> {
    let mut early = Draft::of(loader, written, allowance)?;
    // No secret is fetched for a run that could not start even with it.
    let trial = Diagnostics::default();
    early.judge(Loader { diagnostics: &trial, ..loader }, true);
    let can_start = !trial.has_errors() && !loader.diagnostics.has_errors();
    if purpose == Purpose::Check || !can_start || !early.has_work(loader) {
        early.judge(loader, true);
        return Some((early.tree, None));
    }
    let failure = call_hooks(loader, written, early.pre_run().count()).err();
    let mut late = Draft::of(loader, written, &Allowance::default())?;
    late.judge(loader, failure.is_some() || loader.diagnostics.has_errors());
    Some((late.tree, failure))
}

/// Each hook's options are filled in anew, so that one store can supply the key to the next.
fn call_hooks(loader: Loader, written: &Node, hooks: usize) -> Result<()> {
    let occasion = &mut Occasion::new(Event::PreRun, loader.scope);
    let listeners = loader.common.catalog.listeners.iter();
    for (_, listen) in listeners.filter(|(event, _)| *event == Event::PreRun) {
        events::call(listen, None, occasion)?;
    }
    for index in 0..hooks {
        let Some(draft) = Draft::of(loader, written, &Allowance::default()) else { break };
        let Some(hook) = draft.pre_run().nth(index).filter(|hook| !is_needless(loader, hook))
        else {
            continue;
        };
        require_set(loader, &hook.options);
        if let Phase::Lifecycle(_, bind) = &hook.phase
            && let Some(listen) = bind(loader, &hook.options)
            && !loader.diagnostics.has_errors()
        {
            events::call(&listen, Some(&hook.name), occasion)?;
        }
    }
    Ok(())
}

/// The file with the variables that have a value so far.
struct Draft {
    tree: Node,
    declared: Vec<Declared>,
}

impl Draft {
    fn of(loader: Loader, written: &Node, allowance: &Allowance) -> Option<Self> {
        let tree = yaml::substitute(written, &loader.scope.env, allowance);
        let tree = loader.diagnostics.keep(tree)?;
        // Mistakes in the lists are reported once they are read for good.
        let declared = declared::all(&loader.common.catalog, &tree, &Diagnostics::default());
        Some(Self { tree, declared })
    }

    fn pre_run(&self) -> impl Iterator<Item = &Declared> {
        self.declared.iter().filter(|hook| matches!(hook.phase, Phase::Lifecycle(Event::PreRun, _)))
    }

    fn has_work(&self, loader: Loader) -> bool {
        self.may_set_anything(loader) || self.pre_run().any(|hook| !is_needless(loader, hook))
    }

    fn may_set_anything(&self, loader: Loader) -> bool {
        loader.common.catalog.listeners.iter().any(|(event, _)| *event == Event::PreRun)
            || self.pre_run().any(|hook| hook.name != credentials::NAME)
    }

    /// Reports what is unset, except what the hooks may supply if they `are_pending`.
    fn judge(&mut self, loader: Loader, are_pending: bool) {
        let diagnostics = loader.diagnostics;
        let promised: Vec<_> = self.pre_run().filter_map(credentials::supplied_by).collect();
        let is_open = self.may_set_anything(loader);
        let may_come = |name: &str| are_pending && (is_open || promised.contains(&name));
        for hook in self.pre_run().filter(|hook| is_needless(loader, hook)) {
            hook.options.walk().iter().for_each(|node| diagnostics.silence(&node.span));
        }
        let required = self.check_required(loader, &may_come);
        for (name, span) in yaml::unset_in(&self.tree) {
            if may_come(name) || required.contains(name) {
                diagnostics.silence(span);
            }
        }
        let fetching = self.declared.iter().filter(|hook| matches!(hook.phase, Phase::Fetch(_)));
        fetching.for_each(|hook| require_set(loader, &hook.options));
        for hook in self.pre_run().filter(|hook| !is_needless(loader, hook)) {
            require_set(loader, &hook.options);
            if let Phase::Lifecycle(_, check) = &hook.phase {
                check(loader, &hook.options);
            }
        }
        yaml::report_unset(&mut self.tree, &loader.scope.env, diagnostics);
    }

    /// Reports the missing variables of each connection's `required_env`, and returns them all.
    fn check_required(&self, loader: Loader, may_come: &dyn Fn(&str) -> bool) -> IndexSet<String> {
        let mocked = loader.scope.variable("MOCK_RESULTS");
        let is_mocked = mocked.is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let mut all_missing = IndexSet::new();
        for (connection, node) in entries(&self.tree, "connections") {
            let Some(list) = node.get("required_env") else { continue };
            let mut missing: Vec<String> =
                yaml::typed(list, loader.diagnostics).unwrap_or_default();
            missing.retain(|name| !is_set(loader, name) && !may_come(name));
            if missing.is_empty() {
                continue;
            }
            let (names, verb) =
                (missing.join("`, `"), if missing.len() > 1 { "are" } else { "is" });
            let message =
                format!("connection `{connection}` needs `{names}`, which {verb} not set");
            loader.diagnostics.push(match is_mocked {
                true => Diagnostic::warning(&list.span, message),
                false => Diagnostic::error(&list.span, message).with_help(
                    "export each, put it in `.env`, or supply it with `credential_store`",
                ),
            });
            all_missing.extend(missing);
        }
        all_missing
    }
}

/// True for a credential store whose variable is set: nothing more about it is even checked.
fn is_needless(loader: Loader, hook: &Declared) -> bool {
    credentials::supplied_by(hook).is_some_and(|name| is_set(loader, name))
}

fn is_set(loader: Loader, name: &str) -> bool {
    loader.scope.variable(name).is_some_and(|value| !value.is_empty())
}

/// These options are sent to a server, where the text `${NAME}` is never what was meant.
fn require_set(loader: Loader, options: &Node) {
    let unset = yaml::unset_in(options);
    for (name, span) in &unset {
        loader.diagnostics.push(loader.scope.env.unset(name, Diagnostic::error, span));
    }
    unset.iter().for_each(|(_, span)| loader.diagnostics.silence(span));
}
