//! Tools that put an object back the way its manifest has it.

use super::Object;

impl Object {
    /// The tool that will revert an edit to this object, by name.
    pub fn managed_by(&self) -> Option<String> {
        let meta = self.meta();
        let marked = |domain: &str| meta.labels.keys().chain(&meta.annotation_keys).any(|key| key.contains(domain));
        let written_by = |prefix: &str| meta.writers.iter().any(|writer| writer.manager.starts_with(prefix));
        if marked("argocd.argoproj.io/") || written_by("argocd") {
            Some("Argo CD".to_owned())
        } else if marked("toolkit.fluxcd.io/") || written_by("kustomize-controller") || written_by("helm-controller") {
            Some("Flux".to_owned())
        } else if marked("meta.helm.sh/") || self.label("app.kubernetes.io/managed-by") == Some("Helm") {
            Some("Helm".to_owned())
        } else {
            let applier =
                meta.writers.iter().find(|writer| writer.operation == "Apply" && writer.subresource.is_none());
            applier.map(|writer| format!("the server-side applier {}", writer.manager))
        }
    }
}
