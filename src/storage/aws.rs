//! The credentials, endpoint and region for an S3 bucket.

use std::env;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::client::{HttpConnector, HttpRequestBody, ReqwestConnector};
use object_store::{ClientConfigKey, ClientOptions};
use serde::Deserialize;

use super::limits::{retry, time_limits};
use super::tool::{self, Failure};
use crate::base::error::root_cause;

const WHAT_TO_SET: &str = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or set AWS_PROFILE and have version 2 of the \
    AWS CLI on PATH (for SSO, run `aws sso login` first)";
const REGION_DEADLINE: Duration = Duration::from_secs(5);

/// With any of these, the environment says whose credentials to use, and those of a profile do not count.
const CREDENTIAL_KEYS: [Key; 5] = [
    Key::AccessKeyId,
    Key::SecretAccessKey,
    Key::WebIdentityTokenFile,
    Key::ContainerCredentialsRelativeUri,
    Key::ContainerCredentialsFullUri,
];
/// What decides how a server is reached.
const CONNECTION_KEYS: [ClientConfigKey; 5] = [
    ClientConfigKey::AllowHttp,
    ClientConfigKey::AllowInvalidCertificates,
    ClientConfigKey::ProxyUrl,
    ClientConfigKey::ProxyCaCertificate,
    ClientConfigKey::ProxyExcludes,
];

/// What `aws configure export-credentials` prints.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ExportedCredentials {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
}

impl ExportedCredentials {
    fn add_to(self, builder: AmazonS3Builder) -> AmazonS3Builder {
        let builder = builder.with_access_key_id(self.access_key_id).with_secret_access_key(self.secret_access_key);
        match self.session_token {
            Some(token) => builder.with_token(token),
            None => builder,
        }
    }
}

/// The store, and what to check if a request to it fails.
pub async fn connect(bucket: &str) -> Result<(AmazonS3, &'static str), String> {
    let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry());
    for (key, limit) in time_limits() {
        builder = builder.with_config(Key::Client(key), limit);
    }
    builder = with_credentials_and_profile(builder).await?;
    if let Some(region) = region_of(&builder, bucket).await {
        builder = builder.with_region(region);
    }
    let hint = if endpoint(&builder).is_some() {
        "check the endpoint, and that your credentials may list and read the bucket; plain HTTP needs AWS_ALLOW_HTTP=true"
    } else {
        "check that your credentials may list and read the bucket; if it is not at AWS, set AWS_ENDPOINT_URL"
    };
    Ok((builder.build().map_err(|error| error.to_string())?, hint))
}

/// The order is that of the AWS CLI: the environment, then the profile, and then the machine's role.
async fn with_credentials_and_profile(mut builder: AmazonS3Builder) -> Result<AmazonS3Builder, String> {
    let is_profile_named = env::var_os("AWS_PROFILE").is_some();
    let is_anonymous = builder.get_config_value(&Key::SkipSignature).is_some_and(|value| value == "true");
    let is_in_environment = CREDENTIAL_KEYS.iter().any(|key| builder.get_config_value(key).is_some());
    if is_anonymous || is_in_environment {
        // The profile still says where the server is. Without that, the name of a private bucket would go to AWS.
        if is_profile_named {
            builder = with_profile_settings(builder).await;
        }
        return if is_anonymous { Ok(builder) } else { require_credentials(builder).await };
    }
    if !is_profile_named && !has_profiles() {
        return with_machine_role(builder).await;
    }

    let (exported, builder) = tokio::join!(export_credentials(), with_profile_settings(builder));
    match exported {
        Ok(exported) => Ok(exported.add_to(builder)),
        Err(Failure::Failed(why)) if is_profile_named => Err(format!("{why}; {WHAT_TO_SET}")),
        Err(Failure::NotInstalled) if is_profile_named => {
            Err(format!("AWS_PROFILE is set, and `aws` was not found; {WHAT_TO_SET}"))
        }
        // A machine may have AWS configuration files without credentials in them, and use its role.
        Err(Failure::Failed(why)) => with_machine_role(builder).await.map_err(|_| format!("{why}; {WHAT_TO_SET}")),
        Err(Failure::NotInstalled) => with_machine_role(builder).await,
    }
}

