//! Whether the name of a setting, variable or flag says that its value is a secret.

use std::sync::LazyLock;

use regex::Regex;

/// A quick first test. Every key that [`is_secret_key`] accepts contains one of these.
static HINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix-u) pass | pwd | secret | credential | token | auth | jaas | headers | connection[\x20-~]?string | key
        | cookie | dsn | hmac | salt | pepper | psk | sas | [._-](?:pat|pw)\b",
    )
});

/// Matches the name of a secret, once it is in lower case with a dot between its words.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x-u) pass\.?w(?:or)?d | pass\.?phrase | secret | credential | authorization | token(?:\.|$) | tokens$
        | basic\.?auth | auth\.?param | jaas\.?config | http\.?headers | connection\.?string
        | (?:api|access|account|service|private|license|encryption|master|signing|shared)\.?key
        | (?:^|\.)(?:pass|pwd|cookie|dsn|hmac|salt|pepper|psk|sas)$ | \.(?:pat|pw)$ | azure\.sas\.",
    )
});

/// A name that ends in `key` is a secret's, unless one of these words comes just before. Those name the keys of records
/// and of maps.
const KEYS_OF_DATA: &str = "allocation annotation bucket business by cache composite condition correlation dedup deduplication \
    distribution duplicate entropy expressions fields foreign group grouping hash idempotency index items join label \
    lookup map match merge message missing natural object order ordering partition partitioning precombine primary \
    project public range record ref routing row selector sequence shard sharding sort sorting state surrogate tag \
    taint taints toleration tolerations topology unique upsert";

/// Together with the word `auth`, these describe where or as whom to log in. They are not credentials.
const ABOUT_A_LOGIN: [&str; 12] = [
    "audience", "domain", "host", "issuer", "port", "protocol", "realm", "region", "scheme", "scope", "user",
    "username",
];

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
/// Names that look like a secret's but are references to a Secret, a count, or flags that take no value.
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
    let words = to_dotted_words(key);
    let last = words.rsplit('.').next().unwrap_or_default();
    if ABOUT_A_SECRET.contains(&last) || REFERENCES.iter().any(|reference| words.contains(reference)) {
        return false;
    }
    SECRET.is_match(&words)
        || ends_in_a_secret_key(&words)
        || (has_the_word_auth(&words) && !ABOUT_A_LOGIN.contains(&last))
}

fn ends_in_a_secret_key(words: &str) -> bool {
    let Some(rest) = words.strip_suffix(".key").or_else(|| words.strip_suffix(".keys")) else { return false };
    let kind = rest.rsplit('.').next().unwrap_or(rest);
    !KEYS_OF_DATA.split(' ').any(|harmless| harmless == kind)
}

/// Matches `auth`, `oauth2` and `xauth`, but not `author`.
fn has_the_word_auth(words: &str) -> bool {
    words.split('.').any(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with("auth"))
}

/// Whether a secret key may be somewhere in `text`.
pub fn has_hint(text: &str) -> bool {
    HINT.is_match(text)
}

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Turns each of `DB_PASSWORD`, `--db-password` and `dbPassword` into `db.password`.
fn to_dotted_words(key: &str) -> String {
    let mut words = String::new();
    let mut previous = ' ';
    for c in key.chars() {
        if c.is_alphanumeric() {
            let opens_word = !previous.is_alphanumeric() || (previous.is_lowercase() && c.is_uppercase());
            if opens_word && !words.is_empty() {
                words.push('.');
            }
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
        let of_connectors = "encryption.key JWT_SIGNING_KEY STRIPE_KEY tls.key apiKeys REDIS_AUTH REGISTRY_AUTH_CONFIG NEO4J_AUTH \
            fs.s3a.server-side-encryption.key fs.azure.account.key.shop.blob.core.windows.net fs.oss.accessKeySecret \
            fs.azure.sas.state.shop.blob.core.windows.net fs.azure.account.oauth2.client.secret gs.auth.service.account.private.key \
            properties.ssl.keystore.key properties.sasl.jaas.config avro-confluent.basic-auth.user-info \
            pulsar.client.authParamMap aws.credentials.basic.secretkey metrics.reporter.dghttp.apikey SENTRY_DSN GITHUB_PAT DB_PW";
        for key in of_connectors.split(' ') {
            assert!(is_secret_key(key), "{key}");
        }
        let harmless = "key --group-by-key sink.partition.key PRIMARY_KEY topologyKey s3.entropy.key spec.tolerations.key key.format key.fields \
            matchExpressions.key valueFrom.configMapKeyRef.key hoodie.datasource.write.recordkey.field AUTHOR AUTH_URL \
            auth.type AUTH_SERVICE_HOST monkey security.kerberos.login.keytab";
        for key in harmless.split(' ') {
            assert!(!is_secret_key(key), "{key}");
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
