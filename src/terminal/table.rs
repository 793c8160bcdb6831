//! Lays rows out in columns, and makes a table fit the screen.

use comfy_table::{ContentLineStyle, Table, TableStyle};

use super::escape::shortened;
use super::page::Row;

const COLUMN_GAP: u16 = 2;
const SHORTEST_CELL: usize = 12;
/// Drawn between cells so that each can be given its colour again. No cell holds it, as cells are escaped first.
const CELL_BORDER: char = '\u{1f}';

/// The rows, with each cell padded to the width of its column. No line ends in spaces.
pub fn aligned(rows: &[Row]) -> Vec<Row> {
    let mut aligned = Vec::new();
    for (row, line) in rows.iter().zip(table_of(rows).lines()) {
        let padded_cells = line.trim_end_matches([' ', CELL_BORDER]).split(CELL_BORDER);
        let styles = row.iter().map(|(style, _)| *style);
        aligned.push(styles.zip(padded_cells.map(str::to_owned)).collect());
    }
    aligned
}

/// The first of these forms of a table that fits in `room`. If none does, the last, with its widest cells shortened.
pub fn fitted(forms: impl Iterator<Item = Vec<Row>>, room: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut widths = Vec::new();
    for form in forms {
        rows = form;
        widths = table_of(&rows).column_max_content_widths().into_iter().map(usize::from).collect();
        if total_width(&widths) <= room {
            return rows;
        }
    }
    while total_width(&widths) > room {
        // The last column is what the table is read for, so it is never shortened.
        let all_but_the_last = widths.iter_mut().rev().skip(1);
        let Some(widest) = all_but_the_last.filter(|width| **width > SHORTEST_CELL).max() else { break };
        *widest -= 1;
    }
    for row in &mut rows {
        for ((_, cell), width) in row.iter_mut().zip(&widths) {
            *cell = shortened(cell, *width).into_owned();
        }
    }
    rows
}

fn table_of(rows: &[Row]) -> Table {
    let mut table = Table::new();
    table.load_style(TableStyle::new().content_lines(ContentLineStyle::none().junction(CELL_BORDER)));
    for row in rows {
        table.add_row(row.iter().map(|(_, cell)| cell));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, COLUMN_GAP));
    }
    table
}

fn total_width(column_widths: &[usize]) -> usize {
    let gaps = column_widths.len().saturating_sub(1) * usize::from(COLUMN_GAP);
    column_widths.iter().sum::<usize>() + gaps
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terminal::{PLAIN, RED};

    #[test]
    fn columns_line_up_by_what_the_terminal_shows_and_keep_their_colours() {
        let row = |name: &str, verdict: &str| vec![(PLAIN, name.to_owned()), (RED, verdict.to_owned())];
        let lines = aligned(&[row("注文", "STUCK"), row("a", "OK"), row("b", "")]);
        assert_eq!(lines, [row("注文  ", "STUCK"), row("a     ", "OK"), vec![(PLAIN, "b".to_owned())]]);
    }
}
