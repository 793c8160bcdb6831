//! Whether the name of a setting, variable or flag says that its value is a secret.

use std::sync::LazyLock;

use regex::Regex;

/// Quick to test, and in every key that [`SECRET`] matches.
static HINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "(?i-u)pass|pwd|secret|credential|token|auth|jaas|headers|connection[ -~]?string\
         |(?:api|access|account|service|private|license)[ -~]?key",
    )
});

/// For a key in lower case, with a dot between its words.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x-u) pass\.?w(?:or)?d | pass\.?phrase | secret | credential | authorization | token(?:\.|$) | tokens$
        | basic\.?auth | auth\.?params | jaas\.?config | http\.?headers | connection\.?string
        | (?:api|access|account|service|private|license)\.?key | (?:^|\.)(?:pass|pwd)$",
    )
});

/// A key that ends in one of these says where a secret is or how it is used, not what it is.
const ABOUT_A_SECRET: [&str; 24] = [
    "class",
    "dir",
    "enabled",
    "endpoint",
    "error",
    "exception",
    "file",
    "image",
    "interval",
    "location",
    "mechanism",
    "method",
    "mode",
    "name",
    "namespace",
    "path",
    "provider",
    "providers",
    "ref",
    "source",
    "timeout",
    "type",
    "uri",
    "url",
];
/// References to a Secret, a count, and flags that take no value.
const REFERENCES: [&str; 8] = [
    "secret.key.ref",
    "secret.ref",
    "image.pull.secrets",
    "account.token.audience",
    "kubernetes.secrets",
    "max.tokens",
    "no.password",
    "show.secrets",
];

pub fn is_secret_key(key: &str) -> bool {
    if !has_hint(key) {
        return false;
    }
    let words = dotted(key);
    let last = words.rsplit('.').next().unwrap_or_default();
    SECRET.is_match(&words) && !ABOUT_A_SECRET.contains(&last) && !REFERENCES.iter().any(|it| words.contains(it))
}

/// Whether a secret key may be somewhere in `text`.
pub fn has_hint(text: &str) -> bool {
    HINT.is_match(text)
}

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// `DB_PASSWORD`, `--db-password` and `dbPassword` as `db.password`.
fn dotted(key: &str) -> String {
    let (mut words, mut previous) = (String::new(), ' ');
    for c in key.chars() {
        let opens_word = !previous.is_alphanumeric() || (previous.is_lowercase() && c.is_uppercase());
        if c.is_alphanumeric() {
            words.extend((opens_word && !words.is_empty()).then_some('.'));
            words.push(c.to_ascii_lowercase());
        }
        previous = c;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_judged_by_its_words() {
        for key in ["DB_PASS", "dbPwd", "--db-password", "s3.secret-key", "s3.access.key", "PGPASSWORD", "authToken"] {
            assert!(is_secret_key(key), "{key}");
        }
        for key in [
            "bypass",
            "pass.through",
            "tokenizer",
            "DB_PASSWORD_FILE",
            "aws.credentials.provider",
            "secretName",
            "MAX_TOKENS",
            "--no-password",
            "kubernetes.secrets",
        ] {
            assert!(!is_secret_key(key), "{key}");
        }
    }
}
