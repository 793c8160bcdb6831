//! Amounts of resources. They look like Kubernetes quantities, but have no fractions and only `vcore` has thousandths.

use std::collections::BTreeMap;
use std::fmt;

use super::problem::{Reporter, quote, shorten};
use super::schema::Strings;
use crate::yunikorn::resources::{Resources, VCORE, scale, spelled};

#[derive(Clone, Default)]
pub(super) struct Amounts<'t>(BTreeMap<&'t str, Amount<'t>>);

#[derive(Clone, Copy)]
pub(super) struct Amount<'t> {
    value: i64,
    kind: &'t str,
    /// The amount as the config spells it. A sum has no spelling.
    written: Option<&'t str>,
    pub line: u32,
}

impl<'t> Amounts<'t> {
    /// Reports the quantities that do not parse, and leaves them out.
    pub fn parse(written: Option<&Strings<'t>>, field: &str, reporter: &mut Reporter<'_>) -> Self {
        let mut amounts = BTreeMap::new();
        for &(kind, text) in written.iter().flat_map(|map| &map.0) {
            match quantity(text.value, kind == VCORE) {
                Ok(value) => {
                    amounts.insert(kind, Amount { value, kind, written: Some(text.value), line: text.line });
                }
                Err(why) => {
                    reporter.report(text.line, format!("{field} {} is {}, {why}", shorten(kind), quote(text.value)));
                }
            }
        }
        Self(amounts)
    }

    pub fn resources(&self) -> Resources {
        self.0.values().map(|amount| (amount.kind, amount.value)).collect()
    }

    pub fn is_zero(&self) -> bool {
        self.0.values().all(|amount| amount.value == 0)
    }

    /// The first amount that exceeds its bound, and that bound. A kind without a bound is unlimited.
    pub fn exceeding(&self, bounds: &Self) -> Option<(Amount<'t>, Amount<'t>)> {
        for amount in self.0.values() {
            if let Some(bound) = bounds.0.get(amount.kind)
                && amount.value > bound.value
            {
                return Some((*amount, *bound));
            }
        }
        None
    }

    /// An amount above zero of a kind that `other` does not name.
    pub fn missing_from(&self, other: &Self) -> Option<Amount<'t>> {
        self.0.values().find(|amount| amount.value > 0 && !other.0.contains_key(amount.kind)).copied()
    }

    /// Lowers each amount to its bound, and adds the bounds of the kinds that it lacks.
    pub fn tighten(&mut self, bounds: &Self) {
        for bound in bounds.0.values() {
            let amount = self.0.entry(bound.kind).or_insert(*bound);
            if bound.value < amount.value {
                *amount = *bound;
            }
        }
    }

    pub fn add(&mut self, other: &Self) {
        for more in other.0.values() {
            let sum = match self.0.get(more.kind) {
                Some(earlier) => Amount { value: earlier.value.saturating_add(more.value), written: None, ..*more },
                None => *more,
            };
            self.0.insert(more.kind, sum);
        }
    }
}

impl fmt::Display for Amount<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amount = self.written.map_or_else(|| spelled(self.kind, self.value), |text| shorten(text.trim()));
        write!(f, "{} {amount}", shorten(self.kind))
    }
}

/// Parses an amount. An error completes a sentence that has just quoted the text.
fn quantity(text: &str, in_thousandths: bool) -> Result<i64, &'static str> {
    let text = text.trim();
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    if in_thousandths && unit.starts_with('.') {
        return Err("which is not a whole number; half a core is 500m");
    }
    if digits.is_empty() || unit.starts_with('.') {
        return Err("which is not a whole number with an optional unit");
    }
    let (unit_scale, base_scale) = match unit.trim_start_matches(|c: char| c.is_ascii_whitespace()) {
        "m" if in_thousandths => (1, 1),
        "m" => return Err("but only vcore takes the unit m"),
        unit => {
            let scale = scale(unit).ok_or("but the units are k, M, G, T, P, E, Ki, Mi, Gi, Ti, Pi and Ei")?;
            (scale, if in_thousandths { 1000 } else { 1 })
        }
    };
    let amount = digits.parse::<i64>().ok().and_then(|number| number.checked_mul(unit_scale)?.checked_mul(base_scale));
    amount.ok_or("which does not fit in 64 bits")
}
