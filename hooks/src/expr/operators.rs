//! The operators: Python's, but null is false in an ordering and stays null in arithmetic.

use std::cmp::Ordering;
use std::sync::Arc;

use minijinja::machinery::Instruction;
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, State, Value, context};

use super::doubts::Doubts;
use super::scalars::{Decimal, Instant, Literal, nanoseconds_of};
use super::values::{is_null, print};

/// Text that doubles in a loop would fill the memory long before the fuel ran out.
const MOST_TEXT: usize = 128_000_000;
const SCHEMA_HINT: &str = "give the column a type with `schema`, or convert it with `| int`";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Comparison {
    Eq,
    Ne,
    Lt,
    Lte,
    Gt,
    Gte,
}

impl Comparison {
    pub(super) fn is_ordering(self) -> bool {
        !matches!(self, Self::Eq | Self::Ne)
    }

    /// Values with no order, such as null beside a number, are unequal and no more.
    #[inline]
    pub(super) fn holds(self, order: Option<Ordering>) -> bool {
        order.map_or(self == Self::Ne, |order| match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Lt => order.is_lt(),
            Self::Lte => order.is_le(),
            Self::Gt => order.is_gt(),
            Self::Gte => order.is_ge(),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
    FloorDiv,
    Rem,
    Pow,
}

impl Arithmetic {
    /// `None` if the result is no int64, or there is none.
    #[inline]
    pub(super) fn on_ints(self, left: i64, right: i64) -> Option<i64> {
        let rounds_down = || Some(left.checked_rem(right)? != 0 && (left < 0) != (right < 0));
        match self {
            Self::Add => left.checked_add(right),
            Self::Sub => left.checked_sub(right),
            Self::Mul => left.checked_mul(right),
            Self::FloorDiv => Some(left.checked_div(right)? - i64::from(rounds_down()?)),
            Self::Rem => Some(left.checked_rem(right)? + i64::from(rounds_down()?) * right),
            Self::Div | Self::Pow => None,
        }
    }

    #[inline]
    pub(super) fn on_floats(self, left: f64, right: f64) -> Option<f64> {
        match self {
            Self::Add => Some(left + right),
            Self::Sub => Some(left - right),
            Self::Mul => Some(left * right),
            Self::Div => (right != 0.0).then(|| left / right),
            Self::FloorDiv | Self::Rem | Self::Pow => None,
        }
    }

    pub(super) fn is_exact(self) -> bool {
        matches!(self, Self::Add | Self::Sub | Self::Mul)
    }

    #[inline]
    pub(super) fn on_decimals(self, left: Decimal, right: Decimal) -> Option<Decimal> {
        match self {
            Self::Add => left.add(right),
            Self::Sub => left.add(right.negated()),
            _ => left.multiply(right),
        }
    }
}

// No template can spell these names.
const COMPARISONS: [(&str, &str, Comparison); 6] = [
    ("==", "==,", Comparison::Eq),
    ("!=", "!=,", Comparison::Ne),
    ("<", "<,", Comparison::Lt),
    ("<=", "<=,", Comparison::Lte),
    (">", ">,", Comparison::Gt),
    (">=", ">=,", Comparison::Gte),
];
const ARITHMETIC: [(&str, Arithmetic); 7] = [
    ("+", Arithmetic::Add),
    ("-", Arithmetic::Sub),
    ("*", Arithmetic::Mul),
    ("/", Arithmetic::Div),
    ("//", Arithmetic::FloorDiv),
    ("%", Arithmetic::Rem),
    ("**", Arithmetic::Pow),
];

pub(super) fn register(env: &mut Environment<'static>, doubts: &Arc<Doubts>) {
    for (name, link, op) in COMPARISONS {
        let doubts = doubts.clone();
        let compare = move |left: &Value, right: &Value| compare(op, left, right, &doubts);
        env.add_function(name, compare.clone());
        env.add_function(link, move |left: &Value, right: &Value| {
            Ok::<_, Error>(vec![compare(left, right)?.into(), right.clone()])
        });
    }
    for (name, op) in ARITHMETIC {
        env.add_function(name, move |state: &mut State, left: &Value, right: &Value| {
            calculate(state, name, op, left, right)
        });
    }
    env.add_function("0-", negate);
    env.add_function("~", concatenate);
    let doubts = doubts.clone();
    let contains = move |item: &Value, within: &Value| contains(item, within, &doubts);
    env.add_function(" in", contains.clone());
    for (link, wanted) in [(" in,", true), (" not in,", false)] {
        let contains = contains.clone();
        env.add_function(link, move |item: &Value, within: &Value| {
            Ok::<_, Error>(vec![(contains(item, within)? == wanted).into(), within.clone()])
        });
    }
}

/// The call that stands for an operator. That of a link in a chain also gives its right operand.
pub(super) fn replacement(step: &Instruction) -> Option<Instruction<'static>> {
    use Instruction::*;
    let name = match step {
        Neg => return Some(CallFunction("0-", Some(1))),
        Eq => "==",
        Ne => "!=",
        Lt => "<",
        Lte => "<=",
        Gt => ">",
        Gte => ">=",
        Add => "+",
        Sub => "-",
        Mul => "*",
        Div => "/",
        IntDiv => "//",
        Rem => "%",
        Pow => "**",
        StringConcat => "~",
        In => " in",
        // minijinja does not export the type, whose variants are in this order.
        CompareAndPreserve(op) => {
            ["==,", "!=,", "<,", "<=,", ">,", ">=,", " in,", " not in,"].get(*op as usize)?
        }
        _ => return None,
    };
    Some(CallFunction(name, Some(2)))
}

pub(super) fn invalid(detail: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail.into())
}

