//! The part of Jinja that runs on whole columns, picked out of minijinja's syntax tree.

mod frame;
mod numbers;
mod text;
mod vector;

pub(super) use frame::Frame;
use minijinja::Value;
use minijinja::machinery::ast::{BinOpKind, CallArg, CallType, Expr, Stmt, UnaryOpKind};
use minijinja::machinery::{parse, parse_expr};
use text::TextFunction;

use super::operators::{Arithmetic, Comparison};
use super::program::Form;

type Operand = Box<Kernel>;

#[derive(Debug)]
pub(super) enum Kernel {
    Constant(Value),
    Column(String),
    /// An index into the bound variables.
    Variable(usize),
    Not(Operand),
    And(Operand, Operand),
    Or(Operand, Operand),
    /// The test, then the value if it is true, then the other.
    If(Operand, Operand, Operand),
    Compare(Comparison, Operand, Operand),
    Among(Operand, Vec<Value>),
    Contains(Operand, String),
    IsNone(String),
    Calculate(Arithmetic, Operand, Operand),
    Concatenate(Vec<Kernel>),
    Filter(TextFunction, Operand),
    /// Unlike a filter, it fails on null and on what is not text.
    Method(TextFunction, Operand),
}

impl Kernel {
    /// `None` if any part needs minijinja.
    pub(super) fn compile(form: Form, text: &str, variables: &[&str]) -> Option<Self> {
        let compiler = Compiler { variables };
        match form {
            Form::Expression => compiler.expression(&parse_expr(text).ok()?),
            Form::Template => compiler.statement(&parse(text, "", Default::default()).ok()?),
        }
    }

    /// True if it compiles to no jump, which is where a fraction before it keeps its digits.
    fn is_straight(&self) -> bool {
        match self {
            Self::Constant(_) | Self::Column(_) | Self::Variable(_) => true,
            Self::Calculate(_, left, right) => left.is_straight() && right.is_straight(),
            _ => false,
        }
    }
}

struct Compiler<'a> {
    variables: &'a [&'a str],
}

impl Compiler<'_> {
    fn statement(&self, statement: &Stmt) -> Option<Kernel> {
        let block = |statements: &[Stmt]| {
            let parts = statements.iter().map(|statement| self.statement(statement));
            parts.collect::<Option<_>>().map(Kernel::Concatenate)
        };
        match statement {
            Stmt::Template(template) => block(&template.children),
            Stmt::EmitRaw(text) => Some(Kernel::Constant(text.raw.into())),
            Stmt::EmitExpr(emit) => self.expression(&emit.expr),
            Stmt::IfCond(choice) => Some(Kernel::If(
                self.operand(&choice.expr)?,
                block(&choice.true_body)?.into(),
                block(&choice.false_body)?.into(),
            )),
            _ => None,
        }
    }

    fn operand(&self, expression: &Expr) -> Option<Operand> {
        self.expression(expression).map(Box::new)
    }

    fn expression(&self, expression: &Expr) -> Option<Kernel> {
        if let Some(value) = expression.as_const() {
            return Some(Kernel::Constant(value));
        }
        let is_row = |expression: &Expr| matches!(expression, Expr::Var(name) if name.id == "row");
        Some(match expression {
            Expr::Var(name) => Kernel::Variable(self.variables.iter().position(|v| *v == name.id)?),
            Expr::GetAttr(get) if is_row(&get.expr) && get.name != "flds" => {
                Kernel::Column(get.name.to_owned())
            }
            Expr::GetItem(get) if is_row(&get.expr) => {
                Kernel::Column(text_of(&get.subscript_expr).filter(|name| name != "flds")?)
            }
            Expr::UnaryOp(unary) if matches!(unary.op, UnaryOpKind::Not) => {
                Kernel::Not(self.operand(&unary.expr)?)
            }
            Expr::BinOp(binary) => self.binary(binary.op, &binary.left, &binary.right)?,
            Expr::IfExpr(choice) => Kernel::If(
                self.operand(&choice.test_expr)?,
                self.operand(&choice.true_expr)?,
                match &choice.false_expr {
                    Some(other) => self.operand(other)?,
                    None => Kernel::Constant(().into()).into(),
                },
            ),
            Expr::Test(test) if test.name == "none" && test.args.is_empty() => {
                let Kernel::Column(name) = self.expression(&test.expr)? else { return None };
                Kernel::IsNone(name)
            }
            Expr::Filter(filter) => Kernel::Filter(
                TextFunction::filter(filter.name, &texts_of(&filter.args)?)?,
                self.operand(filter.expr.as_ref()?)?,
            ),
            Expr::Call(call) => {
                let CallType::Method(text, name) = call.identify_call() else { return None };
                let method = TextFunction::method(name, &texts_of(&call.args)?)?;
                Kernel::Method(method, self.operand(text)?)
            }
            _ => return None,
        })
    }

    fn binary(&self, op: BinOpKind, left: &Expr, right: &Expr) -> Option<Kernel> {
        let (left, right) = (self.operand(left)?, self.operand(right)?);
        Some(match op {
            BinOpKind::Eq => Kernel::Compare(Comparison::Eq, left, right),
            BinOpKind::Ne => Kernel::Compare(Comparison::Ne, left, right),
            BinOpKind::Lt => Kernel::Compare(Comparison::Lt, left, right),
            BinOpKind::Lte => Kernel::Compare(Comparison::Lte, left, right),
            BinOpKind::Gt => Kernel::Compare(Comparison::Gt, left, right),
            BinOpKind::Gte => Kernel::Compare(Comparison::Gte, left, right),
            BinOpKind::ScAnd => Kernel::And(left, right),
            BinOpKind::ScOr => Kernel::Or(left, right),
            BinOpKind::Add => Kernel::Calculate(Arithmetic::Add, left, right),
            BinOpKind::Sub => Kernel::Calculate(Arithmetic::Sub, left, right),
            BinOpKind::Mul => Kernel::Calculate(Arithmetic::Mul, left, right),
            BinOpKind::Div => Kernel::Calculate(Arithmetic::Div, left, right),
            BinOpKind::FloorDiv => Kernel::Calculate(Arithmetic::FloorDiv, left, right),
            BinOpKind::Rem => Kernel::Calculate(Arithmetic::Rem, left, right),
            BinOpKind::Pow => return None,
            BinOpKind::Concat => match *left {
                Kernel::Concatenate(mut parts) => {
                    parts.push(*right);
                    Kernel::Concatenate(parts)
                }
                left => Kernel::Concatenate(vec![left, *right]),
            },
            BinOpKind::In => match (&*left, &*right) {
                (_, Kernel::Constant(list)) if list.kind() == minijinja::value::ValueKind::Seq => {
                    Kernel::Among(left, list.try_iter().ok()?.collect())
                }
                (Kernel::Constant(part), _) => Kernel::Contains(right, part.as_str()?.to_owned()),
                _ => return None,
            },
        })
    }
}

fn text_of(expression: &Expr) -> Option<String> {
    expression.as_const()?.as_str().map(str::to_owned)
}

fn texts_of(arguments: &[CallArg]) -> Option<Vec<String>> {
    let text = |argument: &CallArg| match argument {
        CallArg::Pos(expression) => text_of(expression),
        _ => None,
    };
    arguments.iter().map(text).collect()
}
