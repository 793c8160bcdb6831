//! Parses a path as Flink spells it. The path comes from the cluster, so it may choose a bucket but never a server.

use object_store::path::Path;

use crate::base::error::{Error, Result};

/// Azure China and Azure Government. A path can choose among these, and no other domain.
const AZURE_NATIONAL_CLOUDS: [&str; 2] = ["core.chinacloudapi.cn", "core.usgovcloudapi.net"];

/// What one client can read.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bucket {
    S3(String),
    Gcs(String),
    Azure {
        account: String,
        container: String,
        /// The domain of a national cloud, if the account is in one.
        cloud: Option<&'static str>,
    },
    Local,
}

pub fn parse(text: &str) -> Result<(Bucket, Path)> {
    let (scheme, rest) = match text.split_once(':') {
        Some(parts) if !text.starts_with('/') => parts,
        _ => ("file", text),
    };
    // What follows `//`: the bucket or host, and the path within it.
    let remote = rest.strip_prefix("//").map(|rest| rest.split_once('/').unwrap_or((rest, "")));
    let (bucket, path) = match (scheme, remote) {
        ("file", None | Some(("", _))) if rest.starts_with('/') => (Bucket::Local, rest),
        ("s3" | "s3a" | "s3n" | "s3p", Some((name, path))) => (Bucket::S3(checked_name(name)?), path),
        ("gs", Some((name, path))) => (Bucket::Gcs(checked_name(name)?), path),
        ("abfs" | "abfss" | "wasb" | "wasbs", Some((authority, path)))
            if let Some((container, host)) = authority.split_once('@') =>
        {
            let account = checked_name(host.split('.').next().unwrap_or_default())?;
            let cloud = AZURE_NATIONAL_CLOUDS.into_iter().find(|domain| host.ends_with(&format!(".{domain}")));
            (Bucket::Azure { account, container: checked_name(container)?, cloud }, path)
        }
        _ => return Err(Error::input("only S3, GCS, Azure and absolute local paths can be read")),
    };
    let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    Ok((bucket, Path::parse(parts.join("/")).map_err(|error| Error::input(error.to_string()))?))
}

/// Refuses a name that could change the meaning of the URL which it becomes part of.
fn checked_name(name: &str) -> Result<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    if name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(is_plain) {
        Ok(name.to_owned())
    } else {
        Err(Error::input(format!("{name:?} is not the name of a bucket")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_flink_is_known() {
        let azure = |cloud| Bucket::Azure { account: "shop".to_owned(), container: "state".to_owned(), cloud };
        for (text, bucket) in [
            ("s3://state/a/b", Bucket::S3("state".to_owned())),
            ("s3a://state/a//b/", Bucket::S3("state".to_owned())),
            ("s3p://state/a/b", Bucket::S3("state".to_owned())),
            ("gs://state/a/b", Bucket::Gcs("state".to_owned())),
            ("abfss://state@shop.dfs.core.windows.net/a/b", azure(None)),
            ("wasbs://state@shop.blob.core.windows.net/a/b", azure(None)),
            ("abfs://state@shop.dfs.core.chinacloudapi.cn/a/b", azure(Some("core.chinacloudapi.cn"))),
            ("abfs://state@shop.dfs.core.usgovcloudapi.net.example.com/a/b", azure(None)),
            ("file:///a/b", Bucket::Local),
            ("file:/a/b", Bucket::Local),
            ("/a/b", Bucket::Local),
        ] {
            assert_eq!(parse(text), Ok((bucket, "a/b".into())), "{text}");
        }
    }

    #[test]
    fn a_path_cannot_choose_a_server() {
        let texts = [
            "https://example.com/a",
            "s3://example.com:9000/a",
            "s3://a@example.com/b",
            "s3://a#/b",
            "file://host/a",
            "hdfs://name/a",
            "a/b",
            "s3://state/../a",
        ];
        for text in texts {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