pub(super) fn as_decimal(value: &Value) -> Option<Decimal> {
    value.downcast_object_ref().copied()
}

fn as_exact(value: &Value) -> Option<Decimal> {
    let integer = || Decimal::new(value.clone().try_into().ok().filter(|_| value.is_integer())?, 0);
    let literal = || value.downcast_object_ref::<Literal>().map(|literal| literal.digits);
    as_decimal(value).or_else(integer).or_else(literal)
}

/// A decimal or a marked fraction as a float, and anything else as it is.
pub(super) fn plain_number(value: &Value) -> Value {
    let literal = || value.downcast_object_ref::<Literal>().map(|literal| literal.float);
    let float = as_decimal(value).map(Decimal::to_float).or_else(literal);
    float.map_or_else(|| value.clone(), Value::from)
}

fn as_float(value: &Value) -> Option<f64> {
    match value.kind() {
        ValueKind::Bool => Some(f64::from(value.is_true())),
        ValueKind::Number if value.is_integer() => Some(i128::try_from(value.clone()).ok()? as f64),
        _ => f64::try_from(plain_number(value)).ok(),
    }
}

fn describe(value: &Value) -> String {
    let shown: String = print(value).chars().take(40).collect();
    match value.kind() {
        ValueKind::String => format!("the text {shown:?}"),
        _ if as_float(value).is_some() => format!("the number {shown}"),
        _ => format!("`{shown}`"),
    }
}

fn compare(op: Comparison, left: &Value, right: &Value, doubts: &Doubts) -> Result<bool, Error> {
    if is_null(left) || is_null(right) {
        let are_equal = is_null(left) && is_null(right) && !op.is_ordering();
        return Ok(op.holds(are_equal.then_some(Ordering::Equal)));
    }
    let is_instant = |value: &Value| value.downcast_object_ref::<Instant>().is_some();
    let as_time = |value: &Value| match value.downcast_object_ref::<Instant>() {
        Some(instant) => Some(instant.nanoseconds()),
        None => nanoseconds_of(value.as_str()?),
    };
    let order = if let Some((left, right)) = left.as_str().zip(right.as_str()) {
        Some(left.cmp(right))
    } else if let Some((left, right)) = as_exact(left).zip(as_exact(right)) {
        Some(left.compare(right))
    } else if let Some((left, right)) = as_float(left).zip(as_float(right)) {
        left.partial_cmp(&right)
    } else if (is_instant(left) || is_instant(right))
        && let Some((left, right)) = as_time(left).zip(as_time(right))
    {
        Some(left.cmp(&right))
    } else if !op.is_ordering() {
        doubts.unequal(left, right);
        (left == right).then_some(Ordering::Equal)
    } else if left.kind() == ValueKind::Seq && right.kind() == ValueKind::Seq {
        Some(left.cmp(right))
    } else {
        let (left, right) = (describe(left), describe(right));
        return Err(invalid(format!("cannot order {left} against {right}; {SCHEMA_HINT}")));
    };
    Ok(op.holds(order))
}

