//! Runs a kernel on one batch. `None` means that the batch needs minijinja.

use arrow::array::{ArrayRef, AsArray, BooleanArray, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::zip::zip;
use arrow::datatypes::{DataType, Field};
use foldhash::HashSet;
use headrace_engine::{Batch, columns};
use minijinja::Value;

use super::vector::Vector;
use super::{Kernel, numbers, text};
use crate::expr::Bound;
use crate::expr::operators::{Arithmetic, Comparison};
use crate::expr::values::text_selects;

pub(in crate::expr) struct Frame<'a> {
    pub(in crate::expr) batch: &'a Batch,
    pub(in crate::expr) bound: Bound<'a>,
}

fn is_filled(text: &str) -> bool {
    !text.is_empty()
}

impl Frame<'_> {
    /// The kernel's value for each row. A column that is only copied keeps its very type.
    pub(in crate::expr) fn column(&self, kernel: &Kernel) -> Option<(Field, ArrayRef)> {
        if let Some((field, array)) = self.input(kernel) {
            return Some((field.clone(), array.clone()));
        }
        let vector = self.value(kernel)?;
        Some((vector.field(), vector.into_array(self.rows())?))
    }

    /// The rows that `select` keeps.
    pub(in crate::expr) fn selected(&self, kernel: &Kernel) -> Option<BooleanBuffer> {
        self.truth(kernel, text_selects)
    }

    fn rows(&self) -> usize {
        self.batch.num_rows()
    }

    fn input(&self, kernel: &Kernel) -> Option<(&Field, &ArrayRef)> {
        match kernel {
            Kernel::Column(name) => self.named(name),
            Kernel::Variable(index) => self.bound.get(*index).copied(),
            _ => None,
        }
    }

    fn named(&self, name: &str) -> Option<(&Field, &ArrayRef)> {
        let records = self.batch.records();
        let index = columns::find(records.schema_ref(), name)?;
        Some((records.schema_ref().field(index), records.column(index)))
    }

    /// As a condition, the operands of `and` and `or` need not have one type.
    fn truth(&self, kernel: &Kernel, of_text: fn(&str) -> bool) -> Option<BooleanBuffer> {
        Some(match kernel {
            Kernel::And(left, right) => {
                &self.truth(left, is_filled)? & &self.truth(right, of_text)?
            }
            Kernel::Or(left, right) => {
                let taken = self.truth(left, is_filled)?;
                let kept = match &**left {
                    left if left.is_boolean() => taken.clone(),
                    left => self.value(left)?.truth(self.rows(), of_text),
                };
                &kept | &(&!&taken & &self.truth(right, of_text)?)
            }
            _ => self.value(kernel)?.truth(self.rows(), of_text),
        })
    }

    fn value(&self, kernel: &Kernel) -> Option<Vector> {
        let rows = self.rows();
        let flags = |flags| Some(Vector::of(BooleanArray::new(flags, None)));
        match kernel {
            Kernel::Constant(value) => Vector::constant(value),
            Kernel::Column(_) | Kernel::Variable(_) => match self.input(kernel) {
                Some((field, array)) => Vector::column(field, array),
                None => Vector::constant(&().into()),
            },
            Kernel::Not(operand) => flags(!&self.truth(operand, is_filled)?),
            Kernel::And(left, right) | Kernel::Or(left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                let truth = left.truth(rows, is_filled);
                match kernel {
                    Kernel::And(..) => choose(truth, right, left),
                    _ => choose(truth, left, right),
                }
            }
            Kernel::If(test, yes, no) => {
                choose(self.truth(test, is_filled)?, self.value(yes)?, self.value(no)?)
            }
            Kernel::Compare(op, left, right) => {
                flags(numbers::compare(*op, &self.value(left)?, &self.value(right)?, rows)?)
            }
            Kernel::Among(item, list) => flags(self.among(&self.value(item)?, list)?),
            Kernel::Contains(within, part) => {
                let within = self.value(within)?;
                let texts = within.array.as_string_opt::<i32>()?;
                flags(within.test(rows, |at| texts.value(at).contains(part.as_str())))
            }
            // A key that a row lacks is undefined, which is not none.
            Kernel::IsNone(_) if self.batch.shapes().is_some() => None,
            Kernel::IsNone(name) => {
                let (field, array) = self.named(name)?;
                flags(!&Vector::column(field, array)?.test(rows, |_| true))
            }
            Kernel::Calculate(op, left, right) => self.calculate(*op, left, right),
            Kernel::Concatenate(parts) => {
                let parts = parts.iter().map(|part| self.value(part)?.printed());
                text::concatenate(&parts.collect::<Option<Vec<_>>>()?, rows)
            }
            Kernel::Filter(function, operand) => function.apply(&self.value(operand)?.printed()?),
            Kernel::Method(function, operand) => {
                function.apply(&self.value(operand).filter(|text| text.nulls(rows).is_none())?)
            }
        }
    }

    fn among(&self, item: &Vector, list: &[Value]) -> Option<BooleanBuffer> {
        let rows = self.rows();
        let words: Option<HashSet<&str>> = list.iter().map(Value::as_str).collect();
        if let Some((texts, words)) = item.array.as_string_opt::<i32>().zip(words) {
            return Some(item.test(rows, |at| words.contains(texts.value(at))));
        }
        list.iter().try_fold(BooleanBuffer::new_unset(rows), |found, each| {
            Some(&found | &numbers::compare(Comparison::Eq, item, &Vector::constant(each)?, rows)?)
        })
    }

    fn calculate(&self, op: Arithmetic, left: &Kernel, right: &Kernel) -> Option<Vector> {
        let (mut a, mut b) = (self.value(left)?, self.value(right)?);
        let is_decimal = |vector: &Vector| matches!(vector.data_type(), DataType::Decimal128(..));
        if op.is_exact() && (is_decimal(&a) || is_decimal(&b)) {
            // Whether a fraction keeps its digits beside a choice is left to the definition.
            if !left.is_straight() || !right.is_straight() {
                return None;
            }
            for (kernel, vector) in [(left, &mut a), (right, &mut b)] {
                if let Kernel::Constant(value) = kernel
                    && let Some(exact) = numbers::exact_fraction(value)
                {
                    *vector = exact;
                }
            }
        }
        numbers::calculate(op, &a, &b, self.rows())
    }
}

impl Kernel {
    fn is_boolean(&self) -> bool {
        match self {
            Self::And(left, right) | Self::Or(left, right) => {
                left.is_boolean() && right.is_boolean()
            }
            _ => matches!(self, Self::Compare(..) | Self::Not(_) | Self::Among(..)),
        }
    }
}

fn choose(truth: BooleanBuffer, mut yes: Vector, mut no: Vector) -> Option<Vector> {
    let null_like =
        |other: &Vector| Vector { array: new_null_array(other.data_type(), 1), mask: 0 };
    match (yes.data_type(), no.data_type()) {
        (DataType::Null, DataType::Null) => return Some(yes),
        (DataType::Null, _) => yes = null_like(&no),
        (_, DataType::Null) => no = null_like(&yes),
        _ => {}
    }
    let array = zip(&BooleanArray::new(truth, None), &yes, &no).ok()?;
    Some(Vector { array, mask: usize::MAX })
}
