//! Finds secrets inside text: by their own shape, or by the key in front of them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::assignment::{line_or_block, quoted, values_after};
use super::key::{has_hint, is_secret_key, pattern};

/// Secrets that can be recognised without a key. Each group that matches is a secret.
static BY_SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x-u)
          -----BEGIN[A-Z\x20]*PRIVATE\x20KEY[A-Z\x20]*----- (?:\s|\\n)* ((?su:.)+?) (?:\s|\\n)* (?:-----END|\z)
        # A password in a URL may hold anything but a space. Digits and a slash are a port.
        | ://(?u:[^\s:/"'])*: ((?:\d*(?u:[^\s\d/"']) (?u:[^\s"'])* | \d+)) @
        | https?:// ([\w.%~+-]{16,}) @
        | [?&] (?i:sig|signature|x-amz-signature|x-goog-signature|key|auth|code) = ((?u:[^\s"'&\\\#])+)
        | jdbc:oracle:\w+:[\w$\#]+/ ((?u:[^\s"'])+) @
        | \w: ((?u:[^\s"'])+) @(?:tcp|unix)\(
        | \bcurl\x20 (?u:[^\n])*? (?:-u|--user) [\x20=] ["']? [\w.@-]+: ((?u:[^\s"'\\])+)
        | \bmysql\w*\x20 (?:(?u:[^\n])*?\x20)? -p ((?u:[^\s"'\\])+)
        | hooks\.slack\.com/services/ ([\w/]+)
        | \bBearer\x20 ([\w.~+/=-]{8,})
        | \b(?i:authorization)["']?[:=]\x20?["']?Basic\x20 ([\w+/=]{8,})
        # Tokens whose issuers give them a prefix, and signed web tokens.
        | \b( (?:AKIA|ASIA) [A-Z0-9]{16}\b
            | (?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|ya29\.|[sr]k_live_|sk-(?:ant|proj)-|hvs\.|AGE-SECRET-KEY-) [\w.-]{16,}
            | eyJ [\w-]{8,} \.eyJ [\w-]{8,} \. [\w-]{8,} )
        # The operator's SpecChanged Event does not say which variable has changed.
        | env\.\d+\.value\x20:\x20 ((?u:\S)+) \x20->\x20 ((?u:[^\s,\]])+)"#,
    )
});

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)[\w.$-]+"));

static YAML_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)^([ -]*)([\w.-]+):(?: +|\s*$)"));

/// Where the secrets are, in no order and perhaps overlapping. Quotes are left out, so that JSON and YAML still parse.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    // The patterns are slow to build, and most runs never need them.
    if has_shape_hint(text) {
        for shape in BY_SHAPE.captures_iter(text) {
            found.extend(shape.iter().skip(1).flatten().map(|secret| secret.range()));
        }
    }
    if has_hint(text) {
        let keys = WORD.find_iter(text).filter(|word| is_secret_key(word.as_str()));
        let mut scanned_to = 0;
        for key in keys {
            // A key inside the previous value is skipped, so that no value is scanned twice.
            if key.start() < scanned_to {
                continue;
            }
            let values = values_after(text, key.range());
            if let Some(last) = values.last() {
                scanned_to = last.end;
            }
            found.extend(values);
        }
    }
    if text.contains('\n') && text.contains(':') {
        found.extend(nested_yaml(text));
    }
    found.retain(|secret| !secret.is_empty());
    found
}

pub fn may_hold_a_secret(text: &str) -> bool {
    has_hint(text) || has_shape_hint(text)
}

/// A quick first test, which is true wherever [`BY_SHAPE`] matches.
fn has_shape_hint(text: &str) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x-u) PRIVATE\x20KEY | hooks\.slack | Bearer\x20 | Basic\x20 | \.value\x20: | jdbc:oracle: | @tcp | @unix | curl\x20 | mysql
            | A[KS]IA | gh[pousr]_ | github_pat_ | glpat- | xox | AIza | ya29 | k_live_ | sk-ant | sk-proj | hvs\. | AGE-SECRET | \.eyJ",
        )
    });
    (text.contains("://") && memchr::memchr3(b'@', b'?', b'&', text.as_bytes()).is_some()) || WORDS.is_match(text)
}

/// `text` with each of `secrets` replaced by its mask.
pub fn replace<'t>(text: &'t str, mut secrets: Vec<Range<usize>>, mask: &dyn Fn(&str) -> String) -> Cow<'t, str> {
    if secrets.is_empty() {
        return text.into();
    }
    secrets.sort_by_key(|secret| secret.start);
    secrets.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    let mut masked = String::new();
    let mut copied = 0;
    for secret in secrets {
        masked.push_str(&text[copied..secret.start]);
        copied = secret.end;
        masked.push_str(&mask(&text[secret]));
    }
    (masked + &text[copied..]).into()
}

