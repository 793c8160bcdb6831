//! Tools that put an object back the way its manifest has it.

use super::Object;

#[derive(Debug, Clone, PartialEq, Eq, strum::Display)]
pub enum Tool {
    #[strum(to_string = "Argo CD")]
    ArgoCd,
    Flux,
    /// A HelmRelease.
    #[strum(to_string = "Flux")]
    FluxHelm,
    Helm,
    #[strum(to_string = "the server-side applier {0}")]
    Applier(String),
}

impl Tool {
    /// When it writes the manifest's value over ours.
    pub fn reverts(&self) -> &'static str {
        match self {
            Self::ArgoCd => "at its next sync, which with self-heal is within seconds",
            Self::Flux => "at its next reconciliation, unless that is suspended",
            Self::FluxHelm => "at its next reconciliation if drift detection is on, and otherwise only in an upgrade",
            Self::Helm => "only in an upgrade or a rollback of the release",
            Self::Applier(_) => "when it next applies with force; without, that apply fails with a conflict",
        }
    }
}

impl Object {
    /// The tool that will revert an edit to this object.
    pub fn managed_by(&self) -> Option<Tool> {
        let meta = self.meta();
        let marked = |domain: &str| meta.labels.keys().chain(&meta.annotation_keys).any(|key| key.contains(domain));
        let written_by = |prefix: &str| meta.writers.iter().any(|writer| writer.manager.starts_with(prefix));
        if marked("argocd.argoproj.io/") || written_by("argocd") {
            Some(Tool::ArgoCd)
        } else if marked("helm.toolkit.fluxcd.io/") || written_by("helm-controller") {
            Some(Tool::FluxHelm)
        } else if marked("toolkit.fluxcd.io/") || written_by("kustomize-controller") {
            Some(Tool::Flux)
        } else if marked("meta.helm.sh/") || self.label("app.kubernetes.io/managed-by") == Some("Helm") {
            Some(Tool::Helm)
        } else {
            let applier =
                meta.writers.iter().find(|writer| writer.operation == "Apply" && writer.subresource.is_none());
            applier.map(|writer| Tool::Applier(writer.manager.clone()))
        }
    }
}
