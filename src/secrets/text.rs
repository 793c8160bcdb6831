//! Finds secrets inside text.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

const SECRET_WORDS: &str = "passw(?:or)?d|passphrase|secret|token|credential|basic.?auth|auth.?params|authorization\
    |jaas.?config|http.?headers|connection.?string|(?:api|access|account|service|private|license).?key";

static SECRET_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(SECRET_WORDS));

static SECRET_IN_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let key = format!(r"(?:{SECRET_WORDS})[\w.-]*");
    let value = r#"\\"(?u:[^"])*\\"|"(?u:[^"])*"|'(?u:[^'])*'|(?:bearer |basic )?(?u:[^\s"'&;,])+"#;
    let openings = [
        format!(r#"{key}\\?["']? ?[=:] *"#),
        format!(r#"--[\w.-]*{key}(?: +|", ?)"#),
        // An environment variable, in JSON and in the operator's SpecChanged Event.
        format!(r#"{key}", ?"value": ?"#),
        r"env\.\d+\.value : ".to_owned(),
    ];
    let line_of_a_file = format!(r"(?m:^) *[\w.-]*{key}: +(?<line>(?u:[^\r\n])+)(?m:\r?\n)");
    let in_url = r"://[\w.%+-]*:(?<url>(?u:[^\s/@])+)@";
    pattern(&format!("{line_of_a_file}|{in_url}|(?:{})(?<old>{value})(?: -> (?<new>{value}))?", openings.join("|")))
});

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i-u){}", text.replace(".?", "[._-]?"))).expect("the pattern is valid")
}

pub fn is_secret_key(key: &str) -> bool {
    SECRET_KEY.is_match(key)
}

/// `text` with each secret replaced by its mask. Quotes stay, so that JSON and YAML still parse.
pub fn replace<'t>(text: &'t str, mask: &dyn Fn(&str) -> String) -> Cow<'t, str> {
    // The large pattern is slow to build, and most runs never need it.
    if !is_secret_key(text) && !text.contains('@') && !text.contains(".value : ") {
        return text.into();
    }
    SECRET_IN_TEXT.replace_all(text, |found: &Captures| {
        let whole = found.get_match();
        let mut replaced = whole.as_str().to_owned();
        for value in ["new", "old", "url", "line"].into_iter().filter_map(|name| found.name(name)) {
            let is_quote = |c| ['"', '\'', '\\'].contains(&c);
            let unopened = value.as_str().trim_start_matches(is_quote);
            let secret = unopened.trim_end_matches(is_quote);
            let start = value.end() - unopened.len() - whole.start();
            replaced.replace_range(start..start + secret.len(), &mask(secret));
        }
        replaced
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_way_of_writing_a_secret_and_nothing_else() {
        let texts = [
            r#"bad {"s3.secret-key":"@","x":1}"#,
            r#"{\"token\":\"@\"}"#,
            "Diff: [s3.access-key : @ -> @, image : a -> b, containers.0.env.1.value : @ -> @, x : 1 -> 2]",
            "slots: 2\r\nsasl.jaas.config: @\r\nport: 1\n",
            r#"run --db-password @ ["--token","@"] {"name":"API_KEY","value":"@"}"#,
            r#"secret "db" not found at http://host:8081/x?password=@&user=app"#,
        ];
        for text in texts {
            assert_eq!(replace(&text.replace('@', "hunter2é"), &|_| "@".to_owned()), text);
        }
        assert_eq!(replace("pg://app:hunter2@db", &|_| "***".to_owned()), "pg://app:***@db");
    }
}
