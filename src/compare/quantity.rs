//! Kubernetes quantities, such as `500m`, `1.5Gi` and `2e3`.

use std::str::FromStr;

/// An exact amount. Two quantities are equal when their amounts are, however they were spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quantity {
    /// Never ends in a zero digit, so that each amount has one representation.
    significand: i128,
    power_of_ten: i64,
}

/// The text does not follow the quantity grammar, or has more digits than any real amount (38).
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a quantity")]
pub struct NotAQuantity;

impl Quantity {
    pub fn approximate(self) -> f64 {
        format!("{}e{}", self.significand, self.power_of_ten).parse().unwrap_or_default()
    }

    fn new(mut significand: i128, mut power_of_ten: i64) -> Self {
        if significand == 0 {
            power_of_ten = 0;
        }
        while significand != 0 && significand % 10 == 0 {
            significand /= 10;
            power_of_ten += 1;
        }
        Self { significand, power_of_ten }
    }

    /// Rounded away from zero to thousandths, as the server stores a request or a limit.
    #[must_use]
    pub fn rounded_up(self) -> Self {
        let Ok(extra_decimals @ 1..) = u32::try_from(-3 - self.power_of_ten) else { return self };
        let thousandths = 10_i128.checked_pow(extra_decimals).map_or(0, |unit| self.significand / unit);
        Self::new(thousandths + self.significand.signum(), -3)
    }
}

impl FromStr for Quantity {
    type Err = NotAQuantity;

    fn from_str(text: &str) -> Result<Self, NotAQuantity> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let number_length = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(number_length);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: i128 = [whole, fraction].concat().parse().map_err(|_| NotAQuantity)?;
        let decimals = i32::try_from(fraction.len()).map_err(|_| NotAQuantity)?;
        let (factor, power_of_ten) = scale(suffix).ok_or(NotAQuantity)?;
        let sign = if text.starts_with('-') { -1 } else { 1 };
        let significand = digits.checked_mul(sign * factor).ok_or(NotAQuantity)?;
        Ok(Self::new(significand, i64::from(power_of_ten) - i64::from(decimals)))
    }
}

/// What a suffix multiplies by: a factor and a power of ten.
fn scale(suffix: &str) -> Option<(i128, i32)> {
    Some(match suffix {
        "n" => (1, -9),
        "u" => (1, -6),
        "m" => (1, -3),
        "" => (1, 0),
        "k" => (1, 3),
        "M" => (1, 6),
        "G" => (1, 9),
        "T" => (1, 12),
        "P" => (1, 15),
        "E" => (1, 18),
        "Ki" => (1 << 10, 0),
        "Mi" => (1 << 20, 0),
        "Gi" => (1 << 30, 0),
        "Ti" => (1 << 40, 0),
        "Pi" => (1 << 50, 0),
        "Ei" => (1 << 60, 0),
        _ => (1, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn amount(text: &str) -> Quantity {
        text.parse().expect(text)
    }

    #[test]
    fn spellings_of_one_amount_are_equal() {
        for (one, other) in [
            ("1000m", "1"),
            ("0.5", "500m"),
            (".5", "+0.50"),
            ("1.", "1"),
            ("1Gi", "1073741824"),
            ("1.5Gi", "1536Mi"),
            ("0.1Ki", "102400m"),
            ("1e3", "1k"),
            ("1E-3", "1000000n"),
            ("1E", "1e18"),
            ("8Ei", "9223372036854775808"),
            ("-0", "0Mi"),
        ] {
            assert_eq!(amount(one), amount(other), "{one} and {other}");
        }
    }

    #[test]
    fn close_amounts_differ() {
        for (one, other) in [("1G", "1Gi"), ("1m", "1M"), ("-1", "1"), ("9007199254740993", "9007199254740992")] {
            assert_ne!(amount(one), amount(other), "{one} and {other}");
        }
    }

    #[test]
    fn amounts_finer_than_thousandths_round_up() {
        for (fine, stored) in [("0.1m", "1m"), ("1.0001", "1001m"), ("-1.5m", "-2m"), ("1e-99", "1m"), ("2m", "2m")] {
            assert_eq!(amount(fine).rounded_up(), amount(stored), "{fine}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        let too_long = "9".repeat(40);
        for text in ["", ".", "Mi", "1K", "1gi", "1GB", "1 Gi", "1.2.3", "--1", "1e", "1e1.5", "1é", &too_long] {
            assert_eq!(text.parse::<Quantity>(), Err(NotAQuantity), "{text}");
        }
    }
}
