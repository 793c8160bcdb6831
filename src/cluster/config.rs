//! Turns flags and kubeconfigs into a client configuration by kubectl's rules, where kube-rs differs from them.

use std::env;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use kube::Config;
use kube::config::{
    AuthInfo, Cluster, Context, KubeConfigOptions, Kubeconfig, NamedAuthInfo, NamedCluster, NamedContext,
};

use super::Flags;
use crate::base::error::{Error, Result, root_cause};

impl Flags {
    /// The configuration, and the context that names its cluster.
    pub(super) async fn resolve(&self) -> Result<(Config, Option<String>)> {
        let paths = self.kubeconfig_paths();
        let source = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
        let file = merge_files(&paths)?;
        let names_nothing = self.names_nothing(&file);
        let is_redirected = self.server.is_some() || self.cluster.is_some();
        let context = if is_redirected { None } else { self.context.clone().or(file.current_context.clone()) };
        let mut config = if names_nothing && env::var_os("KUBERNETES_SERVICE_HOST").is_some() {
            Config::incluster()
                .map_err(|error| Error::cluster(format!("cannot use this pod's service account: {error}")))?
        } else if names_nothing && paths.is_empty() {
            return Err(
                Error::cluster("no kubeconfig found").hint("set KUBECONFIG, pass --kubeconfig, or read files with -f")
            );
        } else {
            let source =
                if paths.is_empty() { "no kubeconfig found".to_owned() } else { format!("kubeconfig {source}") };
            self.select(file).await.map_err(|reason| Error::cluster(format!("{source}: {reason}")))?
        };
        self.override_user(&mut config.auth_info);
        if config.cluster_url.scheme_str() == Some("http") {
            config.auth_info = without_credentials(config.auth_info);
        }
        config.default_namespace = self.namespace.clone().unwrap_or(config.default_namespace);
        config.disable_compression = self.disable_compression.unwrap_or(config.disable_compression);
        Ok((config, context))
    }

    pub fn context_names(&self) -> Result<Vec<String>> {
        Ok(merge_files(&self.kubeconfig_paths())?.contexts.into_iter().map(|context| context.name).collect())
    }

    /// Whether kubectl would have anywhere to go with these flags.
    pub fn names_a_cluster(&self) -> bool {
        let has_kubeconfig = !merge_files(&self.kubeconfig_paths()).is_ok_and(|file| self.names_nothing(&file));
        has_kubeconfig || env::var_os("KUBERNETES_SERVICE_HOST").is_some()
    }

    /// Whether neither the flags nor the kubeconfig name any cluster. Only then is a pod's service account used, because
    /// a mistake in a kubeconfig must not lead to another cluster.
    fn names_nothing(&self, file: &Kubeconfig) -> bool {
        let flags = [&self.server, &self.context, &self.cluster, &self.user];
        file.clusters.is_empty() && file.current_context.is_none() && flags.iter().all(|flag| flag.is_none())
    }