async fn with_machine_role(builder: AmazonS3Builder) -> Result<AmazonS3Builder, String> {
    if env::var("AWS_EC2_METADATA_DISABLED").is_ok_and(|value| value.eq_ignore_ascii_case("true")) {
        return Err(format!("no AWS credentials were found; {WHAT_TO_SET}"));
    }
    require_credentials(builder).await
}

/// Fetches the credentials now, so that a lack of them is not reported as a failure of the bucket.
async fn require_credentials(builder: AmazonS3Builder) -> Result<AmazonS3Builder, String> {
    let lacking = |error| format!("no AWS credentials were found ({}); {WHAT_TO_SET}", root_cause(&error));
    let store = builder.clone().build().map_err(lacking)?;
    store.credentials().get_credential().await.map_err(lacking)?;
    Ok(builder.with_credentials(store.credentials().clone()))
}

fn has_profiles() -> bool {
    let is_named = ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"].iter().any(|name| env::var_os(name).is_some());
    is_named || dirs::home_dir().is_some_and(|home| home.join(".aws").is_dir())
}

async fn export_credentials() -> Result<ExportedCredentials, Failure> {
    let printed = tool::ask("aws", &["configure", "export-credentials", "--format", "process"]).await?;
    // The parser's own message could quote a secret.
    let malformed = |_| Failure::Failed("`aws configure export-credentials` printed no credentials".to_owned());
    serde_json::from_str(&printed).map_err(malformed)
}

/// Takes the profile's region and endpoint, unless the environment has them.
async fn with_profile_settings(mut builder: AmazonS3Builder) -> AmazonS3Builder {
    let (region, url) = tokio::join!(
        tool::ask("aws", &["configure", "get", "region"]),
        tool::ask("aws", &["configure", "get", "endpoint_url"]),
    );
    // The CLI fails for a setting that the profile does not have.
    if let Ok(region) = region
        && builder.get_config_value(&Key::Region).is_none()
    {
        builder = builder.with_region(region);
    }
    if let Ok(url) = url
        && endpoint(&builder).is_none()
    {
        // The AWS CLI too allows plain HTTP if the profile's endpoint asks for it.
        builder = builder.with_allow_http(url.starts_with("http:")).with_endpoint(url);
    }
    builder
}

fn endpoint(builder: &AmazonS3Builder) -> Option<String> {
    builder.get_config_value(&Key::S3Endpoint).or_else(|| builder.get_config_value(&Key::Endpoint))
}

/// S3 names a bucket's region in its answer to any request for it, even one that is unsigned and goes to another
/// region.
async fn region_of(builder: &AmazonS3Builder, bucket: &str) -> Option<String> {
    let server = endpoint(builder).unwrap_or_else(|| {
        let region = builder.get_config_value(&Key::Region);
        format!("https://s3.{}.amazonaws.com", region.as_deref().unwrap_or("us-east-1"))
    });
    let mut options = ClientOptions::new().with_timeout(REGION_DEADLINE);
    for key in CONNECTION_KEYS {
        if let Some(value) = builder.get_config_value(&Key::Client(key)) {
            options = options.with_config(key, value);
        }
    }
    let url = format!("{}/{bucket}", server.trim_end_matches('/'));
    let request = http::Request::head(url).body(HttpRequestBody::empty()).ok()?;
    let response = ReqwestConnector::default().connect(&options).ok()?.execute(request).await.ok()?;
    let region = response.headers().get("x-amz-bucket-region")?.to_str().ok()?;
    // The region becomes part of a host name, so it must hold nothing that could name another host.
    let is_plain = !region.is_empty() && region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if is_plain { Some(region.to_owned()) } else { None }
}
