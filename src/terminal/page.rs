//! Text for people, as data. Nothing in a [`Page`] is masked, escaped, shortened or wrapped until it is rendered.

use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// No sentence of the plugin's own is this long, and the operator cuts its errors shorter than this.
const MAX_PARAGRAPH_CHARS: usize = 2200;

/// Text in one style. A value from a cluster stays within one span, so that a mask sees it whole.
pub type Span = (Style, String);
pub type Row = Vec<Span>;

#[derive(Default)]
pub struct Page {
    pub(super) blocks: Vec<Block>,
    /// The line that is not ended yet.
    pub(super) open: Row,
}

pub(super) enum Block {
    Line(Row),
    Paragraph {
        label: Span,
        text: String,
        max_chars: usize,
    },
    /// A file's text.
    Lines(String),
    Table(Vec<Row>),
    /// Forms of one table, the fullest first.
    FittedTable(Vec<Vec<Row>>),
    Command {
        indent: usize,
        line: String,
    },
}

impl Page {
    pub fn styled(&mut self, style: Style, text: &str) -> &mut Self {
        self.open.push((style, text.to_owned()));
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.styled(PLAIN, text)
    }

    pub fn end_line(&mut self) -> &mut Self {
        let line = std::mem::take(&mut self.open);
        self.add(Block::Line(line))
    }

    pub fn line(&mut self, style: Style, text: &str) -> &mut Self {
        self.styled(style, text).end_line()
    }

    /// An empty line, unless the page is empty so far.
    pub fn gap(&mut self) -> &mut Self {
        if self.blocks.is_empty() { self } else { self.end_line() }
    }

    /// Prose under a hanging label. It is wrapped only where the width is known, so that a pipe gets whole lines.
    pub fn paragraph(&mut self, label: &str, text: &str) -> &mut Self {
        self.marked((DIM, label), text)
    }

    /// The same, with a label in a style of its own.
    pub fn marked(&mut self, label: (Style, &str), text: &str) -> &mut Self {
        self.excerpt(label, text, MAX_PARAGRAPH_CHARS)
    }

    /// The same, in at most so many characters. Longer text loses its middle, as its end often tells the most.
    pub fn excerpt(&mut self, (style, label): (Style, &str), text: &str, max_chars: usize) -> &mut Self {
        self.add(Block::Paragraph { label: (style, label.to_owned()), text: text.to_owned(), max_chars })
    }

    pub fn lines(&mut self, text: &str) -> &mut Self {
        self.add(Block::Lines(text.to_owned()))
    }

    /// Rows in aligned columns.
    pub fn table(&mut self, rows: Vec<Row>) -> &mut Self {
        self.add(Block::Table(rows))
    }

    /// Rows of plain text in aligned columns, under a line of titles.
    pub fn titled_table<const N: usize>(
        &mut self,
        titles: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> &mut Self {
        let mut table = vec![titles.map(|title| (BOLD, title.to_owned())).to_vec()];
        table.extend(rows.into_iter().map(|cells| cells.map(|cell| (PLAIN, cell)).to_vec()));
        self.table(table)
    }

    /// The first of these tables that fits the screen. If none does, the last, with its widest cells shortened.
    pub fn fitted_table(&mut self, forms: Vec<Vec<Row>>) -> &mut Self {
        self.add(Block::FittedTable(forms))
    }

    /// A line to paste, which is never wrapped. One that holds a secret is withheld, since a mask would change what it does.
    pub fn command(&mut self, indent: usize, line: String) -> &mut Self {
        self.add(Block::Command { indent, line })
    }

    pub fn append(&mut self, other: Self) -> &mut Self {
        self.blocks.extend(other.blocks);
        self
    }

    fn add(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }
}
