//! What has been seen in one column, or at one path inside it, and the type that holds it all.
//!
//! Knowledge only grows, and merging is associative, so batch boundaries cannot show in the result.

use arrow::array::{Array, AsArray, downcast_integer_array};
use arrow::compute::{self, cast};
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Field};
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::common_type::{common_field, decimal_digits, decoded};
use super::convert::{as_lists, list_item};
use super::has_values;
use crate::Result;
use crate::columns::json::{self, Fault, Scanner, Value};

/// An object with more fields than this, nested ones included, is a map keyed by data.
const MAX_STRUCT_FIELDS: usize = 256;
/// Readers of Arrow and Parquet refuse schemas that are much deeper.
const MAX_TYPED_DEPTH: usize = 24;

#[derive(Clone, Default)]
pub(super) struct Seen {
    native: Native,
    kind: Kind,
}

/// What the Arrow types of the batches say.
#[derive(Clone, Default)]
enum Native {
    #[default]
    Unknown,
    /// Only nulls so far, in a column of this type.
    Unused(Box<Field>),
    Agreed(Box<Field>),
    /// The types differ, or values came as inferred text, so the values decide.
    Undecided,
}

/// What the values are, as JSON sees them.
#[derive(Clone, Default)]
enum Kind {
    #[default]
    Null,
    Bool,
    Number(Numbers),
    Text,
    List(Box<Seen>),
    Object(Box<Members>),
    Mixed,
}

#[derive(Clone, Copy, Default)]
struct Numbers {
    /// A range that holds zero and every integer.
    min: i128,
    max: i128,
    has_floats: bool,
}

#[derive(Clone, Default)]
struct Members {
    /// Each key's values, and the serial number of the last object that had it.
    keys: IndexMap<String, (Seen, u64), RandomState>,
    objects: u64,
}

impl Seen {
    pub(super) fn observe(&mut self, field: &Field, array: &dyn Array, depth: usize) -> Result<()> {
        if json::is_inferred(field) {
            for cell in cast(array, &DataType::Utf8)?.as_string::<i32>().iter().flatten() {
                match cell.as_bytes().first() {
                    _ if self.is_settled() => break,
                    Some(b'{' | b'[') => Scanner::read_all(cell, |json| self.scan(json, depth))?,
                    _ => self.add_scalar(&Value::parse(cell)?),
                }
            }
            return Ok(());
        }
        let own = Box::new(field.clone());
        self.merge(&if json::is_json(field) {
            Self { native: Native::Agreed(own), kind: Kind::Mixed }
        } else if has_values(array) {
            Self { native: Native::Agreed(own), kind: Kind::of_array(array, depth)? }
        } else if array.data_type().is_null() {
            Self::default()
        } else {
            Self { native: Native::Unused(own), kind: Kind::Null }
        });
        Ok(())
    }

    /// True once no value can change the outcome.
    fn is_settled(&self) -> bool {
        matches!((&self.native, &self.kind), (Native::Undecided, Kind::Mixed))
    }

    fn scan(&mut self, json: &mut Scanner, depth: usize) -> Result<(), Fault> {
        let Some(open @ (b'{' | b'[')) = json.peek() else {
            return json.value().map(|value| self.add_scalar(&value));
        };
        self.native = Native::Undecided;
        if matches!(self.kind, Kind::Null) && depth < MAX_TYPED_DEPTH {
            self.kind = if open == b'{' {
                Kind::Object(Box::default())
            } else {
                Kind::List(Box::default())
            };
        }
        let fits = match (&mut self.kind, open) {
            (Kind::List(items), b'[') => {
                json.array(|json| items.scan(json, depth + 1)).map(|()| true)
            }
            (Kind::Object(members), b'{') => members.scan(json, depth + 1),
            _ => json.raw().map(|_| false),
        };
        if !fits? {
            self.kind = Kind::Mixed;
        }
        Ok(())
    }

    #[inline]
    fn add_scalar(&mut self, value: &Value) {
        let kind = match *value {
            Value::Null => return,
            Value::Bool(_) => Kind::Bool,
            Value::Int(int) => Kind::integers(int.into(), int.into()),
            Value::Float(_) => Kind::FLOATS,
            Value::Number(text) => text.parse().map_or(Kind::Mixed, |int| Kind::integers(int, int)),
            Value::Str(_) => Kind::Text,
            Value::Nested(_) => Kind::Mixed,
        };
        self.native = Native::Undecided;
        self.kind.merge(&kind);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        use Native::{Agreed, Undecided, Unknown, Unused};
        self.kind.merge(&other.kind);
        match (&self.native, &other.native) {
            (Undecided, _) | (_, Unknown) | (Unused(_) | Agreed(_), Unused(_)) => {}
            (Agreed(a), Agreed(b)) => {
                self.native = common_field(a, b).map_or(Undecided, |field| Agreed(field.into()));
            }
            (_, other) => self.native = other.clone(),
        }
    }

    pub(super) fn field(&self, name: &str) -> Field {
        if let Native::Agreed(field) | Native::Unused(field) = &self.native {
            return field.clone().with_name(name).with_nullable(true);
        }
        match self.kind.data_type() {
            Some(data_type) => Field::new(name, data_type, true),
            None => json::declared_field(name),
        }
    }
}