/// Values whose key is a secret's only together with the keys above it, as with `key: x` indented under `access:`.
fn nested_yaml(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    // The keys that lead to the current line, each with its indentation.
    let mut keys: Vec<(usize, &str)> = Vec::new();
    let mut next_line_start = 0;
    for line in text.split_inclusive('\n') {
        let line_start = next_line_start;
        next_line_start += line.len();
        let Some(parts) = YAML_LINE.captures(line) else { continue };
        let (opening, [indent, key]) = parts.extract();
        keys.truncate(keys.partition_point(|(depth, _)| *depth < indent.len()));
        keys.push((indent.len(), key));

        let is_nested = keys.len() > 1;
        let has_value = opening.len() < line.len();
        let is_inside_a_secret = found.last().is_some_and(|secret| secret.end > line_start);
        if !is_nested || !has_value || is_inside_a_secret {
            continue;
        }
        let innermost: Vec<_> = keys[keys.len().saturating_sub(3)..].iter().map(|(_, key)| *key).collect();
        if is_secret_key(&innermost.join(".")) {
            let value_start = line_start + opening.len();
            found.push(quoted(text, value_start).unwrap_or_else(|| line_or_block(text, value_start)));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(text: &str) -> String {
        replace(text, find(text), &|_| "§".to_owned()).into_owned()
    }

    #[test]
    fn finds_each_way_of_writing_a_secret() {
        let shapes = [
            (r#"bad {"s3.secret-key":"§","x":1}"#, r#"a \" b"#),
            (r#"{\"token\":\"§\"}"#, "a b"),
            ("Diff: [s3.access-key : § -> §, image : a -> b, containers.0.env.1.value : § -> §, x : 1 -> 2]", "aé"),
            ("slots: 2\r\nsasl.jaas.config: §\r\nport: 1\n", r#"Mod required user_a="b";"#),
            (r#"run --db-password § -pwd § ["--token","§"] [--pass, §] {"name":"API_KEY","value":"§"}"#, "a,b&c"),
            ("at http://host:8081/x?password=§&user=app and jdbc:mssql://db;pwd=§;user=app", "a/b"),
            ("s3://AKIA:§@bucket/x and https://me@corp.example:§@repo.example/x", "a/b@c"),
            (
                "https://§@git.example/x https://b.example/o?X-Amz-Signature=§&v=1 https://c.example?sig=§",
                "0123456789abcdef",
            ),
            ("jdbc:oracle:thin:scott/§@db and bob:§@tcp(db:3306)/x", "a/b"),
            ("curl -s -u bob:§ db; mysql -h db -p§ shop", "a:b"),
            ("jdbc:sqlserver://db;password=§;user=app", "{a;b}};c}"),
            ("java -Ddb.password=§ -Xmx1g --password;§", "a&b;c"),
            ("WITH ('password'  = '§', 'user' = 'app')", "a b"),
            ("appender.db.password   = §\ndb.password: §\nuser: app", "a b"),
            ("db:\n  password: |\n    §\n  user: app\n", "a\n    b"),
            ("env:\n- name: DB_PASSWORD\n  value: §\n- name: A\n  value: b\ns3:\n  access:\n    key: §\n", "a b"),
            ("<name>fs.s3a.secret.key</name> <value>§</value><password>§</password>", "a b"),
            (r#"curl -H "Authorization: §" -H 'X-Api-Key: §' sent Bearer §"#, "0123456789"),
            ("-----BEGIN RSA PRIVATE KEY-----\n§\n-----END RSA PRIVATE KEY-----", "MIIE\nabc="),
            ("user:app,secret:§ and env:prod,secret:§", "a,b"),
            ("the message was cut: password=\"§", "a b"),
        ];
        for (shape, secret) in shapes {
            assert_eq!(masked(&shape.replace('§', secret)), shape);
        }
    }

    #[test]
    fn leaves_names_alone() {
        for text in [
            "card-authorization:2.4.1 is not running",
            "Failed to pull registry.example.com:5000/card-authorization:blue@sha256:0123",
            "flinkdeployment/token-service: it was deleted",
            "kubectl bluegreen repair secret-santa -n auth; --show-secrets prints it",
            r#"MountVolume.SetUp failed for volume "db-secret" : secret "db" not found"#,
            "org.example.InvalidTokenException: it has expired",
            "abfss://container@account.dfs.example/x http://host:8081/users?mail=a@b.example",
            "valueFrom:\n  secretKeyRef:\n    name: db\n    key: login\n",
            "kubernetes.env.secretKeyRef: env:DB_PASSWORD,secret:db-secret,key:password;env:B,secret:b,key:token",
        ] {
            assert_eq!(masked(text), text);
        }
    }

    proptest::proptest! {
        #[test]
        fn any_text_can_be_masked(text in r#"(password|token|-|:|=| |\n|"|\\|é|\||>|<|://|@| -> |value|,){0,24}"#) {
            assert!(find(&text).into_iter().all(|secret| text.get(secret).is_some()));
            masked(&text);
        }
    }
}
