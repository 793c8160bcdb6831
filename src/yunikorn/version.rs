//! The releases of the scheduler, with a name for each one in which its behaviour changed.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;

/// A release of YuniKorn, 1.2.0 or later. Earlier ones read a mounted file, not these ConfigMaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    major: u32,
    minor: u32,
    patch: u32,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum VersionError {
    #[error("expected a release such as 1.7.0")]
    Malformed,
    #[error("releases before 1.2.0 read their configuration differently and are not supported")]
    TooOld,
}

impl Version {
    const V1_2: Self = Self::minor(2);
    pub const V1_3: Self = Self::minor(3);
    pub const V1_4: Self = Self::minor(4);
    pub const V1_5: Self = Self::minor(5);
    pub const V1_6: Self = Self::minor(6);
    pub const V1_8: Self = Self::minor(8);
    pub const V1_9: Self = Self::minor(9);
    pub const V1_10: Self = Self::minor(10);
    /// The newest release against whose code the model was checked.
    pub const CURRENT: Self = Self::V1_9;

    const fn minor(minor: u32) -> Self {
        Self { major: 1, minor, patch: 0 }
    }

    /// Reads tags such as `scheduler-1.7.0`, `scheduler-plugin-arm64-1.6.3` and `v1.5.2-corp.1`.
    pub fn of_image(image: &str) -> Result<Self, VersionError> {
        static RELEASE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?:^|[-_])v?([0-9]+\.[0-9]+\.[0-9]+)").expect("a valid pattern"));
        let named = image.split_once('@').map_or(image, |(named, _digest)| named);
        let (_, tag) = named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).ok_or(VersionError::Malformed)?;
        match RELEASE.captures(tag).ok_or(VersionError::Malformed)?[1].parse()? {
            version @ Self { major: 1, .. } => Ok(version),
            _ => Err(VersionError::Malformed), // a date or a build number
        }
    }

    /// YUNIKORN-3410: a reload that removes a running partition never returns.
    pub fn deadlocks_on_removed_partition(self) -> bool {
        self >= Self::V1_5
    }
}

impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        let release = text.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
        let numbers: Result<Vec<u32>, _> = release.split('.').map(str::parse).collect();
        let version = match *numbers.map_err(|_| VersionError::Malformed)?.as_slice() {
            [0, 0, 0] => return Err(VersionError::Malformed), // what a build from git calls itself
            [major, minor] => Self { major, minor, patch: 0 },
            [major, minor, patch] => Self { major, minor, patch },
            _ => return Err(VersionError::Malformed),
        };
        if version < Self::V1_2 { Err(VersionError::TooOld) } else { Ok(version) }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn image_tags_name_the_release() {
        for (image, wanted) in [
            ("apache/yunikorn:scheduler-1.7.0", Ok("1.7.0")),
            ("apache/yunikorn:scheduler-plugin-arm64-1.6.3", Ok("1.6.3")),
            ("registry.example:5000/yunikorn:v1.10.2-corp.1@sha256:0123", Ok("1.10.2")),
            ("apache/yunikorn:scheduler-1.1.0", Err(VersionError::TooOld)),
            ("apache/yunikorn:scheduler-latest", Err(VersionError::Malformed)),
            ("apache/yunikorn:scheduler-2025.01.31", Err(VersionError::Malformed)),
            ("registry.example:5000/yunikorn-1.7.0", Err(VersionError::Malformed)),
            ("apache/yunikorn@sha256:1.7.0", Err(VersionError::Malformed)),
        ] {
            assert_eq!(Version::of_image(image).map(|v| v.to_string()), wanted.map(String::from), "{image}");
        }
    }

    #[test]
    fn releases_order_by_number() {
        assert!("1.10".parse::<Version>().unwrap() > "v1.9.3".parse().unwrap());
        assert_eq!("0.0.0".parse::<Version>(), Err(VersionError::Malformed));
    }
}
