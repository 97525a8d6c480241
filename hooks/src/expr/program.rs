//! One expression or template: its checks, and its evaluation row by row.
//!
//! minijinja's operators know nothing of nulls, decimals and dates, and order text against numbers
//! without complaint. So in the compiled code each is replaced by a call of one of ours.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use headrace_engine::{Batch, Error, Result};
use minijinja::machinery::{self, CodeGenerator, Instruction, Instructions, Token};
use minijinja::{AutoEscape, Value};

use super::kernel::Kernel;
use super::row::{Scope, Table};
use super::scalars::{Decimal, Literal};
use super::{Bound, Globals, RowErrors, environment, operators};
use crate::ColumnRef;

/// Chains of operators and filters are compiled by recursion.
const MOST_TOKENS: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Expression,
    Template,
}

pub(super) struct Program {
    form: Form,
    text: String,
    variables: Arc<[String]>,
    globals: Globals,
    kernel: Option<Kernel>,
    /// Those that it names without giving a default.
    columns: Vec<ColumnRef>,
}

impl Program {
    pub(super) fn new(
        form: Form,
        text: &str,
        variables: &[&str],
        globals: &Globals,
    ) -> Result<Self> {
        let tokens = machinery::tokenize(text, form == Form::Expression, Default::default());
        let tokens = tokens.map_while(Result::ok).filter(|(token, _)| is_operator(token));
        if tokens.count() > MOST_TOKENS {
            let limit = format_args!("an expression or template has at most {MOST_TOKENS} parts");
            return Err(Error::config(limit).with_help("split it over several columns"));
        }
        let code = compile(form, text).map_err(|error| syntax_error(form, text, &error))?;
        check_names(&code, variables, globals)?;
        Ok(Self {
            form,
            text: text.to_owned(),
            variables: variables.iter().map(|&name| name.to_owned()).collect(),
            globals: globals.clone(),
            kernel: Kernel::compile(form, text, variables),
            columns: required_columns(&code).into_iter().map(ColumnRef::new).collect(),
        })
    }

    /// Fails if the batch's header lacks a column.
    pub(super) fn kernel_for(&self, batch: &Batch) -> Result<Option<&Kernel>> {
        // A source with no rows may not know its columns.
        if batch.num_rows() > 0 || batch.records().num_columns() > 0 {
            self.columns.iter().try_for_each(|column| column.resolve(batch).map(drop))?;
        }
        Ok(self.kernel.as_ref())
    }

    /// Gives `take` each row's value and printed text, both empty for a bad row.
    pub(super) fn each_row(
        &self,
        batch: &Batch,
        bound: Bound,
        mut take: impl FnMut(Value, &str),
    ) -> Result<RowErrors> {
        // The code borrows the text, and compiling it costs as much as a few rows.
        let code = with_our_operators(compile(self.form, &self.text)?);
        let table = Table::new(batch, &self.variables, bound)?;
        let (blocks, mut printed, mut errors) = (BTreeMap::new(), String::new(), Vec::new());
        for row in 0..batch.num_rows() {
            printed.clear();
            let scope = Value::from_object(Scope { table: table.clone(), row });
            let out = &mut machinery::make_string_output(&mut printed);
            match machinery::eval(&self.globals.0, &code, scope, &blocks, out, AutoEscape::None) {
                Ok((value, _)) => take(value.unwrap_or_default(), &printed),
                Err(error) => {
                    errors.push((row, detail(&error)));
                    take(Value::UNDEFINED, "");
                }
            }
        }
        table.check().map(|()| errors)
    }

    pub(super) fn finish(&self) -> Result<()> {
        self.columns.iter().try_for_each(ColumnRef::finish)
    }
}

/// The items of a long list are no risk.
fn is_operator(token: &Token) -> bool {
    use Token::*;
    !matches!(token, Str(_) | String(_) | Int(_) | Float(_) | Comma | Colon)
}

fn compile(form: Form, text: &str) -> Result<Vec<Instruction<'_>>, minijinja::Error> {
    let mut generator = CodeGenerator::new("", text);
    match form {
        Form::Expression => generator.compile_expr(&machinery::parse_expr(text)?),
        Form::Template => generator.compile_stmt(&machinery::parse(text, "", Default::default())?),
    }
    let (code, _) = generator.finish();
    Ok((0..).map_while(|index| code.get(index).cloned()).collect())
}

fn detail(error: &minijinja::Error) -> String {
    if error.kind() == minijinja::ErrorKind::OutOfFuel {
        return format!("it takes more than {} steps", super::bounds::FUEL);
    }
    error.detail().map_or_else(|| error.kind().to_string(), str::to_owned)
}

fn syntax_error(form: Form, text: &str, error: &minijinja::Error) -> Error {
    let noun = if form == Form::Expression { "expression" } else { "template" };
    let problem = Error::config(format_args!("this {noun} is not valid Jinja: {}", detail(error)));
    let hints = [
        ("{{", "write it without `{{ }}`"),
        ("&&", "write `and`"),
        ("||", "write `or`"),
        (" = ", "compare with `==`"),
    ];
    match hints.iter().find(|(typed, _)| form == Form::Expression && text.contains(typed)) {
        Some((_, help)) => problem.with_help(help),
        None => problem,
    }
}

