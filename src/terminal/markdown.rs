//! Formats a page of the manual for the terminal. It knows headings, paragraphs, flat lists and blocks of commands.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::page::{BOLD, PLAIN, Page};

const COMMAND_INDENT: usize = 4;

impl Page {
    pub fn markdown(&mut self, markdown: &str) -> &mut Self {
        // The text of the block that is being read.
        let mut text = String::new();
        // The number of the next item, in a numbered list.
        let mut item_number = None;
        let mut is_in_list = false;
        for event in Parser::new(markdown) {
            match event {
                Event::Text(words) | Event::Code(words) | Event::InlineHtml(words) => text.push_str(&words),
                Event::SoftBreak | Event::HardBreak => text.push(' '),
                Event::Start(Tag::List(first_number)) => {
                    self.gap();
                    item_number = first_number;
                    is_in_list = true;
                }
                Event::End(TagEnd::List(_)) => is_in_list = false,
                Event::End(TagEnd::Item) => {
                    let marker = item_number.map_or("- ".to_owned(), |number| format!("{number}. "));
                    self.marked((PLAIN, &marker), &std::mem::take(&mut text));
                    item_number = item_number.map(|number| number + 1);
                }
                Event::End(TagEnd::Heading(_)) => {
                    self.gap().line(BOLD, &std::mem::take(&mut text));
                }
                Event::End(TagEnd::Paragraph) if !is_in_list => {
                    self.gap().paragraph("", &std::mem::take(&mut text));
                }
                Event::End(TagEnd::CodeBlock) => {
                    self.gap();
                    for line in std::mem::take(&mut text).lines() {
                        self.command(COMMAND_INDENT, line.to_owned());
                    }
                }
                _ => {}
            }
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_is_wrapped_anew_and_commands_never_are() {
        let markdown = "# Title\n\nOne `two`\n**three** four five six.\n\n1. a\n2. b\n\n```sh\nkubectl get pods --all-namespaces\n```\n";
        assert_eq!(
            Page::default().markdown(markdown).plain(20),
            "Title\n\nOne two three four\nfive six.\n\n1. a\n2. b\n\n    kubectl get pods --all-namespaces\n"
        );
    }
}
