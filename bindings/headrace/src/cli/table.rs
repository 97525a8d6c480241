//! Text in aligned columns.

use console::{Alignment, measure_text_width, pad_str};

pub(super) const GAP: &str = "  ";

pub(super) struct Column {
    pub(super) cells: Vec<String>,
    pub(super) side: Alignment,
}

impl Column {
    pub(super) fn width(&self) -> usize {
        self.cells.iter().map(|cell| measure_text_width(cell)).max().unwrap_or(0)
    }
}

/// The lines of `columns` side by side.
pub(super) fn lines(columns: &[Column]) -> Vec<String> {
    let widths: Vec<_> = columns.iter().map(Column::width).collect();
    let line = |row: usize| {
        let cells = columns.iter().zip(&widths);
        let cells =
            cells.map(|(column, width)| pad_str(&column.cells[row], *width, column.side, None));
        cells.collect::<Vec<_>>().join(GAP).trim_end().to_owned()
    };
    (0..columns.first().map_or(0, |column| column.cells.len())).map(line).collect()
}

/// The lines of `rows`, whose first `text_columns` stand left and whose others are numbers.
pub(super) fn of_rows<const N: usize>(rows: &[[String; N]], text_columns: usize) -> Vec<String> {
    let column = |index: usize| Column {
        cells: rows.iter().map(|row| row[index].clone()).collect(),
        side: if index < text_columns { Alignment::Left } else { Alignment::Right },
    };
    lines(&(0..N).map(column).collect::<Vec<_>>())
}

/// A heading for a table on stderr.
pub(super) fn heading(text: &str) -> String {
    console::style(text).for_stderr().bold().to_string()
}
