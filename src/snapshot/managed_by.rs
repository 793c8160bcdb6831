//! Tools that put an object back the way its manifest has it.

use super::object::Object;

#[derive(Debug, Clone, PartialEq, Eq, strum::Display)]
pub enum DeploymentTool {
    #[strum(to_string = "Argo CD")]
    ArgoCd,
    Flux,
    /// Flux, through a `HelmRelease`.
    #[strum(to_string = "Flux")]
    FluxHelm,
    /// Helm 3, or Helm 4 without server-side apply. Of a custom resource it writes only what differs between two
    /// charts.
    #[strum(to_string = "Helm")]
    ClientSideHelm,
    #[strum(to_string = "Helm")]
    ServerSideHelm,
    #[strum(to_string = "the server-side applier {0}")]
    Applier(String),
}

impl DeploymentTool {
    /// When it writes the manifest's value over ours.
    pub fn reverts(&self) -> &'static str {
        match self {
            Self::ArgoCd => "at its next sync, which with self-heal is within seconds",
            Self::Flux => "at its next reconciliation, unless that is suspended",
            Self::FluxHelm => "at its next reconciliation if drift detection is on, and otherwise only in an upgrade",
            Self::ClientSideHelm => "in an upgrade or a rollback of the release",
            Self::ServerSideHelm | Self::Applier(_) => {
                "when it next applies with force; without, that apply fails with a conflict"
            }
        }
    }

    /// Its name in `managedFields`, if its applies fail on a field that another writer owns. Other tools force
    /// conflicts.
    pub fn unforced_applier(&self) -> Option<&str> {
        match self {
            Self::ServerSideHelm => Some("helm"),
            Self::Applier(name) => Some(name),
            Self::ArgoCd | Self::Flux | Self::FluxHelm | Self::ClientSideHelm => None,
        }
    }

    /// Whether it applies the manifest again without anybody asking it to.
    pub fn syncs_by_itself(&self) -> bool {
        matches!(self, Self::ArgoCd | Self::Flux | Self::FluxHelm)
    }
}

impl Object {
    /// The tool that will revert an edit to this object.
    pub fn managed_by(&self) -> Option<DeploymentTool> {
        let meta = self.meta();
        let marked = |domain: &str| meta.labels.keys().chain(&meta.annotation_keys).any(|key| key.contains(domain));
        let written_by = |prefix: &str| meta.writers.iter().any(|writer| writer.manager.starts_with(prefix));
        let mut appliers =
            meta.writers.iter().filter(|writer| writer.operation == "Apply" && writer.subresource.is_none());
        if marked("argocd.argoproj.io/") || written_by("argocd") {
            Some(DeploymentTool::ArgoCd)
        } else if marked("helm.toolkit.fluxcd.io/") || written_by("helm-controller") {
            Some(DeploymentTool::FluxHelm)
        } else if marked("toolkit.fluxcd.io/") || written_by("kustomize-controller") {
            Some(DeploymentTool::Flux)
        } else if appliers.clone().any(|writer| writer.manager == "helm") {
            Some(DeploymentTool::ServerSideHelm)
        } else if let Some(applier) = appliers.clone().find(|writer| writer.has_written_spec()) {
            // This comes before Helm's label, since what `helm template` prints has that too, whoever applies it.
            Some(DeploymentTool::Applier(applier.manager.clone()))
        } else if marked("meta.helm.sh/") || self.label("app.kubernetes.io/managed-by") == Some("Helm") {
            Some(DeploymentTool::ClientSideHelm)
        } else {
            appliers.next().map(|writer| DeploymentTool::Applier(writer.manager.clone()))
        }
    }

    /// The name of the Helm release that it is part of.
    pub fn helm_release(&self) -> Option<String> {
        Some(self.part("/metadata/annotations")["meta.helm.sh/release-name"].as_str()?.to_owned())
    }
}
