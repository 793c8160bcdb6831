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

/// The part of a pattern that is still to be read. Each method returns `None` where Go returns an error.
struct Reader<'p>(&'p str);

/// The repeats within one group. Nested counted repeats multiply, and Go limits the product.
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
        let mut group = Group::default();
        let mut outer = Vec::new();
        let mut after_repeat = false;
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
                first => {
                    self.rest_of_atom(first)?;
                    group.push(1);
                }
            }
        }
        outer.is_empty().then_some(())
    }

    /// Reads the rest of a character class or an escape that begins with `first`. Any other atom is complete already.
    fn rest_of_atom(&mut self, first: char) -> Option<()> {
        if first == '[' {
            return self.class();
        }
        if first == '\\' && !self.eat_any(&["A", "b", "B", "z"]) && !self.named_class()? {
            self.escape()?;
        }
        Some(())
    }

    /// Reads a repeat, if one is next, and returns its least and greatest count. A brace that begins no well-formed
    /// count is a literal.
    fn repeat(&mut self) -> Option<(u32, Option<u32>)> {
        if self.eat_any(&["*", "+", "?"]) {
            return Some((0, None));
        }
        let inside = self.0.strip_prefix('{')?;
        let (counts, rest) = inside.split_at(inside.find(|c: char| !c.is_ascii_digit() && c != ',')?);
        let range = match counts.split_once(',') {
            None => (repeat_count(counts)?, repeat_count(counts)),
            Some((least, "")) => (repeat_count(least)?, None),
            Some((least, most)) => (repeat_count(least)?, Some(repeat_count(most)?)),
        };
        self.0 = rest.strip_prefix('}')?;
        Some(range)
    }

    /// Reads what follows `(`, and returns whether a group opens. None does if this only sets flags.
    fn opens_group(&mut self) -> Option<bool> {
        if self.eat("?P<") || self.eat("?<") {
            let (name, rest) = self.0.split_once('>')?;
            self.0 = rest;
            let is_valid_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            return is_valid_name.then_some(true);
        }
        if !self.eat("?") {
            return Some(true);
        }
        let (flags, rest) = self.0.split_at(self.0.find([':', ')'])?);
        self.0 = rest;
        let are_known = !flags.ends_with('-') && flags.replacen('-', "", 1).chars().all(|flag| "imsU".contains(flag));
        if !are_known {
            return None;
        }
        Some(self.next()? == ':')
    }

    /// Reads a character class, after its `[`.
    fn class(&mut self) -> Option<()> {
        self.eat("^");
        loop {
            if let Some((name, rest)) = self.0.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
                self.0 = rest;
                if !POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name)) {
                    return None;
                }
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

    /// After a backslash, reads a class such as `d`, `pL` or `p{Greek}`. Returns whether one was next.
    fn named_class(&mut self) -> Option<bool> {
        if !(self.eat("p") || self.eat("P")) {
            return Some(self.eat_any(&["d", "D", "s", "S", "w", "W"]));
        }
        let name = if self.eat("{") { self.until('}')? } else { self.next()?.to_string() };
        let name = name.strip_prefix('^').unwrap_or(&name);
        let is_value_of = |property| Regex::new(&format!(r"\p{{{property}={name}}}")).is_ok();
        // Go knows Unicode's general categories and scripts.
        (is_value_of("gc") || is_value_of("sc")).then_some(true)
    }

    /// After a backslash, reads an escape and returns the code of the character that it means.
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
                let code = u32::from_str_radix(&digits, 16).ok()?;
                let is_valid = !digits.starts_with('+') && code <= char::MAX.into();
                is_valid.then_some(code)
            }
            'a' => Some(0x07),
            't' => Some(0x09),
            'n' => Some(0x0a),
            'v' => Some(0x0b),
            'f' => Some(0x0c),
            'r' => Some(0x0d),
            other => (other.is_ascii() && !other.is_ascii_alphanumeric()).then_some(other.into()),
        }
    }

    fn until(&mut self, end: char) -> Option<String> {
        let (taken, rest) = self.0.split_once(end)?;
        self.0 = rest;
        Some(taken.to_owned())
    }

    /// Skips `prefix` if it is next, and returns whether it was.
    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.0.strip_prefix(prefix) else { return false };
        self.0 = rest;
        true
    }

    fn eat_any(&mut self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.eat(prefix))
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.0.chars();
        let next = chars.next();
        self.0 = chars.as_str();
        next
    }
}

/// Go takes no leading zero in the count of a repeat.
fn repeat_count(digits: &str) -> Option<u32> {
    let has_leading_zero = digits != "0" && digits.starts_with('0');
    if digits.is_empty() || has_leading_zero || digits.contains(',') {
        return None;
    }
    Some(digits.parse().unwrap_or(u32::MAX))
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