    /// `--kubeconfig` must exist; missing files in KUBECONFIG are skipped.
    fn kubeconfig_paths(&self) -> Vec<PathBuf> {
        if let Some(path) = &self.kubeconfig {
            return vec![path.clone()];
        }
        let listed: Vec<PathBuf> = match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
            Some(list) => env::split_paths(&list).collect(),
            None => env::home_dir().map(|home| home.join(".kube").join("config")).into_iter().collect(),
        };
        listed.into_iter().filter(|path| path.exists()).collect()
    }

    /// Picks the context, cluster and user, and hands kube-rs a kubeconfig that holds only those.
    async fn select(&self, file: Kubeconfig) -> Result<Config, String> {
        let context = match self.context.clone().or(file.current_context) {
            Some(name) => {
                let found = file.contexts.into_iter().find(|context| context.name == name);
                found.ok_or_else(|| format!("context {name:?} does not exist"))?.context.unwrap_or_default()
            }
            None => Context::default(),
        };
        let cluster_name = self.cluster.as_ref().unwrap_or(&context.cluster);
        let mut cluster = match file.clusters.into_iter().find(|cluster| cluster.name == *cluster_name) {
            Some(found) => found.cluster.unwrap_or_default(),
            None if self.cluster.is_none() && self.server.is_some() => Cluster::default(),
            None if cluster_name.is_empty() => return Err("no current context is set; pass --context".to_owned()),
            None => return Err(format!("cluster {cluster_name:?} does not exist")),
        };
        let user_name = self.user.as_ref().or(context.user.as_ref());
        let auth_info = match (file.auth_infos.into_iter().find(|user| Some(&user.name) == user_name), &self.user) {
            (None, Some(name)) => return Err(format!("user {name:?} does not exist")),
            (found, _) => found.and_then(|user| user.auth_info),
        };
        self.override_cluster(&mut cluster);
        let own_proxy = cluster.proxy_url.clone().filter(|url| !url.is_empty());
        cluster.proxy_url = own_proxy.clone().or_else(|| cluster.server.as_deref().and_then(plain_http_proxy));

        let namespace = context.namespace.clone().filter(|namespace| !namespace.is_empty());
        let context = Context { cluster: String::new(), user: Some(String::new()), namespace, ..context };
        let selected = Kubeconfig {
            current_context: Some(String::new()),
            contexts: vec![NamedContext { context: Some(context), ..NamedContext::default() }],
            clusters: vec![NamedCluster { cluster: Some(cluster.clone()), ..NamedCluster::default() }],
            auth_infos: vec![NamedAuthInfo { auth_info, ..NamedAuthInfo::default() }],
            ..Kubeconfig::default()
        };
        let loaded = Config::from_custom_kubeconfig(selected, &KubeConfigOptions::default()).await;
        let mut config = loaded.map_err(|error| error.to_string())?;
        // In kubectl, NO_PROXY does not override proxy-url, and the environment's proxy never applies to loopback.
        if let Some(url) = own_proxy {
            config.proxy_url = Some(url.parse().map_err(|error| format!("proxy-url: {error}"))?);
        } else if is_loopback(&config.cluster_url)
            || (config.cluster_url.scheme_str() == Some("http") && cluster.proxy_url.is_none())
        {
            config.proxy_url = None;
        }
        Ok(config)
    }

    fn override_cluster(&self, cluster: &mut Cluster) {
        if let Some(server) = &self.server {
            cluster.server = Some(server.clone());
            cluster.tls_server_name = None;
        }
        if let Some(server) = cluster.server.as_mut().filter(|server| !server.contains("://")) {
            server.insert_str(0, "https://");
        }
        if self.tls_server_name.is_some() {
            cluster.tls_server_name.clone_from(&self.tls_server_name);
        }
        if self.certificate_authority.is_some() || self.insecure_skip_tls_verify == Some(true) {
            cluster.certificate_authority.clone_from(&self.certificate_authority);
            cluster.certificate_authority_data = None;
            cluster.insecure_skip_tls_verify = self.insecure_skip_tls_verify;
        }
    }

    fn override_user(&self, user: &mut AuthInfo) {
        if let Some(token) = &self.token {
            user.token = Some(token.clone().into());
            user.token_file = None;
            user.auth_provider = None;
            user.exec = None;
            user.username = None;
            user.password = None;
        }
        if let Some(path) = &self.client_certificate {
            user.client_certificate = Some(path.clone());
            user.client_certificate_data = None;
        }
        if let Some(path) = &self.client_key {
            user.client_key = Some(path.clone());
            user.client_key_data = None;
        }
        user.impersonate = self.as_user.clone().or(user.impersonate.take());
        user.impersonate_uid = self.as_uid.clone().or(user.impersonate_uid.take());
        if !self.as_group.is_empty() {
            user.impersonate_groups = Some(self.as_group.clone());
        }
        for (key, value) in &self.as_user_extra {
            user.impersonate_user_extra.get_or_insert_default().entry(key.clone()).or_default().push(value.clone());
        }
    }
}

fn merge_files(paths: &[PathBuf]) -> Result<Kubeconfig> {
    paths.iter().try_fold(Kubeconfig::default(), |merged, path| merge_file(merged, path))
}

fn merge_file(merged: Kubeconfig, path: &Path) -> Result<Kubeconfig> {
    let merge = |mut next: Kubeconfig| {
        // `kubectl config` writes an empty one, which must not hide a later file's.
        next.current_context.take_if(|name| name.is_empty());
        merged.merge(next)
    };
    Kubeconfig::read_from(path).and_then(merge).map_err(|error| {
        // The parser quotes the lines around a fault, and those may hold a token.
        let cause = root_cause(&error);
        let first_line = cause.lines().next().unwrap_or_default().trim_start_matches("error: ");
        Error::cluster(format!("kubeconfig {}: {first_line}", path.display()))
    })
}

/// Like kubectl, we send no credential over a connection without TLS.
fn without_credentials(user: AuthInfo) -> AuthInfo {
    let AuthInfo { impersonate, impersonate_uid, impersonate_groups, impersonate_user_extra, .. } = user;
    AuthInfo { impersonate, impersonate_uid, impersonate_groups, impersonate_user_extra, ..AuthInfo::default() }
}

/// kube-rs reads only `HTTPS_PROXY`, where kubectl uses `HTTP_PROXY` for a server without TLS.
fn plain_http_proxy(server: &str) -> Option<String> {
    if !server.starts_with("http://") {
        return None;
    }
    ["HTTP_PROXY", "http_proxy"].into_iter().find_map(|name| env::var(name).ok().filter(|url| !url.is_empty()))
}

fn is_loopback(server: &http::Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        flags: Flags,
    }

    fn may_use_the_pod(arguments: &[&str], kubeconfig: &str) -> bool {
        let flags = Line::parse_from(["plugin"].iter().chain(arguments)).flags;
        flags.names_nothing(&Kubeconfig::from_yaml(kubeconfig).unwrap())
    }

    #[test]
    fn a_pods_service_account_stands_in_only_where_nothing_names_a_cluster() {
        assert!(may_use_the_pod(&[], ""));
        assert!(may_use_the_pod(&["-n", "payments", "--as", "viewer"], "kind: Config"));
        assert!(!may_use_the_pod(&[], "current-context: gone"));
        assert!(!may_use_the_pod(&[], "clusters: [{name: a}]"));
        for flag in ["--server", "--context", "--cluster", "--user"] {
            assert!(!may_use_the_pod(&[flag, "a"], ""), "{flag}");
        }
    }
}