/// An unknown name would be silently blank in every row.
fn check_names(code: &[Instruction], variables: &[&str], globals: &Globals) -> Result<()> {
    let mut known: HashSet<&str> = globals.0.globals().map(|(name, _)| name).collect();
    known.extend(variables.iter().chain(&["row", "loop", "caller", "varargs", "kwargs"]));
    known.extend(code.iter().filter_map(|step| match step {
        Instruction::StoreLocal(name) => Some(name),
        _ => None,
    }));
    for (index, step) in code.iter().enumerate() {
        match *step {
            Instruction::Lookup(name) if !known.contains(name) && !has_default(code, index) => {
                let help = match name {
                    "null" | "NULL" | "nil" => "write `none`".to_owned(),
                    _ => format!("write `row.{name}` for a column, or `'{name}'` for text"),
                };
                return Err(Error::config(format_args!("unknown name `{name}`")).with_help(help));
            }
            Instruction::CallFunction(name, _) if !known.contains(name) => {
                return Err(Error::config(format_args!("unknown function `{name}`"))
                    .with_help("use a filter, as in `row.name | length`"));
            }
            Instruction::ApplyFilter(name, ..) => environment::check_filter(&globals.0, name)?,
            Instruction::PerformTest(name, ..) => environment::check_test(&globals.0, name)?,
            _ => {}
        }
    }
    Ok(())
}

/// Whether the value that `code[index]` leaves goes straight to `default`, `or` or `is defined`.
fn has_default(code: &[Instruction], index: usize) -> bool {
    let mut above = 0;
    for step in &code[index + 1..] {
        match *step {
            Instruction::JumpIfTrueOrPop(_) => return above == 0,
            Instruction::ApplyFilter("default" | "d", Some(count), _)
            | Instruction::PerformTest("defined" | "undefined", Some(count), _)
                if above == i32::from(count) - 1 =>
            {
                return true;
            }
            _ => match stack_use(step) {
                Some(taken) if taken <= above => above += 1 - taken,
                _ => return false,
            },
        }
    }
    false
}

/// How many values a step takes to leave one, unless it is a jump or a statement.
fn stack_use(step: &Instruction) -> Option<i32> {
    use Instruction::*;
    Some(match *step {
        Lookup(_) | LoadConst(_) => 0,
        GetAttr(_) | Neg | Not => 1,
        GetItem | Add | Sub | Mul | Div | IntDiv | Rem | Pow | StringConcat => 2,
        Slice => 4,
        BuildList(Some(items)) => items.try_into().ok()?,
        BuildKwargs(pairs) => (2 * pairs).try_into().ok()?,
        ApplyFilter(_, count, _) | CallFunction(_, count) | CallMethod(_, count) => count?.into(),
        _ => return None,
    })
}

fn required_columns<'a>(code: &'a [Instruction]) -> Vec<&'a str> {
    use Instruction::*;
    if code.iter().any(|step| matches!(step, StoreLocal("row"))) {
        return Vec::new();
    }
    let mention = |index: usize| match &code[index..] {
        [Lookup("row"), GetAttr(name), ..] if *name != "flds" => Some((*name, index + 1)),
        [Lookup("row"), LoadConst(name), GetItem, ..] => Some((name.as_str()?, index + 2)),
        _ => None,
    };
    let (optional, mut required): (Vec<_>, Vec<_>) =
        (0..code.len()).filter_map(mention).partition(|&(_, end)| has_default(code, end));
    let mut seen: HashSet<_> = optional.iter().map(|(name, _)| *name).collect();
    required.retain(|(name, _)| seen.insert(name));
    required.into_iter().map(|(name, _)| name).collect()
}

fn with_our_operators(mut code: Vec<Instruction<'_>>) -> Instructions<'_> {
    use Instruction::*;
    mark_literals(&mut code);
    // A link of a chain such as `a < b < c` becomes two steps, which moves what follows.
    let mut places = vec![0];
    for (index, step) in code.iter().enumerate() {
        places.push(places[index] + if matches!(step, CompareAndPreserve(_)) { 2 } else { 1 });
    }
    let mut rewritten = Instructions::new("", "");
    for mut step in code {
        if let Jump(to)
        | JumpIfFalse(to)
        | JumpIfFalseOrPop(to)
        | JumpIfTrueOrPop(to)
        | Iterate(to)
        | BuildMacro(_, to, _) = &mut step
        {
            *to = places[*to as usize];
        }
        let is_link = matches!(step, CompareAndPreserve(_));
        rewritten.add(operators::replacement(&step).unwrap_or(step));
        if is_link {
            rewritten.add(UnpackList(2));
        }
    }
    rewritten
}

/// Lets `row.price * 0.8` be exact, by keeping the digits of a fraction written as an operand.
fn mark_literals(code: &mut [Instruction]) {
    for index in 0..code.len() {
        if !matches!(code[index], Instruction::Add | Instruction::Sub | Instruction::Mul) {
            continue;
        }
        let mut wanted = 1;
        let right_starts = (0..index).rev().map_while(|at| {
            wanted += stack_use(&code[at])? - 1;
            Some((at, wanted))
        });
        let Some((right, _)) = { right_starts }.find(|&(_, wanted)| wanted == 0) else { continue };
        for operand in [Some(index - 1).filter(|&at| at == right), right.checked_sub(1)] {
            if let Some(Instruction::LoadConst(value)) = operand.map(|at| &mut code[at])
                && let Some((float, digits)) = Decimal::of_fraction(value)
            {
                *value = Value::from_object(Literal { float, digits });
            }
        }
    }
}