impl Members {
    /// Reads one object. False if a struct cannot hold it: a key repeats, or there are too many.
    fn scan(&mut self, json: &mut Scanner, depth: usize) -> Result<bool, Fault> {
        self.objects += 1;
        let (mut fits, mut next) = (true, 0);
        json.object(|json, key| {
            let index = match self.keys.get_index(next) {
                Some((expected, _)) if *expected == key => next,
                _ => match self.keys.get_index_of(&*key) {
                    Some(index) => index,
                    None if self.keys.len() >= MAX_STRUCT_FIELDS => {
                        fits = false;
                        return json.raw().map(drop);
                    }
                    None => self.keys.insert_full(key.into_owned(), Default::default()).0,
                },
            };
            next = index + 1;
            let (seen, last_object) = &mut self.keys[index];
            fits &= std::mem::replace(last_object, self.objects) != self.objects;
            seen.scan(json, depth)
        })?;
        Ok(fits)
    }

    fn member(&mut self, key: &str) -> &mut Seen {
        &mut self.keys.entry(key.to_owned()).or_default().0
    }
}

impl Kind {
    const FLOATS: Self = Self::Number(Numbers { min: 0, max: 0, has_floats: true });

    fn integers(min: i128, max: i128) -> Self {
        Self::Number(Numbers { min: min.min(0), max: max.max(0), has_floats: false })
    }

    /// The kind of a native column. Only integers are read, for their range.
    fn of_array(array: &dyn Array, depth: usize) -> Result<Self> {
        let data_type = decoded(array.data_type());
        if data_type != array.data_type() && (data_type.is_integer() || data_type.is_nested()) {
            return Self::of_array(cast(array, data_type)?.as_ref(), depth);
        }
        if let Some((whole, scale)) = decimal_digits(data_type) {
            return Ok(Self::of_decimals(whole, scale));
        }
        Ok(match data_type {
            DataType::Boolean => Self::Bool,
            DataType::Struct(fields) => {
                let mut members = Box::<Members>::default();
                for (field, child) in fields.iter().zip(array.as_struct().columns()) {
                    members.member(field.name()).observe(field, child.as_ref(), depth + 1)?;
                }
                if members.keys.len() == fields.len() { Self::Object(members) } else { Self::Mixed }
            }
            _ if let Some(item) = list_item(data_type) => {
                let mut items = Box::<Seen>::default();
                items.observe(item, as_lists(array, item)?.values().as_ref(), depth + 1)?;
                Self::List(items)
            }
            _ if data_type.is_nested() => Self::Mixed,
            _ if data_type.is_floating() => Self::FLOATS,
            _ => downcast_integer_array!(
                array => {
                    let (min, max) = (compute::min(array), compute::max(array));
                    Self::integers(min.map_or(0, i128::from), max.map_or(0, i128::from))
                }
                _ => Self::Text,
            ),
        })
    }

    fn of_decimals(whole_digits: i16, scale: i8) -> Self {
        if scale > 0 {
            let fits_a_float = whole_digits + i16::from(scale) <= f64::DIGITS as i16;
            return if fits_a_float { Self::FLOATS } else { Self::Mixed };
        }
        let limit = 10_i128.checked_pow(whole_digits.unsigned_abs().into());
        limit.map_or(Self::Mixed, |limit| Self::integers(1 - limit, limit - 1))
    }

    #[inline]
    fn merge(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Text, Self::Text) | (Self::Bool, Self::Bool) | (_, Self::Null) => {}
            (Self::Number(a), Self::Number(b)) => {
                (a.min, a.max) = (a.min.min(b.min), a.max.max(b.max));
                a.has_floats |= b.has_floats;
            }
            _ => self.merge_nested(other),
        }
    }

    fn merge_nested(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Null, _) => *self = other.clone(),
            (Self::List(a), Self::List(b)) => a.merge(b),
            (Self::Object(a), Self::Object(b)) => {
                b.keys.iter().for_each(|(key, (seen, _))| a.member(key).merge(seen));
                if a.keys.len() > MAX_STRUCT_FIELDS {
                    *self = Self::Mixed;
                }
            }
            _ => *self = Self::Mixed,
        }
    }

    /// `None` if only JSON text holds these values.
    fn data_type(&self) -> Option<DataType> {
        match self {
            Self::Null => Some(DataType::Null),
            Self::Bool => Some(DataType::Boolean),
            Self::Number(numbers) => numbers.data_type(),
            Self::Text => Some(DataType::Utf8),
            Self::List(items) => Some(DataType::List(items.field("item").into())),
            Self::Object(members) => {
                let fields = members.keys.iter().map(|(key, (seen, _))| seen.field(key));
                let data_type = DataType::Struct(fields.collect());
                (1..=MAX_STRUCT_FIELDS).contains(&leaves(&data_type)).then_some(data_type)
            }
            Self::Mixed => None,
        }
    }
}

fn leaves(data_type: &DataType) -> usize {
    match data_type {
        DataType::Struct(fields) => fields.iter().map(|field| leaves(field.data_type())).sum(),
        other => list_item(other).map_or(1, |item| leaves(item.data_type())),
    }
}

impl Numbers {
    fn data_type(&self) -> Option<DataType> {
        let within = |min: i128, max: i128| min <= self.min && self.max <= max;
        if self.has_floats {
            let exact = 1 << f64::MANTISSA_DIGITS;
            return within(-exact, exact).then_some(DataType::Float64);
        }
        let largest_decimal = 10_i128.pow(DECIMAL128_MAX_PRECISION.into()) - 1;
        if within(i64::MIN.into(), i64::MAX.into()) {
            Some(DataType::Int64)
        } else if within(0, u64::MAX.into()) {
            Some(DataType::UInt64)
        } else {
            within(-largest_decimal, largest_decimal)
                .then_some(DataType::Decimal128(DECIMAL128_MAX_PRECISION, 0))
        }
    }
}
