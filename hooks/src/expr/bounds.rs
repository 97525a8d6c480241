//! Keeps one row's work finite. minijinja counts steps, but one step can ask for any memory.

use minijinja::value::{Rest, ValueOrKwargs};
use minijinja::{Environment, Error, State, Value};

use super::operators::{check_length, invalid};

/// The steps that one row may take.
pub(super) const FUEL: u64 = 10_000_000;
const MOST_WIDTH: usize = 1_000_000;

pub(super) fn check_width(width: usize) -> Result<(), Error> {
    if width > MOST_WIDTH {
        Err(invalid(format!("a width is at most {MOST_WIDTH}")))
    } else {
        Ok(())
    }
}

fn check_join(items: &Value, joiner: &str) -> Result<(), Error> {
    check_length(items.len().unwrap_or(0).saturating_mul(joiner.len()))
}

/// For the methods of text that minijinja has.
pub(super) fn check_method(text: &str, name: &str, args: &[Value]) -> Result<(), Error> {
    match (name, args) {
        ("join", [items]) => check_join(items, text),
        ("format", _) => {
            let fields = text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
            let numbers = fields.flat_map(|field| field.split(|c: char| !c.is_ascii_digit()));
            numbers.filter_map(|digits| digits.parse().ok()).try_for_each(check_width)
        }
        _ => Ok(()),
    }
}

pub(super) fn guard_filters(env: &mut Environment<'static>) {
    let stock_join = Value::from_function(minijinja::filters::join);
    env.add_filter("join", move |state: &mut State, args: Rest<ValueOrKwargs>| {
        let args = args.into_values();
        if let [items, joiner, ..] = &args[..] {
            check_join(items, joiner.as_str().unwrap_or_default())?;
        }
        stock_join.call(state, &args)
    });
    // Only an environment has the `tojson` that counts its steps.
    let mut stock = Environment::new();
    stock.set_fuel(Some(FUEL));
    env.add_filter("tojson", move |args: Rest<ValueOrKwargs>| {
        let args = args.into_values();
        let indent = |option: &Value| option.get_attr("indent").ok()?.as_usize();
        args.iter()
            .skip(1)
            .filter_map(|option| option.as_usize().or_else(|| indent(option)))
            .try_for_each(check_width)?;
        stock.empty_state().apply_filter("tojson", &args)
    });
}
