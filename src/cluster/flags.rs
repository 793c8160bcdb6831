//! kubectl's global flags, which it passes to a plugin unparsed.

use std::path::PathBuf;
use std::time::Duration;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Cluster options")]
pub struct Flags {
    /// Namespace to look in
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// Kubeconfig file to use, instead of KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) kubeconfig: Option<PathBuf>,
    /// Kubeconfig context to use
    #[arg(long, global = true)]
    pub(super) context: Option<String>,
    /// Log each request to the cluster on standard error. A level, as in -v=6, is accepted too
    #[arg(
        short = 'v',
        long = "v",
        global = true,
        value_name = "LEVEL",
        default_value_t = 0,
        hide_default_value = true
    )]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "6")]
    pub(super) verbosity: u8,
    /// Time allowed for one request, such as 30s or 2m; 0 means no limit
    #[arg(long, global = true, hide = true, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    pub request_timeout: Duration,
    /// Kubeconfig cluster to use
    #[arg(long, global = true, hide = true)]
    pub(super) cluster: Option<String>,
    /// Kubeconfig user to use
    #[arg(long, global = true, hide = true)]
    pub(super) user: Option<String>,
    /// Address of the API server
    #[arg(short, long, global = true, hide = true)]
    pub(super) server: Option<String>,
    /// Bearer token
    #[arg(long, global = true, hide = true)]
    pub(super) token: Option<String>,
    /// Client certificate file
    #[arg(long, global = true, hide = true, value_name = "FILE")]
    pub(super) client_certificate: Option<String>,
    /// Client key file
    #[arg(long, global = true, hide = true, value_name = "FILE")]
    pub(super) client_key: Option<String>,
    /// Certificate authority file
    #[arg(long, global = true, hide = true, value_name = "FILE")]
    pub(super) certificate_authority: Option<String>,
    /// Do not check the server's certificate
    #[arg(long, global = true, hide = true, value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(super) insecure_skip_tls_verify: Option<bool>,
    /// Name to check the server's certificate against
    #[arg(long, global = true, hide = true, value_name = "NAME")]
    pub(super) tls_server_name: Option<String>,
    /// User to impersonate
    #[arg(long = "as", global = true, hide = true, value_name = "USER")]
    pub(super) as_user: Option<String>,
    /// Group to impersonate; may be repeated
    #[arg(long, global = true, hide = true, value_name = "GROUP")]
    pub(super) as_group: Vec<String>,
    /// UID to impersonate
    #[arg(long, global = true, hide = true, value_name = "UID")]
    pub(super) as_uid: Option<String>,
    /// Extra to impersonate; may be repeated
    #[arg(long, global = true, hide = true, value_name = "KEY=VALUE", value_parser = parse_extra)]
    pub(super) as_user_extra: Vec<(String, String)>,
    /// Do not ask for compressed responses
    #[arg(long, global = true, hide = true, value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(super) disable_compression: Option<bool>,
    /// Objects in one page of a list; 0 means no paging
    #[arg(long, global = true, hide = true, value_name = "N", default_value_t = 500)]
    pub chunk_size: u32,
    /// Ask YuniKorn at this URL, such as a port-forward, instead of through the API server's proxy
    #[arg(long, global = true, hide = true, value_name = "URL", value_parser = parse_url)]
    pub scheduler_url: Option<http::Uri>,
    /// Accepted as in kubectl; nothing is cached
    #[arg(long = "cache-dir", global = true, hide = true, value_name = "DIR")]
    _cache_dir: Option<PathBuf>,
}

/// A Go duration such as `1m30s`, or a bare number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    if let Ok(seconds) = text.parse::<u32>() {
        return Ok(Duration::from_secs(seconds.into()));
    }
    let duration = text.parse::<kube::core::Duration>().ok().filter(|duration| !duration.is_negative());
    duration.map(Duration::from).ok_or_else(|| "expected a duration such as 30s, 2m or 1h30m".to_owned())
}

fn parse_url(text: &str) -> Result<http::Uri, &'static str> {
    let url = text.parse::<http::Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
    url.ok_or("expected a URL such as http://localhost:9080")
}

fn parse_extra(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected KEY=VALUE")
}

impl Flags {
    /// As in kubectl, `--context ""` is the same as no flag; scripts rely on that.
    pub(super) fn without_blanks(&self) -> Self {
        let mut flags = self.clone();
        let Self { namespace, context, cluster, user, server, token, as_user, .. } = &mut flags;
        for value in [namespace, context, cluster, user, server, token, as_user] {
            value.take_if(|text| text.is_empty());
        }
        flags
    }

    pub fn switched_to(&self, context: &str) -> Self {
        Self { context: Some(context.to_owned()), ..self.clone() }
    }

    /// Whether a flag names one cluster, or a credential that is meant for one.
    pub fn is_for_one_cluster(&self) -> bool {
        let Self { context, cluster, server, token, user, client_key, .. } = self.without_blanks();
        [context, cluster, server, token, user, client_key].iter().any(Option::is_some) || self.scheduler_url.is_some()
    }

    /// The flags that make a printed command reach the same cluster as the same person. A token is left out.
    pub fn to_repeat(&self) -> Vec<String> {
        let kubeconfig = self.kubeconfig.as_ref().map(|path| path.display().to_string());
        let single = [
            ("--kubeconfig", &kubeconfig),
            ("--context", &self.context),
            ("--cluster", &self.cluster),
            ("--user", &self.user),
            ("--server", &self.server),
            ("--certificate-authority", &self.certificate_authority),
            ("--tls-server-name", &self.tls_server_name),
            ("--client-certificate", &self.client_certificate),
            ("--client-key", &self.client_key),
            ("--as", &self.as_user),
            ("--as-uid", &self.as_uid),
        ];
        let mut words = Vec::new();
        for (flag, value) in single {
            if let Some(value) = value {
                words.extend([flag.to_owned(), value.clone()]);
            }
        }
        for group in &self.as_group {
            words.extend(["--as-group".to_owned(), group.clone()]);
        }
        for (key, value) in &self.as_user_extra {
            words.extend(["--as-user-extra".to_owned(), format!("{key}={value}")]);
        }
        if self.insecure_skip_tls_verify == Some(true) {
            words.push("--insecure-skip-tls-verify".to_owned());
        }
        words
    }
}
