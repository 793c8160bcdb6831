//! Amounts as the scheduler counts them: `vcore` in thousandths, and `memory` in bytes.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub const VCORE: &str = "vcore";
pub const MEMORY: &str = "memory";

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Resources(BTreeMap<String, i64>);

impl Resources {
    pub fn get(&self, kind: &str) -> Option<i64> {
        self.0.get(kind).copied()
    }

    pub fn kinds(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The amounts that are over their bounds. A kind without a bound is unlimited.
    pub fn over(&self, bounds: &Self) -> Self {
        self.amounts().filter(|(kind, amount)| bounds.get(kind).is_some_and(|bound| *amount > bound)).collect()
    }

    /// The bounds that are tighter than those of `earlier`, or new.
    pub fn tighter_than(&self, earlier: &Self) -> Self {
        self.amounts().filter(|(kind, bound)| earlier.get(kind).is_none_or(|before| *bound < before)).collect()
    }

    /// Its amounts of the kinds that `other` names.
    pub fn of_kinds_in(&self, other: &Self) -> Self {
        other.kinds().map(|kind| (kind, self.get(kind).unwrap_or_default())).collect()
    }

    /// What these bounds leave once `used` is taken.
    pub fn less(&self, used: &Self) -> Self {
        let left = |kind, bound: i64| bound.saturating_sub(used.get(kind).unwrap_or_default()).max(0);
        self.amounts().map(|(kind, bound)| (kind, left(kind, bound))).collect()
    }

    /// Parses a map as Go prints it in Events, such as `map[memory:1024 vcore:500]`.
    pub fn from_go(text: &str) -> Option<Self> {
        let (pairs, _) = text.strip_prefix("map[")?.split_once(']')?;
        let mut amounts = Vec::new();
        for pair in pairs.split_whitespace() {
            let (kind, amount) = pair.rsplit_once(':')?;
            amounts.push((kind, amount.parse().ok()?));
        }
        Some(amounts.into_iter().collect())
    }

    pub fn amounts(&self) -> impl Iterator<Item = (&str, i64)> {
        self.0.iter().map(|(kind, amount)| (kind.as_str(), *amount))
    }
}

/// Adds up the amounts of each kind.
impl<'k> FromIterator<(&'k str, i64)> for Resources {
    fn from_iter<I: IntoIterator<Item = (&'k str, i64)>>(amounts: I) -> Self {
        let mut sums = BTreeMap::<_, i64>::new();
        for (kind, amount) in amounts {
            let sum = sums.entry(kind.to_owned()).or_default();
            *sum = sum.saturating_add(amount);
        }
        Self(sums)
    }
}

impl fmt::Display for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amounts = self.amounts().map(|(kind, amount)| format!("{} {kind}", spelled(kind, amount)));
        f.write_str(&crate::base::words::joined(amounts))
    }
}

/// An amount as a config would spell it.
pub fn spelled(kind: &str, amount: i64) -> String {
    if kind == VCORE {
        return if amount % 1000 == 0 { (amount / 1000).to_string() } else { format!("{amount}m") };
    }
    for unit in ["Ti", "Gi", "Mi", "T", "G", "M"] {
        if let Some(scale) = scale(unit)
            && amount > 0
            && amount % scale == 0
        {
            return format!("{}{unit}", amount / scale);
        }
    }
    amount.to_string()
}

/// What a unit multiplies by.
pub fn scale(unit: &str) -> Option<i64> {
    Some(match unit {
        "" => 1,
        "k" => 10_i64.pow(3),
        "M" => 10_i64.pow(6),
        "G" => 10_i64.pow(9),
        "T" => 10_i64.pow(12),
        "P" => 10_i64.pow(15),
        "E" => 10_i64.pow(18),
        "Ki" => 1 << 10,
        "Mi" => 1 << 20,
        "Gi" => 1 << 30,
        "Ti" => 1 << 40,
        "Pi" => 1 << 50,
        "Ei" => 1 << 60,
        _ => return None,
    })
}
