//! A client for one bucket, and the words for its failures.

use object_store::ObjectStore;
use object_store::azure::{AzureConfigKey, MicrosoftAzure, MicrosoftAzureBuilder};
use object_store::gcp::{GoogleCloudStorage, GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::local::LocalFileSystem;

use super::aws;
use super::limits::{REQUEST_DEADLINE, retry, time_limits, within};
use super::location::Bucket;
use super::tool::{self, Failure};
use crate::base::error::root_cause;
use crate::snapshot::Unread;

const CHECK_RIGHTS: &str = "check that your credentials may list and read it";
const WHAT_TO_SET_FOR_GOOGLE: &str = "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a service account's key file";
const WHAT_TO_SET_FOR_AZURE: &str = "run `az login`, or set AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_KEY";
/// On Windows it is a script, which is not found without its extension.
const GCLOUD: &str = if cfg!(windows) { "gcloud.cmd" } else { "gcloud" };

pub struct Client {
    pub store: Box<dyn ObjectStore>,
    /// What to check if a request fails.
    hint: &'static str,
}

impl Client {
    /// Finds the credentials for a bucket. An error says what the user should set.
    pub async fn connect(bucket: &Bucket) -> Result<Self, String> {
        // This fails only if a provider is installed already.
        #[expect(deprecated, reason = "it is the provider that the connection to the cluster uses")]
        drop(rustls::crypto::ring::default_provider().install_default());
        Ok(match bucket {
            Bucket::S3(name) => {
                let (store, hint) = aws::connect(name).await?;
                Self { store: Box::new(store), hint }
            }
            Bucket::Gcs(name) => Self { store: Box::new(google(name).await?), hint: CHECK_RIGHTS },
            Bucket::Azure { account, container, cloud } => {
                Self { store: Box::new(azure(account, container, *cloud).await?), hint: CHECK_RIGHTS }
            }
            Bucket::Local => Self { store: Box::new(LocalFileSystem::new()), hint: "check that you may read it" },
        })
    }

    /// One request for a file. `None` if there is no such file.
    pub async fn request<T>(&self, work: impl Future<Output = object_store::Result<T>>) -> Result<Option<T>, Unread> {
        match within(REQUEST_DEADLINE, work).await? {
            Ok(answer) => Ok(Some(answer)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(self.explain(&error)),
        }
    }

    /// Describes a failure without the path and the time taken. The library's own message has both, which would have
    /// one cause listed once for each request.
    pub fn explain(&self, error: &object_store::Error) -> Unread {
        let cause = root_cause(error);
        let (status, body) = cause.split_once('<').unwrap_or((&cause, ""));
        let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map(|(code, _)| code);
        let status = status
            .trim_end_matches([':', ' ', '\u{feff}'])
            .replace("Server returned non-2xx status code:", "the server answered");
        Unread::Failed(match code {
            Some(code) => format!("{status} ({code}); {}", self.hint),
            None => format!("{status}; {}", self.hint),
        })
    }
}

async fn google(bucket: &str) -> Result<GoogleCloudStorage, String> {
    let mut builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket).with_retry(retry());
    for (key, limit) in time_limits() {
        builder = builder.with_config(GoogleConfigKey::Client(key), limit);
    }
    let is_anonymous = builder.get_config_value(&GoogleConfigKey::SkipSignature).is_some_and(|value| value == "true");
    let error = match builder.clone().build() {
        Ok(store) if is_anonymous => return Ok(store),
        Ok(store) => match store.credentials().get_credential().await {
            Ok(_) => return Ok(store),
            Err(error) => error,
        },
        Err(error) => error,
    };
    // The library cannot read impersonated or federated credentials, and gcloud can.
    let why = match tool::ask(GCLOUD, &["auth", "application-default", "print-access-token"]).await {
        Ok(token) => {
            let builder = builder.with_config(GoogleConfigKey::BearerToken, token);
            return builder.build().map_err(|error| root_cause(&error));
        }
        Err(Failure::Failed(why)) => why,
        Err(Failure::NotInstalled) => root_cause(&error),
    };
    Err(format!("no Google credentials were found ({why}); {WHAT_TO_SET_FOR_GOOGLE}"))
}

async fn azure(account: &str, container: &str, cloud: Option<&str>) -> Result<MicrosoftAzure, String> {
    let mut builder =
        MicrosoftAzureBuilder::from_env().with_account(account).with_container_name(container).with_retry(retry());
    for (key, limit) in time_limits() {
        builder = builder.with_config(AzureConfigKey::Client(key), limit);
    }
    if let Some(domain) = cloud
        && builder.get_config_value(&AzureConfigKey::Endpoint).is_none()
    {
        builder = builder.with_endpoint(format!("https://{account}.blob.{domain}"));
    }
    let lacking = |error| format!("no Azure credentials were found ({}); {WHAT_TO_SET_FOR_AZURE}", root_cause(&error));
    let is_anonymous = builder.get_config_value(&AzureConfigKey::SkipSignature).is_some_and(|value| value == "true");
    let store = builder.clone().build().map_err(lacking)?;
    if is_anonymous || store.credentials().get_credential().await.is_ok() {
        return Ok(store);
    }
    // The CLI comes into it only where the environment names no credentials. If it does, they fail again here.
    let store = builder.with_use_azure_cli(true).build().map_err(lacking)?;
    store.credentials().get_credential().await.map_err(lacking)?;
    Ok(store)
}
