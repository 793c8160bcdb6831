//! Finds secrets inside text: by their own shape, or by the key in front of them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::key::{has_hint, is_secret_key, pattern};

/// Secrets that need no key. Whichever group matches is one.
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

/// What may stand between a key and its value.
static JOINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x-u) ^(?:
          (?<tag> </name> \s* <value> | > )
        | (?<pair> \\?["']? (?: ,\s* | [\x20\r]*\n\s* ) \\?["']? value \\?["']? \x20* [:=] \x20* )
        | (?<quote> \\?["'] )? (?<gap> [\x20\t]* ) (?: (?<equals> =>? ) | (?<colon> : ) ) (?<space> [\x20\t]* )
        | (?<flag> \\?["']? (?: , \s* | ; | [\x20\r]*\n \s* - \x20+ | \x20+ ) ) )"#,
    )
});

static YAML_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)^([ -]*)([\w.-]+):(?: +|\s*$)"));
static IMAGE_TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)^(?:v?\d+(?:\.\d|\b)|latest\b|[0-9a-f]{7,40}\b)"));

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
        let mut covered = 0;
        for key in keys {
            // A key within a value would have us scan that value again.
            if key.start() >= covered {
                let values = values_after(text, key.range());
                covered = values.last().map_or(covered, |value| value.end);
                found.extend(values);
            }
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

/// Quick to test, and true wherever [`BY_SHAPE`] matches.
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
        kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
        overlaps
    });
    let (mut masked, mut copied) = (String::new(), 0);
    for secret in secrets {
        masked.push_str(&text[copied..secret.start]);
        copied = secret.end;
        masked.push_str(&mask(&text[secret]));
    }
    (masked + &text[copied..]).into()
}

/// The value that follows a secret key, and in `KEY : OLD -> NEW` the second one.
fn values_after(text: &str, key: Range<usize>) -> Vec<Range<usize>> {
    let Some(joint) = JOINT.captures(&text[key.end..]) else { return Vec::new() };
    let has = |name| joint.name(name).is_some_and(|part| !part.is_empty());
    let (name, before, start) = (&text[key.clone()], &text[..key.start], key.end + joint[0].len());
    let (previous, rest) = (before.chars().next_back(), &text[start..]);
    let indent = before.len() - before.trim_end_matches([' ', '\t', '-']).len();
    let opens_line = before[..before.len() - indent].chars().next_back().is_none_or(|c| c == '\n');
    let is_no_value = (has("tag") && !matches!(previous, Some('<' | '>')))
        || (has("flag") && (!name.starts_with('-') || rest.starts_with('-')))
        || (has("colon") && is_name_before_colon(name, previous, &joint, rest))
        || names_a_kubernetes_secret(before, &text[key.start..]);
    if is_no_value {
        return Vec::new();
    }
    let until = |ends: &[char]| start..start + rest.find(ends).unwrap_or(rest.len());
    let value = match (quoted(text, start), previous) {
        _ if has("tag") => until(&['<']),
        (Some(value), _) => value,
        // In the address of a database, braces quote a value that holds a semicolon.
        _ if has("equals") && previous == Some(';') && rest.starts_with('{') => in_braces(text, start),
        _ if has("pair") && joint[0].contains('\n') => line_or_block(text, start),
        (_, Some('?' | '&')) => until(&['&', '#', ' ', '"', '\'', '\\', '\n']),
        (_, Some(';')) => until(&[';', '"', '\'', '\n']),
        (_, Some(quote @ ('"' | '\''))) if !has("quote") && !has("flag") && !has("pair") => until(&[quote, '\n']),
        _ if (opens_line && !name.starts_with('-') && !has("quote")) || name.ends_with("jaas.config") => {
            line_or_block(text, start)
        }
        _ => word(text, start),
    };
    let new = text[value.end..].strip_prefix(" -> ").map(|new| word(text, text.len() - new.len()));
    [value].into_iter().chain(new).collect()
}

