//! Operator versions, and the releases between which the Blue/Green controller differs.

use std::fmt;
use std::str::FromStr;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Release {
    /// Builds from before the fix for FLINK-38517, which were never released.
    #[strum(to_string = "a build before 1.14")]
    Unreleased,
    #[strum(to_string = "1.14")]
    V1_14,
    #[strum(to_string = "1.15")]
    V1_15,
    #[strum(to_string = "1.16")]
    V1_16,
}

#[derive(Debug, Clone)]
pub struct Version {
    text: String,
    number: (u32, u32),
}

impl Version {
    /// The release whose behaviour is modelled for this version.
    pub fn release(&self) -> Release {
        match self.number {
            (0, _) | (1, ..14) => Release::Unreleased,
            (1, 14) => Release::V1_14,
            (1, 15) => Release::V1_15,
            _ => Release::V1_16,
        }
    }

    /// Whether it is older than 1.`minor`.
    pub fn is_before(&self, minor: u32) -> bool {
        self.number < (1, minor)
    }

    pub fn is_newer_than_known(&self) -> bool {
        self.number > (1, 16)
    }

    /// The version that an image's tag or a chart's label names, if it plainly names one.
    pub fn from_tag(tag: &str) -> Option<Self> {
        // Released charts pin the image by its commit.
        let tag = match tag {
            "f504138" => "1.14.0",
            "79d730b" => "1.15.0",
            other => other,
        };
        let version: Self = tag.parse().ok()?;
        let is_release = version.number.0 == 1 && tag.contains('.') && !tag.contains("SNAPSHOT");
        if is_release { Some(version) } else { None }
    }
}

impl FromStr for Version {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.trim_start_matches('v').split(['.', '-', '+', '_']).map(str::parse);
        let number = match (text, parts.next(), parts.next()) {
            ("main", ..) => (1, 16),
            ("pre" | "pre-38517-fix", ..) => (1, 13),
            (_, Some(Ok(major)), Some(Ok(minor))) => (major, minor),
            _ => return Err("expected a version such as 1.15.0, or \"main\", or \"pre\" for a build before 1.14"),
        };
        Ok(Self { text: text.to_owned(), number })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_name_a_release_only_when_they_plainly_do() {
        let release = |tag| Version::from_tag(tag).map(|version| version.release());
        assert_eq!(
            ["1.14.0", "v1.15.2-corp", "79d730b", "1.17.0"].map(release),
            [Release::V1_14, Release::V1_15, Release::V1_15, Release::V1_16].map(Some)
        );
        assert_eq!(["latest", "main", "1.14-SNAPSHOT", "2024.11.3", "abc1234"].map(release), [None; 5]);
    }
}
