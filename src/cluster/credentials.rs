//! Fetches the credentials that can expire. Left to itself, kube-rs runs an exec plugin three times, blocking
//! meanwhile, and sends the newline that ends a token file.

use std::fs;
use std::io::{self, ErrorKind, IsTerminal};
use std::process::Stdio;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use tokio::process::Command;

use super::failure::one_line;
use super::within;
use crate::base::error::{Error, Result};

#[derive(Deserialize)]
struct ExecCredential {
    status: Credential,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credential {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
}

pub fn can_renew(user: &AuthInfo) -> bool {
    user.exec.is_some() || user.token_file.is_some()
}

/// Replaces the user's token file or exec plugin with the credential that it gives now.
pub async fn resolve(user: &mut AuthInfo, deadline: Duration) -> Result<()> {
    if let Some(path) = user.token_file.take().filter(|path| !path.is_empty()) {
        let text = fs::read_to_string(&path).map_err(|error| Error::cluster(format!("token file {path}: {error}")))?;
        user.token = Some(text.trim().into());
    }
    let Some(plugin) = user.exec.take() else { return Ok(()) };
    let has_certificate = user.client_certificate.is_some() || user.client_certificate_data.is_some();
    // As in kubectl, a credential that is given outright spares the login.
    if user.token.is_some() || has_certificate {
        return Ok(());
    }
    let program = plugin.command.as_deref().unwrap_or_default();
    let credential = run(program, &plugin, deadline).await;
    let credential = credential.map_err(|reason| Error::cluster(format!("credential plugin {program} {reason}")))?;
    user.token = credential.token.map(Into::into);
    if let (Some(certificate), Some(key)) = (credential.client_certificate_data, credential.client_key_data) {
        user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
        user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
    }
    Ok(())
}

async fn run(program: &str, plugin: &ExecConfig, deadline: Duration) -> Result<Credential, String> {
    let interactive = io::stdin().is_terminal() && plugin.interactive_mode != Some(ExecInteractiveMode::Never);
    if !interactive && plugin.interactive_mode == Some(ExecInteractiveMode::Always) {
        return Err("needs a terminal on standard input (interactiveMode: Always)".to_owned());
    }
    let mut request =
        json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": interactive}});
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = json!(cluster);
    }
    let variables =
        plugin.env.iter().flatten().filter_map(|variable| Some((variable.get("name")?, variable.get("value")?)));
    let spawned = Command::new(program)
        .args(plugin.args.iter().flatten())
        .envs(variables)
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn();
    let child = spawned.map_err(|error| match (error.kind(), &plugin.install_hint) {
        (ErrorKind::NotFound, Some(hint)) => format!("was not found. {}", one_line(hint)),
        (ErrorKind::NotFound, None) => "was not found".to_owned(),
        _ => format!("could not start: {error}"),
    })?;
    // A person who is logging in takes as long as they take.
    let finished = within(if interactive { Duration::ZERO } else { deadline }, child.wait_with_output()).await;
    let output =
        finished.ok_or_else(|| format!("gave no answer within {deadline:?}"))?.map_err(|error| error.to_string())?;
    if !output.status.success() {
        return Err(format!("failed ({})", output.status));
    }
    // The parser's message could quote the credential.
    let printed = serde_json::from_slice::<ExecCredential>(&output.stdout).ok().map(|printed| printed.status);
    printed
        .filter(|credential| credential.token.is_some() || credential.client_key_data.is_some())
        .ok_or_else(|| "did not print an ExecCredential with a token or a certificate".to_owned())
}
