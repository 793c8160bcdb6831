//! Whether Go compiles a pattern. Its syntax differs from the `regex` crate's in both directions.

use regex::Regex;

const MAX_REPEAT: u32 = 1000;
const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper", "word",
    "xdigit",
];

pub(super) fn compiles(pattern: &str) -> bool {
    Reader(pattern).pattern().is_some()
}

/// The unread rest of a pattern. Each method gives `None` where Go gives an error.
struct Reader<'p>(&'p str);

/// Nested counted repeats multiply, and the product is bounded.
#[derive(Default)]
struct Group {
    most_copies: u32,
    /// The copies within the piece that a repeat would apply to, if there is one.
    last: Option<u32>,
}

impl Group {
    fn push(&mut self, copies: u32) {
        self.most_copies = self.most_copies.max(copies);
        self.last = Some(copies);
    }
}

impl Reader<'_> {
    fn pattern(&mut self) -> Option<()> {
        let (mut group, mut outer, mut after_repeat) = (Group::default(), Vec::new(), false);
        while !self.0.is_empty() {
            if let Some((least, most)) = self.repeat() {
                let copies = group.last?.saturating_mul(most.unwrap_or(least).max(1));
                if after_repeat || copies > MAX_REPEAT || most.is_some_and(|most| most < least) {
                    return None;
                }
                group.push(if most == Some(0) { 1 } else { copies });
                self.eat("?");
                after_repeat = true;
                continue;
            }
            after_repeat = false;
            match self.next()? {
                '(' => {
                    if self.opens_group()? {
                        outer.push(std::mem::take(&mut group));
                    }
                }
                ')' => {
                    let inner = std::mem::replace(&mut group, outer.pop()?);
                    group.push(inner.most_copies.max(1));
                }
                '|' => group.last = None,
                '\\' if self.eat("Q") => {
                    let (literal, rest) = self.0.split_once(r"\E").unwrap_or((self.0, ""));
                    if !literal.is_empty() {
                        group.push(1);
                    }
                    self.0 = rest;
                }
                atom => {
                    match atom {
                        '[' => self.class()?,
                        '\\' if ["A", "b", "B", "z"].iter().any(|anchor| self.eat(anchor)) || self.named_class()? => {}
                        '\\' => _ = self.escape()?,
                        _ => {}
                    }
                    group.push(1);
                }
            }
        }
        outer.is_empty().then_some(())
    }

    /// Takes a repeat, if one is next. A brace that begins no well-formed count is a literal.
    fn repeat(&mut self) -> Option<(u32, Option<u32>)> {
        if ["*", "+", "?"].iter().any(|operator| self.eat(operator)) {
            return Some((0, None));
        }
        let inside = self.0.strip_prefix('{')?;
        let (counts, rest) = inside.split_at(inside.find(|c: char| !c.is_ascii_digit() && c != ',')?);
        let number = |digits: &str| {
            let canonical = digits == "0" || !digits.is_empty() && !digits.starts_with('0') && !digits.contains(',');
            canonical.then(|| digits.parse().unwrap_or(u32::MAX))
        };
        let range = match counts.split_once(',') {
            None => (number(counts)?, number(counts)),
            Some((least, "")) => (number(least)?, None),
            Some((least, most)) => (number(least)?, Some(number(most)?)),
        };
        self.0 = rest.strip_prefix('}')?;
        Some(range)
    }

    /// After `(`: a group opens, unless this only sets flags.
    fn opens_group(&mut self) -> Option<bool> {
        if self.eat("?P<") || self.eat("?<") {
            let (name, rest) = self.0.split_once('>')?;
            self.0 = rest;
            return (!name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')).then_some(true);
        }
        if !self.eat("?") {
            return Some(true);
        }
        let (flags, rest) = self.0.split_at(self.0.find([':', ')'])?);
        self.0 = rest;
        let known = !flags.ends_with('-') && flags.replacen('-', "", 1).chars().all(|flag| "imsU".contains(flag));
        known.then_some(self.next()? == ':')
    }

    /// After `[`.
    fn class(&mut self) -> Option<()> {
        self.eat("^");
        loop {
            if let Some((name, rest)) = self.0.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
                self.0 = rest;
                POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name)).then_some(())?;
            } else {
                self.class_range()?;
            }
            if self.eat("]") {
                return Some(());
            }
        }
    }

    fn class_range(&mut self) -> Option<()> {
        let low = match self.next()? {
            '\\' if self.named_class()? => return Some(()),
            '\\' => self.escape()?,
            low => low.into(),
        };
        if self.0.starts_with("-]") || !self.eat("-") {
            return Some(());
        }
        let high = if self.eat("\\") { self.escape()? } else { self.next()?.into() };
        (low <= high).then_some(())
    }

    /// After a backslash: takes `d`, `pL`, `p{Greek}` and the like, if one is next.
    fn named_class(&mut self) -> Option<bool> {
        if !(self.eat("p") || self.eat("P")) {
            return Some(["d", "D", "s", "S", "w", "W"].iter().any(|class| self.eat(class)));
        }
        let name = if self.eat("{") { self.until('}')? } else { self.next()?.to_string() };
        let name = name.strip_prefix('^').unwrap_or(&name);
        let is = |property| Regex::new(&format!(r"\p{{{property}={name}}}")).is_ok();
        (is("gc") || is("sc")).then_some(true)
    }

    /// After a backslash: the character that is meant.
    fn escape(&mut self) -> Option<u32> {
        let is_octal = |c: char| c.is_digit(8);
        match self.next()? {
            first @ '0'..='7' if first == '0' || self.0.starts_with(is_octal) => {
                let mut code = first.to_digit(8)?;
                for _ in 0..2 {
                    if self.0.starts_with(is_octal) {
                        code = code * 8 + self.next()?.to_digit(8)?;
                    }
                }
                Some(code)
            }
            'x' => {
                let digits =
                    if self.eat("{") { self.until('}')? } else { String::from_iter([self.next()?, self.next()?]) };
                u32::from_str_radix(&digits, 16)
                    .ok()
                    .filter(|code| !digits.starts_with('+') && *code <= char::MAX.into())
            }
            letter @ ('a' | 't' | 'n' | 'v' | 'f' | 'r') => {
                (7..).zip("abtnvfr".chars()).find(|(_, c)| *c == letter).map(|(code, _)| code)
            }
            other => (other.is_ascii() && !other.is_ascii_alphanumeric()).then_some(other.into()),
        }
    }

    fn until(&mut self, end: char) -> Option<String> {
        let (taken, rest) = self.0.split_once(end)?;
        self.0 = rest;
        Some(taken.to_owned())
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.0.chars();
        let next = chars.next();
        self.0 = chars.as_str();
        next
    }
}

#[cfg(test)]
mod tests {
    use super::compiles;

    #[test]
    fn go_accepts() {
        for pattern in [
            r"\Q(\E+",
            "a{",
            "a{,2}",
            "a{1000}",
            "[]a]",
            "[[a]",
            r"[\d-z]",
            r"\12",
            r"\<",
            "(?i)a*?",
            "(?P<n>a|)",
            r"\p{Greek}",
        ] {
            assert!(compiles(pattern), "{pattern}");
        }
    }

    #[test]
    fn go_rejects() {
        for pattern in [
            "*",
            "a**",
            "a{1001}",
            "(a{40}){40}",
            "a{3,2}",
            "(?=a)",
            "(?x)a",
            r"(a)\1",
            "[z-a]",
            "[[:nope:]]",
            r"\Z",
            "a)",
        ] {
            assert!(!compiles(pattern), "{pattern}");
        }
    }
}