fn contains(item: &Value, within: &Value, doubts: &Doubts) -> Result<bool, Error> {
    match (within.as_str(), within.kind()) {
        _ if is_null(within) => Ok(false),
        (Some(_), _) if is_null(item) => Ok(false),
        (Some(text), _) => Ok(text.contains(&*print(item))),
        (_, ValueKind::Map) => Ok(!within.get_item(item)?.is_undefined()),
        _ => Ok(within
            .try_iter()?
            .any(|each| compare(Comparison::Eq, item, &each, doubts).is_ok_and(|is| is))),
    }
}

fn concatenate(left: &Value, right: &Value) -> Result<Value, Error> {
    let (left, right) = (print(left), print(right));
    check_length(left.len() + right.len())?;
    Ok([left, right].concat().into())
}

pub(super) fn check_length(bytes: usize) -> Result<(), Error> {
    if bytes > MOST_TEXT { Err(invalid("the text would be longer than 128 MB")) } else { Ok(()) }
}

fn negate(state: &mut State, value: &Value) -> Result<Value, Error> {
    match as_float(value) {
        Some(float) if value.is_number() && !value.is_integer() => Ok((-float).into()),
        _ => calculate(state, "-", Arithmetic::Sub, &0.into(), value),
    }
}

fn calculate(
    state: &mut State,
    sign: &str,
    op: Arithmetic,
    left: &Value,
    right: &Value,
) -> Result<Value, Error> {
    if is_null(left) || is_null(right) {
        return Ok(().into());
    }
    let has_decimal = as_decimal(left).or(as_decimal(right)).is_some();
    if let Some((left, right)) = as_exact(left).zip(as_exact(right))
        && has_decimal
        && op.is_exact()
    {
        let result = op.on_decimals(left, right).map(Value::from_object);
        return result.ok_or_else(|| invalid("the result has more than 38 digits"));
    }
    let (left, right) = (plain_number(left), plain_number(right));
    let is_whole = |value: &Value| value.is_integer() || value.kind() == ValueKind::Bool;
    let result = match (as_float(&left), as_float(&right)) {
        (Some(_), Some(0.0)) if !op.is_exact() && op != Arithmetic::Pow => {
            return Err(invalid("division by zero"));
        }
        (Some(_), Some(_)) if is_whole(&left) && is_whole(&right) && op != Arithmetic::Div => {
            let ints = left.as_i64().zip(right.as_i64());
            ints.and_then(|(left, right)| op.on_ints(left, right)).map(Value::from)
        }
        (Some(left), Some(right)) => op.on_floats(left, right).map(Value::from),
        _ if left.as_str().is_some() && op == Arithmetic::Rem => {
            let arguments =
                if right.is_tuple() { right.try_iter()?.collect() } else { vec![right] };
            return state.apply_filter("format", &[vec![left], arguments].concat());
        }
        _ if left.as_str().and(right.as_str()).is_some() && op == Arithmetic::Add => {
            return concatenate(&left, &right);
        }
        _ => None,
    };
    // minijinja has the rest: large integers, powers, lists and repeated text.
    let by_minijinja = || {
        let code = state.env().compile_expression_owned(format!("left {sign} right"))?;
        code.eval(context! { left => left.clone(), right => right.clone() }).map_err(|error| {
            let is_text = left.as_str().or(right.as_str()).is_some();
            let why = if is_text { SCHEMA_HINT } else { error.detail().unwrap_or_default() };
            let (left, right) = (describe(&left), describe(&right));
            invalid(format!("`{sign}` fails on {left} and {right}; {why}"))
        })
    };
    result.map_or_else(by_minijinja, Ok)
}