/// Whether this is an object or an image that is named in a sentence: `pod/token-1: gone`, `"db-secret" : not found`,
/// `card-authorization:2.4.1`.
fn is_name_before_colon(name: &str, previous: Option<char>, joint: &Captures, rest: &str) -> bool {
    let has = |part| joint.name(part).is_some_and(|part| !part.is_empty());
    let may_be_an_image = name.contains('-') && !has("quote") && !has("space") && IMAGE_TAG.is_match(rest);
    previous == Some('/') || may_be_an_image || (has("quote") && has("gap") && !rest.starts_with(['"', '\'', '\\']))
}

/// Flink's `kubernetes.env.secretKeyRef` says where a variable comes from as `env:NAME,secret:NAME,key:NAME`.
fn names_a_kubernetes_secret(before: &str, from_key: &str) -> bool {
    let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let follows_env = |before: &str| before.trim_end_matches(is_in_a_name).ends_with("env:");
    let precedes_key = |rest: &str| rest.trim_start_matches(is_in_a_name).starts_with(",key:");
    from_key.strip_prefix("secret:").is_some_and(precedes_key) && before.strip_suffix(',').is_some_and(follows_env)
}

/// What is between the quotes that open at `start`; all the rest if they never close.
fn quoted(text: &str, start: usize) -> Option<Range<usize>> {
    let quote = ["\\\"", "\"", "'"].into_iter().find(|quote| text[start..].starts_with(quote))?;
    let inside = start + quote.len();
    let mut closings = text[inside..].match_indices(quote).map(|(at, _)| inside + at);
    Some(inside..closings.find(|at| !text[inside..*at].ends_with('\\')).unwrap_or(text.len()))
}

/// Up to the brace that ends the value. Within it, a closing brace is doubled.
fn in_braces(text: &str, start: usize) -> Range<usize> {
    let line = text[start..].lines().next().unwrap_or_default();
    start..start + line.replace("}}", "  ").find('}').map_or(line.len(), |at| at + 1)
}

/// The rest of the line, or if that opens a YAML block, the lines that are indented under it.
fn line_or_block(text: &str, start: usize) -> Range<usize> {
    let line = text[start..].split_inclusive('\n').next().unwrap_or_default();
    if !matches!(line.trim_end(), "|" | "|-" | "|+" | ">" | ">-" | ">+") {
        return start..start + line.trim_end().len();
    }
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let (opening, following) = (start + line.len(), &text[start + line.len()..]);
    let outer = indent(text[..start].rsplit('\n').next().unwrap_or_default());
    let block = following.split_inclusive('\n').take_while(|line| indent(line) > outer || line.trim().is_empty());
    let block = following[..block.map(str::len).sum()].trim_end();
    opening + indent(block)..opening + block.len()
}

/// Up to the next space, with the scheme of an `Authorization` header, and less the punctuation of the text around it.
fn word(text: &str, start: usize) -> Range<usize> {
    let rest = &text[start..];
    let is_scheme = |first: &&str| ["bearer ", "basic ", "token "].iter().any(|it| it.eq_ignore_ascii_case(first));
    let scheme = rest.split_inclusive(' ').next().filter(is_scheme).map_or(0, str::len);
    let end = rest[scheme..].find(|c: char| c.is_whitespace() || c == '"').map_or(rest.len(), |at| scheme + at);
    start..start + rest[..end].trim_end_matches([',', ';', ')', ']', '}', '\'', '\\']).len()
}

/// Values whose key is a secret one only together with those above it, as in `access:` over `key: x`.
fn nested_yaml(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut above, mut next) = (Vec::<Range<usize>>::new(), Vec::<(usize, &str)>::new(), 0);
    for line in text.split_inclusive('\n') {
        let start = next;
        next += line.len();
        let Some((opening, [indent, key])) = YAML_LINE.captures(line).map(|parts| parts.extract()) else { continue };
        above.truncate(above.partition_point(|(depth, _)| *depth < indent.len()));
        above.push((indent.len(), key));
        let path = || above.iter().rev().take(3).rev().map(|(_, key)| *key).collect::<Vec<_>>().join(".");
        let is_covered = found.last().is_some_and(|secret| secret.end > start);
        if above.len() > 1 && opening.len() < line.len() && !is_covered && is_secret_key(&path()) {
            let value = start + opening.len();
            found.push(quoted(text, value).unwrap_or_else(|| line_or_block(text, value)));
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
